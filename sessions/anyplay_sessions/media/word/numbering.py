"""The numbers and bullets of lists and headings, which Word counts out and does not store."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from anyplay_sessions.media.word.package import Styles, value

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5,
          "iv": 4, "i": 1}  # fmt: skip
_LARGEST_SPELLED = 4000


def spelled(number: int, form: str) -> str:
    """A number in one of Word's formats. Those of other scripts are given in digits."""
    if form in ("none", "bullet"):
        return ""
    if form == "decimalZero":
        return f"{number:02}"
    if not form.endswith(("Letter", "Roman")) or not 0 < number < _LARGEST_SPELLED:
        return str(number)
    if form.endswith("Letter"):
        rounds, letter = divmod(number - 1, 26)
        text = chr(ord("a") + letter) * (rounds + 1)
    else:
        text = ""
        for letters, worth in _ROMAN.items():
            times, number = divmod(number, worth)
            text += letters * times
    return text.upper() if form.startswith("upper") else text


class Numbering:
    """Counts the paragraphs that it is given, which must come in the document's order."""

    def __init__(self, part: Element, styles: Styles) -> None:
        self._styles = styles
        self._lists = {each.get("numId", ""): each for each in part.iterfind("num")}
        self._definitions = {each.get("abstractNumId", ""): each for each in part.iterfind("abstractNum")}
        self._by_style = {value(each, "styleLink"): each for each in self._definitions.values()}
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)  # lists with one definition count together
        self._begun: set[tuple[Element, int]] = set()

    def label(self, paragraph: Element) -> str:
        """What Word shows before the paragraph, indented by its level."""
        style = value(paragraph, "pPr/pStyle")
        own = self._lists.get(value(self._styles.setting(paragraph, style, "pPr/numPr/numId"), "."))
        if own is None or (definition := self._definitions.get(value(own, "abstractNumId"))) is None:
            return ""
        if linked := value(definition, "numStyleLink"):
            definition = self._by_style.get(linked, definition)
        levels = {int(each.get("ilvl", 0)): each for each in (*definition.iter("lvl"), *own.iter("lvl"))}
        of_style = next((at for at, each in levels.items() if style and value(each, "pStyle") == style), 0)
        depth = int(value(self._styles.setting(paragraph, style, "pPr/numPr/ilvl"), ".") or of_style)
        if depth not in levels:
            return ""
        counts = self._count(own, definition, levels, depth)

        def number(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            in_digits = levels[depth].find("isLgl") is not None
            return spelled(counts.get(at, 1), "decimal" if in_digits else value(levels.get(at), "numFmt"))

        if value(levels[depth], "numFmt") == "bullet":
            return "  " * depth + "• "
        text = re.sub(r"%(\d)", number, value(levels[depth], "lvlText"))
        return f"{'  ' * depth}{text} " if text else ""

    def _count(self, own: Element, definition: Element, levels: dict[int, Element], depth: int) -> dict[int, int]:
        counts = self._counts[definition]
        for at in list(counts):
            if at > depth and value(levels.get(at), "lvlRestart") != "0":
                del counts[at]
        if (own, depth) not in self._begun and value(own, f"lvlOverride[@ilvl='{depth}']/startOverride"):
            counts.pop(depth, None)
        self._begun.add((own, depth))
        if depth in counts:
            counts[depth] += 1
        for at in levels.keys() - counts.keys():
            if at <= depth:
                start = value(own, f"lvlOverride[@ilvl='{at}']/startOverride") or value(levels[at], "start", "0")
                counts[at] = int(start)
        return counts
