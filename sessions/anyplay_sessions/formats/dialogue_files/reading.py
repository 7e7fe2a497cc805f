"""Reads and checks a dialogue file. Nothing here touches the library."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from anyplay_sessions.dialogue import (
    ANY_MODE,
    AUTO,
    MAX_PROMPT_CHARACTERS,
    MAX_SEED,
    VERDICTS,
    Expectation,
    Origin,
    Sampling,
    Setup,
    checked_answer,
    checked_grid,
    checked_links,
    checked_strategy,
    checked_wanted,
)
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.dialogue_files import nodes, variables
from anyplay_sessions.formats.dialogue_files.fields import Section, template
from anyplay_sessions.formats.dialogue_files.nodes import Mistake, Node, at_line, quoted
from anyplay_sessions.formats.media_paths import inside, is_url
from anyplay_sessions.labels import read_labels, with_labels, with_unim_field
from anyplay_sessions.media import intake, text_files
from anyplay_sessions.parts import AudioKind, Modality
from anyplay_sessions.wording import file_size

MAX_BYTES = 10_000_000
MAX_DIALOGUES = 10_000
MAX_TURNS = 50_000
MAX_ID = 200
_MOST_MISTAKES = 20
TEXT_LABELS = ("imug-class", "imug-domain", "imug-subdomain", "unim-field", "unim-domain", "notes")
_DIALOGUE_KEYS = (
    *("id", "turns", "vary", "title", "system", "models", "temperature", "top-p", "max-tokens", "seed", "strategy"),
    *("status", "tags", "difficulty", "capabilities", *TEXT_LABELS, "other-labels"),
)
_TURN_KEYS = (
    *("say", "mode", "want", "answer", "reference", "points", "links", "dynamic-from", "grid", "audio-kind"),
    *("reference-by", "points-by", "points-alone", "needed", "picked-for-failing"),
)
EDITED = ", edited"  # after the name of a model that wrote a reference or points


@dataclass(frozen=True)
class Attachment:
    """A file that a message names."""

    file: intake.Checked
    kind: AudioKind


Message = Sequence[str | Attachment]


@dataclass(frozen=True)
class WrittenTurn:
    """A turn of a file. Its expectation has no reference yet, and names turns by their place, from "0" on."""

    say: Message
    mode: str
    expectation: Expectation
    reference: Message


@dataclass(frozen=True)
class WrittenDialogue:
    """A dialogue of a file, with its variables filled in."""

    id: str
    line: int
    title: str
    setup: Setup
    labels: dict[str, Any]
    turns: Sequence[WrittenTurn]


@dataclass
class DialogueFile:
    """What a file holds. It can be imported only if it has no mistakes."""

    path: Path
    dialogues: list[WrittenDialogue] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)
    doubts: list[Mistake] = field(default_factory=list)


def read_file(path: Path, root: Path, tick: Callable[[], None]) -> DialogueFile:
    """The files that it names must lie under `root`."""
    reader = _Reader(path, root, tick)
    try:
        reader.read()
    except Mistake as mistake:
        reader.file.mistakes.append(mistake)
    reader.file.mistakes = [nodes.with_odd_space(mistake, reader.text) for mistake in reader.file.mistakes]
    return reader.file


class _Reader:
    """Reads one file. After a mistake it goes on with the next written dialogue, to report several at once."""

    def __init__(self, path: Path, root: Path, tick: Callable[[], None]) -> None:
        self.file, self.text = DialogueFile(path), ""
        self._folder, self._root, self._tick = path.parent.resolve(), root.resolve(), tick
        self._budget = variables.Budget()
        self._checked: dict[str, intake.Checked] = {}

    def read(self) -> None:
        self.text = self._decoded()
        parser = nodes.Parser(self.text)
        written = [node for document in parser.documents() for node in self._listed(document)]
        self.file.doubts += parser.doubts
        if not written:
            raise Mistake(1, "The file holds no dialogues. List them under `dialogues:`.")
        self._budget.characters = _size_within_limits(written)
        for node in written:
            try:
                for row in variables.rows(_child(node, "vary"), self._budget):
                    self._tick()
                    self.file.dialogues.append(self._dialogue(Section(node, "a dialogue", _DIALOGUE_KEYS, row)))
            except Mistake as mistake:
                self.file.mistakes.append(mistake)
                if len(self.file.mistakes) >= _MOST_MISTAKES or self._budget.characters > nodes.MAX_CHARACTERS:
                    return

    def _decoded(self) -> str:
        try:
            with self.file.path.open("rb") as source:
                data = source.read(MAX_BYTES + 1)
        except OSError as error:
            raise Mistake(None, f"It cannot be read ({error.strerror}). Check its permissions.") from error
        if len(data) > MAX_BYTES:
            raise Mistake(None, f"It is over the limit of {file_size(MAX_BYTES)} for a dialogue file. Split it.")
        encoding = text_files.encoding_of(data) if data else "utf-8"
        if (text := text_files.decode_as(data, encoding)) is None:
            raise Mistake(None, "It holds control characters, or bytes of more than one encoding. Save it as UTF-8.")
        self.file.doubts += [Mistake(None, doubt) for doubt in text_files.doubts_about(data, encoding)]
        return text

    def _listed(self, document: Node) -> list[Node]:
        if document.is_absent:
            return []
        if isinstance(document.value, dict):  # keys that start with x- only hold anchors
            own = {key: entry for key, entry in document.value.items() if not key.startswith("x-")}
            document = Node(own, document.line)
        return Section(document, "a dialogue file", ("dialogues",), variables.Row(self._budget)).items("dialogues")

    def _dialogue(self, section: Section) -> WrittenDialogue:
        key, line = section.text("id").strip(), section.line_of("id")
        if not 0 < len(key) <= MAX_ID:
            raise Mistake(line, f"A dialogue needs an `id` of up to {MAX_ID} characters, to be known by after an edit.")
        turns, places = list[WrittenTurn](), list[str]()
        for node in section.items("turns"):
            turns.append(self._turn(Section(node, "a turn", _TURN_KEYS, section.row), places))
            places.append(str(len(places)))
        if not turns:
            raise Mistake(section.line_of("turns"), "The dialogue has no turns. List them under `turns:`.")
        title = " ".join(section.text("title").split()) or key
        return WrittenDialogue(key, line, title, _setup(section), _labels(section), turns)

    def _turn(self, section: Section, earlier: list[str]) -> WrittenTurn:
        say = self._message(section, "say", _audio_kind(section))
        if not _has_content(say):
            raise Mistake(section.line_of("say"), "The turn says nothing. Give `say` a text, or a list of parts.")
        reference, points = self._message(section, "reference", ""), tuple(section.texts("points"))
        expectation = Expectation(
            wanted=_wanted(section),
            answer=section.checked("answer", checked_answer),
            dynamic_from=section.checked("dynamic-from", lambda text: _deciding(text, earlier)),
            points=points,
            links=section.checked("links", lambda text: checked_links(text, earlier)),
            grid=section.checked("grid", checked_grid),
            reference_from=_origin(section.text("reference-by")) if _has_content(reference) else None,
            points_from=_origin(section.text("points-by")) if points else None,
            points_alone=section.flag("points-alone"),
            picked_for_failing=section.flag("picked-for-failing"),
            needed=section.flag("needed"),
        )
        return WrittenTurn(say, section.choice("mode", ANY_MODE) or AUTO, expectation, reference)

    def _message(self, section: Section, key: str, kind: AudioKind) -> Message:
        message: list[str | Attachment] = []
        for node in section.items(key):
            if isinstance(node.value, dict) and "file" in node.value:
                own = Section(node, "a file", ("file", "audio-kind"), section.row)
                message.append(Attachment(self._check(own.text("file"), node.line), _audio_kind(own) or kind))
            # What was written decides, so that a variable's value never opens a file.
            elif (written := template(node)).startswith("@") and not written.startswith("@@"):
                message.append(Attachment(self._check(section.filled(node)[1:], node.line), kind))
            else:
                message.append(section.row.fill(written.removeprefix("@"), node.line))
        if sum(len(item) for item in message if isinstance(item, str)) > MAX_PROMPT_CHARACTERS:
            reason = f"`{key}` is over the limit of {MAX_PROMPT_CHARACTERS:,} characters. Shorten it."
            raise Mistake(section.line_of(key), reason)
        return message

    def _check(self, name: str, line: int) -> intake.Checked:
        if name not in self._checked:
            with at_line(line):
                path = self._find(name)
                self._checked[name] = intake.check(path, name.strip().replace("\\", "/").rpartition("/")[2])
        return self._checked[name]

    def _find(self, name: str) -> Path:
        """A file from someone else must not be able to put private files into a prompt."""
        if is_url(name):
            raise BadInput(f"{quoted(name)} is a web address, and Anyplay fetches none. Save the file beside this one.")
        named = Path(os.path.normpath(self._folder / name.strip().replace("\\", "/")))
        is_under = named.is_relative_to(self._root) and not name.startswith("~")
        if is_under and (path := inside(self._root, named.relative_to(self._root).as_posix())):
            return path
        if is_under and not os.path.isfile(named):  # noqa: PTH113 (`Path.is_file` raises on a long name)
            raise BadInput(
                f"There is no file {quoted(name)} in {self.file.path.parent}. Check its name. "
                "For text that starts with @, write @@."
            )
        raise BadInput(
            f"{quoted(name)} lies outside {self._root}, so it was not opened. "
            "Copy it there, or import a folder that holds both."
        )


def _child(node: Node, key: str) -> Node | None:
    return node.value[key].node if isinstance(node.value, dict) and key in node.value else None


def _size_within_limits(written: Sequence[Node]) -> int:
    """Counts what `vary` would make, without making it. Returns the characters."""
    dialogues = turns = values = characters = 0
    for node in written:
        vary, own = _child(node, "vary"), _child(node, "turns")
        copies, unvaried = variables.row_count(vary), vary or Node("", node.line)
        dialogues += copies
        turns += copies * (len(own.value) if own and isinstance(own.value, list) else 1)
        values += copies * (node.values - unvaried.values + variables.row_width(vary))
        characters += copies * (node.characters - unvaried.characters)
        for size, limit, unit in ((dialogues, MAX_DIALOGUES, "dialogues"), (turns, MAX_TURNS, "turns")):
            if size > limit:
                raise Mistake(unvaried.line, f"The file expands past the limit of {limit:,} {unit}. Split it.")
        nodes.require_within_limits(values, characters, unvaried.line)
    return characters


def _has_content(message: Message) -> bool:
    return any(not isinstance(item, str) or item.strip() for item in message)


def _audio_kind(section: Section) -> AudioKind:
    kinds: dict[str, AudioKind] = {"speech": "speech", "music": "music"}
    return kinds.get(section.choice("audio-kind", list(kinds)), "")


def _wanted(section: Section) -> dict[Modality, int] | None:
    node = section.node("want")
    if node and isinstance(node.value, dict):
        pairs = [f"{name}={section.filled(entry.node)}" for name, entry in node.value.items()]
        text = ",".join(pairs) or Modality.TEXT
    elif not (text := ",".join(section.texts("want"))):
        return None
    with at_line(section.line_of("want")):
        return checked_wanted(text, "`want`")


def _deciding(text: str, earlier: Sequence[str]) -> tuple[str, ...]:
    numbers = text.replace(",", " ").split()
    if not all(re.fullmatch("[0-9]{1,6}", number) and 1 <= int(number) <= len(earlier) for number in numbers):
        raise BadInput(f"`dynamic-from` needs the numbers of earlier turns. This is turn {len(earlier) + 1}.")
    return tuple(earlier[int(number) - 1] for number in numbers)


def _origin(text: str) -> Origin | None:
    return Origin(text.removesuffix(EDITED), edited=text.endswith(EDITED)) if text else None


def _setup(section: Section) -> Setup:
    sampling = Sampling(
        section.number("temperature", float, 0, 5),
        section.number("top-p", float, 0.001, 1),
        section.number("max-tokens", int, 1, 1_000_000),
    )
    seed, strategy = section.number("seed", int, 0, MAX_SEED), section.checked("strategy", checked_strategy)
    return Setup(tuple(section.texts("models")), section.text("system"), sampling, seed, strategy)


def _labels(section: Section) -> dict[str, Any]:
    given: dict[str, Any] = {key.replace("-", "_"): section.text(key).strip() for key in TEXT_LABELS}
    given["status"] = section.choice("status", VERDICTS)
    given["difficulty_level"] = section.number("difficulty", int, 1, 3)
    given["tags"] = section.texts("tags")
    given["capabilities"] = section.texts("capabilities")
    with at_line(section.line_of("other-labels")):
        try:
            others = msgspec.json.decode(section.text("other-labels") or "{}", type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError) as error:
            raise BadInput(f"`other-labels` is not a JSON object ({error}). Correct or remove it.") from error
        labels = others | with_unim_field({key: value for key, value in given.items() if value})
        tidied = with_labels(labels, read_labels(labels))
    return {key: tidied.get(key, value) for key, value in labels.items()}
