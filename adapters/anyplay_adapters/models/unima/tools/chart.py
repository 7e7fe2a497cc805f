"""A chart of a table's columns, or of numbers that the planner gives."""

import asyncio
from collections import defaultdict
from typing import Literal

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing import charts
from anyplay_adapters.models.unima.drawing.charts import Chart, ChartKind
from anyplay_adapters.models.unima.drawing.scene import NATURAL, Colour
from anyplay_adapters.models.unima.sheets import sheet_in
from anyplay_adapters.models.unima.tool import Made, Tool
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.readers.tables import Sheet
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import listed, shorten


class DrawChart(Tool, frozen=True, tag="chart"):
    kind: ChartKind
    x: str
    y: str
    media: int = 0
    combine: Literal["sum", "mean", "count"] = "sum"
    values: dict[str, float] = {}
    colour: Colour = NATURAL

    about = "a bar, line, pie or scatter chart of numbers or of a table"
    gives = (Modality.IMAGE,)
    takes = (Modality.DOCUMENT,)
    is_record = True
    usage = (
        "draws a chart of y by x. For a table file, give its number as `media` and two of its columns; "
        "rows with the same x are combined by sum, mean or count. Otherwise give the `values`"
    )
    examples = {
        "Request: Graph my steps: May 300, June 450.": (
            '{"kind":"bar","x":"Month","y":"Steps","values":{"May":300,"June":450}}'
        ),
        "Request: A line of the average age per team. [1 document staff.xlsx: A table of 52 rows, which begins: | "
        "name, team, age | Bo, Red, 31]": '{"kind":"line","x":"team","y":"age","media":1,"combine":"mean"}',
    }

    def summary(self) -> str:
        values = shorten(", ".join(f"{label} {value:.12g}" for label, value in self.values.items()), 300)
        return f"a {self.kind} chart of {self.y} by {self.x}" + ("" if self.media else f" ({values})")

    async def fault(self, context: Context) -> str:
        if not self.media:
            return "" if self.values else "It has neither `media` nor `values`."
        if not (sheet := await sheet_in(context, self.media, f"{self.x} {self.y}")) or not sheet.rows:
            return f"File {self.media} has no table. Give `values`."
        is_known = self.x in sheet.header and self.y in sheet.header
        return "" if is_known else f"Its columns are {shorten(listed(sheet.header), 600)}."

    async def run(self, context: Context) -> Made:
        if fault := await self.fault(context):
            raise ModelError(fault)
        if self.media and (sheet := await sheet_in(context, self.media, f"{self.x} {self.y}")):
            chart = await asyncio.to_thread(of_columns, sheet, self.kind, self.x, self.y, self.combine)
        else:
            title, axes = f"{self.y} by {self.x}", (self.x, self.y)
            chart = Chart(self.kind, title, list(self.values), list(self.values.values()), axes)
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
