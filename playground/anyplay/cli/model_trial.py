"""`anyplay doctor --model M`: a short real turn for each modality, in a library that is thrown away."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from anyplay.cli.output import say
from anyplay.cli.running import Ticker, confirm_download, run
from anyplay.config import library_folder, read_config
from anyplay.engine.engine import Engine
from anyplay_adapters.protocol import Card
from anyplay_sessions.dialogue import AUTO, Draft, Reply, Sampling, Setup, Status
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Media, Text, answer_of, output_counts, summary
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import shorten

_REQUESTS = {
    "text": "Name one colour.",
    "image": "Please generate an image of a red lighthouse.",
    "audio": "Please say aloud: good morning.",
    "speech": "Please say aloud: good morning.",
    "music": "Please compose a calm piece of piano music.",
    "video": "Please generate a video of waves on a beach.",
    "document": "Write a one-page PDF document about lighthouses.",
    "code": "Write a Python function that adds two numbers.",
    "3d": "Make a 3D model of a red cube.",
}
_SOUNDS = ("speech", "music")  # where a model has these modes, each has a codec of its own
_TEXT_SAMPLES = {
    "document": ("sample.txt", "The lighthouse was built in 1871.\n"),
    "code": ("sample.py", "def add(a, b):\n    return a + b\n"),
    "3d": ("sample.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"),
}
_TEXT_TOKENS = 48


@dataclass(frozen=True)
class _Trial:
    medium: str  # a modality, or a kind of sound
    is_input: bool

    @property
    def modality(self) -> str:
        return "audio" if self.medium in _SOUNDS else self.medium

    def __str__(self) -> str:
        return f"{self.medium} {'in' if self.is_input else 'out'}"


def try_out(name: str, *, yes: bool) -> list[dict[str, Any]]:
    config = replace(read_config(library_folder()), judge="none")
    with tempfile.TemporaryDirectory() as folder, closing(Library(Path(folder, "library"))) as library:
        engine = Engine(library, config, partial(confirm_download, yes=yes))
        engine.subscribe(Ticker().follow)
        if (turns := run(engine, lambda: _play_all(engine, name, Path(folder)))) is None:
            raise AnyplayError("Stopped.")
        return turns


async def _play_all(engine: Engine, name: str, folder: Path) -> list[dict[str, Any]]:
    results: dict[_Trial, dict[str, Any]] = {}
    while True:
        model = engine.catalog.resolve(name)  # anew, as a card is surer once the model is downloaded
        if not (trial := next((each for each in _trials(model.card) if each not in results), None)):
            break
        say(f"Trying {trial}…", err=True)
        draft = _draft(engine, trial, model.card, folder)
        brief = Sampling(max_tokens=_TEXT_TOKENS if draft.mode == "text" and not model.composite else None)
        turn = engine.send(None, draft, Setup((name,), sampling=brief, seed=0))
        await engine.wait()
        results[trial] = _result(trial, engine.library.turn(turn.prompt.id).replies[-1])
        if not (results[trial]["ok"] or model.composite or engine.pool.loaded_names()):
            break  # it did not load, and every other turn would fail alike
    return list(results.values())


def _trials(card: Card) -> Iterator[_Trial]:
    for is_input, modalities in ((False, card.gives if "text" in card.takes else ()), (True, card.takes)):
        for modality in modalities:
            sounds = [kind for kind in _SOUNDS if kind in card.modes and modality == "audio"]
            if modality in _REQUESTS and not (is_input and modality == "text"):
                yield from (_Trial(medium, is_input) for medium in sounds or [modality])


def _draft(engine: Engine, trial: _Trial, card: Card, folder: Path) -> Draft:
    if not trial.is_input:
        return Draft((Text(_REQUESTS[trial.medium]),), mode=trial.medium if trial.medium in card.modes else AUTO)
    part = take_in(engine.library.files, _write_sample_file(trial.modality, folder))
    if isinstance(part, Media) and trial.medium in _SOUNDS:
        part = replace(part, kind=trial.medium)
    words = [Text("Describe this in one sentence.")] if "text" in card.takes else []
    return Draft((part, *words), mode="text" if "text" in card.modes else AUTO)


def _write_sample_file(modality: str, folder: Path) -> Path:
    import numpy as np
    from PIL import Image, ImageDraw

    from anyplay_sessions.media import sound, video

    def disc(left: int) -> Image.Image:
        ImageDraw.Draw(picture := Image.new("RGB", (256, 256), "white")).ellipse((left, 64, left + 128, 192), "red")
        return picture

    if modality == "image":
        disc(64).save(path := folder / "sample.png")
    elif modality == "video":
        video.write(map(disc, range(0, 128, 32)), path := folder / "sample.mp4", 2)
    elif modality == "audio":
        tone = np.sin(2 * np.pi * 440 * np.arange(16000) / 16000) * 8000
        sound.write_wav(path := folder / "sample.wav", [tone.astype(np.int16)], 16000, 1)
    else:
        name, content = _TEXT_SAMPLES[modality]
        (path := folder / name).write_text(content)
    return path


def _result(trial: _Trial, reply: Reply) -> dict[str, Any]:
    words = shorten(answer_of(reply.parts), 80)
    media = [f"{part.modality.label} ({summary(part)})" for part in reply.parts if isinstance(part, Media)]
    is_given = bool(words) if trial.modality == "text" else trial.modality in output_counts(reply.parts)
    error = (reply.error or reply.status.value) if reply.status is not Status.COMPLETE else None
    if not (error or trial.is_input or is_given):
        error = " ".join([f"The reply held no {trial.medium}.", *reply.notices])
    gave = ", ".join([f"“{words}”", *media] if words else media) or "nothing"
    return {"turn": str(trial), "ok": not error, "error": error, "gave": gave, "seconds": reply.timings.total}
