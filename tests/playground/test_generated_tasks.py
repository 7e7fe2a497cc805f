"""Each task's answers, held against what its dialogue really shows, and against ways to guess them."""

import contextlib
import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import product
from random import Random

import numpy as np
import pytest
import trimesh
from PIL import Image, ImageColor
from scipy import ndimage

from anyplay.hunting.drawing import COLOURS, SHAPES, Spot, draw
from anyplay.hunting.studio import SPEECH_RATE, Studio
from anyplay.hunting.task import LEVELS
from anyplay.hunting.tasks import all_tasks
from anyplay.hunting.wording import CELLS
from anyplay.scoring.options import options_in
from anyplay.scoring.signal.grid import corrected_cells
from anyplay_sessions.media import sound, video
from anyplay_sessions.parts import Media, Modality, Text, text_of
from support.solver import WORDS, pitch_of

CHOICE_TASKS = [name for name, task in all_tasks().items() if task.chance]
TONES = {
    word: (9000 * np.sin(2 * np.pi * pitch_of(digit) * np.arange(2000 + 100 * digit) / SPEECH_RATE)).astype(np.int16)
    for digit, word in enumerate(WORDS)
}


@dataclass
class Sample:
    steps: list
    files: object

    @property
    def path(self):
        return self.files.path(self.steps[0].parts[-1].file)

    def asked(self, pattern):
        return re.search(pattern, text_of(self.steps[-1].parts))[1]


def right_option(step):
    return options_in(text_of(step.parts))[step.expectation.answer]


def sample(library, name, level, seed=0):
    task = all_tasks()[name]
    studio = Studio(library.files, library.scratch, TONES)
    return Sample(task.make(Random(f"{level} {seed}"), task.size(level), studio), library.files)


def blobs(picture):
    """The colour, outline and centre of each thing, read from the pixels."""
    pixels, found = np.asarray(picture.reduce(2), np.int16), []
    for colour, code in COLOURS.items():
        labels, _ = ndimage.label(np.abs(pixels - ImageColor.getrgb(code)).max(axis=2) < 20)
        for box in ndimage.find_objects(labels):
            if (mask := labels[box] > 0).sum() > 60:
                outline = np.asarray(Image.fromarray(mask).resize((32, 32)))
                found.append((colour, outline, [(side.start + side.stop) / 2 / len(pixels) for side in box]))
    return found


@cache
def outlines():
    return {shape: blobs(draw([("red", shape, Spot(0.5, 0.5, 0.2))]))[0][1] for shape in SHAPES}


def things(picture):
    models = outlines()
    return [
        (min(models, key=lambda shape: (models[shape] != outline).sum()), colour, CELLS[3 * int(3 * y) + int(3 * x)])
        for colour, outline, (y, x) in blobs(picture)
    ]


def thing_named(own):
    (found,) = [each for each in things(Image.open(own.path)) if each[0] == own.asked(r"was the (\w+)")]
    return found


def last_told(own):
    told = "".join(text_of(step.parts) for step in own.steps)
    thing = own.asked(r"Where is the (\w+)")
    return re.findall(rf"The {thing} is in the (\w+)", told)[-1]


def printed(own):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        exec(own.steps[0].parts[-1].text, {})
    return out.getvalue().strip()


def looked_up(own):
    rows = {row["crate"]: row for row in csv.DictReader(own.path.read_text().splitlines())}
    return rows[own.asked(r"crate (\d+)")][own.asked(r"What is the (\w+)")]


def heard(own):
    samples = np.concatenate(list(sound.blocks(own.path, SPEECH_RATE, 1)))[:, 0]
    slots = np.split(samples, len(right_option(own.steps[-1]).split()))
    pitches = [np.abs(np.fft.rfft(slot, SPEECH_RATE)).argmax() for slot in slots]
    return " ".join(str(min(range(10), key=lambda digit: abs(pitch_of(digit) - pitch))) for pitch in pitches)


def watched(own):
    place = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"].index(
        own.asked(r"came (\w+)")
    )
    with contextlib.closing(video.frames(own.path, place + 0.5, (512, 512))) as frames:
        return things(next(frames).picture)[0][0]


def measured(own):
    colour = ImageColor.getrgb(COLOURS[own.asked(r"solid was (\w+)")])
    (whole,) = trimesh.load(own.path).geometry.values()
    points = whole.vertices[(whole.visual.vertex_colors[:, :3] == colour).all(axis=1)]
    volumes = {"cube": 8, "cylinder": 2 * np.pi, "sphere": 4 * np.pi / 3, "pyramid": 8 / 3, "cone": 2 * np.pi / 3}
    volume = trimesh.convex.convex_hull(points).volume
    return min(volumes, key=lambda kind: abs(volumes[kind] - volume))


READERS = {
    "code": printed,
    "colour": lambda own: thing_named(own)[1],
    "correction": last_told,
    "count": lambda own: str(len(blobs(Image.open(own.path)))),
    "digits": heard,
    "order": watched,
    "place": lambda own: thing_named(own)[2],
    "recall": last_told,
    "solids": measured,
    "table": looked_up,
}


@pytest.mark.parametrize("level", [LEVELS[0], LEVELS[2], LEVELS[-1]])
@pytest.mark.parametrize("name", CHOICE_TASKS)
def test_the_answer_is_what_the_dialogue_shows(library, name, level):
    own = sample(library, name, level)
    assert READERS[name](own) == right_option(own.steps[-1])


def test_each_grid_holds_all_the_orders_so_far(library):
    own, cells = sample(library, "grid", LEVELS[-1]), dict.fromkeys(CELLS, "0")
    assert corrected_cells(Image.open(own.path)) == "0" * 9
    for step in own.steps:
        cell, colour = re.search(r"fill the ([\w ]+) cell with (\w)", text_of(step.parts)).groups()
        cells[cell] = colour
        assert step.expectation.grid == "".join(cells.values())


def test_the_tasks_take_in_every_modality():
    assert {task.takes for task in all_tasks().values()} == set(Modality)


@pytest.mark.parametrize("name", ["digits", "order", "solids", "count", "table"])
def test_a_files_name_and_measurements_are_the_same_whatever_the_answer(library, name):
    files = [sample(library, name, 1, seed).steps[0].parts[-1] for seed in range(5)]
    assert len({(each.name, each.facts) for each in files}) == 1


class NoFiles:
    """A studio for hundreds of dialogues, of which only the words matter."""

    def file(self, *made):
        return Text("")

    picture = recording = file


def mentions(option, told):
    return len(re.findall(rf"\b{option}\b", told))


GUESSES = {
    **{letter: lambda options, told, letter=letter: letter for letter in "ABCD"},
    "longest": lambda options, told: max(options, key=lambda letter: len(options[letter])),
    "shortest": lambda options, told: min(options, key=lambda letter: len(options[letter])),
    **{
        f"rank {rank}": lambda options, told, rank=rank: sorted(options, key=lambda key: options[key].zfill(30))[rank]
        for rank in range(4)
    },
    "named most": lambda options, told: max(options, key=lambda letter: mentions(options[letter], told)),
    "named last": lambda options, told: max(options, key=lambda letter: told.rfind(options[letter])),
    "named first": lambda options, told: min(options, key=lambda letter: told.find(options[letter])),
}


@pytest.mark.parametrize("name", CHOICE_TASKS)
def test_guessing_from_the_words_is_near_chance(name, monkeypatch):
    task, right, total = all_tasks()[name], Counter(), 0
    for costly in ("draw", "_solid"):
        monkeypatch.setattr(f"anyplay.hunting.tasks.{name}.{costly}", lambda *given, **named: None, raising=False)
    monkeypatch.setattr("trimesh.util.concatenate", lambda meshes: trimesh.Trimesh)
    for level, seed in product(LEVELS, range(80)):
        *earlier, last = task.make(Random(f"{level} {seed}"), task.size(level), NoFiles())
        told, options = "".join(text_of(step.parts) for step in earlier), options_in(text_of(last.parts))
        right.update(way for way, guess in GUESSES.items() if guess(options, told) == last.expectation.answer)
        total += 1
    for way in GUESSES:
        assert right[way] / total == pytest.approx(task.chance, abs=0.07), way


@pytest.mark.parametrize("name", all_tasks())
def test_a_seed_decides_the_whole_dialogue(library, name):
    assert sample(library, name, 1).steps == sample(library, name, 1).steps


@pytest.mark.parametrize("name", all_tasks())
def test_the_last_turn_has_no_file_and_needs_an_earlier_one(library, name):
    *earlier, last = sample(library, name, 1).steps
    assert not any(isinstance(part, Media) for part in last.parts)
    assert any(step.expectation.needed for step in earlier)
