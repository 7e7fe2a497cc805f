"""Adds a server's model to config.toml: lists what is served at an address, tries one, and saves it."""

import asyncio
import os
import re
import tempfile
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

from anyplay.config import Config, change_config, read_config
from anyplay.engine.engine import Engine
from anyplay.scoring.models import HELPERS, LOCAL, NO_JUDGE
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.runtime.catalog import Catalog
from anyplay_adapters.servers.addresses import served_models
from anyplay_adapters.servers.http_client import check_url
from anyplay_sessions.dialogue import Draft, Sampling, Setup
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.parts import Media, Text, answer_of, summary
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable, listed, shorten

TRIALS = {
    "text": "Name one colour.",
    "image": "A red lighthouse.",
    "audio": "Good morning.",
    "video": "Waves on a beach.",
}
_TRIAL_TOKENS = 48
_NAME_LENGTH = 60


@dataclass(frozen=True)
class ServerAddress:
    """Where a server is, and the environment variable with its key."""

    url: str
    model: str = ""  # if the address named one after a #
    key_variable: str = ""

    @classmethod
    def read(cls, typed: str, key_variable: str = "") -> "ServerAddress":
        """Takes it as servers print it or people type it, such as localhost:8000. Raises `BadInput`."""
        url, _, model = re.sub(r"^(openai|imug):(?=http)", "", encodable(typed).strip()).partition("#")
        if "://" not in url:
            url = f"{'http' if re.match(r'[^/]*:[0-9]+(/|$)', url) else 'https'}://{url}"
        try:
            check_url(url, "http://127.0.0.1:8000/v1")
        except ModelError as error:
            raise BadInput(str(error)) from error
        parts = urlsplit(url)
        path = parts.path.rstrip("/").removesuffix("/models") or "/v1"
        if (variable := encodable(key_variable).strip()) and not (variable.isidentifier() and os.environ.get(variable)):
            # Not quoted, as it may be the key itself.
            raise BadInput(
                "No environment variable has that name. Put the key in one, start Anyplay again, and name it."
            )
        return cls(f"{parts.scheme}://{parts.netloc}{path}", model.strip(), variable)

    @property
    def is_imug(self) -> bool:
        """Such a server has one model, which has no name."""
        return self.url.endswith("/infer")

    async def models(self) -> list[str]:
        if self.is_imug:
            return []
        try:
            names = await asyncio.to_thread(served_models, self.url, self.key_variable)
        except ModelError as error:
            raise AnyplayError(f"Its models could not be listed. {error}") from error
        if not names:
            raise AnyplayError("The server lists no models. Load one there first.")
        return [encodable(name) for name in names]

    def table(self, model: str) -> dict[str, str]:
        """That model's table for config.toml."""
        spec = f"imug:{self.url}" if self.is_imug else f"openai:{self.url}#{encodable(model).strip()}"
        return {"model": spec, "api_key_env": self.key_variable} if self.key_variable else {"model": spec}


def _taken_names(folder: Path) -> set[str]:
    catalog = Catalog(read_config(folder).models)
    return {*catalog.names(), *catalog.schemes(), *HELPERS, LOCAL, NO_JUDGE}


def free_name(folder: Path, model: str) -> str:
    """A short name that no model has yet, after the server's name for it."""
    last = model.rstrip("/").rpartition("/")[2].lower().removesuffix(".gguf")
    stem, taken = re.sub(r"[^\w.]+", "-", last).strip("-.")[: _NAME_LENGTH - 4] or "server", _taken_names(folder)
    return stem if stem not in taken else next(name for number in count(2) if (name := f"{stem}-{number}") not in taken)


def check_new(folder: Path, name: str, table: dict[str, str]) -> None:
    """Raises `BadInput` if it could not be saved under that name."""
    if not re.fullmatch(rf"\w[\w.-]{{0,{_NAME_LENGTH - 1}}}", name):
        raise BadInput(f"A short name has up to {_NAME_LENGTH} letters, digits, dots and dashes, such as qwen3-vl.")
    if name in _taken_names(folder):
        raise BadInput(f"The name “{name}” is taken. Choose another, such as {free_name(folder, name)}.")
    Catalog({name: table}).resolve(name)


async def try_model(table: dict[str, str], mode: str = "") -> str:
    """Plays a short turn in a library that is thrown away, and says what came. Raises `AnyplayError` if it fails."""

    async def decline(question: str) -> bool:
        return False

    name = "the model"
    config = Config(models={name: {**table, "retry_for": 2}}, judge=NO_JUDGE)
    with tempfile.TemporaryDirectory() as folder, closing(Library(Path(folder))) as library:
        engine = Engine(library, config, decline)
        mode = mode or engine.catalog.resolve(name).card.gives[0]
        brief = Sampling(max_tokens=_TRIAL_TOKENS if mode == "text" else None)
        try:
            with engine.replaying():  # so that nothing is scored
                turn = engine.send(None, Draft((Text(TRIALS[mode]),), mode=mode), Setup((name,), sampling=brief))
                await engine.wait()
        finally:
            await engine.close()
        (reply,) = library.turn(turn.prompt.id).replies
    media = [part for part in reply.parts if isinstance(part, Media)]
    is_given = bool(reply.parts) if mode == "text" else any(part.modality == mode for part in media)
    if reply.error or not is_given:
        raise AnyplayError(f"The trial failed. {reply.error or ' '.join([f'No {mode} came.', *reply.notices])}")
    gave = [f"{part.modality.label} ({summary(part)})" for part in media]
    if words := shorten(answer_of(reply.parts), 80):
        gave.insert(0, f"“{words}”")
    return f"Asked “{TRIALS[mode]}”, it gave {listed(gave) or 'only reasoning'} in {reply.timings.total:.1f} s."


def save_model(folder: Path, name: str, table: dict[str, str]) -> None:
    check_new(folder, name, table)
    folder.mkdir(parents=True, exist_ok=True)
    change_config(folder, ("models", name), table)
