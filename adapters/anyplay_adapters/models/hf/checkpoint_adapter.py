"""What the adapters of transformers checkpoints share: finding the files, and fetching them."""

import re
from dataclasses import replace
from pathlib import Path

from anyplay_adapters.machine import checkpoint, hub
from anyplay_adapters.models.hf.options import CheckpointOptions
from anyplay_adapters.options import checked
from anyplay_adapters.protocol import Adapter, Card, Emit, ModelError
from anyplay_sessions.wording import file_size

# Megabytes of the repositories that Anyplay itself names. That of any other is known only once it is looked up.
_SIZES = {
    "HuggingFaceTB/SmolVLM-256M-Instruct": 518,
    "HuggingFaceTB/SmolLM3-3B": 6439,  # with the draft model of `smollm`
    "deepseek-community/Janus-Pro-1B": 4000,
    "Qwen/Qwen2.5-Omni-3B": 12_000,
    "facebook/bart-large-mnli": 1632,
    "google/siglip-base-patch16-224": 816,
    "Salesforce/blip-vqa-base": 1540,
    "facebook/detr-resnet-50": 167,
    "openai/whisper-base": 295,
}


class CheckpointAdapter(Adapter):
    """The base of adapters whose model is one folder or one Hugging Face repository."""

    target_form = "ID_OR_FOLDER"
    option_names = CheckpointOptions.__struct_fields__

    _repository = ""  # of a preset, which has no target
    _layout = "config.json or some weights"

    @property
    def _source(self) -> str:
        return self._repository or self.target

    @property
    def _settings(self) -> CheckpointOptions:
        return checked(self.options, CheckpointOptions)

    def download(self, emit: Emit, agreed: bool) -> None:
        if self._folder() is None:
            hub.fetch(self._source, self._settings.revision, emit, self._wanted_files, agreed=agreed)

    def _wanted_files(self, names: list[str]) -> list[str]:
        return hub.wanted_files(names)

    def _is_whole(self, folder: Path) -> bool:
        return checkpoint.is_whole(folder)

    def _completed(self, card: Card) -> Card:
        """The card, with what is missing or else with the revision and the size."""
        if (folder := self._folder()) is None:
            size = _SIZES.get(self._source, 0) * 10**6
            need = f"a download of about {file_size(size)}" if size else "a download from huggingface.co"
            return replace(card, needs=(need,), download=size or None, memory=size)
        memory = sum(path.stat().st_size for path in checkpoint.weight_files(folder))
        return replace(card, revision="" if Path(self._source).is_dir() else folder.name, memory=memory)

    def _files(self) -> Path:
        if (folder := self._folder()) is None:
            raise ModelError(f"{self._source} lacks {self._layout}. Check the repository.")
        return folder

    def _folder(self) -> Path | None:
        """None until the model has been downloaded."""
        revision = self._settings.revision
        if (folder := Path(self._source)).is_dir():
            if not self._is_whole(folder):
                raise ModelError(f"{folder} lacks {self._layout}. Name the folder that holds them.")
            return folder
        if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", self._source):
            raise ModelError(f"“{self._source}” is neither a folder nor a Hugging Face id such as owner/name.")
        snapshot = hub.cached(self._source, revision)
        return snapshot if snapshot and self._is_whole(snapshot) else None
