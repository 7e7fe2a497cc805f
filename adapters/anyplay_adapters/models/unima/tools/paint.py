"""A picture by the `image` model."""

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Finding, Made, PlanExample
from anyplay_sessions.parts import Modality


class Paint(roles.ByModel, frozen=True, tag="paint"):
    about = "a picture of anything. Use it in place of draw for all but plain shapes and lettering"
    gives = (Modality.IMAGE,)
    role, result = "image", "a picture of"
    plans = (PlanExample("Request: Draw a badger in a forest.", {"a badger in a forest": "paint"}),)
    usage = "paints a picture from a whole description in English"
    examples = {
        "User: Un faro\nYou: [1 image 512x512: a picture of “a lighthouse”]\nRequest: Otro, pero de noche.": (
            '{"prompt":"a lighthouse at night"}'
        )
    }

    async def check(self, context: Context, made: Made) -> Finding | None:
        return await roles.check_picture(context, made.path, self.prompt)
