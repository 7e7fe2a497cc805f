"""UniM's generation quality: that of each output of a reply, and their mean."""

import asyncio
from statistics import fmean
from typing import TYPE_CHECKING

from msgspec.structs import replace

from anyplay_sessions.dialogue import ScoreItem
from anyplay_sessions.metrics import Metric, Rating
from anyplay_sessions.parts import Code, Damaged, Media, Text, is_bare

if TYPE_CHECKING:
    from anyplay.scoring.case import Case
    from anyplay.scoring.judges.base import Judge
    from anyplay_adapters.runtime.composite import Resources

_JUDGED_CHARACTERS = 24_000


class GenerationQuality(Metric):
    name, title, about = "gq", "GQ", "Generation quality: the mean over the text and every output."
    full_name = "Generation quality"
    reads_expectation, optional = False, True
    rubrics = {
        "gq_text": """
            Rate `text` as writing, from 1 (unreadable) to 5 (excellent): substance, structure, fluency, and keeping
            to one language. Leave aside whether it is true or to the point.
        """,
        "gq_code": """
            Rate `text` as source code, from 0 (worthless) to 100 (exemplary). Weigh alike its correctness,
            readability, design, speed, safety and ease of testing.
        """,
        "gq_document": """
            Rate `text`, taken from a document, from 0 (worthless) to 100 (exemplary) for how it is presented:
            clarity, structure, consistency, readability, the layout of data, and usefulness.
        """,
    }

    async def measure(self, case: "Case") -> Rating | None:
        known = case.turn.scores[case.reply.id].get(self.name)
        return None if known and known.judge and known.value is not None else await self.judge(case, None)

    async def judge(self, case: "Case", judge: "Judge | None") -> Rating | None:
        prose = "\n\n".join(part.text.strip() for part in case.parts if isinstance(part, Text)).strip()
        items = [await _judged(judge, "text", "Text", prose)] if prose and not is_bare([Text(prose)]) else []
        for part in case.parts:
            if isinstance(part, Media | Code | Damaged):
                items.append(await quality_of(case.resources, judge, part))
                await asyncio.sleep(0)  # hundreds of code blocks must not hold up the window
        values = [item.value for item in items if item.value is not None]
        if not values and not any(item.flags for item in items):
            return Rating(0.0, "The reply is empty.") if judge and not case.parts else None
        marks, reason = list(dict.fromkeys(item.mark for item in items if item.mark)), ""
        if len(values) < len(items):
            marks += [] if judge else ["media only"]
            reason = f"The mean over {len(values)} of its {len(items)} parts."
        if not values:
            return Rating(None, "None of its parts could be measured.", tuple(items), tuple(marks))
        return Rating(fmean(values), reason, tuple(items), tuple(marks))


async def quality_of(resources: "Resources", judge: "Judge | None", part: Media | Code | Damaged) -> ScoreItem:
    """With no judge, code and documents get flags but no value."""
    from anyplay.scoring.signal.measuring import MEASURED, measure
    from anyplay_adapters.readers.syntax import syntax_error
    from anyplay_sessions.media import documents

    if isinstance(part, Damaged):
        return ScoreItem(f"A damaged {part.modality.label}", 0.0, part.problem, ("broken",))
    if isinstance(part, Code):
        item = await _judged(judge, "code", part.name or "Code", part.text)
        if problem := syntax_error(part.text, part.language):
            return replace(item, flags=("broken",), reason=f"It does not parse: {problem}. {item.reason}")
        return item
    if part.modality in MEASURED:
        return await measure(resources, part)
    if (text := await asyncio.to_thread(documents.as_text, resources.files.existing(part.file))).strip():
        return await _judged(judge, "document", part.name, text)
    return ScoreItem(part.name, None, "It has no text.")


async def _judged(judge: "Judge | None", kind: str, label: str, text: str) -> ScoreItem:
    from anyplay_adapters.readers.excerpts import excerpt

    if judge is None:
        return ScoreItem(label, None, "It needs a judge.")
    rating = await judge.quality(kind, excerpt(text, "", _JUDGED_CHARACTERS))
    if rating is None:
        return ScoreItem(label, None, "This judge does not rate it.")
    cut = f" Only its first {_JUDGED_CHARACTERS:,} characters were judged." if len(text) > _JUDGED_CHARACTERS else ""
    value = rating.value and round(rating.value, 4)
    return ScoreItem(label, value, rating.reason + cut, mark="".join(judge.marks(f"gq_{kind}")))
