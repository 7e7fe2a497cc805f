"""GQ: the quality of each output of a reply, and their mean."""

import asyncio

from msgspec.structs import replace

from anyplay.scoring.judges.base import Judge
from anyplay.scoring.signal.measuring import MEASURED, measure
from anyplay_adapters.readers.excerpts import excerpt
from anyplay_adapters.readers.syntax import syntax_error
from anyplay_adapters.runtime.composite import Resources
from anyplay_sessions.dialogue import ScoreItem
from anyplay_sessions.media import documents
from anyplay_sessions.parts import Code, Damaged, Media, Parts, Text

_JUDGED_CHARACTERS = 24_000


async def quality_of(resources: Resources, judge: Judge | None, part: Media | Code | Damaged) -> ScoreItem:
    """With no judge, code and documents get flags but no value."""
    if isinstance(part, Damaged):
        return ScoreItem(f"A damaged {part.modality.label}", 0.0, part.problem, ("broken",))
    if isinstance(part, Code):
        problem = syntax_error(part.text, part.language)
        item = await _judged(judge, "code", part.name or "Code", part.text)
        return (
            replace(item, flags=("broken",), reason=f"It does not parse: {problem}. {item.reason}") if problem else item
        )
    if part.modality in MEASURED:
        return await measure(resources, part)
    text = await asyncio.to_thread(documents.as_text, resources.files.existing(part.file))
    return (
        await _judged(judge, "document", part.name, text)
        if text.strip()
        else ScoreItem(part.name, None, "It has no text.")
    )


async def quality_items(resources: Resources, judge: Judge | None, parts: Parts) -> list[ScoreItem]:
    prose = "\n\n".join(part.text.strip() for part in parts if isinstance(part, Text)).strip()
    items = [await _judged(judge, "text", "Text", prose)] if prose else []
    return items + [
        await quality_of(resources, judge, part) for part in parts if isinstance(part, Media | Code | Damaged)
    ]


async def _judged(judge: Judge | None, kind: str, label: str, text: str) -> ScoreItem:
    if judge is None:
        return ScoreItem(label, None, "It needs a judge.")
    verdict = await judge.quality(kind, excerpt(text, "", _JUDGED_CHARACTERS))
    cut = f" Only its first {_JUDGED_CHARACTERS:,} characters were judged." * (len(text) > _JUDGED_CHARACTERS)
    return ScoreItem(label, round(verdict.value, 4), verdict.reason + cut, mark="".join(judge.marks(f"gq_{kind}")))
