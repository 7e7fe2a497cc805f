"""Reads a 3D file's shapes with trimesh, which takes over a second to import."""

import io
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from anyplay_sessions.media import limits, text_files

logging.getLogger("trimesh").setLevel(logging.CRITICAL)


class Companions(trimesh.resolvers.Resolver):  # type: ignore[misc]
    """Answers a mesh's requests for other files. It is the only way for a mesh to have one read."""

    def __init__(self, find: Callable[[str], Path | None]) -> None:
        self._find = find
        self.found: dict[str, Path] = {}
        self.missing: list[str] = []

    def get(self, key: str) -> bytes:
        path = self._find(key)
        if path is None:
            self.missing.append(key)
            raise FileNotFoundError(key)
        self.found[key] = path
        return path.read_bytes()

    def keys(self) -> list[str]:
        return list(self.found)

    def write(self, name: str, data: bytes) -> None:
        raise PermissionError(name)

    def namespaced(self, namespace: str) -> "Companions":
        return self


def shapes_in(data: bytes, kind: str, companions: Companions) -> list[Any]:
    if kind in ("obj", "off", "gltf"):
        data = (text_files.decode(data) or "").encode()
    try:
        scene = trimesh.load_scene(io.BytesIO(data), file_type=kind, resolver=companions, process=False)
    except IndexError as error:
        raise limits.damaged("it is cut off, or a face names a vertex that does not exist") from error
    shapes = []
    for node in scene.graph.nodes_geometry:
        transform, name = scene.graph[node]
        shape = scene.geometry[name]
        if isinstance(shape, trimesh.Trimesh | trimesh.PointCloud) and len(shape.vertices):
            _check(shape, transform)
            shapes.append(shape if np.allclose(transform, np.eye(4)) else shape.copy().apply_transform(transform))
    if not shapes:
        raise limits.damaged("it holds no triangles and no points")
    return shapes


def _check(shape: Any, transform: Any) -> None:
    vertices = np.asarray(shape.vertices)
    if vertices.shape[1:] != (3,) or not (np.isfinite(vertices).all() and np.isfinite(transform).all()):
        raise limits.damaged("some coordinates are missing or not numbers")
    faces = np.asarray(getattr(shape, "faces", ()))
    if faces.size and (faces.shape[1:] != (3,) or faces.min() < 0 or faces.max() >= len(vertices)):
        raise limits.damaged("a face names a vertex that does not exist")
