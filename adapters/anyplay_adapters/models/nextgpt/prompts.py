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

Run = Piece | Part  # each string is tokenised alone, and a part is one position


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


def _joined(runs: Sequence[Run]) -> Iterator[Run]:
    """Joins successive strings, and takes away the space before an attachment."""
    groups = [(is_text, list(group)) for is_text, group in groupby(runs, lambda run: isinstance(run, str))]
    for index, (is_text, group) in enumerate(groups, 1):
        if not is_text:
            yield from group
        elif text := "".join(map(str, group)).removesuffix(" " * (index < len(groups))):
            yield text


def _captioned(reply: Sequence[str | Part]) -> list[Run]:
    """The demo keeps each output ahead of the words that led up to it."""
    runs: list[Run] = []
    words = ""
    for item in reply:
        runs += [item, f"{words} "] if isinstance(item, Part) else []
        words = item if isinstance(item, str) else ""
    return [*runs, words]


def demo(history: Sequence[Message]) -> list[Run]:
    runs: list[Run] = []
    for index, message in enumerate(history, 1):
        items = _items(message)
        if index == len(history):  # the demo's current turn has one more space before its text
            items.insert(next((at for at, item in enumerate(items) if isinstance(item, str)), len(items)), " ")
        opening = {"system": "", "user": "### Human: ", "assistant": "### Assistant: "}[message.role]
        runs += [opening, *(_captioned(items) if message.role == "assistant" else items), "\n"]
    joined = _joined([*runs, "### Assistant:"])
    return [each for run in joined for each in ((START, run) if isinstance(run, str) else (run,))]


def training(history: Sequence[Message]) -> list[Run]:
    runs: list[Run] = [START]
    for index, message in enumerate(history):
        items = _items(message)
        if message.role != "user":
            runs += [run for item in items for run in (signals(item.modality) if isinstance(item, Part) else [item])]
            runs.append(f"{runs.pop()}\n###" if items and isinstance(items[-1], str) else "###")
        elif index or not items or isinstance(items[0], Part):
            runs += _joined(["Human: " if index else "### Human: ", *items, "\n### Assistant: "])
        else:
            runs += ["### Human: ", *_joined([*items, "\n### Assistant: "])]
    return runs


class Dialect:
    """The layouts in one checkpoint's ids."""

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

    def encode(self, runs: Sequence[Run]) -> list[int | Part]:
        ids: list[int | Part] = []
        for run in runs:
            if isinstance(run, Part):
                ids += [*self._markers[0], run, *self._markers[1]]
            else:
                ids += [self.vocabulary.start] if run == START else self.vocabulary.encode([run])
        return ids


def spelled(runs: Sequence[Run]) -> str:
    return "".join(f" <Img>[{run.path}]</Img> " if isinstance(run, Part) else str(run) for run in runs)
