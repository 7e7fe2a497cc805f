"""Joins MIO's language model and its codecs. For workers only."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from PIL import Image

from anyplay_adapters.machine.checkpoint import read_json
from anyplay_adapters.models.codecs.codec_set import Codecs, room_needed
from anyplay_adapters.models.mio import dialect
from anyplay_adapters.models.mio.dialect import IMAGE, SPEECH
from anyplay_adapters.models.mio.frames import key_frames
from anyplay_adapters.models.mio.options import MIOOptions
from anyplay_adapters.models.native.chat import TokenChat, read_vocabulary
from anyplay_adapters.models.native.modes import ModePlan
from anyplay_adapters.models.native.spans import Layers, Span, SpanKind, Turn
from anyplay_adapters.models.native.vocabulary import Piece, Token
from anyplay_adapters.protocol import Emit, Part, Request


def check(path: Path, others: Mapping[str, Path]) -> None:
    read_vocabulary(path, dialect.MARKUP)


class MIOChat(TokenChat):
    markup = dialect.MARKUP

    def __init__(self, paths: Mapping[str, Path], options: MIOOptions) -> None:
        positions = read_json(paths["language_model"] / "config.json").get("max_position_embeddings", dialect.CONTEXT)
        super().__init__(paths, options, min(positions, dialect.CONTEXT), room_needed(paths))
        self._options, self._codecs = options, Codecs(self._networks, paths)

    def _plan(self, request: Request) -> ModePlan:
        only_speech = all(part.modality == "audio" for part in request.history[-1].parts)
        return dialect.plan(request.mode, only_speech=only_speech, authors=self._options.sampling == "authors")

    def _prompt(self, system: str, turns: Sequence[Turn], plan: ModePlan, notices: list[str]) -> list[Piece]:
        if system:
            notices.append("The system prompt replaced MIO's own, which are the only two that it was trained on.")
        line = [system] if system else dialect.VOICE if SPEECH in plan.first else dialect.STANDARD
        return dialect.prompt(line, turns, self._options.history_layers) + [Token(kind.opening) for kind in plan.first]

    def _encode(self, part: Part, notices: list[str], emit: Emit) -> list[Span]:
        if part.modality == "audio":
            if part.kind == "music":
                notices.append("MIO knows no music, so it was given as speech.")
            samples, rate = self._recording(Path(part.path))
            return [Span(SPEECH, self._codecs.speech_codes(samples.mean(0), rate, emit)[: SPEECH.layers])]
        if part.modality == "video":
            pictures, notice = key_frames(Path(part.path), emit)
            notices.append(notice)
        else:
            pictures = [Image.open(part.path)]
        return [Span(IMAGE, [self._codecs.image_codes(each, Image.Resampling.BILINEAR, emit)]) for each in pictures]

    def _decode(self, kind: SpanKind, layers: Layers, seed: int, target: Path, emit: Emit) -> None:
        if kind == IMAGE:
            self._codecs.paint(layers[0], seed, target, emit)
        else:
            self._codecs.speak(layers, target, emit)
