"""A video by the `video` model."""

from collections.abc import Sequence

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.models.unima.tool import Example, Made, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten


class Film(Tool, frozen=True, tag="film"):
    prompt: str
    media: int = 0

    about = "a video of anything but plain shapes, from a description in English; `media` is an image to start from"
    gives = (Modality.VIDEO,)
    takes = (Modality.IMAGE,)
    varies = True
    examples = (Example("Request: A clip of waves at dusk", '{"tool":"film","prompt":"waves at dusk"}'),)

    @classmethod
    def is_offered(cls, options: Options) -> bool:
        return bool(options.video)

    def sources(self, context: Context) -> Sequence[int]:
        return [self.media] if self.media else []

    def summary(self) -> str:
        return f"a video of “{shorten(self.prompt, 200)}”"

    async def run(self, context: Context) -> Made | None:
        return await roles.make(context, "video", Modality.VIDEO, self.prompt, unable="film", picture=self.media)
