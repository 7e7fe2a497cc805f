"""Joins AnyGPT's language model and its codecs. For workers only."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from PIL import Image

from anyplay_adapters.models.anygpt import dialect
from anyplay_adapters.models.anygpt.dialect import IMAGE, MUSIC, SPEECH
from anyplay_adapters.models.anygpt.options import AnyGPTOptions
from anyplay_adapters.models.codecs.codec_set import Codecs, room_needed
from anyplay_adapters.models.native import audio
from anyplay_adapters.models.native.chat import TokenChat, read_vocabulary
from anyplay_adapters.models.native.components import local_path
from anyplay_adapters.models.native.modes import ModePlan
from anyplay_adapters.models.native.spans import Layers, Span, SpanKind, Turn
from anyplay_adapters.models.native.vocabulary import Piece
from anyplay_adapters.protocol import Emit, ModelError, Part, Request

_MUSIC_SECONDS = {"chat": 5, "base": 20}
_VOICE_SECONDS = 30


def check(path: Path, others: Mapping[str, Path]) -> None:
    read_vocabulary(path, dialect.MARKUP)


class AnyGPTChat(TokenChat):
    markup = dialect.MARKUP

    def __init__(self, paths: Mapping[str, Path], options: AnyGPTOptions) -> None:
        self._options = options
        self._voice = audio.read(local_path(options.voice), _VOICE_SECONDS) if options.voice else None
        if self._voice and self._voice[2]:
            raise ModelError(f"The `voice` {options.voice} is over {_VOICE_SECONDS} s long. About 10 s is enough.")
        self._voice_codes: Layers = []
        super().__init__(paths, options, dialect.CONTEXT, room_needed(paths))
        self._codecs = Codecs(self._networks, paths)

    def _plan(self, request: Request) -> ModePlan:
        spoken_to = any(part.modality == "audio" and part.kind != "music" for part in request.history[-1].parts)
        authors, base = self._options.sampling == "authors", self._options.template == "base"
        return dialect.plan(request.mode, spoken_to=spoken_to, authors=authors, base=base)

    def _prompt(self, system: str, turns: Sequence[Turn], plan: ModePlan, notices: list[str]) -> list[Piece]:
        given, begun = dialect.in_order(turns[-1]), dialect.opening(plan.first)
        if given != [item for item in turns[-1] if item in given]:
            notices.append(
                "AnyGPT reads images, then music, then speech, then text, so the prompt was put in that order."
            )
        if self._options.template == "chat":
            return dialect.chat_prompt(system, [*turns, *begun])
        if len(turns) > 1:
            notices.append("The base model sees only the last prompt.")
        words = [item.strip() for item in given if isinstance(item, str)]
        if spans := [item for item in given if isinstance(item, Span)]:
            return dialect.base_prompt(" ".join(filter(None, [system, *words])), spans, begun)
        if not (instruction := system or (dialect.TASKS[plan.first[0]] if plan.first else "")):
            raise ModelError("The base model must be told what to make. Choose a mode, or write a system prompt.")
        return dialect.base_prompt(instruction, words, begun)

    def _encode(self, part: Part, notices: list[str], emit: Emit) -> list[Span]:
        if part.modality == "image":
            return [Span(IMAGE, [self._codecs.image_codes(Image.open(part.path), Image.Resampling.BICUBIC, emit)])]
        if part.kind == "music":
            samples, rate, more = audio.read(Path(part.path), seconds := _MUSIC_SECONDS[self._options.template])
            if more:
                notices.append(f"AnyGPT heard only the first {seconds} s of the music.")
            return [Span(MUSIC, self._codecs.music_codes(samples.mean(0), rate, emit))]
        samples, rate = self._recording(Path(part.path))
        if not part.kind:
            notices.append("Audio that is not marked as music was given as speech.")
        if not samples[0].equal(samples[-1]):
            notices.append("AnyGPT heard only the left channel of the speech.")
        return [Span(SPEECH, self._codecs.speech_codes(samples[0], rate, emit)[:1])]

    def _decode(self, kind: SpanKind, layers: Layers, seed: int, target: Path, emit: Emit) -> None:
        if kind == IMAGE:
            self._codecs.paint(layers[0], seed, target, emit)
        elif kind == MUSIC:
            self._codecs.play(layers, target, emit)
        else:
            if self._voice and not self._voice_codes:
                self._voice_codes = self._codecs.speech_codes(self._voice[0].mean(0), self._voice[1], emit)
            self._codecs.speak(self._codecs.voiced(layers[0], self._voice_codes, seed, emit), target, emit)
