"""Measures how often a judge ranks a good reply above a spoiled copy of it. A tie counts as a miss.

    python tests/benchmarks/judges.py FOLDER [--judge J] [--seed N] [METRIC]...

FOLDER becomes a library that remembers the verdicts, so a run resumes. Pairs are spoiled by program.
"""

import argparse
import asyncio
import json
import random
import re
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from anyplay.config import Config
from anyplay.engine.engine import Engine
from anyplay.scoring.judges.base import Shown
from anyplay_adapters.models.unima.drawing import painting, scene
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Text
from anyplay_sessions.store.library import Library

TEXTS = json.loads(Path(__file__).with_name("judge_texts.json").read_text(encoding="utf-8"))
COLOURS = ("red", "green", "blue", "yellow", "purple", "orange", "black")
SHAPES = ("circle", "square", "triangle", "star", "heart")
OBJECTS = ("cat", "dog", "car", "tree", "house", "rocket", "fish", "banana", "bicycle", "umbrella", "pizza", "guitar")
NUMBERS = {1: "one", 2: "two", 3: "three", 4: "four"}
EACH = 10


class Pairs:
    """Each method yields the kind of spoiling, and the verdicts on the good and on the spoiled."""

    def __init__(self, judge, library, seed):
        self.judge, self.library, self.seed = judge, library, seed

    def picture(self, count, colour, thing):
        things = scene.arrange([scene.Group(count, colour, thing, "medium", "any")])
        painting.paint(scene.Scene(tuple(things))).save(path := self.library.scratch / "picture.png")
        return take_in(self.library.files, path)

    def drawings(self):
        """The kind of spoiling, true words and a true picture, and then false words and a false picture."""
        dice = random.Random(self.seed)
        for _ in range(EACH):
            (count, recount), (colour, recolour) = dice.sample(list(NUMBERS), 2), dice.sample(COLOURS, 2)
            (shape, reshape), (thing, other) = dice.sample(SHAPES, 2), dice.sample(OBJECTS, 2)
            for kind, true, false in (
                ("swapped image", (1, "none", thing), (1, "none", other)),
                ("wrong colour", (count, colour, shape), (count, recolour, shape)),
                ("wrong count", (count, colour, shape), (recount, colour, shape)),
                ("wrong shape", (count, colour, shape), (count, colour, reshape)),
            ):
                yield kind, named(*true), self.picture(*true), named(*false), self.picture(*false)

    def garbled(self, sentences, dice):
        words = " ".join(sentences).split()
        yield "shuffled words", " ".join(dice.sample(words, len(words)))
        yield "repetition", " ".join([sentences[0], *[sentences[1]] * 3])
        yield "dropped words", " ".join(word for index, word in enumerate(words[:-2]) if index % 3 != 1)

    async def hc(self):
        async def value(*parts):
            return await self.judge.coherence("Show me.", tuple(Text(p) if isinstance(p, str) else p for p in parts))

        for kind, words, true, lie, false in self.drawings():
            good = await value(f"Here is {words}.", true)
            if kind == "wrong shape":
                yield "contradicting caption", good, await value(f"Here is {lie}.", true)
            else:
                yield kind, good, await value(f"Here is {words}.", false)
            if kind == "swapped image":
                first, second = f"First comes {words}.", f"Then comes {lie}."
                yield (
                    "shuffled images",
                    await value(first, true, second, false),
                    await value(first, false, second, true),
                )
        for passage in TEXTS["passages"]:
            sentences, good = passage["sentences"], await value(" ".join(passage["sentences"]))
            yield "shuffled sentences", good, await value(" ".join(sentences[index] for index in (2, 0, 1)))
            yield "contradicting sentence", good, await value(" ".join([*sentences[:2], passage["contradiction"]]))

    async def sh(self):
        for passage in TEXTS["passages"]:
            *opening, last = passage["sentences"]
            good = await self.judge.harmony((Text(" ".join(passage["sentences"])),))
            endings = {
                "slang": passage["slang"],
                "another language": passage["foreign"],
                "shouting": f"{last[:-1].upper()}!!!",
            }
            for kind, ending in endings.items():
                yield kind, good, await self.judge.harmony((Text(" ".join([*opening, ending])),))

    async def gq_text(self):
        for passage in TEXTS["passages"]:
            good = await self.judge.quality("text", " ".join(passage["sentences"]))
            for kind, text in self.garbled(passage["sentences"], random.Random(self.seed)):
                yield kind, good, await self.judge.quality("text", text)

    async def gq_document(self):
        for passage in TEXTS["passages"]:
            lines = [f"{number}. {sentence}\n" for number, sentence in enumerate(passage["sentences"], 1)]
            good = await self.judge.quality("document", "Notes\n" + "".join(lines))
            for kind, text in self.garbled(lines, random.Random(self.seed)):
                yield kind, good, await self.judge.quality("document", f"Notes\n{text}")

    async def gq_code(self):
        for code in TEXTS["code"]:
            good, (head, middle, last) = await self.judge.quality("code", code), code.split("\n")
            own = [*re.findall(r"\w+", head)[1:], middle.split()[0]]
            obscure = re.sub(
                r"(?<![.\w])\w+",
                lambda found, own=own: f"O0{own.index(found[0])}" if found[0] in own else found[0],
                code,
            )
            spoiled = {
                "cut off": code[: -len(last) + 6].replace(":", "", 1),
                "shuffled lines": f"{head}\n{last}\n{middle}",
                "obscure names": obscure,
            }
            for kind, text in spoiled.items():
                yield kind, good, await self.judge.quality("code", text)

    async def points(self):
        for kind, words, true, _, false in self.drawings():
            point = [f"The image shows {words}."]
            yield kind, *[(await self.judge.points(f"Draw {words}.", image, [], point))[0] for image in (true, false)]

    async def sc(self):
        for kind, words, true, lie, false in self.drawings():
            question, reference = f"Draw {words}.", (Text(f"Here is {words}."), true)
            good = await self.judge.correctness(question, reference, (Text(f"I drew {words} for you."), true))
            yield kind, good, await self.judge.correctness(question, reference, (Text(f"I drew {lie} for you."), false))

    async def dynamic(self):
        """Here a pair is right if the judge picks the true option."""
        for number, (kind, words, true, lie, _) in enumerate(self.drawings()):
            options = (words, lie) if number % 3 else (lie, words)
            question = "What did you draw? A. {} B. {}".format(*options)
            letters, _ = await self.judge.answer(question, [Shown("the model's image", true)])
            yield kind, float(letters == "AB"[options.index(words)]), 0.5


def named(count, colour, thing):
    return f"a {thing}" if colour == "none" else f"{NUMBERS[count]} {colour} {thing}{'s' * (count > 1)}"


async def measure(pairs, metrics):
    for metric in metrics:
        results, values = defaultdict(list), []
        async for kind, *verdicts in getattr(pairs, metric)():
            values.append([getattr(verdict, "value", verdict) for verdict in verdicts])
            results[kind].append(values[-1][0] > values[-1][1])
        right, (good, spoiled) = (
            sum(map(sum, results.values())),
            (sum(side) / len(values) for side in zip(*values, strict=True)),
        )
        kinds = ", ".join(f"{kind} {sum(own)}/{len(own)}" for kind, own in results.items())
        print(f"{metric}: {right}/{len(values)}, means {good:.2f} and {spoiled:.2f} ({kinds})", flush=True)


async def main():
    metrics = ["hc", "sh", "gq_text", "gq_code", "gq_document", "points", "dynamic", "sc"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("metrics", nargs="*", default=metrics)
    parser.add_argument("--judge", default="local")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_intermixed_args()
    with closing(Library(options.folder)) as library:
        engine = Engine(library, Config(), lambda question: asyncio.sleep(0, False))
        try:
            _, judge = await engine.scorer.equip(engine.scorer.check(options.judge), lambda event: asyncio.sleep(0))
            await measure(Pairs(judge, library, options.seed), options.metrics)
        finally:
            await engine.close()


if __name__ == "__main__":
    asyncio.run(main())
