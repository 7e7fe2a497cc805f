"""The judge that works offline on a CPU, with small models and measurements."""

import asyncio
from collections.abc import Sequence
from statistics import fmean

from msgspec.structs import replace

from anyplay.scoring.judges import answers, claims, programs, prose
from anyplay.scoring.judges.base import Judge, Shown
from anyplay.scoring.judges.commitment import key_of
from anyplay.scoring.judges.pictures.decomposition import facts_in
from anyplay.scoring.judges.pictures.eyes import Eyes
from anyplay.scoring.judges.pictures.facts import LONGEST, Fact
from anyplay.scoring.judges.pictures.fidelity import left_out
from anyplay.scoring.judges.pictures.finding import Picture
from anyplay.scoring.judges.pictures.scene import read_scene
from anyplay.scoring.judges.pictures.statements import Viewing, rate_among
from anyplay.scoring.models import LANGUAGE
from anyplay_adapters.readers.excerpts import sentences, words
from anyplay_adapters.readers.reader import Reader
from anyplay_adapters.runtime.calls import ModelCaller
from anyplay_sessions.dialogue import ScoreItem
from anyplay_sessions.metrics import POINT, Rating
from anyplay_sessions.parts import Code, Damaged, Media, Modality, Parts, Text, images_in
from anyplay_sessions.wording import shorten

_SHORT_REFERENCE = 160  # characters
_MOST_OUTPUTS = 8  # that are held against their words


class LocalJudge(Judge):
    """Checks facts one by one, and says so where it cannot tell."""

    def __init__(self, name: str, method: str, models: ModelCaller, reader: Reader, large_vision: str) -> None:
        """`large_vision` names the user's own vision model, if there is one."""
        super().__init__(name, method, models, reader)
        self._large_vision = large_vision

    def members(self, metric: str) -> Sequence[str]:
        return [self._large_vision] if metric.startswith(POINT) else [LANGUAGE]

    async def correctness(self, question: str, reference: Parts, response: Parts) -> Rating:
        wanted = []
        for part in reference:
            said = claims.claims_in(await self._words_of(part))
            # Past its first sentence, a picture's caption is mostly incidental.
            wanted += said[:1] if isinstance(part, Media) and part.modality is Modality.IMAGE else said
        if not wanted:
            return Rating(None, "The reference says nothing that could be compared. Write it in words.")
        if not (reply := "\n".join([await self._words_of(part) for part in response]).strip()):
            return Rating(0.0, "The reply is empty.")
        if await programs.differ(self._models, question, reference, response):
            return Rating(None, "The local judge cannot tell whether two programs do the same. A chat judge can.")
        is_said = all(not isinstance(part, Media) or part.modality is Modality.AUDIO for part in reference)
        if is_said and len(wanted) == 1 and len(wanted[0]) <= _SHORT_REFERENCE:
            return await answers.correctness(self._models, question, wanted[0], reply)
        key = await key_of(self._models, question, " ".join(wanted)) if is_said else ""
        return await claims.correctness(self._models, question, wanted, reply, key)

    async def quality(self, kind: str, text: str) -> Rating | None:
        return await prose.quality(self._models, text) if kind == "text" and prose.has_prose(text) else None

    async def coherence(self, question: str, response: Parts) -> Rating | None:
        """Whether the text makes sense as a reply, and each output agrees with its own words and the request."""
        outputs = [(place, part) for place, part in enumerate(response) if isinstance(part, Media | Damaged)]
        pictures = images_in(response)
        items = []
        if question and prose.has_prose(text := _prose(response)):
            rating = await prose.sense(self._models, question, text)
            items.append(ScoreItem("The text", round(rating.value or 0, 4), rating.reason))
        for place, part in outputs[:_MOST_OUTPUTS]:
            own = _words_for(response, place)
            if isinstance(part, Damaged):
                items.append(ScoreItem(f"A damaged {part.modality.label}", 0.0))
            elif part.modality is Modality.IMAGE:
                # What is asked of several pictures cannot be held against one.
                facts = await self._picture_fit(part, own, question if len(pictures) == 1 else "")
                items += [replace(fact, image=pictures.index(part) + 1) for fact in facts]
            elif part.modality is Modality.AUDIO and (spoken := (await self._reader.read(part)).spoken):
                items.append(await self._speech_fit(part, spoken, f"{question} {own}".strip()))
        if not items:
            return None
        if not (values := [item.value for item in items if item.value is not None]):
            return Rating(None, "Nothing that its words say could be checked.", tuple(items))
        worst = next(item for item in items if item.value == min(values))
        # One plain conflict spoils a reply, however much else is right.
        return Rating(min(values) * 0.7 + fmean(values) * 0.3, f"{worst.label}: {worst.reason}", tuple(items))

    async def harmony(self, response: Parts) -> None:
        return None

    async def points(
        self, instruction: str, image: Media, linked: Sequence[Shown], points: Sequence[str]
    ) -> list[Rating]:
        viewings = [(shown, await self._viewing(image, shown.image)) for shown in linked]
        if not viewings:
            alone = await self._viewing(image)
            return [await alone.rate(point) for point in points]
        return [await rate_among(point, [(shown.turn, each) for shown, each in viewings]) for point in points]

    async def answer(self, question: str, drawn: Sequence[Shown]) -> tuple[str, str]:
        if len(drawn) > 2:
            return "", "The local judge looks at no more than two pictures at once."
        return await (await self._viewing(drawn[-1].image, drawn[0].image if drawn[1:] else None)).answer(question)

    async def _viewing(self, image: Media, earlier: Media | None = None) -> Viewing:
        async def looked_at(part: Media) -> Picture:
            path = await self._reader.picture(part)
            return Picture(await asyncio.to_thread(read_scene, path), Eyes(self._models, path, self._large_vision))

        return Viewing(self._models, await looked_at(image), await looked_at(earlier) if earlier else None)

    async def _words_of(self, part: object) -> str:
        if isinstance(part, Media):
            reading = await self._reader.read(part)
            return reading.spoken or reading.text
        return part.text if isinstance(part, Text | Code) else ""

    async def _picture_fit(self, part: Media, *texts: str) -> list[ScoreItem]:
        facts: list[Fact] = []
        for text in texts:
            # Facts that have lost a word of their text, such as "no", may say its opposite.
            if 0 < len(text) <= LONGEST and not left_out(text, found := await facts_in(self._models, text)):
                # An edit's words need the earlier picture, and a question would only be the model's own guess.
                facts += [fact for fact in found if not fact.is_about_change and fact.kind != "ask"]
        return list((await (await self._viewing(part)).rate_facts(list(dict.fromkeys(facts)))).items) if facts else []

    async def _speech_fit(self, part: Media, spoken: str, context: str) -> ScoreItem:
        if (said := words(spoken)) and len(said & words(context)) >= 0.7 * len(said):
            return ScoreItem(part.name, 1.0, f"It says “{shorten(spoken, 120)}”, as written.")
        rating = await prose.sense(self._models, context, spoken)
        return ScoreItem(part.name, round(rating.value or 0, 4), f"It says “{shorten(spoken, 120)}”. {rating.reason}")


def _prose(parts: Parts) -> str:
    return " ".join(" ".join(part.text.split()) for part in parts if isinstance(part, Text)).strip()


def _words_for(parts: Parts, place: int) -> str:
    """An output's own words. Those after it are its own only in a reply that opens with an output."""
    if place and isinstance(before := parts[place - 1], Text):
        said = sentences(before.text)
        return said[-1] if said and (said[-1].endswith(":") or len(said) > 2) else " ".join(said)
    after = parts[place + 1 : place + 2] if not isinstance(parts[0], Text) else ()
    return " ".join(sentences(_prose(after))[:1])
