"""Any chat model or server as the judge, asked with a rubric."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from anyplay.scoring.judges.base import Judge, Shown
from anyplay.scoring.judges.rubrics import DATA_ONLY, rubric
from anyplay_adapters import protocol
from anyplay_adapters.readers.reader import Reader
from anyplay_adapters.runtime.calls import ModelCaller, chat_message
from anyplay_adapters.runtime.json_replies import Unreadable, last_object, parsed, schema_of
from anyplay_sessions.metrics import Rating
from anyplay_sessions.parts import Media, Parts

_T = TypeVar("_T")
_FENCE, _CLOSING_TAG = re.compile(r"```\w*"), re.compile(r"</\w+>|<\|\w+\|>")
_Reason = Annotated[str, Meta(max_length=1999)]  # some builds of llama.cpp cannot parse a bound of 2000


class Level(Struct):
    score: Annotated[int, Meta(ge=1, le=5)] | None
    reason: _Reason = ""


class Percent(Struct):
    score: Annotated[int, Meta(ge=0, le=100)] | None
    reason: _Reason = ""


class PointScore(Struct):
    score: Annotated[int, Meta(ge=0, le=5)] | None
    reason: _Reason = ""


class PointScores(Struct):
    points: Annotated[list[PointScore], Meta(min_length=1, max_length=100)]


class Letters(Struct):
    letters: Annotated[list[Literal["A", "B", "C", "D", "E", "F", "G"]], Meta(max_length=7)]
    reason: _Reason = ""


class Chosen(Struct):
    letters: Annotated[list[Literal["A", "B", "C", "D", "E", "F", "G", "none"]], Meta(max_length=7)]
    reason: _Reason = ""


_WAY_OUT = "If you cannot tell from what you are given, make the score null or the letters empty, and say why."
_FORMS: dict[type, str] = {
    Level: '{"score": 1 to 5, "reason": "one sentence"}',
    Percent: '{"score": 0 to 100, "reason": "one sentence"}',
    PointScores: '{"points": [{"score": 0 to 5, "reason": "one sentence"}, … one for each point]}',
    Letters: '{"letters": ["A", …], "reason": "one sentence"}',
    Chosen: '{"letters": ["A", …] or ["none"], "reason": "one sentence"}',
}


def own_verdict(text: str, material: str, kind: type[_T], name: str) -> _T:
    """The JSON with which the judge's text ends, unless it only quotes that from the material."""
    verdict = parsed(text, kind, name)
    before, written, after = last_object(text)
    if re.search(r"\w", _CLOSING_TAG.sub("", after)):
        raise Unreadable(f"{name} went on after its verdict, so that may not be its last word.", text)
    if re.search(r"\w", _FENCE.sub("", before)) and _squeezed(written) in _squeezed(material):
        raise Unreadable(f"{name} ended with a quotation from what it judged, not with a verdict of its own.", text)
    return verdict


def _squeezed(text: str) -> str:
    """Without the spacing and escapes that differ between a text and its copy in JSON."""
    return re.sub(r"\\[nrt]|[\s\\]", "", text)


def _rating(score: int | None, lowest: int, highest: int, reason: str) -> Rating:
    if score is None:
        return Rating(None, reason or "The judge cannot tell.")
    return Rating((score - lowest) / (highest - lowest), f"{score} of {highest}. {reason}")


class ChatJudge(Judge):
    """Asks a chat model each question with its rubric."""

    def __init__(
        self, name: str, method: str, models: ModelCaller, reader: Reader, library_folder: Path, max_tokens: int
    ) -> None:
        super().__init__(name, method, models, reader)
        self._folder, self._max_tokens = library_folder, max_tokens

    async def correctness(self, question: str, reference: Parts, response: Parts) -> Rating:
        both = {"reference": await self.captioned(reference), "response": await self.captioned(response)}
        return await self.rate("sc", {"question": question, **both})

    async def quality(self, kind: str, text: str) -> Rating:
        if kind == "text":
            return await self.rate("gq_text", {"text": text})
        verdict = await self._ask(f"gq_{kind}", {"text": text}, Percent)
        return _rating(verdict.score, 0, 100, verdict.reason)

    async def coherence(self, question: str, response: Parts) -> Rating:
        return await self.rate("hc", {"response": await self.captioned(response)})

    async def harmony(self, response: Parts) -> Rating:
        return await self.rate("sh", {"response": await self.captioned(response)})

    async def points(
        self, instruction: str, image: Media, linked: Sequence[Shown], points: Sequence[str]
    ) -> list[Rating]:
        def one_each(verdict: PointScores) -> str:
            return "" if len(verdict.points) == len(points) else f"scored {len(verdict.points)} of {len(points)} points"

        shown = [*linked, Shown("The image to score", image)]
        verdict = await self._ask(
            "points", {"instruction": instruction, "points": points}, PointScores, shown, one_each
        )
        return [Rating(None if point.score is None else point.score / 5, point.reason) for point in verdict.points]

    async def answer(self, question: str, drawn: Sequence[Shown]) -> tuple[str, str]:
        verdict = await self._ask("dynamic", {"question": question}, Letters, drawn)
        return "".join(verdict.letters), verdict.reason

    async def choice(self, question: str, response: str) -> set[str] | None:
        verdict = await self._ask("choice", {"question": question, "response": response}, Chosen)
        return {letter for letter in verdict.letters if letter != "none"} if verdict.letters else None

    async def rate(self, rubric: str, material: dict[str, object]) -> Rating:
        verdict = await self._ask(rubric, material, Level)
        return _rating(verdict.score, 1, 5, verdict.reason)

    async def _ask(
        self,
        name: str,
        material: dict[str, object],
        kind: type[_T],
        shown: Sequence[Shown] = (),
        problem: Callable[[_T], str] = lambda verdict: "",
    ) -> _T:
        """Only a sound verdict is remembered, so that Retry asks again."""
        pictures = [protocol.Part("image", path=str(await self.reader.picture(each.image))) for each in shown]
        legends = (
            {"images": [f"Image {number}: {each.legend}" for number, each in enumerate(shown, 1)]} if shown else {}
        )
        instructions = f"{rubric(self._folder, name)}\n\n{DATA_ONLY} {_WAY_OUT} Reply with JSON alone: {_FORMS[kind]}"
        data = json.dumps(legends | material, ensure_ascii=False, indent=1)

        async def ask() -> object:
            history = [chat_message("system", instructions), chat_message("user", data, *pictures)]
            reply = await self._models.say_json(self.name, history, schema_of(kind), self._max_tokens)
            if reply.cut_off:
                limit = f"its limit of {self._max_tokens:,} tokens"
                raise Unreadable(
                    f"{self.name} reached {limit} before its verdict. Raise `judge_max_tokens`.", reply.text
                )
            verdict = own_verdict(reply.text, data, kind, self.name)
            if fault := problem(verdict):
                raise Unreadable(f"{self.name} {fault}.", msgspec.json.encode(verdict).decode())
            return msgspec.to_builtins(verdict)

        question = ["last word", instructions, data, [each.image.file for each in shown]]
        return msgspec.convert(await self._models.remembered(self.name, question, ask), kind)
