"""`anyplay chat`, `retry` and `play`: play the turns of one session."""

from collections.abc import Callable
from typing import Any

import click
from msgspec.structs import replace

from anyplay.cli.output import json_option, print_session, say
from anyplay.cli.prompt_options import audio_kind_option, draft_from, expectation_options, mode_option, unlink_option
from anyplay.cli.running import judge_option, open_engine, report_unscored, run, sampling_options, yes_option
from anyplay.engine.engine import Engine
from anyplay.engine.events import EngineEvent, TurnChanged
from anyplay_sessions.dialogue import Draft, Setup, Status, Turn, checked_strategy, now
from anyplay_sessions.errors import BadInput
from anyplay_sessions.store.branching import draft_of
from anyplay_sessions.wording import encodable


@click.command()
@click.argument("parts", metavar="PART...", nargs=-1, required=True)
@click.option("--model", "models", multiple=True, help="Repeat it to compare several. Default: the session's.")
@click.option("--session", "session_id", metavar="ID", help="Continue this session.")
@click.option("--edit", metavar="TURN", type=click.IntRange(1), help="Start a branch in place of that turn's prompt.")
@unlink_option
@mode_option
@expectation_options
@judge_option
@click.option("--system", "system_prompt", help="The system prompt.")
@sampling_options
@audio_kind_option
@click.option("--title", help="Names the session.")
@yes_option
@json_option
def chat(session_id: str | None, title: str | None, yes: bool, as_json: bool, **options: Any) -> int:
    """Play one turn, score it and print the session.

    A PART is text or @file; @@ is a plain @. A session keeps its models, system prompt, sampling and seed.
    """
    with open_engine(options["judge"], yes=yes) as engine:
        library = engine.library
        setup = _setup_from(library.session(session_id).setup if session_id is not None else Setup(), options)
        for name in setup.models:
            engine.catalog.resolve(name)
        earlier, old, replaced = library.path_ids(session_id) if session_id else [], Draft(), ""
        if number := options["edit"]:
            if number > len(earlier):
                raise BadInput(f"--edit needs --session and one of its turns, and there is no turn {number}.")
            old, earlier = draft_of(library.turn(replaced := earlier[number - 1])), earlier[: number - 1]
        draft = draft_from(library.files, earlier, options, old)

        def send() -> Turn:
            if options["models"]:
                engine.choose(setup.models)
            turn = engine.send(session_id, draft, setup, instead_of=replaced, unlink=options["unlink"])
            if title and title.strip():
                library.rename(turn.prompt.session_id, encodable(title.strip()))
            return turn

        return _play(engine, send, as_json)


@click.command()
@click.argument("reply_id", metavar="REPLY")
@judge_option
@yes_option
@json_option
def retry(reply_id: str, judge: str | None, yes: bool, as_json: bool) -> int:
    """Add another reply beside that one."""
    with open_engine(judge, yes=yes) as engine:
        reply = engine.library.reply(reply_id)
        return _play(engine, lambda: engine.retry(reply, engine.library.session(reply.session_id).setup), as_json)


@click.command("play")
@click.argument("session_id", metavar="ID")
@click.option("--model", "models", multiple=True, help="Repeat it to compare several. Default: the session's.")
@judge_option
@yes_option
@json_option
def play_unplayed(session_id: str, models: tuple[str, ...], judge: str | None, yes: bool, as_json: bool) -> int:
    """Play a session's unplayed turns with its own settings, and print it."""

    def start() -> None:
        if models:
            engine.choose(setup.models)
        if not engine.catch_up(session_id, setup, own=False):
            raise BadInput("Every turn of this session is played. `anyplay replay` adds another model's replies.")
        engine.library.set_setup(session_id, setup)

    with open_engine(judge, yes=yes) as engine:
        setup = engine.library.session(session_id).setup
        setup = replace(setup, models=tuple(engine.catalog.resolve(encodable(m)).name for m in models) or setup.models)
        return _play(engine, start, as_json)


def _play(engine: Engine, start: Callable[[], object], as_json: bool) -> int:
    played: dict[str, Turn] = {}  # as announced, which holds a reply that the disk would not take
    library, began = engine.library, now()

    def on_event(event: EngineEvent) -> None:
        if isinstance(event, TurnChanged):
            played[event.turn.prompt.id] = event.turn

    async def play() -> None:
        start()
        await engine.wait()
        await engine.scorer.wait()

    engine.subscribe(on_event)
    run(engine, play)
    if not played:
        raise click.Abort
    session_id = next(iter(played.values())).prompt.session_id
    turns = [played.get(turn.prompt.id, turn) for turn in library.path(session_id)]
    print_session(library, session_id, as_json, turns)
    new = [reply for turn in played.values() for reply in turn.replies if reply.created_at >= began]
    unfinished = [reply for reply in new if reply.status is not Status.COMPLETE]
    for reply in unfinished:
        say(f"{reply.run.model}: {reply.status}. {reply.error or ''}", err=True)
    return int(bool(report_unscored(engine, played.values()) or unfinished))


def _setup_from(setup: Setup, options: dict[str, Any]) -> Setup:
    sampling = {name: options[name] for name in ("temperature", "top_p", "max_tokens") if options[name] is not None}
    return Setup(
        tuple(map(encodable, options["models"])) or setup.models,
        setup.system_prompt if options["system_prompt"] is None else encodable(options["system_prompt"]),
        replace(setup.sampling, **sampling),
        setup.seed if options["seed"] is None else options["seed"],
        setup.strategy if options["strategy"] is None else checked_strategy(options["strategy"]),
        setup.blind,
    )
