"""Names the colours of pixels. The ranges overlap, as people's words do: teal is both green and blue."""

import re
from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

Shares = Mapping[str, float]  # of a thing's pixels, by the name of each colour

# Hue in degrees, then saturation and value from 0 to 1. The most specific names come first.
_RANGES = {
    "black": ((0, 360), (0, 1), (0, 0.22)),
    "white": ((0, 360), (0, 0.13), (0.86, 1)),
    "grey": ((0, 360), (0, 0.18), (0.2, 0.9)),
    "brown": ((-5, 48), (0.2, 1), (0.18, 0.72)),
    "red": ((-22, 19), (0.45, 1), (0.3, 1)),
    "orange": ((16, 43), (0.4, 1), (0.7, 1)),
    "yellow": ((41, 68), (0.1, 1), (0.6, 1)),
    "beige": ((20, 62), (0.08, 0.42), (0.7, 1)),
    "green": ((60, 181), (0.1, 1), (0.15, 1)),
    "cyan": ((165, 200), (0.1, 1), (0.4, 1)),
    "blue": ((178, 258), (0.08, 1), (0.18, 1)),
    "purple": ((255, 315), (0.1, 1), (0.2, 1)),
    "pink": ((-65, -15), (0.08, 1), (0.7, 1)),
}
_SAME = {"gray": "grey", "silver": "grey", "gold": "yellow", "golden": "yellow"}
DARK, LIGHT = "dark", "light"


def shares(pixels: NDArray[np.uint8]) -> dict[str, float]:
    """`pixels` is a list of RGB triples."""
    hue, saturation, value = cv2.cvtColor(pixels[None].astype(np.float32) / 255, cv2.COLOR_RGB2HSV)[0].T
    found = {
        name: ((hue - first) % 360 <= last - first)
        & (dull <= saturation)
        & (saturation <= full)
        & (dim <= value)
        & (value <= bright)
        for name, ((first, last), (dull, full), (dim, bright)) in _RANGES.items()
    }
    found["pink"] |= ((hue + 20) % 360 < 32) & (saturation > 0.08) & (saturation < 0.5) & (value > 0.75)
    found["green"] &= (hue > 68) | (value < 0.65)  # olive, not yellow
    lightness = pixels @ np.array([0.3, 0.59, 0.11])
    found |= {DARK: (lightness < 90) & (value < 0.7), LIGHT: lightness > 170}
    return {name: float(is_it.mean()) for name, is_it in found.items()}


def main_colour(found: Shares) -> str:
    return max(_RANGES, key=lambda name: round(found[name], 1))


def names_for(words: str) -> set[str]:
    """The plain colours that words such as "navy" or "pale green" stand for; none if they name no colour."""
    last = (re.findall(r"[a-z]+", words.lower()) or [""])[-1]
    if (last := _SAME.get(last, last)) in (*_RANGES, DARK, LIGHT):
        return {last}
    if last not in ImageColor.colormap:
        return set()
    found = shares(np.array([ImageColor.getrgb(last)], np.uint8))
    return {name for name in _RANGES if found[name]}


def colours_in(text: str) -> set[str]:
    return {name for word in text.split() for name in names_for(word)}


def is_colour_word(word: str) -> bool:
    """Whether it names a colour even before a noun, where "chocolate" or "snow" may not."""
    return word in (*_RANGES, *_SAME, DARK, LIGHT, "navy", "teal", "violet", "magenta", "turquoise", "maroon")


def has_colour(found: Shares, words: str) -> bool | None:
    if not (names := names_for(words)):
        return None
    share, most = max(found[name] for name in names), found[main_colour(found)]
    if share >= 0.3 or share >= 0.8 * most:
        return True
    return False if share < 0.12 else None
