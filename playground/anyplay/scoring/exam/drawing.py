"""Draws the exam's pictures from recipes such as ``ground white; circle red 20 30,50 70,50``.

A step is a verb with its arguments. Sizes and places are in hundredths of the picture.
"""

import math
from collections.abc import Callable
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

from anyplay_sessions.errors import AnyplayError

_SIDE = 512
_EMOJI_FONT, _EMOJI_SIZE = "NotoColorEmoji.ttf", 109  # its bitmaps have this one size
_PHOTO_FOLDERS = {
    "scikit-image": "skimage/data",
    "scikit-learn": "sklearn/datasets/images",
    "matplotlib": "matplotlib/mpl-data/sample_data",
}
_CORNERS = {"triangle": 3, "diamond": 4, "pentagon": 5, "hexagon": 6, "star": 10}
_HUE_REACH = 22  # degrees on either side that count as one colour


def draw(recipe: str) -> Image.Image:
    picture = Image.new("RGB", (_SIDE, _SIDE), "white")
    for step in recipe.split(";"):
        verb, *arguments = step.split()
        picture = STEPS[verb](picture, *arguments)
    return picture


def _ground(picture: Image.Image, colour: str, lower: str = "", horizon: str = "60") -> Image.Image:
    picture.paste(colour, (0, 0, *picture.size))
    if lower:
        picture.paste(lower, _box(picture, f"0,{horizon}", "100,100"))
    return picture


def _photo(_: Image.Image, package: str, name: str) -> Image.Image:
    # The packages' own loaders are slow to import, and scikit-image's may download.
    with Image.open(Path(str(distribution(package).locate_file(_PHOTO_FOLDERS[package])), name)) as photo:
        return photo.convert("RGB")


def _shapes(shape: str, picture: Image.Image, colour: str, size: str, *places: str) -> Image.Image:
    side = 4 * (picture.width * int(size) // 100)  # drawn large and reduced, for smooth edges
    mask = Image.new("L", (side, side), 255 if shape == "square" else 0)
    if shape == "circle":
        ImageDraw.Draw(mask).ellipse((0, 0, side - 1, side - 1), fill=255)
    elif shape in _CORNERS:
        corners = []
        for number in range(_CORNERS[shape]):
            angle = math.tau * number / _CORNERS[shape]
            reach = 0.42 if shape == "star" and number % 2 else 1
            corners.append((side / 2 * (1 + reach * math.sin(angle)), side / 2 * (1 - reach * math.cos(angle))))
        ImageDraw.Draw(mask).polygon(corners, fill=255)
    stamp = Image.new("RGBA", (side // 4, side // 4), colour)
    stamp.putalpha(mask.reduce(4))
    return _stamped(picture, stamp, places)


def _emoji(picture: Image.Image, sign: str, size: str, *places: str) -> Image.Image:
    try:
        font = ImageFont.truetype(_EMOJI_FONT, _EMOJI_SIZE)
    except OSError as error:
        raise AnyplayError("The exam draws with the font Noto Color Emoji. Install it, and try again.") from error
    canvas = Image.new("RGBA", (2 * _EMOJI_SIZE, 2 * _EMOJI_SIZE))
    ImageDraw.Draw(canvas).text((0, 0), sign, font=font, embedded_color=True)
    side = picture.width * int(size) // 100
    return _stamped(picture, ImageOps.contain(canvas.crop(canvas.getbbox()), (side, side)), places)


def _recolour(picture: Image.Image, old: str, new: str, start: str = "0,0", end: str = "100,100") -> Image.Image:
    """Turns the vivid pixels of one hue into another."""
    box = _box(picture, start, end)
    region = picture.crop(box)
    pixels = np.array(region.convert("HSV"))
    apart = (pixels[..., 0] * (360 / 255) - _hue(old) + 180) % 360 - 180
    chosen = (np.abs(apart) < _HUE_REACH) & (pixels[..., 1] > 130)
    pixels[..., 0] = round(_hue(new) * 255 / 360)
    turned = Image.frombytes("HSV", region.size, pixels.tobytes()).convert("RGB")
    picture.paste(turned, box, Image.fromarray(chosen))
    return picture


def _redrawn(picture: Image.Image) -> Image.Image:
    """Shifts the picture a little and adds grain, as a model does that draws it again."""
    shifted = picture.resize(picture.size, Image.Resampling.BICUBIC, (3, 2, picture.width - 1, picture.height))
    grain = np.random.default_rng(0).normal(0, 3, (picture.height, picture.width, 3))
    return Image.fromarray((np.asarray(shifted) * 0.98 + grain).clip(0, 255).astype(np.uint8))


def _stamped(picture: Image.Image, stamp: Image.Image, places: tuple[str, ...]) -> Image.Image:
    for place in places:
        x, y = _point(picture, place)
        picture.paste(stamp, (x - stamp.width // 2, y - stamp.height // 2), stamp)
    return picture


def _hue(colour: str) -> float:
    hue: int = np.asarray(Image.new("RGB", (1, 1), colour).convert("HSV"))[0, 0, 0]
    return hue * (360 / 255)


def _point(picture: Image.Image, place: str) -> tuple[int, int]:
    x, y = map(int, place.split(","))
    return picture.width * x // 100, picture.height * y // 100


def _box(picture: Image.Image, start: str, end: str) -> tuple[int, int, int, int]:
    return (*_point(picture, start), *_point(picture, end))


STEPS: dict[str, Callable[..., Image.Image]] = {
    **{shape: partial(_shapes, shape) for shape in ("circle", "square", *_CORNERS)},
    "ground": _ground,
    "photo": _photo,
    "emoji": _emoji,
    "recolour": _recolour,
    "redrawn": _redrawn,
    "crop": lambda picture, start, end: picture.crop(_box(picture, start, end)),
    "mirror": ImageOps.mirror,
    "dim": lambda picture: ImageEnhance.Brightness(picture).enhance(0.35),
}
