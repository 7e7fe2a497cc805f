"""Music by the `music` model."""

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.tool import PlanExample
from anyplay_sessions.parts import Modality


class Music(roles.ByModel, frozen=True, tag="music"):
    about = "a tune or a song"
    gives = (Modality.AUDIO,)
    role, result, unable = "music", "music for", "make music"
    plans = (PlanExample("Request: Can I have a cheerful jingle?", {"a cheerful jingle": "music"}),)
    examples = {"Request: Spiel mir einen Walzer.": '{"prompt":"a waltz"}'}
