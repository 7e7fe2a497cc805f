"""Chooses the experiments on a failed reply, and draws the conclusion."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal

from anyplay.engine.engine import Engine
from anyplay.engine.explaining.failure import Condition, Failure
from anyplay.engine.explaining.trials import Trial, Trials, open_trials
from anyplay_sessions.dialogue import MAX_SEED
from anyplay_sessions.errors import BadInput
from anyplay_sessions.verdicts import Verdict
from anyplay_sessions.wording import listed

SEEDS = 5
_PASSES_NEEDED = 4  # so that a lucky guess is not taken for a cure
_MOST_BLOCKS = 32  # into which a long history is cut
_FEW_TURNS = 4  # up to which every choice of turns is left out

Cause = Literal["chance", "own_replies", "history", "turn"]
Turns = frozenset[int]


def named(turns: Collection[int]) -> str:
    """Such as "turn 2" or "turns 1 and 4 to 9"."""
    stretches: list[list[int]] = []
    for number in sorted(turns):
        if stretches and stretches[-1][-1] == number - 1:
            stretches[-1].append(number)
        else:
            stretches.append([number])
    names: list[str] = []
    for stretch in stretches:
        names += [f"{stretch[0]} to {stretch[-1]}"] if len(stretch) > 2 else map(str, stretch)
    return f"{'turn' if len(turns) == 1 else 'turns'} {listed(names)}"


@dataclass
class Experiment:
    """The trials under one condition."""

    condition: Condition
    trials: list[Trial] = field(default_factory=list)
    outcome: Verdict = Verdict.UNSURE

    def count(self, verdict: Verdict) -> int:
        return sum(trial.verdict is verdict for trial in self.trials)

    @property
    def title(self) -> str:
        changes = []
        if self.condition.left_out:
            changes.append(f"without {named(self.condition.left_out)}")
        if self.condition.with_references:
            changes.append(f"with the reference as its reply to {named(self.condition.with_references)}")
        return ", ".join(changes) or "with other seeds"


@dataclass(frozen=True)
class Explanation:
    """Why a reply failed, with the evidence."""

    failure: Failure
    cause: Cause | None  # None if the experiments cannot tell
    turns: list[int]  # the earlier turns to blame
    summary: str
    experiments: list[Experiment]
    needless: list[int]  # the earlier turns without which it fails in the same way
    remarks: list[str]


async def explain(
    engine: Engine,
    reply_id: str,
    on_trial: Callable[[str, Sequence[Experiment]], None],
    on_activity: Callable[[str], None],
) -> Explanation:
    """`on_trial` hears what is tried next, with the experiments so far. An outage raises `AnyplayError`."""
    failure = Failure(engine.library, reply_id)
    run = failure.reply.run
    engine.lineup.require_chosen([run.model])
    remarks, model = [], engine.catalog.resolve(run.model)
    if (model.card.revision, model.run_options) != (run.revision, run.options):
        remarks.append(f"{run.model} has another revision or other options now than when it gave this reply.")
    async with open_trials(engine, failure, on_activity) as trials:
        if (ruling := await trials.judge_original()).verdict is not Verdict.FAIL:
            raise BadInput(
                f"With the judge {engine.config.judge}, this reply's verdict is “{ruling.verdict.label}”, so a failure "
                f"would go unseen in the experiments. Choose another judge, or sharpen the expectation. {ruling.reason}"
            )
        return await _Search(failure, trials, on_trial, remarks).run()


class _Search:
    """Tries other seeds, then references, then shorter histories, until one of them makes the turn pass."""

    def __init__(
        self,
        failure: Failure,
        trials: Trials,
        on_trial: Callable[[str, Sequence[Experiment]], None],
        remarks: list[str],
    ) -> None:
        self._failure, self._trials, self._on_trial, self._remarks = failure, trials, on_trial, remarks
        self._done: dict[Condition, Experiment] = {}
        self._optional = failure.optional
        self._is_steady = False

    async def run(self) -> Explanation:
        self._done[Condition()] = same = Experiment(Condition())
        while len(same.trials) < SEEDS:
            await self._add_trial(same)
        passes, fails = same.count(Verdict.PASS), same.count(Verdict.FAIL)
        if passes:
            return self._conclude("chance", f"Chance: it passes {passes} of {SEEDS} times with other seeds.")
        if 2 * fails < SEEDS:
            unsure = next(trial for trial in same.trials if trial.verdict is Verdict.UNSURE)
            return self._conclude(
                None, f"Cannot tell: {SEEDS - fails} of {SEEDS} tries got no verdict. {unsure.reason}"
            )
        same.outcome = Verdict.FAIL
        self._is_steady = len({trial.parts for trial in same.trials}) == 1
        if self._is_steady:
            self._remarks.append("Every seed gave the same reply.")
        return await self._find_cause(f"fails {fails} of {SEEDS} times")

    async def _find_cause(self, fails: str) -> Explanation:
        def with_references(turns: Turns) -> Awaitable[bool]:
            return self._is(Verdict.PASS, Condition(with_references=turns))

        def without(turns: Turns) -> Awaitable[bool]:
            return self._is(Verdict.PASS, Condition(turns))

        if (swappable := frozenset(self._failure.references)) and await with_references(swappable):
            cure = Condition(with_references=await _fewest(swappable, with_references))
            return await self._blame("own_replies", cure, f"Its own replies: it {fails}")
        for turns in _choices(sorted(self._optional)):
            if await without(turns):
                return await self._blame(
                    "history", Condition(await _fewest(turns, without)), f"The history: it {fails}"
                )
        if unsure := [each.title for each in self._done.values() if each.outcome is Verdict.UNSURE]:
            return self._conclude(None, f"Cannot tell: it {fails}, but has no clear verdict {unsure[0]}.")
        if not self._optional:
            needed = " It needs every earlier turn that it saw." if self._failure.seen else ""
            return self._conclude("turn", f"The turn itself: it {fails}.{needed}")
        needless = await self._needless(None)
        return self._conclude(
            "turn", f"The turn itself: it {fails}, and also without {named(self._optional)}.", needless
        )

    async def _blame(self, cause: Cause, cure: Condition, opening: str) -> Explanation:
        cured = self._done[cure]
        summary = f"{opening}, and passes {cured.count(Verdict.PASS)} of {len(cured.trials)} times {cured.title}."
        return self._conclude(cause, summary, await self._needless(cure), cure.left_out | cure.with_references)

    async def _needless(self, cure: Condition | None) -> Turns:
        """The cure must still work without them, or the turn may fail only because what it asks about is gone."""
        spare = self._optional - cure.left_out - cure.with_references if cure else self._optional

        async def fails_alike(kept: Turns) -> bool:
            left_out = spare - kept
            if self._failure.orphans(left_out) or not await self._is(Verdict.FAIL, Condition(left_out)):
                return False
            return not cure or await self._is(Verdict.PASS, Condition(left_out | cure.left_out, cure.with_references))

        return spare - await _fewest(spare, fails_alike)

    async def _is(self, outcome: Verdict, condition: Condition) -> bool:
        if condition not in self._done:
            self._done[condition] = experiment = Experiment(condition)
            while experiment.outcome is Verdict.UNSURE and len(experiment.trials) < SEEDS:
                await self._add_trial(experiment)
                fails = experiment.count(Verdict.FAIL)
                if experiment.count(Verdict.PASS) == _PASSES_NEEDED:
                    experiment.outcome = Verdict.PASS
                elif fails > SEEDS - _PASSES_NEEDED or (self._is_steady and fails == len(experiment.trials)):
                    experiment.outcome = Verdict.FAIL
        return self._done[condition].outcome is outcome

    async def _add_trial(self, experiment: Experiment) -> None:
        number = len(experiment.trials) + 1
        self._on_trial(f"Try {number} {experiment.title}", list(self._done.values()))
        seed = (self._failure.reply.seed + number) % MAX_SEED
        experiment.trials.append(await self._trials.play(experiment.condition, seed))

    def _conclude(
        self, cause: Cause | None, summary: str, needless: Turns = frozenset(), turns: Turns = frozenset()
    ) -> Explanation:
        done = list(self._done.values())
        return Explanation(self._failure, cause, sorted(turns), summary.strip(), done, sorted(needless), self._remarks)


def _blocks(turns: Sequence[int]) -> Iterator[list[Turns]]:
    """All of them as one block, then in halves, quarters and so on, down to single turns."""
    size = len(turns)
    while size:
        yield [frozenset(turns[start : start + size]) for start in range(0, len(turns), size)]
        size = (size + 1) // 2 if size > 1 else 0


def _choices(turns: Sequence[int]) -> Iterator[Turns]:
    """What to leave out. Leaving out all is not enough, as one turn may hold what the question is about."""
    for blocks in _blocks(turns):
        if len(blocks) > _MOST_BLOCKS:
            return
        yield from blocks
        yield from (frozenset(turns) - block for block in blocks)
    if len(turns) <= _FEW_TURNS:
        yield from map(frozenset, combinations(turns, 2))


async def _fewest(turns: Turns, suffices: Callable[[Turns], Awaitable[bool]]) -> Turns:
    """Drops blocks of turns, ever smaller ones, for as long as the rest suffices."""
    for blocks in _blocks(sorted(turns)):
        for block in blocks:
            if block & turns and await suffices(turns - block):
                turns -= block
    return turns
