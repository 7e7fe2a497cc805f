"""A mesh by the `mesh` model."""

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.models.unima.tool import Example, Made, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten


class Sculpt(Tool, frozen=True, tag="sculpt"):
    prompt: str

    about = "a 3D model of anything but plain solids, from a description in English"
    gives = (Modality.THREE_D,)
    varies = True
    examples = (Example("Request: A teapot as a mesh", '{"tool":"sculpt","prompt":"a teapot"}'),)

    @classmethod
    def is_offered(cls, options: Options) -> bool:
        return bool(options.mesh)

    def summary(self) -> str:
        return f"a 3D model of “{shorten(self.prompt, 200)}”"

    async def run(self, context: Context) -> Made | None:
        return await roles.make(context, "mesh", Modality.THREE_D, self.prompt, unable="sculpt")
