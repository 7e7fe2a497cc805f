"""A picture by the `image` model."""

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.models.unima.tool import Example, Finding, Made, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten


class Paint(Tool, frozen=True, tag="paint"):
    prompt: str

    about = "a picture of anything, from a description in English. Use it for all but plain shapes and lettering"
    gives = (Modality.IMAGE,)
    varies = True
    examples = (
        Example("Request: Draw a badger in a forest.", '{"tool":"paint","prompt":"a badger in a forest"}'),
        Example(
            "User: Un faro\nYou: [1 image 512x512: a picture of “a lighthouse”]\nRequest: Otro, pero de noche.",
            '{"tool":"paint","prompt":"a lighthouse at night"}',
            "Spanish",
        ),
    )

    @classmethod
    def is_offered(cls, options: Options) -> bool:
        return bool(options.image)

    def summary(self) -> str:
        return f"a picture of “{shorten(self.prompt, 200)}”"

    async def run(self, context: Context) -> Made | None:
        return await roles.make(context, "image", Modality.IMAGE, self.prompt, unable="paint")

    async def check(self, context: Context, made: Made) -> Finding | None:
        return await roles.check_picture(context, made.path, self.prompt)
