"""Imported records keep their labels and their official values."""

import pytest

from anyplay.exchange import import_path
from anyplay.scoring.instant import instant_scores
from anyplay_sessions.dialogue import IMPORTED, Expectation, Prompt, Reply, Run, Status, Turn
from anyplay_sessions.parts import answer_of
from anyplay_sessions.splitting import split_reply
from support.benchmarks import unim_record
from support.driving import write_lines


@pytest.mark.parametrize("level", [3, 3.0, "3", " 3.00", "3,0"])
def test_a_difficulty_is_read_however_it_is_spelled(library, tmp_path, level):
    (key,) = import_path(library, write_lines(tmp_path / "b.jsonl", [unim_record(1, difficulty_level=level)])).sessions
    assert library.candidates(key)[0].labels["difficulty_level"] == 3


def test_an_imported_responses_reasoning_is_no_part_of_its_answer(library, tmp_path):
    file = write_lines(tmp_path / "r.jsonl", [unim_record(1, answered="<think>Hm.</think>So.")])
    (key,) = import_path(library, file, "theirs").sessions
    assert answer_of(library.path(key)[0].replies[0].parts) == "So."


@pytest.mark.parametrize(("revision", "official"), [(IMPORTED, 0), ("", 1)])
def test_only_an_imported_result_is_given_the_official_value_of_its_whole_text(revision, official):
    parts = tuple(split_reply("<think>A is a dog.</think>B"))
    reply = Reply("r", "s", "p", Run("m", revision), "auto", 0, "", Status.COMPLETE, parts)
    turn = Turn(Prompt("p", "s", None, (), "auto", ""), Expectation(answer="B"))
    assert {score.metric: score.value for score in instant_scores(turn, reply)} == {
        "choice": 1,
        "mcq": official,
        "mcq_corrected": 1,
    }
