"""Runs a task's program, and stores what it writes as an unplayed session with a candidate."""

import asyncio
import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from anyplay.hunting.studio import SPEECH_RATE, Studio
from anyplay.hunting.task import Task
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.runtime.calls import ModelCaller, chat_message
from anyplay_sessions.dialogue import Candidate, Draft, ImageLink, Prompt, Session, Setup, digest, now
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.labels import GENERATED, GRID_PLACES
from anyplay_sessions.parts import images_in
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count

VOICE = "piper:en_US-ljspeech-medium"
DEFAULT_LEVEL, DEFAULT_COUNT, MAX_COUNT = 2, 10, 1000


class NoVoice(AnyplayError):
    """A task needs speech, and the voice could not be had."""


@dataclass(frozen=True)
class Recipe:
    """All that decides a dialogue. The same recipe gives the same dialogue, with the same id, in every library."""

    task: Task
    level: int
    seed: int
    number: int  # from 1
    for_hunt: bool = False  # a hunt has dialogues of its own, so that it never picks one of a benchmark's

    @property
    def id(self) -> str:
        return digest(GENERATED, self.task.name, self.level, self.seed, self.number, self.for_hunt)

    @property
    def title(self) -> str:
        return f"{self.task.name.capitalize()} {self.number}, level {self.level}, seed {self.seed}"


class Generator:
    """Makes dialogues in one library."""

    def __init__(self, library: Library, models: ModelCaller) -> None:
        """`models` lends the voice."""
        self._library, self._models = library, models
        self._speech: dict[str, NDArray[np.int16]] = {}

    async def add(self, recipe: Recipe) -> str:
        """Returns the session's id. One that is there already stays as it is, but leaves the bin."""
        library, task = self._library, recipe.task
        if known := library.find_session(recipe.id):
            if known.deleted_at:
                library.set_binned([known.id], False)
            return known.id
        studio = Studio(library.files, library.scratch, {word: await self._spoken(word) for word in task.spoken})
        steps = await asyncio.to_thread(task.make, Random(recipe.id), task.size(recipe.level), studio)
        with library.atomic():
            if not library.find_session(recipe.id):  # another process may have made it meanwhile
                _store(library, recipe, steps)
        return recipe.id

    async def add_many(
        self, tasks: Sequence[Task], level: int, seed: int, each: int, on_added: Callable[[str], None]
    ) -> list[str]:
        """Makes `each` of every task. Returns why any task could not be made."""
        problems = []
        for task in tasks:
            try:
                for number in range(1, each + 1):
                    on_added(await self.add(Recipe(task, level, seed, number)))
                    await asyncio.sleep(0)
            except NoVoice as error:
                problems.append(f"{task.name}: {error}")
        return problems

    async def _spoken(self, word: str) -> NDArray[np.int16]:
        if word not in self._speech:
            try:
                kept = await self._models.remembered(VOICE, ["spoken", word, SPEECH_RATE], partial(self._speak, word))
            except ModelError as error:
                raise NoVoice(f"It needs the voice {VOICE}, which could not speak. {error}") from error
            self._speech[word] = np.frombuffer(base64.b64decode(kept), np.int16)
        return self._speech[word]

    async def _speak(self, word: str) -> str:
        from anyplay_sessions.media import sound

        made = await self._models.make(VOICE, chat_message("user", f"{word.capitalize()}."), "audio", 0)
        samples = await asyncio.to_thread(list, sound.blocks(Path(made.outputs[0].path), SPEECH_RATE, 1))
        return base64.b64encode(np.concatenate(samples).tobytes()).decode()


def outcome_sentence(added: int, total: int) -> str:
    sentence = f"Added {count(added, 'dialogue')}, tagged “{GENERATED}”."
    if added == total:
        return sentence
    return f"{sentence} The library had {total - added:,} of them already; another seed gives new ones."


def _store(library: Library, recipe: Recipe, steps: Sequence[Draft]) -> None:
    session = Session(recipe.id, recipe.title, Setup(), now(), now())
    library.save_session(session)
    keys = [digest(recipe.id, number) for number in range(len(steps))]
    shown = (
        key for key, step in zip(keys, steps[:-1], strict=False) if step.expectation.needed and images_in(step.parts)
    )
    links = tuple(ImageLink(key, "input") for key in shown)
    for key, parent, step in zip(keys, [None, *keys], steps, strict=False):
        library.save_prompt(Prompt(key, session.id, parent, step.parts, step.mode, now()))
        asks_about_them = key == keys[-1] and step.expectation.answer
        library.set_expectation(key, replace(step.expectation, links=links) if asks_about_them else step.expectation)
    library.save_session(replace(session, head_id=keys[-1]))
    name = recipe.task.name
    domain, subdomain = GRID_PLACES[0] if steps[-1].expectation.grid else (name.capitalize(), f"level_{recipe.level}")
    labels = {
        "imug_domain": domain,
        "imug_subdomain": subdomain,
        "tags": [GENERATED, name],
        GENERATED: {"task": name, "level": recipe.level, "seed": recipe.seed},
    }
    library.save_candidate(Candidate(digest(recipe.id, "candidate"), session.id, recipe.title, keys[-1], labels=labels))
