"""Finds the numbers in an answer, and writes out those that a program can read."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal

from num2words import num2words
from text_to_num import text2num

from anyplay.scoring.judges.texts import tokens

_NUMBERS = (*range(20), *range(20, 101, 10), 10**3, 10**6, 10**9)
_CARDINALS, _ORDINALS = (
    {num2words(number, to=form).split()[-1] for number in _NUMBERS} for form in ("cardinal", "ordinal")
)
_NUMBER_WORDS = _CARDINALS | _ORDINALS | {"half", "quarter", "dozen"}
_AFTER_FIGURES = {"second", "thousand", "million", "billion"}  # where they are no number of their own
_CARDINAL = f"(?:{'|'.join(sorted(_CARDINALS))})\\b"
_SPELLED = re.compile(rf"(?i)\b{_CARDINAL}(?:(?:[ -]|(?<=[dn]) and ){_CARDINAL})*")
_FIGURE = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?")
_POWER = re.compile(r"\b(\d+(?:\.\d+)?)(?: ?[x×*·] ?10\^|[eE])([-+]?\d\d?)\b")


def figures_in(text: str) -> list[str]:
    return [figure.replace(",", "") for figure in _FIGURE.findall(text)]


def numerals(said: set[str]) -> set[str]:
    """Those of the tokens that are numbers, in figures or in words."""
    return {word for word in said if word.removesuffix("s") in _NUMBER_WORDS or word.lstrip("-")[:1].isdigit()}


def is_in_words(text: str) -> bool:
    """Whether it has a number in words, which a language model may misread."""
    spelled = {word.removesuffix("s") for word in numerals(set(tokens(text))) if word.isalpha()}
    return bool(spelled - _AFTER_FIGURES if figures_in(text) else spelled)


def in_plain_figures(text: str) -> str:
    """With signs such as ¼, powers of ten and a lone number in words written out."""
    spaced = re.sub("(?=[¼-¾⅐-⅞])", " ", re.sub("(?<=10)(?=[⁻⁰¹²³⁴-⁹])", "^", text))
    plain = unicodedata.normalize("NFKC", spaced).replace("\N{FRACTION SLASH}", "/").replace("\N{MINUS SIGN}", "-")
    plain = _POWER.sub(lambda found: f"{Decimal(found[1]).scaleb(int(found[2])):f}", plain).strip()
    # Beside other numbers it may be a part of a time or a fraction: "ten past eight", "two fifths".
    if (found := _SPELLED.search(plain)) and not numerals(set(tokens(plain.replace(found[0], "", 1))) - {"seconds"}):
        with suppress(ValueError):  # as for "nineteen eighty-four"
            return plain.replace(found[0], str(text2num(found[0].lower(), "en")), 1)
    return plain
