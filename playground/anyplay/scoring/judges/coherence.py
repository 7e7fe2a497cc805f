"""The local judge's HC: whether the text makes sense as a reply, and each output agrees with its words."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from anyplay.scoring.judges import prose
from anyplay.scoring.judges.pictures.facts import Fact
from anyplay.scoring.judges.pictures.finding import Picture
from anyplay.scoring.judges.pictures.statements import Viewing
from anyplay.scoring.judges.pictures.subjects import is_caption, subjects_of
from anyplay_adapters.readers.excerpts import sentences, words
from anyplay_adapters.readers.reader import Reader
from anyplay_adapters.runtime.calls import ModelCaller
from anyplay_sessions.dialogue import ScoreItem
from anyplay_sessions.metrics import Rating
from anyplay_sessions.parts import Damaged, Media, Modality, Parts, Text, images_in
from anyplay_sessions.wording import shorten

_MOST_OUTPUTS = 8  # that are held against their words
_SENSIBLE = 0.5  # from here on, the text is no fault in itself
_SEEN = (Modality.IMAGE, Modality.VIDEO)


class Coherence:
    """Holds a reply's text against the request, and each of its outputs against its own words and the request."""

    def __init__(self, models: ModelCaller, reader: Reader, look_at: Callable[[Path], Awaitable[Picture]]) -> None:
        self._models, self._reader, self._look_at = models, reader, look_at

    async def rate(self, request: str, response: Parts) -> Rating | None:
        text, outputs = [], []
        if request and prose.has_prose(_prose(response)):
            rating = await prose.sense(self._models, request, _with_placeholders(response))
            text.append(ScoreItem("The text", round(rating.value or 0, 4), rating.reason))
        places = [place for place, part in enumerate(response) if isinstance(part, Media | Damaged)]
        for place in places[:_MOST_OUTPUTS]:
            outputs += await self._output_fit(request, response, place)
        if not (items := (*text, *outputs)):
            return None
        values = [item.value for item in items if item.value is not None]
        # Good words around an output that nobody could check say nothing of how the two fit.
        if places and all(item.value is None for item in outputs) and min(values, default=1) >= _SENSIBLE:
            return Rating(None, "None of its outputs could be checked against its words.", items)
        worst = next(item for item in items if item.value == min(values))
        # One plain conflict spoils a reply, however much else is right.
        return Rating(min(values) * 0.7 + fmean(values) * 0.3, f"{worst.label}: {worst.reason}", items)

    async def _output_fit(self, request: str, response: Parts, place: int) -> list[ScoreItem]:
        part, own = response[place], _words_for(response, place)
        if isinstance(part, Damaged):
            return [ScoreItem(f"A damaged {part.modality.label}", 0.0)]
        assert isinstance(part, Media)
        if part.modality is Modality.AUDIO and (spoken := (await self._reader.read(part)).spoken):
            return [await self._speech_fit(part, spoken, f"{request} {own}".strip())]
        seen = [each for each in response if isinstance(each, Media) and each.modality in _SEEN]
        # What is asked of several pictures cannot be held against one.
        if part not in seen or not (facts := await self._facts(own, request if len(seen) == 1 else "")):
            return []
        if part.modality is Modality.VIDEO:
            return await self._video_fit(part, facts)
        items = await self._checked(await self._reader.picture(part), facts)
        return [replace(item, image=images_in(response).index(part) + 1) for item in items]

    async def _facts(self, own: str, request: str) -> list[Fact]:
        texts = (own, request) if await is_caption(self._models, own) else (request,)
        return list(dict.fromkeys([fact for text in texts for fact in await subjects_of(self._models, text)]))

    async def _checked(self, path: Path, facts: Sequence[Fact]) -> Sequence[ScoreItem]:
        return (await Viewing(self._models, await self._look_at(path)).rate_facts(facts)).items

    async def _video_fit(self, part: Media, facts: Sequence[Fact]) -> list[ScoreItem]:
        frames = [await self._checked(path, facts) for path in await self._reader.stills(part)]
        return [over_frames(fact, items) for fact, items in zip(facts, zip(*frames, strict=True), strict=False)]

    async def _speech_fit(self, part: Media, spoken: str, context: str) -> ScoreItem:
        if (said := words(spoken)) and len(said & words(context)) >= 0.7 * len(said):
            return ScoreItem(part.name, 1.0, f"It says “{shorten(spoken, 120)}”, as written.")
        rating = await prose.sense(self._models, context, spoken)
        return ScoreItem(part.name, round(rating.value or 0, 4), f"It says “{shorten(spoken, 120)}”. {rating.reason}")


def over_frames(fact: Fact, items: Sequence[ScoreItem]) -> ScoreItem:
    """A fact need hold in only one frame of a video, and a denial must hold in all."""
    decisive = 0 if fact.denied else 1
    telling = next((item for value in (decisive, None) for item in items if item.value == value), items[0])
    is_general = telling.value == 1 - decisive
    frames = f"In all {len(items)} frames" if is_general else f"In frame {items.index(telling) + 1} of {len(items)}"
    return ScoreItem(telling.label, telling.value, f"{frames}: {telling.reason}")


def _prose(parts: Parts) -> str:
    return " ".join(" ".join(part.text.split()) for part in parts if isinstance(part, Text)).strip()


def _with_placeholders(parts: Parts) -> str:
    """Without them, the few words around a picture seem to ignore the request."""
    pieces = [
        f"[the {part.modality.label} is attached]" if isinstance(part, Media) else _prose((part,)) for part in parts
    ]
    return " ".join(filter(None, pieces))


def _words_for(parts: Parts, place: int) -> str:
    """An output's own words. Those after it are its own only in a reply that opens with an output."""
    if place and isinstance(before := parts[place - 1], Text):
        said = sentences(before.text)
        return said[-1] if said and (said[-1].endswith(":") or len(said) > 2) else " ".join(said)
    after = parts[place + 1 : place + 2] if not isinstance(parts[0], Text) else ()
    return " ".join(sentences(_prose(after))[:1])
