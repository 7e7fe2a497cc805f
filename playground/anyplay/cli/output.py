"""What the commands print."""

import contextlib
import json
import re
from typing import Any

import click
from msgspec import to_builtins

from anyplay_sessions.dialogue import OWN_JUDGE, Reply, Score, Turn
from anyplay_sessions.errors import StorageError
from anyplay_sessions.metrics import all_metrics, cautions, in_order, scale
from anyplay_sessions.parts import (
    Code,
    Damaged,
    Media,
    Part,
    Parts,
    Reasoning,
    as_written,
    modality_of,
    summary,
)
from anyplay_sessions.store import user_marks
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.store.library import Library
from anyplay_sessions.verdicts import ruling_on
from anyplay_sessions.wording import encodable

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
run_option = click.option(
    "--run",
    "runs",
    metavar="RUN",
    multiple=True,
    help="Only this run, by name or id; repeat it. Default: all not hidden.",
)


def say(text: str, *, err: bool = False) -> None:
    """Prints text, with control characters spelled out so that a reply cannot drive the terminal."""
    plain = _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", encodable(text).replace("\r\n", "\n"))
    click.echo(plain, err=err)


def say_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_session(library: Library, session_id: str, as_json: bool, turns: list[Turn] | None = None) -> None:
    """The current path, unless given the turns."""
    files, session, turns = library.files, library.session(session_id), turns or library.path(session_id)
    if as_json:
        say_json({"id": session.id, "title": session.title, "turns": [_turn_json(files, turn) for turn in turns]})
        return
    with contextlib.suppress(StorageError):  # a full disk must not hide a reply that it would not take
        user_marks.reveal(library, [reply.id for turn in turns for reply in turn.replies])
    say(f"{session.title}  (session {session.id})")
    for number, turn in enumerate(turns, 1):
        others = [key for key in turn.siblings if key != turn.prompt.id]
        branches = f"; other branches: {', '.join(others)}" if others else ""
        say(f"\n{number}. You (turn {turn.prompt.id}{branches})\n{indented(files, turn.prompt.parts)}")
        for reply in turn.replies:
            say(f"   {reply.run.label} ({reply.status}, mode {reply.mode}, reply {reply.id})")
            scores, ruling = turn.scores[reply.id], ruling_on(turn, reply)
            values = [_score_text(scores[name]) for name in in_order(scores)]
            judges = ", ".join(dict.fromkeys(score.judge for score in scores.values() if score.judge))
            if any(OWN_JUDGE in score.marks for score in scores.values()):
                judges += f" ({OWN_JUDGE})"
            lines = [
                indented(files, reply.parts),
                *(f"     note: {notice}" for notice in reply.notices),
                f"     error: {reply.error}" if reply.error else "",
                f"     {ruling.verdict.label}. {ruling.reason}".rstrip() if ruling else "",
                f"     scores: {', '.join(values)}" if values else "",
                f"     judge: {judges}" if judges else "",
            ]
            say("\n".join(filter(None, lines)))


def _score_text(score: Score) -> str:
    top = scale(score.metric)
    value = "not scored" if score.value is None else f"{round(top * score.value, 4):g}{f'/{top}' if top > 1 else ''}"
    notes = cautions(score)
    return f"{score.metric} {value} ({notes})" if notes else f"{score.metric} {value}"


def indented(files: MediaFiles, parts: Parts) -> str:
    def written(part: Part) -> str:
        if isinstance(part, Media):
            if part.missing:
                return f"[missing {part.modality.label}: {part.name}. {part.missing}]"
            made_by = f", made by {part.made_by}" if part.made_by else ""
            return f"[{part.modality.label}: {part.name}, {summary(part)}{made_by}, {files.path(part.file)}]"
        return f"[damaged {part.modality.label}: {part.problem}]" if isinstance(part, Damaged) else as_written(part)

    return "\n".join(f"     {line}".rstrip() for line in "".join(map(written, parts)).strip("\n").split("\n"))


def _turn_json(files: MediaFiles, turn: Turn) -> dict[str, Any]:
    def reply_json(reply: Reply) -> dict[str, Any]:
        scores, ruling = turn.scores[reply.id], ruling_on(turn, reply)
        return {
            "id": reply.id,
            "run": reply.run.id,
            "model": reply.run.model,
            "status": reply.status,
            "verdict": ruling and ruling.verdict,
            "verdict_reason": ruling and ruling.reason,
            "mode": reply.mode,
            "seed": reply.seed,
            "error": reply.error,
            "unreached": reply.unreached,
            "notices": reply.notices,
            "parts": [part_json(files, part) for part in reply.parts],
            "strategy": reply.run.strategy or None,
            "history": reply.run.history,
            "counts": reply in turn.counted().values(),
            "trace": [
                {"title": s.title, "detail": s.detail, "at": s.at, "parts": [part_json(files, p) for p in s.parts]}
                for s in reply.trace
            ],
            "scores": {name: scores[name].value for name in in_order(scores) if name in all_metrics()},
            "score_details": {name: _score_json(scores[name], turn.originals[reply.id].get(name)) for name in scores},
        }

    parts = [part_json(files, part) for part in turn.prompt.parts]
    expected = to_builtins(turn.expectation)
    expected |= (
        {"reference": [part_json(files, p) for p in turn.expectation.reference]} if "reference" in expected else {}
    )
    votes = [{"a": vote.a, "b": vote.b, "outcome": vote.outcome, "blind": vote.blind} for vote in turn.votes]
    more = {"expectation": expected, "branches": turn.siblings, "votes": votes}
    return {"id": turn.prompt.id, "parts": parts, "replies": [reply_json(reply) for reply in turn.replies], **more}


def _score_json(score: Score, original: Score | None) -> dict[str, Any]:
    return {
        "value": score.value,
        "judge": score.judge or None,
        "method": score.method or None,
        "reason": score.why_none or score.explanation,
        "marks": score.marks,
        "items": [
            {"label": i.label, "value": i.value, "reason": i.reason, "flags": i.flags, "boxes": i.boxes}
            for i in score.items
        ],
        "raw": score.raw or None,
        "overrides": _score_json(original, None) if original else None,
    }


def part_json(files: MediaFiles, part: Part) -> dict[str, Any]:
    fields: dict[str, Any] = {"modality": modality_of(part)}
    if isinstance(part, Damaged):
        return fields | {"path": str(files.path(part.file)) if part.file else None, "error": part.problem}
    if isinstance(part, Media) and part.missing:
        return fields | {"path": None, "name": part.name, "missing": part.missing}
    if isinstance(part, Media):
        extras = {
            "kind": part.kind,
            "frames": [str(files.path(frame)) for frame in part.frames],
            "made_by": part.made_by,
        }
        return fields | {"path": str(files.path(part.file)), "name": part.name} | {k: v for k, v in extras.items() if v}
    if isinstance(part, Code):
        fields |= {"language": part.language} | ({"made_by": part.made_by} if part.made_by else {})
    if isinstance(part, Reasoning):
        fields["reasoning"] = True
    return fields | {"text": part.text}
