"""Numbers the media of a dialogue, and recalls how UniMA made its own."""

import asyncio
from pathlib import Path

from anyplay_adapters.models.unima import planner
from anyplay_adapters.models.unima.context import Context, Item, Message
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.readers import tables
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.media import documents
from anyplay_sessions.parts import Code, Media, Modality, Parts, Text, modality_of
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.wording import shorten

_OPENING = 300
_SHORT_SECONDS = 60


def announcement(summary: str) -> str:
    return f"Here is {summary}:"


async def recall(context: Context) -> None:
    """Fills the context's `media`, `history` and `prompt`."""
    for asked, said in context.job.history:
        context.history.append((await _message(context, asked), await _message(context, said)))
    context.prompt = await _message(context, context.job.prompt)
    for item in (each for asked, _ in [*context.history, (context.prompt, [])] for each in asked):
        if isinstance(item, Item) and isinstance(item.part, Media) and item.modality is Modality.AUDIO:
            item.opening = await _heard(context, item.part)


async def _message(context: Context, parts: Parts) -> Message:
    message: Message = []
    for part in parts:
        if isinstance(part, Text):
            message.append(part.text)
        elif isinstance(part, Media | Code):
            item = Item(len(context.media) + 1, modality_of(part), part)
            if isinstance(part, Media) and (step := planner.step_in(part.state)):
                item.summary, item.opening, item.tool = step.summary(), step.details(), step.name()
                item.record = planner.arguments_of(step) if step.is_record else ""
                if message and isinstance(message[-1], str):  # a small model would copy the announcement
                    message[-1] = message[-1].strip().removesuffix(announcement(item.summary))
            if isinstance(part, Media) and part.modality is Modality.DOCUMENT and not item.record:
                item.opening = await asyncio.to_thread(_opening, context.resources.files, part)
            context.media.append(item)
            message.append(item)
    return [each for each in message if not isinstance(each, str) or each.strip()]


async def _heard(context: Context, part: Media) -> str:
    """What the user said in a short recording is part of the dialogue. Its transcript is cached."""
    if part.facts.seconds > _SHORT_SECONDS:
        return ""
    try:
        return shorten((await context.reader.read(part)).text, 2 * _OPENING)
    except (AnyplayError, ModelError):  # the step that reads the file tells why
        return ""


def _opening(files: MediaFiles, part: Media) -> str:
    """A table's columns and first rows, or a text's first lines."""

    def write(target: Path) -> None:
        path = files.existing(part.file)
        outlines = [shorten(sheet.outline(3).replace("\n", " | "), 2 * _OPENING) for sheet in tables.sheets(path)[:3]]
        if part.format == "docx" or not outlines:
            outlines.insert(0, shorten(documents.as_text(path), _OPENING))
        target.write_text("\n".join(outlines), "utf-8", "replace")

    try:
        return files.derived(part.file, ".opening.txt", write).read_text("utf-8")
    except AnyplayError:  # the step that reads the file tells why
        return ""
