"""The XML parts of a DOCX file, and its styles."""

import posixpath
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element


class Link(NamedTuple):
    kind: str
    target: str


class Package:
    """The XML parts, without their namespaces, which are all that sets Strict Open XML apart."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._names = archive, set(archive.namelist())
        main = next(link.target for link in self._links_of("").values() if link.kind == "officeDocument")
        self._links = self._links_of(main)
        self.document = self._parse(main)

    def part(self, key: str) -> Element:
        """What the document links to by this id or of this kind. Empty if there is none."""
        link = self._links.get(key) or next((link for link in self._links.values() if link.kind == key), None)
        return self._parse(link.target) if link and link.target in self._names else Element("absent")

    def _links_of(self, name: str) -> dict[str, Link]:
        folder, base = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{base}.rels")
        return {
            link.attrib["Id"]: Link(
                link.attrib["Type"].rpartition("/")[2],
                posixpath.normpath(posixpath.join(folder, unquote(link.attrib["Target"]))).lstrip("/"),
            )
            for link in (self._parse(listing) if listing in self._names else ())
        }

    def _parse(self, name: str) -> Element:
        root = ElementTree.fromstring(self._archive.read(name))
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
            element.attrib = {key.rpartition("}")[2]: text for key, text in element.items()}
        return root


def value(element: Element | None, path: str, default: str = "") -> str:
    """The `val` attribute at that path, in which Word keeps nearly every setting."""
    found = None if element is None else element.find(path)
    return default if found is None else found.get("val", default)


def is_on(switch: Element | None) -> bool:
    return switch is not None and switch.get("val") not in ("0", "false", "off")


class Styles:
    def __init__(self, part: Element) -> None:
        self._styles = {style.get("styleId"): style for style in part.iterfind("style")}

    def lineage(self, name: str) -> Iterator[Element]:
        """The style, and then those that it is based on."""
        seen = set()
        while name in self._styles and name not in seen:
            seen.add(name)
            yield self._styles[name]
            name = value(self._styles[name], "basedOn")

    def setting(self, element: Element, style: str, path: str) -> Element | None:
        """The element's own setting, or else its style's."""
        return next((found for each in (element, *self.lineage(style)) if (found := each.find(path)) is not None), None)
