"""A chart of a table's columns."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing import charts
from anyplay_adapters.models.unima.drawing.charts import Chart, ChartKind
from anyplay_adapters.models.unima.drawing.scene import NATURAL, Colour, require_colour
from anyplay_adapters.models.unima.sheets import sheet_in
from anyplay_adapters.models.unima.tool import Example, Made, Tool
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.readers.tables import Sheet
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import listed, shorten


class ChartOfTable(Tool, frozen=True, tag="chart_table"):
    media: int
    kind: ChartKind
    x: str
    y: str
    combine: Literal["sum", "mean", "count"] = "sum"
    colour: Colour = NATURAL

    about = "a chart of two columns of a table file; rows with the same x are combined by sum, mean or count"
    gives = (Modality.IMAGE,)
    takes = (Modality.DOCUMENT,)
    examples = (
        Example(
            "Request: Graph the average age per team. [1 document staff.xlsx: A table of 52 rows, which begins: | "
            "name, team, age | Bo, Red, 31]",
            '{"tool":"chart_table","media":1,"kind":"bar","x":"team","y":"age","combine":"mean"}',
        ),
    )

    def __post_init__(self) -> None:
        require_colour(self.colour)

    def sources(self, context: Context) -> Sequence[int]:
        return [self.media]

    def summary(self) -> str:
        return f"a {self.kind} chart of {self.y} by {self.x}"

    async def fault(self, context: Context) -> str:
        item = context.item(self.media)
        if not (item.part or item.path):  # this plan has yet to make it
            return ""
        if not (sheet := await sheet_in(context, self.media, f"{self.x} {self.y}")) or not sheet.rows:
            return f"File {self.media} has no table."
        is_known = self.x in sheet.header and self.y in sheet.header
        return "" if is_known else f"Its columns are {shorten(listed(sheet.header), 600)}."

    async def run(self, context: Context) -> Made:
        if fault := await self.fault(context):
            raise ModelError(fault)
        sheet = await sheet_in(context, self.media, f"{self.x} {self.y}")
        assert sheet
        chart = await asyncio.to_thread(of_columns, sheet, self.kind, self.x, self.y, self.combine)
        await asyncio.to_thread(charts.draw, chart, self.colour, path := context.new_path("chart.png"))
        return Made(path, Modality.IMAGE, "chart plotter")


def of_columns(sheet: Sheet, kind: ChartKind, x: str, y: str, combine: str) -> Chart:
    values, places = sheet.numbers(y) or [1.0] * len(sheet.rows), sheet.numbers(x)
    if places and kind in ("line", "scatter"):
        pairs = sorted(
            (at, value) for at, value in zip(places, values, strict=True) if at is not None and value is not None
        )
        return Chart(kind, f"{y} by {x}", [at for at, _ in pairs], [value for _, value in pairs], (x, y))
    groups: dict[str, list[float]] = defaultdict(list)
    for row, value in zip(sheet.rows, values, strict=True):
        groups[row[sheet.header.index(x)]] += [] if value is None else [value]
    combine = combine if sheet.numbers(y) else "count"
    totals = {
        label: {"count": len(group), "mean": sum(group) / len(group)}.get(combine, sum(group))
        for label, group in groups.items()
        if group
    }
    name = "rows" if combine == "count" else y if len(totals) == len(sheet.rows) else f"{combine} of {y}"
    return Chart(kind, f"{name} by {x}", list(totals), list(totals.values()), (x, name))
