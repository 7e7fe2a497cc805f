"""What is imported is filed under the right run and the right sample."""

import pytest

from anyplay.exchange import FORMATS, account, import_path
from anyplay_sessions.dialogue import Expectation
from anyplay_sessions.formats.export import export
from anyplay_sessions.parts import text_of
from support import samples
from support.benchmarks import drawing, imug_sample, question, unim_record
from support.driving import lines_of, write_lines


def unim(path, *answers):
    return write_lines(path, [unim_record(n, f"Question {n}?", text) for n, text in enumerate(answers, 1)])


def said(library):
    """Each run's replies that count."""
    found = {}
    for turn in (turn for key in library.session_ids() for turn in library.path(key)):
        for reply in turn.counted().values():
            found.setdefault(reply.run.model, []).append(text_of(reply.parts))
    return found


def references(library):
    return [text_of(library.path(key)[0].expectation.reference) for key in library.session_ids()]


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("file", "names"),
    [
        ("response.jsonl", ["one/response", "other/response", "third/response"]),
        ("responses/gpt.jsonl", ["gpt", "responses/gpt", "responses/gpt (2)"]),
    ],
)
def test_results_of_one_name_in_several_folders_are_several_runs(library, tmp_path, file, names, together):
    answers = {"one": ["Same", "A"], "other": ["Same", "B"], "third": ["Same", "C"]}
    files = [unim(tmp_path / "all" / folder / file, *texts) for folder, texts in answers.items()]
    for path in [tmp_path / "all"] if together else files:
        import_path(library, path)
    assert [import_path(library, path).new_replies for path in reversed(files)] == [0, 0, 0]
    assert said(library) == dict(zip(names, answers.values(), strict=True))


def test_a_models_results_that_were_moved_and_have_grown_stay_one_run(library, tmp_path):
    import_path(library, unim(tmp_path / "old/responses/gpt.jsonl", "A"))
    import_path(library, unim(tmp_path / "new/responses/gpt.jsonl", "A", "B"))
    assert said(library) == {"gpt": ["A", "B"]}


def test_results_that_an_earlier_release_filed_under_the_bare_name_are_not_added_twice(library, tmp_path):
    one, other = (unim(tmp_path / name / "response.jsonl", "Same", name) for name in ("one", "other"))
    import_path(library, one, "response")
    assert import_path(library, one).new_replies == 0
    import_path(library, other)
    assert said(library) == {"response": ["Same", "one"], "other/response": ["Same", "other"]}


def test_a_run_that_was_named_after_its_folder_comes_back_from_an_export(library, tmp_path):
    import_path(library, unim(tmp_path / "one/response.jsonl", "A"))
    export(library, [], FORMATS["unim"], tmp_path / "out")
    assert import_path(library, tmp_path / "out").new_replies == 0


def test_scores_go_to_the_results_that_lie_beside_them(library, tmp_path):
    for folder, colour, score in (("one", "red", 5), ("other", "blue", 0)):
        sample = imug_sample(1, drawing("Draw", "Red.") | {"model_response": "turn_1_output.png"})
        result = write_lines(tmp_path / "all" / folder / "BAGEL/Botany/growth/question_1/result.json", [sample])
        samples.disc(result.with_name("turn_1_output.png"), colour)
        row = {"domain": "Botany", "subdomain": "growth", "sample_id": 1, "turn": 1}
        row["scores"] = [{"point_id": 1, "score": score}]
        scores = write_lines(tmp_path / "all" / folder / "BAGEL_img_score.jsonl", [row])
    import_path(library, tmp_path / "all")
    (turn,) = library.path(library.session_ids()[0])
    points = {reply.run.model: turn.scores[reply.id]["points"].value for reply in turn.replies}
    assert points == {"BAGEL": 1, "other/BAGEL": 0}
    assert "--model" in import_path(library, scores).problems[0].reason


@pytest.mark.parametrize("name", ["weather_prediction", "immune_response", "election-results"])
def test_a_benchmark_is_one_whatever_it_is_called(library, tmp_path, name):
    import_path(library, unim(tmp_path / f"{name}.jsonl", "Rain"))
    assert references(library) == ["Rain"]
    import_path(library, unim(tmp_path / f"{name}.jsonl", "Snow"))
    assert references(library) == ["Snow"]
    assert said(library) == {}


def test_a_file_named_like_results_that_answers_a_benchmark_is_results(library, tmp_path):
    unim(tmp_path / "all/weather.jsonl", "Rain", "Sun")
    unim(tmp_path / "all/gpt_prediction.jsonl", "Rain", "Snow")
    assert import_path(library, tmp_path / "all").notices == []
    assert references(library) == ["Rain", "Sun"]
    assert said(library) == {"gpt_prediction": ["Rain", "Snow"]}


@pytest.mark.parametrize("padding", ["", "A long preamble. " * 100])
@pytest.mark.parametrize("kind", ["imug", "unim"])
def test_a_mended_typo_stays_one_sample(library, tmp_path, kind, padding):
    def record(text):
        return imug_sample(1, question(padding + text)) if kind == "imug" else unim_record(1, padding + text)

    old, new = (write_lines(tmp_path / f"{text[:4]}/b.jsonl", [record(text)]) for text in ("Wich one?", "Which one?"))
    assert [import_path(library, path).new_sessions for path in (old, new, old, new)] == [1, 0, 0, 0]
    export(library, [], FORMATS[kind], tmp_path / "out")
    assert lines_of(next((tmp_path / "out").rglob("benchmark.jsonl"))) == [record("Which one?")]


def test_replies_stay_with_the_wording_that_they_answered_and_edits_go_along(library, tmp_path):
    def sample(second, **more):
        return imug_sample(1, question("First?") | more, question(second) | more)

    (key,) = import_path(library, write_lines(tmp_path / "b.jsonl", [sample("Wich one?")])).sessions
    old = library.path_ids(key)[1]
    library.set_expectation(old, Expectation({}, answer="D"))
    import_path(library, write_lines(tmp_path / "b.jsonl", [sample("Which one?")]))
    import_path(library, write_lines(tmp_path / "gpt.jsonl", [sample("Wich one?", model_response="B")]))
    assert [len(turn.replies) for turn in library.path(key)] == [1, 0]
    assert len(library.turn(old).replies) == 1
    assert library.path(key)[1].expectation.answer == "D"


def test_another_question_with_the_same_id_is_another_sample(library, tmp_path):
    import_path(library, write_lines(tmp_path / "a.jsonl", [imug_sample(1, question("Which plant is taller?"))]))
    outcome = import_path(library, write_lines(tmp_path / "b.jsonl", [imug_sample(1, question("Name the colour."))]))
    assert outcome.new_sessions == 1
    assert "has the id of" in outcome.notices[0]


def test_like_questions_with_one_id_in_two_domains_are_two_samples(library, tmp_path):
    for name in ("math", "physics"):
        import_path(library, write_lines(tmp_path / f"{name}.jsonl", [unim_record(1, subdomain=name)]))
    assert len(library.session_ids()) == 2


def test_importing_again_leaves_sessions_in_the_bin(library, tmp_path):
    file = unim(tmp_path / "b.jsonl", "A")
    library.set_binned(list(import_path(library, file).sessions), True)
    assert "1 session in the bin" in account(import_path(library, file))
    assert library.session_ids() == []
