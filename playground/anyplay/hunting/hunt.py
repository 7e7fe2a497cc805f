"""Raises each task's level for a model until it breaks, and keeps the simplest failures."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing, closing
from dataclasses import dataclass, field

from msgspec.structs import replace

from anyplay.engine.delivery import can_take
from anyplay.engine.engine import Engine
from anyplay.engine.events import ReplyProgressed
from anyplay.engine.reply_job import Contestant
from anyplay.hunting.climb import Result
from anyplay.hunting.generating import Generator, NoVoice, Recipe
from anyplay.hunting.task import Task
from anyplay.hunting.trials import Player, keep, read_climb, save_climb, trials_folder
from anyplay_adapters.protocol import Card, Event, Progress
from anyplay_sessions.dialogue import Run, Sampling, Status, Turn, checked_strategy
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import Media, Modality, text_of
from anyplay_sessions.store.library import Library
from anyplay_sessions.verdicts import Verdict, ruling_on

DEFAULT_BUDGET, MAX_BUDGET = 300, 100_000
_RESULTS = {Verdict.PASS: Result.PASS, Verdict.FAIL: Result.FAIL}


@dataclass(frozen=True)
class HuntPlan:
    """What to hunt with."""

    models: Sequence[str]
    tasks: Sequence[Task]
    budget: int = DEFAULT_BUDGET  # the new turns that each model may play
    seed: int = 0  # of the dialogues, which are the same for all models
    keep: int = 1  # failures of each task
    sampling: Sampling = field(default_factory=Sampling)
    strategy: str = ""
    retry_failed: bool = False


class _Unreached(Exception):
    """A turn could not be played, through no fault of the model."""


class Hunt:
    """Some models, one after another, on some tasks. It goes on from where an earlier hunt ended."""

    def __init__(self, engine: Engine, plan: HuntPlan) -> None:
        """Raises `BadInput` before anything is played."""
        if plan.models and engine.library.read_only:
            raise BadInput("This library is read-only, so a hunt could keep nothing. Hunt in a copy of it.")
        self._engine, self.plan = engine, plan
        self._strategy = checked_strategy(plan.strategy)
        self._contestants = {each.model.name: each for each in map(self._contestant, plan.models)}
        self.played = dict.fromkeys(self._contestants, 0)  # turns, by model
        self.out_of_budget = False
        self.problems: list[str] = []
        self.on_turn: Callable[[str], None] = lambda progress: None
        self.on_trial: Callable[[], None] = lambda: None
        self.on_activity: Callable[[str, float | None], None] = lambda activity, fraction: None

    @property
    def runs(self) -> list[Run]:
        return [each.run for each in self._contestants.values()]

    async def run(self) -> None:
        engine = self._engine
        engine.choose(list(self._contestants))
        with closing(Library(trials_folder(engine.library))) as trials, engine.replaying():
            generator = Generator(trials, engine.services.resources(trials.scratch, self._hear).models)
            async with aclosing(Player(engine.services, trials, self._follow)) as player:
                for name in self._contestants:
                    try:
                        await self._hunt(name, trials, generator, player)
                    except _Unreached as trouble:
                        self.problems.append(str(trouble))
                    finally:
                        self._keep_failures(trials, self._contestants[name].run)

    async def _hear(self, event: Event) -> None:
        if isinstance(event, Progress):
            self.on_activity(event.label, event.fraction)

    def _follow(self, event: ReplyProgressed) -> None:
        self.on_activity(event.activity, event.fraction)

    def _contestant(self, name: str) -> Contestant:
        model = self._engine.catalog.resolve(name)
        run = Run(model.name, model.card.revision, model.run_options, self.plan.sampling, strategy=self._strategy)
        return Contestant(model, run, "", replaying=True)

    async def _hunt(self, name: str, trials: Library, generator: Generator, player: Player) -> None:
        plan, tasks = self.plan, list(self.plan.tasks)
        for task in tasks if plan.retry_failed else ():
            run_id = self._contestants[name].run.id
            (climb := read_climb(trials, run_id, plan.seed, task)).forget_errors()
            save_climb(trials, run_id, plan.seed, task, climb)
        while recipe := self._next_recipe(trials, self._contestants[name], tasks):
            if self.played[name] >= plan.budget:
                self.out_of_budget = True
                return
            await asyncio.sleep(0)
            try:
                session_id = await generator.add(recipe)
            except NoVoice as error:
                self.problems.append(f"{recipe.task.name}: {error}")
                tasks.remove(recipe.task)
                continue
            run = self._contestants[name].run
            unplayed = [turn for turn in trials.path(session_id) if not _is_answered(turn, run)]
            if self.played[name] + len(unplayed) > plan.budget:
                self.out_of_budget = True
                tasks.remove(recipe.task)
            else:
                self._record(trials, recipe, name, await self._play(player, name, recipe, unplayed))

    def _next_recipe(self, trials: Library, contestant: Contestant, tasks: Sequence[Task]) -> Recipe | None:
        """The lowest level first, so that a small budget is spread over the tasks and still settles something."""
        recipes, seed = [], self.plan.seed
        for task in tasks:
            climb = read_climb(trials, contestant.run.id, seed, task)
            if (lack := _lack(contestant.model.card, task)) != climb.unsupported:
                climb.unsupported = lack
                save_climb(trials, contestant.run.id, seed, task, climb)
            if level := climb.next_level:
                recipes.append(Recipe(task, level, seed, climb.next_number(level), for_hunt=True))
        return min(recipes, key=lambda recipe: recipe.level, default=None)

    async def _play(self, player: Player, name: str, recipe: Recipe, turns: Sequence[Turn]) -> str:
        """Returns the error, if a turn got no reply."""
        for turn in turns:
            spent = f"turn {self.played[name] + 1:,} of at most {self.plan.budget:,}"
            self.on_turn(f"{name}: {recipe.task.name}, level {recipe.level}; {spent}")
            reply = await player.play(turn, contestant := self._contestants[name])
            if reply.unreached:
                raise _Unreached(reply.error)
            self.played[name] += 1
            if contestant.model.card.needs:  # what it takes is sure only once it has been downloaded
                contestant = self._contestant(name)
            run = replace(contestant.run, revision=reply.run.revision)
            self._contestants[name] = Contestant(contestant.model, run, "", replaying=True)
            if reply.status is not Status.COMPLETE:
                return reply.error or str(reply.status)
        return ""

    def _record(self, trials: Library, recipe: Recipe, name: str, error: str) -> None:
        run, result = self._contestants[name].run, Result.NO_REPLY
        if not error:
            result = _RESULTS.get(_verdict(trials.path(recipe.id)[-1], run), Result.UNSURE)
        climb = read_climb(trials, run.id, recipe.seed, recipe.task)
        climb.results.setdefault(recipe.level, {})[recipe.number] = result
        climb.error = error or climb.error
        save_climb(trials, run.id, recipe.seed, recipe.task, climb)
        self.on_trial()

    def _keep_failures(self, trials: Library, run: Run) -> None:
        seed = self.plan.seed
        for task in self.plan.tasks:
            climb = read_climb(trials, run.id, seed, task)
            if not (level := climb.breaks_at):
                continue
            numbers = [number for number, result in climb.results[level].items() if result is Result.FAIL]
            failed = [Recipe(task, level, seed, number, for_hunt=True).id for number in numbers]
            for key in sorted(failed, key=lambda key: _intricacy(trials.path(key), run))[: self.plan.keep]:
                if key not in climb.kept:  # one that the user has deleted stays so
                    keep(trials, self._engine.library, key, run.id)
                    climb.kept.append(key)
                    save_climb(trials, run.id, seed, task, climb)


def _lack(card: Card, task: Task) -> str:
    """Why a model with that card cannot play the task, or nothing."""
    takes = Modality.TEXT if task.takes is Modality.CODE else task.takes  # code is given as text
    if not can_take(card, Media(takes, "", "", 0)):
        return f"takes no {takes.label}"
    return "" if task.gives in card.gives else f"gives no {task.gives.label}"


def _is_answered(turn: Turn, run: Run) -> bool:
    return any(reply.run.id == run.id and reply.status is Status.COMPLETE for reply in turn.replies)


def _verdict(turn: Turn, run: Run) -> Verdict:
    reply = turn.counted().get(run.id)
    return ruling.verdict if reply and (ruling := ruling_on(turn, reply)) else Verdict.UNSURE


def _intricacy(turns: Sequence[Turn], run: Run) -> tuple[int, int]:
    """The simplest failure is one where nothing else went wrong, and then the shortest."""
    parts = [part for turn in turns for part in turn.prompt.parts]
    size = len(text_of(parts)) + sum(part.size for part in parts if isinstance(part, Media))
    return sum(_verdict(turn, run) is not Verdict.PASS for turn in turns), size
