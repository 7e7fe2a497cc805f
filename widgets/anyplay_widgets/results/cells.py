"""What a cell of the grid says of a reply."""

from dataclasses import dataclass

from anyplay_sessions.dialogue import Reply, Status, Turn
from anyplay_sessions.parts import Media, Parts, answer_of
from anyplay_sessions.verdicts import Verdict, ruling_on
from anyplay_sessions.wording import shorten

Outcome = Verdict | Status  # the status, where there is no verdict
FAILURES = frozenset({Verdict.FAIL, Status.FAILED, Status.UNSUPPORTED})
_FIRST_WORDS = 160
_LOOKS: dict[Outcome, tuple[str, str, str]] = {
    Verdict.PASS: ("✓", "Pass", "good"),
    Verdict.FAIL: ("✗", "Fail", "bad"),
    Verdict.UNSURE: ("?", "Cannot tell", "warning"),
    Verdict.PENDING: ("…", "Pending", "muted"),
    Status.COMPLETE: ("·", "No verdict", "muted"),
    Status.RUNNING: ("…", "Writing", "muted"),
    Status.FAILED: ("!", "Error", "bad"),
    Status.UNSUPPORTED: ("!", "Unsupported", "bad"),
    Status.STOPPED: ("·", "Stopped", "muted"),
    Status.INTERRUPTED: ("·", "Interrupted", "muted"),
}


@dataclass(frozen=True)
class Cell:
    """A heading in a tone of the theme with a remark beside it, over a message's first words and first file."""

    heading: str
    tone: str
    remark: str = ""
    words: str = ""
    media: Media | None = None
    reply_id: str = ""

    def __str__(self) -> str:
        return ". ".join(filter(None, [self.heading, self.remark.removesuffix("."), self.words]))


def outcome_of(turn: Turn, reply: Reply) -> Outcome:
    return ruling.verdict if (ruling := ruling_on(turn, reply)) else reply.status


def symbol_for(outcome: Outcome) -> str:
    return _LOOKS[outcome][0]


def word_for(outcome: Outcome) -> str:
    return _LOOKS[outcome][1]


def reply_cell(turn: Turn, reply: Reply) -> Cell:
    ruling = ruling_on(turn, reply)
    symbol, word, tone = _LOOKS[ruling.verdict if ruling else reply.status]
    reason = ruling.reason if ruling else reply.error or ""
    return Cell(f"{symbol} {word}", tone, shorten(reason, 400), *_glimpse(reply.parts), reply.id)


def prompt_cell(turn: Turn, number: int, title: str) -> Cell:
    return Cell(f"Turn {number}", "text", shorten(title, _FIRST_WORDS), *_glimpse(turn.prompt.parts))


def _glimpse(parts: Parts) -> tuple[str, Media | None]:
    media = next((part for part in parts if isinstance(part, Media)), None)
    return shorten(answer_of(parts), _FIRST_WORDS), media
