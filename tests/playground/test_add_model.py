"""Adding a server's model, by command and in the window."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtTest import QTest

from anyplay.app.add_model_dialog import AddModelDialog
from anyplay.config import read_config
from anyplay.engine.adding_models import ServerAddress, check_new, free_name, save_model, try_model
from anyplay_sessions.errors import AnyplayError, BadInput
from support.driving import run, run_json, until
from support.qt import button, dialog, words
from support.servers import chatting, serving

TABLE = {"model": "openai:http://127.0.0.1:1/v1#m"}


@pytest.fixture
def server():
    def answer(request):
        if request.path == "/v1/models":
            request.send({"data": [{"id": name} for name in server.models]})
        elif request.command == "GET":
            request.send({}, 404)
        elif request.body["model"] == "broken":
            request.send({"error": "Bad key"}, 401)
        else:
            chatting(lambda *_: "Red")(request)

    with serving(answer) as server:
        server.models, server.address = ["broken", "Org/Tiny:1B"], server.url.removeprefix("http://")
        yield server


@pytest.mark.parametrize(
    ("typed", "model"),
    [
        (" localhost:8000 ", "openai:http://localhost:8000/v1#m"),
        ("http://[::1]:8000/", "openai:http://[::1]:8000/v1#m"),
        ("example.org/api/v1/models", "openai:https://example.org/api/v1#m"),
        ("openai:http://localhost:8000/v1#m", "openai:http://localhost:8000/v1#m"),
        ("localhost:8000/infer", "imug:http://localhost:8000/infer"),
    ],
)
def test_an_address_is_taken_as_people_type_it(typed, model):
    assert ServerAddress.read(typed).table("m") == {"model": model}


@given(st.text() | st.text("htp:/.[]1a@?#"))
def test_any_text_is_an_address_or_is_refused(typed):
    try:
        address = ServerAddress.read(typed)
    except BadInput:
        return
    assert address.url.startswith(("http://", "https://"))


def test_a_key_in_the_place_of_its_variable_is_refused_and_not_repeated():
    with pytest.raises(BadInput) as refusal:
        ServerAddress.read("localhost:1", "gsk_hunter22")
    assert "hunter22" not in str(refusal.value)


@pytest.mark.parametrize("name", ["", "a b", "a:b", "unima", "hf", "local", "mine"])
def test_a_name_that_is_taken_or_not_plain_is_refused(home, name):
    save_model(home, "mine", TABLE)
    with pytest.raises(BadInput, match="name"):
        check_new(home, name, TABLE)


def test_saving_keeps_the_rest_of_the_file_and_every_name_its_own(home):
    home.mkdir()
    (home / "config.toml").write_text('judge = "none"  # for now\n')
    for _ in range(2):
        save_model(home, free_name(home, "/models/Qwen2.5 Q4.gguf"), TABLE)
    assert read_config(home).models == {"qwen2.5-q4": TABLE, "qwen2.5-q4-2": TABLE}
    assert "# for now" in (home / "config.toml").read_text()


async def test_a_trial_fails_if_what_was_asked_for_does_not_come(runner):
    with serving(lambda request: request.send({"response": {"text": "Red"}})) as server:
        table = ServerAddress.read(f"{server.url}/infer").table("")
        assert "“Red”" in await try_model(table)
        with pytest.raises(AnyplayError, match="trial failed"):
            await try_model(table, "image")


@pytest.mark.slow
def test_the_command_lists_tries_and_saves(home, server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "hunter22")
    assert run_json("add-model", server.address, "--list") == {"models": server.models}
    assert "--model" in run("add-model", server.address, status=2).stderr
    assert "Bad key" in run("add-model", server.address, "--model", "broken", status=1).stderr
    del server.models[0]
    assert "“Red”" in run_json("add-model", server.address, "--api-key-env", "MY_KEY")["trial"]
    assert server.requests[-1].headers["Authorization"] == "Bearer hunter22"
    table = {"model": f"openai:{server.url}/v1#Org/Tiny:1B", "api_key_env": "MY_KEY"}
    assert read_config(home).models == {"tiny-1b": table}


@pytest.mark.slow
async def test_the_dialog_lists_tries_saves_and_picks_the_model(open_window, home, server):
    bar = open_window().pane.model_bar
    bar.picker.box.activated.emit(bar.picker.box.findText("Add a model…"))
    adding = dialog(AddModelDialog)
    QTest.keyClicks(adding.address, f"{server.address}\r")
    await until(lambda: "It serves 2 models." in words(adding))
    button(adding, "Add").click()
    await until(lambda: "Bad key" in words(adding))
    assert adding.accept_button.text() == "Add Anyway"
    assert not read_config(home).models
    adding.model.setCurrentIndex(1)
    button(adding, "Try it").click()
    await until(lambda: "“Red”" in words(adding))
    QTest.keyClicks(adding.name, "tiny\r")
    await until(lambda: bar.chosen == ("tiny",))
    assert [model.target for model in bar.models] == [f"{server.url}/v1#Org/Tiny:1B"]
    assert list(read_config(home).models) == ["tiny"]
