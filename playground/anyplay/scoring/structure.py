"""UniM's structure scores: did the reply give the wanted kinds and numbers of outputs?"""

from collections.abc import Mapping
from statistics import fmean

from anyplay_sessions.parts import Modality

Counts = Mapping[Modality, int]


def strict(wanted: Counts, given: Counts) -> float:
    """StS: the mean F1 of the counts, over the modalities on either side."""
    pairs = [(wanted.get(modality, 0), given.get(modality, 0)) for modality in Modality]
    scores = [2 * min(pair) / sum(pair) for pair in pairs if any(pair)]
    return round(fmean(scores), 4) if scores else 1.0


def lenient(wanted: Counts, given: Counts) -> float:
    """LeS: the share of wanted modalities that appear at all."""
    found = [given.get(modality, 0) > 0 for modality, number in wanted.items() if number]
    return round(fmean(found), 4) if found else 1.0
