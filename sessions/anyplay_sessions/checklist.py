"""The checklist of a candidate: what each benchmark's export would lack, and flags such as duplicates."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from anyplay_sessions.dialogue import Candidate, Turn
from anyplay_sessions.formats.export import FORMATS, dry_run
from anyplay_sessions.formats.samples import Report, Sample, sample_of
from anyplay_sessions.parts import Code, Media, as_written
from anyplay_sessions.store import run_marks
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import listed, shorten

BENCHMARKS = ("imug", "unim")
FLAGS = "Flags"
_TWINS_NAMED = 5


@dataclass(frozen=True)
class Line:
    """One line of a checklist. Unless it is about the whole candidate, it leads to a turn."""

    text: str
    needed: bool = False  # the benchmark cannot score the candidate in full without it
    turn: int = 0  # its number, from 1
    turn_id: str = ""
    words: str = ""  # the start of the turn's prompt

    def __str__(self) -> str:
        return f"Turn {self.turn}, “{self.words}”: {self.text}" if self.turn else self.text[:1].upper() + self.text[1:]


def checklist(library: Library, candidate: Candidate) -> dict[str, list[Line]]:
    """The lines of the checklist, by heading. A format with no lines is ready."""
    sample, runs = rehearsed(library, candidate), run_marks.chosen_runs(library)
    found = {FORMATS[kind].title: _lines(sample, dry_run(library, sample, kind, runs)) for kind in BENCHMARKS}
    flags = list(_flags(library, candidate, sample))
    return found | ({FLAGS: flags} if flags else {})


def rehearsed(library: Library, candidate: Candidate) -> Sample:
    """As a draft: a rejected candidate would not be exported, and so would seem to lack nothing."""
    return sample_of(library, replace(candidate, labels=candidate.labels | {"status": "draft"}))


def _lines(sample: Sample, report: Report) -> list[Line]:
    lines = [_line(sample, each.turn, f"needs {_continued(each.reason)}", needed=True) for each in report.lacking]
    for each in report.left_out:
        lines.append(_line(sample, each.turn, f"the export omits {_continued(each.reason)}", needed=each.drops_turn))
    return sorted(dict.fromkeys(lines), key=lambda line: line.turn)


def _flags(library: Library, candidate: Candidate, sample: Sample) -> Iterator[Line]:
    if candidate.labels.get("status") == "rejected":
        yield Line("it is rejected, so benchmark exports leave it out.")
    if twins := library.twins(candidate.head_id):
        titles = [f"“{shorten(library.session(key).title, 50)}”" for key in twins[:_TWINS_NAMED]]
        if len(twins) > _TWINS_NAMED:
            titles.append(f"{len(twins) - _TWINS_NAMED:,} more")
        yield Line(f"the same prompts are in {listed(titles)}.")
    easy = library.easy_prompts(candidate.session_id)
    for number, turn in enumerate(sample.turns, 1):
        if turn.prompt.id in easy:
            yield _line(sample, number, "every model passes it, so it tells none apart.")


def _line(sample: Sample, number: int, text: str, *, needed: bool = False) -> Line:
    if not number:
        return Line(text, needed)
    turn = sample.turns[number - 1]
    return Line(text, needed, number, turn.prompt.id, _first_words(turn))


def _first_words(turn: Turn) -> str:
    names = listed(part.name for part in turn.prompt.parts if isinstance(part, Media | Code))
    return shorten(" ".join(map(as_written, turn.prompt.parts)), 40) or shorten(names, 40)


def _continued(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]
