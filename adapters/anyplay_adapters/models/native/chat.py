"""Plays a turn with a Llama that reads and writes media as tokens. For workers only."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from anyplay_adapters.machine import devices
from anyplay_adapters.models.hf.prefix_cache import PrefixCache
from anyplay_adapters.models.native import audio, llama
from anyplay_adapters.models.native.modes import ChatOptions, ModePlan
from anyplay_adapters.models.native.network_cache import NetworkCache
from anyplay_adapters.models.native.sampler import Sampler
from anyplay_adapters.models.native.spans import Heard, Item, Layers, Markup, MarkupIds, Span, SpanKind, Turn
from anyplay_adapters.models.native.vocabulary import Piece, Vocabulary
from anyplay_adapters.protocol import Details, Emit, Message, ModelError, Notice, Output, Part, Request, Step, Text
from anyplay_sessions.wording import count

_SPEECH_CODES_A_SECOND = 50
_ADVICE = f"Start a new session, or in config.toml lower `context` or {llama.SMALLER}."


class TooLong(ModelError):
    """A message that cannot fit the context."""


class _StoredSpan(msgspec.Struct, omit_defaults=True):
    """An output's codes. They are stored with it, as decoding and encoding it again would give other codes."""

    kind: str
    codes: Layers
    heard: str = ""


def read_vocabulary(folder: Path, markup: Markup) -> Vocabulary:
    """The folder's tokenizer, once it is known to fit the weights."""
    rows = llama.skeleton(folder).config.vocab_size
    vocabulary = Vocabulary(folder / "tokenizer.model", folder, markup.needed())
    if (size := max(vocabulary.text_size, max(vocabulary.names) + 1)) > rows:
        raise ModelError(f"{folder} has {size:,} tokens but weights for {rows:,}. Download it again.")
    return vocabulary


class TokenChat(ABC):
    """The base of AnyGPT's and MIO's chats: encodes the history, samples a reply, and decodes its media."""

    markup: ClassVar[Markup]

    def __init__(self, paths: Mapping[str, Path], options: ChatOptions, context: int, beside: int) -> None:
        self._markup_ids = MarkupIds(self.markup, read_vocabulary(paths["language_model"], self.markup))
        self._network = llama.load(paths["language_model"], options, beside)
        self.gpu_room = devices.room_to_work(self._network, beside)
        self._cache = PrefixCache(self._network)  # one only: a full one takes 2 GB beside a 7B model
        self._networks = NetworkCache(self._network.device)
        self._context = options.context or context
        precision = options.dtype if options.dtype.startswith("int") else str(self._network.dtype)[len("torch.") :]
        self._setting = f"Running on {self._network.device} in {precision}"
        self._encoded: dict[tuple[Part, float], tuple[list[Span], list[str]]] = {}

    @abstractmethod
    def _plan(self, request: Request) -> ModePlan: ...

    @abstractmethod
    def _prompt(self, system: str, turns: Sequence[Turn], plan: ModePlan, notices: list[str]) -> list[Piece]:
        """`turns` start and end with the user's. If the plan has one `first` kind, the prompt ends with its tag."""

    @abstractmethod
    def _encode(self, part: Part, notices: list[str], emit: Emit) -> list[Span]: ...

    @abstractmethod
    def _decode(self, kind: SpanKind, layers: Layers, seed: int, target: Path, emit: Emit) -> None: ...

    def generate(self, request: Request, emit: Emit) -> None:
        plan = self._plan(request).as_asked(request)
        inside = [f"{kind.name}: {sampling}" for kind, sampling in plan.kinds.items() if sampling != plan.sampling]
        emit(Step(self._setting, "\n".join([f"Sampling: {plan.sampling}", *inside])))
        with self._networks.replying(emit, _ADVICE, self._cache.clear):
            self._reply(request, plan, self._fit(request.history, plan, emit), emit)

    def _fit(self, history: Sequence[Message], plan: ModePlan, emit: Emit) -> list[int]:
        """Adds whole exchanges, newest first, while they leave room for the reply. Older ones are never encoded."""
        system = "".join(message.text for message in history if message.role == "system")
        *earlier, last = (message for message in history if message.role != "system")
        vocabulary, context, wanted = self._markup_ids.vocabulary, self._context, plan.sampling.tokens

        def prompt(messages: Sequence[Message], most: int) -> tuple[list[int], list[Piece], list[str]]:
            notices: list[str] = []
            turns = [[item for part in each.parts for item in self._items(part, notices, emit)] for each in messages]
            pieces = self._prompt(system, turns, plan, notices)
            if len(ids := [vocabulary.start, *vocabulary.encode(pieces)]) > most:
                raise TooLong(f"This prompt is {len(ids):,} tokens, and the model reads at most {most:,}. Shorten it.")
            return ids, pieces, notices

        ids, pieces, notices = prompt([last], context - 1)
        for start in range(len(earlier) - 2, -1, -2):
            try:
                ids, pieces, notices = prompt([*earlier[start:], last], context - min(wanted, context * 7 // 8))
            except TooLong:
                dropped = count(start // 2 + 1, "exchange")
                notices.append(f"The oldest {dropped} did not fit the model's {context:,} tokens and went unseen.")
                break
        for notice in dict.fromkeys(notices):
            emit(Notice(notice))
        emit(Details(given="".join(map(str, pieces)), prompt_tokens=len(ids)))
        return ids

    def _items(self, part: Part, notices: list[str], emit: Emit) -> Sequence[Item]:
        if not part.path:
            return [part.text]
        if stored := self._stored(part.state):
            return stored
        if (key := (part, Path(part.path).stat().st_mtime)) not in self._encoded:
            unread = "An earlier output's stored codes could not be read, so its file was encoded."
            remarks = [unread] if part.state else []
            self._encoded[key] = self._encode(part, remarks, emit), remarks
        spans, remarks = self._encoded[key]
        notices += remarks
        return spans

    def _stored(self, state: str) -> list[Item]:
        """The spans stored with an output, or none if they cannot be read. A video has a line for each frame."""
        kinds = {kind.name: kind for kind in self.markup.kinds}
        items: list[Item] = []
        try:
            for stored in msgspec.json.Decoder(_StoredSpan).decode_lines(state):
                span = Span(kinds[stored.kind], stored.codes)
                self._markup_ids.vocabulary.encode(span.tokens())
                items += [Heard(stored.heard), span] if stored.heard else [span]
        except (KeyError, ValueError, msgspec.DecodeError):
            return []
        return items

    def _reply(self, request: Request, plan: ModePlan, prompt: list[int], emit: Emit) -> None:
        sampler = Sampler(self._markup_ids, plan, prompt, self._context - len(prompt), emit)
        reply, heard, gap = sampler.reply, "", ""

        def give(item: Item) -> None:
            nonlocal heard, gap
            if isinstance(item, str):
                emit(Text(gap + item))
                gap = ""
            elif isinstance(item, Heard):
                emit(Text(item.text if heard else f"Heard: {item.text}", reasoning=True))
                heard += item.text
            elif self._give_span(item, heard, Path(request.folder, str(reply.spans)), request.seed, emit):
                heard = gap = ""
            else:
                gap = " "  # the words on either side of a lost span must not run together

        if plan.sampling.beams > 1:
            self._cache.clear()  # each beam needs a cache of its own
            tokens = sampler.by_beams(self._network, request.seed)
        else:
            tokens = sampler.one_by_one(self._cache, request.seed)
        emit(Details(cached_tokens=self._cache.shared(prompt)))
        opened = prompt[-1:] if len(plan.first) == 1 else []
        for source in (opened, tokens):
            for token in source:
                for item in reply.push(token):
                    give(item)
        emit(Details(raw=self._markup_ids.vocabulary.spell(opened + sampler.made), new_tokens=len(sampler.made)))
        for item in reply.finish():
            give(item)
        if reply.strays:
            emit(Notice(f"Left out: {count(reply.strays, 'media token')} that belonged to no image or sound."))
        if not reply.ended:
            full = len(prompt) + sampler.limit >= self._context
            remedy = "The model's context is full." if full else "Raise the maximum tokens for more."
            emit(Notice(f"The reply was cut off at {count(sampler.limit, 'token')}. {remedy}"))

    def _give_span(self, span: Span, heard: str, stem: Path, seed: int, emit: Emit) -> bool:
        layers, fault = span.salvaged()
        if fault:
            emit(Notice(fault))
        if layers:
            name, state = span.kind.name, msgspec.json.encode(_StoredSpan(span.kind.name, layers, heard)).decode()
            self._decode(span.kind, layers, seed, path := stem.with_suffix(".png" if name == "image" else ".wav"), emit)
            emit(Output(name, str(path), state=state) if name == "image" else Output("audio", str(path), name, state))
        return bool(layers)

    def _recording(self, path: Path) -> tuple[Any, int]:
        """A recording's samples and rate. One that cannot fit is refused before a codec spends memory on it."""
        samples, rate, more = audio.read(path, seconds := self._context / _SPEECH_CODES_A_SECOND)
        if more:
            raise TooLong(
                f"The model reads at most {self._context:,} tokens, or {seconds:.0f} s of speech. Shorten it."
            )
        return samples, rate
