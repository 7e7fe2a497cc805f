"""`piper:VOICE_OR_FILE`: speaks text. The engine is under the GPL, so it is run as a program and never imported."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from anyplay_adapters.machine import hub
from anyplay_adapters.protocol import Adapter, Card, Emit, ModelError, Output, Progress, Request
from anyplay_sessions.wording import file_size, shorten

_VOICES = "rhasspy/piper-voices"
_MEDIUM_VOICE_BYTES = 64_000_000


class PiperAdapter(Adapter):
    """The adapter of a text-to-speech voice."""

    target_form = "VOICE_OR_FILE"

    def describe(self) -> Card:
        card = Card("A Piper voice: speaks the prompt.", gives=("audio",), modes=("auto", "audio"))
        if self._voice():
            return card
        size = _MEDIUM_VOICE_BYTES if self.target.endswith("-medium") else None
        need = f"a download of about {file_size(size)}" if size else "a download from huggingface.co"
        return replace(card, needs=(need,), download=size)

    def download(self, emit: Emit, agreed: bool) -> None:
        if not self._voice():
            wanted = [f"{self._name()}.json", self._name()]
            folder = self._name().rpartition("/")[0]
            hub.fetch(
                _VOICES, "main", emit, lambda names: [n for n in wanted if n in names], agreed=agreed, folder=folder
            )

    def generate(self, request: Request, emit: Emit) -> None:
        if not (text := " ".join(request.history[-1].text.split())):
            raise ModelError("There is nothing to say. Write some text.")
        emit(Progress("Speaking"))
        path = Path(request.folder, "speech.wav")
        command = [sys.executable, "-P", "-X", "utf8", "-m", "piper", "-m", str(self._voice()), "-f", str(path)]
        # Piper takes no seed, so without its noise the same text always sounds the same.
        steady = ["--noise-scale", "0", "--noise-w-scale", "0", "--sentence-silence", "0.2", "--volume", "0.9"]
        done = subprocess.run([*command, *steady], input=text.encode(), capture_output=True, check=False)
        if done.returncode:
            last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ModelError(f"Piper could not speak this ({shorten(last_line, 200)}). Check the voice's two files.")
        emit(Output("audio", str(path), kind="speech"))

    def _name(self) -> str:
        if not (found := re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", self.target)):
            raise ModelError(f"“{self.target}” is neither an .onnx file nor a voice such as en_US-ljspeech-medium.")
        return f"{found[2]}/{found[1]}/{found[3]}/{found[4]}/{self.target}.onnx"

    def _voice(self) -> Path | None:
        if (file := Path(self.target).expanduser()).is_file():
            return file
        name, snapshot = self._name(), hub.cached(_VOICES, "main")
        return snapshot / name if snapshot and (snapshot / name).exists() else None
