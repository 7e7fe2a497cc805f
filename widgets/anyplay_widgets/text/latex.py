"""LaTeX to SVG through ziamath, checked so that nothing written is left out of the drawing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import ziamath
from PySide6.QtGui import QColor, QFont, QFontMetricsF
from ziafont.fonttypes import BBox
from ziamath.drawable import Glyph
from ziamath.nodes import Mnode
from ziamath.tex import tex2mml
from ziamath.zmath import denamespace, loadedfonts

ziamath.config.svg2 = False  # Qt draws no glyphs from SVG 2

_TEXT = re.compile(r"\\(text(?:rm|bf|it|sf|tt|normal)?|[mh]box)\s*\{((?:\\.|[^\\{}])*)\}")
# What ziamath lacks or misreads, put as something that it sets.
_REWRITES = [
    (r"\\(?:label\{[^{}]*\}|nonumber\b|notag\b)", ""),
    (r"\\tag\*?\{([^{}]*)\}", r"\\qquad\\text{(\1)}"),
    (r"\\(?:begin|end)\{(?:equation|displaymath|math)\*?\}", ""),
    (r"\\(begin|end)\{(?:align|aligned|split|eqnarray|flalign)\*?\}", r"\\\1{align*}"),
    (r"\\(begin|end)\{(?:gather|gathered|multline)\*?\}", r"\\\1{matrix}"),
    (r"\\(begin|end)\{dcases\}", r"\\\1{cases}"),
    (r"\\color(?=\{[^{}]*\}\{)", r"\\textcolor"),
    (r"(?<!\\)%", r"\\%"),  # a model means per cent, and no comment
]
_ENVIRONMENTS = re.compile(r"align\*|array|subarray|cases|(?:small|[pbBvV])?matrix\*?")
# Commands, with those of their arguments that say how to draw and not what.
_NOT_DRAWN = re.compile(
    r"""
      \\begin\{(?:sub)?array\}\s*\{[^{}]*\}
    | \\(?:begin|end|color|textcolor|colorbox|[hv]space\*?|[hv]?phantom)\s*\{[^{}]*\}
    | \\\\\s*\[[-\d.]+\s*[a-z]{2}\]
    | \\(?:[a-zA-Z]+|.)
    | &\#\d+;
    """,
    re.VERBOSE | re.DOTALL,
)
_MEASURED_AT = 100  # pixels, since a font's size is a whole number of them


def to_svg(source: str, display: bool, pixels: float, colour: str) -> str | None:
    """None if the formula is malformed, has an unknown command, or would be drawn without one of its letters."""
    source = _rewritten(source)
    if not all(map(_ENVIRONMENTS.fullmatch, re.findall(r"\\begin\{(.*?)\}", source))):
        return None
    try:
        tree = denamespace(ElementTree.fromstring(tex2mml(source, inline=not display)))
        if any(re.search(r"\\\S", text) for text in tree.itertext()):
            return None
        _hand_other_scripts_to_qt(tree)
        _set_colours(tree, QColor(colour))
        formula = ziamath.Math(tree, size=pixels)
        drawing: str = formula.svg()
    except Exception:  # it answers bad input with every kind of exception
        return None
    if _letters(_NOT_DRAWN.sub("", source)) - _letters("".join(_drawn(formula.node))):
        return None
    return None if "<image" in drawing else drawing  # SVG can show local files


def _rewritten(source: str) -> str:
    for pattern, replacement in _REWRITES:
        source = re.sub(pattern, replacement, source)
    return _TEXT.sub(_plain_text, source)


def _plain_text(found: re.Match[str]) -> str:
    """The converter copies a text into its XML as it stands, escapes and inner formulas included."""
    command = found[1] if found[1] in ("textbf", "textit", "textsf", "texttt") else "text"
    pieces = re.split(r"(?<!\\)\$(.+?)\$", found[2])
    for index in range(0, len(pieces), 2):
        text = re.sub(r"\\[ ,;:]|[~\n]", " ", pieces[index])
        text = re.sub(r"\\([%$&#_{}])|([<>&])", lambda sign: f"&#{ord(sign[1] or sign[2])};", text)
        pieces[index] = f"\\{command}{{{text}}}" if text else "{}"
    return "".join(pieces)


def _letters(text: str) -> Counter[str]:
    """The letters and digits, whatever their style: a double-struck R counts as R."""
    return Counter(filter(str.isalnum, unicodedata.normalize("NFKD", text)))


def _drawn(node: Any) -> Iterator[str]:
    if isinstance(node, Glyph):
        yield node.char
    elif isinstance(node, _SystemText):
        yield node.element.text
    for child in getattr(node, "nodes", ()):
        yield from _drawn(child)


def _set_colours(tree: ElementTree.Element, ink: QColor) -> None:
    """A colour keeps its hue, and gets a lightness that can be read on the theme's background."""
    for element in tree.iter():
        element.attrib.pop("mathbackground", None)
        if "mathcolor" in element.attrib:
            hue = QColor(element.attrib["mathcolor"]).hslHue()
            readable = ink if hue < 0 else QColor.fromHsl(hue, 200, 175 if ink.lightness() > 127 else 95)
            element.set("mathcolor", readable.name())
    tree.set("mathcolor", ink.name())


def _hand_other_scripts_to_qt(tree: ElementTree.Element) -> None:
    """Marks what the maths font has no glyphs for. Neighbours are joined, so that a word is shaped as one."""
    font = loadedfonts["default"]
    for parent in list(tree.iter()):
        previous = None
        for element in list(parent):
            if all(map(font.glyphindex, (element.text or "").strip())):
                previous = None
            elif previous is not None and parent.tag in ("mrow", "mtd"):
                previous.text = f"{previous.text}{element.text}"
                parent.remove(element)
            else:
                element.tag, previous = "systemtext", element


class _SystemText(Mnode, tag="systemtext"):  # type: ignore[misc, call-arg]
    """A node of ziamath's layout that Qt measures and draws, with whichever installed font has the characters."""

    def __init__(self, element: ElementTree.Element, parent: Any, **options: Any) -> None:
        super().__init__(element, parent, **options)
        self._font = QFont()
        self._font.setPixelSize(_MEASURED_AT)
        self._font.setBold(self.style.mathvariant.bold)
        self._pixels = self.glyphsize * 0.87  # the maths font's letters are small for their size
        width = QFontMetricsF(self._font).horizontalAdvance(element.text or "") * self._pixels / _MEASURED_AT
        self.bbox = BBox(0, width, -0.3 * self._pixels, self._pixels)

    def draw(self, x: float, y: float, svg: ElementTree.Element) -> tuple[float, float]:
        look = {
            "transform": f"translate({x} {y}) scale({self._pixels / _MEASURED_AT})",
            "font-family": self._font.family(),
            "font-size": str(_MEASURED_AT),
            "font-weight": "bold" if self._font.bold() else "normal",
            "fill": self.style.mathcolor,
        }
        ElementTree.SubElement(svg, "text", look).text = self.element.text
        return x + self.bbox.xmax, y
