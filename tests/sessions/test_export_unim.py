"""UniM's four scorers find their way in an export, and their results find theirs back."""

import shutil
from contextlib import closing

import pytest

from anyplay.exchange import FORMATS, account, import_path
from anyplay_sessions.dialogue import Expectation, Status
from anyplay_sessions.formats import target
from anyplay_sessions.formats.export import export
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Modality, Text
from anyplay_sessions.store import captions
from anyplay_sessions.store.library import Library
from support import samples
from support.benchmarks import unim_record
from support.driving import lines_of, write_lines
from support.played import played

SO = Expectation(reference=(Text("So."),))
MATH, ART = "natural_science/math", "social_science/art"
SCORES = {"sc": 0.75, "gq": 0.9, "hc": 0.5, "sh": 0.25}


@pytest.fixture
def picture(library, tmp_path):
    return take_in(library.files, samples.disc(tmp_path / "red.png", "red"))


@pytest.fixture
def out(library, picture, tmp_path):
    """Two subdomains, in which `omni` fails one turn and `omni_mini` plays only one."""
    turns = (SO, {"omni": picture, "omni_mini": picture}), (SO, {"omni": Status.FAILED})
    played(library, *turns, unim_field="natural_science", unim_domain="math")
    played(library, (SO, {"omni": picture}), unim_field="social_science", unim_domain="art")
    export(library, [], FORMATS["unim"], tmp_path / "out")
    return tmp_path / "out"


def score(responses):
    """Writes results in the shape of each scorer's, and returns their files."""
    rows, found = lines_of(responses), {"caption_scored.traverse_gt": [], "gq": [], "ics": []}
    for row in rows:
        modal, content = dict.fromkeys(row["output"]["modal"], "A disc."), row["output"]["content"]
        found["caption_scored.traverse_gt"].append(row | {"output": row["output"] | {"score": 4}})
        found["gq"].append(row | {"scores": dict.fromkeys(modal, 90)})
        levels = {"coherence": 3, "style_consistency": 2}
        ics = {"content": content.replace(">", ":A disc.>"), "modal": modal, "score": levels}
        found["ics"].append({key: row[key] for key in ("domain", "subdomain", "id")} | ics)
    by_id, lacking = {row["id"]: row for row in rows}, {"output": {"content": ""}, "missing_model_output": True}
    golden = lines_of(responses.with_name("benchmark.jsonl"))
    found["rsi"] = [by_id.get(row["id"], row | lacking) | {"eval_score": {"StS": 0}} for row in golden]
    return [write_lines(responses.with_suffix(f".{kind}.jsonl"), own) for kind, own in found.items()]


def imported_scores(library):
    turns = (turn for key in library.session_ids() for turn in library.path(key))
    return [
        (reply.run.model, {name: each.value for name, each in turn.scores[reply.id].items() if name in SCORES})
        for turn in turns
        for reply in turn.replies
        if reply.status is Status.COMPLETE
    ]


def test_media_lie_beside_the_responses_in_the_folder_of_their_subdomain(out):
    for folder in (MATH, ART):
        (row,) = lines_of(out / folder / "omni.jsonl")
        assert f"{row['domain']}/{row['subdomain']}" == folder
        assert (out / folder / row["output"]["modal"]["image1"]).is_file()
    assert "omni_mini has no response to 2 records" in (out / "README.md").read_text()


def test_a_label_that_cannot_name_a_folder_is_changed_in_the_records_too(library, tmp_path, monkeypatch):
    monkeypatch.setattr(target, "_MOST_OPEN", 1)
    for name in ("../a b", "A_B"):
        played(library, (SO, {"m": "So."}), unim_domain=name)
    export(library, [], FORMATS["unim"], tmp_path / "out")
    assert [row["subdomain"] for row in lines_of(tmp_path / "out/general_domain/a_b/m.jsonl")] == ["a_b", "a_b"]


@pytest.mark.parametrize("singly", [False, True])
def test_results_go_onto_the_runs_that_they_came_from(library, out, singly):
    runs, files = library.runs(), [*score(out / MATH / "omni.jsonl"), *score(out / ART / "omni.jsonl")]
    outcomes = [import_path(library, path) for path in (files if singly else [out])]
    assert [problem for outcome in outcomes for problem in outcome.problems] == []
    assert imported_scores(library) == [("omni", SCORES), ("omni_mini", {}), ("omni", SCORES)]
    assert library.runs() == runs


@pytest.mark.parametrize("model", ["", "omni_mini"])
def test_results_may_lie_elsewhere_under_other_names(library, out, tmp_path, model):
    sc, gq, ics, _ = score(out / MATH / "omni_mini.jsonl")
    moves = {
        sc: tmp_path / "one.jsonl",
        gq: tmp_path / "two.jsonl",
        ics: out / f"{'x' if model else 'omni_mini'}_ics.jsonl",
    }
    for path, new in moves.items():
        assert import_path(library, shutil.move(path, new), model).new_replies == 0
    assert imported_scores(library)[:2] == [("omni", {}), ("omni_mini", SCORES)]


def test_a_scored_export_is_one_reply_a_turn_in_another_library(out, tmp_path):
    for path in list(out.glob("*/*/omni*.jsonl")):
        score(path)
    with closing(Library(tmp_path / "other")) as other:
        assert import_path(other, out).problems == []
        assert sorted(imported_scores(other), key=str) == [("omni", SCORES), ("omni", SCORES), ("omni_mini", SCORES)]


def test_an_import_that_stores_nothing_says_so(library, out):
    sc = score(out / MATH / "omni.jsonl")[0]
    assert "Stored 1 score." in account(import_path(library, sc))
    assert "No new score was stored" in account(import_path(library, sc))


def test_the_layout_with_one_benchmark_file_still_imports(library, tmp_path):
    write_lines(tmp_path / "old/benchmark.jsonl", [unim_record("1", session="s", turn=1)])
    samples.disc(tmp_path / "old/a.png", "red")
    response = unim_record("1", answered="<image1>", made={"image1": "a.png"}, session="s", turn=1)
    write_lines(tmp_path / "old/responses/gpt.jsonl", [response])
    assert import_path(library, tmp_path / "old").missing_media == 0
    assert imported_scores(library) == [("gpt", {})]


def test_ids_are_unique_in_each_folder_and_results_still_find_their_record(library, tmp_path):
    records = [unim_record("1", "<code1>", given={"code1": code}) for code in ("a = 1", "print(2 ** 64)")]
    records.append(unim_record("1", subdomain="physics"))
    import_path(library, write_lines(tmp_path / "b.jsonl", records))
    export(library, [], FORMATS["unim"], out := tmp_path / "out")
    rows = lines_of(out / MATH / "benchmark.jsonl")
    assert [row["id"] for row in rows] == ["1", "2"]
    assert lines_of(out / "natural_science/physics/benchmark.jsonl") == records[2:]
    write_lines(out / MATH / "m.jsonl", [row | {"output": {"content": f"To {row['id']}."}} for row in rows])
    assert import_path(library, out).new_sessions == 0
    said = [[reply.parts for reply in library.path(key)[0].replies] for key in library.session_ids()]
    assert said == [[(Text("To 1."),)], [(Text("To 2."),)], []]


def test_the_sc_judge_gets_captions_and_no_turn_without_a_reference(library, picture, tmp_path):
    expectations = Expectation(reference=(Text("Like "), picture)), Expectation({Modality.AUDIO: 1})
    played(library, *((each, {"m": "So."}) for each in expectations))
    assert "A caption" in export(library, [], FORMATS["unim"], tmp_path / "before").lacking[0].reason
    captions.keep(library.files, picture.file, "A red disc.")
    export(library, [], FORMATS["unim"], tmp_path / "out")
    (row,) = lines_of(tmp_path / "out/general_domain/unlabelled/benchmark.captioned.jsonl")
    assert row["output"]["content"] == "Like <image1: A red disc.>"


def test_a_multiple_choice_answer_is_the_reference_and_comes_back_as_an_answer(library, tmp_path):
    played(library, (Expectation(answer="A,C"), {"m": "A"}), (Expectation(answer="<DYNAMIC>"), {"m": "A"}))
    export(library, [], FORMATS["unim"], tmp_path / "out")
    (row,) = lines_of(tmp_path / "out/general_domain/unlabelled/benchmark.captioned.jsonl")
    assert row["output"]["content"] == "A,C"
    with closing(Library(tmp_path / "other")) as other:
        (key,) = import_path(other, tmp_path / "out").sessions
        assert other.path(key)[0].expectation == Expectation(answer="A,C")


def test_official_quality_can_be_compared_item_by_item(library, out):
    (key,) = import_path(library, score(out / ART / "omni.jsonl")[1]).sessions
    (turn,) = library.path(key)
    quality = turn.scores[turn.replies[0].id]["gq"]
    assert [(item.label, item.value) for item in quality.items] == [("image1", 0.9)]
    assert quality.marks == ("media only",)
    assert "GQ rates no plain text" in (out / "README.md").read_text()
