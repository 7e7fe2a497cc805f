"""Compares amounts, times of day and dates. The language model writes each in a fixed form, and a program decides."""

import asyncio
import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache
from math import prod

import pint

from anyplay.scoring.judges.figures import figures_in, in_plain_figures, is_in_words, numerals
from anyplay.scoring.judges.texts import quoted, tokens, written
from anyplay_adapters.runtime.calls import FewShotPrompt, ModelCaller

_NUMBER = r"[0-9]{1,15}(\.[0-9]{1,9})?"
_BARE = re.compile(rf"-?{_NUMBER}(/[1-9][0-9]{{0,5}})?")
_CLOCK = r"clock ([0-9]{1,2}):([0-9]{2})( am| pm)?"
_DATE = r"date ([0-9]{4}|\?)-([0-9]{2}|\?)-([0-9]{2}|\?)"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A date whose day and month could be exchanged, a comma that may be a decimal mark, and a code such as 007.
_AMBIGUOUS = re.compile(r"\b\d\d?[/.-]\d\d?[/.-]\d\d|\d,(?!\d{3}\b)\d|^0\d+\.?$")
_TWO_CURRENCIES = re.compile("[A-Z]{3} [A-Z]{3}")
_NEAR, _SAME = 0.05, 0.01  # shares by which a rounded amount may be off: to be worth a question, and to pass
_LONGEST = 100  # characters

_ANSWERS = (
    ("How long is the film?", "It runs for an hour and a quarter.", "1 hour + 1/4 hour"),
    ("How heavy is the sack?", "12,500 g", "12500 gram"),
    ("Who lives there?", "two old sisters", "none"),
    ("How many chairs are there?", "three dozen chairs", "3 * 12"),
    ("How many buns did he bake?", "two and a half dozen", "2.5 * 12"),
    ("When does it open?", "ten past eight at night", "clock 8:10 pm"),
    ("What did the barn cost?", "€6.5 million", "6.5 * 1000000 EUR"),
    ("When was it signed?", "on the 2nd of August 1931", "date 1931-08-02"),
    ("How much is left?", "three tenths of it", "3/10"),
    ("How cold was it?", "minus four degrees Fahrenheit", "-4 degF"),
    ("Which film did she see?", "Apollo 13", "none"),
    ("How tall is he?", "5 ft 11", "5 foot + 11 inch"),
    ("What is 19 over 4?", "4 3/4", "4 + 3/4"),
    ("How long was the walk?", "3 days and 6 hours", "3 day + 6 hour"),
    ("How many are left?", "half a hundred", "1/2 * 100"),
    ("How many came?", "more than 300", "none"),
    ("When is the bus due?", "06:20", "clock 06:20"),
    ("How many voted for it?", "about 62%", "62 percent"),
    ("How old are the pupils?", "between eleven and 14", "11 .. 14"),
    ("What is the toll?", "forty cents", "0.40 USD"),
    ("When is her birthday?", "Oct 9", "date ?-10-09"),
    ("How fast was it going?", "88 km/h", "88 kilometer/hour"),
    ("When does the shift end?", "five to three", "clock 2:55"),
    ("What is the total?", "two thousand and sixty", "2060"),
    ("What is in the tin?", "500 g of red lentils", "none"),
    ("How much does the jug hold?", "two thirds of a litre", "2/3 liter"),
    ("When did it close?", "in May 2003", "date 2003-05-?"),
    ("How large is the file?", "The size is 640 kB.", "640 kB"),
    ("When was it built?", "1911 to 1914", "1911 .. 1914"),
    ("Where did she finish?", "in twelfth place", "12"),
)
_FORM = FewShotPrompt(
    "Rewrite each answer in a fixed form, if it is just an amount, a range, a time of day or a date. Keep its own "
    "numbers and units: never convert or correct it. Write none if it is anything else, or says more than that.",
    [(quoted(question=question, answer=answer), f'"{form}"') for question, answer, form in _ANSWERS],
)


@dataclass(frozen=True)
class _Term:
    value: float
    step: float  # what its last digit stands for; 0 for a fraction
    unit: str


def grammar(text: str = "") -> str:
    """The forms that the text may take. Where all its numbers are figures, no others may be written."""
    number, factor, hour = _NUMBER, _NUMBER, "[0-9]{1,2}"
    if (figures := figures_in(text)) and not is_in_words(text):
        number, factor = f"({'|'.join(map(re.escape, figures))})", "1(000){1,4}"  # as for "5k" or "3bn"
        hour = figures[0] if re.fullmatch(hour, figures[0]) else hour
    term = rf"-?{number}(/[1-9][0-9]{{0,5}})?( \* {factor})?( [A-Za-z][A-Za-z_/]{{0,24}})?"
    amount = rf"{term}( \+ {term}){{0,2}}"
    return rf"^(none|clock {hour}:[0-9]{{2}}( am| pm)?|{_DATE}|{amount}( \.\. {amount})?)$"


async def agree(models: ModelCaller, question: str, reference: str, answer: str) -> bool | None:
    """None where either is no quantity, or where a program cannot tell."""
    reference, answer = in_plain_figures(reference), in_plain_figures(answer)
    if tokens(reference) == tokens(answer):
        return True
    wanted, given = set(tokens(reference)), set(tokens(answer))
    if not (numerals(wanted) and numerals(given)) or (wanted <= given and not numerals(given - wanted)):
        return None
    if not (one := await _form(models, question, reference)) or not (other := await _form(models, question, answer)):
        return None
    return await asyncio.to_thread(compare, one, other)


async def _form(models: ModelCaller, question: str, text: str) -> str:
    """Empty if the text is no quantity, or the model has miswritten it."""
    if len(text) > _LONGEST or _AMBIGUOUS.search(text):
        return ""
    if _BARE.fullmatch(bare := text.strip().removesuffix(".")):
        return bare
    form = await written(models, _FORM, quoted(question=question, answer=text), {"pattern": grammar(text)}, 60)
    return form if form != "none" and is_faithful(text, form) else ""


def is_faithful(text: str, form: str) -> bool:
    """Whether the form keeps every figure of the text, and guesses nothing, such as a month for "late 1968"."""
    own, written_out = figures_in(text), figures_in(form)
    if not set(map(Decimal, own)) - {0} <= set(map(Decimal, written_out)):
        return False
    if re.search(r"\d:\d", text):  # which may also be a ratio, or a length of time in either of two units
        return form.startswith("clock")
    if re.search(r"(?<![/\d])\d+( \w+|) \+ \d+\1$", form):  # "2 pounds 50" is no sum of pounds
        return False
    if form.startswith("date"):
        in_words = [word for word in tokens(text) if (word.isalpha() and numerals({word})) or word[:3] in _MONTHS]
        return len(written_out) <= len(own) + len(in_words)
    return True


def compare(wanted: str, given: str) -> bool | None:
    """Takes two forms that `grammar` allows."""
    if (one := re.fullmatch(_CLOCK, wanted)) and (other := re.fullmatch(_CLOCK, given)):
        return bool(_minutes(one) & _minutes(other))
    if (one := re.fullmatch(_DATE, wanted)) and (other := re.fullmatch(_DATE, given)):
        pairs = list(zip(one.groups(), other.groups(), strict=True))
        if any(own != theirs and "?" not in (own, theirs) for own, theirs in pairs):
            return False
        return True if all(own in (theirs, "?") for own, theirs in pairs) else None
    ends = [form.split(" .. ") for form in (wanted, given)]
    if wanted[0].isalpha() or given[0].isalpha() or len(ends[0]) != len(ends[1]):
        return None
    verdicts = {_same_amount(*pair) for pair in zip(*map(_amounts, ends), strict=True)}
    return False if False in verdicts else None if None in verdicts else True


def _minutes(clock: re.Match[str]) -> set[int]:
    """The minutes after midnight that it may mean."""
    hour, minute, half = clock.groups()
    early = int(hour) % 12 * 60 + int(minute)
    if half:
        return {early + (720 if half == " pm" else 0)}
    return {early, early + 720} if 0 < int(hour) <= 12 and hour[0] != "0" else {int(hour) % 24 * 60 + int(minute)}


def _amounts(ends: list[str]) -> list[list[_Term]]:
    """The terms of each end. A range often names its unit only once."""
    last = _term(ends[-1].split(" + ")[-1], "").unit if len(ends) > 1 else ""
    return [[_term(term, last) for term in end.split(" + ")] for end in ends]


def _term(written_term: str, usual_unit: str) -> _Term:
    pieces = written_term.replace(" *", "").split()
    unit = pieces.pop() if pieces[-1][0].isalpha() else usual_unit
    factors = [Fraction(top) / int(bottom or 1) for top, _, bottom in (piece.partition("/") for piece in pieces)]
    step = 0 if "/" in pieces[0] else Fraction(10) ** int(Decimal(pieces[0]).normalize().as_tuple().exponent)
    return _Term(float(prod(factors)), float(step * prod(factors[1:])), unit)


def _same_amount(wanted: list[_Term], given: list[_Term]) -> bool | None:
    unit, other_unit = wanted[0].unit, given[0].unit
    if bool(unit) != bool(other_unit) and ("percent" not in (unit, other_unit) or wanted[0].value == given[0].value):
        return None  # the question may name the unit
    if unit != other_unit and _TWO_CURRENCIES.fullmatch(f"{unit} {other_unit}") and wanted[0].value == given[0].value:
        return False
    try:
        one, other = (sum(_converted(term.value, term.unit, unit) for term in terms) for terms in (wanted, given))
        step = max(
            abs(_converted(last.step, last.unit, unit) - _converted(0, last.unit, unit))
            for last in (wanted[-1], given[-1])
        )
    except (pint.PintError, ValueError, SyntaxError, AssertionError, TypeError):  # as its parser may raise
        return None
    gap, size = abs(one - other), max(abs(one), abs(other))
    if gap <= 1e-9 * size:
        return True
    if gap > step / 2 or gap > _NEAR * size:
        return None if unit and gap <= _SAME * size else False  # two measurements of one thing seldom agree fully
    is_converted = unit != other_unit or not wanted[-1].step or not given[-1].step
    return True if is_converted and gap <= _SAME * size else None


def _converted(value: float, unit: str, target: str) -> float:
    """Any two amounts in one unit can be compared, also if it is a currency."""
    return value if unit == target else float(_units().Quantity(value, unit).to(target).magnitude)


@cache
def _units() -> "pint.UnitRegistry[float]":
    return pint.UnitRegistry()
