"""Finds the sample that an imported record is a corrected wording of.

The new wording becomes a branch of that sample's session. Replies stay with the wording that they answered.
"""

import json
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from msgspec.structs import replace

from anyplay_sessions.dialogue import Turn
from anyplay_sessions.formats.json_records import Fields
from anyplay_sessions.links import relinked
from anyplay_sessions.parts import Parts, stored_names, text_of
from anyplay_sessions.store import bundles
from anyplay_sessions.store.bundles import Bundle
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.rows import read

_ALIKE = 0.8  # the share of the text that a correction keeps
_BY_CHARACTER = 1000
_RUN = 8


def wordings(library: Library, session_id: str) -> list[list[str]]:
    """The ids of each line of imported prompts in the session, newest first."""
    sql = "select id, parent_id from prompts join sources on owner_id = id where prompts.session_id = ?"
    parents = {row["id"]: row["parent_id"] for row in read(library.db, f"{sql} order by prompts.rowid", session_id)}
    inner = set(parents.values())
    return [library.path_ids(session_id, key) for key in reversed(parents) if key not in inner]


def known_start(library: Library, session_id: str, records: Sequence[Fields]) -> list[str]:
    """The ids of the session's prompts that ask just what the first records ask, as far as any do."""
    sources, longest = bundles.sources(library, session_id), list[str]()
    for line in wordings(library, session_id):
        same = [
            key in sources and json.loads(sources[key].record).get("input") == record.get("input")
            for key, record in zip(line, records, strict=False)
        ]
        longest = max(longest, line[: [*same, False].index(False)], key=len)
    return longest


def is_correction(turns: Sequence[Turn], prompts: Sequence[Parts]) -> bool:
    """Whether each turn is still there, with the same files and nearly the same words."""
    return len(prompts) >= len(turns) and all(
        _are_alike(turn.prompt.parts, parts) for turn, parts in zip(turns, prompts, strict=False)
    )


def add_branch(library: Library, new: Bundle, first: int) -> None:
    """Stores the prompts from that place on, and makes them the sample's. The user's own expectations go along."""
    key, (sample,) = new.session.id, new.candidates
    (old,) = (each for each in library.candidates(key) if each.id == sample.id)
    turns, sources = library.path(key, old.head_id), bundles.sources(library, key)
    moved = {turn.prompt.id: prompt.id for turn, prompt in zip(turns, new.prompts, strict=False)}
    for prompt, version in zip(new.prompts[first:], new.expectations[first:], strict=True):
        library.save_prompt(prompt)
        bundles.add_version(library, version)
        bundles.save_source(library, key, prompt.id, new.sources[prompt.id])
    for turn in turns[first:]:
        if (edited := turn.expectation) != sources[turn.prompt.id].expectation:
            library.set_expectation(moved[turn.prompt.id], relinked(edited, moved))
    library.save_candidate(replace(old, head_id=sample.head_id))
    if (session := library.session(key)).head_id == old.head_id:
        library.save_session(replace(session, head_id=sample.head_id, updated_at=new.session.updated_at))


def _are_alike(old: Parts, new: Parts) -> bool:
    if not set(stored_names(old)) <= set(stored_names(new)):
        return False
    first, second = text_of(old), text_of(new)
    if max(len(first), len(second)) <= _BY_CHARACTER:
        return first == second or SequenceMatcher(None, first, second, autojunk=False).ratio() >= _ALIKE
    # Aligning long texts takes too long, so these are compared by the runs of characters that they share.
    runs = [Counter(text[at : at + _RUN] for at in range(len(text))) for text in (first, second)]
    return 2 * (runs[0] & runs[1]).total() >= _ALIKE * (len(first) + len(second))
