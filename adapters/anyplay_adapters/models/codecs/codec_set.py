"""A model's codecs behind plain calls, each loaded on first use."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from PIL import Image

from anyplay_adapters.models.codecs import encodec, seed2, soundstorm, speech_tokenizer, unclip
from anyplay_adapters.models.codecs.components import ENCODEC, SEED_QUANTIZER, SEED_VIT, UNCLIP
from anyplay_adapters.models.native import audio
from anyplay_adapters.models.native.network_cache import NetworkCache, Report
from anyplay_adapters.models.native.spans import Layers
from anyplay_adapters.protocol import Emit

_R = TypeVar("_R")
_PAINTING_BYTES = 4_000_000_000  # an estimate for unCLIP at full size and 16 bits


def room_needed(paths: Mapping[str, Path]) -> int:
    """Bytes for the largest codec at work."""
    return min(_PAINTING_BYTES, 2 * sum(path.stat().st_size for path in paths[UNCLIP.option].glob("*/*.*")))


class Codecs:
    """Turns images and sound into a model's codes, and codes back into files."""

    def __init__(self, networks: NetworkCache, paths: Mapping[str, Path]) -> None:
        self._networks, self._paths = networks, paths

    def image_codes(self, picture: Image.Image, resampling: Image.Resampling, emit: Emit) -> list[int]:
        files = self._paths[SEED_VIT.option], self._paths[SEED_QUANTIZER.option]
        build = partial(seed2.Encoder, *files, self._networks.half)
        pixels = seed2.pixels(picture, resampling)
        return self._networks.use("image encoder", build, "Looking", lambda encoder, _: encoder.forward(pixels), emit)

    def paint(self, codes: list[int], seed: int, target: Path, emit: Emit) -> None:
        def build() -> unclip.Painter:
            return unclip.Painter(self._paths[UNCLIP.option], self._paths[SEED_QUANTIZER.option], self._networks.half)

        def work(painter: unclip.Painter, report: Report) -> Image.Image:
            return painter.paint(codes, seed, report)

        self._networks.use(UNCLIP.title, build, "Painting", work, emit).save(target)

    def speech_codes(self, samples: Any, rate: int, emit: Emit) -> Layers:
        return self._speech("Listening", lambda codec: codec.encode(audio.resample(samples, rate, codec.rate)), emit)

    def speak(self, layers: Layers, target: Path, emit: Emit) -> None:
        audio.write(target, *self._speech("Speaking", lambda codec: (codec.decode(layers), codec.rate), emit))

    def voiced(self, codes: list[int], voice: Layers, seed: int, emit: Emit) -> Layers:
        return self._networks.use(
            soundstorm.TITLE,
            lambda: soundstorm.load(self._paths["soundstorm"]),
            "Giving the speech a voice",
            lambda network, report: network.complete(codes, voice, soundstorm.gumbel(seed), report),
            emit,
        )

    def music_codes(self, samples: Any, rate: int, emit: Emit) -> Layers:
        def encode(network: Any) -> Layers:
            return encodec.encode(network, audio.resample(samples, rate, network.config.sampling_rate))

        return self._music("Listening", encode, emit)

    def play(self, layers: Layers, target: Path, emit: Emit) -> None:
        def decode(network: Any) -> tuple[Any, int]:
            return encodec.decode(network, layers), network.config.sampling_rate

        audio.write(target, *self._music("Playing the music", decode, emit))

    def _speech(self, label: str, work: Callable[[speech_tokenizer.SpeechTokenizer], _R], emit: Emit) -> _R:
        build = partial(speech_tokenizer.load, self._paths["speech_tokenizer"])
        return self._networks.use(speech_tokenizer.TITLE, build, label, lambda codec, _: work(codec), emit)

    def _music(self, label: str, work: Callable[[Any], _R], emit: Emit) -> _R:
        build = partial(encodec.load, self._paths[ENCODEC.option])
        return self._networks.use(ENCODEC.title, build, label, lambda codec, _: work(codec), emit)
