"""A change to UniMA's own drawing, grid or chart, by the tool that made it."""

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.tool import PlanExample, Tool
from anyplay_sessions.parts import Modality


class Redraw(Tool, frozen=True, tag="edit_drawing"):
    about = "any change to the last picture that you drew"
    gives = (Modality.IMAGE,)
    plans = (
        PlanExample(
            "User: Four gray arrows\nYou: [1 image by draw: a picture of 4 gray arrows]\nRequest: Make them gold.",
            {"4 gold arrows": "edit_drawing"},
        ),
    )

    @classmethod
    def applies(cls, context: Context) -> bool:
        """Also with no picture at all, where "Put a star in the corner" starts one."""
        pictures = [item for item in context.media if item.modality is Modality.IMAGE]
        return not pictures or any(item.record for item in pictures)

    @classmethod
    def stands_for(cls, context: Context) -> str:
        makers = [item.tool for item in context.media if item.record and item.modality is Modality.IMAGE]
        return makers[-1] if makers else "draw"
