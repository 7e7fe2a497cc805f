"""Where the library is, and the settings in its config.toml."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import platformdirs

from anyplay_sessions.errors import BadInput, StorageError
from anyplay_sessions.media import text_files

MAX_JOBS = 256


class Captioners(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The table `scoring`: the models that put outputs into words for the judge."""

    vision: str = "smolvlm"
    hearing: str = "whisper:openai/whisper-base"


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    default_model: str = "unima"
    models: dict[str, dict[str, Any]] = {}
    judge: str = "local"
    judge_timeout: Annotated[float, msgspec.Meta(gt=0)] = 300
    judge_max_tokens: Annotated[int, msgspec.Meta(gt=0)] = 4096
    jobs: Annotated[int, msgspec.Meta(ge=1, le=MAX_JOBS)] = 1  # requests in flight on each server
    scoring: Captioners = Captioners()


def library_folder() -> Path:
    home = os.environ.get("ANYPLAY_HOME")
    return Path(home).expanduser().absolute() if home else platformdirs.user_data_path("anyplay", appauthor=False)


def read_config(folder: Path) -> Config:
    path = folder / "config.toml"
    if not path.exists():
        return Config()
    try:
        text = text_files.decode(path.read_bytes())
        if text is None:
            raise ValueError("it is not a text file")
        config = msgspec.convert(tomllib.loads(text), Config)
        for name, table in config.models.items():
            if not isinstance(table.get("model", name), str):
                raise ValueError(f"`models.{name}.model` must be text in quotes")
    except (OSError, ValueError, msgspec.ValidationError) as error:
        problem = str(error).replace("`$.", "`")
        raise BadInput(
            f"{path} cannot be used: {problem}. Correct it: it takes `default_model`, `judge`, `judge_timeout`, "
            "`judge_max_tokens`, `jobs`, [scoring] with `vision` and `hearing`, and [models.NAME] tables."
        ) from error
    return config


def change_config(folder: Path, keys: Sequence[str], values: Mapping[str, object]) -> None:
    """Sets values in the table at `keys`, or removes those that are None. Comments and the rest stay."""
    import tomlkit

    read_config(folder)
    path = (folder / "config.toml").resolve()
    table: Any = (document := tomlkit.parse(text_files.decode(path.read_bytes()) or "" if path.exists() else ""))
    for key in keys:
        table = table.setdefault(key, tomlkit.table(is_super_table=key != keys[-1]))
    for name, value in values.items():
        if value is None:
            table.pop(name, None)
        else:
            table[name] = value
    try:
        (partial := path.with_suffix(".partial")).write_text(document.as_string(), encoding="utf-8")
        partial.replace(path)
    except OSError as error:
        raise StorageError(
            f"{path} could not be written ({error.strerror}). Check its disk and permissions."
        ) from error
