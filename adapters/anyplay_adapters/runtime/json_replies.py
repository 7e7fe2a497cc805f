"""Replies in JSON: the schema that asks for one, and the reading of what comes."""

import json
import re
from typing import Any, TypeVar

import msgspec

from anyplay_adapters.protocol import ModelError
from anyplay_sessions.wording import shorten

_T = TypeVar("_T")
_LEFT_OUT = ("title", "description", "default", "discriminator", "pattern")  # few servers know Python's patterns
_OBJECT_START = re.compile(r'\{\s*"')


class Unreadable(ModelError):
    """A reply that is not in the form asked for. `raw` is what the model said."""

    def __init__(self, message: str, raw: str) -> None:
        super().__init__(message)
        self.raw = raw


def last_object(text: str) -> tuple[str, str, str]:
    """The text before the last whole JSON object, that object, and the text after it."""
    start = end = position = 0
    while found := _OBJECT_START.search(text, position):
        try:
            _, end = json.JSONDecoder().raw_decode(text, found.start())
            start, position = found.start(), end
        except (ValueError, RecursionError):
            position = found.end()
    return text[:start], text[start:end], text[end:]


def parsed(text: str, kind: type[_T], name: str) -> _T:
    """The reply as a value of `kind`. Servers that ignore a schema put words or a fence around the JSON."""
    try:
        return msgspec.json.decode(last_object(text)[1] or text, type=kind, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Unreadable(
            f"{name} did not answer in the form asked for ({error}): “{shorten(text, 80)}”", text
        ) from error


def schema_of(kind: type) -> dict[str, Any]:
    """The JSON schema of `kind`: closed, all fields required and no references, as servers' strict modes demand."""
    return _schema(kind, all_required=True)


def loose_schema_of(kind: type) -> dict[str, Any]:
    """The same, but a field with a default may be left out."""
    return _schema(kind, all_required=False)


def _schema(kind: type, *, all_required: bool) -> dict[str, Any]:
    whole = msgspec.json.schema(kind)

    def tidy(node: dict[str, Any]) -> dict[str, Any]:
        node = whole["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        node = {key: value for key, value in node.items() if key not in _LEFT_OUT}
        if isinstance(node.get("items"), dict):
            node["items"] = tidy(node["items"])
        node |= {key: [tidy(each) for each in node[key]] for key in ("anyOf", "prefixItems") if key in node}
        if fields := node.get("properties"):
            tidied = {key: tidy(field) for key, field in fields.items()}
            required = list(fields) if all_required else node["required"]
            node |= {"properties": tidied, "required": required, "additionalProperties": False}
        return node

    return tidy(whole)
