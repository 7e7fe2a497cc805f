"""Imports chat logs. The assistant's turns become a run, or else references."""

import base64
import json
import mimetypes
import re
import tempfile
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from msgspec.structs import replace

from anyplay_sessions.dialogue import IMPORTED, Expectation, Origin, Record, Reply, Run, Status, Turn, Vote, digest, now
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats import chat_records, revisions
from anyplay_sessions.formats.chat_paths import REFERENCE, reference_of
from anyplay_sessions.formats.chat_records import LISTS, Attachment, Chat, Piece
from anyplay_sessions.formats.importer import Dialogue, Importer, Task
from anyplay_sessions.formats.json_records import Fields, JsonRecord
from anyplay_sessions.formats.media_paths import take_named
from anyplay_sessions.media import intake
from anyplay_sessions.parts import Code, Media, Part, Parts, Text, answer_of, stored_names, without_reasoning
from anyplay_sessions.splitting import split_reply, tidy_prompt
from anyplay_sessions.store import bundles
from anyplay_sessions.store.bundles import missing_count
from anyplay_sessions.wording import encodable

FORMAT = "chat"
_BRACKETS = str.maketrans("‹›", "<>")


def is_chat(fields: Fields) -> bool:
    return bool(chat_records.messages_key(fields))


def is_dataset_info(fields: Fields) -> bool:
    """The file that declares ShareGPT files to LLaMA-Factory."""
    return any(isinstance(entry, dict) and {"file_name", "formatting"} <= entry.keys() for entry in fields.values())


def read(importer: Importer, path: Path, entries: Iterator[JsonRecord], *, references: bool = False) -> None:
    reader = _Reader(importer, path, references)
    for line, fields, _ in entries:
        with importer.at(path, line):
            reader.add(chat_records.parse(fields))


def is_message(fields: Fields) -> bool:
    return fields.keys() >= {"role", "content"} or fields.keys() >= {"from", "value"}


def read_bare(importer: Importer, path: Path, entries: Iterator[JsonRecord], *, references: bool = False) -> None:
    """Messages with no record around them: a list of them on each line, or else one dialogue in the whole file."""
    with path.open("rb") as file:
        if re.findall(rb"[\[{]", file.read(1000))[:2] == [b"[", b"["]:
            raise BadInput('It holds a list of lists. Write each dialogue as {"messages": [...]}.')
    lines = [list(group) for _, group in groupby(entries, lambda entry: entry.line)]
    dialogues = lines if any(len(line) > 1 for line in lines) else [[line[0] for line in lines]]
    records = (JsonRecord(each[0].line, {"messages": [entry.fields for entry in each]}) for each in dialogues)
    read(importer, path, records, references=references)


def take(importer: Importer, folder: Path, attachment: Attachment) -> Media | Code:
    """The attachment as a stored part, or as one that is marked as missing."""
    modality, source, name = attachment
    if not source:
        return Media(modality, "", modality.label, 0, missing="The record names no file for it.")
    if not source.startswith("data:"):
        return take_named(importer.files, modality, source, (folder, ""), (folder, f"{LISTS.get(modality, 'files')}/"))
    head, _, data = source.partition(",")
    name = name or f"{modality}{mimetypes.guess_extension(head[5:].partition(';')[0]) or ''}"
    with tempfile.TemporaryDirectory(dir=importer.library.scratch) as scratch:
        try:
            (file := Path(scratch, "inline")).write_bytes(base64.b64decode(data))
            return intake.check(file, name, from_user=False).store(importer.files)
        except (BadInput, ValueError) as error:
            return Media(modality, "", name, 0, missing=f"Its data cannot be read: {error}")


class _Said(NamedTuple):
    """An assistant's turn."""

    parts: Parts
    model: str
    is_named: bool  # by the record or the user, and not only after the file
    exported_id: str


def _words(parts: Parts) -> str:
    """The text as far as an export keeps it."""
    return "".join(answer_of(parts).translate(_BRACKETS).split())


def _agree(old: Parts, new: Parts) -> bool:
    """Whether they are one message, though files may be missing from either."""
    media = ([part for part in parts if isinstance(part, Media)] for parts in (old, new))
    return all(a and b and _is_same_file(a, b) for a, b in zip_longest(*media)) and _words(old) == _words(new)


def _is_same_file(one: Media, other: Media) -> bool:
    if one.missing or other.missing:
        return PureWindowsPath(one.name).name == PureWindowsPath(other.name).name  # either kind of slash
    return one.file == other.file


def _is_better(new: Parts, old: Parts) -> bool:
    return missing_count(new) < missing_count(old)


class _Reader:
    """Stores the chats of one file. Those with the same prompts share a session, unless their answers clash."""

    def __init__(self, importer: Importer, path: Path, references: bool) -> None:
        self._importer, self._library, self._path, self._references = importer, importer.library, path, references
        self._file_record = {"file": encodable(path.name)}
        self._local_ids: dict[str, str] = {}  # of the prompts that another library exported

    def add(self, chat: Chat) -> None:
        prompts = [tidy_prompt(self._parts(pieces)) for pieces in chat.prompts]
        said = [self._said(chat, place, pieces) for place, pieces in enumerate(chat.replies)]
        rejected = self._said(chat, len(said), chat.rejected)
        with self._library.atomic():
            turns = self._exported_turns(chat, prompts, said) or self._imported_turns(chat, prompts, said)
            self._local_ids |= zip(chat.provenance.prompts, (turn.prompt.id for turn in turns), strict=False)
            self._importer.outcome.sessions[turns[0].prompt.session_id] = None
            if chat.target != Expectation() == turns[-1].expectation:
                self._expect(turns[-1], chat.target)
            if self._references:
                for turn, answer in zip(turns, said, strict=True):
                    self._add_reference(turn, answer)
                if rejected.parts:
                    chat.notices.append("Each pair's chosen reply became the reference. The rejected one was left out.")
            else:
                self._add_run(chat, turns, said, rejected)
        for notice in dict.fromkeys(chat.notices):
            self._importer.tell(f"{encodable(str(self._path))}: {notice}")

    def _parts(self, pieces: Sequence[Piece]) -> list[Part]:
        return [take(self._importer, self._path.parent, p) if isinstance(p, Attachment) else p for p in pieces]

    def _said(self, chat: Chat, place: int, pieces: Sequence[Piece]) -> _Said:
        parts: list[Part] = []
        for is_text, group in groupby(self._parts(pieces), lambda part: isinstance(part, Text)):
            run = list(group)
            parts += split_reply(answer_of(run)) if is_text else run
        named = self._importer.model or "".join(chat.provenance.models[place : place + 1])
        model = named or chat.model or encodable(self._path.stem)
        if chat.rejected and place >= len(chat.replies) - 1 and (self._importer.model or not named):
            model += " rejected" if place == len(chat.replies) else " chosen"
        exported_id = "".join(chat.provenance.replies[place : place + 1])
        return _Said(tuple(parts), model, bool(named or chat.model) and named != REFERENCE, exported_id)

    def _exported_turns(self, chat: Chat, prompts: list[Parts], said: list[_Said]) -> list[Turn]:
        """The turns that the chat was exported from, if they are here and it has not been rewritten since."""
        try:
            turns = self._library.turns([self._local_ids.get(key, key) for key in chat.provenance.prompts])
        except KeyError:
            return []
        if len({turn.prompt.session_id for turn in turns}) != 1:
            return []
        is_same = [_words(turn.prompt.parts) for turn in turns] == list(map(_words, prompts))
        return turns if is_same and not any(map(self._clashes, turns, said)) else []

    def _imported_turns(self, chat: Chat, prompts: list[Parts], said: list[_Said]) -> list[Turn]:
        """The turns of the first session that can take the chat, which is a new one if need be."""
        library = self._library
        # Files count by name, so that one which was missing can come in later. Content tells namesakes apart.
        asked = digest(chat.system_prompt, chat.prompts)
        files = [stored_names(parts) for parts in (*prompts, *(answer.parts for answer in said))]
        for identity in (asked, digest(asked, chat.replies), digest(asked, chat.replies, files)):
            key = digest(identity, "null")  # as `Importer.add` names the session
            turns = library.turns(revisions.wordings(library, key)[0]) if library.find_session(key) else []
            is_same = all(_agree(turn.prompt.parts, parts) for turn, parts in zip(turns, prompts, strict=False))
            if is_same and not any(map(self._clashes, turns, said)):
                break
        if turns:
            sources = bundles.sources(library, key)
            expectations = [sources[turn.prompt.id].expectation for turn in turns]
        else:
            expectations = [self._reference(answer) if self._references else Expectation() for answer in said]
            if chat.target != Expectation():
                expectations[-1] = chat.target
        tasks = [Task(parts, expectation, {}) for parts, expectation in zip(prompts, expectations, strict=True)]
        key = self._importer.add(
            Dialogue(FORMAT, identity, chat.title, None, tasks, {}, chat.system_prompt, self._file_record)
        )
        return library.turns(revisions.wordings(library, key)[0])

    def _clashes(self, turn: Turn, said: _Said) -> bool:
        """Whether the turn has another answer in the place where this one would go."""
        if not said.parts or (not self._references and self._exported_id(turn, said)):
            return False
        if self._references:
            return bool(turn.expectation.reference) and not self._was_reference(turn, said)
        own = [reply for reply in turn.replies if reply.run == Run(said.model, IMPORTED)]
        return bool(own) and not any(_agree(reply.parts, said.parts) for reply in own)

    def _exported_id(self, turn: Turn, said: _Said) -> str:
        """The id of the reply that was exported as this, or the prompt's for its reference."""
        known = {reply.id: reply.parts for reply in turn.replies} | {turn.prompt.id: reference_of(turn)}
        is_same = said.exported_id in known and _words(known[said.exported_id]) == _words(said.parts)
        return said.exported_id if is_same else ""

    def _was_reference(self, turn: Turn, said: _Said) -> bool:
        """Earlier versions count, so that importing again does not undo the user's edit."""
        if _agree(turn.expectation.reference, said.parts) or self._exported_id(turn, said) == turn.prompt.id:
            return True
        versions = bundles.bundle_of(self._library, turn.prompt.session_id).expectations
        return any(each.prompt_id == turn.prompt.id and _agree(each.body.reference, said.parts) for each in versions)

    def _reference(self, said: _Said) -> Expectation:
        reference = without_reasoning(said.parts)
        return Expectation(
            reference=reference, reference_from=Origin(said.model) if said.is_named and reference else None
        )

    def _add_reference(self, turn: Turn, said: _Said) -> None:
        new, old = self._reference(said), turn.expectation.reference
        is_mended = _agree(old, new.reference) and _is_better(new.reference, old)
        if new.reference and (is_mended or not self._was_reference(turn, said)):
            exported_id = self._exported_id(turn, said)
            authors = (r for r in turn.replies if r.id == exported_id or _agree(r.parts, said.parts))
            origin = next((Origin(reply.run.model, reply.id) for reply in authors), new.reference_from)
            self._expect(turn, replace(turn.expectation, reference=new.reference, reference_from=origin))

    def _expect(self, turn: Turn, expectation: Expectation) -> None:
        self._library.set_expectation(turn.prompt.id, expectation)
        self._importer.outcome.revised += 1
        if turn.replies:
            self._importer.verdicts(turn, turn.replies[0].id, (), is_new=True)  # has them all scored again

    def _add_run(self, chat: Chat, turns: list[Turn], said: list[_Said], rejected: _Said) -> None:
        saw: list[str] = []
        for turn, answer in zip(turns, said, strict=True):
            if answer.parts:
                saw.append(self._add_reply(turn, answer, Record(tuple(saw), chat.system_prompt)))
        if rejected.parts and said[-1].parts:
            last = turns[-1]
            loser = self._add_reply(last, rejected, Record(tuple(saw[:-1]), chat.system_prompt))
            pair = {saw[-1], loser} - {last.prompt.id}
            if len(pair) == 2 and not any({vote.a, vote.b} == pair for vote in last.votes):
                self._library.save_vote(Vote(last.prompt.id, saw[-1], loser, "a", False, now()))

    def _add_reply(self, turn: Turn, said: _Said, record: Record) -> str:
        if exported_id := self._exported_id(turn, said):
            return exported_id
        prompt, run, expectation = turn.prompt, Run(said.model, IMPORTED), turn.expectation
        known = next((reply for reply in turn.replies if reply.run == run and _agree(reply.parts, said.parts)), None)
        if known and not _is_better(said.parts, known.parts):
            return known.id
        key = known.id if known else digest(prompt.id, said.model, said.parts)
        reply = Reply(key, prompt.session_id, prompt.id, run, prompt.mode, 0, now(), Status.COMPLETE, said.parts)
        self._library.save_reply(reply, None if known else record)
        if not expectation.reference_from and self._gave_reference(turn, said):
            self._library.set_expectation(prompt.id, replace(expectation, reference_from=Origin(said.model, key)))
        self._importer.verdicts(turn, key, (), is_new=True)
        self._importer.outcome.new_replies += not known
        self._importer.outcome.missing_media += missing_count(said.parts)
        return key

    def _gave_reference(self, turn: Turn, said: _Said) -> bool:
        """Whether this very file gave the turn this reply as its reference, which then must not score it."""
        if not turn.expectation.reference or not _agree(turn.expectation.reference, said.parts):
            return False
        source = bundles.sources(self._library, turn.prompt.session_id).get(digest(turn.prompt.session_id))
        return bool(source and json.loads(source.record) == self._file_record)
