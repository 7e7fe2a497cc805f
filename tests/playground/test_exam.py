"""The judge's exam, taken by scripted judges on a server."""

import json
import threading
from collections import Counter

import msgspec
import pytest
from msgspec.structs import replace

from anyplay.app.exam_dialog import ExamDialog
from anyplay.app.scores_panel import ScoresPanel
from anyplay.config import Captioners
from anyplay.engine.examining import Exam
from anyplay.scoring.exam import results
from anyplay.scoring.exam.cases import GOOD, known_cases
from anyplay.scoring.exam.drawing import draw
from anyplay.scoring.exam.results import Counts
from anyplay.scoring.exam.tasks import Examiner
from anyplay.scoring.judges.chat import ChatJudge
from anyplay_sessions.dialogue import WEAK, Expectation
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.metrics import Rating
from anyplay_sessions.parts import Text
from support.driving import play, run, run_json, until
from support.qt import button, dialog, words
from support.servers import chatting, free_port, serving

KNOWN = known_cases()
STATEMENTS = [statement for picture in KNOWN.pictures for statement in picture.statements]


async def ignore(event):
    pass


def knowing(asked):
    """The right verdict on any case."""
    if "points" in asked:
        truths = {statement.text: statement.true for statement in STATEMENTS}
        return {"points": [{"score": 4 if truths[point] else 3} for point in asked["points"]]}
    if "images" in asked:
        return {"letters": [q.answer for p in KNOWN.pictures for q in p.questions if q.text == asked["question"]]}
    if "reference" in asked:
        good = any(each.acceptable for each in KNOWN.answers if each.response == asked["response"])
    else:
        text = asked.get("text") or asked["response"]
        good = any(reply.kind == GOOD for reply in KNOWN.replies if text.startswith(reply.text))
    return {"score": 3 if good else 2}


def agreeing(asked):
    return {"points": [{"score": 5}] * len(asked["points"])} if "points" in asked else {"score": 5}


@pytest.fixture
def judge(engine):
    def reply(system, asked):
        server.gate.wait(60)
        return server.decide(json.loads(asked)) if asked.startswith("{") else "A picture."

    with serving(chatting(reply)) as server:
        server.decide, server.gate, server.name = knowing, threading.Event(), f"openai:{server.url}/v1#j"
        server.gate.set()
        engine.configure(replace(engine.config, judge=server.name, scoring=Captioners(server.name)))
        yield server
        server.gate.set()


async def sit(engine, *sections):
    return await Exam(engine, engine.config.judge, sections).run(ignore)


async def marks_of_sc(engine):
    reply = await play(engine, "say Paris", expectation=Expectation(reference=(Text("Paris"),)))
    await engine.scorer.wait()
    return engine.library.turn(reply.prompt_id).scores[reply.id]["sc"].marks


def test_half_of_the_statements_are_false():
    assert Counter(statement.true for statement in STATEMENTS) == {True: 111, False: 111}


@pytest.mark.slow
def test_no_two_recipes_draw_the_same_picture():
    recipes = {recipe for picture in KNOWN.pictures for recipe in (picture.recipe, picture.earlier) if recipe}
    assert len({draw(recipe).tobytes() for recipe in recipes}) == len(recipes)


def test_a_recipe_puts_a_shape_at_its_place():
    picture = draw("ground white; square red 20 25,75")
    assert picture.getpixel((128, 384)) == (255, 0, 0)
    assert picture.getpixel((384, 128)) == (255, 255, 255)


@pytest.mark.parametrize(("counts", "weak"), [((75, 10, 15), False), ((74, 0, 26), True), ((89, 11, 0), True)])
def test_weak_is_too_few_right_or_too_many_wrong(counts, weak):
    assert Counts(*counts).is_weak is weak


@pytest.mark.slow
async def test_a_judge_that_knows_the_answers_gets_all_right(engine, judge):
    result = await sit(engine, *results.SECTIONS)
    assert {name: section.all for name, section in result.sections.items()} == {
        "points": Counts(222, 0, 0),
        "dynamic": Counts(30, 0, 0),
        "answers": Counts(60, 0, 0),
        "coherence": Counts(26, 0, 0),
        "quality": Counts(22, 0, 0),
    }
    assert not result.weak_metrics
    assert list(result.sections["points"].sorts) == ["photos", "pictograms", "shapes"]
    assert not list((engine.library.folder / "media").glob("*"))


async def test_each_kind_is_counted_apart(engine, judge):
    judge.decide = agreeing
    kinds = (await sit(engine, "quality")).sections["quality"].kinds
    assert kinds == {"garbled": Counts(0, 3, 0), "good": Counts(16, 0, 0), "repeating": Counts(0, 3, 0)}


@pytest.mark.slow
async def test_a_weak_section_marks_later_scores_of_that_judge_and_method(engine, judge):
    judge.decide = agreeing
    assert WEAK not in await marks_of_sc(engine)
    await sit(engine, "answers")
    assert WEAK in await marks_of_sc(engine)
    engine.configure(replace(engine.config, scoring=Captioners(f"{judge.name}2")))
    assert WEAK not in await marks_of_sc(engine)


async def test_the_shipped_result_holds_until_the_library_has_its_own(engine, judge, tmp_path, monkeypatch):
    monkeypatch.setattr(results, "SHIPPED", tmp_path / "shipped.json")
    _, rater = await engine.scorer.equip(judge.name, ignore)
    bad = results.SectionResult("2026", Counts(0, 22, 0), {}, {})
    shipped = replace(results.known_result(engine.library, rater), sections={"quality": bad})
    results.SHIPPED.write_bytes(msgspec.json.encode(replace(shipped, method="another")))
    assert not results.known_result(engine.library, rater).sections
    results.SHIPPED.write_bytes(msgspec.json.encode(shipped))
    assert results.known_result(engine.library, rater).weak_metrics == {"gq_text"}
    assert not (await sit(engine, "quality")).weak_metrics


async def test_no_value_no_letters_and_no_rating_are_cannot_tell(library, runner):
    class Unsure(ChatJudge):
        def __init__(self):
            pass

        async def points(self, instruction, image, linked, points):
            return [Rating(None) for _ in points]

        async def answer(self, question, drawn):
            return "", ""

        async def quality(self, kind, text):
            return None

    tasks = Examiner(Unsure(), library.files).tasks()
    found = [right for name in ("points", "dynamic", "quality") for right, _ in await tasks[name][0].ask()]
    assert set(found) == {None}


async def test_an_unreadable_verdict_is_cannot_tell(engine, judge):
    judge.decide = lambda asked: "Hmm." if asked["text"] == KNOWN.replies[0].text else knowing(asked)
    assert (await sit(engine, "quality")).sections["quality"].all == Counts(21, 0, 1)


async def test_a_judge_that_fails_on_every_case_has_no_result(engine, judge):
    judge.decide = lambda asked: "Hmm."
    exam = Exam(engine, judge.name, ["quality"])
    assert not (await exam.run(ignore)).sections
    assert "failed on every case" in exam.remarks[0]


async def test_an_outage_stops_the_exam_and_is_no_result(engine, judge):
    def hang_later(asked):
        if len(judge.requests) == 5:
            judge.gate.clear()
        return knowing(asked)

    judge.decide = hang_later
    engine.configure(replace(engine.config, judge_timeout=1))
    with pytest.raises(AnyplayError, match="The exam has stopped"):
        await sit(engine, "quality")
    assert not (await sit(engine)).sections


async def test_no_judge_is_refused(engine):
    with pytest.raises(BadInput, match="needs a judge"):
        await sit(engine, "quality")


@pytest.mark.slow
def test_the_command_prints_counts_but_no_cases_and_saves(judge, tmp_path):
    options = ("--judge", judge.name, "--section", "quality")
    printed = run("judge", *options, "--save", tmp_path / "result.json").stdout
    assert "22 (100 %)" in printed
    assert not [reply for reply in KNOWN.replies if reply.text in printed]
    saved = msgspec.json.decode((tmp_path / "result.json").read_bytes(), type=results.ExamResult)
    assert list(saved.sections) == ["quality"]
    found = run_json("judge", *options, "--cases")["sections"]["quality"]
    assert found["all"] == {"right": 22, "wrong": 0, "cannot_tell": 0}
    assert found["weak"] is False
    assert len(found["cases"]) == 22


@pytest.mark.slow
def test_the_command_fails_on_a_server_that_is_down(home):
    home.mkdir()
    (home / "config.toml").write_text(
        f'[models.j]\nmodel = "openai:http://127.0.0.1:{free_port()}/v1#j"\nretry_for = 0'
    )
    assert "has no result" in run_json("judge", "--judge", "j", "--section", "answers", status=1)["error"]


@pytest.mark.slow
async def test_the_window_stops_and_finishes_an_exam(open_window, judge):
    window = open_window()
    panel = window.findChild(ScoresPanel)
    panel.judge.setCurrentText(judge.name)
    button(panel, "Examine this judge…").click()
    exam = dialog(ExamDialog)
    await until(lambda: "has not been examined" in words(exam))
    for name, box in exam.sections.items():
        box.setChecked(name == "quality")
    judge.gate.clear()
    exam.accept()
    await until(lambda: judge.requests)
    button(exam, "Stop").click()
    assert "Stopped" in words(exam)
    judge.gate.set()
    exam.accept()
    await until(lambda: f"Exam of {judge.name}" in words(exam))
    button(exam, "Close").click()
