"""Reads a multiple-choice question's options, and by rule which of them a reply commits to."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache

_OPTION = re.compile(r"(?:^|(?<=\s))\(?([A-G])[.):：]\s*(.+?)(?=\s+\(?[A-G][.):：]|\n|$)")
_BOX = re.compile(r"\\boxed|<answer>")
_MARKUP = re.compile(r"\\(?:text\w*|math\w+)|</answer>|[*_`$\"“”{}\[\]]|(?<!\w)'|'(?!\w)")
# An A that opens a clause is an article, unless the next word goes on to speak of an option.
_BARE = r"(?:[B-G]|(?<=[a-z] )A|A(?! (?!(?:and|or|is|as|because|since)\b)[a-z]))"
_LETTER = rf"(?<![A-Za-z0-9'’°-])\(?{_BARE}\)?(?![A-Za-z0-9'’+#-]|\.[A-Za-z]\.| ?=)"
_LETTERS = rf"(?:{_LETTER}(?:\s*(?:,\s*and|[,&+;和、]|and)\s*(?:(?i:option)\s+)?{_LETTER})*+|[A-G]{{2,7}}\b)"
_LEAD_IN = r"[\s:,]*(?i:(?:option|choice|letter)s? )?"
_CONCLUSION = re.compile(
    r"(?i:(?:(?<![\w,] )answers?|\banswers?(?=:| (?:is|are|would|must|should))"
    r"|\b(?:correct|right|best|closest) (?:option|choice|one|guess)s?|答案)"
    rf"(?: (?:is|are|(?:would|must|should) be)|[是为])?|选择?){_LEAD_IN}(?P<answer>{_LETTERS})"
    r"|(?i:\b(?:so|thus|hence|therefore|actually|rather|instead|choose|pick|select|go(?:ing)? with|mean|is|are)|['’]s)"
    rf"{_LEAD_IN}(?P<hint>{_LETTERS})(?! (?:is|are|would|could|might|may|has)\b)"
    rf"|(?P<subject>{_LETTERS})(?i:,? (?:is|are) (?:the )?(?:correct|right|answer|best)\b(?! [a-z]+ (?:the|to|of)\b))"
)
_OPENING = re.compile(rf"\s*(?i:option )?(?P<opening>{_LETTERS})(?:[.):,\n]|(?<=\))| [-–—]|\s*$| because)")
_ALTERNATIVE = re.compile(rf"[\s,]*(?:(?i:or)(?: (?i:maybe|perhaps|possibly))?|/|或)\s*{_LETTER}")
_DOUBT = re.compile(
    r"(?i)\b(?:no|not|never|neither|nor|none|cannot|wrong|incorrect|if|unless|except|exclude)\b|n['’]t|[?不]"
)
_SUPPOSITION = re.compile(r"(?i)\W*(?:if|unless|otherwise)\b")
_RETRACTION = re.compile(r"(?i)\b(?:wait|actually|correction|sorry|second thought|mistake|wrong)\b")
_CLAUSE_END, _SENTENCE_END = re.compile(r"[.,;:!?\n。]"), re.compile(r"[.!?](?:\s|$)|[\n。]")
_LONGEST = 4000  # of a longer reply, the end is read


def options_in(question: str) -> dict[str, str]:
    """The text of each option, by its letter."""
    return dict(reversed(_OPTION.findall(question)))


def stem_of(question: str) -> str:
    """The question without its options."""
    return _OPTION.split(question, maxsplit=1)[0]


def committed(reply: str, options: Mapping[str, str]) -> set[str] | None:
    """The letters that the reply settles on: none if it only guesses between some, and None if that cannot be told."""
    text = _MARKUP.sub("", _BOX.sub(" answer: ", unicodedata.normalize("NFKC", reply[-_LONGEST:]))).strip()
    if re.fullmatch(r"[A-G\s,.;()-]*|\(?[a-g][.)]?", text):
        return _letters(text.upper())
    if re.fullmatch(rf"\W*(?i:either )?{_LETTER}(?:,\s*{_LETTER})*(?:{_ALTERNATIVE.pattern})+\W*", text):
        return set()
    conclusions = [found for found in _CONCLUSION.finditer(text) if not _is_doubted(text, found)]
    if found := (conclusions[-1] if conclusions else _OPENING.match(text)):
        return _stated(text, found, conclusions, options)
    return _only_one_named(text, options)


def _stated(
    text: str, found: re.Match[str], conclusions: Sequence[re.Match[str]], options: Mapping[str, str]
) -> set[str] | None:
    """The letters of the last conclusion or of the opening, unless the words around put them in doubt."""
    kind = found.lastgroup or ""
    rest, letters = text[found.end(kind) :], _letters(found[kind])
    if _ALTERNATIVE.match(rest):
        return set()
    if _RETRACTION.search(rest):
        return None
    if _named(_CLAUSE_END.split(rest.lstrip(" .:)-"))[0], options, whole=True) - letters:
        return None  # a letter with another option's words
    if kind == "answer" or (kind == "opening" and re.match(r"[.)]?[ \t]*\n\s*\n", rest)):
        return letters
    # Anything less plain may be one step of a walk through the options.
    steps = [_letters(each["hint"] or each["subject"] or "") for each in conclusions]
    later = _mentioned(rest) | (_named(rest, options, whole=False) if kind == "hint" else set())
    return letters if all(named in (set(), letters) for named in (*steps, later)) else None


def _only_one_named(text: str, options: Mapping[str, str]) -> set[str] | None:
    """The one option that a reply speaks of, by its letter or its words, with no sign of doubt."""
    mentioned = _mentioned(text) & (options.keys() or set("ABCDEFG"))
    if not mentioned and len(named := _named(text, options, whole=True)) == 1:
        return named
    mentioned |= _named(text, options, whole=False)
    is_broken_off = "\n" in text and bool(re.search(r" [a-z]+ [a-z]+$", text))
    return mentioned if len(mentioned) == 1 and not (is_broken_off or _DOUBT.search(text) or " but " in text) else None


def speaks_of(reply: str, options: Mapping[str, str]) -> bool:
    """Whether the reply has any option's letter, or any of its words."""
    said = set(_words(reply))
    has_letter = bool(re.search(rf"(?<![A-Za-z])[{''.join(options)}](?![A-Za-z])| [a-g]\W*$", reply))
    return has_letter or any(said & set(_words(option)) for option in options.values())


def _mentioned(text: str) -> set[str]:
    return _letters("".join(re.findall(_LETTER, text)))


def _letters(text: str) -> set[str]:
    return set(re.findall("[A-G]", text))


def _is_doubted(text: str, found: re.Match[str]) -> bool:
    """Whether the clause around it is denied, supposed or asked."""
    sentence = _SENTENCE_END.split(text[: found.start()])[-1]
    after = re.match(r"\s*(?:\?|(?:is|are|can|does|would)\b[^.,;\n]{0,15})", text[found.end() :])
    clause = f"{_CLAUSE_END.split(sentence)[-1]} {after[0] if after else ''}"
    return bool(_SUPPOSITION.match(sentence) or _DOUBT.search(clause))


def _named(text: str, options: Mapping[str, str], *, whole: bool) -> set[str]:
    """The options whose words are the text, or stand in it."""
    said = f" {' '.join(_words(text))} "
    wordings = {letter: f" {' '.join(_words(option))} " for letter, option in options.items()}
    found = {letter for letter, own in wordings.items() if own.strip() and (own == said if whole else own in said)}
    return {letter for letter in found if not any(wordings[letter] in wordings[other] for other in found - {letter})}


def _words(text: str) -> list[str]:
    found = re.findall(r"-?\d+(?:[.,/]\d+)*|[a-z]+ty-[a-z]+|\w+", text.lower())
    return [str(spelled_numbers().get(word, word)) for word in found if word not in ("a", "an", "the")]


@cache
def spelled_numbers() -> Mapping[str, int]:
    """Zero to twenty, by their English words."""
    from num2words import num2words  # this module is imported at every start

    return {num2words(number): number for number in range(21)}
