"""UniM's scores for how well a reply's parts go together."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from anyplay_sessions.dialogue import Score
from anyplay_sessions.metrics import Metric, Rating
from anyplay_sessions.parts import is_bare

if TYPE_CHECKING:
    from anyplay.scoring.case import Case
    from anyplay.scoring.judges.base import Judge


class HolisticCoherence(Metric):
    name, title, about = "hc", "HC", "Holistic coherence: text and media fit together, in a sensible order."
    full_name = "Holistic coherence"
    reads_expectation, optional = False, True
    rubrics = {
        "hc": """
            Rate how well the text and media of `response` hold together. Media appear as captions in angle
            brackets. The text should speak of each truthfully, the media should add to it without clashing, and the
            order and logic should be easy to follow. 5: no fault. 4: slips that do no harm. 3: the reader has to
            work. 2: plain conflicts. 1: chaos.
        """,
    }

    async def judge(self, case: "Case", judge: "Judge") -> Rating | None:
        if not case.parts:
            return Rating(0.0, "The reply is empty.")
        return None if is_bare(case.parts) else await judge.coherence(case.question, case.parts)


class StylisticHarmony(Metric):
    name, title, about = "sh", "SH", "Stylistic harmony: one tone and one set of terms."
    full_name = "Stylistic harmony"
    reads_expectation, optional = False, True
    rubrics = {
        "sh": """
            Rate how uniform the style of `response` is. Media appear as captions in angle brackets. It should keep
            one tone and one name for each thing, and its wording should suit the look of its media. 5: no fault. 4:
            slips that do no harm. 3: the reader has to work. 2: plain clashes. 1: chaos.
        """,
    }

    async def judge(self, case: "Case", judge: "Judge") -> Rating | None:
        if not case.parts:
            return Rating(0.0, "The reply is empty.")
        return None if is_bare(case.parts) else await judge.harmony(case.parts)


class InterleavedCoherence(Metric):
    name, title, about = "ics", "ICS", "0.8 × HC + 0.2 × SH."
    full_name = "Interleaved coherence"
    reads_expectation, relative, optional = False, True, True

    def terms(self, scores: Mapping[str, Score]) -> Sequence[str]:
        return ["hc", "sh"]

    def combine(self, *values: float) -> float:
        return ics(*values)


def ics(hc: float, sh: float) -> float:
    return 0.8 * hc + 0.2 * sh
