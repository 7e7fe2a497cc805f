"""What the commands print."""

import json
import re
from typing import Any

import click

from anyplay_sessions.dialogue import Reply, Session, Turn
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
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.wording import encodable

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


def say(text: str, *, err: bool = False) -> None:
    """Prints text, with control characters spelled out so that a reply cannot drive the terminal."""
    plain = _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", encodable(text).replace("\r\n", "\n"))
    click.echo(plain, err=err)


def say_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_session(files: MediaFiles, session: Session, turns: list[Turn], as_json: bool) -> None:
    if as_json:
        say_json({"id": session.id, "title": session.title, "turns": [_turn_json(files, turn) for turn in turns]})
        return
    say(f"{session.title}  (session {session.id})")
    for number, turn in enumerate(turns, 1):
        say(f"\n{number}. You\n{_indented(files, turn.prompt.parts)}")
        for reply in turn.replies:
            say(f"   {reply.run.model} ({reply.status}, mode {reply.mode})")
            scores = turn.scores[reply.id]
            values = [f"{name} {'not scored' if s.value is None else f'{s.value:g}'}" for name, s in scores.items()]
            lines = [
                _indented(files, reply.parts),
                *(f"     note: {notice}" for notice in reply.notices),
                f"     error: {reply.error}" if reply.error else "",
                f"     scores: {', '.join(values)}" if values else "",
            ]
            say("\n".join(filter(None, lines)))


def _indented(files: MediaFiles, parts: Parts) -> str:
    def written(part: Part) -> str:
        if isinstance(part, Media):
            made_by = f", made by {part.made_by}" if part.made_by else ""
            return f"[{part.modality.label}: {part.name}, {summary(part)}{made_by}, {files.path(part.file)}]"
        return f"[damaged {part.modality.label}: {part.problem}]" if isinstance(part, Damaged) else as_written(part)

    return "\n".join(f"     {line}".rstrip() for line in "".join(map(written, parts)).strip("\n").split("\n"))


def _turn_json(files: MediaFiles, turn: Turn) -> dict[str, Any]:
    def reply_json(reply: Reply) -> dict[str, Any]:
        return {
            "id": reply.id,
            "run": reply.run.id,
            "model": reply.run.model,
            "status": reply.status,
            "mode": reply.mode,
            "seed": reply.seed,
            "error": reply.error,
            "notices": reply.notices,
            "parts": [_part_json(files, part) for part in reply.parts],
            "trace": [{"title": step.title, "detail": step.detail, "at": step.at} for step in reply.trace],
            "scores": {name: score.value for name, score in turn.scores[reply.id].items()},
        }

    parts = [_part_json(files, part) for part in turn.prompt.parts]
    return {"id": turn.prompt.id, "parts": parts, "replies": [reply_json(reply) for reply in turn.replies]}


def _part_json(files: MediaFiles, part: Part) -> dict[str, Any]:
    fields: dict[str, Any] = {"modality": modality_of(part)}
    if isinstance(part, Damaged):
        return fields | {"path": str(files.path(part.file)) if part.file else None, "error": part.problem}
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
