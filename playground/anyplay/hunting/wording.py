"""Words that several tasks use."""

from collections.abc import Mapping
from random import Random

THINGS = ("key", "coin", "ring", "pen", "watch", "stamp", "shell", "spoon", "ticket", "candle", "button", "whistle")
HIDING_PLACES = ("drawer", "basket", "suitcase", "cupboard", "jar", "bucket", "backpack", "envelope", "vase", "box")
CELLS = (
    *("top left", "top middle", "top right"),
    *("middle left", "centre", "middle right"),
    *("bottom left", "bottom middle", "bottom right"),
)


def whereabouts(rng: Random, places: Mapping[str, str]) -> str:
    """A sentence for each thing, in any order."""
    return " ".join(f"The {thing} is in the {places[thing]}." for thing in rng.sample(list(places), len(places)))
