"""A mesh by the `mesh` model."""

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.tool import PlanExample
from anyplay_sessions.parts import Modality


class Sculpt(roles.ByModel, frozen=True, tag="sculpt"):
    about = "a 3D model of anything but plain solids"
    gives = (Modality.THREE_D,)
    role, result = "mesh", "a 3D model of"
    plans = (PlanExample("Request: A teapot as a mesh", {"a teapot": "sculpt"}),)
    usage = "makes a 3D model from a description in English"
