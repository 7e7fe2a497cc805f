"""A CSV file."""

import csv
import re
from itertools import zip_longest
from typing import Annotated

from msgspec import Meta

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Example, Made, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten

_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.,\s%]*$)")


class Table(Tool, frozen=True, tag="table"):
    rows: Annotated[list[Annotated[list[str | int | float], Meta(min_length=1)]], Meta(min_length=2)]

    about = "a CSV file or spreadsheet; the first row is its header"
    gives = (Modality.DOCUMENT,)
    is_record = True
    examples = (
        Example(
            "Request: A sheet of two metals and their symbols",
            '{"tool":"table","rows":[["Metal","Symbol"],["Iron","Fe"],["Gold","Au"]]}',
        ),
    )

    def summary(self) -> str:
        return f"a table of {shorten(' / '.join(', '.join(map(str, row)) for row in self.rows), 300)}"

    async def run(self, context: Context) -> Made:
        """A cell that a spreadsheet would run as a formula gets an apostrophe."""
        rows = [[f"'{cell}" if _FORMULA.match(cell) else cell for cell in map(str, row)] for row in self.rows]
        with (path := context.new_path("table.csv")).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(zip(*zip_longest(*rows, fillvalue=""), strict=True))
        return Made(path, Modality.DOCUMENT, f"{context.options.planner} and the CSV writer")
