"""Reads IMUG-Bench's samples with their side files, its models' results, and its judges' scores."""

import json
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, ValidationError, convert

from anyplay_sessions.dialogue import DYNAMIC, Expectation, ImageLink, Score, Status, Turn, checked_grid
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.importer import Dialogue, Importer, Task, shaped
from anyplay_sessions.formats.json_records import Fields, JsonRecord, read_records
from anyplay_sessions.formats.media_paths import inside, take_named
from anyplay_sessions.formats.prefetch import Take, prefetching
from anyplay_sessions.formats.reply_matching import Answer, bare_text, judged_reply
from anyplay_sessions.metrics import POINT, TOP_POINT
from anyplay_sessions.parts import Media, Modality, Part, Parts, Text, stored_names
from anyplay_sessions.splitting import split_reply, tidy_prompt
from anyplay_sessions.store import bundles
from anyplay_sessions.store.bundles import ImportedRecord
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.wording import encodable, listed

FORMAT = "imug"
NOT_PLAYED = "ERROR: this run did not play the turn"
PLAYED_BY = "played_by"  # marks the samples of an export's benchmark file for one model


class _Named(Struct, kw_only=True):
    sample_id: str | int
    domain: str
    subdomain: str | None = None
    category: str | None = None

    @property
    def names(self) -> tuple[str, str, str]:
        return self.domain, self.subdomain or self.category or "Unknown", str(self.sample_id)

    @property
    def identity(self) -> str:
        return json.dumps([FORMAT, *self.names])


class _Output(Struct):
    answer: str | None = None
    evaluation_points: list[str] | None = None


class _Task(Struct):
    turn: int
    modality: str = ""
    input: list[Fields] = []
    output: _Output | None = None
    model_response: str | None = None


class _Sample(_Named):
    tasks: Annotated[list[_Task], Meta(min_length=1, max_length=10_000)]
    system_prompt: str | None = None


class _Reference(Struct):
    ref_turn: int
    ref_type: Literal["input", "output"]


class _Link(Struct):
    turn_idx: int
    refs: list[_Reference]


class _Links(_Named):
    reference_links: list[_Link]


class _Dynamic(_Named):
    turn_idx: int
    ref_turn_idxs: list[int]


class _Grid(Struct):
    turn: int
    grid: list[list[str | int]]


class _Point(Struct):
    point_id: Annotated[int, Meta(ge=1, le=999)]
    score: Annotated[float, Meta(ge=0, le=TOP_POINT)] | None


class _Choice(Struct):
    turn: int
    score: Annotated[float, Meta(ge=0, le=1)]


class _Verdict(_Named):
    turn: int = 0
    scores: list[_Point] = []
    mcq_scores: list[_Choice] = []


def is_sample(fields: Fields) -> bool:
    return "tasks" in fields and "sample_id" in fields and PLAYED_BY not in fields


def is_result(path: Path, fields: Fields) -> bool:
    tasks = fields.get("tasks")
    return isinstance(tasks, list) and any(isinstance(task, dict) and "model_response" in task for task in tasks)


def is_side_row(fields: Fields) -> bool:
    return bool(fields.keys() & {"reference_links", "ref_turn_idxs", "determined_answer", PLAYED_BY}) or (
        fields.keys() >= {"turn", "grid"}
    )


def is_verdict(fields: Fields) -> bool:
    return "sample_id" in fields and bool(fields.keys() & {"scores", "mcq_scores"})


def why_dropped(turn: Turn, files: MediaFiles) -> str:
    """Why an export drops the turn, if it does. Results and scores are numbered without such turns."""
    media = [part for part in turn.prompt.parts if isinstance(part, Media)]
    wanted = turn.expectation.wanted_counts() or {}
    if others := sorted({part.modality.label for part in media if part.modality is not Modality.IMAGE}):
        return f"its prompt holds {listed(others)}, and IMUG has only text and images."
    if wanted and not wanted.keys() & {Modality.IMAGE, Modality.CODE}:
        return f"it asks for {listed(m.label for m in wanted)}, and IMUG has only text and images."
    if missing := [part.name for part in media if not part.missing and not files.has(part.file)]:
        return f"{listed(missing)} is missing from the library."
    return ""


class _SideFiles:
    """The files beside a benchmark file that hold its image links, dynamic answers and grids."""

    def __init__(self, importer: Importer, folder: Path) -> None:
        self._importer, self._folder = importer, folder
        self._rows: dict[str, list[str]] = defaultdict(list)  # as JSON, which takes a fifth of the memory
        for name, kind in (("image_references.jsonl", _Links), ("dynamic_references.jsonl", _Dynamic)):
            for path, entry in self._entries(name):
                with importer.at(path, entry.line):
                    self._rows[shaped(entry.fields, kind).identity].append(json.dumps(entry.fields))

    def rows(self, sample: _Sample) -> list[Fields]:
        return [json.loads(row) for row in self._rows.get(sample.identity, ())]

    def grids(self, sample: _Sample) -> dict[int, str]:
        grids = {}
        for path, entry in self._entries(f"grid_gt/{'__'.join(sample.names)}.jsonl"):
            with self._importer.at(path, entry.line):
                row = shaped(entry.fields, _Grid)
                grids[row.turn] = checked_grid("".join(str(cell) for cells in row.grid for cell in cells))
        return grids

    def _entries(self, name: str) -> Iterator[tuple[Path, JsonRecord]]:
        if path := inside(self._folder, name):
            yield from ((path, entry) for entry in self._importer.valid_records(path, read_records(path)))


def read_samples(importer: Importer, path: Path, entries: Iterator[JsonRecord]) -> None:
    sides = _SideFiles(importer, path.parent)

    def take(name: str) -> Part:
        return take_named(importer.files, Modality.IMAGE, name, (path.parent, "images/"), (path.parent, ""))

    with closing(_picture_names(path)) as names, prefetching(take, names) as picture:
        for line, fields, _ in entries:
            with importer.at(path, line):
                sample, answered = shaped(fields, _Sample), is_result(path, fields)
                if len({task.turn for task in sample.tasks}) < len(sample.tasks):
                    raise BadInput("Two of its tasks have the same `turn`. Number them from 1.")
                turns = _find_turns(importer, sample, sample.identity if answered else "-")
                if turns is None:
                    key = importer.add(_dialogue(sample, fields, sides, picture), provisional=answered)
                    turns = importer.library.path(key)[: len(sample.tasks)] if answered else []
                else:
                    importer.outcome.sessions[turns[0].prompt.session_id] = None
                if answered:
                    _add_replies(importer, path, sample, fields, turns)


def _picture_names(path: Path) -> Generator[str, None, None]:
    """Faults are left for the real reading to report. Results seldom need their pictures."""
    with suppress(BadInput):
        for _, fields, problem in read_records(path):
            with suppress(ValidationError, UnicodeError, RecursionError):
                tasks = () if problem or is_result(path, fields) else convert(fields, _Sample, strict=False).tasks
                names = (item.get("image") for task in tasks for item in task.input)
                yield from (name for name in names if name and isinstance(name, str))


def _dialogue(sample: _Sample, fields: Fields, sides: _SideFiles, picture: Take) -> Dialogue:
    rows, grids = sides.rows(sample), sides.grids(sample)
    references = [shaped(row, _Links) for row in rows if "reference_links" in row]
    links = {link.turn_idx: link.refs for row in references for link in row.reference_links}
    dynamic = {row.turn_idx: row.ref_turn_idxs for row in (shaped(r, _Dynamic) for r in rows if "ref_turn_idxs" in r)}
    places: dict[int, str] = {}
    tasks = []
    for task, written in zip(sample.tasks, fields["tasks"], strict=True):
        mode, output, earlier = task.modality.strip().lower(), task.output or _Output(), dict(places)
        places[task.turn] = str(len(places))
        if mode not in (Modality.TEXT, Modality.IMAGE):
            raise BadInput(f"The `modality` of turn {task.turn} is “{task.modality}”. It must be text or image.")
        if not (parts := _parts(task, picture)):
            raise BadInput(f"Turn {task.turn} has no text and no image under `input`. Add them.")
        named = [ref.ref_turn in (places if ref.ref_type == "input" else earlier) for ref in links.get(task.turn, ())]
        if not all(named) or not earlier.keys() >= set(dynamic.get(task.turn, ())):
            raise BadInput(f"A side file links turn {task.turn} to a turn that is not ahead of it. Correct its row.")
        expectation = Expectation(
            {Modality.IMAGE: 1} if mode == Modality.IMAGE else {},
            answer=output.answer or "",
            dynamic_from=tuple(places[turn] for turn in dynamic.get(task.turn, ())),
            points=tuple(output.evaluation_points or ()),
            links=tuple(ImageLink(places[ref.ref_turn], ref.ref_type) for ref in links.get(task.turn, ())),
            grid=grids.get(task.turn, ""),
        )
        record = {key: value for key, value in written.items() if key != "model_response"}
        tasks.append(Task(parts, expectation, record, mode, {name: name for name in stored_names(parts)}))
    domain, subdomain, number = sample.names
    return Dialogue(
        FORMAT,
        sample.identity,
        f"{subdomain} {number} · {domain}",
        [task.input for task in sample.tasks],
        tasks,
        {"imug_domain": domain, "imug_subdomain": subdomain},
        sample.system_prompt or "",
        {"sample": fields | {"tasks": None}, "side_rows": rows},
        named_by=("turn",),
    )


def _parts(task: _Task, picture: Take) -> Parts:
    parts: list[Part] = []
    for key, value in (pair for item in task.input for pair in item.items() if pair[0] in ("text", "image")):
        if not isinstance(value, str | None):
            raise BadInput(f"An input of turn {task.turn} has a `{key}` that is not text. Put it in quotes.")
        if value and key == "text":
            parts.append(Text(f"\n{value}" if parts and isinstance(parts[-1], Text) else value))
        elif value:
            parts.append(picture(value))
    return tuple(parts)


def _find_turns(importer: Importer, sample: _Sample, identity: str) -> list[Turn] | None:
    """The turn for each task, if the library has the sample."""
    for path in importer.paths(identity, str(sample.sample_id)):
        rest, numbered = iter(path), _numbered(importer, path)
        found = []
        for task in sample.tasks:
            texts = [Text(text) for item in task.input if isinstance(text := item.get("text"), str)]
            asked = (bare_text(tuple(texts)), bare_text(tidy_prompt(texts)))
            same = (turn for turn in rest if bare_text(turn.prompt.parts) in asked)
            found.append(next(same, None) if task.input else numbered.get(task.turn))
        if all(found):
            return [turn for turn in found if turn]
    return None


def _numbered(importer: Importer, path: Sequence[Turn]) -> dict[int, Turn]:
    sources = bundles.sources(importer.library, path[0].prompt.session_id) if path else {}
    path = [turn for turn in path if turn.prompt.id in sources or not why_dropped(turn, importer.files)]
    written: list[Fields] = [json.loads(s.record) if (s := sources.get(turn.prompt.id)) else {} for turn in path]
    pairs = enumerate(zip(written, path, strict=True), 1)
    return {int(float(record.get("turn", number))): turn for number, (record, turn) in pairs}


def _add_replies(importer: Importer, path: Path, sample: _Sample, fields: Fields, turns: Sequence[Turn]) -> None:
    laid_out = path.parent.name.startswith("question_") and len(path.parents) > 4
    model = importer.model or encodable(path.parents[3].name if laid_out else path.stem)
    extras = {key: value for key, value in fields.items() if key not in _Sample.__struct_fields__}
    saw: list[str] = []
    for task, written, turn in zip(sample.tasks, fields["tasks"], turns, strict=True):
        if (response := task.model_response) is None or response == NOT_PLAYED:
            continue
        parts: Parts = ()
        failed = response.startswith("ERROR:")
        if not failed and (task.modality.strip().lower() or turn.prompt.mode) == Modality.IMAGE:
            usual = f"turn_{task.turn}_output.png"
            name = usual if inside(path.parent, usual) else response
            parts = (take_named(importer.files, Modality.IMAGE, name, (path.parent, "")),)
        elif not failed:
            parts = tuple(split_reply(response))
        source = ImportedRecord(FORMAT, json.dumps({"task": written, "result": extras}))
        saw.append(importer.answer(turn, Answer(model, parts, source, response if failed else None), saw[:]))


def read_verdicts(importer: Importer, path: Path, entries: Iterator[JsonRecord]) -> None:
    """Static multiple choice is scored again here, so only the verdicts that took a judge are kept."""
    name = path.stem.removesuffix("_img_score").removesuffix("_mcq_score")
    exact = importer.model or importer.names.nearest(path, name)
    model = exact or name
    for line, fields, _ in entries:
        with importer.at(path, line):
            row = shaped(fields, _Verdict)
            wordings = [_numbered(importer, each) for each in importer.paths(row.identity, str(row.sample_id))]
            values = [(row.turn, f"{POINT}{p.point_id}", p.score and p.score / TOP_POINT) for p in row.scores]
            for number, metric, value in values + [(each.turn, "mcq", each.score) for each in row.mcq_scores]:
                for turn in (turns[number] for turns in wordings if number in turns):
                    if reply := judged_reply(turn, model, importer.redactor, is_exact=bool(exact)):
                        break
                else:
                    if not (any(number in turns for turns in wordings) and importer.has_run(model)):
                        raise BadInput(f"{model} has no reply to its turn {number}. Import the results first.")
                    importer.tell(f"Passed over the scores of turns to which {model} has no reply here.")
                    continue
                importer.outcome.sessions[turn.prompt.session_id] = None
                # The scorers rate the blank that stands for a failed reply.
                if reply.status is Status.COMPLETE and (metric != "mcq" or DYNAMIC in turn.expectation.answer):
                    why_none = "The judge gave none." if value is None else ""
                    importer.verdicts(turn, reply.id, [Score(metric, value, "", turn.expectation_version, why_none)])
