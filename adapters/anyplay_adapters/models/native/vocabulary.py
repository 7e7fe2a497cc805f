"""A sentencepiece model with added tokens, as the slow Llama tokenizer of transformers 4 applied it.

The tokenizer of transformers 5 puts other spaces around added tokens, and so gives ids that the models never saw.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from sentencepiece import SentencePieceProcessor

from anyplay_adapters.machine.checkpoint import read_json
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.wording import count


@dataclass(frozen=True)
class Token:
    """A control token. A plain string is always text, whatever it spells."""

    name: str

    def __str__(self) -> str:
        return self.name


Piece = str | Token


class Vocabulary:
    """A tokenizer that never finds control tokens in typed text."""

    def __init__(self, model_file: Path, added_in: Path, needed: Iterable[str] = ()) -> None:
        """`added_in` is the folder that lists the added tokens. `needed` must all be among them, or in the model."""
        try:
            self._model = SentencePieceProcessor(model_file=str(model_file))
        except (OSError, RuntimeError) as error:
            raise ModelError(f"{model_file} is not a sentencepiece model. Download it again.") from error
        self.start: int = self._model.bos_id()
        self.end: int = self._model.eos_id()
        self.text_size: int = self._model.vocab_size()
        own = {name: self._model.piece_to_id(name) for name in needed}
        self.ids = {name: id for name, id in own.items() if not self._model.is_unknown(id)} | _added_tokens(added_in)
        if missing := [name for name in own if name not in self.ids]:
            raise ModelError(
                f"{added_in} holds another model's tokenizer: it lacks {count(len(missing), 'token')}, "
                f"such as {missing[0]}. Point at the right folder."
            )
        self.names = {id: name for name, id in self.ids.items()}

    def encode(self, pieces: Iterable[Piece]) -> list[int]:
        """Each stretch of text between control tokens goes to sentencepiece unchanged. No start token is added."""
        ids: list[int] = []
        for is_text, group in groupby(pieces, lambda piece: isinstance(piece, str)):
            words = list(map(str, group))
            ids += self._text_ids("".join(words)) if is_text else [self.ids[name] for name in words]
        return ids

    def is_text(self, id: int) -> bool:
        if id in self.names or id >= self.text_size:
            return False
        return not (self._model.is_control(id) or self._model.is_unknown(id))

    def is_added(self, id: int) -> bool:
        """Some tokenizers list their start and padding tokens as added too."""
        return id in self.names and id != self.start and id != self._model.unk_id()

    def text(self, ids: list[int]) -> str:
        """Decodes ids that are all text."""
        return str(self._model.decode(ids))

    def spell(self, ids: Iterable[int]) -> str:
        """Decodes any ids, for people to read."""
        return "".join(
            self.text(list(group)) if is_text else "".join(map(self._name, group))
            for is_text, group in groupby(ids, self.is_text)
        )

    def _name(self, id: int) -> str:
        return self.names.get(id) or (self._model.id_to_piece(id) if id < self.text_size else f"<{id}>")

    def _text_ids(self, text: str) -> list[int]:
        """Some models have control tokens among their own pieces, and would find them in typed text."""
        ids = []
        for id in self._model.encode(text):
            letters = self.names[id] if self.is_added(id) else ""
            ids += [each for letter in letters for each in self._letter_ids(letter)] or [id]
        return ids

    def _letter_ids(self, letter: str) -> list[int]:
        if self.is_text(id := self._model.piece_to_id(letter)):
            return [id]
        return [self._model.piece_to_id(f"<0x{byte:02X}>") for byte in letter.encode()]


def _added_tokens(folder: Path) -> dict[str, int]:
    added: dict[str, int] = {}
    try:
        if (path := folder / "tokenizer.json").exists():
            added |= {token["content"]: int(token["id"]) for token in read_json(path).get("added_tokens", ())}
        if (path := folder / "tokenizer_config.json").exists():
            by_id = read_json(path).get("added_tokens_decoder", {})
            added |= {token["content"]: int(id) for id, token in by_id.items()}
        if (path := folder / "added_tokens.json").exists():
            added |= {name: int(id) for name, id in read_json(path).items()}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} does not list tokens with their ids. Download it again.") from error
    return added
