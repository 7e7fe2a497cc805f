"""Gives a dialogue other turns.

A stored prompt never changes. From the first turn that differs, the dialogue goes on with new prompts. The old ones
stay as a branch if anything hangs on them, such as a reply, and are otherwise removed.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from anyplay_sessions.dialogue import Candidate, Draft, Expectation, Turn, now
from anyplay_sessions.errors import BadInput
from anyplay_sessions.links import relinked, turns_referred_to
from anyplay_sessions.parts import stored_names
from anyplay_sessions.store import erasing, upkeep
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.rows import to_json

_AMONG = "in (select value from json_each(?1))"


class Step(NamedTuple):
    """A turn to be. Links name it by `key`: the id of the prompt that it was, or any other word for a new turn."""

    key: str
    draft: Draft


@dataclass(frozen=True)
class Rewritten:
    """What became of a dialogue, with enough of what it was to take the change back."""

    session_id: str
    ids: dict[str, str]  # each step's prompt by its key, in the order of the new path
    revised: list[str]  # the prompts that stayed but expect something else, so that their replies need scoring
    branched: bool  # the old turns stay as a branch, and candidates with them
    before: list[Turn]
    heads_before: dict[str, str]  # by candidate


def draft_of(turn: Turn) -> Draft:
    return Draft(turn.prompt.parts, turn.expectation, turn.prompt.mode)


def steps_of(turns: Sequence[Turn]) -> list[Step]:
    return [Step(turn.prompt.id, draft_of(turn)) for turn in turns]


def rewrite(
    library: Library,
    session_id: str,
    steps: Sequence[Step],
    *,
    fork_at: str = "",
    keep_old: bool = False,
) -> Rewritten:
    """Puts the steps in place of the current path.

    Leading steps that ask what the old turns ask keep their prompts and replies, up to the step with the key `fork_at`.
    """
    _require_sound(steps)
    with library.atomic():
        old, heads = library.path(session_id), {c.id: c.head_id for c in library.candidates(session_id)}
        ids: dict[str, str] = {}
        revised: list[str] = []
        parent, shared = None, 0
        for place, (key, draft) in enumerate(steps):
            expectation = relinked(draft.expectation, ids)
            if place == shared < len(old) and key != fork_at and _asks_the_same(old[place], draft):
                parent, shared, was = old[place].prompt.id, shared + 1, old[place].expectation
                if expectation != was:
                    revised.append(parent)
            else:
                parent, was = library.add_prompt(session_id, parent, draft.parts, draft.mode).id, Expectation()
            if expectation != was:
                library.set_expectation(parent, expectation)
            ids[key] = parent
        left, path = old[shared:], list(ids.values())
        if left:
            _make_current(library, session_id, path[-1])
        branched = bool(left) and (keep_old or not _is_bare(library, left))
        change = Rewritten(session_id, ids, revised, branched, old, heads)
        if left and not branched:
            move_candidates(library, change, _left_by(library, change))
            _remove(library, left, [step.draft for step in steps])
        return change


def undo(library: Library, change: Rewritten, *, keep_new: bool = False) -> list[str]:
    """Brings the old path back under its old ids. Returns the prompts whose replies need scoring again."""
    key, revised = change.session_id, []
    with library.atomic():
        new, old_ids = library.path(key), [turn.prompt.id for turn in change.before]
        for turn in change.before:
            if not library.has_prompt(turn.prompt.id):
                library.save_prompt(turn.prompt)
            elif turn.prompt.id not in change.revised:
                continue
            if library.turn(turn.prompt.id).expectation != turn.expectation:
                library.set_expectation(turn.prompt.id, turn.expectation)
                revised.append(turn.prompt.id)
        _make_current(library, key, old_ids[-1])
        kept = set(old_ids)
        left = [turn for turn in new if turn.prompt.id not in kept]
        for candidate in library.candidates(key):
            if (head := change.heads_before.get(candidate.id, "")) in kept and head != candidate.head_id:
                library.save_candidate(replace(candidate, head_id=head))
        heads = {candidate.head_id for candidate in library.candidates(key)}
        if not keep_new and _is_bare(library, left) and heads.isdisjoint(turn.prompt.id for turn in left):
            _remove(library, left, [draft_of(turn) for turn in change.before])
    return revised


def stranded(library: Library, session_id: str, path: Collection[str]) -> list[Candidate]:
    """The session's only candidate, if it does not end on that path. Exports then hold another version."""
    candidates = library.candidates(session_id)
    return candidates if len(candidates) == 1 and candidates[0].head_id not in path else []


def ending_early(library: Library, session_id: str, path: Sequence[str]) -> list[Candidate]:
    """The session's only candidate, if the path goes on after it. Exports then lack the later turns."""
    candidates = library.candidates(session_id)
    return candidates if len(candidates) == 1 and candidates[0].head_id in path[:-1] else []


def candidates_left(library: Library, change: Rewritten) -> list[Candidate]:
    """Those that this change, or an earlier one, has left on an old version."""
    return _left_by(library, change) or stranded(library, change.session_id, change.ids.values())


def move_candidates(library: Library, change: Rewritten, candidates: Sequence[Candidate]) -> None:
    """To the new path. One that ended part of the way along the old path ends with the last of its own turns."""
    old, path = [turn.prompt.id for turn in change.before], list(change.ids.values())
    with library.atomic():
        for candidate in candidates:
            ends = path
            if candidate.head_id in old[:-1]:
                own = {change.ids.get(key, key) for key in old[: old.index(candidate.head_id) + 1]}
                ends = [key for key in path if key in own] or path[:1]
            library.save_candidate(replace(candidate, head_id=ends[-1]))


def _left_by(library: Library, change: Rewritten) -> list[Candidate]:
    left = {turn.prompt.id for turn in change.before} - set(change.ids.values())
    return [candidate for candidate in library.candidates(change.session_id) if candidate.head_id in left]


def _require_sound(steps: Sequence[Step]) -> None:
    if not steps:
        raise BadInput("A dialogue needs at least one turn. To be rid of it, move the session to the bin.")
    ahead: set[str] = set()
    for number, (key, draft) in enumerate(steps, 1):
        if not turns_referred_to(draft.expectation) <= ahead:
            raise BadInput(f"Turn {number} refers to a turn that is not ahead of it. Edit its expectation.")
        ahead.add(key)


def _asks_the_same(turn: Turn, draft: Draft) -> bool:
    return (turn.prompt.parts, turn.prompt.mode) == (draft.parts, draft.mode)


def _make_current(library: Library, session_id: str, head_id: str) -> None:
    library.db.execute("update sessions set head_id = ?, updated_at = ? where id = ?", [head_id, now(), session_id])


def _is_bare(library: Library, turns: Sequence[Turn]) -> bool:
    """Whether no reply, other branch or imported record hangs on the turns."""
    sql = (
        f"select 1 from prompts where parent_id {_AMONG} and id not {_AMONG} "
        f"union all select 1 from sources where owner_id {_AMONG} limit 1"
    )
    ids = to_json([turn.prompt.id for turn in turns])
    return not any(turn.replies for turn in turns) and not library.db.execute(sql, [ids]).fetchone()


def _remove(library: Library, turns: Sequence[Turn], successors: Sequence[Draft]) -> None:
    for turn in reversed(turns):
        for table, column in (("expectations", "prompt_id"), ("search", "source_id"), ("prompts", "id")):
            library.db.execute(f"delete from {table} where {column} = ?", [turn.prompt.id])
    messages = [parts for turn in turns for parts in (turn.prompt.parts, turn.expectation.reference)]
    upkeep.release_files(library, {name for parts in messages for name in stored_names(parts)})
    if not {turn.prompt.parts for turn in turns} <= {draft.parts for draft in successors}:
        erasing.mark_purge_due(library.db)
