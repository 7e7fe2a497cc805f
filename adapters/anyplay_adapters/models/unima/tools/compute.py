"""The paper's step 2: runs the planner's Python in the sandbox."""

import ast
import asyncio
import re
from collections.abc import Sequence

from anyplay_adapters.models.unima import sandbox
from anyplay_adapters.models.unima.context import Context, Evidence
from anyplay_adapters.models.unima.sheets import sheet_in
from anyplay_adapters.models.unima.tool import Example, Stage, StepFailed, Tool
from anyplay_adapters.readers.syntax import syntax_error
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import count, shorten

_TABLES = ("csv", "tsv", "xlsx", "docx")


class Compute(Tool, frozen=True, tag="compute"):
    python: str
    media: int = 0

    about = (
        "runs Python for you and tells you the value of its last line. Use it for all arithmetic, counting and "
        "questions on tables. It has math and sympy, and a table file as the pandas DataFrame df"
    )
    stage = Stage.ANALYSIS
    takes = (Modality.DOCUMENT,)
    examples = (
        Example(
            "User: What is 84 times 19?\nYou: 1596.\nRequest: And a third of that, plus 7?",
            '{"tool":"compute","python":"1596/3+7"},{"tool":"answer"}',
        ),
        Example(
            "Request: Quel est le quarantième nombre premier ?",
            '{"tool":"compute","python":"sympy.prime(40)"},{"tool":"answer"}',
            "French",
        ),
        Example(
            "Request: What do all the crates weigh? [1 document stock.csv: A table of 40 rows, which begins: | "
            "fruit, farm, kg | fig, Elm, 12]",
            '{"tool":"compute","python":"df[\'kg\'].sum()"},{"tool":"answer"}',
        ),
        Example(
            "User: Our games. [1 document m.csv: A table of 9 rows, which begins: | team, day, goals | Owls, Mon, 2]\n"
            "You: Thanks.\nRequest: Which team has the fewest goals?",
            '{"tool":"compute","python":"df.groupby(\'team\')[\'goals\'].sum().idxmin()"},{"tool":"answer"}',
        ),
    )

    def sources(self, context: Context) -> Sequence[int]:
        """Without `media`, df is the latest table."""
        if not re.search(r"\bdf\b", self.python) or re.search(r"(?m)^df\s*=\s*pd\.DataFrame", self.python):
            return []
        tables = [item.number for item in context.media if getattr(item.part, "format", "") in _TABLES]
        return [self.media or max(tables, default=0)]

    async def fault(self, context: Context) -> str:
        problem = syntax_error(self.python, "python")
        return problem and f"The code does not parse: {problem}"

    async def run(self, context: Context) -> None:
        if fault := await self.fault(context):
            raise StepFailed(fault)
        table = context.new_path("table.csv")
        opening, extent = "import datetime, fractions, itertools, math, statistics\n", ""
        for module, short in (("pandas", "pd"), ("numpy", "np"), ("sympy", "sympy")):  # each takes a second
            if f"{short}." in self.python:
                opening += f"import {module} as {short}\n"
        for number in self.sources(context):
            if not number or not (sheet := await sheet_in(context, number, self.python)):
                raise StepFailed("There is no table, so there is no df. Write the numbers out.")
            opening += f"import pandas as pd\ndf = {await asyncio.to_thread(sheet.write_plain, table)}\n"
            titles = f", without the title “{shorten(' / '.join(sheet.titles), 200)}”" if sheet.titles else ""
            extent = f"df holds {count(len(sheet.rows), 'row')}{titles}.\n"
        code = opening + printing(self.python)
        obstacle = await sandbox.obstacle(table.parent)
        if obstacle and not await context.resources.may_run(code):
            await context.step("2. Code that was not run", self.python)
            await context.notice(
                "The code for this question was not run, as there is no sandbox, so figures in the reply are not "
                f"computed. {obstacle}"
            )
            return
        await context.progress("Running the code")
        outcome = await sandbox.run(code, table.parent, confined=not obstacle)
        where = "without a sandbox, as you allowed" if obstacle else "in the sandbox"
        await context.step(f"2. Ran code {where}", f"{extent}{self.python}\n→ {outcome.output}")
        if not outcome.ok or not outcome.output:
            last_line = shorten(outcome.output.rpartition("\n")[2], 200) or "It printed nothing."
            raise StepFailed(f"The code failed: {last_line}")
        result = re.sub(r"\n?(Name: .*, )?dtype: \w+$", "", outcome.output)
        result = re.sub(r"-?\d+\.\d{13,}(?![\de])", lambda found: f"{float(found[0]):.12g}", result)  # 0.1 + 0.2
        context.evidence.append(Evidence(f"The computed result of {shorten(self.python, 200)}", result))


def printing(code: str) -> str:
    """The code, made to print the value of its last line as a notebook does."""
    tree = ast.parse(code)
    match tree.body[-1:]:
        case [ast.Expr(value)]:
            tree.body[-1:] = ast.parse(f"_ = {ast.unparse(value)}\nif _ is not None: print(_)").body
        case [ast.Assign([ast.Name(name)])]:
            tree.body += ast.parse(f"print({name})").body
    return ast.unparse(tree)
