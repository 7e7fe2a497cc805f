"""`anyplay serve`, as a real program on loopback."""

import base64
import io
import json
import os
import socket
import subprocess
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from anyplay.serving import requests
from anyplay.serving.server import MAX_REQUEST_BYTES
from anyplay_sessions.dialogue import Sampling
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import text_of
from support import samples
from support.driving import PATIENCE, PROGRAM, play, run
from support.planners import drawing, next_in, script, things
from support.servers import chatting, serving


@contextmanager
def served(model, folder):
    """The URL. `folder` takes the server's temporary files, and is empty again at the end."""
    (scratch := folder / "scratch").mkdir()
    command = [PROGRAM, "serve", "--model", model, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"TMPDIR": str(scratch)}) as server:
        try:
            yield json.loads(b"".join(islice(server.stdout, 4)))["url"]
        finally:
            server.terminate()
    assert (server.returncode, list(scratch.glob("anyplay*"))) == (0, [])


def said(role, *items):
    return {
        "role": role,
        "content": [item if isinstance(item, dict) else {"type": "text", "text": item} for item in items],
    }


def image(data):
    return {"type": "image", "image": base64.b64encode(data).decode()}


def infer(url, *history, mode="text_only", timeout=PATIENCE, **options):
    body = {"history": history, "output_mode": mode}
    return httpx2.post(url, json=body, timeout=timeout, trust_env=False, **options)


def drawn(response):
    return Image.open(io.BytesIO(base64.b64decode(response.json()["response"]["image"])))


@pytest.mark.slow
async def test_imug_through_the_server_gives_the_same_greedy_replies_as_the_model(engine, tmp_path):
    red, blue = samples.disc(tmp_path / "red.png", "red"), samples.disc(tmp_path / "blue.webp", "blue")
    prompts = (["Which colour is ", red, "? Answer in one word."], [blue, "And this one? Answer in one word."])
    with served("smolvlm", tmp_path) as url:
        replies = {f"imug:{url}": [None], "smolvlm": [None]}
        for model, made in replies.items():
            for prompt in prompts:
                made.append(await play(engine, *prompt, after=made[-1], model=model, sampling=Sampling(0.0)))
        refusal = infer(url, said("user", "Draw"), mode="image_only")
    through, direct = ([text_of(reply.parts) for reply in made[1:]] for made in replies.values())
    assert through == direct
    assert "red" in direct[0].lower()
    assert (refusal.status_code, refusal.json()) == (400, {"detail": "smolvlm gives no image. It gives text."})


@pytest.mark.slow
def test_the_server_relays_refuses_and_keeps_nothing(tmp_path, home):
    photo = samples.image(tmp_path / "a.jpg")
    with served("scripted:all", tmp_path) as url:
        assert url.startswith("http://127.0.0.1:")
        assert httpx2.get(url.replace("infer", "health"), trust_env=False).json() == {"status": "ok"}
        history = [said("system", "Rules"), said("user", image(photo.read_bytes())), said("assistant", "A")]
        heard = json.loads(infer(url, *history, said("user", "recite")).json()["response"]["text"])
        assert [(role, parts[0][0]) for role, parts in heard] == [
            (message["role"], message["content"][0]["type"]) for message in [*history, said("user", "recite")]
        ]
        assert not Path(heard[1][1][0][1]).exists()

        two = infer(url, said("user", f"make image {photo}\nmake image {photo}"), mode="image_only")
        assert (drawn(two).format, samples.is_upright(drawn(two))) == ("PNG", True)
        assert "no room for 1 other output" in two.json()["response"]["notices"][0]

        with pytest.raises(httpx2.ReadTimeout):
            infer(url, said("user", "ramble"), timeout=0.5)
        assert infer(url, said("user", "say Free")).json() == {"response": {"text": "Free"}}

        for response, status, detail in [
            (infer(url), 400, "length >= 1"),
            (infer(url, said("assistant", "A")), 400, "must be the user's"),
            (infer(url, said("user", "A"), said("system", "B"), said("user", "C")), 400, "Only the first"),
            (infer(url, said("user", {"type": "image"})), 400, "missing required field `image`"),
            (infer(url, said("user", image(photo.read_bytes()[:200]))), 400, "An image"),
            (infer(url, said("user", image(b"words"))), 400, "no picture"),
            (infer(url, said("user", "x" * MAX_REQUEST_BYTES)), 413, "over 100 MB"),
            (infer(url, said("user", "say Hi"), headers={"Origin": "null"}), 403, "web pages"),
            (infer(url, said("user", "fail Out of paint.")), 500, "Out of paint."),
            (infer(url, said("user", "say Hi"), mode="image_only"), 500, "gave no image"),
        ]:
            assert (response.status_code, detail in response.json()["detail"]) == (status, True), response.text
    assert not home.exists()


@pytest.mark.slow
def test_unima_is_served_with_its_history(tmp_path, home):
    answers = script(drawing(things(2, "red", "circle")))
    with serving(chatting(lambda system, asked: next_in(answers, system))) as planner:
        home.mkdir()
        roles = "".join(f'{role} = "openai:{planner.url}/v1#m"\n' for role in ("planner", "vision"))
        (home / "config.toml").write_text(f'[models.unima]\nprofile = "cpu"\nimage = "none"\n{roles}')
        with served("unima", tmp_path) as url:
            history = [said("user", "I like two red circles"), said("assistant", "Noted"), said("user", "Draw them")]
            picture = drawn(infer(url, *history, mode="image_only"))
    assert any(red > 2 * blue for _, (red, _, blue) in picture.getcolors(1 << 24))
    assert "Noted" in planner.requests[0].asked
    assert {path.name for path in home.iterdir()} == {"config.toml", "anyplay.log"}


def test_a_wrong_model_or_a_taken_port_is_bad_input():
    assert "There is no model" in run("serve", "--model", "nothing", "--port", 0, status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in run("serve", "--port", taken.getsockname()[1], status=2).stderr


ITEMS = st.sampled_from([{"type": "text", "text": "A"}, {"type": "image", "image": ""}, {"type": "text"}, "A"])
ROLES = st.sampled_from(["system", "user", "user", "assistant", None])


@given(st.lists(st.fixed_dictionaries({"role": ROLES, "content": st.lists(ITEMS, max_size=2)}), max_size=3))
def test_any_history_is_read_or_refused_as_bad_input(history):
    try:
        asked = requests.parse(json.dumps({"history": history, "output_mode": "text_only"}).encode())
    except BadInput as error:
        assert "history" in str(error) or "message" in str(error)
    else:
        assert asked.history[-1].role == "user"
