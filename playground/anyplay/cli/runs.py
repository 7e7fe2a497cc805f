"""`anyplay runs`: list, name, hide and remove runs."""

from contextlib import closing

import click

from anyplay.cli.output import json_option, say, say_json
from anyplay.config import library_folder
from anyplay.reports.table_formats import TextTable
from anyplay_sessions.errors import BadInput
from anyplay_sessions.store import run_marks
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count


@click.command()
@click.argument("named", metavar="[RUN]...", nargs=-1)
@click.option("--name", help="Call the run this. An empty name brings back its default.")
@click.option("--hide/--show", "hidden", default=None, help="Leave them out of reports and exports, or put them back.")
@click.option("--remove", is_flag=True, help="Delete their replies, scores and votes for good.")
@json_option
def runs(named: tuple[str, ...], name: str | None, hidden: bool | None, remove: bool, as_json: bool) -> None:
    """List runs, or name, hide or remove some. A RUN is a name, an id, or a model that has only one run."""
    changes = name is not None or hidden is not None
    if remove and changes:
        raise BadInput("--remove goes with no other change. Give it alone.")
    if (remove or changes) and not named:
        raise BadInput("Say which run, by its name or id. `anyplay runs` lists them.")
    with closing(Library(library_folder())) as library:
        keys = list(run_marks.chosen_runs(library, named) if named else run_marks.run_names(library))
        if remove:
            replies = run_marks.remove_run(library, *keys)
            if as_json:
                say_json({"removed": keys, "replies": replies})
            else:
                say(f"Removed {count(len(keys), 'run')} with {replies:,} {'reply' if replies == 1 else 'replies'}.")
            return
        if name is not None and len(keys) > 1:
            raise BadInput("A name belongs to one run. Give --name for one at a time.")
        if name is not None:
            run_marks.rename_run(library, keys[0], name)
        if hidden is not None:
            for key in keys:
                run_marks.set_hidden(library, key, hidden)
        _print_runs(library, keys, as_json)


def _print_runs(library: Library, keys: list[str], as_json: bool) -> None:
    names, hidden = run_marks.run_names(library), run_marks.hidden_runs(library)
    played, replies = run_marks.played_runs(library), run_marks.reply_counts(library)
    if as_json:
        say_json(
            [
                {
                    "id": key,
                    "name": names[key],
                    "model": played[key].model,
                    "replies": replies[key],
                    "hidden": key in hidden,
                }
                for key in keys
            ]
        )
    elif keys:
        rows = [
            [names[key], key, f"{replies[key]:,}", "hidden" if key in hidden else "", played[key].label] for key in keys
        ]
        say("\n".join(TextTable("Runs", ["Name", "Id", "Replies", "", "Model"], rows).lines()).strip())
    else:
        say("There are no runs yet. Play a turn first.")
