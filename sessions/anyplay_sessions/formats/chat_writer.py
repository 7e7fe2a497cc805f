"""Writes chat logs, as OpenAI `messages` or as ShareGPT, and votes as preference pairs."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from anyplay_sessions.dialogue import Candidate, Status, Vote
from anyplay_sessions.formats.chat_paths import ChatPaths, Exchange, data_url, pieces
from anyplay_sessions.formats.chat_records import LISTS, TAG
from anyplay_sessions.formats.json_records import MAX_RECORD_CHARACTERS, Fields
from anyplay_sessions.formats.samples import ExportJob, sample_of
from anyplay_sessions.media.saving import suggested_name
from anyplay_sessions.parts import Media, Modality, Parts, Text

# Base64 adds a third, and the line must stay short enough to be imported.
_INLINE_BYTES = MAX_RECORD_CHARACTERS // 2
_METADATA = {"title": "string", "session": "string"} | {key: ["string"] for key in ("prompts", "replies", "models")}
_PART = {
    "type": "string",
    "text": "string",
    **{f"{modality}_url": {"url": "string"} for modality in LISTS},
    "input_audio": {"data": "string", "format": "string"},
    "file": {"filename": "string", "file_data": "string", "url": "string"},
}
_SAID = {"from": "string", "value": "string"}


def _start(job: ExportJob, name: str, columns: Fields) -> None:
    """Opens the file, and writes the card that tells `datasets` the types which its first lines may not show."""

    def features(fields: Fields) -> list[Fields]:
        return [{"name": key, **typed(kind)} for key, kind in fields.items()]

    def typed(kind: str | list[Any] | Fields) -> Fields:
        if isinstance(kind, list):
            return {"list": features(kind[0]) if isinstance(kind[0], dict) else kind[0]}
        return {"struct": features(kind)} if isinstance(kind, dict) else {"dtype": kind}

    configs = [{"config_name": "default", "data_files": [{"split": "train", "path": name}]}]
    info = {"features": features(columns | {"model": "string", "metadata": _METADATA})}
    job.target.write("README.md", f"---\nconfigs: {json.dumps(configs)}\ndataset_info: {json.dumps(info)}\n---\n\n")
    job.target.write(name, "", more=True)


def _dialogues(paths: ChatPaths, *, may_end_open: bool) -> Iterator[tuple[str, list[Exchange]]]:
    """Each run's dialogue, and that of the references. Reports the turns that are in none."""
    sample, report, found = paths.sample, paths.job.report, paths.played()
    referenced = (paths.exchanges.get(turn.prompt.id) for turn in sample.turns)
    references = list(filter(None, takewhile(lambda each: each and not paths.obstacle([each]), referenced)))
    answers = [[list(pieces(each.answer)) for each in dialogue[: len(references)]] for _, dialogue in found]
    is_wanted = not found or any(each.turn.expectation.reference for each in references)
    if references and is_wanted and [list(pieces(each.answer)) for each in references] not in answers:
        found.append((sample.system_prompt, references))
    found.sort(key=lambda each: -len(each[1]))  # an import then finds the shorter ones within the longest
    last = max((dialogue[-1].number for _, dialogue in found), default=0)
    if may_end_open and last < len(sample.turns):
        open_end = Exchange(last + 1, sample.turns[last])
        if all(reply.unreached for reply in open_end.turn.replies) and not paths.obstacle([open_end]):
            found = found or [(sample.system_prompt, [])]
            next(each for _, each in found if not each or each[-1].number == last).append(open_end)
            report.lacks(sample, open_end.number, "A reply to the last prompt, which tools for fine-tuning ask for.")
    written = {(each.number, each.id) for _, dialogue in found for each in dialogue}
    numbers = {number for number, _ in written}
    for number, turn in enumerate(sample.turns, 1):
        if number not in numbers:
            why = paths.obstacle([Exchange(number, turn)]) or "no dialogue of complete replies or references has it."
            report.drop_turn(sample, number, why)
        elif turn.expectation.points or (turn.prompt.id in paths.exchanges and (number, turn.prompt.id) not in written):
            paths.leave_out(number, "The expectation, as a chat log has no place for it beside the reply.")
    for system_prompt, dialogue in found:
        paths.note_losses(dialogue)
        report.exported += 1
        yield system_prompt, dialogue


def write_messages(job: ExportJob) -> None:
    _start(job, "messages.jsonl", {"messages": [{"role": "string", "content": [_PART]}]})
    for sample in job.samples(for_benchmark=True):
        paths = ChatPaths(job, sample, tuple(Modality), keeps_addresses=True)
        for system_prompt, dialogue in _dialogues(paths, may_end_open=True):
            model = next((each.model for each in reversed(dialogue) if each.model), "")
            messages = _messages(paths, system_prompt, dialogue)
            record = {"messages": messages, "model": model, "metadata": paths.metadata(dialogue)}
            job.target.append("messages.jsonl", record)


def _messages(paths: ChatPaths, system_prompt: str, dialogue: Sequence[Exchange]) -> list[Fields]:
    """Content is always a list, as `datasets` needs one type for a column."""
    room = _INLINE_BYTES

    def part(piece: str | Media, number: int) -> Fields:
        nonlocal room
        if isinstance(piece, str):
            return {"type": "text", "text": piece}
        if not (path := paths.file(piece)):
            return _linked(piece, piece.name)
        if path.stat().st_size > room:
            paths.leave_out(number, "The data of a file that would make its line too long. It is under media/.")
            return _linked(piece, paths.place(piece))
        room -= path.stat().st_size
        if piece.modality is Modality.AUDIO:
            data = base64.b64encode(path.read_bytes()).decode()
            return {"type": "input_audio", "input_audio": {"data": data, "format": path.suffix[1:]}}
        if piece.modality in LISTS:
            return _linked(piece, data_url(path))
        return {"type": "file", "file": {"filename": suggested_name(piece), "file_data": data_url(path)}}

    messages = [{"role": "system", "content": [part(system_prompt, 0)]}] if system_prompt else []
    for exchange in dialogue:
        for role, parts in (("user", exchange.turn.prompt.parts), ("assistant", exchange.answer)):
            if parts:
                messages.append({"role": role, "content": [part(piece, exchange.number) for piece in pieces(parts)]})
    return messages


def _linked(media: Media, url: str) -> Fields:
    kind = f"{media.modality}_url" if media.modality in LISTS else "file"
    return {"type": kind, kind: {"url": url}}


def write_sharegpt(job: ExportJob) -> None:
    _declare(job, "sharegpt.jsonl", ranking=False)
    for sample in job.samples(for_benchmark=True):
        paths = ChatPaths(job, sample, LISTS)
        for system_prompt, dialogue in _dialogues(paths, may_end_open=False):
            job.target.append("sharegpt.jsonl", _sharegpt(paths, system_prompt, dialogue))


def _declare(job: ExportJob, name: str, *, ranking: bool) -> None:
    columns = {"messages": "conversations"} | {key: key for key in ("system", *LISTS.values())}
    types: Fields = {"conversations": [_SAID], "system": "string"} | {key: ["string"] for key in LISTS.values()}
    if ranking:
        types |= {"chosen": _SAID, "rejected": _SAID}
        columns |= {"chosen": "chosen", "rejected": "rejected"}
    entry = {"file_name": name, "formatting": "sharegpt", "ranking": ranking, "columns": columns}
    job.target.write("dataset_info.json", json.dumps({"anyplay": entry}, indent=2) + "\n")
    _start(job, name, types)


def _sharegpt(paths: ChatPaths, system_prompt: str, dialogue: Sequence[Exchange], *rejected: Exchange) -> Fields:
    files: dict[str, list[str]] = {key: [] for key in LISTS.values()}

    def value(parts: Parts, number: int) -> str:
        text = ""
        for piece in pieces(parts):
            if isinstance(piece, Media):
                files[LISTS[piece.modality]].append(paths.place(piece))
                text += f"<{piece.modality}>"
            else:
                if TAG.search(piece):
                    paths.leave_out(number, "Angle brackets in text that would stand for a file. They became ‹ ›.")
                text += TAG.sub(r"‹\1›", piece)
        return text

    messages = [
        {"from": role, "value": value(parts, exchange.number)}
        for exchange in dialogue
        for role, parts in (("human", exchange.turn.prompt.parts), ("gpt", exchange.answer))
    ]
    record: Fields = {"conversations": messages, "system": value((Text(system_prompt),), 0)}
    for loser in rejected:
        record |= {"chosen": messages.pop(), "rejected": {"from": "gpt", "value": value(loser.answer, loser.number)}}
    return record | files | {"model": dialogue[-1].model, "metadata": paths.metadata(dialogue, *rejected)}


def write_preferences(job: ExportJob) -> None:
    """Votes on every branch are written, whether or not a candidate leads through it."""
    _declare(job, "preferences.jsonl", ranking=True)
    library = job.library
    voted: dict[str, dict[str, None]] = defaultdict(dict)
    for key, _, _, vote in library.votes():
        voted[key][vote.prompt_id] = None
    for key in job.sessions():
        for prompt_id in voted[key]:
            sample = job.shown(sample_of(library, Candidate(key, key, library.session(key).title, prompt_id)))
            paths = ChatPaths(job, sample, LISTS)
            for vote in sample.turns[-1].votes:
                _add_pair(paths, vote)
    if not job.report.exported:
        job.report.notes.append("No vote prefers one reply to another. Compare two models, and vote on their replies.")


def _add_pair(paths: ChatPaths, vote: Vote) -> None:
    number, replies = len(paths.sample.turns), {reply.id: reply for reply in paths.sample.turns[-1].replies}
    if vote.outcome not in ("a", "b"):
        paths.leave_out(number, "A vote that prefers neither reply.")
        return
    winner, loser = (replies[vote.a], replies[vote.b]) if vote.outcome == "a" else (replies[vote.b], replies[vote.a])
    if winner.status is not Status.COMPLETE or loser.status is not Status.COMPLETE:
        paths.leave_out(number, "A vote on a reply that is not complete.")
        return
    (system_prompt, dialogue), (other_prompt, other) = paths.seen_by(winner), paths.seen_by(loser)
    if why := paths.obstacle([*dialogue, other[-1]]):
        paths.leave_out(number, f"A vote: {why}")
        return
    if system_prompt != other_prompt or [each.answer for each in dialogue[:-1]] != [each.answer for each in other[:-1]]:
        paths.leave_out(number, "The history that the rejected reply followed. A pair has that of the chosen one.")
    paths.note_losses([*dialogue, other[-1]])
    paths.job.target.append("preferences.jsonl", _sharegpt(paths, system_prompt, dialogue, other[-1]))
    paths.job.report.exported += 1
