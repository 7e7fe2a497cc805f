"""Tells by program that two answers give different numbers or times. Small models let near ones pass."""

import re
from decimal import Decimal
from itertools import product

from num2words import num2words

from anyplay_adapters.readers.numerals import readings

_ORDINALS = {
    " ".join(re.findall(r"\d+|[a-z]+", num2words(number, to=form))): number
    for number in range(1, 22)
    for form in ("ordinal", "ordinal_num")
}
_ORDINAL = re.compile(rf"\b({'|'.join(_ORDINALS)})\b")
_CENTURIES = re.compile(rf".*{_ORDINAL.pattern}(?= centur)")  # with those before it, as in "13th and 14th"
_DECADE = re.compile(r"\b(\d{3}0) ?s\b")
_YEAR = re.compile(r"\b\d{3,4}\b(?! years)")


def differ(wanted: list[str], given: list[str]) -> bool:
    """Takes each answer's words, in lower case. False where it cannot be told."""
    return _has_other_numbers(wanted, given) or _has_other_period(" ".join(wanted), " ".join(given))


def _has_other_numbers(wanted: list[str], given: list[str]) -> bool:
    """Where the words differ too, they may be other units."""
    numbers = [[values for word in side if (values := _values(word))] for side in (wanted, given)]
    one, other = ({word for word in side if not _values(word)} for side in (wanted, given))
    if not all(numbers) or one != other:
        return False
    few, many = sorted(numbers, key=len)
    return not all(any(_is_rounding(*pair) for each in many for pair in product(own, each)) for own in few)


def _values(word: str) -> list[Decimal]:
    """Under each decimal mark that it may have."""
    return [value for values in readings([word.lstrip("0") or "0"]).values() for value in values if value is not None]


def _is_rounding(one: Decimal, other: Decimal) -> bool:
    coarse = max(int(one.as_tuple().exponent), int(other.as_tuple().exponent))
    return abs(one - other) < Decimal(10) ** coarse / 2


def _has_other_period(*answers: str) -> bool:
    """Whether one names a century or a decade, and all of its times lie before or after all of the other's."""
    periods = [_bounds(answer) for answer in answers]
    one, other = (own + list(map(int, _YEAR.findall(text))) for own, text in zip(periods, answers, strict=True))
    return any(periods) and bool(one and other) and (max(one) < min(other) or max(other) < min(one))


def _bounds(answer: str) -> list[int]:
    """The first and last year of each century and decade."""
    centuries = _CENTURIES.match(answer)
    ends = [100 * _ORDINALS[name] for name in _ORDINAL.findall(centuries[0])] if centuries else []
    starts = [int(year) for year in _DECADE.findall(answer)]
    # People put 1900 in either century, and mean by "the 1900s" either ten years or a hundred.
    return [*ends, *(end - 100 for end in ends), *starts, *(year + (9 if year % 100 else 99) for year in starts)]
