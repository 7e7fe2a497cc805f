import json

import pytest

from anyplay.exchange import FORMATS, import_path
from anyplay.probes import coherence_scores, ureason_scores, xmodbench_scores
from anyplay.probes.coherence_scores import ItemResult
from anyplay_sessions.formats.export import export
from anyplay_sessions.formats.samples import samples_of
from support.driving import lines_of


@pytest.fixture
def checks(shared):
    return json.loads((shared / "data/probes/checks.json").read_text())


def test_xmodbenchs_published_rows(checks):
    for row in checks["xmodbench"]:
        found, expected = xmodbench_scores.contrasts(row["accuracy"]), row["recomputed"]
        accuracy = xmodbench_scores.by_direction(row["accuracy_by_family"])
        assert accuracy == pytest.approx(expected["mean_of_families"], abs=0.01)
        for name, value in found._asdict().items():
            assert value == pytest.approx(expected[name], abs=0.01)


def test_ureasons_published_rows(checks):
    for row in checks["ureason"]:
        by_task = {
            task: {setting: own[task] for setting, own in row["accuracy"].items()} for task in row["accuracy"]["direct"]
        }
        expected, overall = dict(row["recomputed_and_published"]), ureason_scores.mean_of_tasks(by_task)
        assert overall == pytest.approx(expected.pop("overall"))
        assert ureason_scores.gains(overall) == pytest.approx(expected)


def test_coherences_cases_and_published_rows(checks):
    for case in checks["coherence_constructed_cases"]:
        order = coherence_scores.read_order(str(case["prediction"]))
        assert (order == case["answer"]) == case["exact"]
        assert (sorted(order) == sorted(case["answer"])) == case["is_permutation"]
        assert coherence_scores.partial_match(order, case["answer"]) == pytest.approx(case["partial"], abs=1e-5)
    for row in checks["coherence"]:
        outcomes = [
            ItemResult("scored", 4, item < own["exact_count_inferred"], own["partial"] / 100, True)
            for own in row["domains"].values()
            for item in range(own["items_inferred"])
        ]
        found = coherence_scores.match_figures(outcomes)
        assert {name: round(vars(found)[name], 2) for name in ("exact", "partial")} == row["recomputed_and_published"]


def test_the_sample_records_import_and_come_back_the_same(shared, checks, library, tmp_path):
    data, expected = shared / "data/probes", checks["xmodbench_result_file"]
    assert import_path(library, data).problems == []
    for name in ("xmodbench", "ureason"):
        export(library, [], FORMATS[name], tmp_path / name)
        for path in (data / name).glob("data/*.jsonl"):
            assert lines_of(tmp_path / name / "data" / path.name) == lines_of(path)
    (written,) = (tmp_path / "xmodbench").glob("results/*/*.json")
    assert json.loads(written.read_text()) == json.loads((data / expected["file"]).read_text())
    items = [samples_of(library, key)[0] for key in library.session_ids(query="tag:xmodbench")]
    (run,) = xmodbench_scores.summarise(items).runs
    assert [value for value in run.accuracy.values() if value] == [
        pytest.approx(expected["score_without_nulls"], abs=0.001)
    ]
    assert (sum(run.counts.values()), run.counts["failed"]) == (expected["rows"], expected["null_responses"])
