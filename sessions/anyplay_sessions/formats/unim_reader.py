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

from msgspec import Struct

from anyplay_sessions.dialogue import IMPORTED, Expectation, Origin, Score, Turn
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.importer import Dialogue, Importer, Task, shaped
from anyplay_sessions.formats.json_records import Fields, JsonRecord
from anyplay_sessions.formats.media_paths import take_named
from anyplay_sessions.formats.reply_matching import Answer, bare_text
from anyplay_sessions.formats.run_names import NAMELESS, is_namesake
from anyplay_sessions.parts import Code, Media, Modality, Part, Parts, Text, modality_of
from anyplay_sessions.reasoning import split_reasoning
from anyplay_sessions.splitting import split_code
from anyplay_sessions.store import bundles
from anyplay_sessions.store.bundles import ImportedRecord
from anyplay_sessions.wording import encodable, shorten

FORMAT = "unim"
TAG_NAME = re.compile(r"(image|audio|video|document|code|threeD)(\d*)")
_TAG = re.compile(r"<((?:image|audio|video|document|code|threeD)\d*)>")
_RESULT_NAME = re.compile(r"(?i)respons|result|predict")
_LOOKED_AT = 50


class _Message(Struct):
    content: str
    modal: dict[str, Any] | None = None
    written_by: Any = None  # Anyplay's exports name the model whose reply became the reference
    text_only: Any = None  # they also tell a wish for text alone from no wish at all


class _Record(Struct):
    id: str | int
    domain: str = ""
    subdomain: str = ""
    input: _Message | None = None
    output: _Message | None = None
    content: str | None = None  # of a coherence result, which has captions for media
    modal: dict[str, str] = {}
    missing_model_output: Any = None  # UniM's scorers put an empty response in the place of one that is lacking

    @property
    def identity(self) -> str:
        return json.dumps([FORMAT, str(self.id)])


def is_record(fields: Fields) -> bool:
    messages = [fields.get("input"), fields.get("output"), fields if "modal" in fields else None]
    return "id" in fields and any(isinstance(message, dict) and "content" in message for message in messages)


def is_result(path: Path, fields: Fields) -> bool:
    """Whether it may be one, and so is read after the benchmarks. The two have one shape."""
    return _is_surely_result(path, fields) or _is_named_like_results(path, fields)


def _is_surely_result(path: Path, fields: Fields) -> bool:
    scored = fields.keys() & {"scores", "score", "eval_score"} or "score" in _as_dict(fields.get("output"))
    return bool(scored or NAMELESS.fullmatch(path.stem)) or path.parent.name == "responses" or "input" not in fields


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
            if not (turn := _find_turn(importer, entry.fields, shaped(entry.fields, _Record))):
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
    answers = bool(importer.model) or _are_responses(importer, path, first)
    held: list[tuple[JsonRecord, _Record]] = []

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
            fields, record = entry.fields, shaped(entry.fields, _Record)
            if answers:
                _add_response(importer, path, fields, record)
                continue
            _require_question(record)
            last, key = held[-1][0].fields if held else {}, _dialogue_key(fields)
            if not key or key != _dialogue_key(last) or _turn_number(fields) <= _turn_number(last):
                add_held()
            held.append((entry, record))
    add_held()


def _require_question(record: _Record) -> None:
    if not record.input:
        raise BadInput("It has no `input`, and its benchmark is not in the library. Add that, or import it first.")
    if not (record.input.content.strip() or record.input.modal):
        raise BadInput("Its `input` is empty. Add the question.")


class _Media:
    """The parts behind a record's tags."""

    def __init__(self, importer: Importer, path: Path, record: _Record) -> None:
        folder = path.parent.parent if path.parent.name == "responses" else path.parent
        fields = dict.fromkeys([record.domain, record.domain.replace("general_domain", "general_area")])
        places = [(path.parent, ""), (folder, "")]
        places += [(folder, f"{top}{field}/{record.subdomain}/") for top in ("", "data/") for field in fields]
        self.files: dict[str, str] = {}
        self._parts: dict[str, Part] = {}
        for message in filter(None, (record.input, record.output)):
            for tag, value in (message.modal or {}).items():
                if not TAG_NAME.fullmatch(tag) or not isinstance(value, str):
                    continue
                if _modality(tag) is Modality.CODE:
                    self._parts[tag] = _code(value)
                    continue
                self._parts[tag] = part = take_named(importer.files, _modality(tag), value, *places)
                self.files |= {value: part.file} if part.file else {}

    def parts(self, content: str, uncited: Sequence[str] = ()) -> Parts:
        """Each tag is a part, also a repeated one or one with no entry, as UniM's structure scores count it."""
        pieces = _TAG.split(content)
        parts = [self._part(piece) if index % 2 else Text(piece) for index, piece in enumerate(pieces) if piece]
        return (*parts, *(self._parts[tag] for tag in uncited if tag in self._parts and tag not in pieces[1::2]))

    def _part(self, tag: str) -> Part:
        return self._parts.get(tag) or Media(_modality(tag), "", tag, 0, missing="The record has no entry for it.")


def _modality(tag: str) -> Modality:
    return Modality(re.sub(r"\d", "", tag).replace("threeD", Modality.THREE_D))


def _code(value: str) -> Code:
    match split_code(value.strip()):
        case [Code(text, language)]:
            return Code(text, language)
        case _:
            return Code(value.strip("\n"))


def _dialogue(importer: Importer, path: Path, records: Sequence[tuple[Fields, _Record]]) -> Dialogue:
    tasks = []
    for fields, record in records:
        assert record.input
        media, output = _Media(importer, path, record), record.output or _Message("")
        reference = media.parts(output.content)
        origin = Origin(output.written_by) if isinstance(output.written_by, str) else None
        expectation = Expectation(reference=reference, reference_from=origin)
        if not output.modal and not bare_text(reference):  # bare tags only say what is wanted
            wanted = dict(Counter(modality_of(part) for part in reference if isinstance(part, Media)))
            expectation = Expectation(wanted if wanted or output.text_only is True else None)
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


def _find_turn(importer: Importer, fields: Fields, record: _Record, *, own_only: bool = False) -> Turn | None:
    """The turn that the record belongs to: an imported one with its id, or one that this library exported."""
    key, number, subdomain = _dialogue_key(fields), _turn_number(fields), record.subdomain.strip().lower()
    asked = bare_text((Text(_TAG.sub("", record.input.content)),)) if record.input else None
    found: list[Turn] = []
    for identity in () if own_only else (record.identity, json.dumps([FORMAT, "dialogue", key])):
        for path in importer.paths(identity):
            sources = bundles.sources(importer.library, path[0].prompt.session_id)
            for turn in (turn for turn in path if turn.prompt.id in sources):
                known = shaped(json.loads(sources[turn.prompt.id].record), _Record)
                same = str(known.id) == str(record.id) and subdomain in ("", known.subdomain.strip().lower())
                if same and asked in (None, bare_text(turn.prompt.parts)):
                    found.append(turn)
    if len({turn.prompt.session_id for turn in found}) > 1 and asked is None:
        raise BadInput(f"Several records have the id {record.id}. Give the response its `subdomain` and `input`.")
    for path in importer.paths(own_id=key) if key else ():
        found += [turn for turn in path[number - 1 : number] if bare_text(turn.prompt.parts) == asked]
    return found[0] if found else None


def _add_response(importer: Importer, path: Path, fields: Fields, record: _Record) -> None:
    content = record.output.content if record.output else record.content
    if content is None:
        raise BadInput("It has no `output`. Add the model's response.")
    for tag, caption in record.modal.items():
        content = content.replace(f"<{tag}:{caption}>", f"<{tag}>")
    if not (turn := _find_turn(importer, fields, record)):
        _require_question(record)
        # The response must not pass for the reference.
        question = {key: value for key, value in fields.items() if key not in ("scores", "score", "eval_score")}
        question["output"] = {"modal": {}, "content": ""}
        key = importer.add(_dialogue(importer, path, [(question, shaped(question, _Record))]), provisional=True)
        turn = importer.library.path(key)[0]
    media, model = _Media(importer, path, record), importer.model or encodable(path.stem)
    earlier = importer.library.path(turn.prompt.session_id, turn.prompt.id)[:-1]
    run = importer.run_name(model)
    saw = [reply.id for each in earlier for reply in each.counted().values() if reply.run.model == run]
    source = ImportedRecord(FORMAT, json.dumps(fields), files=media.files)
    if record.missing_model_output is True:
        importer.answer(turn, Answer(model, (), source, "The results hold no response to it."), saw)
    else:
        parts = _reasoning_apart(media.parts(content))
        importer.answer(turn, Answer(model, parts, source, scores=_scores(fields, turn)), saw)


def _reasoning_apart(parts: Parts) -> Parts:
    """Code stays text, since UniM counts only tags as outputs."""
    groups = (split_reasoning(part.text) if isinstance(part, Text) else [part] for part in parts)
    return tuple(piece for group in groups for piece in group)


def _scores(fields: Fields, turn: Turn) -> list[Score]:
    def number(value: object, low: float, high: float) -> float | None:
        return (value - low) / (high - low) if isinstance(value, int | float) and low <= value <= high else None

    correctness, levels = _as_dict(fields.get("output")).get("score"), _as_dict(fields.get("score"))
    older_scale = isinstance(correctness, float) and correctness <= 1
    items = [share for value in _as_dict(fields.get("scores")).values() if (share := number(value, 0, 100)) is not None]
    scores = [
        Score("sc", number(correctness, *((0, 1) if older_scale else (1, 5))), "", turn.expectation_version),
        Score("gq", round(fmean(items), 4) if items else None, "", marks=("media only",)),
        Score("hc", number(levels.get("coherence"), 1, 5), ""),
        Score("sh", number(levels.get("style_consistency"), 1, 5), ""),
    ]
    return [score for score in scores if score.value is not None]
