"""The folders of a UniM export, through which a scorer's results find the responses that they rate."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.json_records import Fields, read_records
from anyplay_sessions.formats.media_paths import inside

BENCHMARK, CAPTIONED = "benchmark", "benchmark.captioned"
# What UniM's scorers, and the commands in an export's README, add to the name of a file of responses.
_SCORED = re.compile(r"(?i)(?<=.)[._-](caption_scored|traverse_gt|output|rsi|sc|gq|ics|results?|score[sd]?)$")


def export_root(path: Path, fields: Fields) -> Path | None:
    """The top of the export, if the record's file lies in its subdomain's folder beside a benchmark."""
    folder = path.parent
    is_laid_out = (folder.parent.name, folder.name) == (fields.get("domain"), fields.get("subdomain"))
    return folder.parent.parent if is_laid_out and inside(folder, f"{BENCHMARK}.jsonl") else None


def unscored_names(name: str) -> Iterator[str]:
    """What the responses may be called whose scores are in a file of that name, from the longest on."""
    yield name
    if _SCORED.search(name):
        yield from unscored_names(_SCORED.sub("", name))


class Neighbours:
    """Finds the record with the same domain, subdomain and id in the files that lie with a file of results."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._records: dict[Path, dict[str, Fields]] = {}

    def find(self, name: str, fields: Fields) -> tuple[Path, Fields] | None:
        above, below = self._path.parents[:3], f"{fields.get('domain')}/{fields.get('subdomain')}/"
        for folder, rest in (*((each, "") for each in above[:2]), *((each, below) for each in above)):
            path = inside(folder, f"{rest}{name}.jsonl")
            if path and path != self._path.resolve() and (record := self._read(path).get(_key(fields))):
                return folder / f"{rest}{name}.jsonl", record
        return None

    def _read(self, path: Path) -> dict[str, Fields]:
        if path not in self._records:
            self._records[path] = {}
            with suppress(BadInput):  # importing that file reports it
                self._records[path] = {_key(each.fields): each.fields for each in read_records(path)}
        return self._records[path]


def _key(fields: Fields) -> str:
    return repr([str(fields.get(name)) for name in ("domain", "subdomain", "id")])
