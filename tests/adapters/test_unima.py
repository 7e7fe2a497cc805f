"""The agent around a scripted planner on a server, so that each path through it can be chosen."""

import pytest
from msgspec.structs import replace
from PIL import Image

from anyplay_adapters.models.unima import prompts, sandbox
from anyplay_sessions.dialogue import Status
from anyplay_sessions.media import documents, images
from anyplay_sessions.parts import Media, output_counts, text_of
from support import samples, tiny_pipelines
from support.driving import play
from support.servers import chatting, serving

PROMPT_NAMES = {
    getattr(few_shot, "instructions", few_shot): name for name, few_shot in vars(prompts).items() if name.isupper()
}
PASSES = {"passes": True, "fault": ""}


def plan(*wishes):
    return {"outputs": [dict(zip(("make", "of"), wish.split(": "), strict=True)) for wish in wishes]}


def still(count, colour, thing):
    return {
        "things": [{"count": count, "colour": colour, "thing": thing, "size": "medium", "place": "any"}],
        "background": "white",
    }


def titles(reply):
    return [step.title for step in reply.trace]


@pytest.fixture
def planner(engine):
    """`planner.says` maps a prompt's name to its answers in turn. The last one repeats."""

    def reply(system, asked):
        name = PROMPT_NAMES.get(system) or ("REVIEW" if system else "LOOK")
        answers = server.says[name]
        server.heard.append((name, asked))
        return answers.pop(0) if len(answers) > 1 else answers[0]

    def configure(**options):
        url = f"openai:{server.url}/v1#m"
        models = {"unima": {"profile": "cpu", "planner": url, "vision": url, "image": "none"} | options}
        engine.configure(replace(engine.config, default_model="unima", models=engine.config.models | models))

    with serving(chatting(reply)) as server:
        server.says = {"REVIEW": [PASSES], "RESTATE": [{"request": "The same."}], "LOOK": ["A disc."]}
        server.heard, server.configure = [], configure
        configure()
        yield server


async def test_a_plan_that_breaks_a_rule_is_redone_and_its_sound_drafts_are_kept(engine, planner):
    planner.says |= {
        "PLAN": [plan("answer: circles", "picture: three red circles")],
        "ANSWER": ["They are round."],
        "SCENE": [still(2, "red", "circle"), still(3, "red", "circle")],
    }
    reply = await play(engine, "Explain circles and draw three red circles")
    assert [title for title in titles(reply) if title.startswith(("Checker", "Judger"))] == [
        "Checker: failed",
        "Judger: back to step 3",
        "Checker: passed",
    ]
    assert [name for name, _ in planner.heard] == ["PLAN", "ANSWER", "SCENE", "SCENE", "REVIEW"]
    assert "It has 2 red circles, and 3 were asked for" in planner.heard[3][1]
    assert text_of(reply.parts) == "They are round.\n\nHere is a picture of 3 red circles:\n\n"
    assert (reply.parts[-1].made_by, reply.notices) == ("scene painter", ())
    assert planner.requests[0].body["response_format"]["json_schema"]["schema"]["required"] == ["outputs"]


@pytest.mark.parametrize(
    ("asked", "subject"),
    [("Now sketch that story.", "A tree stood alone."), ("Sketch a tree that is bare.", "Sketch a tree that is bare.")],
)
async def test_a_request_with_no_subject_of_its_own_draws_the_last_reply(engine, planner, asked, subject):
    planner.says |= {
        "PLAN": [plan("answer: a story"), plan("picture: a tree")],
        "ANSWER": ["A tree stood alone."],
        "SCENE": [still(1, "none", "tree")],
    }
    await play(engine, asked, after=await play(engine, "Tell a story"))
    assert dict(planner.heard)["SCENE"] == f"Picture: {subject}"


async def test_the_judger_can_send_the_chain_back_to_reading(engine, planner, tmp_path):
    planner.says |= {
        "LOOK": ["A disc.", "Unsure.", "It is red."],
        "PLAN": [plan("answer: the question")],
        "ANSWER": ["I cannot tell.", "It is red."],
        "REVIEW": [{"passes": False, "fault": "No colour is given."}, PASSES],
        "JUDGE": [{"step": "reading"}],
    }
    reply = await play(engine, "What colour?", samples.disc(tmp_path / "a.png", "red"))
    assert titles(reply)[titles(reply).index("Judger: back to step 1") + 1].startswith("1. E1")
    assert text_of(reply.parts) == "It is red."
    assert "It is red. ← E1" in engine.library.record(reply.id).raw


async def test_readings_stand_where_their_files_stood_among_the_words(engine, planner, tmp_path):
    planner.says |= {"PLAN": [plan("answer: the question")], "ANSWER": ["B"]}
    one, two = (samples.text(tmp_path / f"{name}.txt", f"All about {name}s.") for name in ("cat", "dog"))
    await play(engine, "Which is on dogs?\nA. ", one, "\nB. ", two)
    assert (
        dict(planner.heard)["ANSWER"]
        == "Which is on dogs?\nA. [document: All about cats.]\nB. [document: All about dogs.]"
    )


async def test_retries_are_bounded_and_the_fault_is_shown(engine, planner):
    planner.says |= {"PLAN": [plan("code: a loop")], "CODE": [f"```python\nfor {n}\n```" for n in range(9)]}
    reply = await play(engine, "A loop, please")
    assert [name for name, _ in planner.heard].count("CODE") == 3
    assert reply.notices[0].startswith("Unresolved fault: The code does not parse")
    planner.says["PLAN"] = ["I would rather not."]
    assert "no usable plan" in (await play(engine, "Hello")).error


async def test_failed_code_is_rewritten_and_its_result_reaches_the_answer(engine, planner, tmp_path):
    table = samples.text(tmp_path / "a.csv", "Prices\ncity;price\nZürich;1,50 €\nMálaga;2,25 €\n", "cp1252")
    planner.says |= {
        "ANALYSIS": [{"code": "print(df['cost'].sum())"}, {"code": "print(df['price'].sum())"}],
        "PLAN": [plan("answer: the question")],
        "ANSWER": ["It is 3.75.", "It is 3.75, or 4200 cents.", "It is 3.75."],
    }
    reply = await play(engine, "What is the total?", table)
    assert [title[-1] for title in titles(reply) if title.startswith("Judger")] == ["2", "3"]
    assert "sum()): 3.75" in [asked for name, asked in planner.heard if name == "ANSWER"][-1]
    assert reply.notices == ()


@pytest.mark.parametrize("allowed", [False, True])
async def test_without_a_sandbox_code_runs_only_if_the_user_agrees(engine, planner, tmp_path, monkeypatch, allowed):
    async def agree(code):
        assert str(sign) in code
        return True

    monkeypatch.setattr(sandbox.shutil, "which", lambda name: None)
    if allowed:
        engine.services.may_run = agree
    sign = tmp_path / "ran"
    planner.says |= {
        "ANALYSIS": [{"code": f"open({str(sign)!r}, 'w'); print(4)"}],
        "PLAN": [plan("answer: it")],
        "ANSWER": ["4"],
    }
    reply = await play(engine, "What is 2 + 2?")
    assert (sign.exists(), any("was not run" in notice for notice in reply.notices)) == (allowed, not allowed)


async def test_the_second_output_is_the_one_that_is_edited(engine, planner):
    planner.says |= {
        "PLAN": [plan("picture: a red star", "picture: two red squares"), plan("edit: make the second one blue")],
        "SCENE": [still(1, "red", "star"), still(2, "red", "square")],
        "CHANGE": [{"changes": [{"do": "colour", "which": "one", "to": "blue"}]}],
    }
    first = await play(engine, "Two pictures: a red star, and two red squares")
    second = await play(engine, "make the second one blue", after=first)
    assert "a picture of 2 blue squares" in text_of(second.parts)


@pytest.mark.slow
async def test_each_tool_gives_its_modality_in_the_planned_order(engine, planner):
    planner.says |= {
        "PLAN": [
            plan(
                "3d: a cone", "video: it spinning", "spreadsheet: sums", "document: notes", "code: zig", "music: a tune"
            )
        ],
        "SOLIDS": [{"solids": [{"count": 1, "colour": "red", "solid": "cone", "size": "medium", "place": "any"}]}],
        "SHEET": [{"rows": [["a", "b"], ["=1+1", "-2"], ["3"]]}],
        "PAPER": ["Sure, here it is:\n# Notes\n- <img src='x'/> & **more**\n\n|a|b|\n|-|-|\n|1|2|"],
        "CODE": ["Here:\n```nolanguage\nx\n```\nMore words"],
    }
    reply = await play(engine, "A cone, a video of it spinning, a CSV of sums, a PDF of notes, zig code and a tune")
    assert list(output_counts(reply.parts).items()) == [("3d", 1), ("video", 1), ("document", 2), ("code", 1)]
    table, paper = (
        engine.library.files.path(p.file) for p in reply.parts if isinstance(p, Media) and p.modality == "document"
    )
    assert documents.as_text(table) == "a,b\n'=1+1,-2\n3,"
    assert "<img src='x'/> & more" in documents.as_text(paper)
    assert "I cannot make music" in text_of(reply.parts)


@pytest.mark.slow
async def test_a_photo_is_edited_only_where_there_is_a_tool(engine, planner, tmp_path):
    planner.says |= {"PLAN": [plan("edit: make the sky pink")]}
    photo = samples.image(tmp_path / "a.png")
    assert "I cannot edit a photo" in text_of((await play(engine, "Make the sky pink", photo)).parts)
    editor = tiny_pipelines.saved(tiny_pipelines.image_edit, tmp_path / "editor")
    engine.config.models["editor"] = {"model": editor, "arguments": {"num_inference_steps": 2}}
    planner.configure(image_edit="editor")
    edited = (await play(engine, "Make the sky pink", photo)).parts[-1]
    assert (edited.made_by, images.upright(engine.library.files.path(edited.file)).size) == ("editor", (96, 64))


async def test_a_tool_that_fails_does_not_take_the_other_outputs_with_it(engine, planner):
    planner.configure(image=f"imug:{planner.url}/nowhere")
    engine.config.models[f"imug:{planner.url}/nowhere"] = {"retry_for": 0}
    planner.says |= {"PLAN": [plan("picture: a fox", "answer: foxes")], "ANSWER": ["Foxes are shy."]}
    answer = planner.answer
    planner.answer = lambda request: request.send({}, 500) if "nowhere" in request.path else answer(request)
    reply = await play(engine, "Draw a fox and describe foxes")
    assert (reply.status, text_of(reply.parts), "HTTP 500" in reply.error) == (Status.FAILED, "Foxes are shy.", True)


@pytest.mark.parametrize(
    ("switch", "calls"),
    [
        ("", ["LOOK", "LOOK", "RESTATE", "PLAN", "ANSWER", "REVIEW"]),
        ("reasoning", ["LOOK", "LOOK", "PLAN_AT_ONCE", "ANSWER", "REVIEW"]),
        ("dense_captions", ["LOOK", "RESTATE", "PLAN", "ANSWER", "REVIEW"]),
        ("verification", ["LOOK", "LOOK", "RESTATE", "PLAN", "ANSWER"]),
    ],
)
async def test_each_ablation_leaves_out_its_calls_and_captions_are_cached(engine, planner, tmp_path, switch, calls):
    planner.configure(**({switch: False} if switch else {}))
    planner.says |= {"PLAN": [plan("answer: it")], "PLAN_AT_ONCE": [plan("answer: it")], "ANSWER": ["A disc."]}
    for _ in range(2):
        await play(engine, "What is it?", samples.disc(tmp_path / "a.png", "red"))
    assert [name for name, _ in planner.heard] == calls + [name for name in calls if name != "LOOK"]


async def test_an_unreachable_reader_fails_the_turn_at_once(engine, planner, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    planner.configure(vision="hf:lab/absent")
    planner.says |= {"PLAN": [plan("answer: the question")], "ANSWER": ["I cannot tell."]}
    Image.new("RGB", (8, 8), "red").save(path := tmp_path / "red.png")
    reply = await play(engine, "What is this?", path)
    assert "could not be downloaded" in reply.error
    assert planner.heard == []
