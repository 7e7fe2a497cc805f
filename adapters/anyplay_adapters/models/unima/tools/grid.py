"""A picture of a grid, with some cells filled."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import replace
from PIL import Image, ImageDraw

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing import painting
from anyplay_adapters.models.unima.drawing.cells import cell_colours
from anyplay_adapters.models.unima.drawing.scene import NATURAL, Colour, Scene, Thing, counted
from anyplay_adapters.models.unima.tool import Made, PlanExample, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import listed, shorten

_SIDE, _MARGIN = 720, 24
_GOLD = '{"rows":6,"columns":6,"cells":[{"row":3,"column":1,"colour":"gold"}'
_PINK = _GOLD + ',{"row":"top","column":"all","colour":"pink"}'
_Index = Annotated[int, Meta(ge=1, le=20)]


class Cell(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A small planner names a place more surely than it counts to it."""

    row: _Index | Literal["top", "middle", "bottom", "all"]
    column: _Index | Literal["left", "middle", "right", "all"]
    colour: Colour
    thing: str = ""


def _lines(place: int | str, number: int) -> Sequence[int]:
    named = {"top": 1, "left": 1, "middle": (number + 1) // 2, "bottom": number, "right": number}
    return [place] if isinstance(place, int) else [named[place]] if place in named else range(1, number + 1)


class Grid(Tool, frozen=True, tag="grid"):
    rows: _Index
    columns: _Index
    cells: list[Cell]

    about = "only a grid or board of cells"
    gives = takes = (Modality.IMAGE,)  # an attached grid is measured, and a small model's caption would mislead
    is_record = True
    plans = (
        PlanExample("Request: Draw a 4x4 grid, with one gold cell.", {"a grid with a gold cell": "grid"}),
        PlanExample(
            "Request: [1 image g.png 500x500] Paint the first cell of this empty 5x5 grid navy.",
            {"the grid with a navy cell": "grid"},
            inspect=False,
        ),
    )
    usage = (
        "draws a grid of white cells. List only those that get another colour or a thing. "
        "A row is a number from 1, top, middle, "
        "bottom or all; a column a number, left, middle, right or all. "
        "To change your grid, repeat its cells and add the change"
    )
    examples = {
        "Request: On a board of 5 by 4 white cells, make the bottom left navy, and put a crown in row 2, column 3. "
        "Keep the rest, and show all of it.": (
            '{"rows":5,"columns":4,"cells":[{"row":"bottom","column":"left","colour":"navy"},'
            '{"row":2,"column":3,"colour":"none","thing":"crown"}]}'
        ),
        f"User: A grid with a gold cell\nYou: [1 image: {_GOLD}]}}]\nRequest: Shade the top row pink.": _PINK + "]}",
        f"User: A grid\nYou: [1 image: {_PINK}]}}]\nRequest: Erase the gold one.": (
            _PINK + ',{"row":3,"column":1,"colour":"none"}]}'
        ),
    }

    def filled(self) -> dict[tuple[int, int], Cell]:
        """By row and column. A later cell replaces an earlier one."""
        return {
            place: cell
            for cell in self.cells
            for place in product(_lines(cell.row, self.rows), _lines(cell.column, self.columns))
        }

    def summary(self) -> str:
        places = defaultdict(list)
        for (row, column), cell in self.filled().items():
            if cell.thing or cell.colour != NATURAL:
                places[cell.colour, cell.thing.strip() or "cell"].append(f"row {row} column {column}")
        held = listed(f"{counted(len(at), *kind)} ({shorten(', '.join(at), 200)})" for kind, at in places.items())
        return f"a grid of {self.rows} by {self.columns}" + (f" with {held}" if held else "")

    async def fault(self, context: Context) -> str:
        outside = [(row, column) for row, column in self.filled() if row > self.rows or column > self.columns]
        return "It has no row {}, column {}.".format(*outside[0]) if outside else ""

    async def completed(self, context: Context) -> Self:
        """An attached grid keeps its coloured cells, under those that the planner lists."""
        attached = [item for item in context.attached if item.modality is Modality.IMAGE and not item.record]
        if not attached:
            return self
        path = await context.reader.picture(await context.file(attached[-1].number))
        if (colours := await asyncio.to_thread(cell_colours, path, self.rows, self.columns)) is None:
            size = f"{self.rows} by {self.columns}"
            await context.notice(f"The grid is drawn anew: the attached picture is no grid of {size} plain cells.")
            return self
        return replace(self, cells=[*(Cell(*place, colour) for place, colour in colours.items()), *self.cells])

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
        for (row, column), cell in self.filled().items():
            x, y, half = _MARGIN + (column - 0.5) * step, _MARGIN + (row - 0.5) * step, 0.44 * step
            if name := cell.thing.strip():
                size = 0.75 * step / min(picture.size)
                name = f"'{name}'" if name.isalnum() and (len(name) == 1 or name.isdigit()) else name
                things.append(Thing(name, cell.colour, x / picture.width, y / picture.height, size))
            elif cell.colour != NATURAL:
                pen.rectangle((x - half, y - half, x + half, y + half), cell.colour)
        return painting.paint_on(picture, Scene(tuple(things)))
