"""The HTTP side of `/infer`. Each connection has a thread, and the model is asked on the engine's loop."""

import asyncio
import contextlib
import json
import select
import socket
from collections.abc import Callable
from concurrent.futures import CancelledError, wait
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from anyplay.serving import requests
from anyplay.serving.answering import Answerer
from anyplay_adapters.protocol import ModelError, Unreachable
from anyplay_adapters.servers.http_client import MODEL_FAILED
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.wording import file_size

MAX_REQUEST_BYTES = 100_000_000


class InferServer(ThreadingHTTPServer):
    answerer: Answerer
    loop: asyncio.AbstractEventLoop
    request_queue_size = 64

    def __init__(self, host: str, port: int, log: Callable[[str], None]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.log = log
        try:
            super().__init__((host, port), _Handler)
        except (OSError, TypeError, UnicodeError) as error:
            raise BadInput(
                f"Cannot listen on {host}, port {port} ({error}). Choose another --host or --port."
            ) from error
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_port}/infer"

    async def serve(self, answerer: Answerer) -> None:
        """Until it is cancelled."""
        self.answerer, self.loop = answerer, asyncio.get_running_loop()
        try:
            await asyncio.to_thread(self.serve_forever, 0.1)
        finally:
            self.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: InferServer
    timeout = 60  # for a client that stalls in mid-request

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError, CancelledError):  # the client has left, or the server is ending
            super().handle()

    def do_GET(self) -> None:
        if self.path == "/health":
            self._send(HTTPStatus.OK, {"status": "ok"})
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "This server has POST /infer and GET /health.")

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not (length.isascii() and length.isdigit() and len(length) < 20):
            return self._refuse(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length.")
        if int(length) > MAX_REQUEST_BYTES:
            limit = file_size(MAX_REQUEST_BYTES)
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The request is over {limit}. Send smaller images.")
            while self.rfile.read(1 << 16):  # a client hears no answer until it has sent all
                pass
            return None
        body = self.rfile.read(int(length))
        if self.path != "/infer":
            return self._refuse(HTTPStatus.NOT_FOUND, "This server has POST /infer and GET /health.")
        if "Origin" in self.headers:  # any web page can reach loopback through its visitor's browser
            return self._refuse(HTTPStatus.FORBIDDEN, "Requests from web pages are refused.")
        try:
            response = self._answer(requests.parse(body))
        except BadInput as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        except Unreachable as error:
            return self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        except ModelError as error:
            return self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, str(error), {MODEL_FAILED: True})
        except AnyplayError as error:
            return self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))
        except (ConnectionError, CancelledError):
            raise
        except Exception as error:
            return self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, f"{type(error).__name__}: {error}")
        for notice in response.get("notices", ()):
            self.server.log(f"note: {notice}")
        return self._send(HTTPStatus.OK, {"response": response})

    def _answer(self, asked: requests.Inference) -> dict[str, Any]:
        """A client that gives up stops the model, or its retries would queue behind its own request."""
        answer = asyncio.run_coroutine_threadsafe(self.server.answerer.answer(asked), self.server.loop)
        try:
            while not wait([answer], 0.1).done and not answer.cancelled():
                if select.select([self.connection], [], [], 0)[0] and not self.connection.recv(1024):
                    raise ConnectionAbortedError
            return answer.result()
        finally:
            answer.cancel()

    def _refuse(self, status: HTTPStatus, detail: str, more: dict[str, object] | None = None) -> None:
        self.server.log(detail)
        self._send(status, {"detail": detail, **(more or {})})

    def _send(self, status: HTTPStatus, value: object) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *values: Any) -> None:
        self.server.log(f"{self.client_address[0]} {format % values}")
