"""As much of transformers' tokenizer as prompts and streams need. Importing transformers takes seconds."""

import time
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import tokenizers
from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from anyplay_adapters.machine import checkpoint
from anyplay_adapters.protocol import ModelError


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


class ChatTokenizer:
    """A checkpoint's tokenizer with its chat template."""

    all_special_tokens = all_special_ids = ()  # `added_tokens_decoder` has them all

    def __init__(self, folder: Path, template: str | None) -> None:
        self.path = folder / "tokenizer.json"
        self._tokenizer = tokenizers.Tokenizer.from_file(str(self.path))
        self.added_tokens_decoder = self._tokenizer.get_added_tokens_decoder()
        settings, apart = checkpoint.read_json(folder / "tokenizer_config.json"), folder / "chat_template.jinja"
        template = template or (apart.read_text("utf-8") if apart.exists() else settings.get("chat_template"))
        if not isinstance(template, str):
            raise ModelError(
                "This is not a chat model: it has no chat template. "
                "Choose an instruction-tuned one, or give it a `chat_template` in config.toml."
            )
        names = {key: value for key, value in settings.items() if key.endswith("_token")}
        names = {key: value["content"] if isinstance(value, dict) else value for key, value in names.items()}
        self.end: int | None = self._tokenizer.token_to_id(names.get("eos_token") or "")
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        # transformers' own tag only marks text for training.
        template = template.replace("{% generation %}", "").replace("{% endgeneration %}", "")
        self._template = environment.from_string(
            template, names | {"raise_exception": _refuse, "strftime_now": time.strftime}
        )

    def __call__(self, text: str, **options: Any) -> dict[str, Any]:
        return {"input_ids": np.array([self.encode(text)])}

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, ids: list[int], **options: Any) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=False))

    def vocabulary(self) -> dict[str, int]:
        return dict(self._tokenizer.get_vocab())

    def apply_chat_template(self, messages: list[dict[str, Any]], **options: Any) -> str:
        return self._template.render(messages=messages, **options)
