"""`anyplay expect`, `candidate` and `candidates`: set what a turn should get, and label benchmark samples."""

import functools
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from typing import Any

import click
from msgspec.structs import replace

from anyplay.cli.output import json_option, print_session, say, say_json
from anyplay.cli.prompt_options import expectation_of, expectation_options
from anyplay.cli.running import Ticker, judge_option, open_engine, report_unscored, run, yes_option
from anyplay.config import library_folder
from anyplay.engine.curating import draft_points, promoted
from anyplay_sessions.candidates import Standing, find_candidates, label_candidates, places_of, standings, status_of
from anyplay_sessions.checklist import BENCHMARKS, Line, checklist
from anyplay_sessions.dialogue import VERDICTS, Candidate, new_id
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.export import FORMATS
from anyplay_sessions.formats.samples import current_path
from anyplay_sessions.labels import (
    CAPABILITIES,
    IMUG_CLASSES,
    UNIM_FIELDS,
    Relabelling,
    read_labels,
    with_labels,
    with_unim_field,
)
from anyplay_sessions.store.authoring import turn_index
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count, encodable, listed, shorten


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


def label_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = (
        click.option("--status", type=click.Choice(VERDICTS)),
        click.option("--imug-class", type=click.Choice(list(IMUG_CLASSES))),
        click.option("--imug-domain"),
        click.option("--imug-subdomain"),
        click.option("--unim-field", type=click.Choice(list(UNIM_FIELDS))),
        click.option("--unim-domain"),
        click.option("--difficulty", "difficulty_level", type=click.IntRange(1, 3)),
        click.option("--capability", "capabilities", type=click.Choice(CAPABILITIES), multiple=True),
        click.option("--tag", "tags", multiple=True),
        click.option("--notes"),
    )
    return functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def _given_labels(options: dict[str, Any]) -> dict[str, Any]:
    given = {key: encodable(v) if isinstance(v, str) else v for key, v in options.items() if v not in (None, ())}
    return given | ({"tags": tuple(map(encodable, given["tags"]))} if "tags" in given else {})


@click.command()
@click.argument("session_id", metavar="ID")
@click.option("--name", help="Which of the session's candidates. A new name makes a new one of the current path.")
@click.option("--last-turn", "number", metavar="TURN", type=int, help="End it at that turn of the current path.")
@label_options
@click.option("--remove", is_flag=True, help="Remove the candidate. Its turns stay.")
@json_option
def candidate(
    session_id: str, name: str | None, number: int | None, remove: bool, as_json: bool, **options: Any
) -> None:
    """Label a session as a benchmark sample, and list what each format still lacks."""
    given = with_unim_field(_given_labels(options))
    with closing(Library(library_folder())) as library:
        current = current_path(library, session_id)
        known = [each for each in library.candidates(session_id) if name in (None, each.name)]
        if len(known) > 1 or (remove and not known):
            names = ", ".join(each.name for each in known) or "it has none so named"
            raise BadInput(f"Say which with --name: {names}.")
        chosen = known[0] if known else replace(current, id=new_id(), name=encodable(name or current.name))
        chosen = replace(chosen, labels=with_labels(chosen.labels, replace(read_labels(chosen.labels), **given)))
        if number is not None:
            path = library.path_ids(session_id)
            chosen = replace(chosen, head_id=path[turn_index(number, len(path))])
        if remove:
            library.remove_candidate(chosen.id)
        elif given or name or number:
            library.save_candidate(chosen)
        lists = {} if remove else checklist(library, chosen)
    if as_json:
        texts = {heading: list(map(str, lines)) for heading, lines in lists.items()}
        fields = {heading: list(map(asdict, lines)) for heading, lines in lists.items()}
        say_json({"id": chosen.id, "name": chosen.name, "labels": chosen.labels, "checklist": texts, "lines": fields})
        return
    say(f"Removed {chosen.name}" if remove else chosen.name)
    for key, value in chosen.labels.items():
        say(f"  {key}: {value}")
    for heading, lines in lists.items():
        say("\n  ".join([f"\n{heading}", *([_with_id(line) for line in lines] or ["Ready."])]))


@click.command()
@click.argument("terms", metavar="[QUERY]...", nargs=-1)
@click.option("--id", "ids", multiple=True, help="Only this candidate, or those of this session; repeat it.")
@click.option("--lacking", type=click.Choice(BENCHMARKS), help="Only those that are not ready for that benchmark.")
@click.option("--all", "everything", is_flag=True, help="Label every candidate of the library.")
@label_options
@click.option("--untag", "untags", multiple=True, help="Remove this tag.")
@json_option
def candidates(
    terms: tuple[str, ...],
    ids: tuple[str, ...],
    lacking: str | None,
    everything: bool,
    untags: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """List candidates with their labels, verdicts and needs. Label options change all that are listed.

    QUERY is that of `sessions`. Here --tag adds a tag to those that each has.
    """
    given, query = _given_labels(options), encodable(" ".join(terms))
    is_labelling = bool(given or untags)
    if is_labelling and not (query.strip() or ids or lacking or everything):
        raise BadInput("Say which candidates to label: with a query, --id, --lacking or --all.")
    added, changed = given.pop("tags", ()), []
    with closing(Library(library_folder())) as library:
        found = find_candidates(library, query)
        if unknown := set(ids) - {key for each in found for key in (each.id, each.session_id)}:
            raise BadInput(f"No listed candidate has the id {listed(sorted(unknown), 'or')}. Check it and the query.")
        found = [each for each in found if not ids or each.id in ids or each.session_id in ids]
        if lacking:
            found = [each for each, own in zip(found, standings(library, found), strict=True) if own.lacks[lacking]]
        if is_labelling:
            change = Relabelling(given, added, tuple(map(encodable, untags)))
            changed = label_candidates(library, found, change)
            found = [replace(each, labels=change.applied_to(each.labels)) for each in found]
        if as_json:
            say_json([_as_json(*pair) for pair in zip(found, standings(library, found), strict=True)])
        elif is_labelling:
            say(f"Changed {len(changed):,} of {count(len(found), 'candidate')}.")
        elif found:
            rows = [_as_row(*pair) for pair in zip(found, standings(library, found), strict=True)]
            headings = ["Session", "Name", "Status", "Labels", "Turns", "Verdicts", "Needs"]
            for line in _aligned([headings, *rows]):
                say(line)
        else:
            say("No candidate is listed. Write or import some dialogues, or search for less.")


def _with_id(line: Line) -> str:
    """With the id that `expect` takes."""
    return f"{line} [{line.turn_id}]" if line.turn_id else str(line)


def _as_json(candidate: Candidate, standing: Standing) -> dict[str, Any]:
    names = {"id": candidate.id, "session": candidate.session_id, "name": candidate.name}
    return names | {"status": status_of(candidate), "labels": candidate.labels} | asdict(standing)


def _as_row(candidate: Candidate, standing: Standing) -> list[str]:
    labels = ", ".join(filter(None, [*candidate.labels.get("tags", ()), *places_of(candidate)]))
    needs = " ".join(f"{FORMATS[kind].title}: {'; '.join(own) or 'ready'}." for kind, own in standing.lacks.items())
    name, turns = shorten(candidate.name, 40), str(standing.turns)
    return [candidate.session_id, name, status_of(candidate), shorten(labels, 50), turns, standing.tally, needs]


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
