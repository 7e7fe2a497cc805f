"""The marks on generated and hunted turns last through edits, copies, exports and imports."""

import csv
from contextlib import closing

import pytest
from msgspec.structs import replace

from anyplay.engine.explaining.failure import Failure
from anyplay.engine.replay import Replay, ReplayPlan
from anyplay.exchange import import_path
from anyplay.hunting.generating import Generator, Recipe
from anyplay.hunting.tasks import all_tasks
from anyplay.reports.leaderboard import build_report
from anyplay.reports.tables import named_tables
from anyplay_sessions.dialogue import Draft, Expectation
from anyplay_sessions.formats.export import FORMATS, export
from anyplay_sessions.labels import PICKED_MARK
from anyplay_sessions.parts import Text
from anyplay_sessions.store.authoring import PathEditor, duplicate
from anyplay_sessions.store.library import Library
from support.played import played

MARKED = Expectation(answer="B", picked_for_failing=True, needed=True)


async def generated(library, name):
    return await Generator(library, None).add(Recipe(all_tasks()[name], 2, 0, 1))


@pytest.fixture
def key(library):
    return played(library, (MARKED, {"a": "A"}), (Expectation(answer="B"), {"a": "A"}))[0].prompt.session_id


def test_importing_its_own_dialogue_file_leaves_the_marks(library, key, tmp_path):
    export(library, [key], FORMATS["yaml"], tmp_path / "out")
    import_path(library, tmp_path / "out")
    assert library.path(key)[0].expectation == MARKED


@pytest.mark.parametrize("kind", ["yaml", "anyplay"])
def test_the_marks_reach_another_library(library, key, tmp_path, kind):
    export(library, [key], FORMATS[kind], tmp_path / "out")
    with closing(Library(tmp_path / "other")) as other:
        (own,) = import_path(other, tmp_path / "out").sessions
        assert other.path(own)[0].expectation == MARKED


def test_the_spreadsheet_says_which_rows_were_picked(library, key, tmp_path):
    export(library, [key], FORMATS["csv"], tmp_path / "out")
    with (tmp_path / "out" / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["picked_for_failing"] for row in csv.DictReader(file)] == ["1", "0"]


def test_an_edited_expectation_keeps_the_marks():
    assert Expectation(answer="C").succeeding(MARKED) == replace(MARKED, answer="C")


def test_the_grid_names_the_mark_once_in_a_longer_title(library):
    (turn,) = played(library, (MARKED, {"a": "A"}), title=f"Count{PICKED_MARK} (copy)")
    grid = named_tables(build_report(library, [turn.prompt.session_id], "none"))["grid"]
    assert str(grid.rows).count(PICKED_MARK) == 1


async def test_a_copy_exports_no_question_about_a_file_that_imug_cannot_hold(runner, library, tmp_path):
    copy = duplicate(library, await generated(library, "table"))
    assert export(library, [copy.id], FORMATS["imug"], tmp_path / "out").exported == 0


async def test_explain_never_leaves_out_the_turn_that_tells_the_answer(engine, library):
    key = await generated(library, "recall")
    PathEditor(library, key).insert(1, Draft((Text("Ready?"),), Expectation(answer="A")))
    await Replay(engine, [key], ReplayPlan("solver:1")).run()
    assert Failure(library, library.path(key)[-1].replies[0].id).optional == {1, 3, 4}
