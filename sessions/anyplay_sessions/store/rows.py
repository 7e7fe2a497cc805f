"""Converts between dialogue types and table rows."""

from typing import Any, TypeVar

import msgspec

_T = TypeVar("_T")
_JSON_COLUMNS = frozenset({"items", "labels", "marks", "notices", "parts", "setup", "timings", "trace"})


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def to_row(value: msgspec.Struct) -> dict[str, Any]:
    fields = msgspec.structs.asdict(value)
    return {name: to_json(item) if name in _JSON_COLUMNS else item for name, item in fields.items()}


def from_row(kind: type[_T], row: dict[str, Any]) -> _T:
    fields = {name: msgspec.json.decode(item) if name in _JSON_COLUMNS else item for name, item in row.items()}
    return msgspec.convert(fields, kind)
