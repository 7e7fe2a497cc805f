"""The judge that works offline on a CPU, with small models and measurements."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from anyplay.scoring.judges import answers, choices, claims, programs, prose
from anyplay.scoring.judges.base import Judge, Shown
from anyplay.scoring.judges.coherence import Coherence
from anyplay.scoring.judges.commitment import key_of
from anyplay.scoring.judges.pictures.eyes import Eyes
from anyplay.scoring.judges.pictures.finding import Picture
from anyplay.scoring.judges.pictures.scene import read_scene
from anyplay.scoring.judges.pictures.statements import Viewing, rate_among
from anyplay.scoring.models import LANGUAGE
from anyplay_adapters.readers.reader import Reader
from anyplay_adapters.runtime.calls import ModelCaller
from anyplay_sessions.metrics import POINT, Rating
from anyplay_sessions.parts import Code, Media, Modality, Parts, Text

_SHORT_REFERENCE = 160  # characters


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
        return await Coherence(self._models, self.reader, self._picture).rate(question, response)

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

    async def choice(self, question: str, response: str) -> set[str] | None:
        return await choices.chosen(self._models, question, response)

    async def _viewing(self, image: Media, earlier: Media | None = None) -> Viewing:
        pictures = [await self._picture(await self.reader.picture(part)) for part in (image, earlier) if part]
        return Viewing(self._models, *pictures)

    async def _picture(self, path: Path) -> Picture:
        return Picture(await asyncio.to_thread(read_scene, path), Eyes(self._models, path, self._large_vision))

    async def _words_of(self, part: object) -> str:
        if isinstance(part, Media):
            reading = await self.reader.read(part)
            return reading.spoken or reading.text
        return part.text if isinstance(part, Text | Code) else ""
