"""`anyplay sessions`, `show` and `export`."""

from contextlib import closing
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import click

from anyplay.cli.output import json_option, print_session, say, say_json
from anyplay.config import library_folder
from anyplay_sessions.formats import export as exporting
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count, encodable


@click.command()
@click.argument("query", nargs=-1)
@json_option
def sessions(query: tuple[str, ...], as_json: bool) -> None:
    """List the sessions, or those that hold every word of QUERY."""
    with closing(Library(library_folder())) as library:
        found = library.sessions(encodable(" ".join(query)))
    if as_json:
        say_json([{"id": s.id, "title": s.title, "models": s.setup.models, "updated_at": s.updated_at} for s in found])
        return
    for session in found:
        say(f"{session.id}  {datetime.fromisoformat(session.updated_at).astimezone():%Y-%m-%d %H:%M}  {session.title}")
    if not found:
        say("No session matches." if query else "No sessions yet. Try: anyplay chat Hello", err=True)


@click.command()
@click.argument("session_id", metavar="ID")
@json_option
def show(session_id: str, as_json: bool) -> None:
    """Print a session's current path."""
    with closing(Library(library_folder())) as library:
        print_session(library.files, library.session(session_id), library.path(session_id), as_json)


@click.command()
@click.argument("session_ids", metavar="[ID]...", nargs=-1)
@click.option("--format", "kind", type=click.Choice(list(exporting.FORMATS), case_sensitive=False), required=True)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A new or empty folder.")
@json_option
def export(session_ids: tuple[str, ...], kind: str, out: Path, as_json: bool) -> int:
    """Write sessions as a benchmark. Default: all of them."""
    with closing(Library(library_folder())) as library:
        report = exporting.export(library, session_ids, kind, out)
    if as_json:
        say_json({name: value for name, value in asdict(report).items() if name != "dropped_turns"})
    else:
        say(f"Exported {count(report.exported, exporting.FORMATS[kind].unit)} to {out}.")
        for line in report.lines():
            say(line)
    return int(report.dropped_turns > 0)
