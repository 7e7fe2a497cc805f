"""`anyplay chat`: plays one turn."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from anyplay.cli.output import json_option, print_session, say
from anyplay.cli.running import judge_option, open_engine, report_unscored, run, yes_option
from anyplay.engine.events import EngineEvent, TurnChanged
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
    checked_grid,
    checked_links,
)
from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import intake
from anyplay_sessions.parts import AudioKind, Media, Modality, Part, Parts, Text
from anyplay_sessions.splitting import tidy_prompt
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.wording import encodable, listed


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
@click.option("--link", "links", metavar="TURN:input|output", multiple=True, help="An image that the points refer to.")
@click.option("--dynamic-from", metavar="TURN", type=int, multiple=True, help="A turn that decides a <DYNAMIC> answer.")
@click.option("--grid", default="", metavar="gr0/000/100", help="The 3 × 3 grid that the image should show.")
@judge_option
@click.option("--seed", type=click.IntRange(0, MAX_SEED))
@click.option("--system", "system_prompt", help="The system prompt.")
@click.option("--temperature", type=click.FloatRange(0, 5), help="0 is greedy.")
@click.option("--top-p", type=click.FloatRange(0, 1, min_open=True))
@click.option("--max-tokens", type=click.IntRange(1, 1_000_000))
@click.option("--audio-kind", type=click.Choice(["speech", "music"]), help="Marks the prompt's audio.")
@click.option("--title", help="Names the session.")
@yes_option
@json_option
def chat(session_id: str | None, title: str | None, yes: bool, as_json: bool, **options: Any) -> int:
    """Play one turn, score it and print the session.

    A PART is text or @file; @@ is a plain @. A session keeps its models, system prompt, sampling and seed.
    """
    played: list[Turn] = []

    def follow(event: EngineEvent) -> None:
        if isinstance(event, TurnChanged):
            played.append(event.turn)

    async def play() -> None:
        engine.send(session_id, draft, setup)
        await engine.wait()
        await engine.scorer.wait()

    with open_engine(options["judge"], yes=yes) as engine:
        library = engine.library
        setup = _setup(library.session(session_id).setup if session_id is not None else Setup(), options)
        for name in setup.models:
            engine.catalog.resolve(name)
        earlier = [turn.prompt.id for turn in library.path(session_id)] if session_id else []
        draft = _draft(library.files, earlier, options)
        engine.subscribe(follow)
        run(engine, play)
        if not played:
            raise click.Abort
        turn = played[-1]
        session_id = turn.prompt.session_id
        if title and title.strip():
            library.rename(session_id, encodable(title.strip()))
        turns = [turn if each.prompt.id == turn.prompt.id else each for each in library.path(session_id)]
        print_session(library.files, library.session(session_id), turns, as_json)
        unfinished = [reply for reply in turn.replies if reply.status is not Status.COMPLETE]
        for reply in unfinished:
            say(f"{reply.run.model}: {reply.status}. {reply.error or ''}", err=True)
        return int(bool(report_unscored(engine, [turn]) or unfinished))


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


def _draft(files: MediaFiles, earlier: Sequence[str], options: dict[str, Any]) -> Draft:
    wanted = None if options["want"] is None else parse_wanted(options["want"])
    answer = checked_answer(options["answer"])
    links, grid = checked_links(" ".join(options["links"]), earlier), checked_grid(options["grid"])
    if any(not 1 <= number <= len(earlier) for number in options["dynamic_from"]):
        raise BadInput(f"--dynamic-from needs the number of an earlier turn. This is turn {len(earlier) + 1}.")
    deciding = tuple(earlier[number - 1] for number in options["dynamic_from"])
    # Every file is checked before the first is stored, so that bad input changes nothing.
    prompt, reference = _check(options["parts"]), _check(options["reference"])
    points = tuple(encodable(point.strip()) for point in options["points"] if point.strip())
    expectation = Expectation(wanted, tidy_prompt(_store(files, reference, "")), answer, deciding, points, links, grid)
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
