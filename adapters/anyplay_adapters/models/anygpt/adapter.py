"""`anygpt`: the files that the model is made of, and its adapter."""

from anyplay_adapters.models.anygpt.options import AnyGPTOptions
from anyplay_adapters.models.codecs import components as codecs
from anyplay_adapters.models.native.adapter import NativeAdapter
from anyplay_adapters.models.native.components import LLAMA, Component, DownloadSource, holding
from anyplay_adapters.options import checked
from anyplay_adapters.protocol import Card, Emit


def _published(name: str, inside: str = "") -> list[DownloadSource]:
    return [DownloadSource(f"{owner}/{name}", inside) for owner in ("fnlp", "OpenMOSS-Team")]


class AnyGPT(NativeAdapter):
    card = Card(
        "AnyGPT 7B (Llama 2 licence): text, images, speech and music, in and out. It wants a GPU with 24 GB.",
        takes=("text", "image", "audio"),
        gives=("text", "image", "audio"),
        modes=("auto", "text", "image", "audio", "speech", "music"),
        least_memory=13_850_000_000,  # its weights are published in 32 bits
    )
    option_type = AnyGPTOptions
    components = (
        Component(
            "language_model",
            "AnyGPT language model",
            27_700_000_000,
            "Llama 2",
            _published("AnyGPT-chat"),
            "anyplay_adapters.models.anygpt.chat:check",
            LLAMA,
        ),
        codecs.SEED_QUANTIZER,
        codecs.SEED_VIT,
        codecs.UNCLIP,
        codecs.speech_tokenizer(
            _published("AnyGPT-speech-modules", "speechtokenizer"), holding("config.json", "ckpt.dev")
        ),
        Component(
            "soundstorm",
            "SoundStorm voice model",
            1_410_000_000,
            "MIT?",
            _published("AnyGPT-speech-modules", "soundstorm/speechtokenizer_soundstorm_mls.pt"),
            "anyplay_adapters.models.codecs.soundstorm:check",
        ),
        codecs.ENCODEC,
    )

    def load(self, emit: Emit) -> None:
        from anyplay_adapters.models.anygpt.chat import AnyGPTChat

        self._chat = AnyGPTChat(self.paths(), checked(self.options, AnyGPTOptions))
