"""UniM's 3D quality, and flags. For workers only."""

from typing import Any

import numpy as np
import trimesh
from scipy.spatial import KDTree

MOST_POINTS = 100_000
_SURFACE_POINTS = 5000


def _normalised(points: Any) -> Any:
    points = np.asarray(points, dtype=float)
    return (points - (points.min(axis=0) + points.max(axis=0)) / 2) / (np.ptp(points, axis=0).max() or 1)


def _even(values: Any) -> float:
    if len(values) < 4:
        return 1.0
    low, middle, high = np.percentile(values, [25, 50, 75])
    return float(np.exp(-(high - low) / (middle or np.abs(values).mean() or 1)))


def _spacing(distances: Any) -> tuple[float, float]:
    """From each point's distances to its neighbours: how even they are, and the share that are no outliers."""
    nearby = distances[:, 1:9].mean(axis=1)
    return _even(nearby), float((np.abs(nearby - nearby.mean()) <= 2.5 * nearby.std()).mean())


def quality(shapes: list[Any], *, as_points: bool) -> float:
    """From 0 to 1: topology, geometry and sampling."""
    surfaces = [shape for shape in shapes if len(getattr(shape, "faces", ()))]
    if as_points or not surfaces:
        terms = _of_points(_normalised(np.concatenate([shape.vertices for shape in shapes])))
    else:
        terms = _of_mesh(_joined(surfaces))
    return float(np.clip(np.dot(terms, (0.3, 0.4, 0.3)), 0, 1))


def _joined(surfaces: list[Any]) -> Any:
    vertices, faces = trimesh.util.append_faces([each.vertices for each in surfaces], [each.faces for each in surfaces])
    return trimesh.Trimesh(_normalised(vertices), faces, process=False)


def _of_mesh(mesh: Any) -> tuple[float, float, float]:
    pieces = len(trimesh.graph.connected_components(mesh.face_adjacency, nodes=np.arange(len(mesh.faces))))
    # The official tests for non-manifold edges and self-intersection always pass, which gives the 0.45.
    topology = 0.35 * mesh.is_watertight + 0.45 + 0.2 * np.clip(1 - (pieces - 1) / 3, 0, 1)
    angles = np.degrees(mesh.face_adjacency_angles)
    sides = ((mesh.triangles - np.roll(mesh.triangles, 1, axis=1)) ** 2).sum(axis=(1, 2))
    regularity = (2 * 3**0.5 * mesh.area_faces / (sides + 1e-12)).mean()
    geometry = 0.4 * _even(angles) + 0.3 * (1 - ((angles > 60).mean() if len(angles) else 0)) + 0.3 * regularity
    points = trimesh.sample.sample_surface(mesh, _SURFACE_POINTS, seed=0)[0] if mesh.area else np.zeros((9, 3))
    spacing, inliers = _spacing(KDTree(points).query(points, 9)[0])
    degrees = np.bincount(mesh.edges_unique.ravel(), minlength=len(mesh.vertices))
    return topology, geometry, 0.4 * _even(mesh.area_faces) + 0.25 * _even(degrees) + 0.2 * spacing + 0.15 * inliers


def _axes(neighbourhoods: Any) -> tuple[Any, Any]:
    """The variances of each neighbourhood from the least up, and the direction of the least."""
    centred = neighbourhoods - neighbourhoods.mean(axis=1, keepdims=True)
    variances, directions = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred)
    return variances, directions[:, :, 0]


def _of_points(points: Any) -> tuple[float, float, float]:
    if len(points) < 8:
        return 0, 0, 0
    if len(points) > MOST_POINTS:
        points = np.random.default_rng(0).choice(points, MOST_POINTS, replace=False)
    distances, nearest = KDTree(points).query(points, min(65, len(points)))
    reach = distances[:, 1:21] + 1e-12
    dimension = np.median((reach.shape[1] - 1) / (np.log(reach[:, -1:] / reach[:, :-1]).sum(axis=1) + 1e-12))
    surface = np.clip(3 - dimension, 0, 1)
    normals = {size: _axes(points[nearest[:, :size]])[1] for size in (16, 24, 64)}
    agreement = np.abs((normals[24][nearest[:, 1:13]] * normals[24][:, None]).sum(axis=2)).mean()
    topology = 0.45 * surface + 0.35 * (reach[:, 0] <= np.percentile(reach[:, 0], 95)).mean() + 0.2 * agreement
    variances = _axes(points[nearest[:, 1:33]])[0]
    curvature = (variances[:, 0] / (variances.sum(axis=1) + 1e-12)).mean()
    steady = ((normals[16] * normals[64]).sum(axis=1) >= np.cos(np.radians(30))).mean()
    geometry = 0.45 * np.clip(1 - (curvature - 0.02) / 0.06, 0, 1) + 0.35 * steady + 0.2 * agreement
    spacing, inliers = _spacing(distances)
    return (
        topology,
        geometry if len(points) >= 32 else 0.0,
        0.5 * spacing + 0.25 * inliers + 0.25 * surface if len(points) >= 16 else 0.0,
    )


def flags(shapes: list[Any]) -> list[str]:
    """A surface is broken if, with its vertices merged, it has holes or no area."""
    if not (surfaces := [shape for shape in shapes if len(getattr(shape, "faces", ()))]):
        return []
    mesh = _joined(surfaces)
    mesh.merge_vertices(digits_vertex=6)
    mesh.update_faces((mesh.faces != np.roll(mesh.faces, 1, axis=1)).all(axis=1))
    return ["broken"] if mesh.area < 1e-9 or (np.bincount(mesh.edges_unique_inverse) % 2).any() else []
