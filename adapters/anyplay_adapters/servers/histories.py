"""Ways to change a history for a server that cannot take it as it is. Each gives the notices that say so."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from anyplay_adapters.protocol import Message, Part
from anyplay_adapters.servers.refusals import Refused
from anyplay_sessions.wording import count, listed

History = Sequence[Message]
Changed = tuple[History, list[str]]

_FILE_LENGTH = 2000  # characters that a file is taken to weigh
_MOST_KEPT = 7 / 8  # of a history that was refused, so that a long one takes few tries and the reply has room
_FRAMES = 8


def media_of(history: History, *modalities: str) -> list[Part]:
    """Its files of those modalities, or of any."""
    parts = [part for message in history for part in message.parts if part.path]
    return [part for part in parts if not modalities or part.modality in modalities]


def _split(history: History) -> tuple[list[Message], list[list[Message]], Message]:
    """The system messages, the earlier exchanges and the prompt."""
    exchanges: list[list[Message]] = []
    for message in history[:-1]:
        if message.role == "user" or (message.role != "system" and not exchanges):
            exchanges.append([])
        if message.role != "system":
            exchanges[-1].append(message)
    return [message for message in history[:-1] if message.role == "system"], exchanges, history[-1]


def without_oldest(history: History, number: int) -> Changed:
    if not number:
        return history, []
    system, exchanges, prompt = _split(history)
    kept = [message for exchange in exchanges[number:] for message in exchange]
    notice = f"The oldest {count(number, 'exchange')} did not fit what the server takes and went unseen."
    return [*system, *kept, prompt], [notice]


def oldest_to_drop(history: History, dropped: int, refusal: Refused, max_tokens: int | None) -> int:
    """How many exchanges are to go after this refusal. It is `dropped` again if none is left."""

    def length(messages: History) -> int:
        return sum(_FILE_LENGTH if part.path else len(part.text) for message in messages for part in message.parts)

    share = min(_MOST_KEPT, refusal.share_that_fits(max_tokens))
    excess = (1 - share) * length(without_oldest(history, dropped)[0])
    for exchange in _split(history)[1][dropped:]:
        dropped, excess = dropped + 1, excess - length(exchange)
        if excess <= 0:
            break
    return dropped


def last_prompt(history: History, reason: str, *, with_picture: bool = True, with_system: bool = False) -> Changed:
    """One message: the prompt, with the history's latest picture if it has none of its own."""
    system, exchanges, prompt = _split(history)
    parts, given, unseen = list(prompt.parts), ["this prompt"], []
    if system and with_system:
        parts.insert(0, Part("text", "".join(f"{message.text}\n\n" for message in system)))
        given.insert(0, "the system prompt")
    elif system:
        unseen.append("the system prompt")
    if with_picture and not media_of([prompt], "image") and (pictures := media_of(history, "image")):
        parts.append(pictures[-1])
        given.append("the latest picture")
    if exchanges:
        unseen.append(f"the rest of {count(len(exchanges), 'earlier exchange')}")
    notices = [f"{reason}, so the model got only {listed(given)}, and not {listed(unseen, 'or')}."] if unseen else []
    return [Message("user", parts)], notices


def first_files(history: History, most: dict[str, int], reason: str) -> Changed:
    """Of a single message, with no more files of each modality than `most` allows."""
    (prompt,), room = history, dict(most)
    kept = []
    for part in prompt.parts:
        if not part.path or room.get(part.modality, 0) > 0:
            kept.append(part)
            room[part.modality] = room.get(part.modality, 0) - 1
    lost = len(prompt.parts) - len(kept)
    return [Message("user", kept)], [f"{reason}, so {count(lost, 'file')} of the prompt went unseen."] if lost else []


def latest_files(history: History, modality: str, most: int) -> Changed:
    """With a placeholder for each earlier file of that modality beyond the latest `most`. The prompt stays whole."""
    modalities = () if modality == "any" else (modality,)
    lost = left = min(len(media_of(history, *modalities)) - most, len(media_of(history[:-1], *modalities)))
    if lost <= 0:
        return history, []
    messages = []
    for message in history:
        parts = []
        for part in message.parts:
            if left and part.path and modality in ("any", part.modality):
                part, left = Part("text", f"[{part.modality} left out]"), left - 1
            parts.append(part)
        messages.append(Message(message.role, parts))
    noun = f"{modality} file" if modalities else "file"
    limit = f"at most {count(most, noun)}" if most else f"no {noun}s"
    return messages, [f"The server takes {limit}, so the history's oldest {count(lost, 'file')} went unseen."]


def media_from_the_user(history: History) -> Changed:
    """With the files of each reply at the start of the next prompt."""
    messages: list[Message] = []
    moved: list[Part] = []
    for message in history:
        if message.role == "assistant" and (files := media_of([message])):
            moved += files
            parts = [Part("text", f"[{part.modality}]") if part.path else part for part in message.parts]
            messages.append(Message("assistant", parts))
        elif message.role == "user" and moved:
            messages.append(Message("user", [Part("text", "From your last reply:"), *moved, *message.parts]))
            moved = []
        else:
            messages.append(message)
    notice = "The server takes files only from the user, so those of earlier replies came with the next prompt."
    return messages, [notice] if messages != list(history) else []


def system_from_the_user(history: History) -> Changed:
    if history[0].role != "system":
        return history, []
    system, first, *rest = history
    joined = Message(first.role, [Part("text", f"{system.text}\n\n"), *first.parts])
    return [joined, *rest], ["The server takes no system prompt, so it was put before the first message."]


class Frames:
    """Puts frames in place of videos. Each video is read once."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._read: dict[str, list[Part]] = {}

    def in_place_of_videos(self, history: History) -> Changed:
        if not media_of(history, "video"):
            return history, []
        messages = [Message(each.role, [new for part in each.parts for new in self._of(part)]) for each in history]
        return messages, [f"The server takes no video, so the model got {_FRAMES} frames of each, without sound."]

    def _of(self, part: Part) -> list[Part]:
        if part.modality != "video":
            return [part]
        if part.path not in self._read:
            from anyplay_sessions.media import containers, video

            path, folder = Path(part.path), Path(tempfile.mkdtemp(dir=self._folder))
            seconds = containers.measure(path, path.suffix[1:])[2].seconds
            parts = [Part("text", f"Frames of a video of {seconds:.1f} s:")]
            for number, frame in enumerate(video.sample(path, seconds, _FRAMES, (768, 768))):
                frame.picture.convert("RGB").save(file := folder / f"{number}.jpg", quality=90)
                parts.append(Part("image", path=str(file)))
            self._read[part.path] = parts
        return self._read[part.path]
