"""The agent around a scripted planner on a server, so that each path through it can be chosen."""

import json

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from anyplay_adapters.machine import hub
from anyplay_adapters.models.unima import sandbox
from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.models.unima.tools.grid import Cell, Grid
from anyplay_sessions.dialogue import Status
from anyplay_sessions.media import documents, images, sound, video
from anyplay_sessions.parts import Media, images_in, modality_of, text_of
from support import samples, tiny_pipelines
from support.driving import finished, play, start, until
from support.planners import ANSWER, PASSES, drawing, next_in, plan, prompt_name, script, things
from support.servers import chatting, serving

FOX = things(1, "none", "fox")


def inspect(*media, question="What is it?"):
    return {"tool": "inspect", "media": media, "question": question}


def compute(python):
    return {"tool": "compute", "python": python}


def titles(reply):
    return [step.title for step in reply.trace]


def paths(engine, reply):
    return [engine.library.files.path(part.file) for part in reply.parts if isinstance(part, Media)]


@pytest.fixture
def planner(engine):
    """`planner.says` maps a prompt's name to its answers in turn."""

    def reply(system, asked):
        server.heard.append((prompt_name(system), asked))
        return next_in(server.says, system)

    def configure(**options):
        url = f"openai:{server.url}/v1#m"
        models = {"unima": {"profile": "cpu", "planner": url, "vision": url, "image": "none"} | options}
        engine.configure(replace(engine.config, default_model="unima", models=engine.config.models | models))

    with serving(chatting(reply)) as server:
        server.says = script(inspect(1)) | script(ANSWER) | {"LOOK": ["A disc."], "ANSWER": ["Yes."]}
        server.heard, server.configure = [], configure
        server.asked = lambda wanted: [asked for name, asked in server.heard if name == wanted]
        configure()
        yield server


@pytest.mark.parametrize("small", [False, True])
async def test_three_planned_pictures_stay_three(engine, planner, small):
    planner.configure(small_planner=small)
    planner.says |= script(*[drawing(FOX)] * 3)
    reply = await play(engine, "Draw a fox, a fox and a fox")
    assert len(images_in(reply.parts)) == 3
    assert len(planner.asked("PLAN")) == 1


@pytest.mark.parametrize("small", [False, True])
async def test_make_it_rhyme_is_answered_in_words_beside_a_photo(engine, planner, tmp_path, small):
    planner.configure(small_planner=small)
    planner.says |= {"PLAN": [plan("inspect", "answer"), plan("answer")], "ANSWER": ["A disc of red.", "Red, it said."]}
    first = await play(engine, "Caption this", samples.disc(tmp_path / "a.png", "red"))
    assert text_of((await play(engine, "Make it rhyme", after=first)).parts) == "Red, it said."


async def test_an_earlier_photo_is_looked_at_when_the_plan_says_so(engine, planner, tmp_path):
    planner.says |= script(inspect(1), inspect(1, question="How is the collar?"), ANSWER)
    first = await play(engine, "My dog", samples.disc(tmp_path / "a.png", "red"))
    planner.says["LOOK"] = ["It is studded."]
    await play(engine, "Describe the dog's collar", after=first)
    assert "How is the collar?" in planner.asked("LOOK")
    assert "It is studded." in planner.asked("ANSWER")[-1]


async def test_code_runs_when_the_plan_says_so(engine, planner):
    primes = "sum(all(n % d for d in range(2, math.isqrt(n) + 1)) for n in range(2, 10000))"
    planner.says |= script(compute(primes), ANSWER) | {"ANSWER": ["There are 1,229."]}
    reply = await play(engine, "How many primes are below 10000?")
    assert ": 1229" in planner.asked("ANSWER")[0]
    assert text_of(reply.parts) == "There are 1,229."


async def test_planner_and_writer_see_what_was_said_two_turns_ago(engine, planner):
    reply = None
    for words in ("My number is 4172.", "Nice day.", "What is my number?"):
        reply = await play(engine, words, after=reply)
    assert "User: My number is 4172." in planner.asked("PLAN")[-1]
    assert "4172" in json.dumps(planner.requests[-1].body["messages"])


async def test_the_planner_sees_its_own_drawing_as_the_step_that_made_it(engine, planner):
    planner.says |= script(drawing(things(2, "red", "star")))
    await play(engine, "Make them blue", after=await play(engine, "Two stars"))
    step = '{"things":[{"thing":"star","colour":"red","n":2}],"layout":[],"background":"white"}'
    assert planner.asked("draw")[-1] == f"User: Two stars\nYou: [1 image: {step}]\nRequest: Make them blue"
    assert "[1 image by draw: a picture of 2 red stars]" in planner.asked("PLAN")[-1]


async def test_a_drawing_is_edited_by_the_tool_that_made_it(engine, planner):
    boards = [{"tool": "grid", "rows": size, "columns": 2, "cells": []} for size in (2, 3)]
    planner.says |= script(*boards) | {"PLAN": [plan("grid"), plan("edit_drawing")]}
    first = await play(engine, "A grid")
    assert "a grid of 3 by 2" in text_of((await play(engine, "One more row", after=first)).parts)


async def test_a_long_dialogue_loses_its_oldest_words_with_a_notice_but_not_its_files(engine, planner, tmp_path):
    planner.configure(small_planner=True)
    planner.says["PLAN"] = [plan("inspect", "answer"), plan("answer")]
    reply = await play(engine, "Oldest words", samples.disc(tmp_path / "a.png", "red"))
    for _ in range(7):
        reply = await play(engine, "long " * 230, after=reply)
    assert "Oldest words" not in planner.asked("PLAN")[-1]
    assert "[1 image a.png" in planner.asked("PLAN")[-1]
    assert "did not fit the planner" in reply.notices[0]


async def test_the_whole_planned_message_is_spoken(engine, planner, tmp_path):
    planner.configure(speech="scripted:all", verification=False)
    words = f"say Thank you for the flowers, Ann.\nmake audio {samples.audio(tmp_path / 'a.wav')}"
    planner.says |= script({"tool": "speak", "text": words})
    reply = await play(engine, 'Record a thank-you to "Ann"')
    assert json.loads(reply.parts[-1].state)["text"] == words
    assert reply.parts[-1].kind == "speech"


async def test_a_french_drawing_is_a_picture_with_no_english_around_it(engine, planner):
    planner.says |= script(drawing(things(1, "red", "cube")), language="French")
    assert [modality_of(part) for part in (await play(engine, "Dessine un cube rouge")).parts] == ["image"]


async def test_a_cup_that_is_planned_on_the_left_is_there(engine, planner):
    both = things(1, "blue", "square"), things(1, "none", "cup")
    planner.says |= script(drawing(*both, layout=[["cup", "left of", "square"]]))
    pixels = np.asarray(images.upright(paths(engine, await play(engine, "A cup left of a square"))[0]))
    assert np.nonzero((pixels == (0, 0, 255)).all(axis=2))[1].min() > pixels.shape[1] / 2


async def test_a_photo_is_turned_grey_without_a_model(engine, planner, tmp_path):
    planner.says |= script({"tool": "edit_photo", "media": 1, "edits": [{"do": "grey"}]})
    reply = await play(engine, "Grey, please", samples.image(tmp_path / "a.png"))
    assert np.ptp(np.asarray(images.upright(paths(engine, reply)[0])), axis=2).max() == 0
    assert not planner.asked("LOOK")


@pytest.mark.parametrize(("form", "text"), [("letter", "B"), ("option", "B. Paris"), ("free", "Yes.")])
async def test_the_letter_is_that_of_the_chosen_words(engine, planner, form, text):
    planner.says |= script({"tool": "answer", "form": form})
    planner.says["CHOICE"] = [{"reason": "It is A, Paris.", "answer": ["Paris"]}]
    assert text_of((await play(engine, "The capital? A. Lyon B. Paris C. Nice")).parts) == text


@pytest.mark.parametrize(("picked", "letter"), [("A", "B"), ("AB", "A"), ("C", "C")])
async def test_an_option_whose_words_are_a_letter_is_not_taken_for_that_letter(engine, planner, picked, letter):
    planner.says |= script({"tool": "answer", "form": "letter"}) | {"CHOICE": [{"reason": "", "answer": [picked]}]}
    assert text_of((await play(engine, "Which blood type?\nA. AB\nB. A\nC. O")).parts) == letter


async def test_an_answer_is_shown_while_it_is_written(engine, planner):
    def answer(request):
        if prompt_name(request.body["messages"][0]["content"]) != "ANSWER":
            usual(request)
            return
        request.send_response(200)
        request.send_header("Content-Type", "text/event-stream")
        request.end_headers()
        for words, reason in (("First half,", None), (" second half.", "stop")):
            chunk = {"choices": [{"index": 0, "delta": {"content": words}, "finish_reason": reason}]}
            request.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
            planner.closing.wait()
        request.wfile.write(b"data: [DONE]\n\n")

    usual, planner.answer = planner.answer, answer
    turn = start(engine, "Go on")
    await until(lambda: text_of(engine.library.turn(turn.prompt.id).replies[-1].parts) == "First half,")
    planner.closing.set()
    assert text_of((await finished(engine, turn)).parts) == "First half, second half."


async def test_faulty_arguments_go_back_with_their_fault(engine, planner):
    circle, square, layout = things(1, "red", "circle"), things(1, "blue", "square"), [["circle", "above", "square"]]
    planner.says |= script(drawing(circle, layout=layout), drawing(circle, square, layout=layout))
    planner.says["PLAN"] = [plan("answer", "draw")]
    reply = await play(engine, "Explain circles and draw one above a square")
    checks = [title for title in titles(reply) if title.startswith(("Checker", "Judger"))]
    assert checks == ["Checker: passed", "Checker: failed", "Judger: back to step 3"]
    assert "“square”, which is not among the things" in planner.asked("draw")[1]
    assert text_of(reply.parts) == "Yes.\n\nHere is a picture of a red circle above the square and a blue square:\n\n"
    assert reply.notices == ()


@pytest.mark.parametrize(
    ("name", "fault"), [("cut", "There is no audio or video file for cut."), ("teleport", "“teleport” is not among")]
)
async def test_a_plan_with_a_tool_that_cannot_be_used_goes_back(engine, planner, name, fault):
    planner.says["PLAN"] = [plan(name), plan("answer")]
    reply = await play(engine, "Do it")
    assert fault in planner.asked("PLAN")[1]
    assert text_of(reply.parts) == "Yes."


@pytest.mark.parametrize(
    ("wrong", "fault"),
    [({"media": 7}, "`media` must be 1."), ({"edits": [{"do": "melt"}]}, "melt"), ({"colour": "red"}, "colour")],
)
async def test_the_planner_is_told_what_is_wrong_with_its_arguments(engine, planner, tmp_path, wrong, fault):
    right = {"media": 1, "edits": [{"do": "blur"}]}
    planner.says |= {"PLAN": [plan("edit_photo")], "edit_photo": [right | wrong, right]}
    reply = await play(engine, "Do it", samples.image(tmp_path / "a.png"))
    assert fault in planner.asked("edit_photo")[1].partition("Its fault")[2]
    assert len(images_in(reply.parts)) == 1


async def test_an_attachment_that_the_plan_ignores_sends_the_chain_back_to_reading(engine, planner, tmp_path):
    reply = await play(engine, "What is it?", samples.image(tmp_path / "a.png"))
    assert "Judger: back to step 1" in titles(reply)
    assert "A disc." in planner.asked("ANSWER")[0]


async def test_a_review_that_fails_the_outputs_gets_another_plan(engine, planner):
    planner.says |= script(drawing(FOX)) | {"PLAN": [plan("answer"), plan("draw")]}
    planner.says["REVIEW"] = [{"passes": False, "fault": "No picture."}, PASSES]
    reply = await play(engine, "Draw a fox")
    assert "Its fault: No picture." in planner.asked("PLAN")[1]
    assert len(images_in(reply.parts)) == 1


async def test_a_passage_that_is_planned_twice_goes_back(engine, planner):
    planner.says["PLAN"] = [plan("answer") | {"outputs": plan("answer")["outputs"] * 2}, plan("answer")]
    assert text_of((await play(engine, "Hello")).parts) == "Yes."


async def test_an_earlier_recording_is_part_of_the_dialogue(engine, planner, tmp_path):
    planner.says["PLAN"] = [plan("inspect", "answer"), plan("answer")]
    await play(engine, "Which note was it?", after=await play(engine, "Listen", samples.audio(tmp_path / "a.wav")))
    assert "the note A4" in planner.asked("PLAN")[-1]


async def test_the_judger_can_send_the_chain_back_to_reading(engine, planner, tmp_path):
    planner.says |= script(inspect(1), inspect(1, question="Which colour?"), ANSWER) | {
        "LOOK": ["A disc.", "Unsure.", "It is red."],
        "REVIEW": [{"passes": False, "fault": "No colour was found."}, PASSES],
        "JUDGE": [{"step": "reading"}],
    }
    reply = await play(engine, "What colour?", samples.disc(tmp_path / "a.png", "red"))
    assert "Judger: back to step 1" in titles(reply)
    assert "It is red." in planner.asked("ANSWER")[0]
    assert "Unsure." not in planner.asked("ANSWER")[0]


async def test_arguments_are_given_with_the_evidence_and_the_reply_so_far_in_view(engine, planner):
    planner.says |= script(compute("2*3"), ANSWER, drawing(things(6, "red", "star"))) | {"ANSWER": ["It is 6."]}
    await play(engine, "Two times three? Draw as many stars.")
    (asked,) = planner.asked("draw")
    assert asked.endswith("You: It is 6.\nRequest: part 2\nFound: The computed result of 2*3: 6")


async def test_the_writer_is_told_what_was_made_in_words_that_are_not_its_own(engine, planner):
    planner.says |= script(drawing(FOX)) | {"PLAN": [plan("draw"), plan("answer")]}
    await play(engine, "What is it?", after=await play(engine, "Draw a fox"))
    messages = planner.requests[-1].body["messages"]
    assert [each["role"] for each in messages if "a picture of a fox" in json.dumps(each)] == ["user"]


async def test_readings_stand_where_their_files_stood_among_the_words(engine, planner, tmp_path):
    planner.says |= script(inspect(1, 2), ANSWER)
    one, two = (samples.text(tmp_path / f"{name}.txt", f"All about {name}s.") for name in ("cat", "dog"))
    await play(engine, "Which is on dogs?\nA. ", one, "\nB. ", two)
    (asked,) = planner.asked("ANSWER")
    assert asked == "Which is on dogs?\nA. [document: All about cats.] \nB. [document: All about dogs.]"


async def test_retries_are_bounded_and_the_fault_is_shown(engine, planner):
    planner.says |= script({"tool": "code"})
    planner.says["CODE"] = [f"```python\nfor {n}\n```" for n in range(9)]
    reply = await play(engine, "A loop, please")
    assert len(planner.asked("CODE")) == 3
    assert reply.notices[0].startswith("Unresolved fault: The code does not parse")
    planner.says["PLAN"] = ["I would rather not."]
    assert "no usable plan" in (await play(engine, "Hello")).error


@pytest.mark.slow
async def test_failed_code_is_rewritten_and_a_wrong_figure_is_never_shown(engine, planner, tmp_path):
    table = samples.text(tmp_path / "a.csv", "Prices\ncity;price\nZürich;1,50 €\nMálaga;2,25 €\n", "cp1252")
    planner.says |= script(compute("df['cost'].sum()"), compute("df['price'].sum()"), ANSWER)
    planner.says["ANSWER"] = ["It is 3.71.", "It is 3.75."]
    reply = await play(engine, "What is the total?", table)
    assert "Judger: back to step 2" in titles(reply)
    assert text_of(reply.parts) == "It is 3.75."
    assert reply.notices == ()


async def test_a_number_that_the_code_only_states_is_no_computed_result(engine, planner):
    planner.says |= script(compute("401"), compute("17*23/1"), ANSWER) | {"ANSWER": ["391"]}
    await play(engine, "17 times 23?")
    assert "of 17*23/1: 391\n" in planner.asked("ANSWER")[0]


async def test_only_a_whole_number_loses_its_decimal_zero(engine, planner):
    planner.says |= script(compute("print('10.0.0.1', '2.0.1', 280/2)"), ANSWER)
    await play(engine, "Which address, version and mean?")
    assert ": 10.0.0.1 2.0.1 140\n" in planner.asked("ANSWER")[0]


async def test_a_grid_that_stands_in_for_an_attached_one_says_so(engine, planner, tmp_path):
    planner.says |= script({"tool": "grid", "rows": 2, "columns": 2, "cells": []})
    reply = await play(engine, "Draw this grid", samples.disc(tmp_path / "a.png", "red"))
    assert "drawn anew" in reply.notices[0]


async def test_an_attached_grid_keeps_its_coloured_cells(engine, planner, tmp_path):
    Grid(2, 3, [Cell(1, 1, "red"), Cell(2, 3, "green")]).picture().save(path := tmp_path / "a.jpg")
    cells = [{"row": 2, "column": 3, "colour": "blue"}]
    planner.says |= script({"tool": "grid", "rows": 2, "columns": 3, "cells": cells})
    reply = await play(engine, "Make the last cell blue", path)
    assert "with a red cell (row 1 column 1) and a blue cell (row 2 column 3)" in text_of(reply.parts)
    assert not reply.notices


async def test_a_writer_that_keeps_a_wrong_figure_gives_way_to_the_result(engine, planner):
    planner.says |= script(compute("7-12"), ANSWER) | {"ANSWER": ["It is 5."]}
    assert text_of((await play(engine, "7 less 12?")).parts) == "-5"


@pytest.mark.parametrize("allowed", [False, True])
async def test_without_a_sandbox_code_runs_only_if_the_user_agrees(engine, planner, tmp_path, monkeypatch, allowed):
    async def agree(code):
        assert str(sign) in code
        return True

    monkeypatch.setattr(sandbox.shutil, "which", lambda name: None)
    if allowed:
        engine.services.may_run = agree
    sign = tmp_path / "ran"
    planner.says |= script(compute(f"open({str(sign)!r}, 'w'); print(4)"), ANSWER) | {"ANSWER": ["4"]}
    reply = await play(engine, "What is 2 + 2?")
    assert sign.exists() == allowed
    assert any("install bubblewrap" in notice for notice in reply.notices) != allowed


@pytest.mark.slow
async def test_each_tool_gives_its_modality_in_the_planned_order(engine, planner):
    steps = [
        {"tool": "build_3d", "solids": [{"n": 1, "colour": "red", "solid": "cone"}]},
        {"tool": "turntable", "media": 1},
        {"tool": "csv", "header": ["a", "b"], "rows": [["=1+1", -2], [3]]},
        {"tool": "pdf"},
        {"tool": "code"},
        {"tool": "music", "prompt": "a tune"},
        {"tool": "chart", "media": 3, "kind": "bar", "x": "a", "y": "b"},
        {"tool": "chart", "kind": "pie", "x": "Vote", "y": "People", "values": {"yes": 2, "no": 1}},
        {"tool": "plot", "formula": "y = x^2", "start": 0, "end": 1},
        {"tool": "animate", "things": [things(1, "red", "ball", motion="to the left")], "seconds": 1},
    ]
    planner.says |= script(*steps) | {
        "DOCUMENT": ["Voici :\n# Notes\n- <img src='x'/> & **more**\n\n|a|b|\n|-|-|\n|1|2|"],
        "CODE": ["Here:\n```nolanguage\nx\n```\nMore words"],
    }
    reply = await play(engine, "All of it")
    made = [modality_of(part) for part in reply.parts if modality_of(part) != "text"]
    assert made == ["3d", "video", "document", "document", "code", "image", "image", "image", "video"]
    table, paper = paths(engine, reply)[2:4]
    assert documents.as_text(table) == "a,b\n'=1+1,-2\n3,"
    assert "<img src='x'/> & more" in documents.as_text(paper)
    assert "I cannot make music. For that, give the `music` role a model" in text_of(reply.parts)


async def test_sounds_are_cut_and_joined(engine, planner, tmp_path):
    low, high = (samples.audio(tmp_path / f"{hz}.wav", samples=samples.tone(2, 48000, hz)) for hz in (300, 900))
    cut, join = {"tool": "cut", "media": 2, "start": 0.5, "end": -0.5}, {"tool": "join", "media": [3, 1]}
    planner.says |= script(cut, join)
    joined = np.concatenate(list(sound.blocks(paths(engine, await play(engine, "Splice", low, high))[1], 48000, 1)))
    assert len(joined) == 3 * 48000
    assert samples.pitch_of(joined[:48000, 0], 48000) == 900
    assert samples.pitch_of(joined[48000:, 0], 48000) == 300


async def test_videos_are_cut_and_joined_with_their_sound(engine, planner, tmp_path):
    loud, silent = samples.video(tmp_path / "a.mp4", sound="aac"), samples.video(tmp_path / "b.mp4")
    cut, join = {"tool": "cut", "media": 1, "start": 1, "end": 2}, {"tool": "join", "media": [2, 3]}
    planner.says |= script(cut, join)
    joined = paths(engine, await play(engine, "Splice", loud, silent))[1]
    shown = [samples.frame_number(f.picture.getpixel((96, 64))[0]) for f in video.frames(joined, 0, (192, 128))]
    assert shown == [*range(20), *range(10, 20)]
    assert [peak > 0.1 for peak in sound.peaks(joined, 3, 6)][::5] == [False, True]


async def test_what_cannot_be_made_is_said_in_the_users_language(engine, planner):
    planner.says |= script({"tool": "music", "prompt": "a waltz"}, language="French")
    translated = "Il me faut un modèle `music`, tel que `diffusers:ACE-Step/acestep-v15-xl-turbo-diffusers`."
    planner.says["TRANSLATE"] = [translated]
    assert text_of((await play(engine, "Une valse")).parts) == translated


async def test_a_thing_without_a_pictogram_is_named_in_the_reply(engine, planner):
    planner.says |= script(drawing(things(1, "none", "zeitgeist"), style="oil"))
    after = (await play(engine, "The zeitgeist in oil")).parts[-1].text
    assert "style “oil”" in after
    assert "no shape or pictogram of “zeitgeist”" in after
    assert "give the `image` role a model" in after


@pytest.mark.slow
async def test_what_a_photo_shows_is_changed_only_where_there_is_a_model(engine, planner, tmp_path):
    planner.says |= script({"tool": "replace_object", "media": 1, "change": "a pink sky"})
    photo = samples.image(tmp_path / "a.png")
    assert "`image_edit` role" in text_of((await play(engine, "Make the sky pink", photo)).parts)
    editor = tiny_pipelines.saved(tiny_pipelines.image_edit, tmp_path / "editor")
    engine.config.models["editor"] = {"model": editor, "arguments": {"num_inference_steps": 2}}
    planner.configure(image_edit="editor")
    assert (await play(engine, "Make the sky pink", photo)).parts[-1].made_by == "editor"


@pytest.mark.parametrize(
    ("seen", "result"), [("Yes.", "passed"), ("No, a cat.", "failed"), ("<think>Well", "could not tell")]
)
async def test_only_a_yes_passes_a_models_picture(engine, planner, tmp_path, seen, result):
    planner.configure(image="scripted:all")
    prompt = f"make image {samples.image(tmp_path / 'a.png')}"
    planner.says |= script({"tool": "paint", "prompt": prompt}) | {"LOOK": [seen]}
    assert titles(await play(engine, "A fox"))[-1] == f"Checked what was made: {result}"


async def test_a_tool_that_fails_does_not_take_the_other_outputs_with_it(engine, planner):
    planner.configure(image=f"imug:{planner.url}/nowhere")
    engine.config.models[f"imug:{planner.url}/nowhere"] = {"retry_for": 0}
    planner.says |= script({"tool": "paint", "prompt": "a fox"}, ANSWER)
    answer = planner.answer
    planner.answer = lambda request: request.send({}, 500) if "nowhere" in request.path else answer(request)
    reply = await play(engine, "Draw a fox and describe foxes")
    assert reply.status is Status.FAILED
    assert text_of(reply.parts) == "Yes."
    assert "HTTP 500" in reply.error


async def test_a_mode_allows_only_its_tools(engine, planner):
    planner.says |= script(drawing(FOX)) | {"PLAN": [plan("answer"), plan("draw")]}
    reply = await play(engine, "A fox", mode="image")
    assert len(images_in(reply.parts)) == 1
    assert '"answer"' not in json.dumps(planner.requests[0].body["response_format"])


@pytest.mark.parametrize(
    ("switch", "calls"),
    [
        ("", ["PLAN", "inspect", "LOOK", "LOOK", "REVIEW", "ANSWER"]),
        ("reasoning", ["LOOK", "LOOK", "PLAN", "REVIEW", "ANSWER"]),
        ("dense_captions", ["PLAN", "inspect", "LOOK", "REVIEW", "ANSWER"]),
        ("verification", ["PLAN", "inspect", "LOOK", "LOOK", "ANSWER"]),
    ],
)
async def test_each_ablation_leaves_out_its_calls_and_captions_are_cached(engine, planner, tmp_path, switch, calls):
    planner.configure(**({switch: False} if switch else {}))
    planner.says["PLAN"] = [plan("inspect", "answer")]
    for _ in range(2):
        await play(engine, "What is it?", samples.image(tmp_path / "a.png"))
    assert [name for name, _ in planner.heard] == calls + [name for name in calls if name != "LOOK"]


async def test_a_servers_models_get_large_limits_on_the_cpu_profile(engine, planner, tmp_path):
    planner.says |= script(inspect(1), ANSWER)
    await play(engine, "What is in it?", samples.video(tmp_path / "a.mp4"))
    assert planner.asked("LOOK").count("Describe this image in one sentence.") == 8
    assert planner.requests[-1].body["max_tokens"] == 1024


async def test_an_unreachable_reader_fails_the_turn(engine, planner, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    planner.configure(vision="hf:lab/absent")
    planner.says |= script(inspect(1), ANSWER)
    Image.effect_noise((64, 64), 60).save(path := tmp_path / "noise.png")
    assert "could not be downloaded" in (await play(engine, "What is this?", path)).error
    assert not planner.asked("ANSWER")


def test_a_cached_pipeline_that_lacks_weights_is_not_picked(tmp_path, monkeypatch):
    index = {"_class_name": "StableDiffusionPipeline", "unet": ["diffusers", "UNet2DConditionModel"]}
    (tmp_path / "unet").mkdir()
    samples.text(tmp_path / "model_index.json", json.dumps(index))
    samples.text(tmp_path / "unet" / "config.json", "{}")
    monkeypatch.setattr(hub, "cached", lambda repository, revision: tmp_path)
    assert Options("cpu").filled().image == ""
