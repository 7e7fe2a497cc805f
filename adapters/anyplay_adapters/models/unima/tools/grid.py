"""A picture of a grid, with some cells filled."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct
from PIL import Image, ImageDraw

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing import painting
from anyplay_adapters.models.unima.drawing.scene import NATURAL, Colour, Scene, Thing, require_colour
from anyplay_adapters.models.unima.tool import Example, Made, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten

_SIDE, _MARGIN = 720, 24
_Index = Annotated[int, Meta(ge=1, le=20)]


class Cell(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    row: _Index
    column: _Index
    colour: Colour
    thing: str = ""

    def __post_init__(self) -> None:
        require_colour(self.colour)

    def description(self) -> str:
        held = f"{'' if self.colour == NATURAL else self.colour} {self.thing}".strip() or "empty"
        return f"row {self.row} column {self.column} {held}"


class Grid(Tool, frozen=True, tag="grid"):
    rows: _Index
    columns: _Index
    cells: list[Cell]

    about = "a picture of a grid or board. List only the cells that are coloured or hold a thing. Row 1 is the top"
    gives = (Modality.IMAGE,)
    is_record = True
    examples = (
        Example(
            "Request: A board of 4 by 4, navy at the bottom left, with a crown at the top right.",
            '{"tool":"grid","rows":4,"columns":4,"cells":[{"row":4,"column":1,"colour":"navy"},'
            '{"row":1,"column":4,"colour":"none","thing":"crown"}]}',
        ),
    )

    def summary(self) -> str:
        cells = shorten(", ".join(cell.description() for cell in self.cells), 600)
        return f"a grid of {self.rows} by {self.columns}" + (f" ({cells})" if cells else "")

    async def fault(self, context: Context) -> str:
        outside = [cell for cell in self.cells if cell.row > self.rows or cell.column > self.columns]
        return f"It has no row {outside[0].row}, column {outside[0].column}." if outside else ""

    async def run(self, context: Context) -> Made:
        path = context.new_path("grid.png")
        await asyncio.to_thread(lambda: self.picture().save(path))
        return Made(path, Modality.IMAGE, "grid painter")

    def picture(self) -> Image.Image:
        """Thin lines and a gap around each fill, which IMUG's detector needs to tell cells apart."""
        step = _SIDE // max(self.rows, self.columns)
        picture = Image.new("RGB", (self.columns * step + 2 * _MARGIN, self.rows * step + 2 * _MARGIN), "white")
        pen, right, bottom = ImageDraw.Draw(picture), picture.width - _MARGIN, picture.height - _MARGIN
        for edge in range(_MARGIN, right + 1, step):
            pen.line((edge, _MARGIN, edge, bottom), "black")
        for edge in range(_MARGIN, bottom + 1, step):
            pen.line((_MARGIN, edge, right, edge), "black")
        things = []
        for cell in self.cells:
            x, y, half = _MARGIN + (cell.column - 0.5) * step, _MARGIN + (cell.row - 0.5) * step, 0.44 * step
            if name := cell.thing.strip():
                size = 0.75 * step / min(picture.size)
                name = f"'{name}'" if name.isalnum() and (len(name) == 1 or name.isdigit()) else name
                things.append(Thing(name, cell.colour, x / picture.width, y / picture.height, size))
            elif cell.colour != NATURAL:
                pen.rectangle((x - half, y - half, x + half, y + half), cell.colour)
        return painting.paint_on(picture, Scene(tuple(things)))
