"""A video by the `video` model."""

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.tool import PlanExample
from anyplay_sessions.parts import Modality


class Film(roles.ByModel, frozen=True, tag="film"):
    media: int = 0

    about = "a video of anything but plain shapes"
    gives = (Modality.VIDEO,)
    takes = (Modality.IMAGE,)
    role, result = "video", "a video of"
    plans = (PlanExample("Request: A clip of waves at dusk", {"waves at dusk": "film"}),)
    usage = "makes a video from a description in English. `media` is an image to start from"
