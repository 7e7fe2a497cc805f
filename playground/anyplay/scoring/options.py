"""Reads a multiple-choice question's options, and which of them a reply commits to."""

import re
import unicodedata
from collections.abc import Mapping

_OPTION = re.compile(r"(?:^|(?<=\s))\(?([A-G])[.):：]\s*(.+?)(?=\s+\(?[A-G][.):：]|\n|$)")
_MARKUP = re.compile(r"\\(?:text\w*|math\w+)|[*_`$\"“”{}\[\]]")
# A capital A before a word in lower case is an article, unless that word goes on to speak of an option.
_BARE = r"(?:[B-G]|A(?! (?!(?:and|or|is|as|because|since)\b)[a-z]))"
_LETTER = rf"(?<![A-Za-z0-9'’-])\(?{_BARE}\)?(?![A-Za-z0-9'’+#-]|\.[A-Za-z]\.)"
_LETTERS = rf"(?:{_LETTER}(?:\s*(?:,\s*and|[,&+;和、]|and)\s*(?:(?i:option)\s+)?{_LETTER})*|[A-G]{{2,7}}\b)"
_CONCLUSION = re.compile(
    r"(?i:(?:\banswers?|\b(?:correct|right|best) (?:option|choice|one)s?|答案)"
    r"(?: (?:is|are|(?:would|must|should) be)|[是为])?|选择?"
    r"|\b(?:so|thus|hence|therefore|actually|rather|instead|choose|pick|select|go with|mean|it is|it['’]s))"
    rf"[\s:,]*(?i:(?:option|choice|letter)s? )?({_LETTERS})"
    rf"|({_LETTERS})(?i: (?:is|are) (?:the )?(?:correct|right|answer|best))"
)
_OPENING = re.compile(rf"\s*(?i:option )?({_LETTERS})(?:[.):,\n]|(?<=\))| [-–—]|\s*$| because)")
_ALTERNATIVE = re.compile(rf"[\s,]*(?:(?i:or)(?: (?i:maybe|perhaps|possibly))?|/|或)\s*{_LETTER}")
_DOUBT = re.compile(r"(?i)\b(?:no|not|never|neither|nor|none|cannot|wrong|incorrect|if|unless)\b|n['’]t|[?不]")
_RETRACTION = re.compile(r"(?i)\b(?:wait|actually|correction|sorry|second thought|mistake|wrong)\b")
_CLAUSE_END = re.compile(r"[.,;:!?\n。]")
_LONGEST = 4000  # of a longer reply, the end is read


def options_in(question: str) -> dict[str, str]:
    """The text of each option, by its letter."""
    return dict(reversed(_OPTION.findall(question)))


def stem_of(question: str) -> str:
    """The question without its options."""
    return _OPTION.split(question, maxsplit=1)[0]


def committed(reply: str, options: Mapping[str, str]) -> set[str] | None:
    """The letters that the reply settles on: none if it only guesses between some, and None if that cannot be told."""
    text = _MARKUP.sub("", unicodedata.normalize("NFKC", reply[-_LONGEST:]).replace("\\boxed", " answer: ")).strip()
    if re.fullmatch(r"[A-G\s,.;()-]*|\(?[a-g][.)]?", text):
        return _letters(text.upper())
    conclusions = [found for found in _CONCLUSION.finditer(text) if not _is_doubted(text, found)]
    if found := (conclusions[-1] if conclusions else _OPENING.match(text)):
        rest, letters = text[found.end() :], _letters(found[found.lastindex or 0])
        if _ALTERNATIVE.match(text, found.end(found.lastindex or 0)):
            return set()
        named = _named(_CLAUSE_END.split(rest.lstrip(" .:)-"))[0], options, whole=True)
        lists_more = not conclusions and options_in(rest).keys() - letters
        return None if lists_more or named - letters or _RETRACTION.search(rest) else letters
    if re.fullmatch(rf"\W*(?i:either )?{_LETTER}(?:,\s*{_LETTER})*(?:{_ALTERNATIVE.pattern})+\W*", text):
        return set()
    mentioned = _letters("".join(re.findall(_LETTER, text))) & (options.keys() or set("ABCDEFG"))
    if not mentioned and len(named := _named(text, options, whole=True)) == 1:
        return named
    mentioned |= _named(text, options, whole=False)
    return mentioned if len(mentioned) == 1 and not _DOUBT.search(text) else None


def _letters(text: str) -> set[str]:
    return set(re.findall("[A-G]", text))


def _is_doubted(text: str, found: re.Match[str]) -> bool:
    """Whether the clause around it is denied, supposed or asked."""
    before = _CLAUSE_END.split(text[: found.start()])[-1]
    after = re.match(r"\s*(?:\?|(?:is|are|can|does|would)\b[^.,;\n]{0,15})", text[found.end() :])
    return bool(_DOUBT.search(f"{before} {after[0] if after else ''}"))


def _named(text: str, options: Mapping[str, str], *, whole: bool) -> set[str]:
    """The options whose words are the text, or stand in it."""

    def words(some: str) -> str:
        found = re.findall(r"-?\d+(?:[.,]\d+)*|\w+", some.lower())
        return f" {' '.join(word for word in found if word not in ('a', 'an', 'the'))} "

    said, wordings = words(text), {letter: words(option) for letter, option in options.items()}
    found = {letter for letter, own in wordings.items() if own.strip() and (own == said if whole else own in said)}
    return {letter for letter in found if not any(wordings[letter] in wordings[other] for other in found - {letter})}
