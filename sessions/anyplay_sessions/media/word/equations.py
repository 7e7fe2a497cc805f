"""Writes Word's equations on one line, as in (a+b)/2 or x^2."""

import re
from xml.etree.ElementTree import Element

from anyplay_sessions.media.word.package import value


def linear(element: Element) -> str:
    def part(name: str) -> str:
        return "".join(map(linear, element.iterfind(name)))

    def script(mark: str, name: str) -> str:
        return mark + _grouped(text) if (text := part(name)) else ""

    match element.tag:
        case "t":
            return element.text or ""
        case "del" | "moveFrom":
            return ""
        case "f":
            bar = "¦" if value(element, "fPr/type") == "noBar" else "/"
            return f"({_grouped(part('num'))}{bar}{_grouped(part('den'))})"
        case "sSup" | "sSub" | "sSubSup":
            return part("e") + script("_", "sub") + script("^", "sup")
        case "sPre":
            return f"{script('_', 'sub')}{script('^', 'sup')} {part('e')}"
        case "limLow" | "limUpp":
            return part("e") + script("_" if element.tag == "limLow" else "^", "lim")
        case "rad":
            return f"root({degree}, {part('e')})" if (degree := part("deg")) else f"√({part('e')})"
        case "nary":
            return f"{value(element, 'naryPr/chr', '∫')}{script('_', 'sub')}{script('^', 'sup')} {part('e')}"
        case "func":
            return f"{part('fName')} {_grouped(part('e'))}"
        case "d":
            inside = value(element, "dPr/sepChr", "|").join(map(linear, element.iterfind("e")))
            return value(element, "dPr/begChr", "(") + inside + value(element, "dPr/endChr", ")")
        case "acc":
            return _grouped(part("e")) + value(element, "accPr/chr", "\u0302")
        case "bar":
            return _grouped(part("e")) + ("\u0305" if value(element, "barPr/pos") == "top" else "\u0332")
        case "m" | "eqArr" | "oMathPara":
            return "; ".join(linear(row) for row in element if not row.tag.endswith("Pr"))
        case "mr":
            return ", ".join(map(linear, element.iterfind("e")))
    return _joined([(child.tag, linear(child)) for child in element])


def _joined(pieces: list[tuple[str, str]]) -> str:
    """A space ends a script, so that x^2 y is not read as x^(2y)."""
    text, after_script = "", False
    for tag, piece in pieces:
        if piece:
            text += f" {piece}" if after_script and piece[0].isalnum() else piece
            after_script = tag in ("sSup", "sSub", "sSubSup")
    return text


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"[\d.]+|.|\([^()]*\)", text) else f"({text})"
