"""Cuts running text into text, reasoning and code parts without losing a character."""

import re
from collections.abc import Iterable
from itertools import groupby

from markdown_it import MarkdownIt
from msgspec.structs import replace

from anyplay_sessions.parts import AudioKind, Code, Media, Modality, Part, Parts, Text
from anyplay_sessions.reasoning import split_reasoning

_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable(["inline", "text_join"])
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def lines_of(text: str) -> list[str]:
    """Lines with their ends, numbered as the Markdown parser numbers them."""
    return _LINE.findall(text)


def split_code(text: str) -> list[Part]:
    if "```" not in text and "~~~" not in text:
        return [Text(text)] if text else []
    lines = lines_of(text)
    parts: list[Part] = []
    position = 0
    for token in _BLOCKS.parse(text):
        if token.type != "fence" or token.map is None:
            continue
        start, end = token.map
        before = "".join(lines[position:start])
        if before.strip():
            parts.append(Text(before))
            position = start
        language = next(iter(token.info.split()), "")
        parts.append(Code(token.content.removesuffix("\n"), language, "".join(lines[position:end])))
        position = end
    rest = "".join(lines[position:])
    if parts and not rest.strip() and isinstance(last := parts[-1], Code):
        parts[-1] = replace(last, written=last.written + rest)
    elif rest:
        parts.append(Text(rest))
    return parts


def split_reply(text: str, opener: str = "") -> list[Part]:
    """As `split_code`, with the reasoning set apart. `opener` is a marker of reasoning that was left open before it."""
    parts: list[Part] = []
    for part in split_reasoning(text, opener):
        parts += split_code(part.text) if isinstance(part, Text) else [part]
    return parts


def message_of(items: Iterable[str | Part]) -> Parts:
    """The parts of a message that was given as a list. Neighbouring texts are joined by a space."""
    parts: list[Part] = []
    for item in items:
        gap = " " if parts and isinstance(parts[-1], Text) else ""
        parts.append(Text(gap + item) if isinstance(item, str) else item)
    return tuple(parts)


def with_audio_kind(part: Part, kind: AudioKind) -> Part:
    return replace(part, kind=kind) if isinstance(part, Media) and part.modality is Modality.AUDIO else part


def tidy_prompt(parts: Iterable[Part]) -> Parts:
    """Joins neighbouring text, trims the ends, and turns fenced blocks into code."""
    groups = [(is_text, list(group)) for is_text, group in groupby(parts, lambda p: isinstance(p, Text))]
    tidy: list[Part] = []
    for index, (is_text, group) in enumerate(groups):
        if not is_text:
            tidy += group
            continue
        text = "".join(part.text for part in group if isinstance(part, Text))
        text = text.lstrip() if index == 0 else text
        text = text.rstrip() if index == len(groups) - 1 else text
        if text.strip():
            tidy += split_code(text)
    return tuple(tidy)
