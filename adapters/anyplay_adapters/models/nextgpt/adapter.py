"""`nextgpt`: the files that the model is made of, and its adapter."""

from anyplay_adapters.models.native.adapter import NativeAdapter
from anyplay_adapters.models.native.components import (
    DIFFUSERS,
    LLAMA,
    TRANSFORMERS,
    Component,
    ComponentState,
    DownloadSource,
    Layout,
)
from anyplay_adapters.models.nextgpt import bases
from anyplay_adapters.models.nextgpt.bases import DELTA_FILE
from anyplay_adapters.models.nextgpt.options import NExTGPTOptions
from anyplay_adapters.options import checked
from anyplay_adapters.protocol import Card, Emit, ModelError

_MEDIA = ("text", "image", "audio", "video")
_HERE = "anyplay_adapters.models.nextgpt"


def _delta_files(offered: list[str]) -> list[str]:
    return [name for name in ("added_tokens.json", DELTA_FILE) if name in offered] if DELTA_FILE in offered else []


def _decoder(modality: str, name: str, size: int, licence: str, repository: str) -> Component:
    check = f"{_HERE}.decoders:check_{modality}"
    title, sources = f"{name} {modality} decoder", [DownloadSource(repository)]
    return Component(f"{modality}_decoder", title, size, licence, sources, check, DIFFUSERS)


class NExTGPT(NativeAdapter):
    card = Card(
        "NExT-GPT 7B, for non-commercial use only: text, images, sound and video, in and out. It wants a GPU with "
        "24 GB. It gets only the gist of an attachment, and often answers in words alone: a mode forces the medium.",
        takes=_MEDIA,
        gives=_MEDIA,
        modes=("auto", *_MEDIA),
    )
    option_type = NExTGPTOptions
    components = (
        Component(
            "language_model",
            "Vicuna 7B v0 or LLaMA-1 7B model",
            13_500_000_000,
            "LLaMA's terms, non-commercial",
            [DownloadSource("Vision-CAIR/vicuna-7b")],
            f"{_HERE}.vicuna:check",
            LLAMA,
        ),
        Component(
            "vicuna_difference",
            "Vicuna v0 difference from LLaMA-1",
            13_500_000_000,
            "LLaMA's terms, non-commercial",
            [DownloadSource("lmsys/vicuna-7b-delta-v0")],
            f"{_HERE}.vicuna:check_difference",
            TRANSFORMERS,
        ),
        Component(
            "checkpoint",
            "NExT-GPT checkpoint",
            800_000_000,
            "non-commercial",
            [DownloadSource("ChocoWu/nextgpt_7b_tiva_v0")],
            f"{_HERE}.delta:check",
            Layout(DELTA_FILE, lambda folder: (folder / DELTA_FILE).is_file(), _delta_files),
        ),
        Component(
            "imagebind",
            "ImageBind encoder",
            4_800_000_000,
            "CC BY-NC-SA 4.0",
            [DownloadSource("https://dl.fbaipublicfiles.com/imagebind/imagebind_huge.pth")],
            f"{_HERE}.imagebind:check",
        ),
        _decoder(
            "image", "Stable Diffusion 1.5", 5_500_000_000, "OpenRAIL-M?", "stable-diffusion-v1-5/stable-diffusion-v1-5"
        ),
        _decoder("video", "Zeroscope", 3_700_000_000, "CC BY-NC 4.0?", "cerspense/zeroscope_v2_576w"),
        _decoder("audio", "AudioLDM", 3_900_000_000, "CC BY-NC-SA 4.0?", "cvssp/audioldm-l-full"),
    )

    def states(self) -> list[ComponentState]:
        """The difference is wanted only beside LLaMA. A wrong base is named before anything is downloaded."""
        base, difference, *others = super().states()
        try:
            merging = base.path and bases.lacks_the_difference(base.path)
        except ModelError as error:
            return [ComponentState(base.component, None, problem=str(error)), *others]
        return [base, difference, *others] if merging else [base, *others]

    def load(self, emit: Emit) -> None:
        from anyplay_adapters.models.nextgpt.chat import NExTGPTChat

        self._chat = NExTGPTChat(self.paths(), checked(self.options, NExTGPTOptions), emit)
