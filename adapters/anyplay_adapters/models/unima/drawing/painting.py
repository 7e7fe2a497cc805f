"""Draws a scene, still or at a moment of its animation."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache

from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps

from anyplay_adapters.models.unima.drawing.pictograms import pictogram, text_font
from anyplay_adapters.models.unima.drawing.scene import NATURAL, Scene, Thing

FRAME_RATE = 24
_SPRITE = 1024
_PLAIN = ("steelblue", "goldenrod", "teal", "slateblue", "coral")  # so that one shape shows inside another
_Points = list[tuple[float, float]]


def _regular(corners: int, inner: float = 1.0, turn: float = 0.0) -> _Points:
    angles = [2 * math.pi * (index + turn) / corners for index in range(corners)]
    radii = [inner if index % 2 else 1.0 for index in range(corners)]
    return [(radius * math.sin(angle), -radius * math.cos(angle)) for angle, radius in zip(angles, radii, strict=True)]


def _box(width: float, height: float) -> _Points:
    return [(-width, -height), (width, -height), (width, height), (-width, height)]


_SHAPES: dict[str, _Points] = {
    **dict.fromkeys(("circle", "ball", "dot", "disc", "sphere", "ring"), _regular(180)),
    **dict.fromkeys(("square", "box", "block", "cube"), _box(0.9, 0.9)),
    **{name: [(x, 0.6 * y) for x, y in _regular(180)] for name in ("oval", "ellipse")},
    "rectangle": _box(1, 0.58),
    "line": _box(1, 0.03),
    "triangle": [(0, -0.88), (1, 0.88), (-1, 0.88)],
    "diamond": [(0.7 * x, y) for x, y in _regular(4)],
    "pentagon": _regular(5),
    "hexagon": _regular(6),
    "octagon": _regular(8, turn=0.5),
    "star": _regular(10, 0.42),
    "arrow": [(-1, -0.2), (0.2, -0.2), (0.2, -0.6), (1, 0), (0.2, 0.6), (0.2, 0.2), (-1, 0.2)],
    "cross": [
        (x * math.cos(a) - y * math.sin(a), x * math.sin(a) + y * math.cos(a))
        for a in (0, math.pi / 2, math.pi, 3 * math.pi / 2)
        for x, y in ((-0.3, -0.3), (-0.3, -1), (0.3, -1))
    ],
    "heart": [
        (math.sin(t) ** 3, -(13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t) + 2.5) / 16)
        for t in (2 * math.pi * step / 180 for step in range(180))
    ],
}


def shape_named(name: str) -> str:
    last = name.lower().split()[-1]
    known = next((word for word in (last, last[:-1], last[:-2]) if word in _SHAPES), "")
    return "" if known in ("ball", "ring", "box") and " " in name.strip() and pictogram(name) else known


def pictured(names: Iterable[str]) -> list[str]:
    """Those that are neither lettering nor a plain shape."""
    return [name for name in dict.fromkeys(names) if not name.startswith("'") and not shape_named(name)]


def undrawable(names: Iterable[str]) -> list[str]:
    return [name for name in pictured(names) if not pictogram(name)]


def _is_dark(colour: str) -> bool:
    return ImageColor.getcolor(colour, "L") < 110  # type: ignore[operator]


def lettering_sprite(text: str, colour: str) -> Image.Image:
    font = ImageFont.truetype(text_font(), 160)
    left, top, right, bottom = map(int, font.getbbox(text))
    sprite = Image.new("RGBA", (right - left + 8, bottom - top + 8))
    ImageDraw.Draw(sprite).text((4 - left, 4 - top), text, colour, font)
    return sprite


@lru_cache(maxsize=32)
def _sprite(name: str, lettering: str, colour: str, background: str, side: int, widest: int) -> Image.Image:
    ink = "white" if _is_dark(background) else "black"
    if not lettering and (shape := shape_named(name)):
        fill = _PLAIN[len(_SHAPES[shape]) % len(_PLAIN)] if colour == NATURAL else colour
        gap = math.dist(ImageColor.getrgb(fill), ImageColor.getrgb(background))
        sprite = Image.new("RGBA", (_SPRITE, _SPRITE))
        pen, half = ImageDraw.Draw(sprite), _SPRITE / 2
        points = [(half + 0.98 * half * x, half + 0.98 * half * y) for x, y in _SHAPES[shape]]
        pen.polygon(points, fill, ink if gap < 80 else None, width=10)
        if shape == "ring":
            pen.circle((half, half), 0.65 * half, (0, 0, 0, 0))
        return sprite.resize((side, side), Image.Resampling.BOX)  # other filters ripple a flat colour
    if not lettering and (found := pictogram(name)):
        sprite = found
        if colour != NATURAL:
            sprite = ImageOps.colorize(ImageOps.autocontrast(found.convert("L")), "black", "white", colour, 0, 255, 150)
            sprite.putalpha(found.getchannel("A"))
    else:
        sprite = lettering_sprite(lettering or f"[{name}]", ink if colour == NATURAL else colour)
        return ImageOps.contain(sprite, (widest if lettering else side, max(1, side // 2)), Image.Resampling.LANCZOS)
    return ImageOps.contain(sprite, (side, side), Image.Resampling.LANCZOS)


def _pose(thing: Thing, scene: Scene, time: float) -> tuple[float, float, float, float]:
    """The place, the scale and the angle at a share of the animation's time."""
    x, y, edge, cycles = thing.x, thing.y, thing.size / 2 + 0.02, max(1, scene.seconds * 2 // 3)
    alike = [other for other in scene.things if other.motion == thing.motion]

    def across(places: list[float], share: float) -> float:
        start, end = edge - min(places), 1 - edge - max(places)
        return (start + (end - start) * share) if end - start > 0.3 else 1.2 * share - 0.6

    match thing.motion:
        case "left" | "right":
            x += across([other.x for other in alike], time if thing.motion == "right" else 1 - time)
        case "up" | "down":
            y += across([other.y for other in alike], time if thing.motion == "down" else 1 - time)
        case "bounce":
            y += across([other.y for other in alike], (2 * (time * cycles % 1) - 1) ** 2)
        case "orbit":
            angle = 2 * math.pi * (time + alike.index(thing) / len(alike))
            x, y = 0.5 + (0.5 - edge) * math.cos(angle), 0.5 + (0.5 - edge) * math.sin(angle)
    scales = {"grow": 0.3 + 1.2 * time, "shrink": 1.5 - 1.2 * time, "blink": float(time * 2 * cycles % 1 < 0.6)}
    return x, y, scales.get(thing.motion, 1.0), -360 * time if thing.motion == "spin" else 0


def paint(scene: Scene, side: int = 768, time: float = 0.0) -> Image.Image:
    return paint_on(Image.new("RGB", (side, side), scene.background), scene, time)


def paint_on(canvas: Image.Image, scene: Scene, time: float = 0.0) -> Image.Image:
    """Sizes are shares of the canvas's shorter side."""
    for thing in scene.things:
        x, y, scale, angle = _pose(thing, scene, time)
        widest = round(canvas.width * 1.8 * min(thing.x, 1 - thing.x))
        size = max(2, round(min(canvas.size) * thing.size))
        sprite = _sprite(thing.name, thing.lettering, thing.colour, scene.background, size, max(2, widest))
        if scale != 1:
            sprite = ImageOps.scale(sprite, max(scale, 2 / min(sprite.size)))
        if angle:
            sprite = sprite.rotate(angle, Image.Resampling.BICUBIC, expand=True)
        if scale:
            corner = (round(x * canvas.width - sprite.width / 2), round(y * canvas.height - sprite.height / 2))
            canvas.paste(sprite, corner, sprite)
    return canvas


def animate(scene: Scene) -> Iterator[Image.Image]:
    frames = scene.seconds * FRAME_RATE
    return (paint(scene, 512, index / (frames - 1)) for index in range(frames))
