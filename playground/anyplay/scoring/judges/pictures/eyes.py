"""The small questions that the local judge puts to its models. Every answer is remembered."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from anyplay.scoring.judges.pictures.scene import Thing, hot_spots, rounded
from anyplay.scoring.models import LANGUAGE, VISION
from anyplay_adapters import protocol
from anyplay_adapters.runtime.calls import FewShotPrompt, ModelCaller, chat_message
from anyplay_sessions.dialogue import Box

_KINDS = FewShotPrompt(
    "Say whether the first thing can rightly be called the second. Answer Yes or No.",
    [
        ("poodle: animal", "Yes"),
        ("goat: sheep", "No"),
        ("sofa: couch", "Yes"),
        ("lemon: vegetable", "No"),
        ("tram: vehicle", "Yes"),
        ("plate: fork", "No"),
        ("circle: dot", "Yes"),
        ("square: ball", "No"),
        ("nurse: person", "Yes"),
        ("truck: train", "No"),
    ],
)


def indefinite(noun: str) -> str:
    return f"an {noun}" if noun[:1] in "aeiou" else f"a {noun}"


def is_there(words: str) -> str:
    return f"Is there {indefinite(words)} in the picture?"


class Eyes:
    """Asks about one picture. `large` is the user's own vision model, which takes questions on all of it."""

    def __init__(self, models: ModelCaller, path: Path, large: str = "") -> None:
        self._models, self.path, self.large = models, path, large

    async def answer(self, question: str, box: Box | None = None) -> str:
        if self.large and box is None:
            return await self._ask_large(f"{question} Answer in a word or two.")
        return str(await self._call("answer", box=box or (), question=question))

    async def chance(self, question: str, box: Box | None = None, earlier: "Eyes | None" = None) -> float:
        """Of Yes. Only a large model can be shown an `earlier` picture too."""
        if self.large and box is None:
            said = await self._ask_large(f"{question} Answer yes, no or unsure.", earlier)
            return {"yes": 1.0, "no": 0.0}.get((re.findall(r"[a-z]+", said) or [""])[0], 0.5)
        return (await self.weigh(question, ("yes", "no"), box))[0]

    async def weigh(self, question: str, options: Sequence[str], box: Box | None = None) -> list[float]:
        return list(await self._call("weigh", box=box or (), question=question, options=options))

    async def match(self, text: str, box: Box | None = None) -> float:
        """The log-odds that the text describes what is seen."""
        return float(await self._call("match", box=box or (), text=text))

    async def detected(self) -> list[tuple[Thing, float]]:
        """The everyday things that may be in a photo, each with its probability."""
        found = await self._call("detect")
        return [
            (Thing(rounded(left, top, right, bottom), (right - left) * (bottom - top), name=name), chance)
            for name, chance, (left, top, right, bottom) in zip(*found.values(), strict=True)
        ]

    async def spotted(self, words: str) -> list[Thing]:
        """Roughly where anything that can be named is, given that it is there."""
        return hot_spots(await self._call("locate", words=words))

    async def is_kind_of(self, name: str, noun: str) -> bool:
        if noun in (name, f"{name}s") or name.endswith(f" {noun}"):
            return True
        return (await self._models.choose(LANGUAGE, _KINDS.about(f"{name}: {noun}"), ["Yes", "No"]))[0] > 0.8

    async def _ask_large(self, question: str, earlier: "Eyes | None" = None) -> str:
        pictures = [protocol.Part("image", path=str(each.path)) for each in (earlier, self) if each]
        return (await self._models.read(self.large, [chat_message("user", question, *pictures)], None)).lower()

    async def _call(self, action: str, **arguments: Any) -> Any:
        question = [action, self.path.name, arguments]  # a stored file is named by its content
        arguments = {"path": str(self.path), **arguments}
        return await self._models.remembered(VISION, question, lambda: self._models.call(VISION, action, arguments))
