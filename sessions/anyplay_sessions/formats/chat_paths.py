"""Turns a sample, whose turns have many replies, into plain dialogues that have one each, and readies their files."""

import base64
import mimetypes
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from anyplay_sessions.dialogue import DYNAMIC, Reply, Run, Status, Turn
from anyplay_sessions.formats.json_records import Fields
from anyplay_sessions.formats.media_paths import is_url
from anyplay_sessions.formats.samples import ExportJob, Sample, plain_name
from anyplay_sessions.parts import Damaged, Media, Modality, Parts, Reasoning, Text, answer_of

REFERENCE = "reference"  # in the place of a model's name


class Exchange(NamedTuple):
    """A prompt with one answer, which is a reply, the reference, or nothing."""

    number: int
    turn: Turn
    answer: Parts = ()
    model: str = ""
    id: str = ""  # of the reply, or of the prompt for its reference


def reference_of(turn: Turn) -> Parts:
    """The reference, or else a multiple-choice answer that is the same for every model."""
    answer = turn.expectation.answer
    return turn.expectation.reference or ((Text(answer),) if answer and DYNAMIC not in answer else ())


def pieces(parts: Parts) -> Iterator[str | Media]:
    """The files, and the running text between them without any reasoning."""
    for is_media, group in groupby(parts, lambda part: isinstance(part, Media)):
        if is_media:
            yield from (part for part in group if isinstance(part, Media))
        elif text := answer_of(group):
            yield text


def data_url(path: Path) -> str:
    kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
    return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"


@dataclass
class ChatPaths:
    """The dialogues within one sample, as far as a format can hold them."""

    job: ExportJob
    sample: Sample
    modalities: Collection[Modality]  # of the files that the format holds
    keeps_addresses: bool = False  # of files that were imported as web addresses
    _files: dict[str, Path | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.exchanges: dict[str, Exchange] = {}
        for number, turn in enumerate(self.sample.turns, 1):
            if reference := reference_of(turn):
                origin = turn.expectation.reference_from if turn.expectation.reference else None
                author = origin.model if origin else REFERENCE
                self.exchanges[turn.prompt.id] = Exchange(number, turn, reference, author, turn.prompt.id)
            for reply in turn.replies:
                self.exchanges[reply.id] = Exchange(number, turn, reply.parts, self._name(reply.run), reply.id)

    def _name(self, run: Run) -> str:
        """The model's, unless that would not tell two runs apart."""
        name = self.job.names.get(run.id, run.model)
        return run.model if name == plain_name(run.model) else name

    def file(self, media: Media) -> Path | None:
        """The file that may leave, in a format that other tools decode."""
        from anyplay_sessions.media import images, sound  # slow to import

        files = self.job.library.files
        if media.file not in self._files and files.has(media.file):
            path = files.path(media.file)
            if media.modality is Modality.IMAGE:
                path = images.portable(files, media).path
            elif media.modality is Modality.AUDIO and media.format != "mp3":
                path = sound.as_wav(files, media)[0]
            self._files[media.file] = self.job.target.shareable(path)
        return self._files.get(media.file)

    def place(self, media: Media) -> str:
        """Copies the file into the export, and returns its path there."""
        path = self.file(media)
        assert path
        return self.job.target.place(f"media/{media.file.partition('.')[0]}{path.suffix}", path)

    def obstacle(self, dialogue: Sequence[Exchange]) -> str:
        """Why the dialogue cannot be written, if there is a reason."""
        for exchange in dialogue:
            if exchange.id and not any(isinstance(piece, Media) or piece.strip() for piece in pieces(exchange.answer)):
                return f"turn {exchange.number} has an empty answer."
            for media in (part for part in exchange.turn.prompt.parts + exchange.answer if isinstance(part, Media)):
                if media.modality not in self.modalities:
                    return f"this format holds no {media.modality.label} files."
                is_address = self.keeps_addresses and is_url(media.name) and not media.name.endswith("…")
                if not self.file(media) and not (media.missing and is_address):
                    return f"a file of turn {exchange.number} is missing, or may not leave."
        return ""

    def seen_by(self, reply: Reply) -> tuple[str, list[Exchange]]:
        """The system prompt and the dialogue that the reply's model was given, up to the reply itself."""
        record = self.job.library.record(reply.id, with_given=False)
        return record.system_prompt, [self.exchanges[key] for key in (*record.saw, reply.id) if key in self.exchanges]

    def played(self) -> list[tuple[str, list[Exchange]]]:
        """The fewest dialogues that hold every complete reply which counts, each as its model saw it."""
        found, written, left_out = [], set[str](), []
        for number, turn in reversed(list(enumerate(self.sample.turns, 1))):
            for reply in (each for each in turn.counted().values() if each.id not in written and not each.unreached):
                if reply.status is not Status.COMPLETE:
                    left_out.append((number, f"The {reply.status} reply of {reply.run.model}."))
                    continue
                system_prompt, dialogue = self.seen_by(reply)
                if why := self.obstacle(dialogue):
                    left_out.append((number, f"The reply of {reply.run.model}: {why}"))
                else:
                    found.append((system_prompt, dialogue))
                    written.update(exchange.id for exchange in dialogue)
        for number, what in reversed(left_out):
            self.leave_out(number, what)
        return found

    def histories(self) -> Iterator[list[Exchange]]:
        """For each turn, the dialogue that ends with its prompt. Earlier ones have references, or else replies."""
        earlier: list[Exchange] = []
        for number, turn in enumerate(self.sample.turns, 1):
            yield [*earlier, Exchange(number, turn)]
            complete = (reply.id for reply in turn.counted().values() if reply.status is Status.COMPLETE)
            answers = [self.exchanges[key] for key in (turn.prompt.id, *complete) if key in self.exchanges]
            earlier.append(min(answers, key=lambda each: bool(self.obstacle([each])), default=Exchange(number, turn)))

    def why_not_askable(self, dialogue: Sequence[Exchange]) -> str:
        """Why one of the `histories` cannot be put to another model, if there is a reason."""
        if DYNAMIC in dialogue[-1].turn.expectation.answer:
            return "its answer depends on what each model drew before."
        if unanswered := next((exchange for exchange in dialogue[:-1] if not exchange.id), None):
            return f"turn {unanswered.number} has no reference or reply to stand in its history."
        return self.obstacle(dialogue)

    def note_history(self, dialogue: Sequence[Exchange]) -> None:
        for model in dict.fromkeys(each.model for each in dialogue[:-1] if each.id != each.turn.prompt.id):
            reason = f"References for the turns before it. Its history holds what {model} replied."
            self.job.report.lacks(self.sample, dialogue[-1].number, reason)
        self.note_losses(dialogue)

    def note_losses(self, dialogue: Sequence[Exchange]) -> None:
        for exchange in dialogue:
            for part in exchange.turn.prompt.parts + exchange.answer:
                if isinstance(part, Reasoning):
                    self.leave_out(exchange.number, f"The reasoning of {exchange.model}.")
                elif isinstance(part, Damaged):
                    self.leave_out(exchange.number, f"A damaged {part.modality.label} file in a reply.")
                elif isinstance(part, Media) and part.companions:
                    self.leave_out(
                        exchange.number, f"The files that belong with {part.name}. A GLB file holds its own."
                    )

    def leave_out(self, number: int, what: str) -> None:
        self.job.report.leave_out(self.sample, number, what)

    def metadata(self, dialogue: Sequence[Exchange], *rejected: Exchange) -> Fields:
        """What lets an import know the dialogue again, see `chat_records.Provenance`."""
        return {
            "title": self.sample.name,
            "session": self.sample.session_id,
            "prompts": [exchange.turn.prompt.id for exchange in dialogue],
            "replies": [exchange.id for exchange in (*dialogue, *rejected)],
            "models": [exchange.model for exchange in (*dialogue, *rejected)],
        }
