import json
from itertools import combinations

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from anyplay_adapters.machine import hub
from anyplay_adapters.models.unima import cues, plan_rules, scene_planning
from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.models.unima.state import Artifact, OutputSpec
from anyplay_adapters.models.unima.tools import charts, editing, painting, solids
from anyplay_adapters.models.unima.tools.editing import Change
from anyplay_adapters.models.unima.tools.scene import MOTIONS, SOLIDS, Group, Scene, SolidGroup, Thing, arrange, stack
from anyplay_adapters.readers import excerpts, facts
from anyplay_adapters.readers.syntax import syntax_error
from anyplay_adapters.readers.tables import Sheet, sheets
from anyplay_sessions.parts import Modality
from support import samples

groups = st.builds(
    Group,
    st.integers(1, 12),
    st.just("red"),
    st.just("square"),
    st.sampled_from(["small", "medium", "large"]),
    st.sampled_from(["any", "left", "right", "top", "bottom", "center"]),
)


def scene_of(*things):
    return Scene(tuple(arrange([Group(count, colour, name, "medium", "any") for count, colour, name in things])))


@given(st.lists(groups, min_size=1, max_size=5))
def test_things_stay_in_the_picture_and_apart(groups):
    things = arrange(groups)
    assert len(things) == sum(group.count for group in groups)
    assert all(thing.size / 2 <= min(thing.x, thing.y, 1 - thing.x, 1 - thing.y) for thing in things)
    assert all(max(abs(a.x - b.x), abs(a.y - b.y)) > (a.size + b.size) / 2 for a, b in combinations(things, 2))


def test_a_change_touches_only_what_it_names():
    scene = scene_of((3, "red", "circle"), (1, "none", "cat"))
    changed = editing.apply(scene, Change("colour", "circles", "light blue"), 1)
    assert [thing.colour for thing in changed.things] == ["red", "lightblue", "red", "none"]
    assert [(thing.x, thing.y) for thing in changed.things] == [(thing.x, thing.y) for thing in scene.things]
    assert editing.apply(scene, Change("remove", "left circle", "-"), None).things == scene.things[1:]
    with pytest.raises(editing.Impossible, match="no dog"):
        editing.apply(scene, Change("remove", "dog", "-"), None)
    fuller = editing.add(scene, scene_of((2, "red", "circle")).things)
    assert ndimage.label((np.asarray(painting.paint(fuller)) == (255, 0, 0)).all(axis=2))[1] == 5


def test_a_thing_is_a_shape_a_pictogram_or_is_reported():
    assert painting.undrawable(
        scene_of((1, "none", "cats"), (1, "red", "star"), (1, "none", "'Hi'"), (1, "none", "zeitgeist"))
    ) == ["zeitgeist"]


@pytest.mark.parametrize("motion", MOTIONS[1:])
def test_an_animation_moves_as_it_is_named(motion):
    scene = Scene((Thing("triangle", "red", 0.5, 0.5, 0.3, motion=motion),), seconds=3)
    told = facts.of_motion([painting.paint(scene, 192, time) for time in (0, 0.2, 1)])
    assert {"grow": "grows", "shrink": "shrinks"}.get(motion, motion) in told or "in place" in told or motion == "blink"
    assert "alike" not in told


@pytest.mark.parametrize("solid", SOLIDS)
def test_solids_are_closed_coloured_and_stacked(tmp_path, solid):
    things = stack([SolidGroup(1, "red", solid, "medium", "top"), SolidGroup(1, "blue", "cube", "large", "bottom")])
    solids.build(Scene(tuple(things), solid=True), path := tmp_path / "a.glb")
    told = facts.of_mesh(path, {})
    assert all(fact in told for fact in ("blue", "red", "2 separate parts", "closed"))
    below, above = sorted(trimesh.load_scene(path).geometry.values(), key=lambda mesh: mesh.bounds[0, 1])
    assert above.bounds[0, 1] == pytest.approx(below.bounds[1, 1], abs=0.05)


def test_charts_take_their_numbers_from_the_table_or_the_formula(tmp_path):
    sheet = Sheet(["shop", "sum"], [["$a$", "1.234,5"], ["b", "2"], ["$a$", "0,5"], ["b", ""]])
    chart = charts.of_columns(sheet, "bar", "shop", "sum", "sum")
    assert (chart.labels, chart.values) == (["$a$", "b"], [1235, 2])
    charts.draw(chart, tmp_path / "a.png")
    assert charts.of_formula("2x^2 + sqrt(x)", -1, 1).values[-1] == pytest.approx(3)
    for formula in ("__import__('os')", "x.real", "9**9**9"):
        with pytest.raises(ValueError, match=r"formula in x|no values"):
            charts.of_formula(formula, 0, 1)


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


@pytest.mark.parametrize(
    ("request_text", "kinds"),
    [
        ("Please sketch an owl and read it aloud.", ["picture", "speech"]),
        ("Could you make me a short GIF of rain?", ["video"]),
        ("Write a function to create a PDF.", ["code"]),
        ("Write a video script about bees.", []),
        ("Why is a GIF so large?", ["answer"]),
        ('Write the words "draw a cat".', []),
    ],
)
def test_what_a_request_plainly_asks_for(request_text, kinds):
    assert plan_rules.asked_for(request_text) == kinds


def test_a_plan_is_held_against_the_request():
    wishes = [OutputSpec("picture", "a person"), OutputSpec("answer", "the question")]
    assert plan_rules.unwanted("Who is in this photo?", wishes) == wishes[:1]
    assert plan_rules.missing("Who is it? Say it aloud.", wishes) == ["speech"]
    assert plan_rules.repaired("Who is it? Say it aloud.", wishes) == [wishes[1], OutputSpec("speech", "Say it aloud")]
    split = [OutputSpec("picture", "a sun"), OutputSpec("picture", "a cloud")]
    assert plan_rules.tidied("Draw a sun and a cloud", split) == [OutputSpec("picture", "a sun and a cloud")]
    assert plan_rules.tidied("Two pictures: a sun and a cloud", split) == split


@pytest.mark.parametrize(
    ("text", "index", "position"),
    [
        ("make it blue", 1, None),
        ("make the second one blue", 1, 1),
        ("make the first picture blue", 0, None),
        ("shrink the star", 0, None),
    ],
)
def test_which_earlier_output_is_meant(text, index, position):
    scenes = [scene_of((1, "red", "star")), scene_of((3, "red", "circle"))]
    exhibits = [Artifact(Modality.IMAGE, turn, True, None, scene, "") for turn, scene in enumerate(scenes, 1)]
    assert cues.referent(text, exhibits) == (exhibits[index], position)


def test_plain_edits_need_no_planner():
    edits = ["Add a house", "Now make them blue.", "remove the cat from the first picture"]
    others = ["Add 2 and 3", "Turn it into a video", "Make a house", "Remove the cat and describe it"]
    assert [text for text in edits + others if plan_rules.is_plainly_an_edit(text)] == edits


def test_a_change_of_looks_does_not_go_to_a_sound():
    picture, sound = (Artifact(kind, 1, True, None, None, "") for kind in (Modality.IMAGE, Modality.AUDIO))
    assert plan_rules.changeable("Add a house.", [picture, sound]) == [picture]
    assert plan_rules.changeable("Say it more politely.", [picture, sound]) == [picture, sound]


def test_a_table_is_read_past_its_title_groups_and_total(tmp_path):
    text = "Report\nWhere;;Figures;\ncity;day;price;count\nA;Mon;(1,50);1.200\nB;Tue;2,25;#N/A\nTotal;;0,75;1.200\n"
    (sheet,) = sheets(samples.text(tmp_path / "a.csv", text))
    assert (sheet.numbers("price"), sheet.numbers("count")) == ([-1.5, 2.25], [1200, None])


def test_only_plain_shapes_bypass_an_image_model():
    assert scene_planning.names_only_shapes("three small red circles above a blue square")
    assert not scene_planning.names_only_shapes("a dog catching a ball under the stars")


def test_a_cached_pipeline_that_lacks_weights_is_not_picked(tmp_path, monkeypatch):
    index = {"_class_name": "StableDiffusionPipeline", "unet": ["diffusers", "UNet2DConditionModel"]}
    (tmp_path / "unet").mkdir()
    (tmp_path / "model_index.json").write_text(json.dumps(index))
    (tmp_path / "unet" / "config.json").write_text("{}")
    monkeypatch.setattr(hub, "cached", lambda repository, revision: tmp_path)
    assert Options("cpu").filled().image == ""
