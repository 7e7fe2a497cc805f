"""Has the model in a role make a file, for the tools that are no more than that."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from anyplay_adapters import protocol
from anyplay_adapters.models.unima import writing
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.options import Options, suggested
from anyplay_adapters.models.unima.tool import Finding, Made, Tool
from anyplay_adapters.runtime.calls import chat_message
from anyplay_sessions.media import images
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten


class ByModel(Tool, frozen=True):
    """A tool that hands a prompt to the model in a role."""

    prompt: str

    role: ClassVar[str]
    result: ClassVar[str]  # as in "a video of", before the prompt
    unable: ClassVar[str] = ""  # what the reply says that UniMA cannot do; without it, the tool is not offered
    varies = True

    @classmethod
    def is_offered(cls, options: Options) -> bool:
        return bool(cls.unable or getattr(options, cls.role))

    def summary(self) -> str:
        return f"{self.result} “{shorten(self.prompt, 200)}”"

    async def run(self, context: Context) -> Made | None:
        return await make(context, self.role, self.gives[0], self.prompt, self.unable, self.sources(context))


def remedy(role: str) -> str:
    return f"For that, give the `{role}` role a model in UniMA's settings, such as `{suggested(role)}`."


async def make(
    context: Context, role: str, modality: Modality, prompt: str, unable: str, pictures: Sequence[int] = ()
) -> Made | None:
    """If the role is empty, the reply says that UniMA cannot do what `unable` names."""
    if not (name := getattr(context.options, role)):
        await writing.tell(context, f"I cannot {unable}. {remedy(role)}")
        return None
    given = [protocol.Part("image", path=str(await context.reader.picture(await context.file(at)))) for at in pictures]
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
