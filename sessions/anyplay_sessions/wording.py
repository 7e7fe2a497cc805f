"""Small helpers for messages."""

from collections.abc import Iterable, Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object], conjunction: str = "and") -> str:
    words = [str(item) for item in items]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Such as "page 2" or "pages 2 and 5", and nothing for no numbers."""
    return f"{noun}{'s' if len(numbers) > 1 else ''} {listed(numbers)}" if numbers else ""


def file_size(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.{1 if size < 10 * scale else 0}f} {unit}"
    return count(int(size), "byte")


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def shorten(text: str, length: int) -> str:
    line = " ".join(text[: length * 20].split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def encodable(text: str) -> str:
    """Replaces lone surrogates, which neither SQLite nor UTF-8 can hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def visible(text: str) -> str:
    """Spells out the characters that could hide or reorder text."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
