"""The planner's free writing, of which answers, documents and code are made."""

import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from anyplay_adapters.models.unima import transcript
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.runtime.calls import Decoding, FewShotPrompt

TRANSLATION = FewShotPrompt(
    "Translate the text. Keep what stands in `backticks` as it is. Write nothing else.",
    [("Into German: I cannot sing. Set `voice`.", "Ich kann nicht singen. Setze `voice`.")],
)


class Genre(NamedTuple):
    instructions: str
    small_tokens: int  # the most that a small planner may write
    tokens: int
    fence: str = ""  # the text ends where this stands for the second time


def note_on(context: Context) -> str:
    """Tells the writer which part of the reply is its own."""
    notes = []
    if written := " ".join(filter(None, context.said)):
        notes.append(f"Your reply so far: {transcript.ends(written, context.characters // 2)}")
    if context.others:
        notes.append(f"Already taken care of, so leave it out: {'; '.join(map(str, context.others))}.")
        notes.append(f"Write only this: {context.brief}.")
    if context.others or not context.is_english:
        notes.append(f"Write in {context.language}, unless another language is asked for.")
    return f"({' '.join(notes)})" if notes else ""


async def write(
    context: Context,
    genre: Genre,
    note: str,
    hear: Callable[[str], Awaitable[bool]] | None = None,
) -> str:
    """`hear` sees the text as it grows, and may end it. Without it, the text shows as progress."""

    async def show(text: str) -> bool:
        await context.progress(f"Writing: …{' '.join(text[-70:].split())}")
        return bool(genre.fence) and text.count(f"\n{genre.fence}") + text.startswith(genre.fence) >= 2

    sampling = context.job.sampling
    history = await transcript.for_writing(context, genre.instructions, note)
    limit = sampling.max_tokens or (genre.small_tokens if context.small_planner else genre.tokens)
    draw = Decoding(sampling.temperature or 0.0, context.seed, sampling.top_p)
    result = await context.models.say(context.options.planner, history, limit, draw, hear or show)
    await context.notice(*result.notices)
    return result.text


async def write_checked(context: Context, genre: Genre, note: str, fault_in: Callable[[str], str]) -> tuple[str, str]:
    """A text and the fault that it still has, after the Checker has sent it back up to `retries` times."""
    text = await write(context, genre, note)
    if not context.options.verification:
        return text, ""
    for _ in range(context.options.retries):
        if not (fault := fault_in(text)):
            break
        await context.step("Checker: failed the text", f"{fault}\n\n{text}")
        before, text = text, await write(context, genre, f"{note}\n(Avoid this fault: {fault})".strip())
        if text == before:
            break
    return text, fault_in(text)


async def tell(context: Context, text: str) -> None:
    """Adds one of UniMA's own sentences to the reply, in the user's language if its `names` survive that."""
    if not context.is_english:
        question = f"Into {context.language}: {text}"
        translated = await context.models.read(context.options.planner, TRANSLATION.about(question), 1024)
        if translated and all(name in translated for name in re.findall("`.+?`", text)):
            text = translated
    await context.say(text)
