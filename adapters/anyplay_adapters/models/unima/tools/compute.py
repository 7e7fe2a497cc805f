"""The paper's step 2: runs the planner's Python in the sandbox."""

import ast
import asyncio
import re
from collections.abc import Sequence

from anyplay_adapters.models.unima import sandbox
from anyplay_adapters.models.unima.context import Context, Evidence
from anyplay_adapters.models.unima.sheets import sheet_in
from anyplay_adapters.models.unima.tool import PlanExample, StepFailed, Tool
from anyplay_adapters.readers.syntax import syntax_error
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import count, shorten

_TABLES = ("csv", "tsv", "xlsx", "docx")


class Compute(Tool, frozen=True, tag="compute"):
    python: str
    media: int = 0

    about = "true if the reply needs arithmetic, or anything from the rows of a table"
    takes = (Modality.DOCUMENT,)
    plans = (
        PlanExample(
            "User: What is 84 times 19?\nYou: 1596.\nRequest: And a third of that?",
            {"a third of 1596": "answer"},
            compute=True,
        ),
        PlanExample(
            "Request: Un billet coûte 14 €. Combien pour 23 élèves ?",
            {"the cost of 23 tickets": "answer"},
            "French",
            compute=True,
        ),
        PlanExample(
            "User: How many games? [1 document m.csv: A table of 9 rows, which begins: | team, goals]\nYou: 9.\n"
            "Request: Which team scored least?",
            {"the team with the fewest goals": "answer"},
            inspect=False,
            compute=True,
        ),
    )
    usage = (
        "runs Python that works out what the Request needs, and gives the value of its last line. "
        "Round up with math.ceil. "
        "It has math, datetime and sympy, and a table file as the DataFrame df. "
        "If there is nothing to work out, give no code"
    )
    examples = {
        "User: What is 84 times 19?\nYou: 1596.\nRequest: Take 2000 from a third of that.": '{"python":"1596/3-2000"}',
        "Request: Quel est le quarantième nombre premier ?": '{"python":"sympy.prime(40)"}',
        "Request: How many numbers up to 900 are multiples of 7?": '{"python":"sum(n%7==0 for n in range(1,901))"}',
        "User: We are 53 people.\nYou: Noted.\nRequest: Each has 2 bags, and a van takes 12. How many vans?": (
            '{"python":"math.ceil(53*2/12)"}'
        ),
        "Request: Days from 3 May 2021 to 9 June 2022?": (
            '{"python":"(datetime.date(2022,6,9)-datetime.date(2021,5,3)).days"}'
        ),
        "Request: What do the crates weigh on average? [1 document stock.csv: A table of 40 rows, which begins: | "
        "fruit, farm, kg | fig, Elm, 12]": """{"python":"df['kg'].mean()"}""",
        "User: Our games. [1 document m.csv: A table of 9 rows, which begins: | team, day, goals | Owls, Mon, 2]\n"
        "You: Thanks.\nRequest: Which team has the fewest goals?": (
            """{"python":"df.groupby('team')['goals'].sum().idxmin()"}"""
        ),
        "Request: Are horses heavy?": '{"python":""}',
        "Request: What is printed? [1 code a.py: x = 3\nprint(x * 4)]": '{"python":"x = 3\\nprint(x * 4)"}',
        "Request: Is there a bug? [1 code b.py: def half(n):\n    return n * 2]": '{"python":""}',
        "Request: A coat of 240 is 15% off. Do I pay A. 204 or B. 225? The letter.": '{"python":"240*(1-15/100)"}',
    }

    def sources(self, context: Context) -> Sequence[int]:
        """Without `media`, df is the latest table."""
        if not re.search(r"\bdf\b", self.python) or re.search(r"(?m)^df\s*=\s*pd\.DataFrame", self.python):
            return []
        tables = [item.number for item in context.media if getattr(item.part, "format", "") in _TABLES]
        return [self.media] if self.media else tables[-1:]

    async def fault(self, context: Context) -> str:
        if re.fullmatch(r"\s*[\d.]+\s*", self.python):
            return "The code only states a number. Give the calculation, or no code."
        problem = syntax_error(self.python, "python")
        return problem and f"The code does not parse: {problem}"

    async def run(self, context: Context) -> None:
        if not self.python.strip():
            return
        if fault := await self.fault(context):
            raise StepFailed(fault)
        table = context.new_path("table.csv")
        opening, extent = "import datetime, fractions, itertools, math, statistics\n", ""
        for module, short in (("pandas", "pd"), ("numpy", "np"), ("sympy", "sympy")):  # each takes a second
            if f"{short}." in self.python:
                opening += f"import {module} as {short}\n"
        for number in self.sources(context):
            if not (sheet := await sheet_in(context, number, self.python)):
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
        result = re.sub(r"(?<![\w.])(\d+)\.0(?![\w.])", r"\1", result)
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
