"""`anyplay chat`: plays one turn."""

import asyncio
import contextlib
import math
import re
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from anyplay.cli.output import json_option, print_session, say
from anyplay.config import library_folder, read_config
from anyplay.engine.engine import Engine
from anyplay.engine.events import EngineEvent, ReplyProgressed, TurnChanged
from anyplay_sessions.dialogue import (
    AUTO,
    MAX_SEED,
    MAX_WANTED,
    MODES,
    Draft,
    Expectation,
    Setup,
    Status,
    Turn,
    checked_answer,
)
from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import intake
from anyplay_sessions.parts import AudioKind, Media, Modality, Part, Parts, Text
from anyplay_sessions.splitting import tidy_prompt
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable, listed

_PROGRESS_SECONDS = 2


@click.command()
@click.argument("parts", metavar="PART...", nargs=-1, required=True)
@click.option("--model", "models", multiple=True, help="Repeat it to ask several. Default: the session's.")
@click.option("--session", "session_id", metavar="ID", help="Continue this session.")
@click.option(
    "--mode",
    type=click.Choice(MODES, case_sensitive=False),
    default=AUTO,
    help="What the model is told to make.",
)
@click.option("--want", metavar="image=2,audio=1", help="The outputs to score against; text=1 for text only.")
@click.option("--answer", default="", help="The right choice, such as B or A,C.")
@click.option("--reference", metavar="PART", multiple=True, help="A part of the reference answer.")
@click.option("--point", "points", multiple=True, help="An evaluation point.")
@click.option("--judge", default="local", help="local, none or a model. No metric of this version uses one.")
@click.option("--seed", type=click.IntRange(0, MAX_SEED))
@click.option("--system", "system_prompt", help="The system prompt.")
@click.option("--temperature", type=click.FloatRange(0, 5), help="0 is greedy.")
@click.option("--top-p", type=click.FloatRange(0, 1, min_open=True))
@click.option("--max-tokens", type=click.IntRange(1, 1_000_000))
@click.option("--audio-kind", type=click.Choice(["speech", "music"]), help="Marks the prompt's audio.")
@click.option("--title", help="Names the session.")
@click.option("--yes", is_flag=True, help="Agree to a large or restrictively licensed download.")
@json_option
def chat(session_id: str | None, title: str | None, yes: bool, as_json: bool, **options: Any) -> int:
    """Play one turn, score it and print the session.

    A PART is text or @file; @@ is a plain @. A session keeps its models, system prompt, sampling and seed.
    """

    async def confirm(question: str) -> bool:
        return yes or (sys.stdin.isatty() and click.confirm(f"{question} Download it?", err=True))

    folder = library_folder()
    config = read_config(folder)
    with contextlib.closing(Library(folder)) as library:
        engine = Engine(library, config, confirm)
        setup = _setup(library.session(session_id).setup if session_id is not None else Setup(), options)
        for name in (*setup.models, *{options["judge"]} - {"local", "none"}):
            engine.catalog.resolve(name)
        draft = _draft(library.files, options)
        if options["judge"] != "none" and (draft.expectation.points or draft.expectation.reference):
            say(
                "The reference and points are stored. This version has no judge to score their content.",
                err=True,
            )
        turn = asyncio.run(_play(engine, session_id, draft, setup))
        session_id = turn.prompt.session_id
        if title and title.strip():
            library.rename(session_id, encodable(title.strip()))
        turns = [turn if each.prompt.id == turn.prompt.id else each for each in library.path(session_id)]
        print_session(library.files, library.session(session_id), turns, as_json)
    for reply in turn.replies:
        if reply.status is not Status.COMPLETE:
            say(f"{reply.run.model}: {reply.status}. {reply.error or ''}", err=True)
    return int(any(reply.status is not Status.COMPLETE for reply in turn.replies))


async def _play(engine: Engine, session_id: str | None, draft: Draft, setup: Setup) -> Turn:
    shown: dict[str, tuple[str, float]] = {}
    turn: Turn

    def follow(event: EngineEvent) -> None:
        nonlocal turn
        if isinstance(event, TurnChanged):
            turn = event.turn
        elif isinstance(event, ReplyProgressed) and event.activity:
            stage, at = event.activity.partition(":")[0], time.monotonic()
            last_stage, last_at = shown.get(event.reply.id, ("", 0.0))
            if stage != last_stage or (event.fraction is not None and at - last_at > _PROGRESS_SECONDS):
                shown[event.reply.id] = (stage, at)
                say(f"{event.activity}…", err=True)

    with contextlib.suppress(NotImplementedError):
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, engine.stop)
    engine.subscribe(follow)
    try:
        turn = engine.send(session_id, draft, setup)
        await engine.wait()
    finally:
        await engine.close()
    return turn


def _setup(setup: Setup, options: dict[str, Any]) -> Setup:
    sampling = {name: options[name] for name in ("temperature", "top_p", "max_tokens") if options[name] is not None}
    if any(math.isnan(value) for value in sampling.values()):
        raise BadInput("--temperature and --top-p take a number, such as 0.7.")
    return Setup(
        tuple(map(encodable, options["models"])) or setup.models,
        setup.system_prompt if options["system_prompt"] is None else encodable(options["system_prompt"]),
        replace(setup.sampling, **sampling),
        setup.seed if options["seed"] is None else options["seed"],
    )


def _draft(files: MediaFiles, options: dict[str, Any]) -> Draft:
    wanted = None if options["want"] is None else parse_wanted(options["want"])
    answer = checked_answer(options["answer"])
    # Every file is checked before the first is stored, so that bad input changes nothing.
    prompt, reference = _check(options["parts"]), _check(options["reference"])
    points = tuple(encodable(point.strip()) for point in options["points"] if point.strip())
    expectation = Expectation(wanted, tidy_prompt(_store(files, reference, "")), answer, points=points)
    return Draft(_store(files, prompt, options["audio_kind"] or ""), expectation, options["mode"])


def parse_wanted(text: str) -> dict[Modality, int]:
    wanted: dict[Modality, int] = {}
    for item in text.lower().replace("threed", "3d").strip(" ,").split(","):
        found = re.fullmatch(rf"\s*({'|'.join(Modality)})\s*(?:=\s*([0-9]{{1,9}})\s*)?", item)
        if not found or Modality(found[1]) in wanted or int(found[2] or 1) > MAX_WANTED:
            raise BadInput(
                f"--want cannot use “{item}”. Write it as image=2,audio=1, naming each of "
                f"{listed(Modality, 'or')} at most once, with a count up to {MAX_WANTED}."
            )
        wanted[Modality(found[1])] = int(found[2] or 1)
    return {modality: number for modality, number in wanted.items() if number and modality is not Modality.TEXT}


def _check(arguments: Sequence[str]) -> list[str | intake.Checked]:
    return [
        intake.check(Path(argument[1:]).expanduser())
        if argument.startswith("@") and not argument.startswith("@@")
        else encodable(argument.removeprefix("@"))
        for argument in arguments
    ]


def _store(files: MediaFiles, items: Sequence[str | intake.Checked], kind: AudioKind) -> Parts:
    parts: list[Part] = []
    for item in items:
        if isinstance(item, str):
            parts.append(Text(f" {item}" if parts and isinstance(parts[-1], Text) else item))
            continue
        part = item.store(files)
        parts.append(replace(part, kind=kind) if isinstance(part, Media) and part.modality is Modality.AUDIO else part)
    return tuple(parts)
