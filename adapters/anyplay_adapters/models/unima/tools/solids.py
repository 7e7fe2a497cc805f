"""A coloured mesh, built from simple solids."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from PIL import ImageColor

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing.scene import MOST_THINGS, NATURAL, Colour, Count, counted
from anyplay_adapters.models.unima.tool import Made, PlanExample, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import listed

Solid = Literal["cube", "sphere", "cylinder", "cone", "pyramid", "torus", "capsule"]
_FORMS = {"small": (0.6, 0.6), "medium": (1.0, 1.0), "large": (1.4, 1.4), "flat": (2.0, 0.16), "tall": (0.25, 1.25)}


class SolidGroup(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    solid: Solid
    colour: Colour
    n: Count
    size: Literal["small", "medium", "large", "flat", "tall"] = "medium"
    at: Literal["bottom", "middle", "stacked", "top"] = "middle"


class Solids(Tool, frozen=True, tag="build_3d"):
    solids: Annotated[list[SolidGroup], Meta(min_length=1, max_length=12)]

    about = "a 3D model or mesh of solids, new or changed"
    gives = (Modality.THREE_D,)
    is_record = True
    plans = (
        PlanExample(
            "Request: Sculpt a gold ring on a box, then film it from all sides.",
            {"a gold ring on a box": "build_3d", "the model": "turntable"},
        ),
    )
    usage = (
        "builds a 3D model. A solid is a cube, sphere, cylinder, cone, pyramid, torus or capsule. It may have a `size` "
        "(small, large, flat, tall) and be `at` the bottom, middle or top, or stacked. To change one, give it all again"
    )
    examples = {
        "Request: Sculpt a gold ring resting on a big black box.": (
            '{"solids":[{"solid":"torus","colour":"gold","n":1,"at":"top"},'
            '{"solid":"cube","colour":"black","n":1,"size":"large","at":"bottom"}]}'
        ),
        "Request: Un maillage de quatre capsules roses": '{"solids":[{"solid":"capsule","colour":"pink","n":4}]}',
        "Request: A tower of five discs": '{"solids":[{"solid":"cylinder","colour":"none","n":5,"at":"stacked"}]}',
    }

    def summary(self) -> str:
        places = {"bottom": " at the bottom", "middle": "", "stacked": " in a stack", "top": " on top"}
        return f"a 3D model of {listed(counted(g.n, g.colour, g.solid) + places[g.at] for g in self.solids)}"

    async def fault(self, context: Context) -> str:
        return f"It can have {MOST_THINGS} solids at most." if sum(g.n for g in self.solids) > MOST_THINGS else ""

    async def run(self, context: Context) -> Made:
        await asyncio.to_thread(build, self.solids, path := context.new_path("model.glb"))
        return Made(path, Modality.THREE_D, "solid builder")


def _layers(groups: Sequence[SolidGroup]) -> Iterator[list[SolidGroup]]:
    """From the ground up, with an entry for each solid."""
    for place in ("bottom", "middle", "stacked", "top"):
        members = [group for group in groups if group.at == place for _ in range(group.n)]
        if place == "stacked":
            yield from ([member] for member in members)
        elif members:
            yield members


def _unit(solid: Solid) -> Any:
    """The solid around the origin. glTF has Y up."""
    from trimesh import creation, transformations

    def turn(degrees: float, axis: tuple[int, int, int]) -> Any:
        return transformations.rotation_matrix(math.radians(degrees), axis)

    makers = {
        "cube": creation.box,
        "sphere": lambda: creation.icosphere(4),
        "cylinder": lambda: creation.cylinder(1, 1, 64),
        "cone": lambda: creation.cone(1, 1, 64),
        "pyramid": lambda: creation.cone(1, 1, 4).apply_transform(turn(45, (0, 0, 1))),
        "torus": lambda: creation.torus(1, 0.4, 64, 32),
        "capsule": lambda: creation.capsule(1, 0.5),
    }
    mesh = makers[solid]().apply_transform(turn(-90, (1, 0, 0)))
    return mesh.apply_translation(-mesh.bounds.mean(axis=0))


def build(groups: Sequence[SolidGroup], path: Path) -> None:
    """Four or more under another layer stand in a ring, as legs do."""
    import trimesh  # slow to import

    whole, ground, layers = trimesh.Scene(), 0.0, list(_layers(groups))
    for number, layer in enumerate(layers, 1):
        step, tallest = 1.25 * max(_FORMS[group.size][0] for group in layer), 0.0
        for index, group in enumerate(layer):
            width, height = _FORMS[group.size]
            width *= 0.6 if group.solid == "capsule" else 1
            height *= 0.3 if group.solid == "torus" else 1
            x, z = step * (index - (len(layer) - 1) / 2), 0.0
            if len(layer) >= 4 and number < len(layers):
                angle, radius = 2 * math.pi * (index + 0.5) / len(layer), max(0.9, step * len(layer) / 6)
                x, z = radius * math.cos(angle), radius * math.sin(angle)
            mesh = _unit(group.solid)
            mesh.apply_scale((width, height, width) / mesh.extents).apply_translation((x, ground + height / 2, z))
            colour = ImageColor.getrgb("silver" if group.colour == NATURAL else group.colour)
            mesh.visual.vertex_colors = (*colour[:3], 255)
            whole.add_geometry(mesh)
            tallest = max(tallest, height)
        ground += tallest * 0.98
    whole.export(path)
