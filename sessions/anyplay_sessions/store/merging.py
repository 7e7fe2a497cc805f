"""Merges another library's copy of a session into this one's. Where both sides changed a thing, both are kept."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from anyplay_sessions.dialogue import OVERRIDE, Candidate, Reply, Status, Vote, digest
from anyplay_sessions.store import bundles
from anyplay_sessions.store.bundles import Bundle, ScoreRow, Version, missing_count
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.rows import to_json, to_row, write
from anyplay_sessions.wording import shorten

_BOTH = " / "


@dataclass
class Merged:
    """The result of a merge."""

    conflicts: list[str] = field(default_factory=list)
    unscored: list[str] = field(default_factory=list)  # prompts with replies that were scored by another expectation


def merge(library: Library, new: Bundle) -> Merged:
    with library.atomic():
        if library.find_session(new.session.id):
            merged = _Merge(library, new).run()
        else:
            bundles.add(library, new)
            merged = Merged()
        note_shared(library, new.session.id, edit_hashes(new))
    return merged


def edit_hashes(bundle: Bundle) -> set[str]:
    """Hashes of the values that a user can edit. One that comes back after an export is not taken for a new edit."""

    def facts() -> Iterator[tuple[object, ...]]:
        yield bundle.session.id, "title", bundle.session.title
        yield from (_opinion(vote) for vote in bundle.votes)
        for each in bundle.candidates:
            yield each.id, "name", each.name
            yield each.id, each.head_id, each.system_prompt
            for label, value in each.labels.items():
                yield from ((each.id, label, item) for item in (value if isinstance(value, list) else [value]))

    return {digest(*fact) for fact in facts()}


def note_shared(library: Library, session_id: str, hashes: set[str]) -> None:
    """Remembers the `edit_hashes` of a session that has been exported or imported."""
    if not hashes <= (known := _shared(library, session_id)):
        library.remember(f"shared:{session_id}", sorted(known | hashes))


def _shared(library: Library, session_id: str) -> set[str]:
    return library.recall(f"shared:{session_id}", set[str], set())


def _opinion(vote: Vote) -> tuple[str, ...]:
    return *sorted([vote.a, vote.b]), {"a": vote.a, "b": vote.b}.get(vote.outcome, vote.outcome)


def _quoted(value: object) -> str:
    return f"“{shorten(str(value), 200)}”"


class _Merge:
    """One merge. “Old” and “mine” are this library's; “new” and “theirs” are the file's."""

    def __init__(self, library: Library, new: Bundle) -> None:
        self._library, self._db, self._new = library, library.db, new
        self._old = bundles.bundle_of(library, new.session.id)
        self._shared = _shared(library, new.session.id)
        self._result = Merged()

    def run(self) -> Merged:
        library, old, new = self._library, self._old, self._new
        bundles.add_rows(library, new, {each.id for each in old.owned()})
        self._prompts()
        self._replies()
        self._scores(self._expectations())
        self._votes()
        own = {each.id: each for each in old.candidates}
        for candidate in (each for each in new.candidates if own.get(each.id, each) != each):
            self._candidate(own[candidate.id], candidate)
        for owner_id in new.sources.keys() - old.sources.keys():
            bundles.save_source(library, old.session.id, owner_id, new.sources[owner_id])
        session = replace(old.session, title=self._name(old.session.id, "title", old.session.title, new.session.title))
        if new.session.updated_at > session.updated_at:
            session = replace(session, head_id=new.session.head_id, updated_at=new.session.updated_at)
        if (theirs := new.session.setup.system_prompt) != session.setup.system_prompt:
            self._tell(f"The file's system prompt is {_quoted(theirs)}. New turns go on with the one here.")
        if session != old.session:
            library.save_session(session)
        return self._result

    def _tell(self, conflict: str) -> None:
        self._result.conflicts.append(conflict)

    def _is_new(self, *fact: object) -> bool:
        return digest(*fact) not in self._shared

    def _name(self, owner_id: str, what: str, mine: str, theirs: str) -> str:
        if f"{_BOTH}{theirs}{_BOTH}" in f"{_BOTH}{mine}{_BOTH}" or not self._is_new(owner_id, what, theirs):
            return mine
        self._tell(f"The {what} is {_quoted(mine)} here and {_quoted(theirs)} in the file. It now has both.")
        return theirs if f"{_BOTH}{mine}{_BOTH}" in f"{_BOTH}{theirs}{_BOTH}" else f"{mine}{_BOTH}{theirs}"

    def _prompts(self) -> None:
        own = {each.id: each for each in self._old.prompts}
        for prompt in self._new.prompts:
            if (mine := own.get(prompt.id)) and missing_count(prompt.parts) < missing_count(mine.parts):
                self._library.save_prompt(replace(mine, parts=prompt.parts))
                if source := self._new.sources.get(prompt.id):
                    bundles.save_source(self._library, mine.session_id, mine.id, source)

    def _replies(self) -> None:
        own = {reply.id: reply for reply, _ in self._old.replies}
        for reply, record in (each for each in self._new.replies if each[0].id in own):
            mine = own[reply.id]
            # It was still being written when it was first exported.
            if mine.status is Status.INTERRUPTED and reply.status not in (Status.RUNNING, Status.INTERRUPTED):
                self._library.save_reply(replace(reply, prompt_id=mine.prompt_id, chosen_at=mine.chosen_at), record)
            if reply.chosen_at > mine.chosen_at:
                self._db.execute("update replies set chosen_at = ? where id = ?", [reply.chosen_at, reply.id])
        mine_chosen = _chosen(own.values())
        for place, theirs in _chosen(reply for reply, _ in self._new.replies).items():
            is_new = theirs.id not in own or theirs.chosen_at > own[theirs.id].chosen_at
            if is_new and mine_chosen.get(place, theirs).id != theirs.id:
                self._tell(f"Each side chose another retry of turn {theirs.prompt_id}. The later choice counts.")

    def _expectations(self) -> dict[tuple[str, int], int]:
        """Returns the number that each of the file's versions has here."""
        own, others = _by_prompt(self._old.expectations), _by_prompt(self._new.expectations)
        known = {prompt.id for prompt in self._old.prompts}
        numbers: dict[tuple[str, int], int] = {}
        for prompt_id in dict.fromkeys([*others, *own]):
            mine, theirs = own[prompt_id], others[prompt_id]
            here = self._versions(prompt_id, mine, theirs)
            numbers |= {(prompt_id, version): number for version, number in here.items()}
            if prompt_id in known and [each.body for each in mine[-1:]] != [each.body for each in theirs[-1:]]:
                self._result.unscored.append(prompt_id)
        return numbers

    def _versions(self, prompt_id: str, mine: list[Version], theirs: list[Version]) -> dict[int, int]:
        numbers, top = {}, mine[-1].version if mine else 0
        last_own = top
        for each in theirs:
            same = [own for own in mine if own.body == each.body]
            twins = [own for own in same if own.created_at == each.created_at]
            if twins := twins or [own for own in same if own.version == each.version]:
                numbers[each.version] = twins[0].version
            else:
                numbers[each.version] = top = top + 1
                bundles.add_version(self._library, replace(each, version=top))
        if top == last_own:
            return numbers
        current = numbers[theirs[-1].version]
        if mine and last_own not in numbers.values():
            current = last_own
            if mine[-1].body != theirs[-1].body:
                answer = f" (answer {theirs[-1].body.answer})" if theirs[-1].body.answer else ""
                self._tell(
                    f"The expectation of turn {prompt_id} was edited on both sides. The one here counts, "
                    f"and the file's{answer} is kept as an earlier version."
                )
        if current == top:
            return numbers
        # The highest version is the one that counts, and its scores go with it.
        moved = [top + 1, prompt_id, current]
        self._db.execute("update expectations set version = ? where prompt_id = ? and version = ?", moved)
        self._db.execute(
            "update scores set expectation_version = ? "
            "where reply_id in (select id from replies where prompt_id = ?) and expectation_version = ?",
            moved,
        )
        return {version: top + 1 if number == current else number for version, number in numbers.items()}

    def _scores(self, numbers: dict[tuple[str, int], int]) -> None:
        def identity(entry: ScoreRow) -> tuple[object, ...]:
            return entry.reply_id, entry.score.metric, entry.score.scorer, entry.score.value, entry.created_at

        prompts = {reply.id: reply.prompt_id for reply, _ in self._new.replies}
        known, theirs = set(map(identity, self._old.scores)), set(map(identity, self._new.scores))
        overrides = {(s.reply_id, s.score.metric): s for s in self._old.scores if s.score.scorer == OVERRIDE}
        newest = {(s.reply_id, s.score.metric, s.score.scorer == OVERRIDE): s for s in self._old.scores}
        for entry in (each for each in self._new.scores if identity(each) not in known):
            score, version = entry.score, entry.score.expectation_version
            version = version and numbers.get((prompts[entry.reply_id], version), version)
            bundles.add_score(self._library, replace(entry, score=replace(score, expectation_version=version)))
            mine = newest.get((entry.reply_id, score.metric, score.scorer == OVERRIDE))
            if mine and mine.created_at > entry.created_at:  # the last row counts, so the later one must stay last
                self._db.execute(
                    "update scores set position = (select max(position) + 1 from scores) where position = "
                    "(select max(position) from scores where reply_id = ? and metric = ? and created_at = ?)",
                    [mine.reply_id, score.metric, mine.created_at],
                )
            mine = overrides.get((entry.reply_id, score.metric))
            if score.scorer == OVERRIDE and mine and identity(mine) not in theirs and mine.score.value != score.value:
                self._tell(
                    f"The {score.metric} of reply {entry.reply_id} was set to {mine.score.value} here and to "
                    f"{score.value} in the file. Both are kept, and the later counts."
                )

    def _votes(self) -> None:
        opinions = {_opinion(vote) for vote in self._old.votes}
        taken = {(vote.a, vote.b) for vote in self._old.votes}
        for vote in (each for each in self._new.votes if _opinion(each) not in opinions):
            if not self._is_new(*_opinion(vote)):
                continue
            flipped = {"a": "b", "b": "a"}.get(vote.outcome, vote.outcome)
            orders = [vote, replace(vote, a=vote.b, b=vote.a, outcome=flipped)]
            free = [each for each in orders if (each.a, each.b) not in taken]  # the table holds one of each order
            if free:
                write(self._db, "votes", to_row(free[0]))
                taken.add((free[0].a, free[0].b))
            if len(free) < len(orders):
                fate = (
                    "Both count." if free else f"It has two already, so the file's ({_opinion(vote)[2]}) is left out."
                )
                self._tell(f"The file has another vote on the replies {vote.a} and {vote.b}. {fate}")

    def _candidate(self, mine: Candidate, theirs: Candidate) -> None:
        path = theirs.id, theirs.head_id, theirs.system_prompt
        if path != (mine.id, mine.head_id, mine.system_prompt) and self._is_new(*path):
            name = f"{theirs.name} (imported)" if theirs.name == mine.name else theirs.name
            self._library.save_candidate(replace(theirs, id=digest(*path), name=name))
            self._tell(f"The file's {_quoted(mine.name)} has other turns or rules. It is now {_quoted(name)}.")
            return
        name = self._name(mine.id, "name", mine.name, theirs.name)
        merged = replace(mine, name=name, labels=self._labels(mine, theirs.labels))
        if merged != mine:
            self._library.save_candidate(merged)

    def _labels(self, candidate: Candidate, theirs: dict[str, Any]) -> dict[str, Any]:
        labels, notes = dict(candidate.labels), []
        for label, value in theirs.items():
            mine = labels.get(label)
            if not value or value == mine:
                continue
            if isinstance(value, list) and isinstance(mine or [], list):
                if fresh := [i for i in value if i not in (mine or []) and self._is_new(candidate.id, label, i)]:
                    labels[label] = [*(mine or []), *fresh]
            elif not self._is_new(candidate.id, label, value):
                if label != "notes":
                    self._tell(f"The {label} of {_quoted(candidate.name)} was changed here from {_quoted(value)}.")
            elif not mine or (label, mine) == ("status", "draft"):
                labels[label] = value
            elif label == "notes":
                notes += value.splitlines()
            else:
                notes.append(f"Imported {label}: {value if isinstance(value, str) else to_json(value)}")
                self._tell(
                    f"The {label} of {_quoted(candidate.name)} is {_quoted(mine)} here and {_quoted(value)} in the "
                    "file. The one here stays, and the other is in its notes."
                )
        lines = labels.get("notes", "").splitlines()
        if added := [line for line in notes if line not in lines]:
            labels["notes"] = "\n".join([*lines, *added])
        return labels


def _by_prompt(versions: Iterable[Version]) -> dict[str, list[Version]]:
    found = defaultdict(list)
    for each in sorted(versions, key=lambda each: each.version):
        found[each.prompt_id].append(each)
    return found


def _chosen(replies: Iterable[Reply]) -> dict[tuple[str, str], Reply]:
    """The retry that was chosen last, by its prompt and run."""
    chosen = sorted((reply for reply in replies if reply.chosen_at), key=lambda reply: reply.chosen_at)
    return {(reply.prompt_id, reply.run.id): reply for reply in chosen}
