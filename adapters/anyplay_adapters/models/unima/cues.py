"""Reads from an English request what needs no model: which earlier thing it means, and what it quotes."""

import re
from collections.abc import Sequence

from anyplay_adapters.models.unima.state import Artifact
from anyplay_adapters.models.unima.tools.scene import Scene
from anyplay_adapters.readers.excerpts import sentences, words
from anyplay_sessions.parts import Modality

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_NOUNS = {
    Modality.IMAGE: "picture|image|photo|drawing|chart|graph|plot|logo",
    Modality.AUDIO: "audio|recording|sound|speech|voice|song",
    Modality.VIDEO: "video|clip|animation|film|movie",
    Modality.DOCUMENT: "document|pdf|csv|table|spreadsheet|data|letter|report",
    Modality.CODE: "code|function|script|program|query",
    Modality.THREE_D: "mesh|model|3d",
}
_DEFINITE = r"\b(?:the|this|that|these|those|your|my|both|which) (?:\w+ )?"
_BACK = re.compile(
    r"\b(it|its|them|they|their|those|these|this|same|again|earlier|previous|above|attached|you (just|drew|made|said)|"
    r"(the|your|my) (\w+ )?(one|" + "|".join(_NOUNS.values()) + r")s?|that(?=\s*(\W|$|one|aloud|out|in|into|as|to)))\b",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""["“„«](.+?)["”“»]|(?<!\w)['‘](.+?)['’](?!\w)""", re.DOTALL)


def refers_back(text: str) -> bool:
    return bool(_BACK.search(_QUOTED.sub("", text)))


def quotations(text: str) -> list[str]:
    return [(double or single).strip() for double, single in _QUOTED.findall(text)]


def in_digits(text: str) -> str:
    return re.sub(rf"(?i)\b({'|'.join(_NUMBERS)})\b", lambda found: str(_NUMBERS.index(found[0].lower()) + 1), text)


def numbers(text: str) -> list[float]:
    return [float(found.replace(",", "")) for found in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)]


def ordinal(text: str) -> int | None:
    """The position that words such as "the second" name: from 0, and -1 for the last."""
    found = re.search(rf"(?i)\b(?:the|my|your) ({'|'.join(_ORDINALS)}|last|\d(?=st|nd|rd|th))", text)
    if not found:
        return None
    word = found[1].lower()
    return -1 if word == "last" else int(word) - 1 if word.isdigit() else _ORDINALS.index(word)


def modalities_named(text: str) -> list[Modality]:
    """The modalities of things that exist already, as in "the first picture"."""
    return [modality for modality, nouns in _NOUNS.items() if re.search(rf"(?i){_DEFINITE}({nouns})s?\b", text)]


def without_references(text: str) -> str:
    return re.sub(rf"(?i){_DEFINITE}({'|'.join(_NOUNS.values())})s?\b", "it", text)


def questions_in(text: str) -> str:
    """Only its questions, if it has any. The orders beside them would distract a reader."""
    return " ".join(sentence for sentence in sentences(text) if sentence.endswith("?")) or text


def referent(text: str, artifacts: Sequence[Artifact]) -> tuple[Artifact | None, int | None]:
    """The artifact meant, and the position of a thing within it if the text gives one.

    "The second one" counts the latest turn's artifacts, else the things in the latest scene, else all artifacts.
    """
    named = [each for each in artifacts if each.modality in modalities_named(text)]
    if not (candidates := named or list(artifacts)):
        return None, None
    latest = [each for each in candidates if (each.turn, each.own) == (candidates[-1].turn, candidates[-1].own)]
    asked, place = words(text), ordinal(text)
    best = max(reversed(candidates), key=lambda each: len(asked & _nouns_of(each)))
    if place is None:
        return best, None
    if not named and (asked & _nouns_of(best) or (len(latest) == 1 and _size(best) > max(place, 1))):
        return best, place
    alike = [each for each in candidates if each.modality is candidates[-1].modality]
    series = latest if len(latest) > max(place, 1) else alike
    return (series[place], None) if place < len(series) else (None, None)


def _nouns_of(artifact: Artifact) -> set[str]:
    """The names of what it shows. No colours, as in "make it blue" the colour is the one wanted."""
    if isinstance(artifact.content, Scene):
        return words(" ".join(thing.name for thing in artifact.content.things))
    return words(artifact.part.name.partition(".")[0]) if artifact.part and not artifact.own else set()


def _size(artifact: Artifact) -> int:
    return len(artifact.content.things) if isinstance(artifact.content, Scene) else 0
