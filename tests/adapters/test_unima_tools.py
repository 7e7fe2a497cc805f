"""UniMA's tools on their own, and the readers that they use."""

from itertools import combinations, product
from typing import get_args

import llguidance
import msgspec
import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from anyplay_adapters.models.unima import choices, figures, planner
from anyplay_adapters.models.unima.drawing import charts, painting
from anyplay_adapters.models.unima.drawing.cells import cell_colours
from anyplay_adapters.models.unima.drawing.scene import Group, Place, Placed, Scene, Size, Thing, arrange
from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.models.unima.tools import chart, compute, grid, plot, solids, speak
from anyplay_adapters.models.unima.tools.draw import Draw, Relation
from anyplay_adapters.models.unima.tools.edit_photo import EditPhoto
from anyplay_adapters.models.unima.tools.solids import SolidGroup
from anyplay_adapters.readers import excerpts, facts
from anyplay_adapters.readers.syntax import syntax_error
from anyplay_adapters.readers.tables import Sheet, sheets
from anyplay_adapters.runtime.json_replies import loose_schema_of
from support import samples
from support.samples import BLUE, GREEN, RED, YELLOW

NAMES = ("circle", "square", "star", "heart", "oval")
SIDES = {"left of": ("x", -1), "right of": ("x", 1), "above": ("y", -1), "on": ("y", -1), "below": ("y", 1)}
groups = st.builds(
    Group, st.just("square"), st.just("red"), st.integers(1, 12), size=st.from_type(Size), at=st.from_type(Place)
)


def edited(*edits):
    picture = samples.quadrants()
    for edit in msgspec.convert({"media": 1, "edits": edits}, EditPhoto).edits:
        picture = edit.apply(picture)
    return picture


@pytest.mark.parametrize("profile", ["cpu", "gpu"])
@pytest.mark.parametrize("image", ["none", "any"])
def test_every_example_of_a_plan_uses_tools_on_offer(profile, image):
    options = Options(profile, image=image).filled()
    for _, plan in planner.plan_prompt(options).examples:
        for wanted in msgspec.json.decode(plan, type=planner.Plan).outputs:
            assert planner.all_tools()[wanted.tool].is_offered(options)


@pytest.mark.parametrize("tool", planner.all_tools().values())
def test_a_tools_schema_can_constrain_a_model_and_its_examples_follow_it(tool):
    grammar = llguidance.LLMatcher.grammar_from_json_schema(loose_schema_of(tool))
    assert llguidance.LLMatcher.validate_grammar(grammar) == ""
    for arguments in tool.examples.values():
        assert msgspec.json.decode(arguments, type=tool).name() == tool.name()
        names = list(msgspec.json.decode(arguments))
        assert names == [name for name in tool.__struct_fields__ if name in names]


def test_the_record_of_an_older_version_is_no_step():
    assert planner.step_in('{"type":"Scene","things":[]}') is None


@given(st.lists(groups, min_size=1, max_size=5))
def test_things_stay_in_the_picture_and_apart(groups):
    things = arrange(groups)
    assert len(things) == sum(group.n for group in groups)
    assert all(thing.size / 2 <= min(thing.x, thing.y, 1 - thing.x, 1 - thing.y) for thing in things)
    assert all(max(abs(a.x - b.x), abs(a.y - b.y)) > (a.size + b.size) / 2 for a, b in combinations(things, 2))


def laid_out(names, *layout):
    """The things of a drawing by their names. A name may start with a colour."""
    kinds = [Placed(*f"none {name}".split()[:-3:-1], 1) for name in names]
    things = arrange(Draw(kinds, [Relation(*relation) for relation in layout], "white").groups())
    return {f"{thing.colour} {thing.name}".removeprefix("none "): thing for thing in things}


@given(st.data())
def test_every_relation_holds(data):
    sides = st.sampled_from(list(SIDES))
    layout = [(name, data.draw(sides), data.draw(st.sampled_from(NAMES[:at]))) for at, name in enumerate(NAMES[1:], 1)]
    placed = laid_out(data.draw(st.permutations(NAMES)), *layout)
    for name, relation, other in layout:
        axis, sign = SIDES[relation]
        assert sign * (getattr(placed[name], axis) - getattr(placed[other], axis)) > 0


def test_two_things_that_refer_to_each_other_are_placed():
    placed = laid_out(["dog", "cup"], ("cup", "left of", "dog"), ("dog", "right of", "cup"))
    assert placed["cup"].x < placed["dog"].x


@pytest.mark.parametrize(
    "layout",
    [
        [("green circle", "between", "red circle", "blue circle")],
        [("green circle", "between", "the circles")],
        [("green circle", "right of", "red circle"), ("green circle", "left of", "blue circle")],
    ],
)
def test_a_thing_between_two_others(layout):
    placed = laid_out(["green circle", "red circle", "blue circle"], *layout)
    assert placed["red circle"].x < placed["green circle"].x < placed["blue circle"].x


def test_things_inside_another_are_painted_within_it():
    box, *stars = arrange([Group("star", "red", 3, lies="inside", others=(1,)), Group("box", "blue", 1)])
    assert all(max(abs(star.x - box.x), abs(star.y - box.y)) + star.size / 2 < 0.45 * box.size for star in stars)


def test_a_thing_on_another_touches_it():
    box, ball = laid_out(["ball", "box"], ("ball", "on", "box")).values()
    assert box.y - ball.y == pytest.approx(0.43 * (box.size + ball.size))


def test_a_thing_is_a_shape_a_pictogram_or_is_reported():
    assert painting.undrawable(["cats", "star", "'Hi'", "cup", "table", "zeitgeist"]) == ["table", "zeitgeist"]


def test_a_grid_has_its_cells_at_their_rows_and_columns():
    picture = grid.Grid(2, 3, [grid.Cell(1, 3, "red"), grid.Cell(2, 1, "blue")]).picture()
    cells = np.asarray(picture.resize((3, 2), 0)).tolist()
    white = [255, 255, 255]
    assert cells == [[white, white, [255, 0, 0]], [[0, 0, 255], white, white]]


@pytest.mark.parametrize(("side", "line", "suffix"), [(40, 1, "png"), (90, 6, "jpg"), (700, 9, "png")])
def test_a_ruled_grids_cells_are_read_only_at_its_own_size(tmp_path, side, line, suffix):
    picture = Image.new("RGB", (4 * side + 30, 3 * side + 50), "white")
    fills = {(1, 1): "black", (1, 2): "black", (2, 4): (220, 30, 30), (3, 2): (30, 160, 60), (3, 3): (30, 60, 220)}
    for row, column in product(range(3), range(4)):
        box = (10 + column * side, 20 + row * side, 10 + (column + 1) * side, 20 + (row + 1) * side)
        ImageDraw.Draw(picture).rectangle(box, fills.get((row + 1, column + 1)), "black", line)
    picture.save(path := tmp_path / f"grid.{suffix}")
    assert cell_colours(path, 3, 4) == {
        (1, 1): "black",
        (1, 2): "black",
        (2, 4): "red",
        (3, 2): "green",
        (3, 3): "blue",
    }
    for size in ((3, 3), (3, 2), (6, 4), (1, 1)):
        assert cell_colours(path, *size) is None


def test_a_grids_cells_can_be_named_and_a_later_one_replaces_an_earlier():
    cells = [grid.Cell("all", "right", "red"), grid.Cell("middle", "middle", "blue"), grid.Cell("top", 3, "none")]
    told = "a grid of 3 by 3 with 2 red cells (row 2 column 3, row 3 column 3) and a blue cell (row 2 column 2)"
    assert grid.Grid(3, 3, cells).summary() == told


@pytest.mark.parametrize(
    ("edit", "size", "corner"),
    [
        ({"do": "rotate", "clockwise": 90}, (64, 96), BLUE),
        ({"do": "rotate", "clockwise": -90}, (64, 96), GREEN),
        ({"do": "mirror"}, (96, 64), GREEN),
        ({"do": "flip_vertically"}, (96, 64), BLUE),
        ({"do": "crop", "keep": "right"}, (48, 64), GREEN),
        ({"do": "crop", "keep": "bottom right", "percent": 25}, (24, 16), YELLOW),
        ({"do": "crop", "keep": "box", "box": [0, 40, 10, 999]}, (10, 24), BLUE),
        ({"do": "crop", "keep": "square"}, (64, 64), RED),
        ({"do": "resize", "width": 48}, (48, 32), RED),
        ({"do": "resize", "percent": 200}, (192, 128), RED),
        ({"do": "brighten", "percent": 100}, (96, 64), (255, 60, 60)),
        ({"do": "darken", "percent": 50}, (96, 64), (110, 15, 15)),
        ({"do": "invert"}, (96, 64), (35, 225, 225)),
    ],
)
def test_a_photo_is_edited_as_named(edit, size, corner):
    picture = edited(edit)
    assert picture.size == size
    assert picture.getpixel((0, 0)) == corner


def test_a_blur_mixes_colours_where_they_meet():
    assert edited({"do": "blur"}).getpixel((47, 5)) not in (RED, GREEN)


@pytest.mark.parametrize("place", get_args(Place))
def test_lettering_can_go_anywhere_on_a_photo(place):
    assert edited({"do": "write", "text": "Hi", "colour": "black", "at": place}) != samples.quadrants()


def test_a_drawings_order_is_told_and_words_go_in_their_shape():
    drawing = Draw(
        [Placed("star", "red", 1), Placed("oval", "blue", 1)], [Relation("star", "right of", "oval")], "white"
    )
    assert drawing.details() == "From left to right: a blue oval, a red star."
    labelled = Draw([Placed("square", "red", 1, "A"), Placed("lettering", "none", 1, "Open")], [], "white")
    assert labelled.summary() == "a picture of a red square, the words 'Open' and the words 'A' inside the square"


@pytest.mark.parametrize("edit", [{"do": "overlay", "thing": "star"}, {"do": "write", "text": "Hi"}])
def test_what_is_laid_on_a_photo_stays_in_its_corner(edit):
    changed = np.asarray(edited(edit | {"colour": "black", "at": "bottom left"})) != np.asarray(samples.quadrants())
    rows, columns, _ = np.nonzero(changed)
    assert rows.min() > 32
    assert columns.max() < 48


@pytest.mark.parametrize(
    ("answer", "result", "passes"),
    [
        ("It is 1,004.", "1013", False),
        ("It is 1,013.", "1013", True),
        ("Es sind 1.013 Stück.", "1013", True),
        ("Cela fait 1 013,5.", "1013.5", True),
        ("It is 5.", "-5", False),
        ("It is five.", "-5", False),
        ("7-12 is −5.", "-5", True),
        ("It is -5.", "5", False),
        ("About 3.14.", "3.14159", True),
        ("About 3.15.", "3.14159", False),
        ("That is 25%.", "0.25", True),
        ("There are four.", "4", True),
        ("B", "1013", True),
        ("West, with 395.", "West", False),
        ("West, in 2024.", "West", True),
    ],
)
def test_an_answer_must_give_the_computed_figure(answer, result, passes):
    assert (not figures.fault_in(answer, result, "Who led in 2024?")) == passes


@given(st.integers(-(10**12), 10**12), st.integers(1, 99))
def test_a_whole_number_passes_only_as_itself(number, error):
    assert not figures.fault_in(f"It is {number:,}.", str(number), "")
    assert figures.fault_in(f"It is {number + error}.", str(number), "") or number == 0


@given(st.text(), st.text("0123456789.-e "))
def test_any_text_can_be_checked_for_figures(answer, result):
    assert isinstance(figures.fault_in(answer, result, answer), str)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Which?\nA. Mr. Hyde\nB. Dr. No\nGive the letter.", {"A": "Mr. Hyde", "B": "Dr. No"}),
        ("Which? (a) 1.5, (b) 2.5. The letter, please.", {"a": "1.5", "b": "2.5"}),
        ("Laquelle ? A) oui B) non", {"A": "oui", "B": "non"}),
        ("哪个？A、猫 B、狗", {"A": "猫", "B": "狗"}),
        ("I took vitamin A. It helped.", {}),
    ],
)
def test_lettered_options_are_found(text, options):
    assert choices.options_in(text) == options


@given(st.text("ABC.)( \nx"))
def test_options_have_words(text):
    assert all(choices.options_in(text).values())


@pytest.mark.parametrize("code", ["6*7", "print(42)", "a = 6\nb = a*7", "def f():\n    return 42\nf()"])
def test_code_prints_its_last_value_once(code, capsys):
    exec(compute.printing(code), {})
    assert capsys.readouterr().out == "42\n"


@pytest.mark.parametrize(
    ("heard", "passes"), [("Count: one, two, three!", True), ("Count 1, 2, 3.", True), ("Count.", False), ("", False)]
)
def test_speech_is_compared_with_what_is_heard(heard, passes):
    assert speak.sounds_like("Count one two three", heard) == passes


@pytest.mark.parametrize(
    "motion", ["left", "right", "up", "down", "bounce", "spin", "grow", "shrink", "orbit", "blink"]
)
def test_an_animation_moves_as_it_is_named(motion):
    scene = Scene((Thing("triangle", "red", 0.5, 0.5, 0.3, motion=motion),), seconds=3)
    told = facts.of_motion([painting.paint(scene, 192, time) for time in (0, 0.2, 1)])
    assert {"grow": "grows", "shrink": "shrinks"}.get(motion, motion) in told or "in place" in told or motion == "blink"
    assert "alike" not in told


@pytest.mark.parametrize("solid", get_args(solids.Solid))
def test_solids_are_closed_coloured_and_stacked(tmp_path, solid):
    things = [SolidGroup(solid, "red", 1, "medium", "top"), SolidGroup("cube", "blue", 1, "large", "bottom")]
    solids.build(things, path := tmp_path / "a.glb")
    told = facts.of_mesh(path, {})
    assert all(fact in told for fact in ("blue", "red", "2 separate parts", "closed"))
    below, above = sorted(trimesh.load_scene(path).geometry.values(), key=lambda mesh: mesh.bounds[0, 1])
    assert above.bounds[0, 1] == pytest.approx(below.bounds[1, 1], abs=0.05)


def test_charts_take_their_numbers_from_the_table_or_the_formula(tmp_path):
    sheet = Sheet(["shop", "sum"], [["$a$", "1.234,5"], ["b", "2"], ["$a$", "0,5"], ["b", ""]])
    bars = chart.of_columns(sheet, "bar", "shop", "sum", "sum")
    assert (bars.labels, bars.values) == (["$a$", "b"], [1235, 2])
    charts.draw(bars, "none", tmp_path / "a.png")
    assert plot.of_formula("2x^2 + sqrt(x)", -1, 1).values[-1] == pytest.approx(3)
    for formula in ("__import__('os')", "x.real", "9**9**9"):
        with pytest.raises(ValueError, match=r"formula in x|no values"):
            plot.of_formula(formula, 0, 1)


@given(st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 2)), min_size=1))
def test_numbers_read_the_same_with_points_and_with_commas(values):
    english = [f"{value:,.2f}" for value in values]
    german = [text.translate(str.maketrans(",.", ".,")) for text in english]
    assert [Sheet(["x"], [[cell] for cell in cells]).numbers("x") for cells in (english, german)] == [values, values]


@given(st.text("ab \n", max_size=300), st.integers(4, 50))
def test_pieces_lose_no_letter(text, size):
    found = excerpts.pieces(text, size)
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(len(piece) <= size for piece in found)


def test_an_excerpt_keeps_what_the_question_is_about():
    text = "Filler words go on. " * 900 + "The vault code is 4711. " + "More filler. " * 900
    kept = excerpts.excerpt(text, "What is the vault code?", 1200)
    assert ("4711" in kept, len(kept) < 1300) == (True, True)


def test_sounds_are_measured(tmp_path):
    noise = np.random.default_rng(0).normal(0, 4000, 48000).astype(np.int16)
    assert "tone of about 439 Hz, the note A4" in facts.of_sound(samples.audio(tmp_path / "a.wav"))[0]
    assert "steady noise" in facts.of_sound(samples.audio(tmp_path / "b.wav", samples=noise))[0]
    assert facts.of_sound(samples.audio(tmp_path / "c.wav", samples=0 * noise)) == ("It is silent.", False)


@pytest.mark.parametrize(
    ("code", "language", "parses"),
    [
        ("x = (", "python", False),
        ("x = 1", "python", True),
        ("f('(') // {", "js", True),
        ("if (a) {", "c", False),
        ("(", "lisp", True),
    ],
)
def test_syntax(code, language, parses):
    assert (not syntax_error(code, language)) == parses


def test_a_table_is_read_past_its_title_groups_and_total(tmp_path):
    text = "Report\nWhere;;Figures;\ncity;day;price;count\nA;Mon;(1,50);1.200\nB;Tue;2,25;#N/A\nTotal;;0,75;1.200\n"
    (sheet,) = sheets(samples.text(tmp_path / "a.csv", text))
    assert (sheet.numbers("price"), sheet.numbers("count")) == ([-1.5, 2.25], [1200, None])
