"""Has a model answer `/infer` requests, one at a time. Nothing of a request outlasts its answer."""

import asyncio
import base64
import io
import secrets
import shutil
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from anyplay.engine.engine import Engine
from anyplay.serving.requests import HistoryItem, ImageItem, Inference, TextItem
from anyplay_adapters import protocol
from anyplay_adapters.protocol import Card, Message, ModelError
from anyplay_adapters.runtime.catalog import Model
from anyplay_adapters.runtime.composite import Composite, CompositeRequest
from anyplay_sessions.dialogue import AUTO, MAX_SEED, Sampling
from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import images, intake
from anyplay_sessions.parts import Media, Modality, Parts, Text, answer_of, text_of
from anyplay_sessions.splitting import split_reply
from anyplay_sessions.wording import count, listed

Dialogue = list[tuple[str, Parts]]  # by role


@dataclass
class _Heard:
    text: str = ""
    outputs: list[protocol.Output] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    async def hear(self, event: protocol.Event) -> None:
        if isinstance(event, protocol.Text) and not event.reasoning:
            self.text += event.text
        elif isinstance(event, protocol.Output):
            self.outputs.append(event)
        elif isinstance(event, protocol.Notice):
            self.notices.append(event.text)


class Answerer:
    def __init__(self, engine: Engine, model: Model, folder: Path) -> None:
        """The engine's library must be a throwaway one, as its media are deleted. So is `folder`."""
        self._engine, self._model, self._folder, self._files = engine, model, folder, engine.library.files
        self._turn = asyncio.Lock()

    async def answer(self, asked: Inference) -> dict[str, object]:
        """Raises `BadInput` for what the model cannot take or give."""
        async with self._turn:
            self._folder.mkdir()
            try:
                # Stored files are named by content, so a model's cache knows an image again in the next request.
                dialogue = await asyncio.to_thread(self._dialogue, asked.history)
                seed, heard = secrets.randbelow(MAX_SEED) if asked.seed is None else asked.seed, _Heard()
                if self._model.composite:
                    await self._conduct(self._model.composite, dialogue, asked, seed, heard)
                else:
                    await self._generate(dialogue, asked, seed, heard)
                return await asyncio.to_thread(self._response, asked.modality, heard)
            finally:
                for folder in (self._folder, self._files.path("")):
                    shutil.rmtree(folder, ignore_errors=True)

    def _dialogue(self, history: list[HistoryItem]) -> Dialogue:
        """Successive messages of one role are joined, as chat templates want roles to alternate."""
        return [
            (role, tuple(self._part(item) for entry in entries for item in entry.content))
            for role, entries in groupby(history, lambda entry: entry.role)
        ]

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

    def _mode(self, card: Card, modality: str) -> str:
        if modality in card.modes:
            return modality
        if modality in card.gives and AUTO in card.modes:
            return AUTO
        raise BadInput(f"{self._model.name} gives no {modality}. It gives {listed(card.gives)}.")

    async def _conduct(
        self, composite: Composite, dialogue: Dialogue, asked: Inference, seed: int, heard: _Heard
    ) -> None:
        system_prompt = "".join(text_of(parts) for role, parts in dialogue if role == "system")
        *earlier, prompt = (parts for role, parts in dialogue if role != "system")
        earlier = [()] * (len(earlier) % 2) + earlier  # the assistant spoke first
        history = list(zip(earlier[::2], earlier[1::2], strict=True))
        mode = self._mode(self._model.card, asked.modality)
        job = CompositeRequest(history, prompt, system_prompt, mode, seed, Sampling(asked.temperature), self._folder)
        await composite.play(job, self._engine.services.resources(self._folder, heard.hear), heard.hear)

    async def _generate(self, dialogue: Dialogue, asked: Inference, seed: int, heard: _Heard) -> None:
        async with self._engine.pool.lease(self._model, heard.hear) as loaded:
            mode, sees = self._mode(loaded.card, asked.modality), "image" in loaded.card.takes
            pictured = [any(isinstance(part, Media) for part in parts) for _, parts in dialogue]
            if pictured[-1] and not sees:
                raise BadInput(f"{self._model.name} takes no image. It takes {listed(loaded.card.takes)}.")
            if any(pictured) and not sees:
                heard.notices.append(f"Earlier images were left out, as {self._model.name} takes none.")
            history = await asyncio.to_thread(self._messages, dialogue, sees)
            request = protocol.Request(history, mode, seed, str(self._folder), asked.temperature)
            await loaded.generate(request, heard.hear)

    def _messages(self, dialogue: Dialogue, sees: bool) -> list[Message]:
        def delivered(part: object) -> protocol.Part:
            if isinstance(part, Media) and sees:
                return protocol.Part("image", path=str(images.portable(self._files, part).path))
            return protocol.Part("text", part.text if isinstance(part, Text) else "[image left out]")

        return [Message(role, [delivered(part) for part in parts]) for role, parts in dialogue]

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
