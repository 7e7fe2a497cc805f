"""Turns the bytes of a text file into text."""

import re

_TERMINAL_CODES = re.compile(rb"\x1b\[|\x1a\Z")  # a log's colours and DOS's end mark, which look like binary data
_CONTROL = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f]")
_SAMPLE_CHARACTERS = 65536
_PRIORS = {"cp1252": 1.5}  # with few accents the Latin code pages score alike, and this one is by far the commonest


def encoding_of(data: bytes, among: tuple[str, ...] | None = None) -> str | None:
    """Python's name for the encoding, or None if the bytes are not text. `among` narrows the choice."""
    import chardet  # slow to import

    sample = _TERMINAL_CODES.sub(b"", data)
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,  # DOS and Mac code pages are mostly false alarms
        include_encodings=among,
        max_bytes=len(sample) + 1,
        compat_names=False,
    )
    name = max(guesses, key=lambda guess: guess["confidence"] * _PRIORS.get(guess["encoding"] or "", 1))["encoding"]
    return "utf-8" if name == "ascii" else name  # the same text, and right for more of what follows a head


def doubts_about(data: bytes, encoding: str | None) -> list[str]:
    """A note unless the text is Unicode or reads as in Windows-1252: a lone £ or ø can pass for another script."""
    if not encoding or encoding.startswith("utf"):
        return []
    if data.decode(encoding, "replace") == data.decode("cp1252", "replace"):
        return []
    return [f"Its encoding was taken to be {encoding}. If letters look wrong, save it as UTF-8."]


def decode(data: bytes, *, whole: bool = True) -> str | None:
    """The text with plain line ends, or None if it is not text. A head may end in mid-character."""
    return decode_as(data, encoding_of(data), whole=whole)


def decode_as(data: bytes, encoding: str | None, *, whole: bool = True) -> str | None:
    """As `decode`, for a caller that already has the result of `encoding_of`."""
    if encoding is None:
        return None
    try:
        text = data.decode(encoding, "strict" if whole else "replace")
    except UnicodeError:
        return None
    if _CONTROL.search(text, 0, _SAMPLE_CHARACTERS):
        return None
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")
