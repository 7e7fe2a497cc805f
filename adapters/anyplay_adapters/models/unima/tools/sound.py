"""A sound effect by the `sound` model."""

from anyplay_adapters.models.unima import roles
from anyplay_sessions.parts import Modality


class Sound(roles.ByModel, frozen=True, tag="sound_effect"):
    about = "a noise without words, such as thunder"
    gives = (Modality.AUDIO,)
    role, result, unable = "sound", "a sound of", "make sound effects"
    examples = {"Request: Fais-moi entendre la pluie.": '{"prompt":"falling rain"}'}
