"""Has the model in a role make a file, for the tools that are no more than that."""

import asyncio
import re
from pathlib import Path

from anyplay_adapters import protocol
from anyplay_adapters.models.unima import writing
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.options import suggested
from anyplay_adapters.models.unima.tool import Finding, Made
from anyplay_adapters.runtime.calls import chat_message
from anyplay_sessions.media import images
from anyplay_sessions.parts import Modality


def remedy(role: str) -> str:
    return f"For that, give the `{role}` role a model in UniMA's settings, such as `{suggested(role)}`."


async def make(
    context: Context, role: str, modality: Modality, prompt: str, *, unable: str, picture: int = 0
) -> Made | None:
    """If the role is empty, the reply says that UniMA cannot do what `unable` names."""
    if not (name := getattr(context.options, role)):
        await writing.tell(context, f"I cannot {unable}. {remedy(role)}")
        return None
    given = (
        [protocol.Part("image", path=str(await context.reader.picture(await context.file(picture))))] if picture else []
    )
    result = await context.models.make(name, chat_message("user", prompt, *given), modality.value, context.seed)
    await context.notice(*result.notices)
    return Made(Path(result.outputs[0].path), modality, name, role if role in ("speech", "music") else "")


async def check_picture(context: Context, path: Path, subject: str = "") -> Finding | None:
    """That it is not blank, and that the vision model sees the subject in it."""
    if (await asyncio.to_thread(images.upright, path, (512, 512))).getcolors(1):
        return Finding(False, "It is blank.")
    if not subject:
        return None
    vision, question = context.options.vision, f"Does this image show {subject}? Answer yes or no."
    ask = chat_message("user", question, protocol.Part("image", path=str(path)))
    answer = await context.models.read(vision, [ask], 8 if context.is_small(vision) else 1024)  # it may think first
    verdict = re.match(r"\W*(yes|no)\b", answer.lower())
    return Finding(verdict[1] == "yes" if verdict else None, f"{question} {vision}: {answer or '(nothing)'}")
