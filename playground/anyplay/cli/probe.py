"""`anyplay probe`: runs a probe and prints its findings."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from anyplay.cli.output import json_option, say, say_json
from anyplay.cli.replay import ReplayProgress
from anyplay.cli.running import judge_option, open_engine, run, yes_option
from anyplay.probes.base import Material
from anyplay.probes.findings import PlayedItem
from anyplay.probes.items import played_replies
from anyplay.probes.registry import PROBES
from anyplay_sessions.dialogue import Status
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.export import export
from anyplay_sessions.wording import encodable

_ITEMS_SHOWN = 12
_CONCEPT_HELP = "xmodbench: four times. A SOUND of - speaks the name."


@click.command()
@click.argument("name", type=click.Choice(list(PROBES), case_sensitive=False))
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option("--model", "models", multiple=True, help="Repeat it to compare several.")
@click.option("--concept", "concepts", nargs=3, multiple=True, metavar="NAME PICTURE SOUND", help=_CONCEPT_HELP)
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
    judge, others = options.pop("judge"), [each for each in PROBES.values() if each is not PROBES[name]]
    if foreign := [other.name for other in others if any(options[field] for field in other.own_material.value)]:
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
        if not (models or material.from_library):
            models = (engine.config.default_model,)
        progress = ReplayProgress(engine)
        job = PROBES[name](engine, progress.show)
        if not run(engine, work):
            job.problems.append("Stopped. The same command goes on from here.")
        findings, unscored, library = job.summarise(engine.library), progress.report_unscored(), engine.library
        turns = (turn for key in job.session_ids for turn in library.path(key))
        replies = (reply for turn in turns for reply in played_replies(turn).values())
        lacking = {reply.run.model for reply in replies if reply.status is not Status.COMPLETE}
        unfinished = lacking & {engine.catalog.resolve(model).name for model in models} if models else lacking
        if out and job.session_ids:
            export(library, job.session_ids, job.export_format, out)
    for problem in job.problems:
        say(problem, err=True)
    if as_json:
        runs, items = list(map(asdict, findings.runs)), list(map(_item_json, findings.items))
        say_json({"probe": name, "sessions": job.session_ids, "runs": runs, "items": items})
    else:
        say(f"{job.title}: {job.question}")
        say("\n".join(line for table in findings.tables for line in table.lines()) + "\n")
        for item in findings.items if len(findings.items) <= _ITEMS_SHOWN else ():
            marks = [f"{c.heading}: {'right' if c.right else 'wrong'}" for c in item.cells if c.right is not None]
            say(f"{item.title} (session {item.session_id})\n  {'; '.join(marks)}  {item.note}".rstrip())
    return int(bool(job.problems or unscored or unfinished))


def _item_json(item: PlayedItem) -> dict[str, Any]:
    cells = [{"heading": cell.heading, "right": cell.right, "note": cell.note} for cell in item.cells]
    return {"title": item.title, "session": item.session_id, "note": item.note, "cells": cells}
