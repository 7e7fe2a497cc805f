"""The commands that write dialogues with no model: `add`, `edit`, `move`, `delete` and `duplicate`."""

from contextlib import closing
from typing import Any

import click
from msgspec.structs import replace

from anyplay.cli.output import json_option, print_session, say
from anyplay.cli.prompt_options import audio_kind_option, draft_from, expectation_options, mode_option, unlink_option
from anyplay.cli.running import judge_option, open_engine, report_unscored, run, yes_option
from anyplay.config import library_folder
from anyplay.engine.editing import change_turns
from anyplay_sessions.dialogue import Draft, Setup
from anyplay_sessions.errors import BadInput
from anyplay_sessions.store import authoring
from anyplay_sessions.store.authoring import PathEditor, turn_index
from anyplay_sessions.store.branching import Rewritten, candidates_left, draft_of, ending_early, move_candidates
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable

_session_argument = click.argument("session_id", metavar="ID")
_candidates_option = click.option(
    "--move-candidates", "carry", is_flag=True, help="Take candidates along to the new version."
)


@click.command()
@click.argument("parts", metavar="PART...", nargs=-1, required=True)
@click.option("--session", "session_id", metavar="ID", help="Add to this session. Default: start one.")
@click.option("--at", "number", metavar="TURN", type=int, help="Insert it as that turn. Default: at the end.")
@mode_option
@expectation_options
@click.option("--system", "system_prompt", help="The session's system prompt.")
@audio_kind_option
@_candidates_option
@click.option("--title", help="Names the session.")
@json_option
def add(session_id: str | None, number: int | None, title: str | None, as_json: bool, **options: Any) -> None:
    """Add a turn without playing it, and print the session. A PART is text or @file; @@ is a plain @."""
    if number is not None and session_id is None:
        raise BadInput("--at needs --session.")
    with closing(Library(library_folder())) as library:
        setup = Setup() if session_id is None else library.session(session_id).setup
        if options["system_prompt"] is not None:
            setup = replace(setup, system_prompt=encodable(options["system_prompt"]))
        earlier = library.path_ids(session_id) if session_id else []
        if number is not None:
            earlier = earlier[: turn_index(number, len(earlier), beyond=1)]
        draft, change = draft_from(library.files, earlier, options, Draft()), None
        with library.atomic():
            if session_id and number:
                change = PathEditor(library, session_id).insert(number, draft)
                library.set_setup(session_id, setup)
            else:
                session_id = authoring.add_turn(library, session_id, draft, setup).session_id
        if title and title.strip():
            library.rename(session_id, encodable(title.strip()))
        _finish(library, session_id, change, options["carry"], as_json)
        if len(path := library.path_ids(session_id)) == len(earlier) + 1:
            _follow_to_the_end(library, session_id, path, options["carry"])


@click.command()
@_session_argument
@click.argument("number", metavar="TURN", type=int)
@click.argument("parts", metavar="[PART]...", nargs=-1)
@mode_option
@expectation_options
@audio_kind_option
@unlink_option
@_candidates_option
@judge_option
@yes_option
@json_option
def edit(session_id: str, number: int, yes: bool, as_json: bool, **options: Any) -> int:
    """Change a turn's prompt, mode or expectation without playing it. What is not given stays."""

    async def work() -> Rewritten:
        change = change_turns(engine, session_id, lambda editor: editor.edit(number, draft), unlink=options["unlink"])
        await engine.scorer.wait()
        return change

    with open_engine(options["judge"], yes=yes) as engine:
        library, path = engine.library, engine.library.path_ids(session_id)
        old = draft_of(library.turn(path[turn_index(number, len(path))]))
        draft = draft_from(library.files, path[: number - 1], options, old)
        _finish(library, session_id, change := run(engine, work), options["carry"], as_json)
        return int(not change or bool(report_unscored(engine, library.turns(change.revised))))


@click.command()
@_session_argument
@click.argument("number", metavar="TURN", type=int)
@click.argument("to", metavar="TO", type=int)
@unlink_option
@_candidates_option
@json_option
def move(session_id: str, number: int, to: int, unlink: bool, carry: bool, as_json: bool) -> None:
    """Move a turn, so that it has the number TO."""
    with closing(Library(library_folder())) as library:
        _finish(library, session_id, PathEditor(library, session_id, unlink).move(number, to), carry, as_json)


@click.command()
@_session_argument
@click.argument("numbers", metavar="TURN...", type=int, nargs=-1, required=True)
@unlink_option
@_candidates_option
@json_option
def delete(session_id: str, numbers: tuple[int, ...], unlink: bool, carry: bool, as_json: bool) -> None:
    """Take turns out of a dialogue, by their numbers. Replies stay on a branch."""
    with closing(Library(library_folder())) as library:
        _finish(library, session_id, PathEditor(library, session_id, unlink).delete(*numbers), carry, as_json)


@click.command()
@_session_argument
@click.option("--title", default="", help="Names the copy.")
@json_option
def duplicate(session_id: str, title: str, as_json: bool) -> None:
    """Copy a dialogue's prompts, expectations and labels into a new session, without the replies."""
    with closing(Library(library_folder())) as library:
        print_session(library, authoring.duplicate(library, session_id, encodable(title.strip())).id, as_json)


def _finish(library: Library, session_id: str, change: Rewritten | None, carry: bool, as_json: bool) -> None:
    if change and carry:
        move_candidates(library, change, candidates_left(library, change))
    print_session(library, session_id, as_json)
    if change and (told := authoring.what_stayed(library, change)):
        say(told, err=True)
        if change.branched:
            say(f"`anyplay choose {change.before[-1].prompt.id}` goes back.", err=True)
        if candidates_left(library, change):
            _tell_how_to_move(session_id, len(change.ids))


def _follow_to_the_end(library: Library, session_id: str, path: list[str], carry: bool) -> None:
    for candidate in ending_early(library, session_id, path):
        if carry:
            library.save_candidate(replace(candidate, head_id=path[-1]))
        else:
            say(f"The candidate ends at turn {path.index(candidate.head_id) + 1}, and so do its exports.", err=True)
            _tell_how_to_move(session_id, len(path))


def _tell_how_to_move(session_id: str, length: int) -> None:
    say(f"`anyplay candidate {session_id} --last-turn {length}` gives a candidate this version.", err=True)
