"""Names an outline as a geometric shape, by measuring it."""

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

SHAPES = ("circle", "oval", "triangle", "square", "rectangle", "diamond", "pentagon", "hexagon", "octagon", "star")
_POLYGONS = {3: "triangle", 4: "diamond", 5: "pentagon", 6: "hexagon", 8: "octagon"}


def outline_of(mask: NDArray[np.bool_]) -> MatLike:
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return max(outlines, key=cv2.contourArea)


def touching_shapes(area: NDArray[np.bool_]) -> list[NDArray[np.bool_]]:
    """An area of one colour, cut at its narrow places if that leaves only shapes, and otherwise whole."""
    if shape_of(outline_of(area)):
        return [area]
    depth = cv2.distanceTransform(area.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    for share in (0.3, 0.5, 0.7, 0.85):  # the more they overlap, the deeper the cut must go
        outside_cores = (depth <= share * depth.max()).astype(np.uint8)
        _, nearest = cv2.distanceTransformWithLabels(outside_cores, cv2.DIST_L2, 5)
        pieces = [area & (nearest == core) for core in np.unique(nearest[area])]
        if len(pieces) > 1 and all(shape_of(outline_of(piece), overlapped=True) for piece in pieces):
            return pieces
    return [area]


def shape_of(outline: MatLike, *, overlapped: bool = False) -> str:
    """Empty if it is none of `SHAPES`. Of an `overlapped` outline, only a part may be the shape's own."""
    area, points = cv2.contourArea(outline), outline[:, 0].astype(float)
    if area < 40:
        return ""
    centre, radius = cv2.minEnclosingCircle(outline)
    on_circle = np.mean(radius - np.linalg.norm(points - centre, axis=1) < 1.2 + 0.015 * radius)
    if on_circle > (0.5 if overlapped else 0.85) and area > 0.45 * np.pi * radius**2:
        return "circle"
    solidity = area / cv2.contourArea(cv2.convexHull(outline))
    if solidity < 0.85:
        return "star" if _is_star(outline, radius) else ""
    _, sides, angle = cv2.minAreaRect(outline)
    if cv2.contourArea(cv2.convexHull(outline)) > 0.92 * sides[0] * sides[1] and (overlapped or solidity > 0.93):
        if max(sides) > 1.15 * min(sides):
            return "rectangle"
        return "diamond" if 30 < angle % 90 < 60 else "square"
    if _is_oval(outline):
        return "oval" if max(sides) > 1.06 * min(sides) else "circle"
    hull = cv2.convexHull(outline).astype(np.float32)
    for number, name in _POLYGONS.items() if solidity > 0.92 else ():
        corners = cv2.approxPolyN(hull, number).reshape(-1, 2) if len(hull) > number else hull[:, 0]
        if cv2.contourArea(hull) > (0.94 if number < 8 else 0.97) * cv2.contourArea(corners):
            lengths = np.linalg.norm(np.roll(corners, 1, axis=0) - corners, axis=1)
            return name if number == 3 or lengths.max() < (1.25 if number == 4 else 1.6) * lengths.min() else ""
    return ""


def _is_oval(outline: MatLike) -> bool:
    centre, axes, angle = cv2.fitEllipse(outline)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    upright = (outline[:, 0] - np.array(centre)) @ np.array([[cos, -sin], [sin, cos]])
    return bool(np.abs(np.linalg.norm(2 * upright / axes, axis=1) - 1).mean() < 0.008 + 0.6 / min(axes))


def _is_star(outline: MatLike, radius: float) -> bool:
    """Four or more notches of one depth, with a sharp tip between each two."""
    hull = np.sort(cv2.convexHull(outline, returnPoints=False), axis=0)
    notches = np.asarray(cv2.convexityDefects(outline, hull), int).reshape(-1, 4)
    notches = notches[notches[:, 3] / 256 > 0.15 * radius]
    if len(notches) < 4 or notches[:, 3].min() < 0.7 * notches[:, 3].max():
        return False
    points = np.asarray(outline, float)[:, 0]
    tips = points.take(np.roll(notches[:, 0], -1), axis=0) - points.take(notches[:, 1], axis=0)
    return bool(np.linalg.norm(tips, axis=1).max() < 0.2 * radius)
