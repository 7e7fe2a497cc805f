"""A model for generated dialogues. It looks up the true answer of the turn that it is playing.

`solver:4` is right below level 4 and wrong from there on. `solver:voice` speaks each word as a tone.
"""

import json
import os
import sqlite3
import wave
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from anyplay_adapters.protocol import Adapter, Card, ModelError, Output, Text, Unreachable
from support.scripted import EVERYTHING

WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_PLAYING = """
    select body, labels from replies join expectations using (prompt_id) join candidates using (session_id)
    where status = 'running'
"""


def pitch_of(digit):
    return 300 + 100 * digit


class Solver(Adapter):
    target_form = "LEVEL"

    def describe(self):
        if self.target == "text":
            return Card()
        return Card("Solves.", EVERYTHING, EVERYTHING, ("auto", *EVERYTHING))

    def generate(self, request, emit):
        home = Path(os.environ["ANYPLAY_HOME"])
        if self.target == "voice":
            emit(_tone(WORDS.index(request.history[-1].text.lower().strip(".")), Path(request.folder, "word.wav")))
        elif (home / "outage").exists():
            raise Unreachable("The server is down.")
        elif (home / "error").exists():
            raise ModelError("The prompt is too long.")
        elif self.target == "vague":
            emit(Text("That is hard to say."))
        elif self.target == "text":
            emit(Text("A"))
        else:
            expectation, labels = next(row for path in home.glob("**/sessions.db") if (row := _playing(path)))
            is_right = labels["generated"]["level"] < int(self.target)
            if grid := expectation.get("grid"):
                emit(_grid(grid if is_right else "0" * 9, Path(request.folder, "grid.png")))
            else:
                emit(Text(expectation["answer"] if is_right else "ABCDA"["ABCD".index(expectation["answer"]) + 1]))


def _playing(path):
    with closing(sqlite3.connect(path)) as db:
        return [json.loads(each) for each in db.execute(_PLAYING).fetchone() or ()]


def _grid(cells, path):
    picture = Image.new("RGB", (320, 320), "white")
    for place, cell in enumerate(cells):
        x, y = 10 + 100 * (place % 3), 10 + 100 * (place // 3)
        ImageDraw.Draw(picture).rectangle((x, y, x + 100, y + 100), {"r": "red", "g": "green"}.get(cell), "black")
    picture.save(path)
    return Output("image", str(path))


def _tone(digit, path):
    times = np.arange(2000 + 100 * digit) / 16_000
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((10_000 * np.sin(2 * np.pi * pitch_of(digit) * times)).astype(np.int16).tobytes())
    return Output("audio", str(path))
