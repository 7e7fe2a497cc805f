"""A CSV file."""

import csv
import re
from itertools import zip_longest
from typing import Annotated

from msgspec import Meta

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Made, PlanExample, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten

_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.,\s%]*$)")


class Table(Tool, frozen=True, tag="csv"):
    header: Annotated[list[str], Meta(min_length=1)]
    rows: Annotated[list[list[str | int | float]], Meta(min_length=1)]

    about = "a CSV file or spreadsheet, new or changed"
    gives = (Modality.DOCUMENT,)
    is_record = True
    plans = (
        PlanExample(
            "Request: My steps as a sheet, and graph them too: May 300, June 450.",
            {"the steps": "csv", "a chart of the steps": "chart"},
        ),
    )
    usage = "writes a CSV file. `header` names its columns. To change one, give all of its rows again"
    examples = {
        "Request: A sheet of two metals' signs": '{"header":["Metal","Sign"],"rows":[["Iron","Fe"],["Tin","Sn"]]}',
        'User: Tabulate: Jo 31\nYou: [1 document: {"header":["Name","Age"],"rows":[["Jo",31]]}]\n'
        "Request: And Al, 28.": ('{"header":["Name","Age"],"rows":[["Jo",31],["Al",28]]}'),
    }

    def summary(self) -> str:
        rows = " / ".join(", ".join(map(str, row)) for row in self.rows)
        return f"a table with the columns {', '.join(self.header)} ({shorten(rows, 300)})"

    async def run(self, context: Context) -> Made:
        """A cell that a spreadsheet would run as a formula gets an apostrophe."""
        cells = [self.header, *([str(cell) for cell in row] for row in self.rows)]
        rows = [[f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in cells]
        with (path := context.new_path("table.csv")).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(zip(*zip_longest(*rows, fillvalue=""), strict=True))
        return Made(path, Modality.DOCUMENT, f"{context.options.planner} and the CSV writer")
