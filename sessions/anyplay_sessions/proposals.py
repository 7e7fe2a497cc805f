"""Proposes a turn's wanted outputs from the words of an English prompt. It counts only once the user accepts it."""

import re
from collections import Counter
from collections.abc import Mapping

from anyplay_sessions.dialogue import MAX_WANTED
from anyplay_sessions.parts import Modality

_NOUNS = {
    Modality.IMAGE: "image|picture|photo|photograph|drawing|illustration|painting|sketch|diagram|chart|logo|poster",
    Modality.AUDIO: "audio|sound|recording|voice|voice-?over|narration|song|melody|music|tune|jingle",
    Modality.VIDEO: "video|animation|movie|film",
    Modality.DOCUMENT: "document|pdf|spreadsheet|csv|docx|xlsx",
    Modality.CODE: "code|function|program|(?:python|shell|bash) script|sql query",
    Modality.THREE_D: "3-?d(?: model)?|mesh|point cloud",
}
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_LEAD = r"(?:(?:please|now|next|then|also|first|finally|(?:can|could|would|will) you)\s+)*"
_MAKES = re.compile(rf"{_LEAD}(?:generate|create|make|produce|show|give|write|compose|render|design|provide|build)\b")
_VERBS = {
    Modality.IMAGE: re.compile(rf"{_LEAD}(?:(?:re)?draw|paint|sketch|illustrate)\b"),
    Modality.AUDIO: re.compile(rf"{_LEAD}(?:sing|narrate|speak|pronounce|(?:say|read)\b.*\b(?:aloud|out loud))\b"),
    Modality.VIDEO: re.compile(rf"{_LEAD}animate\b"),
}
_CHANGES = re.compile(rf"{_LEAD}(?:make|turn|change|add|remove|replace|put|move|colou?r|edit|show|give|keep|erase)\b")
_TELLS = re.compile(rf"{_LEAD}(?:describe|explain|tell|list|count|name|summari[sz]e|translate|transcribe|answer)\b")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”')
_CLAUSE_END = re.compile(r"[.!?;:,\n]|\b(?:and|then)\b")
# What follows such a word is the subject or the source of the thing to make, and not that thing.
_OBJECT_END = re.compile(r"\b(?:of|for|from|about|in|on|with|that|which|where|to|showing)\b")
_EXISTING = re.compile(r"\b(?:the|this|these|your|my)\b")


def proposed_outputs(text: str, in_sight: Mapping[Modality, int]) -> dict[Modality, int] | None:
    """Empty for text only, and None where the words do not tell.

    `in_sight` is what an order such as "Make it blue" would change: the prompt's image, or the last turn's outputs.
    """
    clauses = [clause.strip() for clause in _CLAUSE_END.split(_QUOTED.sub("", text.lower()))]
    wanted, is_making = Counter[Modality](), False
    for clause in filter(None, clauses):
        implied = next((modality for modality, verb in _VERBS.items() if verb.match(clause)), None)
        goes_on = is_making and bool(re.match(rf"(?:an?|\d+|{'|'.join(_NUMBERS)})\b", clause))  # "… and a song"
        is_making = bool(implied or _MAKES.match(clause)) or goes_on
        named = _named(_OBJECT_END.split(clause)[0]) if is_making else None
        if named and implied in (None, named[0]):
            wanted[named[0]] = min(MAX_WANTED, wanted[named[0]] + named[1])
        elif implied:
            wanted[implied] = wanted[implied] or 1
    if wanted:
        return dict(wanted)
    if in_sight and any(map(_CHANGES.match, clauses)) and not any(map(_TELLS.match, clauses)):
        return dict.fromkeys(in_sight, 1)
    return {} if "?" in text or any(map(_TELLS.match, clauses)) else None


def _named(words: str) -> tuple[Modality, int] | None:
    """The new thing that the words name, and how many of it. Of two nouns the last counts, as in "a music video"."""
    found = [(match, kind) for kind, nouns in _NOUNS.items() for match in re.finditer(rf"\b(?:{nouns})(e?s)?\b", words)]
    if not found:
        return None
    match, modality = max(found, key=lambda each: each[0].start())
    before = words[: match.start()]
    if _EXISTING.search(before):
        return None
    numbers = [int(w) if w.isdecimal() else _NUMBERS.index(w) + 1 for w in before.split() if _is_number(w)]
    return modality, numbers[0] if numbers and (match[1] or "clips" in words or "files" in words) else 1


def _is_number(word: str) -> bool:
    return word in _NUMBERS or bool(re.fullmatch("[1-9][0-9]?", word))
