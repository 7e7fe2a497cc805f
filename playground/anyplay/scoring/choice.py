"""IMUG-Bench's multiple-choice score, as published and with its reading of joined letters corrected."""

import re
from collections.abc import Callable

_LONE_LETTER = re.compile(r"\b[A-G]\b")
_LETTERS_AND_SEPARATORS = re.compile(r"[A-G\s,.;-]+")

Reader = Callable[[str], set[str]]


def official_letters(text: str) -> set[str]:
    return set(_LONE_LETTER.findall(text))


def corrected_letters(text: str) -> set[str]:
    """The official rule finds no letter in ``AC``, although the benchmark asks for that very form."""
    return set(re.findall("[A-G]", text)) if _LETTERS_AND_SEPARATORS.fullmatch(text) else official_letters(text)


def format_weight(response: str) -> float:
    if not response:
        return 0.0
    if re.fullmatch("[A-G]+", response.strip()):
        return 1.0
    return 0.75 if _LETTERS_AND_SEPARATORS.fullmatch(response.strip()) else 0.5


def score(response: str, answer: str, letters: Reader = official_letters) -> float:
    chosen, right = letters(response), letters(answer)
    if not right:
        return 0.0
    return round(max(0.0, (len(chosen & right) - len(chosen - right)) / len(right)) * format_weight(response), 4)
