"""What goes to a server besides the request, and the list of its models."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from anyplay_adapters.protocol import Message, ModelError, Part, Request, Text
from anyplay_adapters.servers.addresses import served_models
from anyplay_adapters.servers.openai import OpenAIAdapter
from support.servers import chatting, serving


@pytest.mark.parametrize(
    ("answer", "names"),
    [({"data": [{"id": "a"}, {"id": "b/c"}]}, ["a", "b/c"]), ([{"id": "a"}], ["a"]), ({"data": None}, [])],
)
@pytest.mark.parametrize("ending", ["/v1", "/v1/", "/v1/chat/completions#m"])
def test_the_models_at_an_address_are_listed(answer, names, ending):
    with serving(lambda request: request.send(answer)) as server:
        assert served_models(server.url + ending) == names
    assert server.requests[0].path == "/v1/models"


@pytest.mark.parametrize("answer", [b"<html>It works!</html>", {"data": [1]}, {}, 3])
def test_a_page_that_is_no_list_of_models_is_refused(answer):
    with serving(lambda request: request.send(answer)) as server, pytest.raises(ModelError, match="not a list"):
        served_models(server.url)


@pytest.mark.parametrize("variable", ["", "LAB_KEY"])
def test_nothing_from_openais_variables_reaches_another_server(monkeypatch, variable):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WEBHOOK_SECRET"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    headers = ("X-Team", "authorization", "user-agent", "content-type")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "\n".join(f"{name}: private" for name in headers))
    monkeypatch.setenv("LAB_KEY", "sk-lab")
    with serving(lambda request: request.send({"data": []})) as server:
        served_models(server.url, variable)
    assert "private" not in str(server.requests[0].headers)
    assert server.requests[0].headers["Authorization"] == ("Bearer sk-lab" if variable else None)


def test_a_redirect_is_not_followed():
    with serving() as elsewhere, serving(lambda request: request.send({}, 307, Location=elsewhere.url)) as server:  # noqa: SIM117
        with pytest.raises(ModelError, match="307"):
            served_models(server.url)
    assert not elsewhere.requests


def test_one_adapter_serves_several_threads_at_once(tmp_path):
    all_in = threading.Barrier(4, timeout=30)

    def echo(_, text):
        all_in.wait()
        return text

    def ask(text):
        events = []
        adapter.generate(Request([Message("user", [Part("text", text)])], "text", 0, str(tmp_path)), events.append)
        return "".join(event.text for event in events if isinstance(event, Text))

    with serving(chatting(echo)) as server, ThreadPoolExecutor(4) as threads:
        adapter = OpenAIAdapter(f"{server.url}#m")
        assert list(threads.map(ask, "abcd")) == list("abcd")
