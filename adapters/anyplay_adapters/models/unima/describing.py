"""Puts what is planned or was made into words."""

from typing import assert_never

from anyplay_adapters.models.unima.state import (
    Answer,
    Content,
    Document,
    ModelTask,
    Refusal,
    SourceCode,
    Speech,
    Turntable,
)
from anyplay_adapters.models.unima.tools.charts import Chart
from anyplay_adapters.models.unima.tools.scene import Scene
from anyplay_adapters.readers.tables import Sheet
from anyplay_sessions.wording import shorten

_TASK_NAMES = {"image": "a picture", "image_edit": "the picture, edited", "video": "a video", "music": "music",
                "sound": "a sound", "mesh": "a 3D model"}  # fmt: skip


def phrase(content: Content) -> str:
    match content:
        case Answer() | Refusal():
            return "an answer in words"
        case Speech(text):
            return f"a recording that says “{shorten(text, 80)}”"
        case Document(markdown):
            return f"a PDF, “{shorten(markdown.partition(chr(10))[0].strip('#* '), 80)}”"
        case Sheet(header):
            return f"a table of {shorten(', '.join(header), 80)}"
        case SourceCode(_, language):
            return f"the {language} code".replace("  ", " ")
        case Scene():
            kind = "a 3D model" if content.solid else "an animation" if content.seconds else "a picture"
            return f"{kind} of {content.description()}"
        case Chart():
            return content.description()
        case ModelTask(role, prompt):
            return f"{_TASK_NAMES[role]} for “{shorten(prompt, 80)}”"
        case Turntable(mesh):
            return f"a video of {mesh.description() if isinstance(mesh, Scene) else mesh.name} turning"
        case _:
            assert_never(content)


def full_text(content: Content) -> str:
    """All that it holds, as text."""
    match content:
        case Answer(text) | Refusal(text) | Speech(text) | Document(text) | SourceCode(text):
            return text
        case Sheet():
            return content.outline(30)
        case Scene():
            return f"A{phrase(content)[1:]}. {content.layout()}".strip()
        case Chart():
            return f"{phrase(content)}: {content.data()}"
        case _:
            return phrase(content)
