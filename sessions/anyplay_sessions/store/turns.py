"""Reads turns: each prompt with its expectation, replies, scores and votes."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import overload

import msgspec
from sqlite_utils import Database

from anyplay_sessions.dialogue import OVERRIDE, Expectation, Prompt, Reply, Run, Score, Turn, Vote
from anyplay_sessions.store.rows import from_row, read

_AMONG = "in (select value from json_each(?))"
_PAGE = 8
_KEPT = 512


@lru_cache(256)
def _run(body: str) -> Run:
    return msgspec.json.decode(body, type=Run)


def read_replies(db: Database, condition: str, value: str) -> list[Reply]:
    sql = f"select *, (select body from runs where id = run_id) as run from replies where {condition} order by position"
    return [from_row(Reply, row | {"run": _run(row["run"])}) for row in read(db, sql, value)]


def read_scores(db: Database, of_replies: str, value: str) -> dict[str, list[Score]]:
    """Oldest first, by reply id."""
    scores = defaultdict(list)
    sql = f"select * from scores where reply_id in (select id from replies where {of_replies}) order by position"
    for row in read(db, sql, value):
        scores[row["reply_id"]].append(from_row(Score, row))
    return scores


def latest_scores(history: Iterable[Score], version: int) -> tuple[dict[str, Score], dict[str, Score]]:
    """By metric: the scorers' latest, and the user's overrides. An override with no value withdraws the last one."""
    valid = [score for score in history if score.expectation_version in (None, version)]
    overrides = {score.metric: score for score in valid if score.scorer == OVERRIDE}
    computed = {score.metric: score for score in valid if score.scorer != OVERRIDE}
    return computed, {metric: score for metric, score in overrides.items() if score.value is not None}


def read_turns(db: Database, prompt_ids: Sequence[str]) -> list[Turn]:
    ids, of_prompts = json.dumps(list(prompt_ids)), f"prompt_id {_AMONG}"
    expectations = {
        row["prompt_id"]: (msgspec.json.decode(row["body"], type=Expectation), row["version"])
        for row in read(db, f"select * from expectations where {of_prompts} order by version", ids)
    }
    replies, votes = defaultdict(list), defaultdict(list)
    for reply in read_replies(db, of_prompts, ids):
        replies[reply.prompt_id].append(reply)
    for row in read(db, f"select * from votes where {of_prompts} order by created_at", ids):
        votes[row["prompt_id"]].append(from_row(Vote, row))
    scores = read_scores(db, of_prompts, ids)
    in_queue = f"select reply_id from score_queue where reply_id in (select id from replies where {of_prompts})"
    queued = {row["reply_id"] for row in read(db, in_queue, ids)}
    alternatives = (
        "select json_group_array(json_array(created_at, id)) from prompts "
        "where session_id = p.session_id and parent_id is p.parent_id"
    )
    turns = {}
    for row in read(db, f"select *, ({alternatives}) as siblings from prompts p where id {_AMONG}", ids):
        expectation, version = expectations.get(row["id"], (Expectation(), 0))
        own = tuple(replies[row["id"]])
        current, originals = {}, {}
        for reply in own:
            computed, overrides = latest_scores(scores[reply.id], version)
            current[reply.id] = computed | overrides
            originals[reply.id] = {metric: computed[metric] for metric in overrides if metric in computed}
        siblings = tuple(key for _, key in sorted(json.loads(row["siblings"])))
        turns[row["id"]] = Turn(
            from_row(Prompt, row),
            expectation,
            version,
            own,
            current,
            originals,
            tuple(reply.id for reply in own if reply.id in queued),
            tuple(votes[row["id"]]),
            siblings if len(siblings) > 1 else (),
        )
    return [turns[key] for key in prompt_ids]


class LazyPath(Sequence[Turn]):
    """A path that reads its turns only when they are looked at, so that its length costs little."""

    def __init__(self, ids: Iterable[str] = (), fetch: Callable[[Sequence[str]], list[Turn]] = lambda ids: []) -> None:
        self.ids = list(ids)
        self._fetch = fetch
        self._known: dict[str, Turn] = {}

    @cached_property
    def places(self) -> dict[str, int]:
        return {key: index for index, key in enumerate(self.ids)}

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, index: int) -> Turn: ...

    @overload
    def __getitem__(self, index: slice) -> list[Turn]: ...

    def __getitem__(self, index: int | slice) -> Turn | list[Turn]:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self.ids))[index]]
        if (key := self.ids[index]) not in self._known:
            start = index % len(self.ids) // _PAGE * _PAGE
            for turn in self._fetch([each for each in self.ids[start : start + _PAGE] if each not in self._known]):
                self.put(turn)
        return self._known[key]

    def forget(self) -> None:
        self._known.clear()

    def put(self, turn: Turn) -> int:
        """Replaces the turn or adds it at the end, and returns its place."""
        index = self.places.setdefault(turn.prompt.id, len(self.ids))
        self.ids[index : index + 1] = [turn.prompt.id]
        self._known.pop(turn.prompt.id, None)
        self._known[turn.prompt.id] = turn
        if len(self._known) > _KEPT:
            del self._known[next(iter(self._known))]
        return index
