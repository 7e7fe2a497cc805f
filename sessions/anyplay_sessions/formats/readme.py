"""The README of an export: what it holds, where that came from, and how to use it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from anyplay_sessions.dialogue import IMPORTED, Origin, Status, Turn
from anyplay_sessions.store.bundles import ImportedRecord
from anyplay_sessions.wording import visible

_TYPED = "entered in Anyplay"


@dataclass
class Origins:
    """Counts an export's contents by where they came from."""

    dialogues: Counter[str] = field(default_factory=Counter)
    turns: Counter[str] = field(default_factory=Counter)
    references: Counter[str] = field(default_factory=Counter)
    answers: Counter[str] = field(default_factory=Counter)
    points: Counter[str] = field(default_factory=Counter)
    replies: Counter[str] = field(default_factory=Counter)

    def add(self, turns: Sequence[Turn], sources: Mapping[str, ImportedRecord]) -> None:
        self.dialogues[_imported(sources.get(turns[0].prompt.id)) if turns else _TYPED] += 1
        for turn in turns:
            self.turns[_imported(source := sources.get(turn.prompt.id))] += 1
            for counter, name, origin in (
                (self.references, "reference", turn.expectation.reference_from),
                (self.answers, "answer", None),
                (self.points, "points", turn.expectation.points_from),
            ):
                if value := getattr(turn.expectation, name):
                    is_unchanged = source and getattr(source.expectation, name) == value
                    counter[_written(origin) if origin else _imported(source if is_unchanged else None)] += 1
            for reply in (reply for reply in turn.counted().values() if not reply.unreached):
                status = "" if reply.status is Status.COMPLETE else f", {reply.status}"
                self.replies[f"by {reply.run.label}{status}"] += 1

    def lines(self) -> list[str]:
        groups = {
            "Dialogues": self.dialogues,
            "Turns": self.turns,
            "Reference answers": self.references,
            "Multiple-choice answers": self.answers,
            "Turns with evaluation points": self.points,
            "Replies": self.replies,
        }
        lines = []
        for heading, counter in groups.items():
            lines.append(f"{heading}: {counter.total():,}")
            lines += [f"  {number:,} {origin}" for origin, number in sorted(counter.items())]
        return lines


def _imported(source: ImportedRecord | None) -> str:
    return f"{IMPORTED} from {source.format} records" if source else _TYPED


def _written(origin: Origin) -> str:
    return f"written by the model {origin.model}{', then edited' if origin.edited else ''}"


def readme(title: str, summary: str, guide: str, origins: Origins, remarks: Sequence[str]) -> str:
    sections = [f"# {title} export from Anyplay", summary, "## Where it came from", _as_text(origins.lines())]
    sections += ["## How to use it", guide.strip()]
    if remarks:
        sections += ["## What to know", "Searching Anyplay's sessions for an id finds it.", _as_text(remarks)]
    return "\n\n".join(sections) + "\n"


def _as_text(lines: Iterable[str]) -> str:
    """An indented block, in which no name is read as Markdown."""
    return "\n".join(f"    {piece}" for line in lines for piece in visible(line).split("\n"))
