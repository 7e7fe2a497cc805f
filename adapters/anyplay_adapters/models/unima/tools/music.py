"""Music by the `music` model."""

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Example, Made, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten


class Music(Tool, frozen=True, tag="music"):
    prompt: str

    about = "a tune or a song"
    gives = (Modality.AUDIO,)
    varies = True
    examples = (Example("Request: Can I have a cheerful jingle?", '{"tool":"music","prompt":"a cheerful jingle"}'),)

    def summary(self) -> str:
        return f"music for “{shorten(self.prompt, 200)}”"

    async def run(self, context: Context) -> Made | None:
        return await roles.make(context, "music", Modality.AUDIO, self.prompt, unable="make music")
