"""IMUG-Bench's score for drawings of a 3 × 3 grid: as published, and with a reader for any clean drawing."""

import asyncio
from statistics import fmean
from typing import TYPE_CHECKING

from anyplay_sessions.dialogue import ScoreItem
from anyplay_sessions.metrics import Metric, Rating

if TYPE_CHECKING:
    from anyplay.scoring.case import Case

_POINTS = ("A grid is found", "The filled cells are right", "The red cells are right", "The green cells are right")


class Grid(Metric):
    name, title, about = "grid", "Grid", "IMUG-Bench's official grid detector."
    full_name = "Grid, official detector"
    needs = "grid"

    async def measure(self, case: "Case") -> Rating:
        from anyplay.scoring.signal import grid
        from anyplay_sessions.media import images

        expectation, official, cells = case.turn.expectation, not self.corrects, None
        if case.image:
            picture = await asyncio.to_thread(images.upright, case.resources.files.existing(case.image.file))
            cells = await asyncio.to_thread(grid.official_cells if official else grid.corrected_cells, picture)
        met = grid.points(cells, expectation.grid, len(expectation.points) or 4, official=official)
        items = tuple(ScoreItem(label, float(each)) for label, each in zip(_POINTS, met, strict=False))
        if not cells:
            reason = "No grid was found in its image." if case.image else "The reply has no image."
        elif all(met):
            reason = f"Drew the grid {_rows(cells)}, as wanted."
        else:
            reason = f"Drew the grid {_rows(cells)}, not {_rows(expectation.grid)}."
        return Rating(fmean(met), reason, items)


class CorrectedGrid(Grid):
    name, title, about = "grid_corrected", "Grid, corrected", "The same points, from a reader for any clean drawing."
    full_name = "Grid"
    corrects, pass_mark = "grid", 1.0


def _rows(cells: str) -> str:
    return "/".join(cells[start : start + 3] for start in (0, 3, 6))
