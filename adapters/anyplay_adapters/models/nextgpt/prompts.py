"""Lays a dialogue out as NExT-GPT's demo did, or as it was trained. Typed text never becomes a tag or a token."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from anyplay_adapters.models.native.vocabulary import Piece, Token, Vocabulary
from anyplay_adapters.protocol import Message, ModelError, Part

_SIGNALS = {"image": ("IMG", 4), "video": ("VID", 24), "audio": ("AUD", 8)}
_MARKERS = ("<Img>", "</Img>")  # around an attachment of any kind
_TYPED_TURN = re.compile(r"#(?=## ?(Human|Assistant):)")
START = Token("<s>")

Segment = Piece | Part  # each string is tokenised alone, and a part is one position


def signals(modality: str) -> list[Token]:
    tag, length = _SIGNALS[modality]
    return [Token(f"[{tag}{index}]") for index in range(length)]


def spells_a_turn(history: Sequence[Message]) -> bool:
    return any(_TYPED_TURN.search(message.text) for message in history)


def _items(message: Message) -> list[str | Part]:
    items: list[str | Part] = []
    for is_file, parts in groupby(message.parts, lambda part: bool(part.path)):
        if is_file:
            items += parts
        elif text := "".join(part.text for part in parts).strip():
            items.append(_TYPED_TURN.sub("#\u2060", text))
    return items


def _joined(segments: Sequence[Segment]) -> Iterator[Segment]:
    """Joins successive strings, and takes away the space before an attachment."""
    groups = [(is_text, list(group)) for is_text, group in groupby(segments, lambda segment: isinstance(segment, str))]
    for index, (is_text, group) in enumerate(groups, 1):
        if not is_text:
            yield from group
        elif text := "".join(map(str, group)).removesuffix(" " if index < len(groups) else ""):
            yield text


def _captioned(reply: Sequence[str | Part]) -> list[Segment]:
    """The demo keeps each output ahead of the words that led up to it."""
    segments: list[Segment] = []
    words = ""
    for item in reply:
        segments += [item, f"{words} "] if isinstance(item, Part) else []
        words = item if isinstance(item, str) else ""
    return [*segments, words]


def demo(history: Sequence[Message]) -> list[Segment]:
    segments: list[Segment] = []
    for index, message in enumerate(history, 1):
        items = _items(message)
        if index == len(history):  # the demo's current turn has one more space before its text
            items.insert(next((at for at, item in enumerate(items) if isinstance(item, str)), len(items)), " ")
        opening = {"system": "", "user": "### Human: ", "assistant": "### Assistant: "}[message.role]
        segments += [opening, *(_captioned(items) if message.role == "assistant" else items), "\n"]
    joined = _joined([*segments, "### Assistant:"])
    return [each for segment in joined for each in ((START, segment) if isinstance(segment, str) else (segment,))]


def training(history: Sequence[Message]) -> list[Segment]:
    segments: list[Segment] = [START]
    for index, message in enumerate(history):
        items = _items(message)
        if message.role != "user":
            for item in items:
                segments += signals(item.modality) if isinstance(item, Part) else [item]
            segments.append(f"{segments.pop()}\n###" if items and isinstance(items[-1], str) else "###")
        elif index or not items or isinstance(items[0], Part):
            segments += _joined(["Human: " if index else "### Human: ", *items, "\n### Assistant: "])
        else:
            segments += ["### Human: ", *_joined([*items, "\n### Assistant: "])]
    return segments


class Dialect:
    """Turns a laid-out dialogue into one checkpoint's token ids."""

    def __init__(self, model_file: Path, checkpoint: Path) -> None:
        self.vocabulary = vocabulary = Vocabulary(model_file, checkpoint)
        names = [token.name for modality in _SIGNALS for token in signals(modality)]
        if not any(name in vocabulary.ids for name in names):  # as published: two unused rows, then the signals
            vocabulary.ids = {name: id for id, name in enumerate(names, vocabulary.text_size + len(_MARKERS))}
            vocabulary.names = {id: name for name, id in vocabulary.ids.items()}
        if missing := [name for name in names if name not in vocabulary.ids]:
            raise ModelError(f"{checkpoint} lists no token {missing[0]}. Download its added_tokens.json again.")
        self.size = max(vocabulary.names) + 1
        self.signals = {modality: vocabulary.encode(signals(modality)) for modality in _SIGNALS}
        # The code of the time registered the markers under garbled names, which leaves them ordinary text.
        self._markers = [vocabulary.encode([Token(name) if name in vocabulary.ids else name]) for name in _MARKERS]

    def encode(self, segments: Sequence[Segment]) -> list[int | Part]:
        ids: list[int | Part] = []
        for segment in segments:
            if isinstance(segment, Part):
                ids += [*self._markers[0], segment, *self._markers[1]]
            else:
                ids += [self.vocabulary.start] if segment == START else self.vocabulary.encode([segment])
        return ids


def spelled(segments: Sequence[Segment]) -> str:
    return "".join(f" <Img>[{each.path}]</Img> " if isinstance(each, Part) else str(each) for each in segments)
