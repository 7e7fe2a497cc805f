"""`anyplay probe`."""

from pathlib import Path
from typing import Any

import click

from anyplay.cli.output import json_option, say, say_json
from anyplay.cli.replay import Watcher
from anyplay.cli.running import judge_option, open_engine, run, yes_option
from anyplay.probes.items import Panel
from anyplay.probes.registry import PROBES
from anyplay.probes.running import Material, ProbeRun
from anyplay_sessions.dialogue import Status
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.export import export
from anyplay_sessions.wording import encodable

_PANELS_SHOWN = 12
_OWN_OPTIONS = {"concepts": "xmodbench", "scenario": "ureason", "shows": "ureason", "reply_id": "coherence"}


@click.command()
@click.argument("name", type=click.Choice(list(PROBES), case_sensitive=False))
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option("--model", "models", multiple=True, help="Repeat it to compare several.")
@click.option(
    "--concept",
    "concepts",
    nargs=3,
    multiple=True,
    metavar="NAME PICTURE SOUND",
    help="xmodbench: four times. A SOUND of - speaks the name.",
)
@click.option("--scenario", default="", help="ureason: what happens.")
@click.option("--shows", default="", help="ureason: what the picture must show.")
@click.option(
    "--reply", "reply_id", default="", metavar="REPLY", help="coherence: an illustrated reply as the article."
)
@click.option("--library", "from_library", is_flag=True, help="Take the library's items. Without --model, only sum up.")
@click.option("--limit", type=click.IntRange(1), help="Items from each task, direction or domain.")
@click.option("--out", type=click.Path(path_type=Path), help="A new folder for the items and results.")
@judge_option
@yes_option
@json_option
def probe(name: str, models: tuple[str, ...], out: Path | None, yes: bool, as_json: bool, **options: Any) -> int:
    """Run a probe on its starter set, on your own material, or on the benchmark's files at PATH.

    For coherence, PATH may also be a Markdown article.
    """
    judge = options.pop("judge")
    if foreign := [owner for key, owner in _OWN_OPTIONS.items() if options[key] and owner != name]:
        raise BadInput(f"An option that you gave belongs to {foreign[0]}. See `anyplay probe --help`.")
    if sum(bool(options[key]) for key in ("path", "concepts", "scenario", "reply_id", "from_library")) > 1:
        raise BadInput("Give the material in one way only: as PATH, by --library, or by the probe's own options.")
    if out and out.expanduser().exists() and (not out.expanduser().is_dir() or any(out.expanduser().iterdir())):
        raise BadInput(f"{out} is not an empty folder. Choose a new or empty one.")
    options["concepts"] = [
        (encodable(text), Path(picture), None if sound == "-" else Path(sound))
        for text, picture, sound in options["concepts"]
    ]
    options |= {key: encodable(options[key]) for key in ("scenario", "shows")}
    material = Material(**options)

    async def work() -> bool:
        await job.run(material, models)
        return True

    with open_engine(judge, yes=yes, quiet=True) as engine:
        models = models or (engine.config.default_model,) * (not material.from_library)
        watcher = Watcher(engine)
        job = ProbeRun(engine, name, watcher.tell)
        if not run(engine, work):
            job.problems.append("Stopped. The same command goes on from here.")
        findings, unscored, library = job.findings(engine.library), watcher.unscored(), engine.library
        turns = (turn for key in job.session_ids for turn in library.path(key))
        replies = (reply for turn in turns for reply in turn.counted().values())
        lacking = {reply.run.model for reply in replies if reply.status is not Status.COMPLETE}
        unfinished = lacking & {engine.catalog.resolve(model).name for model in models} if models else lacking
        if out and job.session_ids:
            export(library, job.session_ids, PROBES[name].format, out)
    for problem in job.problems:
        say(problem, err=True)
    if as_json:
        items = [_item_json(panel) for panel in findings.panels]
        say_json({"probe": name, "sessions": job.session_ids, "runs": findings.runs, "items": items})
    else:
        say(f"{PROBES[name].title}: {PROBES[name].question}")
        say("\n".join(line for table in findings.tables for line in table.lines()) + "\n")
        for panel in findings.panels if len(findings.panels) <= _PANELS_SHOWN else ():
            marks = (
                f"{cell.heading}: {'right' if cell.right else 'wrong'}"
                for cell in panel.cells
                if cell.right is not None
            )
            say(f"{panel.title} (session {panel.session_id})\n  {'; '.join(marks)}  {panel.note}".rstrip())
    return int(bool(job.problems or unscored or unfinished))


def _item_json(panel: Panel) -> dict[str, Any]:
    cells = [{"heading": cell.heading, "right": cell.right, "note": cell.note} for cell in panel.cells]
    return {"title": panel.title, "session": panel.session_id, "note": panel.note, "cells": cells}
