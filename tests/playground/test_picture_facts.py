"""What the local judge measures in a picture. Facts are given here as its language model would write them."""

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from anyplay.scoring.exam.drawing import draw
from anyplay.scoring.judges.coherence import over_frames
from anyplay.scoring.judges.pictures import facts
from anyplay.scoring.judges.pictures.colours import has_colour, shares
from anyplay.scoring.judges.pictures.decomposition import at_sides
from anyplay.scoring.judges.pictures.eyes import Eyes
from anyplay.scoring.judges.pictures.fidelity import is_stated, left_out
from anyplay.scoring.judges.pictures.finding import Picture
from anyplay.scoring.judges.pictures.places import place_of
from anyplay.scoring.judges.pictures.scene import hot_spots, read_scene
from anyplay.scoring.judges.pictures.statements import Viewing, rate_among
from anyplay_sessions.dialogue import ScoreItem

pytestmark = pytest.mark.usefixtures("runner")
SIDES = {"triangle": 3, "square": 4, "pentagon": 5, "hexagon": 6}
ROW = [
    ("circle", "red", 0.2, 0.3),
    ("circle", "red", 0.5, 0.3),
    ("square", "navy", 0.8, 0.3),
    ("star", "gold", 0.5, 0.75),
]


def drawn(path, things, ground="white", radius=0.1, outline=None):
    picture = Image.new("RGB", (1200, 1200), ground)
    pen, reach = ImageDraw.Draw(picture), 1200 * radius
    style = {"outline": outline, "width": 8}
    for shape, colour, x, y in things:
        x, y = 1200 * x, 1200 * y
        if shape == "circle":
            pen.circle((x, y), reach, colour, **style)
        elif shape == "star":
            turns = [(step * math.pi / 5, reach * (0.42 if step % 2 else 1)) for step in range(10)]
            pen.polygon([(x + far * math.sin(turn), y - far * math.cos(turn)) for turn, far in turns], colour, **style)
        else:
            pen.regular_polygon((x, y, reach), SIDES[shape], fill=colour, **style)
    picture.resize((400, 400), Image.Resampling.LANCZOS).save(path, quality=85)
    return path


def looked_at(path):
    return Picture(read_scene(path), Eyes(None, path))


async def rated(written, path, earlier=None):
    return await Viewing(None, looked_at(path), earlier and looked_at(earlier)).rate_facts(facts.parse(written))


@pytest.mark.parametrize("seed", range(12))
def test_shapes_are_found_and_named_on_any_plain_ground(tmp_path, seed):
    dice = random.Random(seed)
    places = dice.sample([(x, y) for x in (0.2, 0.5, 0.8) for y in (0.2, 0.5, 0.8)], dice.randint(1, 9))
    things = [(dice.choice([*SIDES, "circle", "star"]), dice.choice(["red", "green", "blue"]), *at) for at in places]
    ground, outline = dice.choice(["white", "khaki", "lightblue"]), dice.choice([None, "black"])
    path = drawn(tmp_path / f"a.{dice.choice(['png', 'jpg'])}", things, ground, dice.uniform(0.09, 0.12), outline)
    assert sorted(thing.shape for thing in read_scene(path).things) == sorted(shape for shape, *_ in things)


@pytest.mark.parametrize(("shape", "step"), [("circle", 0.2), ("circle", 0.17), ("hexagon", 0.19)])
@pytest.mark.parametrize("number", [2, 4])
def test_shapes_of_one_colour_that_touch_are_counted_apart(tmp_path, shape, step, number):
    things = [(shape, "orange", 0.2 + place * step, 0.5) for place in range(number)]
    assert [thing.shape for thing in read_scene(drawn(tmp_path / "a.png", things)).things] == [shape] * number


def test_shapes_that_meet_at_their_corners_are_counted_apart(tmp_path):
    draw("square red 20 30,30 50,50 70,70").save(tmp_path / "a.png")
    assert [thing.shape for thing in read_scene(tmp_path / "a.png").things] == ["square"] * 3


def test_a_picture_without_a_plain_ground_has_no_things_to_count(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (90, 90, 3), np.uint8)).save(tmp_path / "noise.png")
    assert read_scene(tmp_path / "noise.png").things is None


@pytest.mark.parametrize(
    ("written", "holds"),
    [
        ("count(red circle)=2", True),
        ("count(circle)=3", False),
        ("count(circle)>count(square)", True),
        ("count(thing)<=3", False),
        ("has(triangle)", False),
        ("has(blue circle)", False),
        ("colour(square, blue)", True),
        ("colour(star, green)", False),
        ("colour(right thing, dark blue)", True),
        ("colour(background, white)", True),
        ("one_colour(thing)", False),
        ("left(circle, square)", True),
        ("left(square, star)", False),
        ("below(star, others)", True),
        ("at(square, top right)", True),
        ("at(star, top)", False),
        ("inside(star, square)", False),
        ("right(square, top-right corner)", True),
        ("left(star, middle)", False),
        ("beside(square, right edge)", True),
        ("at(square, right-hand side)", True),
        ("at(square, corner)", True),
        ("at(star, corner)", False),
        ("at(star, middle column)", True),
        ("at(circle, row)", True),
        ("stacked(circle, column)", False),
        ("empty(bottom left)", True),
        ("empty(top half)", False),
        ("nth(square, 1, right)", True),
        ("nth(square, 2, right)", False),
        ("order(left, circle, circle, square)", True),
        ("order(left, circle, square, circle)", False),
        ("order(bottom, star, square)", True),
        ("level(square, circle)", True),
        ("level(square, star)", False),
        ("stacked(star, middle circle)", True),
        ("nearest(middle circle, square)", True),
        ("farthest(star, square)", False),
        ("beside(left circle, square)", False),
        ("left(left circle, other circle)", True),
        ("count(row)=2", True),
        ("count(column)=2", False),
    ],
)
async def test_a_fact_is_measured_and_its_denial_gets_the_other_value(tmp_path, written, holds):
    path = drawn(tmp_path / "row.png", ROW)
    assert (await rated(written, path)).value == holds
    assert (await rated(f"not {written}", path)).value == (not holds)


@pytest.mark.parametrize(
    ("written", "holds"),
    [
        ("same(circle)", True),
        ("same_colour(square)", False),
        ("not same_colour(square)", True),
        ("same_place(square)", True),
        ("same_place(star)", False),
        ("moved(star, left)", True),
        ("moved(star, up)", False),
        ("added(triangle)", True),
        ("removed(circle)", False),
        ("same_count(circle)", True),
        ("same(background)", True),
        ("same(picture)", False),
        ("grew(star)", False),
    ],
)
async def test_a_change_is_measured_thing_by_thing(tmp_path, written, holds):
    edited = [*ROW[:2], ("square", "green", 0.8, 0.3), ("star", "gold", 0.2, 0.75), ("triangle", "red", 0.8, 0.75)]
    assert (await rated(written, drawn(tmp_path / "b.png", edited), drawn(tmp_path / "a.png", ROW))).value == holds


@pytest.mark.parametrize(
    "written",
    [
        "front(star, square)",
        "at(star, foreground)",
        "at(star, upper left sky)",
        "at(star, row)",
        "above(star, top row)",
    ],
)
async def test_a_layout_that_cannot_be_measured_gets_no_value(tmp_path, written):
    assert (await rated(written, drawn(tmp_path / "row.png", ROW))).value is None


@pytest.mark.parametrize(
    ("statement", "written", "lost"),
    [
        ("The cup is in the bottom half.", "at(cup, top)", "bottom"),
        ("The cup is in the lower left.", "at(cup, bottom left)", ""),
        ("The cup is below the jug.", "above(jug, cup)", ""),
        ("The third thing from the left is a cup.", "left(cup, others)", "third"),
        ("The third thing from the left is a cup.", "nth(cup, 3, left)", ""),
        ("In the top row, the cup is third from the left.", "nth(cup, 3, top)", "left"),
        ("The cup is to the right of the jug.", "right(jug, cup)", "right"),
        ("The cup is on the left and the jug on the right.", "left(cup, jug)", ""),
        ("To the left of the jug is a cup.", "left(cup, jug)", ""),
        ("The cup and the jug are left of the pan.", "left(cup, jug)", "left"),
        ("The cup and the jug are left of the pan.", "left(cup, pan); left(jug, pan)", ""),
        ("There is nothing at the top.", "empty(top)", ""),
    ],
)
def test_facts_that_have_lost_a_place_are_noticed(statement, written, lost):
    assert left_out(statement, facts.parse(written)) == lost


def test_on_the_left_is_a_part_of_the_picture_and_leftmost_a_comparison():
    written = facts.parse("left(cup, others)")
    assert at_sides("The cup is on the left.", written) == facts.parse("at(cup, left)")
    assert at_sides("The cup is the leftmost thing.", written) == written


def test_a_heat_map_gives_its_main_regions_unless_it_is_spread_out():
    heat = np.zeros((24, 24))
    assert hot_spots(heat.tolist()) == []
    heat[2:6, 16:22], heat[18:22, 2:6], heat[12, 12] = 1, 0.8, 0.5
    assert [place_of(spot) for spot in hot_spots(heat.tolist())] == ["top right", "bottom left"]
    assert hot_spots(np.random.default_rng(0).random((24, 24)).tolist()) == []


async def test_a_change_cannot_be_told_without_an_earlier_picture(tmp_path):
    rating = await rated("has(star); same(star)", drawn(tmp_path / "a.png", ROW))
    assert rating.value is None
    assert "No earlier picture is linked." in rating.reason


@pytest.mark.parametrize(
    ("statement", "written", "value"),
    [
        ("The circle has its colour of Turn 1.", "same_colour(circle)", 1),
        ("The circle has its colour of turn 2.", "same_colour(circle)", 0),
        ("The circle has its first colour.", "same_colour(circle)", None),
        ("The circle has not moved.", "same_place(circle)", 1),
    ],
)
async def test_of_several_linked_pictures_none_is_picked_by_guess(tmp_path, monkeypatch, statement, written, value):
    async def facts_in(models, statement):
        return facts.parse(written)

    monkeypatch.setattr("anyplay.scoring.judges.pictures.statements.facts_in", facts_in)
    red, blue = (looked_at(drawn(tmp_path / f"{each}.png", [("circle", each, 0.5, 0.5)])) for each in ("red", "blue"))
    assert (await rate_among(statement, [(1, Viewing(None, red, red)), (2, Viewing(None, red, blue))])).value == value


async def test_one_false_fact_fails_the_point_and_is_named_with_what_was_found(tmp_path):
    rating = await rated("has(star); has(square); count(circle)=3", drawn(tmp_path / "a.png", ROW))
    assert rating.value < 0.5
    assert rating.reason == "Number of circle: 3? Counted 2."
    assert [round((left + right) / 2, 1) for left, _, right, _ in sorted(rating.items[2].boxes)] == [0.2, 0.5]


@pytest.mark.parametrize(
    ("pixel", "word", "fits"),
    [
        ((0, 128, 128), "green", True),
        ((0, 128, 128), "blue", True),
        ((255, 165, 0), "red", False),
        ((0, 0, 128), "navy", True),
        ((0, 0, 128), "shiny", None),
    ],
)
def test_colours_are_named_as_people_name_them(pixel, word, fits):
    assert has_colour(shares(np.array([pixel], np.uint8)), word) is fits


@given(st.from_regex(facts.GRAMMAR, fullmatch=True))
def test_whatever_the_grammar_allows_is_read_whole(written):
    found = facts.parse(written)
    assert bool(found) == (written != "none")
    assert all(fact.in_words() for fact in found)


@pytest.mark.parametrize(
    ("text", "written", "is_kept"),
    [
        ("Draw two boxes and some puppies.", "count(box)=2", True),
        ("Draw two boxes and some puppies.", "has(puppy)", True),
        ("Draw two boxes and some puppies.", "count(puppy)=3", False),
        ("Draw two boxes and some puppies.", "has(kennel)", False),
        ("Draw two boxes and some puppies.", "colour(box, red)", False),
        ("Draw two boxes and some puppies.", "left(box, puppy)", False),
        ("A street without cars, but with a tram", "has(car)", False),
        ("A street without cars, but with a tram", "not has(car)", True),
        ("A street without cars, but with a tram", "has(tram)", True),
        ("Don't make the kite red.", "colour(kite, red)", False),
        ("Put the kite at the top left.", "at(kite, top left)", True),
        ("Put the kite at the top left.", "at(kite, top right)", False),
        ("A cup on a table", "at(cup, table)", False),
        ("The cup is left of the jug.", "left(cup, jug)", True),
        ("The cup is left of the jug.", "right(cup, jug)", False),
    ],
)
def test_a_picture_is_held_only_to_what_its_text_says(text, written, is_kept):
    assert is_stated(facts.parse(written)[0], text) is is_kept


@pytest.mark.parametrize(
    ("written", "by_frame", "value"),
    [
        ("has(dog)", (0, 1, 0), 1),
        ("has(dog)", (0, None, 0), None),
        ("has(dog)", (0, 0, 0), 0),
        ("not has(dog)", (1, 0, 1), 0),
        ("not has(dog)", (1, None, 1), None),
        ("not has(dog)", (1, 1, 1), 1),
    ],
)
def test_a_fact_needs_one_frame_of_a_video_and_a_denial_all(written, by_frame, value):
    assert over_frames(facts.parse(written)[0], [ScoreItem("Dog", each) for each in by_frame]).value == value
