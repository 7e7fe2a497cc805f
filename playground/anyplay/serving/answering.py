"""Has a model answer `/infer` requests, one at a time. Nothing of a request outlasts its answer."""

import asyncio
import base64
import io
import secrets
import shutil
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from anyplay.engine.asking import Question, ask
from anyplay.engine.delivery import Unsupported
from anyplay.engine.engine import Engine
from anyplay.engine.history import Exchange
from anyplay.serving.requests import ImageItem, Inference, TextItem
from anyplay_adapters import protocol
from anyplay_adapters.protocol import Card, ModelError
from anyplay_adapters.runtime.catalog import Model
from anyplay_sessions.dialogue import AUTO, MAX_SEED, Sampling
from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import images, intake
from anyplay_sessions.parts import Media, Modality, Text, answer_of, text_of
from anyplay_sessions.splitting import split_reply
from anyplay_sessions.wording import count, listed


class _Heard:
    """Collects a reply's events."""

    def __init__(self) -> None:
        self.begin(())

    def loaded(self, card: Card) -> None:
        pass

    def begin(self, conversions: Sequence[str]) -> None:
        self.text, self.outputs, self.notices = "", list[protocol.Output](), list[str]()

    async def hear(self, event: protocol.Event) -> None:
        if isinstance(event, protocol.Text) and not event.reasoning:
            self.text += event.text
        elif isinstance(event, protocol.Output):
            self.outputs.append(event)
        elif isinstance(event, protocol.Notice):
            self.notices.append(event.text)


class Answerer:
    """Turns a request into a question to the model, and its reply into a response."""

    def __init__(self, engine: Engine, model: Model, folder: Path) -> None:
        """The engine's library must be a throwaway one, as its media are deleted. So is `folder`."""
        self._engine, self._model, self._folder, self._files = engine, model, folder, engine.library.files
        self._lock = asyncio.Lock()

    async def answer(self, asked: Inference) -> dict[str, object]:
        """Raises `BadInput` for what the model cannot take or give."""
        async with self._lock:
            self._folder.mkdir()
            try:
                if self._model.card.needs:  # its card is sure once it has been downloaded
                    self._model = self._engine.catalog.resolve(self._model.name)
                # Stored files are named by content, so a model's cache knows an image again in the next request.
                question, heard = await asyncio.to_thread(self._question, asked), _Heard()
                await ask(self._engine.services, self._model, self._model.name, question, heard)
                return await asyncio.to_thread(self._response, asked.modality, heard)
            except Unsupported as error:
                raise BadInput(str(error)) from error
            finally:
                for folder in (self._folder, self._files.path("")):
                    shutil.rmtree(folder, ignore_errors=True)

    def _question(self, asked: Inference) -> Question:
        """Successive messages of one role are joined, as chat templates want roles to alternate."""
        dialogue = [
            (role, tuple(self._part(item) for message in messages for item in message.content))
            for role, messages in groupby(asked.history, lambda message: message.role)
        ]
        system_prompt = "".join(text_of(parts) for role, parts in dialogue if role == "system")
        *earlier, prompt = (parts for role, parts in dialogue if role != "system")
        if len(earlier) % 2:  # the assistant spoke first
            earlier.insert(0, ())
        history = [Exchange(*pair) for pair in zip(earlier[::2], earlier[1::2], strict=True)]
        mode, seed = self._mode(asked.modality), secrets.randbelow(MAX_SEED) if asked.seed is None else asked.seed
        return Question(system_prompt, history, prompt, mode, seed, Sampling(asked.temperature), self._folder)

    def _part(self, item: TextItem | ImageItem) -> Text | Media:
        if isinstance(item, TextItem):
            return Text(item.text)
        try:
            (path := self._folder / "received").write_bytes(base64.b64decode(item.image.split(",", 1)[-1]))
        except ValueError as error:
            raise BadInput("An image is not in base64.") from error
        checked = intake.check(path, "An image", from_user=False)
        part = checked.store(self._files)
        if not isinstance(part, Media) or part.modality is not Modality.IMAGE:
            raise BadInput("An image holds no picture. Send the base64 of a PNG or JPEG file.")
        return part

    def _mode(self, modality: str) -> str:
        card = self._model.card
        if modality in card.modes:
            return modality
        if modality in card.gives and AUTO in card.modes:
            return AUTO
        raise BadInput(f"{self._model.name} gives no {modality}. It gives {listed(card.gives)}.")

    def _response(self, modality: str, heard: _Heard) -> dict[str, object]:
        picture = next((each for each in heard.outputs if each.modality == modality == "image"), None)
        words = answer_of(split_reply(heard.text)) if modality == "text" else ""
        content = self._png(picture) if picture else words
        if not content.strip():
            raise ModelError(" ".join([f"{self._model.name} gave no {modality}.", *heard.notices]))
        if others := len(heard.outputs) - bool(picture):
            heard.notices.append(f"The protocol has no room for {count(others, 'other output')} of the reply.")
        return {modality: content} | ({"notices": heard.notices} if heard.notices else {})

    def _png(self, output: protocol.Output) -> str:
        path = (self._folder / output.path).resolve()
        if not path.is_relative_to(self._folder.resolve()):
            raise ModelError("The model named a file outside its output folder, so it was not opened.")
        try:
            images.upright(path).save(encoded := io.BytesIO(), "PNG")
        except OSError as error:
            raise ModelError(f"The model's image is damaged ({error}).") from error
        return base64.b64encode(encoded.getvalue()).decode()
