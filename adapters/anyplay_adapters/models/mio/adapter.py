"""`mio`: the files that the model is made of, and its adapter."""

from dataclasses import replace

from anyplay_adapters.models.codecs import components as codecs
from anyplay_adapters.models.mio.options import MIOOptions
from anyplay_adapters.models.native.adapter import NativeAdapter
from anyplay_adapters.models.native.components import LLAMA, Component, DownloadSource, holding
from anyplay_adapters.options import checked
from anyplay_adapters.protocol import Card, Emit

_REPOSITORY = "m-a-p/MIO-7B-Instruct"


def _bundled(component: Component, inside: str) -> Component:
    """MIO's own copy comes first. The original stands in if the repository turns out to have none."""
    return replace(component, sources=[DownloadSource(_REPOSITORY, inside), *component.sources])


class MIO(NativeAdapter):
    card = Card(
        "MIO 7B: text, images, speech and video as frames, in and out. It wants a GPU with 24 GB. By its authors' "
        "account, spoken answers, understanding speech and making video work only now and then.",
        takes=("text", "image", "audio", "video"),
        gives=("text", "image", "audio", "video"),
        modes=("auto", "text", "image", "audio", "video"),
    )
    option_type = MIOOptions
    components = (
        Component(
            "language_model",
            "MIO language model",
            12_300_000_000,
            "Apache-2.0?",
            [DownloadSource(_REPOSITORY)],
            "anyplay_adapters.models.mio.chat:check",
            LLAMA,
        ),
        _bundled(codecs.SEED_QUANTIZER, "seed-tokenizer-2/seed_quantizer.pt"),
        codecs.SEED_VIT,
        _bundled(codecs.UNCLIP, "stable-diffusion-2-1-unclip"),
        codecs.speech_tokenizer(
            [DownloadSource(_REPOSITORY, "SpeechTokenizer")], holding("config.json", "SpeechTokenizer.pt")
        ),
    )

    def load(self, emit: Emit) -> None:
        from anyplay_adapters.models.mio.chat import MIOChat

        self._chat = MIOChat(self.paths(), checked(self.options, MIOOptions))
