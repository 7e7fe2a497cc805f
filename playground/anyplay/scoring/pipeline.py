"""Scores one reply with everything that takes time, the quickest first."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from statistics import fmean

from msgspec.structs import replace

from anyplay.scoring import grid
from anyplay.scoring.drift import drift_between
from anyplay.scoring.instant import choice_scores
from anyplay.scoring.judges.base import Judge, Rating
from anyplay.scoring.quality import quality_items
from anyplay.scoring.subject import Subject
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.runtime.composite import Resources
from anyplay_adapters.runtime.json_replies import Unreadable
from anyplay_sessions.dialogue import DYNAMIC, OWN_JUDGE, OWN_REFERENCE, Score, ScoreItem
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.media import images
from anyplay_sessions.metrics import POINT, WITHOUT_EXPECTATION
from anyplay_sessions.parts import Reasoning, Text

_Work = Callable[[], Awaitable[list[Score]]]
_GRID_POINTS = ("A grid is found", "The filled cells are right", "The red cells are right", "The green cells are right")


class Pipeline:
    def __init__(self, subject: Subject, resources: Resources, judge: Judge | None, authors: Collection[str]) -> None:
        """`authors` are the models that made the reply."""
        self._subject, self._resources, self._judge, self._authors = subject, resources, judge, authors
        self._expectation = subject.turn.expectation
        self._parts = tuple(
            part
            for part in subject.reply.parts
            if not isinstance(part, Reasoning) and not (isinstance(part, Text) and not part.text.strip())
        )

    async def scores(self) -> AsyncIterator[list[Score]]:
        expectation, judge = self._expectation, self._judge
        current = self._subject.turn.scores[self._subject.reply.id].get("gq")
        if not (current and current.judge and current.value is not None):
            yield await self._attempt(["gq"], None, lambda: self._quality(None))
        if expectation.grid:
            yield await self._attempt(["grid", "grid_corrected"], None, self._grid)
        if self._subject.image:
            yield await self._attempt(["drift"], None, self._drift)
        if judge is None:
            return
        if not expectation.points_alone:
            async for scores in self._meaning(judge):
                yield scores
        if expectation.points and not expectation.grid:  # as upstream, the detector replaces the judge
            names = [f"{POINT}{number}" for number in range(1, len(expectation.points) + 1)]
            yield await self._attempt(names, judge, lambda: self._points(judge, names))

    async def _meaning(self, judge: Judge) -> AsyncIterator[list[Score]]:
        expectation, question, parts = self._expectation, self._subject.question, self._parts
        if expectation.reference:
            yield await self._verdict("sc", lambda: judge.correctness(question, expectation.reference, parts))
        if DYNAMIC in expectation.answer:
            yield await self._attempt(["mcq", "mcq_corrected"], judge, lambda: self._dynamic(judge))
        yield await self._attempt(["gq"], judge, lambda: self._quality(judge))
        yield await self._verdict("hc", lambda: judge.coherence(question, parts))
        yield await self._verdict("sh", lambda: judge.harmony(parts))

    async def _attempt(self, metrics: Sequence[str], judge: Judge | None, work: _Work) -> list[Score]:
        """A failure is never a 0. Each score is stamped with its judge and with what it depends on."""
        try:
            scores = await work()
        except Exception as error:  # a stored file can fail in any decoder's own way
            why = str(error) if isinstance(error, AnyplayError | ModelError) else f"{type(error).__name__}: {error}"
            raw = error.raw if isinstance(error, Unreadable) else ""
            scores = [Score(metric, None, "", why_none=why, raw=raw) for metric in metrics]
        stamped, written_by_it = [], self._expectation.written_by(self._subject.reply.run.model)
        for score in scores:
            marks = score.marks + (OWN_REFERENCE,) * (score.metric in written_by_it)
            if judge and score.value is not None:
                own = any(member in self._authors for member in judge.members(score.metric))
                marks += judge.marks(score.metric.rstrip("0123456789")) + (OWN_JUDGE,) * own
            stamped.append(
                replace(
                    score,
                    value=None if score.value is None else round(min(1.0, max(0.0, score.value)), 4),
                    scorer="judge/1" if judge else "signal/1",
                    expectation_version=None
                    if score.metric in WITHOUT_EXPECTATION
                    else self._subject.turn.expectation_version,
                    judge=judge.name if judge else "",
                    method=judge.method if judge else "",
                    marks=marks,
                )
            )
        return stamped

    async def _verdict(self, metric: str, ask: Callable[[], Awaitable[Rating]]) -> list[Score]:
        async def work() -> list[Score]:
            verdict = await ask() if self._parts else Rating(0.0, "The reply is empty.")
            return [Score(metric, verdict.value, "", explanation=verdict.reason, items=verdict.items)]

        return await self._attempt([metric], self._judge, work)

    async def _quality(self, judge: Judge | None) -> list[Score]:
        items = await quality_items(self._resources, judge, self._parts)
        values = [item.value for item in items if item.value is not None]
        if not values and not any(item.flags for item in items):
            return [Score("gq", 0.0, "", explanation="The reply is empty.")] if judge and not items else []
        marks = tuple(dict.fromkeys(item.mark for item in items if item.mark))
        marks += ("media only",) * (judge is None and len(values) < len(items))
        explanation = f"The mean over {len(values)} of its {len(items)} parts." * (len(values) < len(items))
        why = "" if values else "None of its parts can be measured without a judge."
        return [Score("gq", fmean(values) if values else None, "", None, why, "", explanation, "", tuple(items), marks)]

    async def _drift(self) -> list[Score]:
        if not (before := self._subject.edited()) or not (after := self._subject.image):
            return []
        paths = [self._resources.files.existing(image.file) for image in (before.image, after)]
        value = await asyncio.to_thread(drift_between, *paths)
        return [Score("drift", value, "", explanation=f"From {before.legend}.")]

    async def _grid(self) -> list[Score]:
        image, truth, scores = self._subject.image, self._expectation.grid, []
        picture = await asyncio.to_thread(images.upright, self._resources.files.existing(image.file)) if image else None
        for metric, read in (("grid", grid.official_cells), ("grid_corrected", grid.corrected_cells)):
            cells = await asyncio.to_thread(read, picture) if picture else None
            met = grid.points(cells, truth, len(self._expectation.points) or 4, official=metric == "grid")
            items = tuple(ScoreItem(label, float(each)) for label, each in zip(_GRID_POINTS, met, strict=False))
            reason = f"Read {_rows(cells) if cells else 'no grid'}; wanted {_rows(truth)}."
            scores.append(Score(metric, fmean(met), "", explanation=reason, items=items))
        return scores

    async def _dynamic(self, judge: Judge) -> list[Score]:
        letters, reason = await judge.answer(self._subject.question, self._subject.drawn())
        fixed = self._expectation.answer.partition(DYNAMIC)[0]
        answer = "".join(sorted(set(letters + fixed) & set("ABCDEFG")))
        scores = choice_scores(answer, self._subject.reply, None)
        return [
            replace(s, explanation=f"The judge makes the answer {answer}. {reason} {s.explanation}") for s in scores
        ]

    async def _points(self, judge: Judge, names: Sequence[str]) -> list[Score]:
        points, image = self._expectation.points, self._subject.image
        if image:
            instruction = "" if self._expectation.points_alone else self._subject.question
            verdicts = await judge.points(instruction, image, self._subject.linked(), points)
        else:
            verdicts = [Rating(0.0, "The reply has no image.")] * len(points)
        return [
            Score(name, verdict.value, "", explanation=f"“{point}” {verdict.reason}")
            for name, point, verdict in zip(names, points, verdicts, strict=True)
        ]


def _rows(cells: str) -> str:
    return "/".join(cells[start : start + 3] for start in (0, 3, 6))
