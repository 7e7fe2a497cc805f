"""What an exam found, how that is stored, and which of a judge's scores it marks as weak."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from anyplay.scoring.exam.cases import edition
from anyplay_sessions.dialogue import digest, now
from anyplay_sessions.metrics import POINT
from anyplay_sessions.store.library import Library

if TYPE_CHECKING:
    from anyplay.scoring.judges.base import Judge

SHIPPED = Path(__file__).with_name("local_result.json")  # the default local judge's; `anyplay judge --save` writes it
LEAST_RIGHT, MOST_WRONG = 75, 10  # percent


@dataclass(frozen=True)
class Section:
    """A part of the exam, and the scores that rest on the skill which it tests."""

    title: str
    metrics: tuple[str, ...]


SECTIONS = {
    "points": Section("Evaluation points", (POINT,)),
    "dynamic": Section("Dynamic answers", ("choice", "mcq", "mcq_corrected")),
    "answers": Section("Tricky answers", ("sc",)),
    "coherence": Section("Coherence", ("hc",)),
    "quality": Section("Text quality", ("gq_text",)),
}


class Marked(Struct):
    """One case, with how the judge did."""

    kind: str
    sort: str  # of its picture, if the section is about pictures
    case: str
    right: bool | None  # None if the judge could not tell
    reason: str


class Counts(Struct):
    right: int
    wrong: int
    cannot_tell: int

    @classmethod
    def of(cls, cases: Sequence[Marked]) -> "Counts":
        found = [case.right for case in cases]
        return cls(found.count(True), found.count(False), found.count(None))

    @property
    def total(self) -> int:
        return self.right + self.wrong + self.cannot_tell

    @property
    def is_weak(self) -> bool:
        return 100 * self.right < LEAST_RIGHT * self.total or 100 * self.wrong > MOST_WRONG * self.total


class SectionResult(Struct):
    taken_at: str
    all: Counts
    kinds: dict[str, Counts]
    sorts: dict[str, Counts]

    @classmethod
    def of(cls, cases: Sequence[Marked]) -> "SectionResult":
        def counted_by(field: str) -> dict[str, Counts]:
            groups = defaultdict(list)
            for case in cases:
                groups[getattr(case, field)].append(case)
            return {name: Counts.of(groups[name]) for name in sorted(groups) if name}

        return cls(now(), Counts.of(cases), counted_by("kind"), counted_by("sort"))


class ExamResult(Struct):
    """How a judge did, with one method and on one edition of the cases."""

    judge: str
    method: str
    edition: str
    sections: dict[str, SectionResult]

    @property
    def weak_metrics(self) -> frozenset[str]:
        weak = [SECTIONS[name] for name, result in self.sections.items() if result.all.is_weak]
        return frozenset(metric for section in weak for metric in section.metrics)


def known_result(library: Library, judge: "Judge") -> ExamResult:
    """The latest result of each section: from this library, or else the one that Anyplay ships."""
    sections: dict[str, SectionResult] = {}
    if SHIPPED.exists():
        shipped = msgspec.json.decode(SHIPPED.read_bytes(), type=ExamResult)
        if (shipped.judge, shipped.method, shipped.edition) == (judge.name, judge.method, edition()):
            sections = shipped.sections
    sections |= library.recall(_key(judge), dict[str, SectionResult], {})
    return ExamResult(judge.name, judge.method, edition(), {n: sections[n] for n in SECTIONS if n in sections})


def store_section(library: Library, judge: "Judge", name: str, result: SectionResult) -> None:
    library.remember(_key(judge), library.recall(_key(judge), dict[str, SectionResult], {}) | {name: result})


def _key(judge: "Judge") -> str:
    return f"exam:{digest(judge.name, judge.method, edition())}"
