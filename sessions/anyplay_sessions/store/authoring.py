"""Writes dialogues with no model: adds, inserts, edits, moves and deletes turns, and duplicates a dialogue."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from anyplay_sessions.dialogue import (
    DYNAMIC,
    MAX_PROMPT_CHARACTERS,
    Draft,
    Expectation,
    ImageLink,
    Prompt,
    Session,
    Setup,
    Turn,
    new_id,
)
from anyplay_sessions.errors import BadInput
from anyplay_sessions.labels import read_labels, with_labels
from anyplay_sessions.links import drawings, images_wanted, place_after_edit, turns_referred_to
from anyplay_sessions.parts import Code, Media, Parts, Text, images_in
from anyplay_sessions.splitting import tidy_prompt
from anyplay_sessions.store.branching import Rewritten, Step, candidates_left, rewrite, steps_of
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count, shorten

_LOSSES_NAMED = 5


class BrokenLinks(BadInput):
    """A change would take away what a later turn refers to. `losses` says what, with the turns numbered as they are."""

    def __init__(self, losses: Sequence[str]) -> None:
        more = [f"And {len(losses) - _LOSSES_NAMED} more."] if len(losses) > _LOSSES_NAMED else []
        self.losses = " ".join([*losses[:_LOSSES_NAMED], *more])
        super().__init__(f"{self.losses} Change that first, or have it removed with `--unlink`.")


def checked_draft(draft: Draft) -> Draft:
    """The draft as it is stored."""
    if sum(len(part.text) for part in draft.parts if isinstance(part, Text)) > MAX_PROMPT_CHARACTERS:
        raise BadInput(f"The prompt is over the limit of {MAX_PROMPT_CHARACTERS:,} characters. Shorten it.")
    if not (parts := tidy_prompt(draft.parts)):
        raise BadInput("The prompt is empty. Write something or attach a file.")
    return replace(draft, parts=parts)


def add_turn(library: Library, session_id: str | None, draft: Draft, setup: Setup) -> Prompt:
    """Adds an unplayed turn at the end of the current path. With no id it starts a session."""
    draft = checked_draft(draft)
    with library.atomic():
        session = library.session(session_id) if session_id else library.create_session(_title(draft.parts), setup)
        if (named := turns_referred_to(draft.expectation)) and not named <= set(library.path_ids(session.id)):
            raise BadInput("The expectation refers to a turn that is not in this dialogue. Untick that image.")
        library.save_session(replace(session, setup=setup, deleted_at=None))
        prompt = library.add_prompt(session.id, session.head_id, draft.parts, draft.mode)
        if draft.expectation != Expectation():
            library.set_expectation(prompt.id, draft.expectation)
    return prompt


def duplicate(library: Library, session_id: str, title: str = "") -> Session:
    """A new session with the current path's prompts, expectations and labels, and no replies."""
    with library.atomic():
        old, turns = library.session(session_id), library.path(session_id)
        copy = library.create_session(title or f"{old.title} (copy)", old.setup)
        ids = rewrite(library, copy.id, steps_of(turns)).ids
        for candidate in library.candidates(session_id):
            if candidate.head_id in ids:
                name = copy.title if candidate.name == old.title else f"{candidate.name} (copy)"
                labels = with_labels({}, replace(read_labels(candidate.labels), status="draft"))
                own = replace(candidate, id=new_id(), session_id=copy.id, head_id=ids[candidate.head_id], identity="")
                library.save_candidate(replace(own, name=name, labels=labels))
        return library.session(copy.id)


def turn_index(number: int, length: int, beyond: int = 0) -> int:
    """Where the turn of that number stands in a path. `beyond` allows numbers past its end."""
    if not 1 <= number <= length + beyond:
        raise BadInput(f"There is no turn {number}: the dialogue has {count(length, 'turn')}.")
    return number - 1


def number_of(library: Library, prompt_id: str) -> int:
    """Of a turn on its session's current path."""
    if prompt_id not in (path := library.path_ids(library.turn(prompt_id).prompt.session_id)):
        raise BadInput("That turn is on another branch now. Go to its branch first.")
    return path.index(prompt_id) + 1


def what_stayed(library: Library, change: Rewritten) -> str:
    """Tells of the branch and the candidates that a change has left behind, or is empty."""
    told = ["The old version stays on a branch with any replies."] if change.branched else []
    if names := [f"“{shorten(each.name, 40)}”" for each in candidates_left(library, change)]:
        whose = f"The candidate {names[0]} holds" if len(names) == 1 else f"{len(names)} candidates hold"
        told.append(f"{whose} an old version.")
    return " ".join(told)


@dataclass(frozen=True)
class PathEditor:
    """Changes the turns of a session's current path, which it numbers from 1.

    Links and dynamic answers follow their turns. Where they cannot, it raises `BrokenLinks` and changes nothing, unless
    `unlink` lets it remove them.
    """

    library: Library
    session_id: str
    unlink: bool = False
    keep_old: bool = False  # the old turns stay as a branch even if nothing hangs on them

    def insert(self, number: int, draft: Draft) -> Rewritten:
        """The draft becomes the turn of that number."""
        with self.library.atomic():
            steps = steps_of(old := self.library.path(self.session_id))
            steps.insert(turn_index(number, len(old), beyond=1), Step(new_id(), checked_draft(draft)))
            return self._apply(old, steps)

    def edit(self, number: int, draft: Draft, *, fork: bool = False) -> Rewritten:
        """With `fork`, the turn gets a new prompt even if it asks the same."""
        with self.library.atomic():
            steps = steps_of(old := self.library.path(self.session_id))
            key, was = steps[index := turn_index(number, len(old))]
            # An imported prompt may be untidy, and tidying it would part it from its replies.
            steps[index] = Step(key, draft if draft.parts == was.parts else checked_draft(draft))
            return self._apply(old, steps, key if fork else "")

    def move(self, number: int, to: int) -> Rewritten:
        with self.library.atomic():
            steps = steps_of(old := self.library.path(self.session_id))
            steps.insert(turn_index(to, len(old)), steps.pop(turn_index(number, len(old))))
            return self._apply(old, steps)

    def delete(self, *numbers: int) -> Rewritten:
        with self.library.atomic():
            old = self.library.path(self.session_id)
            gone = {turn_index(number, len(old)) for number in numbers}
            return self._apply(old, [step for index, step in enumerate(steps_of(old)) if index not in gone])

    def _apply(self, old: list[Turn], steps: list[Step], fork_at: str = "") -> Rewritten:
        follower = _Follower(old)
        steps = [follower.followed(step) for step in steps]
        if follower.losses and not self.unlink:
            raise BrokenLinks(list(dict.fromkeys(follower.losses)))
        return rewrite(self.library, self.session_id, steps, fork_at=fork_at, keep_old=self.keep_old)


class _Follower:
    """Goes through the steps of a new path, and keeps each reference on the image that it meant on the old one."""

    def __init__(self, old: Sequence[Turn]) -> None:
        self.losses: list[str] = []
        self._old = {turn.prompt.id: turn for turn in old}
        self._numbers = {key: number for number, key in enumerate(self._old, 1)}
        self._ahead: dict[str, Draft] = {}
        self._last_drawing = ""
        self._drawing_before: dict[str, str] = {}  # on the old path
        last = ""
        for key, turn in self._old.items():
            self._drawing_before[key] = last
            last = key if drawings(turn) else last

    def followed(self, step: Step) -> Step:
        key, draft = step
        if old := self._old.get(key):
            links = (self._link(step, link) for link in draft.expectation.links)
            expectation = replace(draft.expectation, links=tuple(filter(None, links)))
            draft = replace(draft, expectation=self._with_deciding(key, expectation))
        self._ahead[key] = draft
        if images_wanted(draft.expectation, draft.mode) or (old and drawings(old)):
            self._last_drawing = key
        return Step(key, draft)

    def _link(self, step: Step, link: ImageLink) -> ImageLink | None:
        if not (target := link.prompt_id) or target == step.key:  # whoever wrote the draft has seen its images
            return replace(link, prompt_id="")
        draft = self._ahead.get(target)
        position = link.position if draft else None
        if draft and link.side == "input":
            position = place_after_edit(
                link.position, images_in(self._old[target].prompt.parts), images_in(draft.parts)
            )
        if position is None:
            self.losses.append(
                f"Turn {self._numbers[step.key]} would lose its link to an image of {self._name(target)}."
            )
            return None
        return replace(link, position=position)

    def _with_deciding(self, key: str, expectation: Expectation) -> Expectation:
        deciding = expectation.dynamic_from
        if DYNAMIC not in expectation.answer:
            return replace(expectation, dynamic_from=tuple(each for each in deciding if each in self._ahead))
        # With no turn named the last drawing decides, so it is named once another would take its place.
        if not deciding and self._drawing_before[key] not in ("", self._last_drawing):
            deciding = (self._drawing_before[key],)
        if not (lost := [each for each in deciding if each not in self._ahead]):
            return replace(expectation, dynamic_from=deciding)
        self.losses.append(f"Turn {self._numbers[key]} would lose its answer, which {self._name(lost[0])} decides.")
        return replace(expectation, answer="", dynamic_from=())

    def _name(self, key: str) -> str:
        return f"turn {self._numbers[key]}" if key in self._numbers else "another branch"


def _title(parts: Parts) -> str:
    words = " ".join(part.text for part in parts if isinstance(part, Text))
    names = " ".join(part.name for part in parts if isinstance(part, Media | Code))
    return shorten(words, 60) or shorten(names, 60) or "Code"
