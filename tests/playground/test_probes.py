import base64
import io
import itertools
import json
import random
import re
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image, ImageColor

from anyplay.exchange import import_path
from anyplay.probes import coherence_scores, ureason_scores, xmodbench_scores
from anyplay.probes.base import Material
from anyplay.probes.registry import PROBES
from anyplay_sessions.dialogue import Setup
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.export import export
from anyplay_sessions.formats.samples import samples_of
from anyplay_sessions.store.library import Library
from support import samples
from support.driving import lines_of, run, run_json
from support.servers import chatting, serving

COLOURS = ("red", "green", "blue", "black")


async def probe(engine, name, material, *models):
    await (job := PROBES[name](engine, lambda text: None)).run(material, models)
    return job.summarise(engine.library)


def colour_of(data):
    picture = Image.open(io.BytesIO(base64.b64decode(data.rpartition(",")[2]))).convert("RGB")
    middle = picture.getpixel((picture.width // 2, picture.height // 2))
    return next(name for name in COLOURS if ImageColor.getrgb(name) == middle)


def perceived(request, sounds=()):
    """The last message, with each picture and sound as the name of its colour."""

    def word(item):
        if item["type"] == "input_audio":
            return sounds[item["input_audio"]["data"]]
        return colour_of(item["image_url"]["url"]) if item["type"] == "image_url" else item["text"]

    return "".join(map(word, request.body["messages"][-1]["content"]))


def answering(think):
    return serving(lambda request: chatting(lambda *_: think(request))(request))


@pytest.fixture
def concepts(tmp_path):
    def sound(name):
        return samples.audio(tmp_path / f"{name}.wav", 0.1 * (1 + COLOURS.index(name)))

    return [(name, samples.disc(tmp_path / f"{name}.png", name), sound(name)) for name in COLOURS]


@pytest.fixture
def article(tmp_path):
    steps = (f"Then {c}.\n\n![A {c} disc]({samples.disc(tmp_path / f'{c}.png', c).name})" for c in COLOURS)
    return samples.text(tmp_path / "article.md", "# Discs\n\n" + "\n\n".join(steps), "utf-16")


@pytest.mark.parametrize(
    ("reply", "letter", "doubtful"),
    [
        ("C", "C", False),
        ("Answer: D.", "D", False),
        ("(C) not A", "C", True),
        ("B or C", "C", True),
        ("A dog barks, so C.", "A", True),
        ("A dog", "A", True),
        *((reply, None, True) for reply in ("**A**", "b", "B:")),
        ("No idea", None, False),
    ],
)
def test_xmodbenchs_reading(reply, letter, doubtful):
    assert (xmodbench_scores.read_letter(reply), bool(xmodbench_scores.reading_warning(reply))) == (letter, doubtful)


@pytest.mark.parametrize(
    ("trace", "prompt", "doubtful"),
    [
        ("<think>9-7=2. **Refined Prompt:** Two pears.</think>", "Two pears.", False),
        ("Final Scene Prompt: One cup.", "One cup.", False),
        ("**Refined prompt**: A cat", ": A cat", True),
        ("refined prompt: A command prompt on a screen", "on a screen", True),
        ("<think>Two pears.</think>", "<think>Two pears.", True),
    ],
)
def test_ureasons_cut(trace, prompt, doubtful):
    assert (ureason_scores.refined_prompt(trace), bool(ureason_scores.cut_warning(trace))) == (prompt, doubtful)


@pytest.mark.parametrize(
    ("reply", "order"),
    [
        ("[1, 0] no: **[2, 0, 3, 1]**", [2, 0, 3, 1]),
        ("[2,0,]", [2, 0]),
        ("[2 0 3 1]", [2031]),
        ("[-1, 0]", None),
        ("[1]\n```", None),
    ],
)
def test_coherences_reading(reply, order):
    assert coherence_scores.read_order(reply) == order


@given(st.text("[]0123,- \nABCD().:*") | st.text(), st.permutations(range(4)))
def test_no_reply_breaks_a_reading_and_chance_is_a_half(reply, answer):
    assert 0 <= coherence_scores.partial_match(coherence_scores.read_order(reply), answer) <= 1
    assert xmodbench_scores.read_letter(reply) in (None, *"ABCD")
    assert isinstance(xmodbench_scores.reading_warning(reply), str)
    assert len(ureason_scores.refined_prompt(reply)) <= len(reply)
    matches = [coherence_scores.partial_match(order, answer) for order in itertools.permutations(answer)]
    assert sum(matches) == pytest.approx(12)


@pytest.mark.slow
async def test_xmodbench_tells_a_perfect_a_random_and_a_deaf_model_apart(engine, library, concepts, tmp_path):
    sounds = {base64.b64encode(sound.read_bytes()).decode(): name for name, _, sound in concepts}
    dice = random.Random(0)

    def perfect(request):
        context, *options = re.findall("|".join(COLOURS), perceived(request, sounds))
        return "ABCD"[options.index(context)]

    with answering(perfect) as good, answering(lambda request: dice.choice("ABCD")) as guessing:
        deaf = {"model": f"openai:{good.url}#m", "takes": ["image"]}
        engine.configure(replace(engine.config, models={"deaf": deaf}))
        guessers = [f"openai:{guessing.url}#{number}" for number in range(3)]
        best, *random_ones, unable = (
            await probe(engine, "xmodbench", Material(concepts=concepts), deaf["model"], *guessers, "deaf")
        ).runs
    assert (set(best.accuracy.values()), best.disparity["T_vs_A"], best.counts["scored"]) == ({100}, 0, 24)
    assert sum(each.mean for each in random_ones) / 3 == pytest.approx(25, abs=12)
    assert (unable.accuracy["a2t"], unable.mean, unable.imbalance["v2t_minus_t2v"]) == (None, None, 0)
    assert unable.counts == {"scored": 8, "unparsed": 0, "failed": 0, "unsupported": 16}
    parts = [part for key in library.session_ids() for part in library.path(key)[0].prompt.parts]
    assert {part.name for part in parts if hasattr(part, "name")} == {"image.png", "audio.wav"}
    export(library, [], PROBES["xmodbench"].export_format, out := tmp_path / "out")
    with closing(Library(tmp_path / "other")) as other:
        outcome = import_path(other, out / "data")
        assert (set(outcome.sessions), outcome.missing_media) == (set(library.session_ids()), 0)
    assert json.loads((out / "results/deaf/01_perception_own_concepts_text_vision.json").read_text())["score"] == 100


@pytest.mark.slow
def test_coherence_marks_each_gap_and_flags_a_list_that_is_no_permutation(article, tmp_path):
    def perfect(request):
        shown = re.findall(r"Image \d: (\w+)", perceived(request))
        return str([shown.index(name) for name in COLOURS][: 2 if request.body["model"] == "half" else 4])

    with answering(perfect) as server:
        models = ("--model", f"openai:{server.url}#whole", "--model", f"openai:{server.url}#half")
        found = run_json("probe", "coherence", article, *models, "--out", tmp_path / "out")
    whole, half = found["runs"]
    assert (whole["exact"], whole["partial"], whole["chance_exact"]) == (100, 100, pytest.approx(100 / 24))
    assert (half["exact"], half["partial"], half["no_permutation"], half["partial_of_permutations"]) == (0, 100, 1, 0)
    assert [cell["right"] for cell in found["items"][1]["cells"]] == [True, True, False, False]
    assert "disc" not in perceived(server.requests[0]) and ".png" not in perceived(server.requests[0])
    assert lines_of(tmp_path / "out/jsonl/own.jsonl")[0]["answer"] != [0, 1, 2, 3]
    with closing(Library(tmp_path / "other")) as other:
        (key,) = import_path(other, tmp_path / "out").sessions
        assert sorted(each.exact for each in coherence_scores.summarise(samples_of(other, key)).runs) == [0, 100]
    assert "no permutation" in run("probe", "coherence", "--library").stdout


@pytest.mark.slow
def test_the_exit_status_speaks_only_of_the_models_that_were_asked(article):
    run("probe", "coherence", article, "--model", "scripted:text", status=1)
    with answering(lambda request: "[0, 1, 2, 3]") as server:
        assert len(run_json("probe", "coherence", article, "--model", f"openai:{server.url}#able")["runs"]) == 2


@pytest.mark.slow
async def test_a_random_order_scores_near_chance(engine):
    dice = random.Random(1)

    def guess(request):
        size = sum(item["type"] == "image_url" for item in request.body["messages"][-1]["content"])
        return str(dice.sample(range(size), size))

    with answering(guess) as server:
        runs = (await probe(engine, "coherence", Material(), *(f"openai:{server.url}#{n}" for n in range(8)))).runs
    assert sum(each.partial for each in runs) / 8 == pytest.approx(50, abs=15)


async def test_ureason_draws_three_ways_and_the_judge_never_sees_the_scenario(engine, library, tmp_path):
    def draw(request):
        texts = [item["text"] for message in request.body["history"] for item in message["content"]]
        colour = "blue" if texts == ["A blue disc."] or request.path == "/perfect" else "red"
        picture = base64.b64encode(samples.disc(tmp_path / "a.png", colour).read_bytes()).decode()
        request.send({"response": {"text": "Red, then blue. Refined prompt: A blue disc.", "image": picture}})

    material = Material(scenario="A red disc is painted blue.", shows="It is blue.")
    with pytest.raises(BadInput, match="needs a judge"):
        await probe(engine, "ureason", material, "scripted:all")
    with (
        serving(draw) as model,
        answering(lambda r: {"points": [{"score": 5 if perceived(r).startswith("blue") else 0}]}) as judge,
    ):
        engine.configure(replace(engine.config, judge=f"openai:{judge.url}#judge"))
        models = (f"imug:{model.url}/infer", f"imug:{model.url}/perfect", "scripted:text")
        findings = await probe(engine, "ureason", material, *models)
    misled, perfect, mute = findings.runs
    assert (list(misled.accuracy.values()), list(misled.gains.values())) == ([0, 0, 100], [0, 100])
    assert (set(perfect.accuracy.values()), set(mute.accuracy.values())) == ({100}, {None})
    assert [counts["unsupported"] for counts in mute.counts.values()] == [1, 1, 1]
    assert not any("painted" in perceived(request) for request in judge.requests)
    export(library, [], PROBES["ureason"].export_format, out := tmp_path / "out")
    (judged,) = lines_of(next(out.glob("results/*infer/think-generated_prompts/own/eval_vision_results.jsonl")))
    assert (judged["prompt"], judged["evaluation_result"], len(list(out.rglob("*.png")))) == ("A blue disc.", 1, 6)


async def play_until_the_server_fails(engine, key, replies):
    def answer(request):
        request.send({"response": {"text": "Prompt: A disc."}}, 200 if len(server.requests) <= replies else 503)

    with serving(answer) as server:
        engine.configure(replace(engine.config, models={"down": {"model": f"imug:{server.url}", "retry_for": 0}}))
        engine.catch_up(key, Setup(("down",)), None)
        await engine.wait()
    assert engine.library.path(key)[replies].replies[0].unreached


@pytest.mark.parametrize(("name", "replies"), [("xmodbench", 0), ("coherence", 0), ("ureason", 0), ("ureason", 1)])
async def test_a_reply_whose_server_failed_counts_as_not_played(engine, library, concepts, name, replies):
    await probe(engine, name, Material(concepts=concepts))
    key = next(key for key in library.session_ids() if len(library.path(key)) > replies)
    await play_until_the_server_fails(engine, key, replies)
    assert (await probe(engine, name, Material(from_library=True))).items == []
