"""Checks by program that the facts which the language model wrote still say what their statement says."""

import re
from collections.abc import Sequence

from num2words import num2words

from anyplay.scoring.judges.pictures.colours import DARK, LIGHT, colours_in, is_colour_word, names_for
from anyplay.scoring.judges.pictures.facts import OTHERS, Fact, number_in
from anyplay.scoring.judges.pictures.places import DIRECTIONS, directions_in, is_place

_DENIALS = ("no", "not", "none", "neither", "never", "nothing", "nobody")
_RULED_OUT = re.compile(rf"(?:\b(?:{'|'.join(_DENIALS)}|without|instead of)|n't)\b(.*?)(?=[,.;:!?]|\bbut\b|$)")
_LEADS_ON = (["of"], ["than"], ["the"])
_ORDINALS = {num2words(number, to="ordinal") for number in range(2, 10)}


def left_out(statement: str, facts: Sequence[Fact]) -> str:
    """A word that bears on the statement's truth and that the facts have lost or turned round, or nothing."""
    if any(fact.is_about_change for fact in facts):  # these also name what was, and deny in many ways
        return ""
    said: list[str] = re.findall(r"[a-z']+", statement.lower())
    kept = " ".join(name for fact in facts for name in fact.names).lower()
    for word in said:
        if is_colour_word(word) and word not in (DARK, LIGHT) and not names_for(word) & colours_in(kept):
            return word
        if (word in _DENIALS or word.endswith("n't")) and not any(map(_can_deny, facts)):
            return word
        if word in _ORDINALS and "from" in said and not any(fact.kind == "nth" for fact in facts):
            return word
    return _other_part(statement, facts) or next(filter(None, (_turned_round(said, fact) for fact in facts)), "")


def is_stated(fact: Fact, text: str) -> bool:
    """Whether the text has that fact's things, colour, place and number, and neither denies it nor turns it round."""
    said, last = re.findall(r"[a-z0-9']+", text.lower()), fact.names[-1]
    named = re.findall("[a-z]+", fact.names[0] if fact.kind == "at" else " ".join(fact.names))
    if not named or not all(_has_word(said, word) for word in named) or _turned_round(said, fact):
        return False
    if fact.kind == "at" and not (is_place(last) and directions_in(last) and not _other_part(text, [fact])):
        return False
    if fact.kind in ("at", *DIRECTIONS) and not directions_in(text):
        return False
    if fact.kind == "colour" and not names_for(last):
        return False
    if fact.number is not None and fact.number not in map(number_in, said):
        return False
    ruled_out = [word for found in _RULED_OUT.findall(text.lower()) for word in re.findall("[a-z]+", found)]
    return fact.denied or not any(_has_word(ruled_out, word) for word in named)


def has_denial(text: str) -> bool:
    return bool(_RULED_OUT.search(text.lower()))


def _has_word(said: Sequence[str], word: str) -> bool:
    """As it is, or with a plural's ending."""
    return any(each in (word, f"{word}s", f"{word}es", f"{word[:-1]}ies", f"{word[:-1]}ves") for each in said)


def _can_deny(fact: Fact) -> bool:
    return fact.denied or fact.kind in ("count", "empty") or fact.names[-1] == OTHERS


def _other_part(statement: str, facts: Sequence[Fact]) -> str:
    """The statement's part of the picture, or side to count from, where the facts name another."""
    start = re.search(r"from the (left|right|top|bottom)", statement.lower())
    if start and any(fact.kind == "nth" and fact.names[2] != start[1] for fact in facts):
        return start[1]
    if not all(fact.kind in ("at", "empty", "nth") for fact in facts):
        return ""
    named = directions_in(statement)
    kept = set(directions_in(" ".join(name for fact in facts for name in fact.names)).values())
    return "" if kept <= set(named.values()) else next((word for word in named if named[word] not in kept), "")


def _turned_round(said: Sequence[str], fact: Fact) -> str:
    """The statement's word for a relation, such as "left", where the fact has it the other way or of other things."""
    if fact.kind not in DIRECTIONS:
        return ""
    stems = [word.removesuffix("s") for word in said]
    nouns = [name.rpartition(" ")[2].removesuffix("s") for name in fact.names]
    if nouns[0] == nouns[1] or any(stems.count(noun) != 1 for noun in nouns):
        return ""
    (axis, sign), (thing, landmark) = DIRECTIONS[fact.kind], map(stems.index, nouns)
    ways = {place: DIRECTIONS[word][1] for place, word in enumerate(said) if DIRECTIONS.get(word, (None,))[0] == axis}
    if between := [place for place in ways if min(thing, landmark) < place < max(thing, landmark)]:
        meant = sign if thing < landmark else -sign
        return "" if any(ways[place] == meant for place in between) else said[between[0]]
    # A relation that comes after both things is to a third.
    later = [place for place in ways if place > max(thing, landmark) and said[place + 1 : place + 2] in _LEADS_ON]
    return said[later[0]] if later else ""
