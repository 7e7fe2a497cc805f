"""Puts the known cases to a judge as the metrics would, and marks what it says."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from anyplay.scoring.exam.cases import (
    BADLY_WRITTEN,
    GOOD,
    DynamicQuestion,
    Picture,
    SampleReply,
    TrickyAnswer,
    known_cases,
)
from anyplay.scoring.exam.drawing import draw
from anyplay.scoring.exam.results import Marked
from anyplay.scoring.judges.base import Judge, Shown
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.metrics import Rating
from anyplay_sessions.parts import Media, Parts, Text
from anyplay_sessions.store.files import MediaFiles

_POINT_MET, _ACCEPTED = 0.8, 0.5
_EARLIER = "the model's image in turn 1"

Finding = tuple[bool | None, str]  # whether the judge was right, and its reason


@dataclass(frozen=True)
class Task:
    """One call of the judge, which settles one case or several."""

    cases: Sequence[tuple[str, str, str]]  # each one's kind, sort and wording
    ask: Callable[[], Awaitable[list[Finding]]]

    def marked(self, findings: Sequence[Finding]) -> list[Marked]:
        return [Marked(*case, *finding) for case, finding in zip(self.cases, findings, strict=True)]


class Examiner:
    """Makes the tasks of each section for one judge. `files` is where that judge reads pictures."""

    def __init__(self, judge: Judge, files: MediaFiles) -> None:
        self._judge, self._files = judge, files

    def tasks(self) -> dict[str, list[Task]]:
        known = known_cases()
        fluent = [reply for reply in known.replies if reply.kind not in BADLY_WRITTEN]
        written = [reply for reply in known.replies if reply.kind in (GOOD, *BADLY_WRITTEN)]
        return {
            "points": [
                Task([(s.kind, picture.sort, s.text) for s in picture.statements], partial(self._points, picture))
                for picture in known.pictures
            ],
            "dynamic": [
                Task([("", picture.sort, question.text)], partial(self._dynamic, picture, question))
                for picture in known.pictures
                for question in picture.questions
            ],
            "answers": [
                Task([(each.kind, "", f"{each.question} {each.response}")], partial(self._answer, each))
                for each in known.answers
            ],
            "coherence": [Task([(each.kind, "", each.text)], partial(self._coherence, each)) for each in fluent],
            "quality": [Task([(each.kind, "", each.text)], partial(self._quality, each)) for each in written],
        }

    async def _points(self, picture: Picture) -> list[Finding]:
        linked = [Shown(_EARLIER, await self._image(picture.earlier))] if picture.earlier else []
        points = [statement.text for statement in picture.statements]
        # With no instruction, as that would tell the judge what to expect.
        ratings = await self._judge.points("", await self._image(picture.recipe), linked, points)
        pairs = zip(ratings, picture.statements, strict=True)
        return [_finding(rating, _POINT_MET, statement.true) for rating, statement in pairs]

    async def _dynamic(self, picture: Picture, question: DynamicQuestion) -> list[Finding]:
        letters, reason = await self._judge.answer(question.text, [Shown(_EARLIER, await self._image(picture.recipe))])
        return [(set(letters) == set(question.answer) if letters else None, reason)]

    async def _answer(self, answer: TrickyAnswer) -> list[Finding]:
        rating = await self._judge.correctness(answer.question, (Text(answer.reference),), (Text(answer.response),))
        return [_finding(rating, _ACCEPTED, answer.acceptable)]

    async def _coherence(self, reply: SampleReply) -> list[Finding]:
        parts: Parts = (Text(reply.text), await self._image(reply.recipe)) if reply.recipe else (Text(reply.text),)
        return [_finding(await self._judge.coherence(reply.question, parts), _ACCEPTED, reply.kind == GOOD)]

    async def _quality(self, reply: SampleReply) -> list[Finding]:
        return [_finding(await self._judge.quality("text", reply.text), _ACCEPTED, reply.kind == GOOD)]

    async def _image(self, recipe: str) -> Media:
        def store() -> Media:
            with tempfile.TemporaryDirectory() as folder:
                draw(recipe).save(path := Path(folder, "picture.png"), compress_level=1)
                image = take_in(self._files, path)
            assert isinstance(image, Media)
            return image

        return await asyncio.to_thread(store)


def _finding(rating: Rating | None, pass_mark: float, deserves_to_pass: bool) -> Finding:
    if rating is None:
        return None, "It found nothing to measure."
    if rating.value is None:
        return None, rating.reason
    return (round(rating.value, 4) >= pass_mark) == deserves_to_pass, rating.reason
