"""Reads UniM's records, as a benchmark or as a model's responses with any scores in them."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from typing import Any

from anyplay_sessions.dialogue import IMPORTED, Expectation, Origin, Score, ScoreItem, Turn
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.importer import Dialogue, Importer, Task, shaped
from anyplay_sessions.formats.json_records import Fields, JsonRecord
from anyplay_sessions.formats.reply_matching import Answer, bare_text
from anyplay_sessions.formats.run_names import NAMELESS, is_namesake
from anyplay_sessions.formats.samples import plain_name
from anyplay_sessions.formats.unim_folders import BENCHMARK, CAPTIONED, Neighbours, export_root, unscored_names
from anyplay_sessions.formats.unim_records import FORMAT, TAG, Message, TaggedParts, UnimRecord
from anyplay_sessions.parts import Media, Parts, Text, modality_of
from anyplay_sessions.reasoning import split_reasoning
from anyplay_sessions.store import bundles
from anyplay_sessions.store.bundles import ImportedRecord
from anyplay_sessions.wording import encodable, shorten

_RESULT_NAME = re.compile(r"(?i)respons|result|predict")
_LOOKED_AT = 50


def is_record(fields: Fields) -> bool:
    messages = [fields.get("input"), fields.get("output"), fields if "modal" in fields else None]
    return "id" in fields and any(isinstance(message, dict) and "content" in message for message in messages)


def is_result(path: Path, fields: Fields) -> bool:
    """Whether it may be one, and so is read after the benchmarks. The two have one shape."""
    return _is_surely_result(path, fields) or _is_named_like_results(path, fields)


def _is_surely_result(path: Path, fields: Fields) -> bool:
    is_placed = path.parent.name == "responses" or (path.stem != BENCHMARK and export_root(path, fields))
    is_marked = _is_scored(fields) or fields.keys() >= {"run", "reply"}
    return bool(is_marked or NAMELESS.fullmatch(path.stem) or is_placed) or "input" not in fields


def _is_scored(fields: Fields) -> bool:
    return bool(fields.keys() & {"scores", "score", "eval_score"}) or "score" in _as_dict(fields.get("output"))


def _is_named_like_results(path: Path, fields: Fields) -> bool:
    return bool(_RESULT_NAME.search(path.stem)) and path.stem != fields.get("subdomain")


def _are_responses(importer: Importer, path: Path, first: Sequence[JsonRecord]) -> bool:
    """A name such as `gpt_prediction` or `weather_prediction` settles nothing, so the library must."""
    if not first or not is_result(path, first[0].fields):
        return False
    if _is_surely_result(path, first[0].fields):
        return True
    name = encodable(path.stem)
    for entry in first:
        with suppress(BadInput, RecursionError):  # the real reading reports it
            if not (turn := _find_turn(importer, entry.fields, shaped(entry.fields, UnimRecord))):
                continue
            if any(r.run.revision == IMPORTED and is_namesake(r.run.model, name) for r in turn.replies):
                return True
            sources = bundles.sources(importer.library, turn.prompt.session_id)
            if turn.prompt.id not in sources:
                return True
            reference = json.loads(sources[turn.prompt.id].record).get("output")
            is_own = any(json.loads(source.record) == {"file": name} for source in sources.values())
            if not is_own and _as_dict(reference).get("content") and reference != entry.fields.get("output"):
                return True
    importer.tell(
        f"{encodable(str(path))} was read as a benchmark, since it answers no other one here. "
        "If it holds a model's responses, delete these sessions for good and import it with --model."
    )
    return False


def _as_dict(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


def _turn_number(fields: Fields) -> int:
    """From 1, or 0 if it has none."""
    found = re.fullmatch(r"\s*([0-9]{1,9})(\.0*)?\s*", str(fields.get("turn")))
    return int(found[1]) if found else 0


def _dialogue_key(fields: Fields) -> str:
    """Anyplay's own exports say which dialogue a record is a turn of."""
    return encodable(fields["session"]) if _turn_number(fields) and isinstance(fields.get("session"), str) else ""


def read(importer: Importer, path: Path, entries: Iterator[JsonRecord]) -> None:
    first = list(islice(entries, _LOOKED_AT))
    if not first or path.stem == CAPTIONED:  # a copy of the benchmark beside it
        return
    if root := export_root(path, first[0].fields):
        importer.names.roots[path] = root
    is_benchmark = root and path.stem == BENCHMARK
    answers = not is_benchmark and (bool(importer.model) or _are_responses(importer, path, first))
    neighbours = Neighbours(path)
    model = importer.model or _model_of(importer, path, first, neighbours)
    held: list[tuple[JsonRecord, UnimRecord]] = []

    def add_held() -> None:
        if held:
            with importer.at(path, held[0][0].line):
                if known := _find_turn(importer, held[0][0].fields, held[0][1], own_only=True):
                    importer.outcome.sessions[known.prompt.session_id] = None
                else:
                    importer.add(_dialogue(importer, path, [(entry.fields, record) for entry, record in held]))
            held.clear()

    for entry in chain(first, entries):
        with importer.at(path, entry.line):
            fields, record = entry.fields, shaped(entry.fields, UnimRecord)
            if answers:
                _add_result(importer, path, fields, model, neighbours)
                continue
            _require_question(record)
            last, key = held[-1][0].fields if held else {}, _dialogue_key(fields)
            if not key or key != _dialogue_key(last) or _turn_number(fields) <= _turn_number(last):
                add_held()
            held.append((entry, record))
    add_held()


def _require_question(record: UnimRecord) -> None:
    if not record.input:
        raise BadInput(
            "It has no `input`, and its benchmark is not in the library. Import that first, "
            "or put the results of an export into its folder."
        )
    if not (record.input.content.strip() or record.input.modal):
        raise BadInput("Its `input` is empty. Add the question.")


def _dialogue(importer: Importer, path: Path, records: Sequence[tuple[Fields, UnimRecord]]) -> Dialogue:
    tasks = []
    for fields, record in records:
        assert record.input
        media, output = TaggedParts(importer.files, path, record), record.output or Message("")
        choice = output.choice if isinstance(output.choice, str) and output.content.startswith(output.choice) else ""
        reference = media.parts(output.content.removeprefix(choice))
        origin = Origin(output.written_by) if isinstance(output.written_by, str) else None
        expectation = Expectation(reference=reference, reference_from=origin)
        if not output.modal and not bare_text(reference):  # bare tags only say what is wanted
            wanted = dict(Counter(modality_of(part) for part in reference if isinstance(part, Media)))
            expectation = Expectation(wanted if wanted or output.text_only is True else None, answer=choice)
        asked = media.parts(record.input.content, list(record.input.modal or ()))
        tasks.append(Task(asked, expectation, fields, files=media.files))
    fields, first = records[0]
    labels: dict[str, Any] = {"unim_field": first.domain, "unim_domain": first.subdomain}
    if (level := re.sub(r"[.,]0*$", "", str(fields.get("difficulty_level")).strip())) in ("1", "2", "3"):
        labels["difficulty_level"] = int(level)
    if isinstance(skills := fields.get("capabilities"), list):
        labels["capabilities"] = [encodable(str(skill)) for skill in skills]
    system_prompt = fields.get("system_prompt")
    return Dialogue(
        FORMAT,
        json.dumps([FORMAT, "dialogue", key]) if (key := _dialogue_key(fields)) else first.identity,
        f"{first.subdomain} {first.id} · {shorten(first.input.content if first.input else '', 60)}".strip(" ·"),
        [first.domain, first.subdomain, *(each["input"] for each, _ in records)],
        tasks,
        labels,
        encodable(system_prompt) if isinstance(system_prompt, str) else "",
        {"file": encodable(path.stem)},
        named_by=("domain", "subdomain", "id"),
    )


def _find_turn(importer: Importer, fields: Fields, record: UnimRecord, *, own_only: bool = False) -> Turn | None:
    """The turn that the record belongs to: an imported one with its id, or one that this library exported."""
    key, number, subdomain = _dialogue_key(fields), _turn_number(fields), record.subdomain.strip().lower()
    asked = bare_text((Text(TAG.sub("", record.input.content)),)) if record.input else None
    found: list[Turn] = []
    exact: list[Turn] = []  # records may share their id and their words, and differ in their files
    for identity in () if own_only else (record.identity, json.dumps([FORMAT, "dialogue", key])):
        for path in importer.paths(identity):
            sources = bundles.sources(importer.library, path[0].prompt.session_id)
            for turn in (turn for turn in path if turn.prompt.id in sources):
                known = shaped(json.loads(sources[turn.prompt.id].record), UnimRecord)
                same = str(known.id) == str(record.id) and subdomain in ("", known.subdomain.strip().lower())
                if same and asked in (None, bare_text(turn.prompt.parts)):
                    (exact if record.input and known.input == record.input else found).append(turn)
    if len({turn.prompt.session_id for turn in found}) > 1 and asked is None:
        raise BadInput(f"Several records have the id {record.id}. Give the response its `subdomain` and `input`.")
    for path in importer.paths(own_id=key) if key else ():
        found += [turn for turn in path[number - 1 : number] if bare_text(turn.prompt.parts) == asked]
    return next(iter(exact + found), None)


def _model_of(importer: Importer, path: Path, first: Sequence[JsonRecord], neighbours: Neighbours) -> str:
    """Scores are those of the run, or the file of responses, that their file is named after or their records name."""
    name = encodable(path.stem)
    if not _is_scored(fields := first[0].fields):
        return name
    named = [encodable(each.fields["run"]) for each in first if isinstance(each.fields.get("run"), str)]
    for known in (*unscored_names(name), *named[:1]):
        if importer.has_run(known) or any(neighbours.find(known, each.fields) for each in first):
            return known
    if "input" not in fields and export_root(path, fields):
        importer.tell(f"{encodable(str(path))} is named after no run, so it is a new one. Name its run with --model.")
    return name


def _content(record: UnimRecord) -> str:
    """The response with its bare tags."""
    content = record.output.content if record.output else record.content
    if content is None:
        raise BadInput("It has no `output`. Add the model's response.")
    for tag, caption in record.modal.items():
        content = content.replace(f"<{tag}:{caption}>", f"<{tag}>")
    return content


def _add_result(importer: Importer, path: Path, result: Fields, model: str, neighbours: Neighbours) -> None:
    """Scores go with the response that was scored, if its file is at hand: a coherence result has only captions."""
    record = shaped(result, UnimRecord)
    is_of_export = _dialogue_key(result) or export_root(path, result)
    if record.missing_model_output is True and is_of_export and model != path.stem:
        return  # a turn that the run did not play, or that failed
    scored = neighbours.find(plain_name(model), result) if _is_scored(result) else None
    if scored and _content(shaped(scored[1], UnimRecord)) == _content(record):
        _add_response(importer, *scored, model, result)
    elif not record.input and (asked := neighbours.find(BENCHMARK, result)) and _dialogue_key(asked[1]):
        question = {key: asked[1].get(key) for key in ("input", "session", "turn")}
        _add_response(importer, path, result | question, model, result)
    else:
        _add_response(importer, path, result, model, result)


def _add_response(importer: Importer, path: Path, fields: Fields, model: str, result: Fields) -> None:
    content = _content(record := shaped(fields, UnimRecord))
    if not (turn := _find_turn(importer, fields, record)):
        _require_question(record)
        # The response must not pass for the reference.
        question = {key: value for key, value in fields.items() if key not in ("scores", "score", "eval_score")}
        question["output"] = {"modal": {}, "content": ""}
        key = importer.add(_dialogue(importer, path, [(question, shaped(question, UnimRecord))]), provisional=True)
        turn = importer.library.path(key)[0]
    media = TaggedParts(importer.files, path, record)
    earlier = importer.library.path(turn.prompt.session_id, turn.prompt.id)[:-1]
    run = importer.run_name(model)
    saw = [reply.id for each in earlier for reply in each.counted().values() if reply.run.model == run]
    source = ImportedRecord(FORMAT, json.dumps(fields), files=media.files)
    if record.missing_model_output is True:
        importer.answer(turn, Answer(model, (), source, "The results hold no response to it."), saw)
    else:
        parts, scores = _reasoning_apart(media.parts(content)), _scores(result, turn)
        importer.answer(turn, Answer(model, parts, source, None, scores, str(fields.get("reply"))), saw)


def _reasoning_apart(parts: Parts) -> Parts:
    """Code stays text, since UniM counts only tags as outputs."""
    groups = (split_reasoning(part.text) if isinstance(part, Text) else [part] for part in parts)
    return tuple(piece for group in groups for piece in group)


def _scores(fields: Fields, turn: Turn) -> list[Score]:
    def number(value: object, low: float, high: float) -> float | None:
        return (value - low) / (high - low) if isinstance(value, int | float) and low <= value <= high else None

    correctness, levels = _as_dict(fields.get("output")).get("score"), _as_dict(fields.get("score"))
    older_scale = isinstance(correctness, float) and correctness <= 1
    shares = {encodable(tag): number(value, 0, 100) for tag, value in _as_dict(fields.get("scores")).items()}
    values = [share for share in shares.values() if share is not None]
    items = tuple(ScoreItem(tag, share and round(share, 4)) for tag, share in shares.items())
    scores = [
        Score("sc", number(correctness, *((0, 1) if older_scale else (1, 5))), "", turn.expectation_version),
        Score("gq", round(fmean(values), 4) if values else None, "", items=items, marks=("media only",)),
        Score("hc", number(levels.get("coherence"), 1, 5), ""),
        Score("sh", number(levels.get("style_consistency"), 1, 5), ""),
    ]
    return [score for score in scores if score.value is not None]
