"""What the export formats share: the samples to write, and the account of what did not fit."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from anyplay_sessions.dialogue import Reply, Run, Status, Turn
from anyplay_sessions.media.saving import safe_name
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import listed


@dataclass(frozen=True)
class Sample:
    id: str
    session_id: str
    system_prompt: str
    labels: dict[str, Any]
    turns: list[Turn]


@dataclass(frozen=True)
class Remark:
    session: str
    turn: int
    reason: str


@dataclass
class Report:
    exported: int = 0
    left_out: list[Remark] = field(default_factory=list)  # what the format could not hold as it was
    lacking: list[Remark] = field(default_factory=list)  # what its scorers need and the session has not got
    dropped_turns: int = 0

    def leave_out(self, sample: Sample, number: int, reason: str) -> None:
        self.left_out.append(Remark(sample.session_id, number, reason))

    def drop_turn(self, sample: Sample, number: int, reason: str) -> None:
        self.dropped_turns += 1
        self.leave_out(sample, number, f"The whole turn: {reason}")

    def lacks(self, sample: Sample, number: int, reason: str) -> None:
        self.lacking.append(Remark(sample.session_id, number, reason))

    def lines(self) -> list[str]:
        lines = []
        for heading, remarks in (
            ("Did not fit the format:", self.left_out),
            ("Still needed for scoring:", self.lacking),
        ):
            places: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
            for remark in remarks:
                places[remark.reason][remark.session].append(remark.turn)
            lines += [heading] if remarks else []
            for reason, sessions in places.items():
                lines.append(f"  {reason}")
                lines += [
                    f"    session {key}, turn{'s' * (len(turns) > 1)} {listed(turns)}"
                    for key, turns in sessions.items()
                ]
        return lines


def samples_of(library: Library, session_id: str) -> list[Sample]:
    """The session's candidates, else its current path."""
    session = library.session(session_id)
    return [
        Sample(
            candidate.id,
            session.id,
            candidate.system_prompt,
            candidate.labels,
            library.path(session.id, candidate.head_id),
        )
        for candidate in library.candidates(session.id)
    ] or [Sample(session.id, session.id, session.setup.system_prompt, {}, library.path(session.id))]


def latest_replies(turn: Turn) -> dict[str, Reply]:
    """By run id: the last complete reply, else the last one."""
    ordered = sorted(turn.replies, key=lambda reply: reply.status is Status.COMPLETE)
    return {reply.run.id: reply for reply in ordered}


def run_names(samples: Sequence[Sample]) -> dict[str, str]:
    return names_of_runs(
        reply.run for sample in samples for turn in sample.turns for reply in latest_replies(turn).values()
    )


def names_of_runs(all_runs: Iterable[Run]) -> dict[str, str]:
    """A name for each run's file or folder: its model's, with the run's id where two would clash."""
    runs = {run.id: run for run in all_runs}
    names = {run_id: safe_name(re.sub(r"https?://", "", run.model)) for run_id, run in runs.items()}
    uses = Counter(name.lower() for name in names.values())
    return {run_id: name if uses[name.lower()] == 1 else f"{name}-{run_id}" for run_id, name in names.items()}


def note_system_prompts(
    library: Library, sample: Sample, replies: Iterable[Reply], number: int, report: Report
) -> None:
    for reply in replies:
        if reply.status is Status.COMPLETE and library.record(reply.id).system_prompt != sample.system_prompt:
            report.leave_out(sample, number, f"The other system prompt under which {reply.run.model} answered.")
