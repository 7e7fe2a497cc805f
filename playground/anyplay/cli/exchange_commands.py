"""`anyplay import` and `export`: read and write benchmarks and their results."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import click

from anyplay import exchange
from anyplay.cli.output import json_option, run_option, say, say_json
from anyplay.config import library_folder
from anyplay_sessions.formats.export import export as export_to
from anyplay_sessions.formats.importer import ImportRefused
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count, encodable


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--model", default="", help="Read the files as results of this model.")
@click.option("--references", is_flag=True, help="Take the assistant's turns in chat logs as references, not as a run.")
@json_option
def import_(path: Path, model: str, references: bool, as_json: bool) -> int:
    """Read dialogue files, a benchmark, its results or chat logs from a file or a folder."""
    with closing(Library(library_folder())) as library:
        try:
            outcome = exchange.import_path(library, path, encodable(model.strip()), references=references)
        except ImportRefused as error:
            say(f"anyplay: {error}", err=True)
            if as_json:
                say_json({"error": str(error), "sessions": [], "problems": list(map(asdict, error.problems))})
            return 2
    for remark in (*outcome.problems, *outcome.notices):
        say(str(remark), err=True)
    if as_json:
        say_json(asdict(outcome) | {"sessions": list(outcome.sessions)})
    else:
        say(exchange.account(outcome))
    return int(bool(outcome.problems))


@click.command()
@click.argument("session_ids", metavar="[ID]...", nargs=-1)
@click.option("--format", "kind", type=click.Choice(list(exchange.FORMATS), case_sensitive=False), required=True)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A new or empty folder.")
@run_option
@json_option
def export(session_ids: tuple[str, ...], kind: str, out: Path, runs: tuple[str, ...], as_json: bool) -> int:
    """Write sessions into a folder. Default: all of them."""
    with closing(Library(library_folder())) as library:
        report = export_to(library, session_ids, exchange.FORMATS[kind], out, run_ids=runs)
    if as_json:
        say_json({name: value for name, value in asdict(report).items() if name != "dropped_turns"})
    else:
        say(f"Exported {count(report.exported, exchange.FORMATS[kind].unit)} to {out}.")
        for line in report.lines():
            say(line)
    return int(report.dropped_turns > 0)
