"""UniM's structure scores: did the reply give the wanted kinds and numbers of outputs?"""

from collections.abc import Callable, Mapping
from statistics import fmean

from anyplay_sessions.dialogue import Reply, Turn
from anyplay_sessions.metrics import Metric, Rating
from anyplay_sessions.parts import Modality, described_outputs, output_counts

Counts = Mapping[Modality, int]


class StrictStructure(Metric):
    name, title, about = "sts", "StS", "UniM's strict structure score: the right number of each kind of output."
    full_name = "Strict structure"
    needs, relative, pass_mark = "wanted", True, 1.0

    def compute(self, turn: Turn, reply: Reply) -> Rating:
        return _rated(strict, turn, reply)


class LenientStructure(Metric):
    name, title, about = "les", "LeS", "UniM's lenient structure score: each wanted kind appears at least once."
    full_name = "Lenient structure"
    needs, relative = "wanted", True

    def compute(self, turn: Turn, reply: Reply) -> Rating:
        return _rated(lenient, turn, reply)


def _rated(formula: Callable[[Counts, Counts], float], turn: Turn, reply: Reply) -> Rating:
    wanted, given = turn.expectation.wanted_counts() or {}, output_counts(reply.parts)
    ending = "as wanted" if given == wanted else f"not {described_outputs(wanted)}"
    reason = f"Gave {described_outputs(given)}, {ending}." if reply.parts else "The reply is empty."
    return Rating(formula(wanted, given), reason)


def strict(wanted: Counts, given: Counts) -> float:
    """StS: the mean F1 of the counts, over the modalities on either side."""
    pairs = [(wanted.get(modality, 0), given.get(modality, 0)) for modality in Modality]
    scores = [2 * min(pair) / sum(pair) for pair in pairs if any(pair)]
    return round(fmean(scores), 4) if scores else 1.0


def lenient(wanted: Counts, given: Counts) -> float:
    """LeS: the share of wanted modalities that appear at all."""
    found = [given.get(modality, 0) > 0 for modality, number in wanted.items() if number]
    return round(fmean(found), 4) if found else 1.0
