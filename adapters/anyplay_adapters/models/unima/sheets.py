"""The table in a document, for the tools that compute and chart."""

import asyncio

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.readers import tables
from anyplay_sessions.media import documents
from anyplay_sessions.wording import shorten


async def sheet_in(context: Context, number: int, naming: str) -> tables.Sheet | None:
    """Of its tables, the one whose columns `naming` names most. What is in doubt about it becomes a notice."""
    path, name = await context.path(number), (await context.file(number)).name
    if not (sheets := await asyncio.to_thread(tables.sheets, path)):
        return None
    sheet = max(sheets, key=lambda sheet: sum(column in naming for column in sheet.header))
    notes = [*(await asyncio.to_thread(documents.load, path)).notes, *sheet.notes]
    if len(sheets) > 1:
        header = shorten(", ".join(sheet.header), 60)
        notes.append(f"Of its {len(sheets)} tables, code and charts use the one headed “{header}”.")
    if notes:
        await context.notice(f"{name}: {' '.join(notes)}")
    return sheet
