"""Where each turn of many sessions stands, read without its content so that thousands take a moment."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec

from anyplay_sessions.store.library import Library
from anyplay_sessions.store.rows import to_json

_AMONG = "in (select value from json_each(?))"


class Place(msgspec.Struct, frozen=True, gc=False):
    """A turn on a candidate's path or on its session's current one. `title` and `labels` are that path's."""

    session_id: str
    prompt_id: str
    number: int
    head_id: str
    title: str
    labels: dict[str, Any]


def places(library: Library, session_ids: Sequence[str]) -> list[Place]:
    """In dialogue order. A turn that several paths share comes once, with the first."""
    paths = defaultdict[str, list[tuple[str, str, dict[str, Any]]]](list)
    with library.snapshot():
        parents = dict(_read(library, "id, parent_id", f"prompts where session_id {_AMONG}", session_ids))
        candidates = f"candidates where session_id {_AMONG}"
        for key, name, _, head, labels in sorted(
            _read(library, "session_id, name, id, head_id, json(labels)", candidates, session_ids),
            key=lambda row: row[:3],
        ):
            paths[key].append((head, name, labels))
        for key, head, title in _read(library, "id, head_id, title", f"sessions where id {_AMONG}", session_ids):
            paths[key].append((head, title, {}))
    found, numbers = [], dict[str, int]()
    for key in session_ids:
        for head, title, labels in paths[key]:
            new, at = [], head
            while at and at not in numbers:
                new.append(at)
                at = parents[at]
            for number, prompt_id in enumerate(reversed(new), numbers.get(at, 0) + 1):
                numbers[prompt_id] = number
                found.append(Place(key, prompt_id, number, head, title, labels))
    return found


def players(library: Library, session_ids: Sequence[str]) -> dict[str, set[str]]:
    """By run id, the sessions in which it has a reply."""
    replies = f"(select distinct run_id, session_id from replies where session_id {_AMONG} and not unreached)"
    found = defaultdict(set)
    for run_id, key in _read(library, "run_id, session_id", replies, session_ids):
        found[run_id].add(key)
    return dict(found)


def still_blind(library: Library, session_ids: Sequence[str]) -> set[str]:
    """The sessions whose blind comparison has not been ended."""
    runs = "select count(distinct run_id) from replies where session_id = sessions.id"
    several = f"json_array_length(setup, '$.models') > 1 or ({runs}) > 1"
    source = f"sessions where id {_AMONG} and json_extract(setup, '$.blind') and ({several})"
    return {key for (key,) in _read(library, "id", source, session_ids)}


def outside_changes(library: Library) -> int:
    """A number that changes whenever another connection has written to the library."""
    return int(library.db.execute("pragma data_version").fetchone()[0])


def _read(library: Library, columns: str, source: str, session_ids: Sequence[str]) -> list[Any]:
    """All rows in one step: after each step a thread has to wait for its turn with Python."""
    sql = f"select json_group_array(json_array({columns})) from {source}"
    return msgspec.json.decode(library.db.execute(sql, [to_json(list(session_ids))]).fetchone()[0], type=list[Any])
