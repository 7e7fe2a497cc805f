"""Checks an adapter's options against their declaration."""

from typing import Any, TypeVar

import msgspec

from anyplay_adapters.protocol import ModelError

_T = TypeVar("_T", bound=msgspec.Struct)


def checked(options: dict[str, Any], kind: type[_T]) -> _T:
    try:
        return msgspec.convert(options, kind)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`")
        raise ModelError(f"An option of this model is wrong: {problem}. Correct it in config.toml.") from error
