"""`anyplay review`."""

import asyncio
from itertools import islice
from typing import Any

import click
from msgspec import to_builtins

from anyplay.cli.output import indented, json_option, part_json, say, say_json
from anyplay.cli.running import open_engine
from anyplay.engine.review import QueueKind, ReviewQueue, Waiting, exchange_seen
from anyplay.scoring.models import NO_JUDGE
from anyplay_sessions.errors import BadInput
from anyplay_sessions.metrics import SAMPLE_SIZE
from anyplay_sessions.parts import Parts, Text, anonymous, described_outputs
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable


@click.command()
@click.argument("session_ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--queue",
    "kind",
    type=click.Choice(["unsure", "random"]),
    default="unsure",
    help="What the judge could not tell, which is the default, or replies drawn at random.",
)
@click.option(
    "--rate",
    type=(str, click.Choice(["pass", "fail"], case_sensitive=False)),
    metavar="REPLY pass|fail",
    help="Record your verdict on a reply of the queue first.",
)
@click.option("--note", default="", help="Why, with --rate.")
@click.option("--limit", type=click.IntRange(0), default=5, show_default=True, help="How many replies to print.")
@json_option
def review(
    session_ids: tuple[str, ...], kind: QueueKind, rate: tuple[str, str] | None, note: str, limit: int, as_json: bool
) -> None:
    """Print the next replies to rate, without their models' names or scores. Default: those of all sessions."""
    if note and not rate:
        raise BadInput("--note goes with a rating. Add --rate REPLY pass or --rate REPLY fail.")
    with open_engine(NO_JUDGE, yes=False) as engine:
        library, queue = engine.library, ReviewQueue(engine, kind)
        asyncio.run(queue.fill(library.session_ids(session_ids)))
        if rate:
            _bring_forward(queue, library.reply(rate[0]).id, max(limit, SAMPLE_SIZE))
            queue.rate(rate[1] == "pass", encodable(note))
        shown = list(islice(queue.waiting, limit))
        if as_json:
            counts = {"rated": queue.rated.total(), "goal": queue.goal, "waiting": len(queue.waiting)}
            say_json({"queue": kind, **counts, "replies": [_as_json(library, queue, each) for each in shown]})
            return
        for waiting in shown:
            _print(library, queue, waiting)
        say(f"{queue.progress}.")


def _bring_forward(queue: ReviewQueue, reply_id: str, drawn: int) -> None:
    """A reply of the user's own choosing would spoil a sample, so only the next few count as drawn."""
    for waiting in islice(queue.waiting, drawn if queue.kind == "random" else None):
        if waiting.reply_id == reply_id:
            queue.waiting.remove(waiting)
            queue.waiting.appendleft(waiting)
            return
    raise BadInput(
        f"The reply {reply_id} is not next in the queue “{queue.kind}”. Name the queue and the sessions with which "
        f"it was listed, or rate it outside the queues: anyplay override {reply_id} verdict pass"
    )


def _messages(library: Library, queue: ReviewQueue, waiting: Waiting) -> list[tuple[str, Parts]]:
    """The dialogue as the model had it, up to the prompt."""
    turn, reply = queue.read(waiting)
    record = library.record(reply.id, with_given=False)
    messages: list[tuple[str, Parts]] = [("system", (Text(record.system_prompt),))] if record.system_prompt else []
    for earlier in library.path(reply.session_id, reply.prompt_id)[:-1]:
        exchange = exchange_seen(earlier, reply, record.saw)
        messages += [("user", exchange.prompt), ("model", exchange.reply)]
    return [*messages, ("user", turn.prompt.parts)]


def _print(library: Library, queue: ReviewQueue, waiting: Waiting) -> None:
    turn, reply = queue.read(waiting)
    expected = turn.expectation
    facts = {
        "wanted": "" if expected.wanted is None else described_outputs(expected.wanted_counts() or {}),
        "answer": expected.answer,
        "grid": expected.grid,
        "points": "\n".join(expected.points),
    }
    say(f"Reply {reply.id}")
    for title, parts in (
        *_messages(library, queue, waiting),
        ("the reply", anonymous(reply.parts)),
        *([("reference", anonymous(expected.reference))] if expected.reference else []),
        *((title, (Text(text),)) for title, text in facts.items() if text),
    ):
        say(f"   {title}:\n{indented(library.files, parts)}")
    say("")


def _as_json(library: Library, queue: ReviewQueue, waiting: Waiting) -> dict[str, Any]:
    def listing(parts: Parts) -> list[dict[str, Any]]:
        return [part_json(library.files, part) for part in parts]

    turn, reply = queue.read(waiting)
    expected = {name: to_builtins(getattr(turn.expectation, name)) for name in ("wanted", "answer", "grid", "points")}
    return {
        "id": reply.id,
        "session": reply.session_id,
        "turn": turn.prompt.id,
        "messages": [{"role": role, "parts": listing(parts)} for role, parts in _messages(library, queue, waiting)],
        "parts": listing(anonymous(reply.parts)),
        "expectation": expected | {"reference": listing(anonymous(turn.expectation.reference))},
    }
