"""A model that does what the last prompt's lines say. It runs in a real worker, like any other."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from anyplay_adapters.protocol import (
    Adapter,
    Card,
    ModelError,
    NeedsConsent,
    OutOfMemory,
    Output,
    Progress,
    Step,
    Text,
)

EVERYTHING = ("text", "image", "audio", "video", "document", "code", "3d")


def register(folder):
    """Makes `folder` hold an installed package with the adapter's entry point."""
    info = folder / "anyplay_scripted-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: anyplay-scripted\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[anyplay.adapters]\nscripted = support.scripted:Scripted\nsolver = support.solver:Solver\n"
    )


class Scripted(Adapter):
    target_form = "BEHAVIOUR"

    def describe(self):
        takes = ("text",) if self.target == "text" else EVERYTHING
        return Card("Scripted.", takes, EVERYTHING, ("auto", *takes), memory=10**15 * (self.target == "huge"))

    def download(self, emit, agreed):
        if self.target == "licensed" and not agreed:
            raise NeedsConsent("It has a restrictive licence.")

    def load(self, emit):
        if self.target == "slow":
            emit(Progress("Loading for ever"))
            time.sleep(600)
        if self.target == "never-fits":
            raise OutOfMemory("It needs more memory than there is.")
        self._pass_gate("load")

    def _pass_gate(self, step):
        """As `scripted:STEP@FILE`, it notes its process in FILE.pids, and is silent in that step until FILE exists."""
        name, _, gate = self.target.partition("@")
        if name == step and gate:
            with Path(f"{gate}.pids").open("a") as pids:
                print(os.getpid(), file=pids)
            while not Path(gate).exists():
                time.sleep(0.02)

    def generate(self, request, emit):
        self._pass_gate("generate")
        for line in request.history[-1].text.splitlines():
            verb, _, rest = line.strip().partition(" ")
            if action := getattr(self, f"_{verb}", None):
                action(rest, request, emit)

    def _say(self, rest, request, emit):
        for word in rest.replace("\\n", "\n").replace(" ", "\0 ").split("\0"):
            emit(Text(word))

    def _read(self, rest, request, emit):
        text = Path(rest).read_text()
        for start in range(0, len(text), 4):
            emit(Text(text[start : start + 4]))
            time.sleep(0.0002)

    def _think(self, rest, request, emit):
        emit(Text(rest, reasoning=True))

    def _step(self, rest, request, emit):
        emit(Step(rest))

    def _make(self, rest, request, emit):
        modality, _, source = rest.partition(" ")
        emit(
            Output(
                modality,
                shutil.copy(source, tempfile.mkdtemp(dir=request.folder)),
                state=f"codes of {Path(source).name}",
            )
        )

    def _point(self, rest, request, emit):
        emit(Output("document", rest))

    def _recite(self, rest, request, emit):
        emit(
            Text(
                json.dumps(
                    [[m.role, [[p.modality, p.text or p.path, p.state] for p in m.parts]] for m in request.history]
                )
            )
        )

    def _roll(self, rest, request, emit):
        emit(Text(f"{request.seed} after {[m.text for m in request.history if m.role == 'assistant'][-1:]}"))
        time.sleep(float(rest or 0))

    def _as(self, rest, request, emit):
        """`as NAME VERB …` is for that model alone."""
        name, verb, rest = rest.split(" ", 2)
        if name == self.target:
            getattr(self, f"_{verb}")(rest, request, emit)

    def _pid(self, rest, request, emit):
        emit(Text(f"{os.getpid()} "))

    def _spawn(self, rest, request, emit):
        emit(Text(f"{subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)']).pid} "))

    def _ramble(self, rest, request, emit):
        for _ in range(30_000):
            emit(Text("more "))
            time.sleep(0.02)

    def _hang(self, rest, request, emit):
        time.sleep(600)

    def _print(self, rest, request, emit):
        print("noise " * 100_000)
        os.write(1, b"noise from a C library\n")

    def _surrogate(self, rest, request, emit):
        emit(Text("half \ud83d"))

    def _fail(self, rest, request, emit):
        raise ModelError(rest)

    def _bug(self, rest, request, emit):
        raise ZeroDivisionError(rest)

    def _crash(self, rest, request, emit):
        os.abort()

    def _die(self, rest, request, emit):
        os.kill(os.getpid(), 9)

    def _env(self, rest, request, emit):
        emit(Text(os.environ[rest]))
