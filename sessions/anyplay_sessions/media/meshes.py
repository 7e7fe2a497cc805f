"""Loads and checks 3D files. VTK crashes on a bad index, so nothing reaches it unchecked."""

import io
import json
import logging
import re
import struct
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import trimesh

from anyplay_sessions.media import limits, text_files
from anyplay_sessions.media.sniffing import stl_triangles
from anyplay_sessions.parts import Facts, Modality

logging.getLogger("trimesh").setLevel(logging.CRITICAL)


class _Companions(trimesh.resolvers.Resolver):  # type: ignore[misc]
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

    def namespaced(self, namespace: str) -> "_Companions":
        return self


def companion_path(folder: Path, name: str) -> Path | None:
    """Where a file that a mesh names lies, unless that is outside the mesh's folder."""
    path = (folder / unquote(name.strip()).replace("\\", "/")).resolve()
    return path if path.is_relative_to(folder.resolve()) else None


def measure(path: Path, kind: str, folder: Path | None) -> tuple[Facts, dict[str, Path]]:
    """The facts, and the files in `folder` that the mesh uses."""

    def find(name: str) -> Path | None:
        found = companion_path(folder, name) if folder else None
        if found and found.is_file() and found.stat().st_size <= limits.BYTES[Modality.THREE_D]:
            return found
        return None

    data = path.read_bytes()
    if kind == "obj" and _ends_in_mid_line(data):
        raise limits.damaged("it is cut off")
    declared = _declared_counts(data, kind)
    limits.check_geometry(*declared)
    companions = _Companions(find)
    try:
        shapes = _load(data, kind, companions)
    except Exception as error:
        if companions.missing and kind == "gltf":
            raise limits.Refused(
                f"needs {companions.missing[0]}, which is not in its folder. Put it there, or export a GLB file."
            ) from error
        raise
    triangles = sum(len(getattr(shape, "faces", ())) for shape in shapes)
    points = sum(len(shape.vertices) for shape in shapes)
    limits.check_geometry(triangles, points)
    if kind in ("ply", "off") and (triangles < declared[0] or (not triangles and points < declared[1])):
        raise limits.damaged("it holds less than its header says")
    return Facts(triangles=triangles, points=0 if triangles else points), companions.found


def load(path: Path, companions: Mapping[str, Path]) -> list[Any]:
    """The stored file's meshes and point clouds, each moved to its place in the scene."""
    return _load(path.read_bytes(), path.suffix[1:], _Companions(companions.get))


def _load(data: bytes, kind: str, companions: _Companions) -> list[Any]:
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


def _ends_in_mid_line(obj: bytes) -> bool:
    """OBJ states no length, so only a last line that is visibly short gives a cut away."""
    before, last = (line.split() for line in [b"", *obj[-2000:].split(b"\n")][-2:])
    if last[:1] == [b"v"] == before[:1]:
        return len(last) < len(before)
    return last[:1] in ([b"v"], [b"f"], [b"vn"]) and len(last) < 4


def _declared_counts(data: bytes, kind: str) -> tuple[int, int]:
    """Faces and vertices, found without parsing the geometry."""

    def number(pattern: bytes) -> int:
        found = re.search(pattern, data[:65536])
        return int(found[1]) if found else 0

    if kind == "ply":
        return number(rb"element\s+face\s+(\d+)"), number(rb"element\s+vertex\s+(\d+)")
    if kind == "off":
        start = rb"OFF(?:\s|#[^\n]*\n)*"
        return number(start + rb"\d+\s+(\d+)"), number(start + rb"(\d+)")
    if kind == "obj":
        return data.count(b"\nf "), data.count(b"\nv ")
    if kind == "stl":
        binary = stl_triangles(data) * 50 + 84 == len(data)
        return stl_triangles(data) if binary else data.count(b"endfacet"), 0
    return _gltf_counts(json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]] if kind == "glb" else data))


def _gltf_counts(header: dict[str, Any]) -> tuple[int, int]:
    if any("draco" in name or "meshopt" in name for name in header.get("extensionsRequired", ())):
        raise limits.Refused("has compressed geometry. Export it without Draco or meshopt compression.")
    triangles = points = 0
    for node in header.get("nodes", ()):  # by node, as one mesh can be placed many times
        for primitive in header["meshes"][node["mesh"]]["primitives"] if "mesh" in node else ():
            position = primitive["attributes"]["POSITION"]
            points += header["accessors"][position]["count"]
            if primitive.get("mode", 4) == 4:
                triangles += header["accessors"][primitive.get("indices", position)]["count"] // 3
    return triangles, points
