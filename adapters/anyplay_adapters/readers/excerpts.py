"""Words that texts share, and the part of a long text that bears on a question."""

import re

_SMALL_WORDS = """a an and are as at be by can could did do does for from had has have how i in is it its me my of on or
please that the their them there these they this those to was we were what when where which who why will with would you
your"""
_STOP_WORDS = frozenset(_SMALL_WORDS.split())
_PIECE = 400
OMISSION = "[…]"


def words(text: str) -> set[str]:
    """The words that carry meaning, in lower case and without a plural's s."""
    found = re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", text.lower())
    return {word.removesuffix("s") if len(word) > 3 else word for word in found if word not in _STOP_WORDS}


def sentences(text: str) -> list[str]:
    found = re.split(r"(?<=[^\W\dA-Z][.!?])\s+|(?<=\d\d[.!?])\s+|(?<=[。！？])|\n+", text)
    return [piece.strip() for piece in found if piece.strip()]


def pieces(text: str, size: int) -> list[str]:
    """Stretches of at most `size` characters, cut at line ends or spaces where there are any."""
    found = re.findall(
        rf"(?s).{{1,{size}}}\Z|.{{{size // 2},{size - 1}}}\n|.{{{size // 2},{size - 1}}} |.{{1,{size}}}", text
    )
    return [piece for piece in found if piece.strip()]


def excerpt(text: str, question: str, budget: int) -> str:
    """The opening, and the stretches that share most words with the question, in their own order."""
    if len(text) <= budget:
        return text
    stretches, asked = pieces(text, min(_PIECE, budget)), words(question)
    ranked = sorted(range(len(stretches)), key=lambda index: -len(asked & words(stretches[index])))
    chosen = sorted(list(dict.fromkeys([ranked[0], 0, *ranked]))[: max(1, budget // _PIECE)])
    return "".join(stretches[at] + ("" if at + 1 in (*chosen, len(stretches)) else f" {OMISSION}\n") for at in chosen)
