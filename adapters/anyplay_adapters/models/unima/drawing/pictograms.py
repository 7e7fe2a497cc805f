"""Finds and draws the emoji of a thing's name."""

import re
from functools import cache
from pathlib import Path

import emoji
from PIL import Image, ImageDraw, ImageFont

from anyplay_adapters.readers.excerpts import words

_FONTS = (("NotoColorEmoji.ttf", 109), ("Apple Color Emoji.ttc", 160), ("seguiemj.ttf", 256))  # bitmaps have one size
_USUAL = {"tree": "deciduous tree", "car": "automobile", "flower": "tulip", "moon": "crescent moon", "boat": "sailboat",
          "plane": "airplane", "apple": "red apple", "bike": "bicycle", "kitten": "cat", "puppy": "dog",
          "sea": "water wave", "ocean": "water wave", "building": "office building", "book": "closed book"}  # fmt: skip


@cache
def _font() -> ImageFont.FreeTypeFont | None:
    for name, size in _FONTS:
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return None


def _noun(name: str) -> set[str]:
    """A cup with straw is a cup, but table tennis is no table."""
    return words(re.split(r"_(?:with|face|on|in|of)(?:_|$)", name.strip(":"))[0].rpartition("_")[2])


@cache
def _names() -> list[tuple[str, set[str], bool, set[str]]]:
    """Each single-character emoji with the words of one of its names, whether that is its main name, and its noun."""
    return [
        (sign, words(name.replace("_", " ")), name == data["en"], _noun(name))
        for sign, data in emoji.EMOJI_DATA.items()
        if len(sign.rstrip("\ufe0f")) == 1 and data["status"] == emoji.STATUS["fully_qualified"] and data["E"] <= 14
        for name in (data["en"], *data.get("alias", ()))
    ]


@cache
def pictogram(name: str) -> Image.Image | None:
    """The name's last word, which is its noun, must be the emoji's noun too."""
    noun = name.lower().split()[-1]
    wanted, head = words(_USUAL.get(noun, name)), words(_USUAL.get(noun, noun))
    fitting = [entry for entry in _names() if head and head <= entry[1] and head & entry[3]]
    if not fitting or not (font := _font()):
        return None
    sign = max(fitting, key=lambda entry: (len(entry[1] & wanted), -len(entry[1] - wanted), entry[2]))[0]
    canvas = Image.new("RGBA", (2 * int(font.size),) * 2)
    ImageDraw.Draw(canvas).text((0, 0), sign[0], font=font, embedded_color=True)
    return canvas.crop(canvas.getbbox()) if canvas.getbbox() else None


def text_font() -> Path:
    import matplotlib

    return Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
