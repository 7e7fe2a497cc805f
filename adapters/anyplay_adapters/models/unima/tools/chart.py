"""A chart of numbers that the planner gives."""

import asyncio

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing import charts
from anyplay_adapters.models.unima.drawing.charts import Chart, ChartKind
from anyplay_adapters.models.unima.drawing.scene import NATURAL, Colour, require_colour
from anyplay_adapters.models.unima.tool import Example, Made, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten


class ChartOfValues(Tool, frozen=True, tag="chart"):
    kind: ChartKind
    title: str
    values: dict[str, float]
    colour: Colour = NATURAL

    about = "a bar, line, pie or scatter chart of numbers that you know"
    gives = (Modality.IMAGE,)
    is_record = True
    examples = (
        Example(
            "Request: Graph my steps: May 300, June 450.",
            '{"tool":"chart","kind":"bar","title":"Steps","values":{"May":300,"June":450}}',
        ),
    )

    def __post_init__(self) -> None:
        require_colour(self.colour)

    def summary(self) -> str:
        values = shorten(", ".join(f"{label} {value:.12g}" for label, value in self.values.items()), 300)
        return f"a {self.kind} chart of {self.title} ({values})"

    async def fault(self, context: Context) -> str:
        return "" if self.values else "It has no values."

    async def run(self, context: Context) -> Made:
        chart = Chart(self.kind, self.title, list(self.values), list(self.values.values()))
        await asyncio.to_thread(charts.draw, chart, self.colour, path := context.new_path("chart.png"))
        return Made(path, Modality.IMAGE, "chart plotter")
