"""Servers on loopback."""

import email
import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _form(data, kind):
    """Each field's text, or the bytes of each of its files."""
    fields = {}
    for part in email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + data).get_payload():
        name, value = part.get_param("name", header="content-disposition"), part.get_payload(decode=True)
        fields[name] = [*fields.get(name, ()), value] if part.get_filename() else value.decode()
    return fields


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        data, kind = self.rfile.read(int(self.headers["Content-Length"])), self.headers["Content-Type"]
        self.body = _form(data, kind) if kind.startswith("multipart/") else json.loads(data)
        self.do_GET()

    def do_GET(self):
        if self.path in self.server.pages:
            return self.send(*self.server.pages[self.path])
        if self.path.endswith("/audio/voices"):  # every `openai:` model asks, to recognise vLLM-Omni
            return self.send({"detail": "Not Found"}, 404)
        self.server.requests.append(self)
        return self.server.answer(self)

    do_HEAD = do_DELETE = do_GET

    def send(self, body, status=200, kind="application/json", **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Type": kind, "Content_Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(answer=None):
    """`answer` gets each request's handler. `server.closing` is set when the test is over."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.requests, server.closing = answer, [], threading.Event()
        server.pages = {}  # a body and a status by path, which bypass `answer` and `requests`
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def chatting(reply):
    """An answer for `serving`: `reply` gets the system prompt and the last message's text, and gives text or JSON."""

    def answer(request):
        messages = request.body["messages"]
        last = messages[-1]["content"]
        request.asked = last if isinstance(last, str) else "".join(item.get("text", "") for item in last)
        said = reply(messages[0]["content"] if messages[0]["role"] == "system" else "", request.asked)
        content = said if isinstance(said, str) else json.dumps(said)
        request.send({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]})

    return answer
