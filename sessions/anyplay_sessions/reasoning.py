"""The markers with which models set their reasoning apart from their answer, and the one reader of them."""

import re
from collections.abc import Collection
from typing import NamedTuple

from anyplay_sessions.parts import Reasoning, Text


class _Form(NamedTuple):
    opener: str
    closers: tuple[str, ...]


_HARMONY_FINAL = "<|channel|>final<|message|>"
_FORMS = (
    *(_Form(f"<{tag}>", (f"</{tag}>",)) for tag in ("think", "thinking", "thought", "reasoning", "seed:think")),
    _Form("[THINK]", ("[/THINK]",)),  # Mistral
    _Form("◁think▷", ("◁/think▷",)),  # Kimi
    _Form("<|begin_of_thought|>", ("<|end_of_thought|>",)),
    _Form("<|START_THINKING|>", ("<|END_THINKING|>",)),  # Cohere
    _Form("<|channel>thought", ("<channel|>",)),  # Gemma
    _Form("<|channel|>analysis<|message|>", (f"<|end|><|start|>assistant{_HARMONY_FINAL}", _HARMONY_FINAL)),  # gpt-oss
)
_CLOSERS = {form.opener.lower(): re.compile("|".join(map(re.escape, form.closers)), re.IGNORECASE) for form in _FORMS}
_MARKERS = [marker for form in _FORMS for marker in (form.opener, *form.closers)]
LONGEST_MARKER = max(map(len, _MARKERS))
MARKER = re.compile("|".join(map(re.escape, _MARKERS)), re.IGNORECASE | re.ASCII)
# Code comes first, so that a marker inside it is passed over.
_CODE_OR_MARKER = re.compile(
    r"^[ \t]*(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)(?s:.*?)(?:^[ \t]*(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,2}+)(?!`)[^`\n]+(?P=ticks)"
    rf"|(?P<marker>(?ai:{MARKER.pattern}))",
    re.MULTILINE,
)
_SPACE = re.compile(r"\s*")
_QUOTED = re.compile(r"""["'“‘「]\0["'”’」]""")
_IN_A_SENTENCE = re.compile(r"[\w,] \0( [a-z]|[.,;:)])")


def split_reasoning(text: str, opener: str = "") -> list[Text | Reasoning]:
    """The text as answer and reasoning, with no character lost. `opener` is a marker that was left open before it."""
    parts: list[Text | Reasoning] = []
    taken = position = 0

    def take(start: int, thought: str, end: int) -> int:
        before = text[taken:start]
        if before.strip():
            parts.append(Text(before))
        else:
            start = taken
        follows_a_word = start > 0 and not text[start - 1].isspace()
        if not follows_a_word and (space := _SPACE.match(text, end)):
            end = space.end()
        parts.append(Reasoning(thought.strip(), text[start:end]))
        return end

    def take_until_closed(start: int, inside: int, opener: str) -> int:
        if closer := _CLOSERS[opener.lower()].search(text, inside):
            return take(start, text[inside : closer.start()], closer.end())
        return take(start, text[inside:], len(text))

    if opener and text:
        taken = position = take_until_closed(0, 0, opener)
    mentioned = False  # an opener was only spoken of, so a closer is too
    while found := _CODE_OR_MARKER.search(text, position):
        position, marker = found.end(), found["marker"]
        if not marker:
            continue
        opens = marker.lower() in _CLOSERS
        if _is_mentioned(text, found) or (mentioned and not opens):
            mentioned = opens
        elif opens:
            taken = position = take_until_closed(found.start(), found.end(), marker)
        elif not parts:  # the model's template opened the reasoning, so the reply begins inside it
            taken = position = take(0, text[: found.start()], found.end())
    return [*parts, Text(text[taken:])] if taken < len(text) else parts


def _is_mentioned(text: str, found: re.Match[str]) -> bool:
    """Whether the marker is a word of a sentence, as in an answer about these very markers."""
    around = f"{text[max(0, found.start() - 2) : found.start()]}\0{text[found.end() : found.end() + 2]}"
    return bool(_QUOTED.search(around) or _IN_A_SENTENCE.search(around))


def left_open(written: str, opener: str = "") -> str:
    """The opener of reasoning, as it was written, that has not been closed. `opener` is as in `split_reasoning`."""
    if not opener and (found := MARKER.match(written.lstrip())) and found[0].lower() in _CLOSERS:
        opener = found[0]
    return opener if opener and not _CLOSERS[opener.lower()].search(written) else ""


def opener_at_end(prompt: str) -> str:
    """The marker with which a chat template has opened the reasoning itself, or nothing."""
    return next((form.opener for form in _FORMS if prompt.rstrip().endswith(form.opener)), "")


def marker_tokens(special_tokens: Collection[str]) -> set[str]:
    """Those of a tokenizer's special tokens that spell its markers, and so must not be skipped in decoding."""
    own = [form for form in _FORMS if any(token and form.opener.startswith(token) for token in special_tokens)]
    markers = [marker for form in own for marker in (form.opener, *form.closers)]
    return {token for token in special_tokens if any(token in marker for marker in markers)}
