"""Tells whether an imported reply is one that the library has already."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from anyplay_sessions.dialogue import IMPORTED, Reply, Run, Score, Status, Turn, digest
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.redaction import Redactor
from anyplay_sessions.formats.run_names import Fit, is_namesake
from anyplay_sessions.formats.samples import plain_name
from anyplay_sessions.parts import Parts, Text, stored_names
from anyplay_sessions.store.bundles import ImportedRecord


@dataclass(frozen=True)
class Answer:
    """A model's reply as it was read from a file of results."""

    model: str
    parts: Parts
    source: ImportedRecord
    error: str | None = None
    scores: Sequence[Score] = ()
    reply_id: str = ""  # of the reply that was exported, if the record names it

    def id_under(self, model: str, turn: Turn) -> str:
        return digest(turn.prompt.id, model, self.source.record, stored_names(self.parts))

    def fit(self, model: str, turn: Turn) -> Fit:
        """How it stands to what the imported run of that name has said to the turn."""
        own = [reply for reply in turn.replies if reply.run == Run(model, IMPORTED)]
        if any(reply.id == self.id_under(model, turn) or self._says(reply) for reply in own):
            return "known"
        return "other" if not self.error and any(not reply.error for reply in own) else "new"

    def only_scores(self, reply: Reply, model: str) -> bool:
        """Whether it brings just scores for a reply that the imported run of that name has."""
        is_whole = set(stored_names(self.parts)) <= set(stored_names(reply.parts))
        return bool(self.scores) and reply.run == Run(model, IMPORTED) and is_whole and self._says(reply)

    def _says(self, reply: Reply) -> bool:
        files = [set(stored_names(parts)) for parts in (reply.parts, self.parts)]
        same_files = files[0] <= files[1] or files[1] <= files[0]  # some may have been missing
        return same_files and bool(reply.error) == bool(self.error) and bare_text(reply.parts) == bare_text(self.parts)

    def is_export_of(self, reply: Reply, redactor: Redactor) -> bool:
        if reply.run.revision == IMPORTED:
            renamed = self.model != reply.run.model and is_exported_as(reply.run, self.model, redactor)
            return renamed and self._says(reply)
        if not is_exported_as(reply.run, self.model, redactor):
            return False
        return bool(self.error) or not bare_text(self.parts) or bare_text(self.parts) == bare_text(reply.parts)


def bare_text(parts: Parts) -> str:
    """The words alone, by which a prompt is known again after an export."""
    return re.sub(r"[\s<>‹›]", "", "".join(part.text for part in parts if isinstance(part, Text)))


def judged_reply(turn: Turn, model: str, redactor: Redactor, *, is_exact: bool) -> Reply | None:
    """The reply that a file of scores means by that name: an imported one, or else one that was exported."""
    imported = [reply for reply in turn.replies if reply.run.revision == IMPORTED]
    named = [r for r in imported if r.run.model == model or (not is_exact and is_namesake(r.run.model, model))]
    if len({reply.run.model for reply in named}) > 1:
        raise BadInput(f"Several runs came from results called {model}. Name the one that was judged with --model.")
    if named:
        return named[-1]
    own = [reply for reply in turn.replies if is_exported_as(reply.run, model, redactor)]
    own = [reply for reply in own if reply.status is Status.COMPLETE or reply.chosen_at] or own[-1:]
    if len(own) > 1:
        raise BadInput(
            f"{model} has several replies to one of its turns, and the scores do not say which was judged. "
            "Import the export and its scores into another library."
        )
    return own[0] if own else None


def is_exported_as(run: Run, model: str, redactor: Redactor) -> bool:
    # Exports of earlier releases have the name with nothing hidden.
    forms = ((plain_name(each.model), each.id) for each in (redactor.run(run), run))
    return model == run.model or any(model in (name, f"{name}-{key}") for name, key in forms)
