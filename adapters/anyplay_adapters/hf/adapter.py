"""`hf:ID_OR_FOLDER`, and the presets built on it."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from anyplay_adapters import hub
from anyplay_adapters.hf import checkpoint
from anyplay_adapters.hf.options import Options
from anyplay_adapters.options import checked
from anyplay_adapters.protocol import Adapter, Card, Emit, ModelError, Request

if TYPE_CHECKING:
    from anyplay_adapters.hf.chat_model import ChatModel


class TransformersAdapter(Adapter):
    target_form = "ID_OR_FOLDER"
    option_names = Options.__struct_fields__

    _about = "A transformers chat model, run on this machine."
    _download = "a download from huggingface.co, after which it is known whether it takes images"
    _model: "ChatModel | None" = None

    @property
    def _source(self) -> str:
        return self.target

    def describe(self) -> Card:
        folder = self._folder()
        if folder is None:
            return Card(self._about, takes=("text", "image"), needs=(self._download,))
        sees = self._model.sees_images if self._model else checkpoint.sees_images(folder)
        return Card(
            self._about,
            takes=("text", "image") if sees else ("text",),
            revision="" if Path(self._source).is_dir() else folder.name,
            memory=sum(path.stat().st_size for path in checkpoint.weight_files(folder)),
        )

    def download(self, emit: Emit, agreed: bool) -> None:
        if self._folder() is None:
            options = checked(self.options, Options)
            hub.download(self._source, options.revision, emit, agreed=agreed, with_code=options.trust_remote_code)

    def load(self, emit: Emit) -> None:
        from anyplay_adapters.hf.chat_model import ChatModel

        if (folder := self._folder()) is None:
            raise ModelError(f"{self._source} lacks its config.json or some weights. Check the repository.")
        self._model = ChatModel(folder, checked(self.options, Options))

    def generate(self, request: Request, emit: Emit) -> None:
        assert self._model
        self._model.generate(request, emit)

    def _folder(self) -> Path | None:
        """None until the model has been downloaded."""
        revision = checked(self.options, Options).revision
        if (folder := Path(self._source)).is_dir():
            if not checkpoint.is_whole(folder):
                raise ModelError(f"{folder} lacks config.json or some weights. Name the folder that holds them.")
            return folder
        if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", self._source):
            raise ModelError(f"“{self._source}” is neither a folder nor a Hugging Face id such as owner/name.")
        snapshot = hub.cached(self._source, revision)
        return snapshot if snapshot and checkpoint.is_whole(snapshot) else None


class SmolVLM(TransformersAdapter):
    target_form = ""

    _about = "SmolVLM-256M-Instruct (Apache-2.0): a small vision model that runs on any CPU."
    _download = "a download of 518 MB, which starts on first use"

    @property
    def _source(self) -> str:
        return "HuggingFaceTB/SmolVLM-256M-Instruct"
