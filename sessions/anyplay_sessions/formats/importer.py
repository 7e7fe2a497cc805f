"""Stores the samples, replies and scores that the format readers find. Importing a file twice adds nothing."""

import json
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from anyplay_sessions.dialogue import (
    AUTO,
    IMPORTED,
    Candidate,
    Expectation,
    Prompt,
    Record,
    Reply,
    Run,
    Sampling,
    Score,
    Session,
    Setup,
    Status,
    Turn,
    digest,
    now,
)
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats import revisions
from anyplay_sessions.formats.json_records import Fields, JsonRecord
from anyplay_sessions.formats.media_paths import inside
from anyplay_sessions.formats.redaction import Redactor
from anyplay_sessions.formats.reply_matching import Answer as Answer
from anyplay_sessions.formats.reply_matching import is_exported_as
from anyplay_sessions.formats.run_names import RunNames
from anyplay_sessions.links import relinked
from anyplay_sessions.parts import Parts
from anyplay_sessions.store import bundles, merging
from anyplay_sessions.store.bundles import Bundle, ImportedRecord, Version, missing_count
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable, shorten

_T = TypeVar("_T")


@dataclass(frozen=True)
class ImportProblem:
    file: str
    line: int | None
    reason: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.reason}" if self.line else f"{self.file}: {self.reason}"


class ImportRefused(BadInput):
    """Dialogue files have mistakes, so nothing was imported."""

    def __init__(self, problems: Sequence[ImportProblem]) -> None:
        super().__init__("\n".join(["Nothing was imported.", *map(str, problems)]))
        self.problems = problems


@dataclass
class Imported:
    """The result of an import: what was added, and what went wrong."""

    sessions: dict[str, None] = field(default_factory=dict)  # in order, whether new or known
    new_sessions: int = 0
    new_replies: int = 0
    new_scores: int = 0  # those that the files held
    updated: int = 0  # known dialogues that a dialogue file changed
    reworded: int = 0  # samples whose questions were corrected
    revised: int = 0  # turns whose expected answer changed
    binned: int = 0  # known sessions that lie in the bin
    missing_media: int = 0
    problems: list[ImportProblem] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # files of no known kind
    notices: list[str] = field(default_factory=list)  # conflicts, and what could be read in two ways


@dataclass(frozen=True)
class Task:
    """One turn of an imported sample. Its expectation names other tasks by their place, from "0" on."""

    parts: Parts
    expectation: Expectation
    record: Fields
    mode: str = AUTO
    files: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Dialogue:
    """An imported sample, in the form that every format's reader gives."""

    format: str
    identity: str
    title: str
    asked: object  # what the records ask; with the identity it makes the session's id
    tasks: Sequence[Task]
    labels: dict[str, Any]
    system_prompt: str = ""
    record: Fields = field(default_factory=dict)
    sampling: Sampling = field(default_factory=Sampling)
    named_by: tuple[str, ...] = ()  # if the identity names one sample: the keys of a task's record that must agree too


def shaped(fields: object, kind: type[_T]) -> _T:
    """Validates the record as that type, with plain text in place of lone surrogates."""
    try:
        whole = json.loads(encodable(json.dumps(fields, ensure_ascii=False)))
        return msgspec.convert(whole, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"{str(error).replace('`$.', '`')}. Correct the record.") from error


class Importer:
    """One import into a library. A format's reader hands it dialogues, answers and scores."""

    def __init__(self, library: Library, model: str, score: Callable[[str], None], tick: Callable[[], None]) -> None:
        """`score` is told of each prompt whose replies need scores. `tick` hears of each record, and may raise."""
        self.library, self.files, self.model = library, library.files, model
        self.outcome = Imported()
        self._score, self.tick = score, tick
        self._read_as: dict[str, str] = {}
        self._file = Path()

    @contextmanager
    def at(self, path: Path, line: int | None) -> Iterator[None]:
        """Reports a `BadInput` raised inside as a problem of that line, so that the import goes on."""
        self.tick()
        self._file = path
        try:
            yield
        except (BadInput, RecursionError) as error:
            reason = str(error) if isinstance(error, BadInput) else "It is nested too deeply."
            self.outcome.problems.append(ImportProblem(encodable(str(path)), line, encodable(reason)))

    def valid_records(self, path: Path, records: Iterable[JsonRecord]) -> Iterator[JsonRecord]:
        """The records that could be parsed. The others are reported."""
        for record in records:
            if record.problem:
                with self.at(path, record.line):
                    raise BadInput(record.problem)
            else:
                yield record

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(self.library)

    @cached_property
    def names(self) -> RunNames:
        return RunNames(self.library, self.tell)

    def tell(self, notice: str) -> None:
        self.outcome.notices.append(notice)

    def revise(self, prompt_id: str) -> None:
        """Notes that the prompt has got another expectation, and has its replies scored against that."""
        self.outcome.revised += 1
        self._score(prompt_id)

    def merge(self, bundle: Bundle, folder: Path) -> None:
        """Takes in a session of an `anyplay` export that lies in the folder."""
        library, key = self.library, bundle.session.id
        for name in bundle.files():
            if self.files.has(name):
                self.files.path(name).touch()  # it is in use again, see `upkeep.reclaim`
            else:
                source = inside(folder, f"media/{name}")
                # A file that was changed gets another name, and so is missing under its own.
                self.outcome.missing_media += not source or self.files.add(source, name[65:]) != name
        tally = "select count(distinct r.id), count(reply_id) from replies r left join scores on reply_id = r.id"
        tally += " where session_id = ?"
        is_new, before = not library.find_session(key), library.db.execute(tally, [key]).fetchone()
        with library.atomic():
            merged = merging.merge(library, self.redactor.restored(bundle))
            after = library.db.execute(tally, [key]).fetchone()
            for prompt_id in merged.unscored:
                self._score(prompt_id)
        self.outcome.sessions[key] = None
        self.outcome.new_sessions += is_new
        self.outcome.new_replies += after[0] - before[0]
        self.outcome.new_scores += after[1] - before[1]
        self.outcome.notices += [f"Session {key}: {conflict}" for conflict in merged.conflicts]

    def add(self, dialogue: Dialogue, *, provisional: bool = False) -> str:
        """Returns the session's id. A provisional one was read from results, and gives way to the benchmark's."""
        library, wording = self.library, digest(dialogue.identity, json.dumps(dialogue.asked, sort_keys=True))
        key, known = (wording, []) if provisional else self._find_session(dialogue, wording)
        ids = known + [digest(wording, place) for place in range(len(known), len(dialogue.tasks))]
        bundle = _bundle(key, dialogue, ids)
        content = digest([version.body for version in bundle.expectations], dialogue.system_prompt)
        if not provisional and self._read_as.setdefault(wording, content) != content:
            raise BadInput("An earlier record has the same id and question, but another answer. Renumber one.")
        with library.atomic():
            if not library.find_session(key):
                bundles.add(library, bundle)
                self.outcome.new_sessions += 1
            elif not provisional:
                if key != wording and len(known) < len(ids):
                    revisions.add_branch(library, bundle, len(known))
                    self.outcome.reworded += 1
                self._update_known(bundle)
        if key not in self.outcome.sessions:
            self.outcome.missing_media += sum(missing_count(t.parts + t.expectation.reference) for t in dialogue.tasks)
        self.outcome.sessions[key] = None
        return key

    def _find_session(self, dialogue: Dialogue, wording: str) -> tuple[str, list[str]]:
        """The session that the dialogue belongs in, and the ids of its first prompts if that has them."""
        library = self.library
        if not dialogue.named_by or library.find_session(wording):
            return wording, []
        for sample in library.candidates_known_as(dialogue.identity):
            key, source = sample.session_id, bundles.sources(library, sample.session_id)
            ids = library.path_ids(key, sample.head_id)
            if sample.id != digest(key) or not source.keys() >= set(ids):
                continue
            first = json.loads(source[ids[0]].record)
            if any(first.get(name) != dialogue.tasks[0].record.get(name) for name in dialogue.named_by):
                continue
            known = revisions.known_start(library, key, [task.record for task in dialogue.tasks])
            if len(known) == len(dialogue.tasks) and known in revisions.wordings(library, key):
                return key, known
            is_corrected = revisions.is_correction(library.turns(ids), [task.parts for task in dialogue.tasks])
            if is_corrected and key not in self.outcome.sessions:  # two records of one import are two samples
                return key, known
            self.tell(f"“{shorten(encodable(dialogue.title), 60)}” has the id of session {key}, and asks otherwise.")
        return wording, []

    def _update_known(self, new: Bundle) -> None:
        """Takes media that have turned up and answers that were revised, but keeps the user's own edits."""
        library, key = self.library, new.session.id
        known = bundles.sources(library, key)
        for prompt, turn in zip(new.prompts, library.turns([prompt.id for prompt in new.prompts]), strict=True):
            source, before = new.sources[prompt.id], known[prompt.id]
            if source.files.keys() < before.files.keys():
                continue
            if missing_count(prompt.parts) < missing_count(turn.prompt.parts):
                library.save_prompt(replace(turn.prompt, parts=prompt.parts))
            if source != before and turn.expectation == before.expectation:
                bundles.save_source(library, key, prompt.id, source)
                if source.expectation != turn.expectation:
                    library.set_expectation(prompt.id, source.expectation)
                    self.revise(prompt.id)
        (candidate,) = new.candidates
        for old in library.candidates(key):
            if old.id == candidate.id and not old.system_prompt and candidate.system_prompt:
                library.save_candidate(replace(old, system_prompt=candidate.system_prompt))
                library.set_setup(key, replace(library.session(key).setup, system_prompt=candidate.system_prompt))
                bundles.save_source(library, key, old.id, new.sources[old.id])

    def paths(self, identity: str = "-", own_id: str = "") -> Iterator[list[Turn]]:
        """Where results may belong, newest first: imported samples of that identity, or what this library exported."""
        library = self.library
        candidates = library.candidates_known_as(identity, own_id) + library.candidates(own_id)
        for candidate in reversed(candidates):
            yield (current := library.path(candidate.session_id, candidate.head_id))
            lines = revisions.wordings(library, candidate.session_id)
            if len(lines) > 1:
                yield from (library.turns(line) for line in lines if line != [turn.prompt.id for turn in current])
        if library.find_session(own_id):
            yield library.path(own_id)

    def has_run(self, name: str) -> bool:
        return any(is_exported_as(run, name, self.redactor) for run in self.library.runs())

    def run_name(self, name: str) -> str | None:
        """The run of the results that are being read, which call themselves so. None until that is settled."""
        return self.model or self.names.chosen(self._file, name)

    def answer(self, turn: Turn, answer: Answer, saw: Iterable[str] = ()) -> str:
        """Returns the reply's id, or nothing if the file must be read again, see `RunNames`."""
        library, prompt = self.library, turn.prompt
        self.outcome.sessions[prompt.session_id] = None
        counted = [reply.id for reply in turn.counted().values()]
        replies = sorted(turn.replies, key=lambda reply: (reply.id != answer.reply_id, reply.id not in counted))
        if known := next((reply for reply in replies if answer.is_export_of(reply, self.redactor)), None):
            self.verdicts(turn, known.id, answer.scores if known.status is Status.COMPLETE else ())
            return known.id
        if not (model := self.run_name(answer.model)):
            self.names.compare(self._file, answer.model, lambda name: answer.fit(name, turn))
            return ""
        key = answer.id_under(model, turn)
        if known := next((reply for reply in replies if reply.id == key or answer.only_scores(reply, model)), None):
            self.verdicts(turn, known.id, answer.scores)
            return known.id
        status = Status.FAILED if answer.error else Status.COMPLETE
        run = Run(model, IMPORTED)
        reply = Reply(key, prompt.session_id, prompt.id, run, prompt.mode, 0, now(), status, answer.parts, answer.error)
        with library.atomic():
            library.save_reply(reply, Record(tuple(saw), library.session(prompt.session_id).setup.system_prompt))
            bundles.save_source(library, prompt.session_id, key, answer.source)
            self.verdicts(turn, key, answer.scores, is_new=True)
        self.outcome.new_replies += 1
        self.outcome.missing_media += missing_count(answer.parts)
        return key

    def verdicts(self, turn: Turn, reply_id: str, scores: Iterable[Score], *, is_new: bool = False) -> None:
        """Scores that the benchmark's own judge gave."""
        stamped = [replace(score, judge=IMPORTED, scorer=IMPORTED) for score in scores]
        known = self.library.score_history(turn.prompt.session_id)[reply_id] if stamped else []
        if (fresh := [score for score in stamped if score not in known]) or is_new:
            with self.library.atomic():
                self.library.add_scores(reply_id, fresh)
                self._score(turn.prompt.id)
            self.outcome.new_scores += len(fresh)


def _bundle(key: str, dialogue: Dialogue, ids: Sequence[str]) -> Bundle:
    at, title = now(), shorten(encodable(dialogue.title), 100)
    bundle = Bundle(Session(key, title, Setup((), dialogue.system_prompt, dialogue.sampling), at, at, ids[-1]))
    by_place = {str(place): prompt_id for place, prompt_id in enumerate(ids)}
    for place, task in enumerate(dialogue.tasks):
        expectation = relinked(task.expectation, ChainMap({str(place): ""}, by_place))
        bundle.prompts.append(Prompt(ids[place], key, ids[place - 1] if place else None, task.parts, task.mode, at))
        bundle.expectations.append(Version(ids[place], 1, expectation, at))
        bundle.sources[ids[place]] = ImportedRecord(dialogue.format, json.dumps(task.record), expectation, task.files)
    sample = Candidate(digest(key), key, title, ids[-1], dialogue.system_prompt, dialogue.labels, dialogue.identity)
    bundle.candidates.append(sample)
    bundle.sources[sample.id] = ImportedRecord(dialogue.format, json.dumps(dialogue.record))
    return bundle
