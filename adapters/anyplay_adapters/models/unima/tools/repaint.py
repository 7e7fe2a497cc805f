"""A change to what a picture shows, by the `image_edit` model."""

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import Finding, Made, PlanExample, Tool
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten


class Repaint(Tool, frozen=True, tag="replace_object"):
    media: int
    change: str

    about = "removes, replaces or restyles an object or a person in a photo"
    gives = takes = (Modality.IMAGE,)
    varies = True
    plans = (
        PlanExample(
            "Request: [1 image beach.jpg 800x533] Get rid of the people.",
            {"the photo without people": "replace_object"},
            inspect=False,
        ),
    )
    usage = "changes what a photo shows. `change` is an instruction in English"
    examples = {"Request: Enlève les gens. [1 image a.jpg 800x533]": '{"media":1,"change":"remove the people"}'}

    @classmethod
    def applies(cls, context: Context) -> bool:
        photos = [item for item in context.media if item.modality is Modality.IMAGE and not item.record]
        return bool(photos or context.options.image_edit)

    def summary(self) -> str:
        return f"the picture, edited for “{shorten(self.change, 80)}”"

    async def run(self, context: Context) -> Made | None:
        unable = "change what a photo shows"
        return await roles.make(context, "image_edit", Modality.IMAGE, self.change, unable, [self.media])

    async def check(self, context: Context, made: Made) -> Finding | None:
        return await roles.check_picture(context, made.path)
