"""Servers on loopback."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.do_GET()

    def do_GET(self):
        self.server.requests.append(self)
        self.server.answer(self)

    do_HEAD = do_GET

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
