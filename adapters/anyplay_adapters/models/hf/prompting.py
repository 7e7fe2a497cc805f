"""Turns a history into a model's tensors, through its own chat template."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import TemplateError

from anyplay_adapters.protocol import Emit, Message, ModelError, Notice, Part, Progress
from anyplay_sessions.parts import Reasoning, text_of
from anyplay_sessions.reasoning import split_reasoning
from anyplay_sessions.wording import count

if TYPE_CHECKING:
    from anyplay_adapters.models.hf.media_inputs import MediaEncoder

READING = Progress("Reading the prompt")
_WORD_JOINER = "\u2060"


@dataclass(frozen=True)
class EncodedPrompt:
    text: str
    media: list[Part]
    tensors: dict[str, Any]
    notices: list[str]

    @property
    def ids(self) -> list[int]:
        return list(self.tensors["input_ids"][0].tolist())

    @property
    def paths(self) -> list[str]:
        return [part.path for part in self.media]


def first_tokens(options: Sequence[str], encode: Callable[[str], list[int]]) -> list[list[int]]:
    """The tokens that start each option and no other, with or without a space in front."""
    firsts = [{encode(space + option)[0] for space in ("", " ")} for option in options]
    own = [[token for token in tokens if sum(token in other for other in firsts) == 1] for tokens in firsts]
    if not all(own):
        raise ModelError(f"The options {', '.join(options)} start alike for this model.")
    return own


class Prompter:
    """Builds a model's prompt from a history, within its context."""

    def __init__(self, processor: Any, media: "MediaEncoder | None", processor_options: dict[str, Any]) -> None:
        """`media` is None for a text model, whose `processor` is its tokenizer."""
        self._processor = processor
        self._media = media
        self._options = processor_options
        self.tokenizer = getattr(processor, "tokenizer", processor)
        controls = {str(token) for token in self.tokenizer.added_tokens_decoder.values() if token.special}
        controls |= {str(getattr(processor, f"{kind}_token", None) or "") for kind in ("image", "video", "audio")}
        self._controls = re.compile("|".join(re.escape(token) for token in controls if len(token) > 1) or "(?!)")

    def fit(self, history: Sequence[Message], limit: int, room: int, emit: Emit) -> EncodedPrompt:
        """Drops whole exchanges, oldest first, until `room` of the `limit` tokens are left for the reply."""
        system = [message for message in history[:1] if message.role == "system"]
        dialogue = history[len(system) :]
        starts = [index for index, message in enumerate(dialogue) if message.role == "user"]

        @cache
        def without(exchanges: int) -> EncodedPrompt:
            return self._encode([*system, *dialogue[starts[exchanges] :]])

        def fits(exchanges: int) -> bool:
            return len(without(exchanges).ids) <= limit - room

        dropped = 0 if fits(0) else min(bisect_left(range(len(starts)), True, key=fits), len(starts) - 1)
        encoded = without(dropped)
        if len(encoded.ids) >= limit:
            raise ModelError(
                f"This prompt is {len(encoded.ids):,} tokens, and the model reads at most {limit:,}. "
                "Shorten it, or choose a model with a longer context."
            )
        if dropped:
            oldest = count(dropped, "exchange")
            emit(Notice(f"The oldest {oldest} did not fit the model's {limit:,} tokens and went unseen.", unseen=True))
        for notice in dict.fromkeys(encoded.notices):
            emit(Notice(notice))
        return encoded

    def pixels(self, images: Sequence[Part]) -> dict[str, Any]:
        """The image tensors for just these images."""
        if not images:
            return {}
        placeholders = str(self._processor.image_token) * len(images)
        tensors = self._tensors(placeholders, images, [])
        return {name: tensor for name, tensor in tensors.items() if name not in ("input_ids", "attention_mask")}

    def _encode(self, history: Sequence[Message]) -> EncodedPrompt:
        history = [self._without_token_reasoning(message) for message in history]
        notices: list[str] = []
        if self._media:
            history = [Message(each.role, self._media.with_sound_tracks(each.parts, notices)) for each in history]
        if any(self._controls.search(message.text) for message in history):
            notices.append(
                "Text that spells one of the model's control tokens got an invisible separator, to stay text."
            )
        try:
            text = self._render(history)
            system_lost = history[0].role == "system" and self._plain(history[0].text).strip() not in text
        except TemplateError as error:
            if history[0].role != "system":
                raise ModelError(f"The model's chat template refused this dialogue: {error}.") from error
            system_lost = True
        if system_lost:
            merged = Message("user", [Part("text", history[0].text + "\n\n"), *history[1].parts])
            text = self._render([merged, *history[2:]])
            notices.append("This model has no system role, so the system prompt opens the first message.")
        media = [part for message in history for part in message.parts if part.path]
        return EncodedPrompt(text, media, self._tensors(text, media, notices), notices)

    def _without_token_reasoning(self, message: Message) -> Message:
        """Reasoning between control tokens cannot go back as text, and templates drop it from earlier turns anyway."""

        def kept(text: str) -> str:
            parts = split_reasoning(text)
            return text_of(p for p in parts if not (isinstance(p, Reasoning) and self._controls.search(p.written)))

        if message.role != "assistant":
            return message
        return Message(message.role, [replace(part, text=kept(part.text)) for part in message.parts])

    def _plain(self, text: str) -> str:
        return self._controls.sub(lambda found: found[0][0] + _WORD_JOINER + found[0][1:], text)

    def _render(self, history: Sequence[Message]) -> str:
        def content(message: Message) -> Any:
            if not self._media:
                return self._plain(message.text)
            return [
                {"type": part.modality} if part.path else {"type": "text", "text": self._plain(part.text)}
                for part in message.parts
            ]

        messages = [{"role": message.role, "content": content(message)} for message in history]
        return str(self._processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False))

    def _tensors(self, text: str, media: Sequence[Part], notices: list[str]) -> dict[str, Any]:
        """Adds to `notices` whatever of the media it leaves out."""
        if not self._media:
            return dict(
                self.tokenizer(text, return_tensors="pt", add_special_tokens=False, return_token_type_ids=False)
            )
        # As `apply_chat_template` does: a processor adds the opening token only if the template has not.
        opened = bool(self.tokenizer.bos_token) and text.startswith(self.tokenizer.bos_token)
        return self._media.encode(text, media, notices, **self._options, add_special_tokens=not opened)
