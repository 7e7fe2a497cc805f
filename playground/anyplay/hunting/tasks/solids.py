"""Which solid of an earlier mesh had a certain colour."""

from random import Random
from typing import Any

import numpy as np
from PIL import ImageColor

from anyplay.hunting.drawing import COLOURS
from anyplay.hunting.studio import Studio
from anyplay.hunting.task import Task, question, telling
from anyplay_sessions.dialogue import Draft
from anyplay_sessions.parts import Modality

# All are turned from outlines of as many points, so that the number of triangles does not tell them apart.
_RINGS, _SECTIONS = 12, 32
_ARC = np.linspace(0, np.pi, _RINGS + 1)
_BALL = (np.sin(_ARC).round(9), -np.cos(_ARC))
_POST = ((0, 1, 1, 0), (-1, -1, 1, 1))
_SPIKE = ((0, 1, 0), (-1, -1, 1))
_OUTLINES: dict[str, Any] = {"sphere": _BALL, "cylinder": _POST, "cube": _POST, "cone": _SPIKE, "pyramid": _SPIKE}
_COLOURS = [name for name in COLOURS if name not in ("black", "brown")]  # shading hides or mimics those


def _solid(kind: str, colour: str, place: int) -> Any:
    import trimesh

    corners = len(_OUTLINES[kind][0])
    along = np.linspace(0, corners - 1, _RINGS + 1)
    outline = np.column_stack([np.interp(along, range(corners), each) for each in _OUTLINES[kind]])
    mesh = trimesh.creation.revolve(outline, sections=_SECTIONS)
    x, y, z = np.array(mesh.vertices).T
    stretch = np.hypot(x, y) / np.maximum(np.maximum(abs(x), abs(y)), 1e-9) if kind in ("cube", "pyramid") else 1
    row, column = divmod(place, 3)
    mesh.vertices = np.column_stack([x * stretch + 3.8 * column, z + 3.8 * row, -y * stretch])  # glTF has Y up
    mesh.visual.vertex_colors = (*ImageColor.getrgb(COLOURS[colour]), 255)
    return mesh


def make(rng: Random, number: int, studio: Studio) -> list[Draft]:
    import trimesh

    options, colours = rng.sample(list(_OUTLINES), 4), rng.sample(_COLOURS, number)
    kinds = [*options, *rng.choices(list(_OUTLINES), k=2)][:number]
    pairs = rng.sample(list(zip(kinds, colours, strict=True)), number)
    whole = trimesh.util.concatenate([_solid(kind, colour, place) for place, (kind, colour) in enumerate(pairs)])
    model, asked = studio.file("model.glb", whole.export), rng.randrange(min(number, 4))
    return [
        telling(rng, "Look at this 3D model, as I will ask about it.", model, needed=True),
        question(rng, f"Which solid was {colours[asked]} in the 3D model that I gave you?", options, kinds[asked]),
    ]


TASK = Task(
    "solids",
    "Which solid of an earlier mesh had a certain colour.",
    make,
    sizes=(1, 2, 3, 4, 5, 6),
    unit="solid",
    can="names up to {} of a mesh",
    cannot="cannot name {} of a mesh",
    takes=Modality.THREE_D,
)
