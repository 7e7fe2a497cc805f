"""Stores a file's dialogue, or brings the library's copy of it up to date.

An import remembers what the file said. The next one takes what has changed in the file since, and so leaves alone what
was changed in the library. A changed prompt starts a branch, and replies stay with the prompt that they answered.
"""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from anyplay_sessions.dialogue import Candidate, Expectation, Prompt, Session, Setup, Turn, digest, new_id, now
from anyplay_sessions.formats.dialogue_files.contents import are_same, writable
from anyplay_sessions.formats.dialogue_files.nodes import quoted
from anyplay_sessions.formats.dialogue_files.reading import Message, WrittenDialogue
from anyplay_sessions.formats.importer import Importer
from anyplay_sessions.formats.samples import current_path
from anyplay_sessions.links import relinked
from anyplay_sessions.media.intake import Checked
from anyplay_sessions.parts import Code, Media, Parts, Value, text_of
from anyplay_sessions.splitting import message_of, tidy_prompt, with_audio_kind
from anyplay_sessions.store import bundles
from anyplay_sessions.store.bundles import ImportedRecord
from anyplay_sessions.store.rows import to_json
from anyplay_sessions.wording import encodable, listed

FORMAT = "yaml"
IDENTITY = "yaml/"  # before a dialogue's id, in its candidate's identity
_T = TypeVar("_T")
_ORIGINS = {"reference": "reference_from", "points": "points_from"}


class _Said(Value, frozen=True):
    """What a file said of a dialogue."""

    file: str = ""  # a hash of its path
    title: str = ""
    setup: Setup = Setup()
    labels: dict[str, Any] = {}
    turns: str = ""  # a hash of its prompts
    prompt_ids: tuple[str, ...] = ()


class Store:
    """Stores the dialogues of one import."""

    def __init__(self, importer: Importer) -> None:
        self.importer = importer
        self.expected: dict[str, Expectation] = {}  # what this import has said of each prompt
        self._stored: dict[tuple[Path, str], Media | Code] = {}

    def take_files(self, dialogue: WrittenDialogue) -> None:
        """Copying is slow, so it is done before the library is locked."""
        for turn in dialogue.turns:
            for item in (*turn.say, *turn.reference):
                if not isinstance(item, str):
                    self._take(item.file)

    def add(self, dialogue: WrittenDialogue, file: Path) -> None:
        _Update(self, dialogue, digest(encodable(str(file.resolve())))).run()

    def parts(self, message: Message) -> Parts:
        items = (
            item if isinstance(item, str) else with_audio_kind(self._take(item.file), item.kind) for item in message
        )
        return tidy_prompt(message_of(items))

    def _take(self, file: Checked) -> Media | Code:
        if (key := (file.path, file.name)) not in self._stored:
            self._stored[key] = file.store(self.importer.files)
        return self._stored[key]


class _Update:
    """One dialogue's way into the library. “Mine” is the library's, “was” the last import's, and “new” the file's."""

    def __init__(self, store: Store, dialogue: WrittenDialogue, file: str) -> None:
        self._store, self._dialogue, self._file = store, dialogue, file
        self._importer, self._library = store.importer, store.importer.library
        self._is_new = False
        self._mine = self._find()
        self._key = self._mine.session_id
        self._sources = bundles.sources(self._library, self._key)
        source = self._sources.get(self._mine.id)
        self._was = msgspec.json.decode(source.record, type=_Said) if source and source.format == FORMAT else _Said()
        self._kept: list[str] = []  # where the library's edits stay, although the file says otherwise
        self._has_changed = False

    def _find(self) -> Candidate:
        """By an earlier import's id, or by that of the candidate or session that was exported."""
        library, name = self._library, self._dialogue.id
        if known := library.candidates_known_as(IDENTITY + name, name):
            return known[0]
        key = name if library.find_session(name) else digest(FORMAT, name)
        if not library.find_session(key):
            self._is_new = True
            library.save_session(Session(key, self._dialogue.title, self._dialogue.setup, now(), now()))
        return replace(current_path(library, key), id=digest(key, name), identity=IDENTITY + name)

    def run(self) -> None:
        dialogue, outcome = self._dialogue, self._importer.outcome
        asked = [(self._store.parts(turn.say), turn.mode) for turn in dialogue.turns]
        # A model's address may hold a key, and what is remembered here leaves with an `anyplay` export.
        new = _Said(self._file, dialogue.title, replace(dialogue.setup, models=()), dialogue.labels, digest(asked))
        head_id = self._mine.head_id
        if (new.file, new.turns) == (self._was.file, self._was.turns):
            asked_before = self._library.turns(self._was.prompt_ids)
            ids = self._follow(asked, asked_before)
            if head_id == self._was.prompt_ids[-1]:
                head_id = ids[-1]
            else:
                self._kept.append("the turns")
        else:
            ids = self._follow(asked, self._library.path(self._key, head_id) if head_id else [])
            head_id = ids[-1]
        outcome.sessions[self._key] = None
        outcome.new_sessions += self._is_new
        if not self._is_new and head_id != self._mine.head_id:
            outcome.reworded += 1
            if self._was.file not in ("", new.file):
                self._importer.tell(
                    f"{quoted(dialogue.id)} came from another file before, and now has this one's turns."
                )
        self._save(replace(new, prompt_ids=tuple(ids)), head_id)
        if self._kept:
            self._importer.tell(f"{quoted(dialogue.id)} keeps the library's own edits of {listed(self._kept)}.")

    # Turns

    def _follow(self, asked: Sequence[tuple[Parts, str]], old: list[Turn]) -> list[str]:
        """The ids of the prompts that ask this, added where the session has none. `old` is the path so far."""
        ids: list[str] = []
        by_place: dict[str, str] = {}
        moved: dict[str, str] = {}
        left = {turn.prompt.id: turn for turn in old}
        alike = _by_words(old)
        for place, ((parts, mode), written) in enumerate(zip(asked, self._dialogue.turns, strict=True)):
            new = relinked(replace(written.expectation, reference=self._store.parts(written.reference)), by_place)
            prompt = Prompt("", self._key, ids[-1] if ids else None, parts, mode, now())
            if turn := self._known(prompt, new, old[place].prompt.id if place < len(old) else ""):
                key, before = turn.prompt.id, turn
            else:
                key = self._add(prompt)
                twins = (each for each in alike(parts) if each.prompt.id in left and self._asks(each, prompt))
                before = next(twins, Turn(prompt))
            left.pop(before.prompt.id, None)
            self._expect(key, place + 1, new, before, moved)
            ids.append(key)
            by_place[str(place)] = moved[key] = moved[before.prompt.id] = key
        return ids

    def _asks(self, turn: Turn, prompt: Prompt) -> bool:
        return turn.prompt.mode == prompt.mode and are_same(self._library.files, turn.prompt.parts, prompt.parts)

    def _known(self, prompt: Prompt, expected: Expectation, first: str) -> Turn | None:
        """Candidates may share a prompt, but only while they expect the same of it."""
        sql = "select id from prompts where session_id = ? and parent_id is ? order by id = ? desc, rowid desc"
        for (key,) in self._library.db.execute(sql, [self._key, prompt.parent_id, first]).fetchall():
            turn = self._library.turn(key)
            if self._store.expected.get(key, expected) == expected and self._asks(turn, prompt):
                return turn
        return None

    def _add(self, prompt: Prompt) -> str:
        """The id is the same in every library, and so are the seeds that a replay draws from it."""
        key = digest(self._key, prompt.parent_id, prompt.parts, prompt.mode)
        if self._library.has_prompt(key):
            key = new_id()
        self._library.save_prompt(replace(prompt, id=key))
        return key

    def _expect(self, key: str, number: int, new: Expectation, before: Turn, moved: dict[str, str]) -> None:
        """`before` is the prompt's own turn, or the one that it stands for on a new branch."""
        self._store.expected[key] = new
        is_own, source = before.prompt.id == key, self._sources.get(before.prompt.id)
        mine = _within(before.expectation, before.prompt.id, moved)
        if source and source.format == FORMAT:
            merged = self._merged(mine, _within(source.expectation, before.prompt.id, moved), new, number)
        else:
            merged = self._merged(mine, None, new, number)
        if merged != (mine if is_own else Expectation()):
            self._library.set_expectation(key, merged)
            if is_own:
                self._importer.revise(key)
                self._has_changed = True
        record = ImportedRecord(FORMAT, "{}", new)
        if not is_own or not source or (source.format == FORMAT and source != record):
            bundles.save_source(self._library, self._key, key, record)

    def _merged(self, mine: Expectation, was: Expectation | None, new: Expectation, number: int) -> Expectation:
        def is_same(name: str, stored: Expectation) -> bool:
            if name == "reference":
                return are_same(self._library.files, stored.reference, new.reference)
            return bool(getattr(stored, name) == getattr(new, name))

        taken, shown, blank = dict[str, Any](), writable(mine), Expectation()
        for name in (name for name in Expectation.__struct_fields__ if name not in _ORIGINS.values()):
            origin = [_ORIGINS[name]] if name in _ORIGINS else []
            if is_same(name, shown):
                taken |= {
                    each: getattr(new, each) for each in origin if not is_same(each, shown) and getattr(new, each)
                }
            elif was and is_same(name, was) and is_same(name, blank):
                continue
            elif was and is_same(name, was) and self._was.file == self._file:
                self._kept.append(f"the {name.replace('_', '-')} of turn {number}")
            else:
                taken |= {each: getattr(new, each) for each in (name, *origin)}
        return replace(mine, **taken)

    # The candidate and its session

    def _chosen(self, what: str, mine: _T, was: _T, new: _T, blank: object) -> _T:
        """The file's value, unless the file has nothing new to say."""
        if new != was or (new != blank and self._was.file != self._file):
            return new
        if new not in (mine, blank):
            self._kept.append(what)
        return mine

    def _save(self, new: _Said, head_id: str) -> None:
        library, mine, was, session = self._library, self._mine, self._was, self._library.session(self._key)
        own = replace(session.setup, system_prompt=mine.system_prompt)
        # An export writes the system prompt, so where that is all there is to go by, its absence is an edit.
        before = was.setup if was.file else Setup(system_prompt=mine.system_prompt)
        settings = {
            name: self._chosen(
                f"the {name.replace('_', ' ')}", value, getattr(before, name), getattr(new.setup, name), blank
            )
            for (name, value), blank in zip(asdict(own).items(), asdict(Setup()).values(), strict=True)
        }
        settings["models"] = self._dialogue.setup.models or own.models
        name = mine.name if new.title == " ".join(mine.name.split()) else new.title
        name = self._chosen("the title", mine.name, was.title, name, "")
        candidate = replace(
            mine, name=name, head_id=head_id, system_prompt=settings["system_prompt"], labels=self._labels(new.labels)
        )
        if session.setup.system_prompt != mine.system_prompt:
            del settings["system_prompt"]
        updated = replace(
            session,
            setup=replace(session.setup, **settings),
            head_id=head_id if (session.head_id or "") == mine.head_id else session.head_id,
        )
        if updated != session:
            library.save_session(replace(updated, updated_at=now()))
        if session.title == mine.name != name:
            library.rename(self._key, name)
        self._has_changed |= candidate != mine or updated != session
        self._importer.outcome.updated += self._has_changed and not self._is_new
        if self._has_changed or was != new:
            library.save_candidate(candidate)
            if mine.id not in self._sources or was.file:  # a benchmark's own record stays
                bundles.save_source(library, self._key, mine.id, ImportedRecord(FORMAT, to_json(new)))

    def _labels(self, new: dict[str, Any]) -> dict[str, Any]:
        labels, was = dict(self._mine.labels), self._was.labels
        for key in was | new:
            if key == "tags" and self._was.file == self._file:
                before, after = was.get(key, []), new.get(key, [])
                tags = [tag for tag in labels.get(key, []) if tag in after or tag not in before]
                value = [*tags, *(tag for tag in after if tag not in before and tag not in tags)] or None
            else:
                value = self._chosen(f"the {key.replace('_', '-')}", labels.get(key), was.get(key), new.get(key), None)
            if value is None:
                labels.pop(key, None)
            else:
                labels[key] = value
        return labels


def _by_words(turns: Sequence[Turn]) -> Callable[[Parts], list[Turn]]:
    """Finds the turns with the same words as a message, without going through all of them."""
    found = defaultdict(list)
    for turn in turns:
        found[text_of(turn.prompt.parts).strip()].append(turn)
    return lambda parts: found[text_of(parts).strip()]


def _within(expectation: Expectation, own_id: str, moved: dict[str, str]) -> Expectation:
    """With the ids that the prompts have on the file's path, and without those that are not on it."""
    links = tuple(link for link in expectation.links if link.prompt_id in ("", own_id) or link.prompt_id in moved)
    deciding = tuple(key for key in expectation.dynamic_from if key in moved)
    return relinked(replace(expectation, links=links, dynamic_from=deciding), ChainMap({own_id: ""}, moved))
