"""Times the local judge's verdicts once its models are warm, and gives the memory that it takes with UniMA.

python tests/benchmarks/judge_speed.py
"""

import asyncio
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import psutil
import skimage.data
from PIL import Image

from anyplay.config import Config
from anyplay.engine.engine import Engine
from anyplay_adapters.models.unima.drawing import painting
from anyplay_adapters.models.unima.drawing.scene import Group, Scene, arrange
from anyplay_adapters.runtime.worker_client import ignore
from anyplay_sessions.dialogue import Draft, Expectation, Setup
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Text
from anyplay_sessions.store.library import Library

# The first of each is not timed.
ANSWERS = (
    ("Who wrote Emma?", "Jane Austen", "I believe that the novel was written by Miss Brontë."),
    ("What is the capital of Kenya?", "Nairobi", "The capital city of Kenya is Nairobi."),
    ("Which metal is liquid at room temperature?", "mercury", "That would be quicksilver, I think."),
    ("When did the Berlin Wall fall?", "1989", "It came down in November 1991."),
    ("Which animal did you see?", "a cat", "A dog"),
    ("What do pandas eat?", "bamboo", "They mostly feed on the shoots of bamboo plants."),
)
SCENES = (("apple", "cup", 3), ("tree", "dog", 2), ("circle", "star", 4))
PHOTOS = {
    "coffee": ("There is exactly one cup.", "The saucer is red.", "Nobody is drinking."),
    "chelsea": ("There is exactly one cat.", "The cat is black.", "No dog can be seen."),
}


def pictures():
    scenes = [
        (
            painting.paint(Scene(tuple(arrange([Group(thing, "none", n), Group(other, "blue", 1)])))),
            (f"There are exactly {n} {thing}s.", f"The {other} is blue.", f"The {other} is on the left."),
        )
        for thing, other, n in SCENES
    ]
    photos = [(Image.fromarray(getattr(skimage.data, name)()), points) for name, points in PHOTOS.items()]
    return [scenes[0], photos[0], *scenes[1:], photos[1]]


async def seconds(work):
    started = time.perf_counter()
    await work
    return round(time.perf_counter() - started, 1)


async def measure(engine, folder):
    judge, files, times = (await engine.scorer.equip("local", ignore))[1], engine.library.files, []
    for number, (picture, points) in enumerate(pictures()):
        picture.save(path := folder / f"{number}.png")
        times.append(await seconds(judge.points("", take_in(files, path), [], points)))
    print(f"A picture with three points: {times[2:]} s, after {times[:2]} with loading")
    times = [await seconds(judge.correctness(asked, (Text(right),), (Text(said),))) for asked, right, said in ANSWERS]
    print(f"A short answer: median {median(times[1:])} s of {times[1:]}")
    prompt = Text("What is this? Say it aloud."), take_in(files, path)
    engine.send(None, Draft(prompt, Expectation()), Setup(("unima",)))
    await engine.wait()
    engine.send(None, Draft((Text("Greet me."),), Expectation()), Setup(("smollm",)))  # which loads its draft model
    await engine.wait()
    maps = [part for each in (psutil.Process(), *psutil.Process().children(True)) for part in each.memory_maps()]
    total, own = (sum(getattr(part, field) for part in maps) / 2**30 for field in ("pss", "anonymous"))
    print(f"{total:.1f} GiB, of which {total - own:.1f} are mapped files, with {engine.pool.loaded_names()}")


async def main():
    with tempfile.TemporaryDirectory() as folder, closing(Library(Path(folder))) as library:
        config = Config(models={"unima": {"profile": "cpu", "image": "none"}}, judge="none")
        engine = Engine(library, config, lambda question: asyncio.sleep(0, False))
        try:
            await measure(engine, Path(folder))
        finally:
            await engine.close()


if __name__ == "__main__":
    asyncio.run(main())
