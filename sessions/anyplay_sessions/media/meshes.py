"""Loads and checks 3D files. VTK crashes on a bad index, so nothing reaches it unchecked."""

import json
import re
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from anyplay_sessions.media import limits
from anyplay_sessions.media.sniffing import stl_triangles
from anyplay_sessions.parts import Facts, Modality


def companion_path(folder: Path, name: str) -> Path | None:
    """Where a file that a mesh names lies, unless that is outside the mesh's folder."""
    path = (folder / unquote(name.strip()).replace("\\", "/")).resolve()
    return path if path.is_relative_to(folder.resolve()) else None


def measure(path: Path, kind: str, folder: Path | None) -> tuple[Facts, dict[str, Path]]:
    """The facts, and the files in `folder` that the mesh uses."""
    from anyplay_sessions.media.mesh_parsing import Companions, shapes_in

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
    companions = Companions(find)
    try:
        shapes = shapes_in(data, kind, companions)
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
    from anyplay_sessions.media.mesh_parsing import Companions, shapes_in

    return shapes_in(path.read_bytes(), path.suffix[1:], Companions(companions.get))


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
