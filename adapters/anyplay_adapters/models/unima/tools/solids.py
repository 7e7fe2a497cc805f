"""Builds a scene's solids as one coloured mesh."""

import math
from pathlib import Path
from typing import Any

import trimesh
from PIL import ImageColor

from anyplay_adapters.models.unima.tools.scene import NATURAL, Scene

_MAKERS = {
    "cube": trimesh.creation.box,
    "sphere": lambda: trimesh.creation.icosphere(4),
    "cylinder": lambda: trimesh.creation.cylinder(1, 1, 64),
    "cone": lambda: trimesh.creation.cone(1, 1, 64),
    "pyramid": lambda: trimesh.creation.cone(1, 1, 4).apply_transform(_turn(45, (0, 0, 1))),
    "torus": lambda: trimesh.creation.torus(1, 0.4, 64, 32),
    "capsule": lambda: trimesh.creation.capsule(1, 0.5),
}


def _turn(degrees: float, axis: tuple[int, int, int]) -> Any:
    return trimesh.transformations.rotation_matrix(math.radians(degrees), axis)


def build(scene: Scene, path: Path) -> None:
    whole = trimesh.Scene()
    for thing in scene.things:
        mesh = _MAKERS[thing.name]().apply_transform(_turn(-90, (1, 0, 0)))  # glTF has Y up
        mesh.apply_translation(-mesh.bounds.mean(axis=0))
        width = thing.size * (0.6 if thing.name == "capsule" else 1)
        mesh.apply_scale((width, thing.size * thing.height, width) / mesh.extents)
        mesh.apply_translation((thing.x, thing.y, thing.z))
        mesh.visual.vertex_colors = (*ImageColor.getrgb("silver" if thing.colour == NATURAL else thing.colour), 255)
        whole.add_geometry(mesh)
    whole.export(path)
