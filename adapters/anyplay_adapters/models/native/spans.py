"""Media written as runs of tokens between tags, and the reading of a reply that holds them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from anyplay_adapters.models.native.vocabulary import Token, Vocabulary
from anyplay_sessions.wording import count

Layers = list[list[int]]


@dataclass(frozen=True)
class SpanKind:
    """How one medium is written. A token's value is its code plus `size` for each layer below its own."""

    name: str  # "image", "speech" or "music"
    opening: str
    closing: str
    code: str  # a token's name, with {} for its value
    size: int
    layers: int = 1
    by_layer: bool = False  # one whole layer after another, rather than frame by frame
    length: int = 0  # of every span, where that is fixed

    def code_names(self) -> list[str]:
        return [self.code.format(value) for value in range(self.size * self.layers)]

    def layered(self, values: Sequence[int]) -> Layers:
        if self.by_layer:
            return [[v % self.size for v in values if v // self.size == layer] for layer in range(self.layers)]
        whole = len(values) - len(values) % self.layers
        return [[value % self.size for value in values[layer : whole : self.layers]] for layer in range(self.layers)]


@dataclass(frozen=True)
class Span:
    kind: SpanKind
    codes: Layers = field(default_factory=list)
    closed: bool = True

    def tokens(self) -> list[Token]:
        kind = self.kind
        layers = [[code + layer * kind.size for code in codes] for layer, codes in enumerate(self.codes)]
        runs = layers if kind.by_layer else zip(*layers, strict=True)
        names = [kind.code.format(value) for run in runs for value in run]
        if self.closed:
            names.append(kind.closing)
        return [Token(name) for name in (kind.opening, *names)]

    def salvaged(self) -> tuple[Layers, str]:
        """What a codec can decode of it, which may be nothing, and what is wrong with it."""
        kind, frames = self.kind, len(self.codes[0])
        if not frames:
            return [], f"The model began {kind.name} output and wrote none."
        if kind.length and frames != kind.length:
            return [], f"An {kind.name} had {count(frames, 'code')} in place of {kind.length}, and was not decoded."
        whole = next((layer for layer, codes in enumerate(self.codes) if len(codes) < frames), kind.layers)
        layers = [codes[:frames] for codes in self.codes[:whole]]
        if layers != self.codes:
            return layers, f"The {kind.name} had uneven layers. It was decoded from {whole} of its {kind.layers}."
        return layers, "" if self.closed or kind.length else f"The {kind.name} broke off. What came was decoded."


@dataclass(frozen=True)
class Heard:
    """The model's transcript of the user's speech."""

    text: str


Item = str | Heard | Span
Turn = Sequence[Item]


@dataclass(frozen=True)
class Markup:
    kinds: Sequence[SpanKind]
    controls: Sequence[str]  # what prompts are framed with
    endings: Sequence[str]  # of a reply, beside the tokenizer's own
    heard: Sequence[str] = ()  # the tokens before and after a transcript
    unused: tuple[str, ...] = ()  # how the names start of tokens that no codec decodes

    def needed(self) -> list[str]:
        spans = [name for kind in self.kinds for name in (kind.opening, kind.closing, *kind.code_names())]
        return [*self.controls, *spans]


class MarkupIds:
    """The ids that a markup's tags and codes have in one checkpoint."""

    def __init__(self, markup: Markup, vocabulary: Vocabulary) -> None:
        self.vocabulary, ids = vocabulary, vocabulary.ids
        self.codes = {kind: [ids[name] for name in kind.code_names()] for kind in markup.kinds}
        self.values = {id: (kind, value) for kind, codes in self.codes.items() for value, id in enumerate(codes)}
        self.openings = {ids[kind.opening]: kind for kind in markup.kinds}
        self.closings = {ids[kind.closing]: kind for kind in markup.kinds}
        self.endings = {vocabulary.end, *(ids[name] for name in markup.endings if name in ids)}
        self.heard = {ids[name]: name == markup.heard[0] for name in markup.heard if name in ids}
        self.unused = {id for name, id in ids.items() if name.startswith(markup.unused)}


class ReplyReader:
    """Takes a reply token by token, and gives its text in pieces and each span once it has ended.

    Space around spans, and codes and closing tags that belong to no span, are left out.
    """

    def __init__(self, markup_ids: MarkupIds) -> None:
        self._markup_ids = markup_ids
        self.ended = False
        self.kind: SpanKind | None = None  # of the open span
        self.values: list[int] = []
        self.spans = 0
        self.strays = 0
        self._words: list[int] = []
        self._sent = 0
        self._hearing = False

    def push(self, id: int) -> Iterator[Item]:
        markup_ids = self._markup_ids
        if self.ended or id in markup_ids.endings:
            self.ended = True
        elif id in markup_ids.openings or id in markup_ids.heard:
            yield from self.finish()
            self.kind, self._hearing = markup_ids.openings.get(id), markup_ids.heard.get(id, False)
        elif self.kind and markup_ids.closings.get(id) == self.kind:
            yield from self._end_span(closed=True)
        elif id in markup_ids.values and markup_ids.values[id][0] == self.kind:
            self.values.append(markup_ids.values[id][1])
        elif id in markup_ids.values or id in markup_ids.closings or id in markup_ids.unused:
            self.strays += 1
        elif markup_ids.vocabulary.is_text(id) or markup_ids.vocabulary.is_added(id):
            self._words.append(id)  # inside a span, words wait for its end
            if not self.kind:
                yield from self._new_text(" \t\r\n\ufffd")  # the rest of a character may be in the next token

    def finish(self) -> Iterator[Item]:
        yield from self._end_span(closed=False)
        yield from self._new_text(" \t\r\n")
        self._words, self._sent = [], 0

    def _end_span(self, *, closed: bool) -> Iterator[Span]:
        if kind := self.kind:
            values, self.values, self.kind = self.values, [], None
            self.spans += 1
            yield Span(kind, kind.layered(values), closed)

    def _new_text(self, held_back: str) -> Iterator[Item]:
        text = self._markup_ids.vocabulary.spell(self._words).lstrip().rstrip(held_back)
        if piece := text[self._sent :]:
            self._sent = len(text)
            yield Heard(piece) if self._hearing else piece
