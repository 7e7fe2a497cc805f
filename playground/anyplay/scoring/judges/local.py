"""The judge that works offline on a CPU. Each verdict is a probability that a small model gives."""

import asyncio
import json
import math
import re
from collections.abc import Sequence
from functools import partial
from statistics import fmean

from anyplay.scoring.judges import entailment, examples
from anyplay.scoring.judges.base import Judge, Shown
from anyplay.scoring.models import ENTAILMENT, LANGUAGE, MATCHER, VISION
from anyplay.scoring.options import options_in, stem_of
from anyplay.scoring.signal.drift import drift_between
from anyplay_adapters import protocol
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.readers.excerpts import pieces, sentences, words
from anyplay_adapters.runtime.calls import chat_message
from anyplay_sessions.dialogue import ScoreItem
from anyplay_sessions.metrics import POINT, Rating
from anyplay_sessions.parts import Code, Damaged, Media, Modality, Parts, Text, modality_of
from anyplay_sessions.wording import shorten

_STRETCH_CHARACTERS = 500
_STRETCHES = 3
_EVEN_ODDS, _ODDS_SCALE = -4.0, 2.0
_EMPTY_WORDS = words("here s sure certainly go ok okay done image picture video result asked requested created made")
_SEEN = (Modality.IMAGE, Modality.VIDEO, Modality.THREE_D)
_SAMENESS = re.compile(
    r"(?i)\b(same|unchanged|unaltered|consistent|identical|remains?|preserv\w+|retain\w*|keeps?|kept)\b"
)
_SEVERAL = re.compile(r"(?i)all that apply|select all|one or more|multi-?select|multiple (answers|options)")
_PREAMBLE = re.compile(r"(?i)^.{0,40}\b(here is|here's|here are|this is|(image|picture) (shows|contains|depicts))\s+")


class LocalJudge(Judge):
    """Rates with entailment, image matching and a small model's chance of Yes."""

    def members(self, metric: str) -> Sequence[str]:
        if metric.startswith(POINT):
            return [VISION]
        return [LANGUAGE] if metric in ("gq", "hc", "sh") else []

    async def correctness(self, question: str, reference: Parts, response: Parts) -> Rating:
        claims, text = [], []
        for part in reference:
            if isinstance(part, Text | Code):
                claims += entailment.claims_in(part.text)
            elif isinstance(part, Media):
                claims += await self._gist(part)
        for part in response:
            if isinstance(part, Text | Code):
                text.append(part.text)
            elif isinstance(part, Media):
                text.append((await self._reader.read(part)).text)
        if not claims:
            raise ModelError("The reference says nothing that could be compared. Write it in words.")
        return await entailment.correctness(partial(self._models.entail, ENTAILMENT), question, claims, "\n".join(text))

    async def quality(self, kind: str, text: str) -> Rating:
        return await self._passes(examples.QUALITY[kind], text)

    async def coherence(self, question: str, response: Parts) -> Rating:
        """The flow of the text, and how well each output fits the words that lead to it."""
        prose = _prose(response)
        items = []
        for index, part in enumerate(response):
            if isinstance(part, Media | Damaged):
                items.append(await self._fit(part, _words_for(response, index) or question))
        flow = (
            await self._passes(examples.FLOW, prose or await self.captioned(response)) if prose or not items else None
        )
        fits = [item.value or 0 for item in items]
        values = [*([flow.value or 0] if flow else []), *([(fmean(fits) + min(fits)) / 2] if fits else [])]
        reason = f"{flow.reason if flow else ''} {'Each output was held against its words.' if items else ''}".strip()
        return Rating(math.prod(values) ** (1 / len(values)), reason, tuple(items))

    async def harmony(self, response: Parts) -> Rating:
        return await self._passes(examples.HARMONY, _prose(response) or await self.captioned(response))

    async def points(
        self, instruction: str, image: Media, linked: Sequence[Shown], points: Sequence[str]
    ) -> list[Rating]:
        verdicts = []
        for point in points:
            if linked and _SAMENESS.search(point):  # a small vision model cannot compare two pictures
                paths = [await self._reader.picture(each) for each in (linked[-1].image, image)]
                moved = await asyncio.to_thread(drift_between, *paths)
                verdicts.append(
                    Rating(1 - moved, f"Taken from the whole image's drift of {moved:.2f} from: {linked[-1].legend}")
                )
            else:
                verdicts.append(await self._meets(image, point))
        return verdicts

    async def answer(self, question: str, drawn: Sequence[Shown]) -> tuple[str, str]:
        options = options_in(question)
        if len(options) < 2:
            raise ModelError(
                "The local judge finds no options such as “A. …” in the question. Use a chat model as judge."
            )
        stem = (sentences(stem_of(question)) or [""])[-1][-120:]
        letters = sorted(options)
        texts = [text for letter in letters for text in (options[letter], f"{stem} {options[letter]}")]
        both = await self._log_odds(drawn[-1].image, texts)
        odds = {letter: fmean(both[2 * index : 2 * index + 2]) for index, letter in enumerate(letters)}
        least = max(odds.values()) - (_ODDS_SCALE if _SEVERAL.search(question) else 0)
        shown = ", ".join(f"{letter} {value:.1f}" for letter, value in odds.items())
        reason = f"{MATCHER}'s log-odds: {shown}.{' Only the last image was looked at.' if len(drawn) > 1 else ''}"
        return "".join(letter for letter in letters if odds[letter] >= least), reason

    async def _gist(self, part: Media) -> list[str]:
        """What a reference's output claims. Past its first sentence, a picture's caption is mostly incidental."""
        claims = entailment.claims_in((await self._reader.read(part)).text)
        return claims[:1] if part.modality is Modality.IMAGE else claims

    async def _passes(self, test: examples.YesNoQuestion, text: str) -> Rating:
        stretches = pieces(text.strip(), _STRETCH_CHARACTERS)
        if not stretches:
            return Rating(0.0, "It is empty.")
        last = len(stretches) - 1
        chosen = dict.fromkeys(round(step * last / (_STRETCHES - 1)) for step in range(_STRETCHES))
        chances = [
            (await self._models.choose(LANGUAGE, test.about(stretches[at].strip()), ["Yes", "No"]))[0] for at in chosen
        ]
        reason = f"“{test.question}” Chance of Yes: {fmean(chances):.2f}."
        if len(chosen) <= last:
            reason += f" Its start, middle and end were read: {len(chosen)} of {len(stretches)} stretches."
        return Rating(fmean(chances), reason)

    async def _fit(self, part: Media | Damaged, lead: str) -> ScoreItem:
        if isinstance(part, Damaged):
            return ScoreItem(f"A damaged {part.modality.label}", 0.0)
        claim = shorten(_PREAMBLE.sub("", lead).strip(" :"), 240)
        if part.modality in _SEEN:
            chance = await self._matches(part, claim)
        else:
            caption = shorten((await self._reader.read(part)).text, 600)
            chance = 1 - (await self._models.entail(ENTAILMENT, [(f"The {modality_of(part)}: {caption}", claim)]))[0][1]
        return ScoreItem(part.name, round(chance, 4), f"Held against “{claim}”.")

    async def _log_odds(self, part: Media, texts: Sequence[str]) -> list[float]:
        arguments = {"path": str(await self._reader.picture(part)), "texts": texts}
        question = ["match", part.file, texts]
        return list(
            await self._models.remembered(MATCHER, question, lambda: self._models.call(MATCHER, "match", arguments))
        )

    async def _matches(self, part: Media, claim: str) -> float:
        """SigLIP was trained among thousands of wrong captions, so its own probabilities are far too low."""
        (odds,) = await self._log_odds(part, [claim])
        return 1 / (1 + math.exp(-(odds - _EVEN_ODDS) / _ODDS_SCALE))

    async def _meets(self, image: Media, point: str) -> Rating:
        """The vision model says Yes too readily, but unlike SigLIP it can read a point that is no caption."""
        picture = protocol.Part("image", path=str(await self._reader.picture(image)))
        ask = chat_message("user", f"Is this true of the image? {json.dumps(point)} Answer yes or no.", picture)
        yes, _ = await self._models.choose(VISION, [ask], ["Yes", "No"])
        match = await self._matches(image, _PREAMBLE.sub("", point).strip(" ."))
        return Rating((yes + 2 * match) / 3, f"{VISION}'s chance of Yes: {yes:.2f}. {MATCHER}'s match: {match:.2f}.")


def _prose(parts: Parts) -> str:
    return " ".join(" ".join(part.text.split()) for part in parts if isinstance(part, Text)).strip()


def _words_for(parts: Parts, index: int) -> str:
    """The last sentence ahead of an output, or else the first one after it, unless that says nothing of its own."""
    sentence = [*sentences(_prose(parts[:index]))[-1:], *sentences(_prose(parts[index:]))[:1], ""][0]
    return sentence if words(sentence) - _EMPTY_WORDS else ""
