"""Makes the body of a chat request in the way that one server takes it."""

import json
import mimetypes
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from anyplay_adapters.protocol import Message, Notice, Part, Request
from anyplay_adapters.servers import histories, omni
from anyplay_adapters.servers.fields import VOICE, Fields
from anyplay_adapters.servers.histories import Frames, History
from anyplay_adapters.servers.omni import Omni
from anyplay_adapters.servers.refusals import Refused

AUTO_MODALITIES = ["text", "image"]  # without them, servers that interleave only write


@dataclass(frozen=True)
class Draft:
    """One attempt's history and optional fields, with notices on all that differs from what was asked."""

    history: History
    fields: dict[str, Any]
    notices: list[Notice]
    audio_by_url: bool = False

    def messages(self, data: Callable[[Part], str]) -> list[dict[str, Any]]:
        """`data` gives a file's base64."""

        def item(part: Part) -> dict[str, Any]:
            if not part.path:
                return {"type": "text", "text": part.text}
            if part.modality == "audio" and not self.audio_by_url:
                return {"type": "input_audio", "input_audio": {"data": data(part), "format": "wav"}}
            kind = f"{part.modality}_url"
            return {"type": kind, kind: {"url": f"data:{media_type(part)};base64,{data(part)}"}}

        def content(message: Message) -> Any:
            return [item(part) for part in message.parts] if histories.media_of([message]) else message.text

        return [{"role": message.role, "content": content(message)} for message in self.history]


@dataclass(frozen=True)
class Habits:
    """What is known of how one server's chat route wants to be asked."""

    fields: Fields
    omni: Omni | None = None
    needs_voice: bool = False
    takes_video: bool = True
    takes_system: bool = True
    takes_reply_media: bool = True
    most_files: dict[str, int] = field(default_factory=dict)  # by modality, or "any"

    def draft(self, request: Request, schema: dict[str, Any] | None, dropped: int, frames: Frames) -> Draft:
        """`dropped` is the number of oldest exchanges to leave out."""
        mode, notices = request.mode, []
        if self.omni and mode == "auto":
            gives = self.fields.options.gives
            mode = "text" if "text" in gives else "image" if "image" in gives else "audio"
            notices.append(f"vLLM-Omni cannot choose what to make, so it was asked for {mode}. Set the turn's mode.")
        sent, changes = self.fields.fitted(self._wanted(request, mode, schema))
        if mode == "auto":
            changes.pop("modalities", None)  # it was only an offer
        history = request.history
        if schema and "json_schema" not in sent.get("response_format", ()):
            wish = Part("text", f"\n\nReply with JSON alone, which fits this schema:\n{json.dumps(schema)}")
            history = [*history[:-1], Message("user", [*history[-1].parts, wish])]
        history, of_history = self._shaped(history, mode, dropped, frames)
        told = [*map(Notice, notices), *of_history, *map(Notice, changes.values())]
        return Draft(history, sent, told, self.omni is Omni.DIFFUSION)

    def after(self, refusal: Refused, draft: Draft) -> "Habits | None":
        """What that refusal teaches, or None if it points to nothing that could be sent another way."""
        has_video = bool(histories.media_of(draft.history, "video"))
        replies = [message for message in draft.history if message.role == "assistant"]
        if not self.omni and (setup := omni.seen_in_refusal(refusal)):
            return replace(self, omni=setup)
        if refusal.is_models_own:
            return None
        if "audio" in draft.fields.get("modalities", ()) and not self.needs_voice and refusal.mentions("audio|voice"):
            return replace(self, needs_voice=True)
        if fields := self.fields.after(refusal, draft.fields):
            return replace(self, fields=fields)
        if has_video and refusal.mentions("video"):
            return replace(self, takes_video=False)
        if histories.media_of(replies) and refusal.mentions(r"assistant|\brole"):
            return replace(self, takes_reply_media=False)
        if histories.media_of(draft.history) and (limit := refusal.media_limit()):
            is_news = limit[1] < self.most_files.get(limit[0], limit[1] + 1)
            return replace(self, most_files=self.most_files | dict([limit])) if is_news else None
        if draft.history[0].role == "system" and refusal.mentions(r"\bsystem|developer instruction"):
            return replace(self, takes_system=False)
        if has_video and refusal.mentions("content|message format"):
            return replace(self, takes_video=False)
        if histories.media_of(replies) and refusal.mentions("content|image"):
            return replace(self, takes_reply_media=False)
        return None

    def _wanted(self, request: Request, mode: str, schema: dict[str, Any] | None) -> dict[str, Any]:
        modalities = {
            "auto": AUTO_MODALITIES if "image" in self.fields.options.gives else None,
            "text": ["text"] if self.omni else None,
            "image": ["image"],
            "audio": ["text", "audio"],
        }
        if mode == "audio" and self.omni is Omni.DIFFUSION:  # where "text" is asked for, nothing else is made
            modalities["audio"] = ["audio"]
        form = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema, "strict": True}}
        return {
            "modalities": modalities[mode],
            "audio": {"voice": VOICE, "format": "pcm16"} if mode == "audio" and self.needs_voice else None,
            "stream": None if mode == "image" else True,
            "stream_options": {"include_usage": True},
            "seed": request.seed,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "max_tokens": request.max_tokens,
            "response_format": form if schema else None,
        }

    def _shaped(self, history: History, mode: str, dropped: int, frames: Frames) -> tuple[History, list[Notice]]:
        notices: list[Notice] = []

        def noted(changed: histories.Changed, *, unseen: bool = True) -> History:
            notices.extend(Notice(text, unseen) for text in changed[1])
            return changed[0]

        history = noted(histories.without_oldest(history, dropped))
        if self.fields.options.history == "last_image":
            history = noted(histories.last_prompt(history, "`history` is last_image", with_system=mode != "image"))
        if self.omni:
            history = noted(omni.what_it_reads(self.omni, history, mode))
        if not self.takes_video:
            history = noted(frames.in_place_of_videos(history))
        for modality, most in self.most_files.items():
            history = noted(histories.latest_files(history, modality, most))
        if not self.takes_reply_media:
            history = noted(histories.media_from_the_user(history), unseen=False)
        if not self.takes_system:
            history = noted(histories.system_from_the_user(history), unseen=False)
        return history, notices


def media_type(part: Part) -> str:
    if part.modality == "image":
        return "image/png" if part.path.endswith(".png") else "image/jpeg"
    return "audio/wav" if part.modality == "audio" else mimetypes.guess_type(part.path)[0] or "video/mp4"
