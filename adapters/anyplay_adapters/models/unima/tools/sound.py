"""A sound effect by the `sound` model."""

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Made, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten


class Sound(Tool, frozen=True, tag="sound_effect"):
    prompt: str

    about = "a noise without words, such as thunder"
    gives = (Modality.AUDIO,)
    varies = True

    def summary(self) -> str:
        return f"a sound of “{shorten(self.prompt, 200)}”"

    async def run(self, context: Context) -> Made | None:
        return await roles.make(context, "sound", Modality.AUDIO, self.prompt, unable="make sound effects")
