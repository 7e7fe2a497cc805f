"""The commands that need the library but no model: `sessions`, `show`, `inspect`, `choose`, `vote` and `bin`."""

from contextlib import closing
from datetime import datetime
from typing import get_args

import click
from msgspec.structs import asdict

from anyplay.cli.output import json_option, print_session, say, say_json
from anyplay.config import library_folder
from anyplay_sessions.blindness import names_itself
from anyplay_sessions.dialogue import Outcome, Vote, now
from anyplay_sessions.errors import BadInput
from anyplay_sessions.store import upkeep
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count, encodable


@click.command()
@click.argument("query", nargs=-1)
@json_option
def sessions(query: tuple[str, ...], as_json: bool) -> None:
    """List the sessions, or those that meet every term of QUERY.

    A term is a word, or model:NAME, tag:TAG, status:accepted, has:image, 'sc<0.5', is:duplicate, is:easy or in:bin.
    """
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
        print_session(library, session_id, as_json)


@click.command()
@click.argument("reply_id", metavar="REPLY")
@json_option
def inspect(reply_id: str, as_json: bool) -> None:
    """Print what a reply's model was given, and its raw output."""
    with closing(Library(library_folder())) as library:
        record = library.record(library.reply(reply_id).id)
    if as_json:
        say_json(asdict(record))
    else:
        conversions = "".join(f"Converted {line}\n" for line in record.conversions)
        say(f"{conversions}Given:\n{record.given}\n\nRaw output:\n{record.raw}")


@click.command()
@click.argument("key", metavar="TURN_OR_REPLY")
@json_option
def choose(key: str, as_json: bool) -> None:
    """Go to the branch of a turn, or make a reply the one of its retries that counts."""
    with closing(Library(library_folder())) as library:
        if library.path_ids("", encodable(key), 1):
            library.go_to(key)
            session_id = library.turn(key).prompt.session_id
        else:
            session_id = library.reply(key).session_id
            library.choose_reply(key)
        print_session(library, session_id, as_json)


@click.command()
@click.argument("first", metavar="REPLY_A")
@click.argument("second", metavar="REPLY_B")
@click.argument("outcome", type=click.Choice(get_args(Outcome), case_sensitive=False))
@click.option("--blind", is_flag=True, help="The voter did not know the models.")
@json_option
def vote(first: str, second: str, outcome: Outcome, blind: bool, as_json: bool) -> None:
    """Vote on two replies to one prompt."""
    with closing(Library(library_folder())) as library:
        a, b = library.reply(first), library.reply(second)
        if a.prompt_id != b.prompt_id or a.run == b.run:
            raise BadInput("A vote is on the replies of two runs to one prompt. `anyplay show` prints their ids.")
        unseen = blind and not (names_itself(a) or names_itself(b))
        library.save_vote(Vote(a.prompt_id, a.id, b.id, outcome, unseen, now()))
        print_session(library, a.session_id, as_json)


@click.command("bin")
@click.argument("session_ids", metavar="[ID]...", nargs=-1)
@click.option("--restore", is_flag=True, help="Take the sessions out of the bin.")
@click.option("--empty", is_flag=True, help="Delete all that is in the bin, for good.")
@json_option
def bin_(session_ids: tuple[str, ...], restore: bool, empty: bool, as_json: bool) -> None:
    """Move sessions to the bin. `anyplay sessions in:bin` lists it."""
    if empty == bool(session_ids) or (empty and restore):
        raise BadInput("Name the sessions to move, or pass --empty alone.")
    with closing(Library(library_folder())) as library:
        library.set_binned(keys := library.session_ids(session_ids) if session_ids else [], not restore)
        verb = "deleted" if empty else "restored" if restore else "binned"
        number = upkeep.empty_bin(library) if empty else len(keys)
    if as_json:
        say_json({verb: number})
    else:
        say(f"{verb.capitalize()} {count(number, 'session')}.")
