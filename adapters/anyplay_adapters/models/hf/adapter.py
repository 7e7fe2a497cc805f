"""`hf:ID_OR_FOLDER`, and the presets built on it."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from anyplay_adapters.machine import checkpoint, hub
from anyplay_adapters.models.hf import quantised
from anyplay_adapters.models.hf.checkpoint_adapter import CheckpointAdapter
from anyplay_adapters.models.hf.options import THINKING_MAX_TOKENS, ChatModelOptions
from anyplay_adapters.options import checked
from anyplay_adapters.protocol import Card, Emit, ModelError, Request
from anyplay_sessions.reasoning import MARKER

if TYPE_CHECKING:
    from anyplay_adapters.models.hf.chat_model import ChatModel
    from anyplay_adapters.models.hf.quantised.chat_model import QuantisedModel

_JANUS, _OMNI = "janus", "qwen2_5_omni"
# Neither decides by itself to draw or to speak, so neither has the mode "auto".
_UNIFIED = {
    _JANUS: Card("", ("text", "image"), ("text", "image"), ("text", "image")),
    _OMNI: Card("", ("text", "image", "audio", "video"), ("text", "audio"), ("text", "audio")),
}
_VOICES = "spk_dict.pt"
# SmolLM3's format with thinking off. Its own template adds the date, so a reply would differ from day to day.
_SMOLLM_TEMPLATE = (
    "<|im_start|>system\n## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n"
    "{{ messages[0].content if messages[0].role == 'system' else 'You are a helpful assistant.' }}\n\n"
    "{% set opening = '<|im_start|>assistant\n<think>\n\n</think>\n' %}"
    "{% for each in messages if each.role != 'system' %}"
    "{{ opening if each.role == 'assistant' else '<|im_start|>user\n' }}{{ each.content }}<|im_end|>\n"
    "{% endfor %}{{ opening }}"
)


class TransformersAdapter(CheckpointAdapter):
    """The adapter of any chat model that transformers can load."""

    option_names = ChatModelOptions.__struct_fields__

    _about = "A transformers chat model, run on this machine."
    _may_take: Sequence[str] = ("text", "image", "audio", "video")  # until the download tells
    _draft_repository = ""  # of a tiny model that helps this one to write faster in 8 bits
    _model: "ChatModel | QuantisedModel | None" = None

    @property
    def _settings(self) -> ChatModelOptions:
        return checked(self.options, ChatModelOptions)

    def describe(self) -> Card:
        folder = self._folder()
        takes = checkpoint.modalities(folder) if folder else self._may_take
        card = _UNIFIED.get(self._family(), Card(takes=self._model.takes if self._model else takes))
        card = replace(card, gpu_room=getattr(self._model, "gpu_room", {}))
        unknown = () if folder or self._repository else ("takes", "gives")
        card = self._completed(replace(card, about=self._about, unknown=unknown, offers=("choose", "constrain")))
        if self._is_quantised():
            card = replace(card, memory=card.memory * 2 // 3)  # half of it, and what the model has read
        return replace(card, least_memory=card.memory // 2) if folder and checkpoint.is_float32(folder) else card

    def download(self, emit: Emit, agreed: bool) -> None:
        super().download(emit, agreed)
        if self._draft_repository and self._is_quantised() and not self._draft_folder():
            with contextlib.suppress(ModelError):  # without it the model only writes more slowly
                hub.fetch(self._draft_repository, "main", emit, agreed=agreed)

    def load(self, emit: Emit) -> None:
        if self._is_quantised():
            from anyplay_adapters.models.hf.quantised.chat_model import QuantisedModel

            self._model = QuantisedModel(self._files(), self._settings, emit, self._draft_folder())
            return
        from anyplay_adapters.models.hf.chat_model import ChatModel
        from anyplay_adapters.models.hf.janus import JanusModel
        from anyplay_adapters.models.hf.omni import OmniModel

        kinds: dict[str, type[ChatModel]] = {_JANUS: JanusModel, _OMNI: OmniModel}
        self._model = kinds.get(self._family(), ChatModel)(self._files(), self._settings)

    def generate(self, request: Request, emit: Emit) -> None:
        assert self._model
        if request.max_tokens is None and self._may_think:
            request = replace(request, max_tokens=THINKING_MAX_TOKENS)
        self._model.generate(request, emit)

    def choose(self, request: Request, options: Sequence[str], emit: Emit) -> list[float]:
        assert self._model
        return self._model.choose(request, options, emit)

    def constrain(self, request: Request, schema: dict[str, Any], emit: Emit) -> None:
        assert self._model
        self._model.constrain(request, schema, emit)

    @cached_property
    def _may_think(self) -> bool:
        template = self._settings.chat_template or checkpoint.chat_template(self._files())
        return template != _SMOLLM_TEMPLATE and bool(MARKER.search(template))

    def _is_quantised(self) -> bool:
        is_asked = self._settings.dtype == "int8" and self._settings.device in ("auto", "cpu")
        return is_asked and ((folder := self._folder()) is None or quantised.can_run(folder))

    def _draft_folder(self) -> Path | None:
        folder = hub.cached(self._draft_repository, "main") if self._draft_repository else None
        return folder if folder and checkpoint.is_whole(folder) else None

    def _wanted_files(self, names: list[str]) -> list[str]:
        wanted = hub.wanted_files(names, with_code=self._settings.trust_remote_code)
        return [_VOICES, *wanted] if wanted and _VOICES in names else wanted

    def _family(self) -> str:
        """Until the download, the name must tell, or a first turn that asks for an image would be refused."""
        if folder := self._folder():
            return str(checkpoint.read_json(folder / "config.json").get("model_type"))
        name = self._source.lower().replace(".", "_").replace("-", "_")
        return next((family for family in _UNIFIED if family in name), "")


class SmolVLM(TransformersAdapter):
    target_form = ""

    _about = "SmolVLM-256M-Instruct (Apache-2.0): a small vision model that runs on any CPU."
    _repository = "HuggingFaceTB/SmolVLM-256M-Instruct"
    _may_take = ("text", "image")


class SmolLM(TransformersAdapter):
    target_form = ""

    _about = "SmolLM3-3B (Apache-2.0), in 8 bits on the CPU: UniMA's planner and the local judge's reader."
    _repository = "HuggingFaceTB/SmolLM3-3B"
    _draft_repository = "HuggingFaceTB/SmolLM2-135M-Instruct"
    _may_take = ("text",)

    @property
    def _settings(self) -> ChatModelOptions:
        return checked({"dtype": "int8", "chat_template": _SMOLLM_TEMPLATE} | self.options, ChatModelOptions)


class Janus(TransformersAdapter):
    target_form = ""

    _about = "Janus-Pro-1B (DeepSeek Model License): reads images, and draws when told to. It draws from text alone."
    _repository = "deepseek-community/Janus-Pro-1B"


class QwenOmni(TransformersAdapter):
    target_form = ""

    _about = "Qwen2.5-Omni-3B (research use only): reads images, sound and video, and speaks its reply when told to."
    _repository = "Qwen/Qwen2.5-Omni-3B"
