"""Takes what the readers of benchmark files find into the library, once however often it comes."""

import json
import re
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
from anyplay_sessions.formats.records import Fields
from anyplay_sessions.formats.redaction import Redactor
from anyplay_sessions.formats.samples import names_of_runs
from anyplay_sessions.formats.surroundings import inside
from anyplay_sessions.parts import Parts, Text, stored_names
from anyplay_sessions.store import bundles, merging
from anyplay_sessions.store.bundles import Bundle, Source, Version, missing_count
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable, shorten

_T = TypeVar("_T")


@dataclass(frozen=True)
class Problem:
    file: str
    line: int | None
    reason: str

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' * bool(self.line)}: {self.reason}"


@dataclass
class Imported:
    sessions: dict[str, None] = field(default_factory=dict)  # in order, whether new or known
    new_sessions: int = 0
    new_replies: int = 0
    missing_media: int = 0
    problems: list[Problem] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # files of no known kind
    notices: list[str] = field(default_factory=list)  # conflicts, and what could be read in two ways


@dataclass(frozen=True)
class Task:
    """Its expectation names other tasks by their place, from "0"."""

    parts: Parts
    expectation: Expectation
    record: Fields
    mode: str = AUTO
    files: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Dialogue:
    format: str
    identity: str
    title: str
    asked: object  # what the records ask; with the identity it makes the session's id
    tasks: Sequence[Task]
    labels: dict[str, Any]
    system_prompt: str = ""
    record: Fields = field(default_factory=dict)
    sampling: Sampling = field(default_factory=Sampling)


@dataclass(frozen=True)
class Answer:
    model: str
    parts: Parts
    source: Source
    error: str | None = None
    scores: Sequence[Score] = ()


def shaped(fields: object, kind: type[_T]) -> _T:
    """The record as that type, with plain text in place of lone surrogates."""
    try:
        whole = json.loads(encodable(json.dumps(fields, ensure_ascii=False)))
        return msgspec.convert(whole, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"{str(error).replace('`$.', '`')}. Correct the record.") from error


def squeezed(parts: Parts) -> str:
    """The words alone, by which a prompt is known again after an export."""
    return re.sub(r"[\s<>‹›]", "", "".join(part.text for part in parts if isinstance(part, Text)))


class Arrival:
    def __init__(self, library: Library, model: str, score: Callable[[str], None], tick: Callable[[], None]) -> None:
        """`score` is told of each prompt whose replies need scores. `tick` hears of each record, and may raise."""
        self.library, self.files, self.model = library, library.files, model
        self.outcome = Imported()
        self._score, self._tick = score, tick
        self._read_as: dict[str, str] = {}

    @contextmanager
    def at(self, path: Path, line: int | None) -> Iterator[None]:
        """What goes wrong inside costs only that record."""
        self._tick()
        try:
            yield
        except (BadInput, RecursionError) as error:
            reason = str(error) if isinstance(error, BadInput) else "It is nested too deeply."
            self.outcome.problems.append(Problem(encodable(str(path)), line, encodable(reason)))

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(self.library)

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
        replies = "select count(*) from replies where session_id = ?"
        is_new, (before,) = not library.find_session(key), library.db.execute(replies, [key]).fetchone()
        with library.atomic():
            merged = merging.merge(library, self.redactor.restored(bundle))
            for prompt_id in merged.unscored:
                self._score(prompt_id)
        self.outcome.sessions[key] = None
        self.outcome.new_sessions += is_new
        self.outcome.new_replies += library.db.execute(replies, [key]).fetchone()[0] - before
        self.outcome.notices += [f"Session {key}: {conflict}" for conflict in merged.conflicts]

    def add(self, dialogue: Dialogue, *, provisional: bool = False) -> str:
        """Returns the session's id. A provisional one was read from results, and gives way to the benchmark's."""
        key = digest(dialogue.identity, json.dumps(dialogue.asked, sort_keys=True))
        bundle = _bundle(key, dialogue)
        content = digest([version.body for version in bundle.expectations], dialogue.system_prompt)
        if not provisional and self._read_as.setdefault(key, content) != content:
            raise BadInput("An earlier record has the same id and question, but another answer. Renumber one.")
        with self.library.atomic():
            if not self.library.find_session(key):
                bundles.add(self.library, bundle)
                self.outcome.new_sessions += 1
            elif not provisional:
                self._renew(bundle)
        if key not in self.outcome.sessions:
            self.outcome.missing_media += sum(missing_count(t.parts + t.expectation.reference) for t in dialogue.tasks)
        self.outcome.sessions[key] = None
        return key

    def _renew(self, new: Bundle) -> None:
        """Takes media that have turned up and answers that were revised, but keeps the user's own edits."""
        library, key = self.library, new.session.id
        known = bundles.sources(library, key)
        library.set_binned([key], False)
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
                    self._score(prompt.id)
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
            yield library.path(candidate.session_id, candidate.head_id)
        if library.find_session(own_id):
            yield library.path(own_id)

    def answer(self, turn: Turn, answer: Answer, saw: Iterable[str] = ()) -> str:
        """Returns the reply's id."""
        library, prompt = self.library, turn.prompt
        self.outcome.sessions[prompt.session_id] = None
        key = digest(prompt.id, answer.model, answer.source.record, stored_names(answer.parts))
        for reply in turn.replies:
            if reply.id == key or _is_export_of(reply, answer):
                return reply.id
        status = Status.FAILED if answer.error else Status.COMPLETE
        run = Run(answer.model, IMPORTED)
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
        known = self.library.score_history(turn.prompt.session_id)[reply_id]
        stamped = (replace(score, judge=IMPORTED, scorer=IMPORTED) for score in scores)
        if (fresh := [score for score in stamped if score not in known]) or is_new:
            with self.library.atomic():
                self.library.add_scores(reply_id, fresh)
                self._score(turn.prompt.id)


def judged_reply(turn: Turn, model: str) -> Reply | None:
    """The reply that a file of scores means by that name: an imported one, or else one that was exported."""
    if imported := [r for r in turn.replies if (r.run.model, r.run.revision) == (model, IMPORTED)]:
        return imported[-1]
    own = [reply for reply in turn.replies if _is_exported_as(reply.run, model)]
    if len(own) > 1:
        raise BadInput(
            f"{model} has several replies to one of its turns, and the scores do not say which was judged. "
            "Import the export and its scores into another library."
        )
    return own[0] if own else None


def _is_exported_as(run: Run, model: str) -> bool:
    name = names_of_runs([run])[run.id]
    return run.revision != IMPORTED and model in (name, f"{name}-{run.id}")


def _is_export_of(reply: Reply, answer: Answer) -> bool:
    if not _is_exported_as(reply.run, answer.model):
        return False
    return bool(answer.error) or not squeezed(answer.parts) or squeezed(answer.parts) == squeezed(reply.parts)


def _bundle(key: str, dialogue: Dialogue) -> Bundle:
    at, ids = now(), [digest(key, place) for place in range(len(dialogue.tasks))]
    title = shorten(encodable(dialogue.title), 100)
    bundle = Bundle(Session(key, title, Setup((), dialogue.system_prompt, dialogue.sampling), at, at, ids[-1]))
    for place, task in enumerate(dialogue.tasks):
        expectation = replace(
            task.expectation,
            dynamic_from=tuple(ids[int(other)] for other in task.expectation.dynamic_from),
            links=tuple(
                replace(link, prompt_id="" if int(link.prompt_id) == place else ids[int(link.prompt_id)])
                for link in task.expectation.links
            ),
        )
        bundle.prompts.append(Prompt(ids[place], key, ids[place - 1] if place else None, task.parts, task.mode, at))
        bundle.expectations.append(Version(ids[place], 1, expectation, at))
        bundle.sources[ids[place]] = Source(dialogue.format, json.dumps(task.record), expectation, task.files)
    sample = Candidate(digest(key), key, title, ids[-1], dialogue.system_prompt, dialogue.labels, dialogue.identity)
    bundle.candidates.append(sample)
    bundle.sources[sample.id] = Source(dialogue.format, json.dumps(dialogue.record))
    return bundle
