"""`anyplay expect` and `candidate`: set what a turn should get, and label a session as a benchmark sample."""

from contextlib import closing
from typing import Any

import click
from msgspec.structs import replace

from anyplay.cli.output import json_option, print_session, say, say_json
from anyplay.cli.prompt_options import expectation_of, expectation_options
from anyplay.cli.running import Ticker, judge_option, open_engine, report_unscored, run, yes_option
from anyplay.config import library_folder
from anyplay.engine.curating import draft_points, promoted
from anyplay_sessions.checklist import checklist
from anyplay_sessions.dialogue import VERDICTS, new_id
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.samples import current_path
from anyplay_sessions.labels import CAPABILITIES, IMUG_CLASSES, UNIM_FIELDS, read_labels, with_labels
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import encodable


@click.command()
@click.argument("prompt_id", metavar="TURN_ID")
@expectation_options
@click.option("--promote", "reply_id", metavar="REPLY", help="Make that reply the reference.")
@click.option("--draft-points", "drafting", is_flag=True, help="Have the judge's model write the points.")
@judge_option
@yes_option
@json_option
def expect(prompt_id: str, reply_id: str | None, drafting: bool, yes: bool, as_json: bool, **options: Any) -> int:
    """Change what a turn should get, and score its replies again. What is not given stays."""

    async def work() -> None:
        new = expectation_of(library.files, earlier, options, turn.expectation)
        if drafting:
            points, origin = await draft_points(engine, turn, Ticker().hear)
            new = replace(new, points=points, points_from=origin)
        if reply_id:
            new = promoted(new, library.reply(reply_id))
        if new != turn.expectation:
            engine.set_expectation(prompt_id, new)
        await engine.scorer.wait()

    with open_engine(options["judge"], yes=yes) as engine:
        library, turn = engine.library, engine.library.turn(prompt_id)
        session_id = turn.prompt.session_id
        earlier = library.path_ids(session_id, prompt_id)[:-1]
        if reply_id and library.reply(reply_id).prompt_id != prompt_id:
            raise BadInput(f"The reply {reply_id} answers another turn. `anyplay show` prints the ids.")
        run(engine, work)
        print_session(library, session_id, as_json, library.path(session_id, prompt_id))
        return int(bool(report_unscored(engine, [library.turn(prompt_id)])))


@click.command()
@click.argument("session_id", metavar="ID")
@click.option("--name", help="Which of the session's candidates. A new name makes a new one of the current path.")
@click.option("--status", type=click.Choice(VERDICTS))
@click.option("--imug-class", type=click.Choice(list(IMUG_CLASSES)))
@click.option("--imug-domain")
@click.option("--imug-subdomain")
@click.option("--unim-field", type=click.Choice(list(UNIM_FIELDS)))
@click.option("--unim-domain")
@click.option("--difficulty", "difficulty_level", type=click.IntRange(1, 3))
@click.option("--capability", "capabilities", type=click.Choice(CAPABILITIES), multiple=True)
@click.option("--tag", "tags", multiple=True)
@click.option("--notes")
@click.option("--remove", is_flag=True, help="Remove the candidate. Its turns stay.")
@json_option
def candidate(session_id: str, name: str | None, remove: bool, as_json: bool, **given: Any) -> None:
    """Label a session as a benchmark sample, and list what each format still lacks."""
    given = {key: encodable(v) if isinstance(v, str) else v for key, v in given.items() if v not in (None, ())}
    given |= {"tags": tuple(map(encodable, given["tags"]))} if "tags" in given else {}
    with closing(Library(library_folder())) as library:
        current = current_path(library, session_id)
        known = [each for each in library.candidates(session_id) if name in (None, each.name)]
        if len(known) > 1 or (remove and not known):
            names = ", ".join(each.name for each in known) or "it has none so named"
            raise BadInput(f"Say which with --name: {names}.")
        chosen = known[0] if known else replace(current, id=new_id(), name=encodable(name or current.name))
        chosen = replace(chosen, labels=with_labels(chosen.labels, replace(read_labels(chosen.labels), **given)))
        if remove:
            library.remove_candidate(chosen.id)
        elif given or name:
            library.save_candidate(chosen)
        lists = {} if remove else checklist(library, chosen)
    if as_json:
        say_json({"id": chosen.id, "name": chosen.name, "labels": chosen.labels, "checklist": lists})
        return
    say(f"Removed {chosen.name}" if remove else chosen.name)
    for key, value in chosen.labels.items():
        say(f"  {key}: {value}")
    for heading, lines in lists.items():
        say("\n  ".join([f"\n{heading}", *(lines or ["Ready."])]))
