"""Whether a text gives a computed result, in any language's way of writing numbers."""

import re
from decimal import Decimal

from anyplay_adapters.readers import numerals

_NUMBER = re.compile(r"(?:(?<![\w)])[-−–][$€£]?)?\d+(?:[.,'’ \u202f\xa0]\d{3}(?!\d))*(?:[.,]\d+)?")
_PRINTED = re.compile(r"(?:(?<!\w)-)?\d+(?:\.\d+)?(?:e[-+]?\d{1,3})?")
_SPELLED = range(21)  # these may be written as words
_LETTER = 3  # the length of a reply such as "(B)"


def _readings(written: str) -> list[Decimal]:
    """1,004 may be either of two numbers, and "3 120" one or two."""
    written = written.replace("–", "-").replace("−", "-")
    found = [values[0] for values in numerals.readings([written]).values() if values[0] is not None]
    plain = re.sub(r"[^-\d]", "", written)
    return [*(found or [Decimal(plain)]), *(Decimal(each) for each in written.split()[1:] if each.isdigit())]


def _rounds(stated: Decimal, exact: Decimal) -> bool:
    """Whether it is the exact figure, or its percentage, to as many places as it shows."""
    half = Decimal(5).scaleb(int(stated.as_tuple().exponent) - 1)
    return abs(stated - exact) <= half or (abs(exact) < 1 and abs(stated - 100 * exact) <= half)


def fault_in(answer: str, result: str, given: str) -> str:
    """`result` is what the code printed. Numbers that stand in `given` may be repeated."""
    computed = [Decimal(each) for each in _PRINTED.findall(result)]
    stated = {written: _readings(written) for written in _NUMBER.findall(answer)}
    founded = {
        written for written, values in stated.items() if any(_rounds(v, exact) for v in values for exact in computed)
    }
    if _PRINTED.fullmatch(result):
        needs_no_digits = not stated and (computed[0] in _SPELLED or 0 < len(answer) <= _LETTER)
        return "" if founded or needs_no_digits else f"The answer does not give the computed result, {result}."
    known = {value for written in _NUMBER.findall(given) for value in _readings(written)}
    for written, values in stated.items():
        if written not in founded and not any(value in known or value in _SPELLED for value in values):
            return f"The answer gives {written}, which was not computed."
    return ""
