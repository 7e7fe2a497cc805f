"""What the export formats share: the samples to write, and the account of what did not fit."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec

from anyplay_sessions.dialogue import Candidate, Record, Reply, Run, Status, Turn
from anyplay_sessions.formats.json_records import Fields
from anyplay_sessions.formats.readme import Origins
from anyplay_sessions.formats.redaction import Redactor, hide_urls
from anyplay_sessions.formats.target import Target
from anyplay_sessions.labels import is_picked
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.store import bundles, merging, run_marks
from anyplay_sessions.store.bundles import Bundle, ImportedRecord
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count, numbered

_SESSIONS_NAMED = 8
_PICKED = "The mark that a hunt picked it for failing, so the benchmark's own scorer counts it in its means."
_WHOLE_TURN = "The whole turn:"


@dataclass(frozen=True)
class Sample:
    """One dialogue to export: a candidate, or the current path of a session that has none."""

    id: str
    session_id: str
    name: str
    system_prompt: str
    labels: dict[str, Any]
    turns: list[Turn]
    sources: dict[str, ImportedRecord]

    def record(self, owner_id: str, kind: str) -> Fields:
        """What the candidate, prompt or reply was imported from, if that was of this format."""
        source = self.sources.get(owner_id)
        return dict(json.loads(source.record)) if source and source.format == kind else {}

    def is_as_imported(self, turn: Turn, kind: str) -> bool:
        source = self.sources.get(turn.prompt.id)
        return bool(source and source.format == kind and source.expectation == turn.expectation)


@dataclass(frozen=True, slots=True)
class Remark:
    session: str
    turn: int  # 0 for the whole sample
    reason: str

    @property
    def drops_turn(self) -> bool:
        return self.reason.startswith(_WHOLE_TURN)


@dataclass
class Report:
    """The result of an export: how much was written, and what was left out or is lacking."""

    exported: int = 0
    left_out: list[Remark] = field(default_factory=list)  # what the format could not hold as it was
    lacking: list[Remark] = field(default_factory=list)  # what its scorers need and the session has not got
    notes: list[str] = field(default_factory=list)  # what to know before passing the export on
    dropped_turns: int = 0

    def leave_out(self, sample: Sample, number: int, reason: str) -> None:
        self.left_out.append(Remark(sample.session_id, number, reason))

    def drop_turn(self, sample: Sample, number: int, reason: str) -> None:
        self.dropped_turns += 1
        self.leave_out(sample, number, f"{_WHOLE_TURN} {reason}")

    def lacks(self, sample: Sample, number: int, reason: str) -> None:
        self.lacking.append(Remark(sample.session_id, number, reason))

    def grouped(self) -> Iterator[tuple[str, dict[str, dict[str, str]]]]:
        """Each heading that has remarks, with the turns in words by reason and session."""
        headings = ("Does not fit the format:", "Still needed for scoring:")
        for heading, remarks in zip(headings, (self.left_out, self.lacking), strict=True):
            places: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
            for remark in dict.fromkeys(remarks):
                places[remark.reason][remark.session] += [remark.turn] if remark.turn else []
            if places:
                yield (
                    heading,
                    {why: {key: numbered("turn", own) for key, own in at.items()} for why, at in places.items()},
                )

    def lines(self) -> list[str]:
        lines = list(self.notes)
        for heading, reasons in self.grouped():
            lines.append(heading)
            for reason, turns in reasons.items():
                named = [f"    session {key}, {where}".rstrip(", ") for key, where in turns.items()]
                lines += [f"  {reason}", *named[:_SESSIONS_NAMED]]
                if len(named) > _SESSIONS_NAMED:
                    lines.append(f"    and {count(len(named) - _SESSIONS_NAMED, 'other')}")
        return lines


@dataclass
class ExportJob:
    """One export. What it gives a writer has its keys and private paths hidden."""

    library: Library
    session_ids: Sequence[str]
    target: Target
    report: Report = field(default_factory=Report)
    tick: Callable[[], None] = lambda: None  # hears of each session, and may raise
    only: Sample | None = None
    shared: dict[str, set[str]] = field(default_factory=dict)  # the `edit_hashes` of each session given out whole
    origins: Origins = field(default_factory=Origins)
    named_runs: Sequence[str] = ()  # with none, all that are not hidden

    @cached_property
    def runs(self) -> dict[str, str]:
        """The name of each run to export, by its id in the library."""
        return run_marks.chosen_runs(self.library, self.named_runs)

    @cached_property
    def run_titles(self) -> dict[str, str]:
        """As `runs`, but by the ids that a writer sees."""
        played = run_marks.played_runs(self.library)
        return {self._redactor.run(played[key]).id: name for key, name in self.runs.items() if key in played}

    @cached_property
    def _redactor(self) -> Redactor:
        return Redactor(self.library)

    def bundle(self, session_id: str) -> Bundle:
        whole = bundles.bundle_of(self.library, session_id)
        bundle = bundles.without_runs(whole, {reply.run.id for reply, _ in whole.replies} - self.runs.keys())
        self.shared[session_id] = merging.edit_hashes(bundle)
        return self._redactor.hidden(bundle)

    def record(self, reply_id: str) -> Record:
        return self._redactor.hidden(self.library.record(reply_id))

    @cached_property
    def names(self) -> dict[str, str]:
        """A name for each run's file or folder, by its id. A dry run writes none, so its remarks use plain names."""
        if self.only:
            return self.runs
        runs = (run for run in self.library.runs_in(self.session_ids) if run.id in self.runs)
        return names_of_runs(map(self._redactor.run, runs))

    def name_of(self, reply: Reply) -> str:
        """What a remark calls the reply's run."""
        return (self.runs if self.only else self.run_titles).get(reply.run.id, reply.run.model)

    def shown(self, sample: Sample) -> Sample:
        """The sample as it may leave the library: with only the chosen runs, and nothing private."""
        gone = {reply.id for turn in sample.turns for reply in turn.replies if reply.run.id not in self.runs}
        turns = [_without_replies(turn, gone) for turn in sample.turns] if gone else sample.turns
        for number, turn in enumerate(turns if gone else (), 1):
            if any(gone.intersection(self.library.record(each.id, with_given=False).saw) for each in turn.replies):
                self.report.leave_out(sample, number, "Part of a reply's history, which is by a run that was left out.")
        sources = {key: source for key, source in sample.sources.items() if key not in gone}
        return replace(sample, turns=turns if self.only else self._redactor.hidden(turns), sources=sources)

    def sessions(self) -> Iterator[str]:
        for key in self.session_ids:
            self.tick()
            exported, counted = self.report.exported, self.origins.dialogues.total()
            yield key
            if self.report.exported > exported and self.origins.dialogues.total() == counted:  # it was written whole
                for sample in map(self.shown, samples_of(self.library, key)):
                    self.origins.add(sample.turns, sample.sources)
            while self.target.withheld:
                reason = f"The file media/{self.target.withheld.pop()}, whose private metadata cannot be removed."
                self.report.left_out.append(Remark(key, 0, reason))

    def samples(self, *, for_benchmark: bool = False) -> Iterator[Sample]:
        for key in self.sessions():
            for sample in [self.only] if self.only else samples_of(self.library, key):
                if for_benchmark and sample.labels.get("status") == "rejected":
                    self.report.leave_out(sample, 0, "A rejected candidate.")
                    continue
                if for_benchmark and any(is_picked(sample.labels, turn) for turn in sample.turns):
                    self.report.leave_out(sample, 0, _PICKED)
                exported = self.report.exported
                yield (shown := self.shown(sample))
                if self.report.exported > exported:
                    self.origins.add(shown.turns, shown.sources)

    def note_system_prompts(self, sample: Sample, number: int, replies: Iterable[Reply]) -> None:
        for reply in (reply for reply in replies if reply.status is Status.COMPLETE and reply.id not in sample.sources):
            if self.library.record(reply.id).system_prompt != sample.system_prompt:
                reason = f"The other system prompt under which {self.name_of(reply)} answered."
                self.report.leave_out(sample, number, reason)


def _without_replies(turn: Turn, gone: set[str]) -> Turn:
    return msgspec.structs.replace(
        turn,
        replies=tuple(reply for reply in turn.replies if reply.id not in gone),
        scores={key: own for key, own in turn.scores.items() if key not in gone},
        originals={key: own for key, own in turn.originals.items() if key not in gone},
        votes=tuple(vote for vote in turn.votes if gone.isdisjoint((vote.a, vote.b))),
    )


def current_path(library: Library, session_id: str) -> Candidate:
    """The candidate that a session stands for while it has none."""
    session = library.session(session_id)
    return Candidate(session.id, session.id, session.title, session.head_id or "", session.setup.system_prompt)


def paths_of(library: Library, session_id: str) -> list[Candidate]:
    """What is replayed and reported: the candidates, and the current path too."""
    candidates, current = library.candidates(session_id), current_path(library, session_id)
    return candidates if any(each.head_id == current.head_id for each in candidates) else [*candidates, current]


def sample_of(library: Library, candidate: Candidate) -> Sample:
    key, turns = candidate.session_id, library.path(candidate.session_id, candidate.head_id)
    sources = bundles.sources(library, key)
    return Sample(candidate.id, key, candidate.name, candidate.system_prompt, candidate.labels, turns, sources)


def samples_of(library: Library, session_id: str) -> list[Sample]:
    """The session's candidates, else its current path."""
    return [sample_of(library, each) for each in library.candidates(session_id) or [current_path(library, session_id)]]


def plain_name(model: str) -> str:
    return safe_name(re.sub(r"https?://", "", model))


def names_of_runs(all_runs: Iterable[Run]) -> dict[str, str]:
    """A name for each run's file or folder: its model's, with the run's id where two would clash."""
    runs = {run.id: run for run in all_runs}
    names = {run_id: plain_name(hide_urls(run.model)) for run_id, run in runs.items()}
    uses = Counter(name.lower() for name in names.values())
    return {run_id: name if uses[name.lower()] == 1 else f"{name}-{run_id}" for run_id, name in names.items()}
