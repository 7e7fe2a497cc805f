"""UniMA's roles and switches, and the two profiles that fill the roles left open."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from anyplay_adapters.machine import hub, memory
from anyplay_adapters.models.diffusion.adapter import DiffusersAdapter

NONE = "none"
ROLES = {
    "planner": "Plans, writes and checks",
    "vision": "Reads images, video frames and views of meshes",
    "hearing": "Writes down speech",
    "speech": "Speaks",
    "image": "Makes pictures; without it they are drawn as scenes",
    "image_edit": "Changes what a photo shows",
    "video": "Makes video; without it scenes are animated",
    "music": "Makes music",
    "sound": "Makes other sounds",
    "mesh": "Makes meshes; without it they are built from solids",
}
REQUIRED = ("planner", "vision", "hearing")
SWITCHES = {
    "reasoning": "Evidence chain: choose what to read and compute, and plan from examples",
    "dense_captions": "Read inputs with the question in view",
    "verification": "Check the plan, and what was made",
}
_LARGE_GPU = 22_000 * 2**20
_SMALL_DIFFUSERS = ("stabilityai/sd-turbo", "segmind/tiny-sd", "stable-diffusion-v1-5/stable-diffusion-v1-5")
ENGLISH_VOICE = "piper:en_US-ljspeech-medium"
_PROFILES = {
    "cpu": {
        "planner": "smollm",
        "vision": "smolvlm",
        "hearing": "whisper:openai/whisper-base",
        "speech": ENGLISH_VOICE,
    },
    "gpu": {
        "planner": "hf:mistralai/Ministral-3-8B-Instruct-2512-BF16",
        "vision": "hf:mistralai/Ministral-3-8B-Instruct-2512-BF16",
        "hearing": "whisper:openai/whisper-large-v3-turbo",
        "speech": ENGLISH_VOICE,
        "image": "diffusers:black-forest-labs/FLUX.2-klein-4B",
        "image_edit": "diffusers:black-forest-labs/FLUX.2-klein-4B",
        "video": "diffusers:Wan-AI/Wan2.2-TI2V-5B-Diffusers",
        "music": "diffusers:ACE-Step/acestep-v15-xl-turbo-diffusers",
        "sound": "diffusers:cvssp/audioldm2",
        "mesh": "diffusers:openai/shap-e",
    },
}


class Options(Struct, frozen=True):
    """What config.toml can set for `unima`. An empty role is filled by the profile."""

    profile: Literal["auto", "cpu", "gpu"] = "auto"
    planner: str = ""
    vision: str = ""
    hearing: str = ""
    speech: str = ""
    image: str = ""
    image_edit: str = ""
    video: str = ""
    music: str = ""
    sound: str = ""
    mesh: str = ""
    reasoning: bool = True
    dense_captions: bool = True
    verification: bool = True
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    small_planner: bool | None = None  # gets less to read and write, and is checked by rules alone

    def filled(self) -> "Options":
        """With the profile decided, and an empty role only where there is no tool."""
        profile = ("gpu" if _has_large_gpu() else "cpu") if self.profile == "auto" else self.profile
        usual = {"image": _installed_diffuser()} | _PROFILES[profile]
        names = {role: getattr(self, role).strip() or usual.get(role, "") for role in ROLES}
        roles = {role: "" if name == NONE else name for role, name in names.items()}
        return replace(self, profile=profile, **roles)


def suggested(role: str) -> str:
    """A model to name to a user who has none in that role."""
    return f"diffusers:{_SMALL_DIFFUSERS[0]}" if role == "image" else _PROFILES["gpu"][role]


def _installed_diffuser() -> str:
    for repository in _SMALL_DIFFUSERS:
        if hub.cached(repository, "main") and DiffusersAdapter(repository).describe().download == 0:
            return f"diffusers:{repository}"
    return ""


def _has_large_gpu() -> bool:
    return any(size >= _LARGE_GPU for size in memory.gpu_sizes())
