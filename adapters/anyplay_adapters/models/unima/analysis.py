"""Step 2: decides whether the request needs computing, and if so runs the planner's code."""

import asyncio
import re
import tempfile
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from anyplay_adapters.models.unima import cues, prompts, sandbox
from anyplay_adapters.models.unima.context import StepContext
from anyplay_adapters.models.unima.state import Evidence
from anyplay_adapters.readers import tables
from anyplay_adapters.readers.excerpts import words
from anyplay_sessions.parts import Media, Modality
from anyplay_sessions.wording import count, shorten

_ARITHMETIC = re.compile(
    r"\d\s*[-+*/×÷^%]\s*\(?\d|\d\s*% of|\b(sum|total|mean|average|median|times|plus|minus|divided|multipl\w+|root|"
    r"percent|calculate|compute|factorial|power)\b",
    re.IGNORECASE,
)


class Program(Struct):
    code: Annotated[str, Meta(max_length=1500)]


async def latest_sheet(context: StepContext) -> tables.Sheet | None:
    """The table to work with. What is in doubt about it becomes a notice."""
    sheet = await _find_sheet(context)
    await _tell_doubts(context, sheet)
    return sheet


async def _tell_doubts(context: StepContext, sheet: tables.Sheet | None) -> None:
    if sheet and sheet.notes:
        await context.notice(" ".join(sheet.notes))


async def _find_sheet(context: StepContext) -> tables.Sheet | None:
    """Of the latest document with tables, the one whose columns the request names."""
    for artifact in reversed(context.state.artifacts):
        if isinstance(artifact.part, Media) and artifact.modality is Modality.DOCUMENT:
            path = context.resources.files.path(artifact.part.file)
            if path.exists() and (sheets := await asyncio.to_thread(tables.sheets, path)):
                asked = words(context.state.request)
                sheet = max(sheets, key=lambda sheet: len(words(" ".join(sheet.header)) & asked))
                notes = list(sheet.notes)
                if len(sheets) > 1:
                    header = shorten(", ".join(sheet.header), 60)
                    notes.append(f"Of its {len(sheets)} tables, code and charts use the one headed “{header}”.")
                return replace(sheet, notes=(f"{artifact.part.name}:", *notes) if notes else ())
    return None


def _is_about(request: str, sheet: tables.Sheet) -> bool:
    cells = words(" ".join(cell for row in [sheet.header, *sheet.rows[:200]] for cell in row))
    ranks = re.search(r"(?i)\b(how (many|much)|most|least|\w{3,}est|rows?)\b", request)
    named = Modality.DOCUMENT in cues.modalities_named(request)
    return bool(named or cells & words(request) or ranks or _ARITHMETIC.search(request))


def _columns(sheet: tables.Sheet, question: str) -> str:
    """The columns' names, and the cells that the question names. No rows: a small planner would use only those."""
    asked = words(question)
    named = dict.fromkeys(
        f"{name} is {cell!r}"
        for row in sheet.rows[:2000]
        for name, cell in zip(sheet.header, row, strict=True)
        if not cues.numbers(cell) and (own := words(cell)) and own <= asked
    )
    values = f"Values: {', '.join(list(named)[:5])}\n" if named else ""
    return f"Columns: {shorten(', '.join(sheet.header), 600)}\n{values}"


def _extent(sheet: tables.Sheet) -> str:
    titles = f", without the title “{shorten(' / '.join(sheet.titles), 200)}”" if sheet.titles else ""
    return f"df holds {count(len(sheet.rows), 'row')}{titles}.\n"


async def analyse(context: StepContext) -> None:
    state = context.state
    state.data_report, state.data_error = None, ""
    sheet = await _find_sheet(context)
    attached = any(each.turn == state.turn and each.modality is Modality.DOCUMENT for each in state.artifacts)
    if sheet and not attached and not _is_about(state.request, sheet):
        sheet = None
    code = ""
    if sheet or (cues.numbers(state.request) and _ARITHMETIC.search(state.request)):
        await context.progress("Looking for something to compute")
        question = shorten(cues.questions_in(state.request), 1000)
        asked = f"{_columns(sheet, question) if sheet else ''}Request: {question}"
        code = (await context.fill(prompts.ANALYSIS, asked, Program)).code
    if not code.strip():
        await context.step("2. Not a data question")
        return
    await _tell_doubts(context, sheet)
    folder = Path(tempfile.mkdtemp(dir=context.job.folder))
    opening = "import math, statistics\nimport pandas as pd\n"
    if sheet:
        reading = await asyncio.to_thread(sheet.write_plain, folder / "table.csv")
        opening += f"df = {reading}\n"
    confined = not (obstacle := await sandbox.obstacle(folder))
    if not confined and not await context.resources.may_run(opening + code):
        await context.step("2. Code that was not run", code)
        await context.notice(
            "The code for this data question was not run, as there is no sandbox, so figures in the reply are not "
            f"computed. {obstacle}"
        )
        return
    await context.progress("Running the code")
    outcome = await sandbox.run(opening + code, folder, confined=confined)
    where = "in the sandbox" if confined else "without a sandbox, as you allowed"
    rows = _extent(sheet) if sheet else ""
    state.data_code = code
    if outcome.ok and outcome.output:
        result = re.sub(r"\n?(Name: .*, )?dtype: \w+$", "", outcome.output)
        state.data_report = Evidence("D", f"The computed result of {shorten(code, 200)}", result, f"Python {where}")
    else:
        state.data_error = shorten(outcome.output.rpartition("\n")[2], 200) or "It printed nothing."
    await context.step(f"2. D: ran code {where}", f"{rows}{code}\n→ {outcome.output}")
