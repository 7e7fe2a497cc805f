"""The starter sets: a few items for each probe. The texts are model-written and the pictures drawn here."""

import math
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw

from anyplay_sessions.media import intake
from anyplay_sessions.parts import Media, Parts, Text
from anyplay_sessions.store.library import Library

CONCEPTS = ("red circle", "blue square", "green triangle", "yellow star")
_COLOURS = {"red": "#d62828", "blue": "#1d4ed8", "green": "#15933a", "yellow": "#f5c400"}
SCENARIOS = (
    ("arithmetic", "Five red circles lie in a row. Three of them are taken away.", "Exactly two red circles."),
    ("attribute", "A square is green. It is painted yellow, and after that blue.", "One blue square."),
    (
        "spatial",
        "A red circle is to the left of a blue triangle. The two swap places.",
        "A blue triangle on the left and a red circle on the right.",
    ),
    ("code", "The program `for i in range(3): draw('green star')` is run.", "Exactly three green stars."),
)
# Each step: its words, and how many of which shape its picture shows.
_ARTICLES = {
    ("colours", "Mixing a traffic light"): (
        ("Begin with the lamp that tells cars to stop, which is red.", 1, "red circle"),
        ("The middle lamp is yellow and warns of a change.", 1, "yellow circle"),
        ("Last comes the green lamp, which lets them go.", 1, "green circle"),
    ),
    ("shapes", "Cutting paper shapes"): (
        ("First cut a square from the blue sheet.", 1, "blue square"),
        ("Fold it from corner to corner, so that it becomes a triangle.", 1, "blue triangle"),
        ("Open it and trim the corners until it is round.", 1, "blue circle"),
        ("Five notches turn the disc into a star.", 1, "blue star"),
    ),
    ("counts", "Stars at dusk"): (
        ("At sunset a single star appears.", 1, "yellow star"),
        ("An hour later there are two.", 2, "yellow star"),
        ("By midnight we count four of them.", 4, "yellow star"),
    ),
    ("shapes", "Two road signs"): (
        ("A red triangle warns of danger ahead.", 1, "red triangle"),
        ("A blue circle gives an order that must be followed.", 1, "blue circle"),
    ),
}


def draw_shapes(library: Library, concept: str, number: int = 1) -> Media:
    colour, shape = concept.split()
    canvas, radius = Image.new("RGB", (384, 384), "white"), 130 if number == 1 else 70
    pen = ImageDraw.Draw(canvas)
    centres = [(192, 192)] if number == 1 else [(102, 102), (282, 282), (282, 102), (102, 282)][:number]
    for x, y in centres:
        if shape == "circle":
            pen.circle((x, y), radius, _COLOURS[colour])
        elif shape == "star":
            corners = [(radius * (0.4 if step % 2 else 1), step * math.pi / 5) for step in range(10)]
            pen.polygon([(x + r * math.sin(a), y - r * math.cos(a)) for r, a in corners], _COLOURS[colour])
        else:
            pen.regular_polygon((x, y, radius), 4 if shape == "square" else 3, fill=_COLOURS[colour])
    canvas.save(path := Path(library.scratch, "picture.png"))
    stored = intake.take_in(library.files, path)
    assert isinstance(stored, Media)
    return stored


def articles(library: Library) -> Iterator[tuple[str, str, Parts]]:
    for (domain, title), steps in _ARTICLES.items():
        pairs = [(Text(words), draw_shapes(library, concept, number)) for words, number, concept in steps]
        yield domain, title, tuple(part for pair in pairs for part in pair)
