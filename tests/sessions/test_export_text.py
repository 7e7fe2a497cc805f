"""An export holds the whole answer and nothing but the answer, and can be imported again."""

import csv
import json
from contextlib import closing

import pytest

from anyplay.exchange import FORMATS, import_path
from anyplay_sessions.dialogue import Expectation, Reply, Run, Setup, Status, now
from anyplay_sessions.formats import import_formats
from anyplay_sessions.formats.export import export
from anyplay_sessions.parts import Text
from anyplay_sessions.splitting import split_reply
from anyplay_sessions.store.library import Library
from support.benchmarks import imug_sample, question
from support.driving import write_lines

THOUGHT = "<think>A is a dog.</think>B"


def answered(library, asked, said):
    key, parts = library.create_session("Title", Setup()).id, tuple(split_reply(said))
    prompt = library.add_prompt(key, None, (Text(asked),), "auto").id
    library.set_expectation(prompt, Expectation({}, parts, "B"))
    library.save_reply(Reply("reply", key, prompt, Run("m"), "auto", 1, now(), Status.COMPLETE, parts))


@pytest.mark.parametrize(("lines", "remarks"), [(500, 0), (5000, 1)])
def test_the_sheet_holds_the_whole_text(library, tmp_path, lines, remarks):
    text = "A  line.\n" * lines + "End"
    answered(library, text, text)
    assert len(export(library, [], FORMATS["csv"], tmp_path / "out").left_out) == remarks
    with (tmp_path / "out/scores.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["prompt"] == text
    assert row["reply"] == text


@pytest.mark.parametrize("kind", ["imug", "unim", "hf", "csv"])
def test_reasoning_is_not_exported_as_the_answer(library, tmp_path, kind):
    answered(library, "Which?", THOUGHT)
    export(library, [], FORMATS[kind], tmp_path / "out")
    assert [path for path in (tmp_path / "out").rglob("*.*") if "dog" in path.read_text()] == []


def test_an_imported_result_keeps_its_reasoning(library, tmp_path):
    result = imug_sample(1, question("Which?") | {"model_response": THOUGHT})
    import_path(library, write_lines(tmp_path / "m.jsonl", [result]))
    export(library, [], FORMATS["imug"], tmp_path / "out")
    assert json.loads(next((tmp_path / "out").rglob("result.json")).read_text()) == result


def test_the_limit_on_a_record_does_not_hold_for_a_whole_session(library, tmp_path, monkeypatch):
    monkeypatch.setattr(import_formats, "MAX_RECORD_CHARACTERS", 1000)
    answered(library, "Why? " * 1000, "B")
    export(library, [], FORMATS["anyplay"], tmp_path / "out")
    with closing(Library(tmp_path / "other")) as other:
        assert import_path(other, tmp_path / "out").new_replies == 1


def test_a_session_without_a_turn_can_be_imported(library, tmp_path):
    library.create_session("Empty", Setup())
    export(library, [], FORMATS["anyplay"], tmp_path / "out")
    with closing(Library(tmp_path / "other")) as other:
        assert import_path(other, tmp_path / "out").new_sessions == 1


def test_the_anyplay_export_says_that_it_holds_the_originals(library, tmp_path):
    answered(library, "Why?", "B")
    (line,) = export(library, [], FORMATS["anyplay"], tmp_path / "out").lines()
    assert "location and owner" in line
    assert line in (tmp_path / "out/README.md").read_text()
