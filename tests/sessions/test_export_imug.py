"""IMUG-Bench's scorers can read the export of an untidy library, and it says where their numbers will differ."""

import json
from contextlib import closing

import pytest
from PIL import Image

from anyplay.exchange import FORMATS, import_path
from anyplay.reports.leaderboard import build_report
from anyplay.reports.tables import leaderboard
from anyplay.scoring.instant import score_again
from anyplay_sessions.dialogue import Expectation, ImageLink, Score, ScoreItem, Status
from anyplay_sessions.formats.export import export
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.store.library import Library
from support import samples
from support.driving import lines_of, report_json, write_lines
from support.played import played

CHOICE, DYNAMIC, RED = Expectation(answer="B"), Expectation(answer="<DYNAMIC>"), Expectation(points=("Red.",))
GRID = Expectation(grid="gr0000100")


@pytest.fixture
def picture(library, tmp_path):
    return take_in(library.files, samples.disc(tmp_path / "red.png", "red"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def exported(library, out):
    return "\n".join(export(library, [], FORMATS["imug"], out).lines())


def summary(library, model="a"):
    return report_json(library, library.session_ids(), "j")["imug"]["models"][model]


def scored_turns(out, model):
    records = lines_of(out / f"data/by_model/{model}.jsonl")
    return [[task["turn"] for task in record["tasks"] if any(task["output"].values())] for record in records]


def test_every_model_has_every_file_that_strict_scoring_asks_for(library, picture, out):
    played(library, (RED, {"a": picture}), (CHOICE, {"a": "B"}))
    played(library, (CHOICE, {"b": "B"}), (RED, {"b": Status.FAILED}))
    exported(library, out)
    for model in "ab":
        for record in lines_of(out / "data/benchmark.jsonl"):
            folder = out / f"outputs/model_outputs/{model}/Unlabelled/unlabelled/question_{record['sample_id']}"
            for task in json.loads((folder / "result.json").read_text())["tasks"]:
                assert task["model_response"]
                assert (folder / f"turn_{task['turn']}_output.png").exists() == (task["modality"] == "image")


def test_a_models_own_benchmark_file_has_only_what_it_played(library, out):
    played(library, (CHOICE, {"a": "B", "b": "unreached"}), (CHOICE, {"a": Status.STOPPED, "b": "B"}))
    (turn,) = played(library, (CHOICE, {"a": Status.FAILED, "c": "unreached"}))
    report = export(library, [], FORMATS["imug"], out)
    assert scored_turns(out, "a") == [[1], [1]]
    assert scored_turns(out, "b") == [[2]]
    assert not (out / "outputs/model_outputs/c").exists()
    (remark,) = (each for each in report.lacking if each.session == turn.prompt.session_id)
    assert "data/by_model/b.jsonl" in remark.reason


def test_what_stands_in_for_an_unplayed_turn_is_not_imported(library, picture, out, tmp_path):
    played(library, (RED, {"a": picture}))
    played(library, (RED, {"b": picture}))
    exported(library, out)
    with closing(Library(tmp_path / "other")) as other:
        outcome = import_path(other, out)
    assert outcome.problems == []
    assert outcome.new_sessions == 2
    assert outcome.new_replies == 2


def test_a_failed_image_turn_is_a_blank_that_is_announced(library, out):
    played(library, (RED, {"a": Status.FAILED}))
    assert "a blank image, without which scoring would stop" in exported(library, out)
    assert len(Image.open(next(out.rglob("turn_1_output.png"))).getcolors()) == 1


def test_scores_of_blanks_go_to_no_reply(library, picture, out):
    turns = [played(library, (RED, replies))[0] for replies in ({"a": Status.FAILED}, {"b": picture}, {"a": picture})]
    exported(library, out)
    rows = [
        record | {"turn": 1, "scores": [{"point_id": 1, "score": 4}]}
        for record in lines_of(out / "data/benchmark.jsonl")
    ]
    write_lines(
        out / "outputs/a/score_img/a_img_score.jsonl", [{k: v for k, v in r.items() if k != "tasks"} for r in rows]
    )
    outcome = import_path(library, out)
    assert outcome.problems == []
    assert outcome.new_replies == 0
    assert outcome.new_scores == 1
    assert library.turn(turns[2].prompt.id).scores[turns[2].replies[0].id]["points"].value == 0.8


def test_a_dynamic_answer_is_decided_by_the_last_drawing(library, picture, out):
    both = {"a": picture, "b": picture}
    turns = (RED, both), (RED, both | {"b": Status.FAILED}), (CHOICE, {"a": "B"}), (DYNAMIC, {"a": "A", "b": "A"})
    played(library, *turns)
    assert "by_model/b.jsonl: it depends on a drawing that this run did not make" in exported(library, out)
    (row,) = lines_of(out / "data/dynamic_references.jsonl")
    assert row["turn_idx"] == 4
    assert row["ref_turn_idxs"] == [2]
    assert scored_turns(out, "a") == [[1, 2, 3, 4]]
    assert scored_turns(out, "b") == [[1, 2]]


def test_a_turn_that_links_a_failed_drawing_is_scored_by_neither(library, picture, out):
    first, second = played(library, (RED, {"a": Status.FAILED}), (RED, {"a": picture}))
    links = (ImageLink(first.prompt.id, "output"),)
    library.set_expectation(second.prompt.id, Expectation(points=("Same.",), links=links))
    exported(library, out)
    assert scored_turns(out, "a") == [[1]]


def test_an_unlabelled_grid_goes_to_the_detector_with_four_points(library, picture, out):
    played(library, (GRID, {"a": picture}))
    assert exported(library, out) == ""
    (record,) = lines_of(out / "data/benchmark.jsonl")
    points = record["tasks"][0]["output"]["evaluation_points"]
    assert points[2:] == [
        "Exactly these cells are red: row 1 column 2.",
        "Exactly these cells are green: row 1 column 1.",
    ]
    assert (out / f"data/grid_gt/Geometric_Coloring__cubes_coloring__{record['sample_id']}.jsonl").exists()
    assert list(summary(library)["by_domain"]) == [record["domain"]]


def test_a_grid_with_other_labels_is_announced_as_going_to_the_judge(library, picture, out):
    played(library, (GRID, {"a": picture}), imug_domain="Geometric_Coloring", imug_subdomain="cubes_of_mine")
    assert "IMUG's judge will score it" in exported(library, out)
    assert not (out / "data/grid_gt").exists()


def test_the_summary_rounds_last(library, picture):
    three = Expectation(points=("One.", "Two.", "Three."))
    for turn, marks in zip(
        played(library, *[(three, {"a": picture})] * 3), ((1, 0, 0), (1, 0, 0), (0, 0, 0)), strict=True
    ):
        points = [Score(f"point_{n}", mark / 5, "judge/1", 1, judge="j") for n, mark in enumerate(marks, 1)]
        library.add_scores(turn.replies[0].id, points)
        score_again(library, turn.prompt.id)
    assert summary(library)["overall"]["all"]["mean"] == 4.44  # the stored 0.0667 would make it 4.45


def test_the_summary_rounds_a_grid_last(library, picture):
    grid = Expectation(grid=GRID.grid, points=("One.", "Two.", "Three."))
    for turn, met in zip(played(library, *[(grid, {"a": picture})] * 3), (2, 2, 0), strict=True):
        items = tuple(ScoreItem("", float(place < met)) for place in range(3))
        library.add_scores(turn.replies[0].id, [Score("grid", round(met / 3, 4), "signal/1", 1, items=items)])
    assert summary(library)["overall"]["all"]["mean"] == 44.44


def test_a_domain_of_ones_own_keeps_its_class(library, out):
    played(library, (CHOICE, {"a": "B"}), imug_domain="Mine", imug_subdomain="x", imug_class="Hybrid")
    played(library, (CHOICE, {"a": "B"}), imug_domain="Mine", imug_subdomain="x", imug_class="Temporal Causal")
    assert "Its class: IMUG gives all of a domain one" in exported(library, out)
    classes = json.loads((out / "config/domain_classes.json").read_text())
    assert classes["Hybrid"][-2:] == ["Everyday_Tasks", "Mine"]
    assert "Mine" not in classes["Temporal Causal"]


def test_beside_each_mean_stands_the_one_with_failures_as_zero(library):
    for said in ("B", Status.FAILED, Status.FAILED, Status.UNSUPPORTED, Status.STOPPED, "unreached"):
        played(library, (CHOICE, {"a": said, "b": Status.FAILED}))
    figures = {"failed": 2, "unsupported": 1}
    assert (
        summary(library)["overall"]["all"] == {"mean": 100, "count": 1, "total": 5, "mean_with_failures": 25} | figures
    )
    runs = report_json(library, library.session_ids(), "j")["runs"]
    first, second = (row for run in runs for row in run["metrics"] if row["metric"] == "mcq")
    assert first.items() >= ({"metric": "mcq", "mean": 1, "mean_with_failures": 0.25} | figures).items()
    assert second.items() >= {"metric": "mcq", "mean": None, "mean_with_failures": 0}.items()
    table = leaderboard(build_report(library, library.session_ids(), "j"))
    assert "25.0 with 2 failed and 1 unsupported as 0" in str(table.rows)
