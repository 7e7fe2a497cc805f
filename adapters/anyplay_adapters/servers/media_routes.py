"""The routes that make one picture, sound or video from one prompt."""

import base64
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from anyplay_adapters.protocol import (
    Aborted,
    Busy,
    Details,
    Emit,
    ModelError,
    Notice,
    Output,
    Progress,
    Request,
    Unreachable,
)
from anyplay_adapters.servers import histories, http_client
from anyplay_adapters.servers.addresses import DRAW, EDIT, SOUND, SPEAK, VIDEO
from anyplay_adapters.servers.chat_requests import media_type
from anyplay_adapters.servers.fields import VOICE, Fields
from anyplay_adapters.servers.http_client import Files, Server, decoded
from anyplay_adapters.servers.options import OpenAIOptions
from anyplay_adapters.servers.refusals import Refused

GIVES = {DRAW: "image", EDIT: "image", SPEAK: "audio", SOUND: "audio", VIDEO: "video"}
TAKES = {DRAW: ("image",), EDIT: ("image",), SPEAK: (), SOUND: (), VIDEO: ("image", "video")}
FOR_MODE = {"image": EDIT, "audio": SPEAK, "video": VIDEO}

_TIMEOUTS_A_VIDEO = 10
_POLL_SECONDS = 2
_STOP_SECONDS = 0.1
_CANCEL_SECONDS = 1


class MediaRoutes:
    """One model's routes for media. Several threads may use them."""

    def __init__(self, server: Server, model: str, options: OpenAIOptions) -> None:
        self._server, self._model = server, model
        self._fields = dict.fromkeys(GIVES, Fields(options))

    def make(self, route: str, request: Request, emit: Emit) -> None:
        reason = f"The route /{route} takes no dialogue"
        history, notices = histories.last_prompt(request.history, reason, with_picture=route == EDIT)
        if route == VIDEO:
            most = {file.modality: 1 for file in histories.media_of(history, *TAKES[route])[:1]}
        else:
            most = dict.fromkeys(TAKES[route], len(history[0].parts))
        history, more = histories.first_files(history, most, f"The route /{route} takes no more")
        if not (prompt := history[0].text.strip()):
            raise ModelError(f"The route /{route} needs words to go by. Add some to the prompt.")
        for notice in (*notices, *more):
            emit(Notice(notice, unseen=True))
        if any(value is not None for value in (request.temperature, request.top_p, request.max_tokens)):
            emit(Notice(f"The route /{route} has no temperature, top-p or maximum tokens."))
        emit(Progress(f"Waiting for the server's {GIVES[route]}"))
        sources = histories.media_of(history)
        name = "input_reference" if route == VIDEO else "image" if len(sources) == 1 else "image[]"
        files = [(name, (Path(each.path).name, Path(each.path).read_bytes(), media_type(each))) for each in sources]
        folder = Path(request.folder)
        if GIVES[route] == "image":
            wanted = {"seed": request.seed, "response_format": "b64_json"}
            answer = self._post(EDIT if files else DRAW, {"prompt": prompt}, wanted, files, emit)
            self._pictures(answer.decode(errors="replace"), folder, emit)
        elif route == VIDEO:
            answer = self._post(route, {"prompt": prompt}, {"seed": request.seed}, files, emit)
            (path := folder / "video.mp4").write_bytes(self._video(answer.decode(errors="replace"), emit))
            emit(Output("video", str(path)))
        else:
            answer = self._post(route, {"input": prompt}, {"seed": request.seed, "response_format": "wav"}, (), emit)
            if not answer or answer.startswith((b"{", b"<")):
                raise self._server.nonsense(answer[:1000].decode(errors="replace"), "a sound")
            (path := folder / "audio.wav").write_bytes(answer)
            emit(Output("audio", str(path), "speech" if route == SPEAK else ""))

    def _post(
        self, route: str, required: dict[str, Any], wanted: dict[str, Any], files: Files, emit: Emit
    ) -> bytearray:
        fields = self._fields[route]
        while True:
            sent, notices = fields.fitted(wanted)
            body = {"model": self._model, **required, **sent}
            named = {"files": [f"{name}: {file[0]}" for name, file in files]} if files else {}
            emit(Details(given=f"POST /{route}\n{http_client.pretty(body | named)}"))
            form = [*_as_form(body), *files] if route in (EDIT, VIDEO) else ()
            try:
                with self._server.send("POST", route, None if form else body, form) as answer:
                    self._fields[route] = fields
                    notices.pop("response_format", None)  # OpenAI refuses it because it has no other
                    for notice in notices.values():
                        emit(Notice(notice))
                    return answer.read()
            except Refused as refusal:
                if route == SPEAK and "voice" not in wanted and refusal.mentions("voice"):
                    wanted = wanted | {"voice": VOICE}
                elif fewer := fields.after(refusal, sent):
                    fields = fewer
                else:
                    fields.blame_own(refusal)
                    raise refusal.verdict() or Aborted(str(refusal)) from None

    def _pictures(self, text: str, folder: Path, emit: Emit) -> None:
        answer = decoded(text)
        try:
            if answer.get("error"):
                raise Aborted(str(self._server.reported(answer["error"])))
            if any(item.get("url") and not item.get("b64_json") for item in answer["data"]):
                raise Unreachable("The server gave its picture by address, which is not followed. Have it send base64.")
            pictures = [base64.b64decode(item["b64_json"]) for item in answer["data"]]
            rewritten = answer["data"][0].get("revised_prompt")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self._server.nonsense(text, "a list of pictures") from error
        if rewritten:
            emit(Notice(f"The server rewrote the prompt: “{self._server.quote(str(rewritten))}”"))
        for number, picture in enumerate(pictures, 1):
            (path := folder / f"image-{number}.png").write_bytes(picture)
            emit(Output("image", str(path)))

    def _video(self, text: str, emit: Emit) -> bytearray:
        """Waits for the job that `text` describes. It is deleted however this ends, which also cancels it."""
        job = decoded(text)
        if not isinstance(job, dict) or not isinstance(job.get("id"), str) or not job["id"].strip("."):
            raise self._server.nonsense(text, "a video job")
        path = f"{VIDEO}/{quote(job['id'], safe='')}"
        try:
            self._wait(job, path, emit)
            with self._server.send("GET", f"{path}/content") as answer:
                return answer.read()
        except Refused as refusal:
            raise refusal.verdict() or Aborted(str(refusal)) from None
        finally:
            with suppress(ModelError), self._server.send("DELETE", path, timeout=_CANCEL_SECONDS):
                pass

    def _wait(self, job: Any, path: str, emit: Emit) -> None:
        began, pause, misses = time.monotonic(), _STOP_SECONDS, 0
        while job.get("status") != "completed":
            if job.get("status") not in ("queued", "in_progress"):
                error = job.get("error") or f"the video's status is “{job.get('status')}”"
                raise Refused(str(self._server.reported(error)), 400, str(error))
            if time.monotonic() - began > _TIMEOUTS_A_VIDEO * self._server.timeout:
                raise Unreachable("The server does not finish the video. Check it, or raise `timeout` in config.toml.")
            percent = job.get("progress")
            progress = Progress("Making the video", percent / 100 if isinstance(percent, int | float) else None)
            for _ in range(round(pause / _STOP_SECONDS)):
                emit(progress)  # which is where Stop is heard
                time.sleep(_STOP_SECONDS)
            pause = min(2 * pause, _POLL_SECONDS)
            try:
                job, misses = self._server.get(path), 0
            except Busy as error:  # one lost poll is no reason to begin again, and a failed job answers 500
                if (misses := misses + 1) == 3:
                    raise Aborted(str(error)) from error
            if not isinstance(job, dict):
                raise self._server.nonsense(str(job), "a video job")


def _as_form(body: dict[str, Any]) -> Files:
    """As parts without a file name, so that the form is multipart even where it holds no file."""
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in body.items()}
    return [(name, (None, text.encode(), None)) for name, text in texts.items()]
