"""Puts parts into the form that a model takes, and keeps account of every change."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec

from anyplay.engine.history import Exchange
from anyplay_adapters import protocol
from anyplay_adapters.protocol import Card, Message
from anyplay_sessions.dialogue import AUTO, Expectation, Refusal
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.media import documents, text_files
from anyplay_sessions.parts import Code, Media, Modality, Part, Parts, as_written
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.wording import listed

_EXTRACT_VERSION = 2  # goes up when documents are read differently, so that older text in a cache is not used
_FILES_NAMED = 3


class Unsupported(AnyplayError):
    """The model cannot take the prompt, or cannot make what the mode asks for."""

    def __init__(self, message: str, refusal: Refusal = "input") -> None:
        super().__init__(message)
        self.refusal = refusal


class _Extract(msgspec.Struct):
    """A document's text and the notes on it, as kept in the library's cache."""

    text: str
    notes: list[str]


def can_take(card: Card, part: Part) -> bool:
    if not isinstance(part, Media):
        return True
    return part.modality in card.takes or (part.modality is Modality.DOCUMENT and "text" in card.takes)


def objection(name: str, card: Card, parts: Parts, mode: str) -> str:
    """Why the model cannot play this prompt, or nothing."""
    refused = [
        f"{part.name} ({part.modality.label})" for part in parts if isinstance(part, Media) and not can_take(card, part)
    ]
    if refused:
        return f"{name} cannot take {listed(refused, 'or')}. It takes {listed(card.takes)}."
    if mode != AUTO and mode not in card.modes:
        return f"{name} cannot be told to reply with {mode}. Its modes are {listed(card.modes)}."
    return ""


def require_support(name: str, card: Card, parts: Parts, mode: str) -> None:
    if reason := objection(name, card, parts, AUTO):
        raise Unsupported(reason)
    if reason := objection(name, card, (), mode):
        raise Unsupported(reason, "mode")


def playable_mode(card: Card, mode: str, expectation: Expectation) -> str:
    """A model that cannot choose its output is forced to make what is wanted."""
    if mode != AUTO or AUTO in card.modes:
        return mode
    wanted = [modality.value for modality in expectation.wanted_counts() or ()]
    return next(choice for choice in (*wanted, "text", *card.modes) if choice in card.modes)


class Delivery:
    """Turns a dialogue into one model's messages. It decodes files, so run it off the event loop."""

    def __init__(self, files: MediaFiles, name: str, card: Card) -> None:
        self._files, self._name, self._card = files, name, card
        self.conversions: list[str] = []
        self.notices: list[str] = []
        self._left_out: dict[str, list[str]] = defaultdict(list)  # the names of earlier files, by reason

    def messages(self, system_prompt: str, history: Sequence[Exchange], prompt: Parts) -> list[Message]:
        messages = [Message("system", [protocol.Part("text", system_prompt)])] if system_prompt.strip() else []
        for exchange in history:
            if exchange.prompt:  # a client of `anyplay serve` may let the assistant speak first
                messages.append(Message("user", self._parts(exchange.prompt)))
            messages.append(Message("assistant", self._parts(exchange.reply, own=exchange.own)))
        for reason, names in self._left_out.items():
            files = listed(names) if len(names) <= _FILES_NAMED else f"{len(names)} files"
            self.notices.append(f"{files} {'was' if len(names) == 1 else 'were'} left out of the history. {reason}")
        return [*messages, Message("user", self._parts(prompt, current=True))]

    def _parts(self, parts: Sequence[Part], *, own: bool = False, current: bool = False) -> list[protocol.Part]:
        delivered: list[protocol.Part] = []
        for part in parts:
            if isinstance(part, Media):
                item = self._current(part) if current else self._earlier(part, own)
            else:
                if isinstance(part, Code) and self._files.has(part.file):
                    doubts = self._name_encoding(part.name, part.file)
                    if current:
                        self.notices += [f"{part.name}: {doubt}" for doubt in doubts]
                heading = f"\n{part.name}:" if isinstance(part, Code) and part.name else ""
                item = protocol.Part("text", heading + as_written(part))
            if item.modality == "text" and delivered and delivered[-1].modality == "text":
                delivered[-1] = protocol.Part("text", delivered[-1].text + item.text)
            elif item.text or item.path:
                delivered.append(item)
        return delivered

    def _current(self, media: Media) -> protocol.Part:
        item = self._media(media, own=False)
        if item.modality == "text":
            notes = self._extract(media).notes
            self.notices.append(" ".join([f"{media.name} was given as text, without its layout or pictures.", *notes]))
        elif media.facts.channels:
            from anyplay_sessions.media import sound

            if loss := sound.loss_notice(self._files, media):
                self.notices.append(loss)
        return item

    def _extract(self, media: Media) -> _Extract:
        def write(target: Path) -> None:
            document = documents.load(self._files.existing(media.file))
            target.write_bytes(msgspec.json.encode(_Extract(documents.text_of(document).strip(), document.notes)))

        kept = self._files.derived(media.file, f".{media.format}.text{_EXTRACT_VERSION}.json", write)
        return msgspec.json.decode(kept.read_bytes(), type=_Extract)

    def _name_encoding(self, name: str, file: str) -> list[str]:
        """Records it among the conversions, and returns any doubts about it."""
        data = self._files.path(file).read_bytes()
        if encoding := text_files.encoding_of(data):
            self.conversions.append(f"{name}: text in {encoding}")
        return text_files.doubts_about(data, encoding)

    def _earlier(self, media: Media, own: bool) -> protocol.Part:
        try:
            if can_take(self._card, media):
                return self._media(media, own)
            reason = f"{self._name} takes no {media.modality.label}."
        except AnyplayError as error:
            reason = str(error)
        self._left_out[reason].append(media.name)
        return protocol.Part("text", f"[{media.modality.label} left out]")

    def _media(self, media: Media, own: bool) -> protocol.Part:
        path, changes = self._files.existing(media.file), list[str]()
        if media.format in documents.PLAIN_FORMATS:
            self._name_encoding(media.name, media.file)
        if media.modality not in self._card.takes:
            if not (words := self._extract(media).text):
                raise Unsupported(f"{media.name} has no text that {self._name} could read. Attach its pages as images.")
            self.conversions.append(f"{media.name}: text extracted")
            return protocol.Part("text", f"\n{words}\n")
        if media.modality is Modality.IMAGE:
            from anyplay_sessions.media import images

            path, changes = images.portable(self._files, media)
        elif media.modality is Modality.AUDIO:
            from anyplay_sessions.media import sound

            path, changes = sound.as_wav(self._files, media)
        elif media.modality is Modality.VIDEO:
            from anyplay_sessions.media import metadata

            if (cleaned := metadata.without_private_metadata(self._files, media.file)) != path:
                path, changes = cleaned, [metadata.REMOVED]
        if changes:
            self.conversions.append(f"{media.name}: {', '.join(changes)}")
        return protocol.Part(media.modality.value, path=str(path), kind=media.kind, state=media.state if own else "")
