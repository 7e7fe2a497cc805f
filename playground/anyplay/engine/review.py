"""The queues of replies that the user rates one after another."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from msgspec.structs import replace

from anyplay.engine.engine import Engine
from anyplay.engine.history import Exchange
from anyplay_sessions.dialogue import OVERRIDE, Reply, Score, ScoreItem, Status, Turn, digest
from anyplay_sessions.formats.samples import paths_of
from anyplay_sessions.metrics import POINT, SAMPLE_SIZE, SAMPLED, TOP_POINT, USER_VERDICT, all_metrics
from anyplay_sessions.parts import Text, anonymous
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.run_marks import hidden_runs
from anyplay_sessions.verdicts import Verdict, deciding, ruling_on

QueueKind = Literal["unsure", "random"]
_PAGE = 16  # turns read between two breaths of the event loop


@dataclass(frozen=True, slots=True)
class Waiting:
    """A reply in a queue."""

    reply_id: str
    prompt_id: str
    run_id: str


@dataclass(frozen=True)
class _Step:
    """A rating or a skip, with what undoes it."""

    waiting: Waiting
    verdict: Verdict | None  # None for a skip
    before: tuple[Score, ...]


class ReviewQueue:
    """The replies that could not be told, or replies drawn at random, with the user's way through them."""

    def __init__(self, engine: Engine, kind: QueueKind) -> None:
        self.kind = kind
        self.waiting: deque[Waiting] = deque()
        self.marks: list[int] = []  # given so far to the points of the first waiting reply
        self.rated = Counter[str]()  # by run id; the random queue counts earlier sittings too
        self._library, self._scorer = engine.library, engine.scorer
        self._hidden = hidden_runs(engine.library)
        self._runs: set[str] = set()
        self._steps: list[_Step] = []

    async def fill(self, session_ids: Sequence[str], on_progress: Callable[[float], object] = lambda _: None) -> None:
        found = []
        for done, session_id in enumerate(session_ids):
            on_progress(done / len(session_ids))
            for turns in _pages(self._library, session_id):
                await asyncio.sleep(0)
                for turn in turns:
                    found += [Waiting(reply.id, turn.prompt.id, reply.run.id) for reply in self._sift(turn)]
        self.waiting = deque(_drawn(found, self.rated) if self.kind == "random" else found)

    def _sift(self, turn: Turn) -> Iterator[Reply]:
        """Those of its replies that belong in the queue. It counts the ones that were sampled before."""
        if self.kind == "random" and turn.expectation.picked_for_failing:  # no mean holds it
            return
        for reply in turn.counted().values():
            if reply.status is not Status.COMPLETE or reply.run.id in self._hidden or not deciding(turn, reply):
                continue
            self._runs.add(reply.run.id)
            if self.kind == "unsure":
                if (ruling := ruling_on(turn, reply)) and ruling.verdict is Verdict.UNSURE:
                    yield reply
            elif (own := turn.scores[reply.id].get(USER_VERDICT)) and SAMPLED in own.marks:
                self.rated[reply.run.id] += 1
            else:
                yield reply

    @property
    def skipped(self) -> int:
        return sum(step.verdict is None for step in self._steps)

    @property
    def can_undo(self) -> bool:
        return bool(self.marks or self._steps)

    @property
    def goal(self) -> int:
        """How many ratings are wanted in all. A sample is first one for all runs together, then one for each."""
        if self.kind == "unsure":
            return self.rated.total() + self.skipped + len(self.waiting)
        return SAMPLE_SIZE if self.rated.total() < SAMPLE_SIZE else SAMPLE_SIZE * len(self._runs)

    @property
    def progress(self) -> str:
        rated, skipped = self.rated.total(), f", {self.skipped:,} skipped" if self.skipped else ""
        if self.kind == "unsure":
            return f"{rated:,} rated{skipped}, {len(self.waiting):,} left"
        if rated < SAMPLE_SIZE:
            return f"{rated} of the {SAMPLE_SIZE} ratings from which the report corrects the judge{skipped}"
        if any(self.rated[key] < SAMPLE_SIZE for key in self._runs):
            return f"{rated:,} rated{skipped}: enough for all runs together; each alone needs {SAMPLE_SIZE}"
        return f"{rated:,} rated{skipped}: enough to correct the judge"

    @property
    def last_verdict(self) -> Verdict | None:
        """What the user gave the reply before this one."""
        return self._steps[-1].verdict if self._steps else None

    def read(self, waiting: Waiting) -> tuple[Turn, Reply]:
        return self._library.turn(waiting.prompt_id), self._library.reply(waiting.reply_id)

    def rate(self, passed: bool, note: str = "") -> None:
        """Passes or fails the first waiting reply."""
        turn, reply = self.read(self.waiting[0])
        marked = zip(markable_points(turn), self.marks, strict=False)
        items = tuple(ScoreItem(point, mark / TOP_POINT) for point, mark in marked)
        known, values = turn.scores[reply.id], {USER_VERDICT: float(passed)}
        if self.kind == "unsure":  # in a sample, the judge's points must stay as they are to be compared
            points = {f"{POINT}{number}": mark / TOP_POINT for number, mark in enumerate(self.marks, 1)}
            values |= {name: value for name, value in points.items() if name in known}
        own = {name: score for name, score in known.items() if score.scorer == OVERRIDE}
        before = tuple(own.get(name) or self._scorer.overriding(turn, reply, name, None) for name in values)
        scores = [self._scorer.overriding(turn, reply, name, value) for name, value in values.items()]
        note = note or (f"Your marks: {', '.join(map(str, self.marks))}." if self.marks else "")
        scores[0] = replace(scores[0], explanation=note, items=items, marks=(SAMPLED,) if self.kind == "random" else ())
        self._scorer.commit(reply, scores)
        self.rated[reply.run.id] += 1
        self._advance(Verdict.PASS if passed else Verdict.FAIL, before)

    def mark(self, mark: int) -> None:
        """Marks the next point from 0 to 5. After the last one the reply is rated, if the marks settle its verdict."""
        turn, reply = self.read(self.waiting[0])
        points = markable_points(turn)
        if len(self.marks) == len(points):
            return
        self.marks.append(mark)
        if len(self.marks) < len(points):
            return
        known = turn.scores[reply.id].items()
        scores = {name: score for name, score in known if self.kind == "unsure" or not score.judge}
        scores.pop(USER_VERDICT, None)
        scores["points"] = Score("points", round(fmean(self.marks) / TOP_POINT, 4), OVERRIDE)
        if (ruling := ruling_on(turn, reply, scores)) and ruling.verdict in (Verdict.PASS, Verdict.FAIL):
            self.rate(ruling.verdict is Verdict.PASS)

    def skip(self) -> None:
        self._advance(None, ())

    def undo(self) -> None:
        """Takes back the last mark, rating or skip."""
        if self.marks:
            self.marks.pop()
        elif self._steps:
            step = self._steps[-1]
            if step.verdict:
                self._scorer.commit(self._library.reply(step.waiting.reply_id), list(step.before))
                self.rated[step.waiting.run_id] -= 1
            self.waiting.appendleft(self._steps.pop().waiting)

    def _advance(self, verdict: Verdict | None, before: tuple[Score, ...]) -> None:
        self._steps.append(_Step(self.waiting.popleft(), verdict, before))
        self.marks = []


def markable_points(turn: Turn) -> tuple[str, ...]:
    return turn.expectation.points if all_metrics()["points"].applies(turn.expectation) else ()


def exchange_seen(turn: Turn, reply: Reply, saw: Collection[str]) -> Exchange:
    """An earlier turn as it stood in the history of `reply`, whose record says what it `saw`."""
    if turn.prompt.id in saw:
        return Exchange(turn.prompt.parts, turn.expectation.reference or (Text(turn.expectation.answer),))
    # An imported result has no record of its history, which was its own.
    seen = next((each for each in turn.replies if each.id in saw), turn.counted().get(reply.run.id))
    return Exchange(turn.prompt.parts, anonymous(seen.parts) if seen else ())


def _pages(library: Library, session_id: str) -> Iterator[list[Turn]]:
    """The turns that a report counts."""
    paths = paths_of(library, session_id)
    ids = list(dict.fromkeys(key for path in paths for key in library.path_ids(session_id, path.head_id)))
    for start in range(0, len(ids), _PAGE):
        yield library.turns(ids[start : start + _PAGE])


def _drawn(found: Sequence[Waiting], rated: Counter[str]) -> list[Waiting]:
    """In rounds of one reply a run, in which a run that is behind catches up first.

    The order comes from the ids alone, so opening the queue again does not draw anew, and a round's order tells
    nothing of whose reply comes next.
    """
    lots = {each.reply_id: digest(each.reply_id) for each in found}
    reached, rounds = rated.copy(), {}
    for each in sorted(found, key=lambda each: lots[each.reply_id]):
        reached[each.run_id] += 1
        rounds[each.reply_id] = reached[each.run_id]
    return sorted(found, key=lambda each: (rounds[each.reply_id], lots[each.reply_id][::-1]))
