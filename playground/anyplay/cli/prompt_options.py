"""Reads a prompt from the command line: its PARTs, and the options that make its expectation."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from anyplay_sessions.dialogue import (
    ANY_MODE,
    Draft,
    Expectation,
    checked_answer,
    checked_grid,
    checked_links,
    checked_wanted,
)
from anyplay_sessions.errors import BadInput
from anyplay_sessions.links import own_links_followed
from anyplay_sessions.media import intake
from anyplay_sessions.parts import Parts
from anyplay_sessions.splitting import message_of, tidy_prompt, with_audio_kind
from anyplay_sessions.store.authoring import BrokenLinks
from anyplay_sessions.store.files import MediaFiles
from anyplay_sessions.wording import encodable

_OPTIONS = (
    click.option("--want", metavar="image=2,audio=1", help="The outputs to score against; text=1 for text only."),
    click.option("--answer", help="The right choice, such as B or A,C."),
    click.option("--reference", metavar="PART", multiple=True, help="A part of the reference answer."),
    click.option("--point", "points", multiple=True, help="An evaluation point."),
    click.option(
        "--link", "links", metavar="TURN:input|output", multiple=True, help="An image that the points refer to."
    ),
    click.option(
        "--dynamic-from", metavar="TURN", type=int, multiple=True, help="A turn that decides a <DYNAMIC> answer."
    ),
    click.option("--grid", metavar="gr0/000/100", help="The 3 × 3 grid that the image should show."),
)
mode_option = click.option(
    "--mode", type=click.Choice(ANY_MODE, case_sensitive=False), help="What the model is told to make."
)
unlink_option = click.option("--unlink", is_flag=True, help="Remove links and dynamic answers that lose their image.")
audio_kind_option = click.option(
    "--audio-kind", type=click.Choice(["speech", "music"]), help="Marks the prompt's audio."
)


def draft_from(files: MediaFiles, earlier: Sequence[str], options: dict[str, Any], old: Draft) -> Draft:
    """Returns `old` with the PARTs, mode and expectation that the options give."""
    checked = check_parts(options["parts"])  # before any file is stored, so that bad input changes nothing
    expected = expectation_of(files, earlier, options, old.expectation)
    parts = store_parts(files, checked) or old.parts
    if options["audio_kind"]:
        parts = tuple(with_audio_kind(part, options["audio_kind"]) for part in parts)
    if not options["links"]:
        links = own_links_followed(expected.links, old.parts, parts)
        if len(links) < len(expected.links) and not options["unlink"]:
            raise BrokenLinks(["The turn would lose its link to an image of its own."])
        expected = replace(expected, links=links)
    return Draft(parts, expected, options["mode"] or old.mode)


def expectation_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS), command)


def expectation_of(files: MediaFiles, earlier: Sequence[str], options: dict[str, Any], old: Expectation) -> Expectation:
    """Returns `old` with the fields that the options give replaced. An empty text clears a field."""
    given: dict[str, Any] = {}
    if options["want"] is not None:
        given["wanted"] = checked_wanted(options["want"], "--want")
    for name, check in (("answer", checked_answer), ("grid", checked_grid)):
        if options[name] is not None:
            given[name] = check(options[name])
    if options["links"]:
        given["links"] = checked_links(" ".join(options["links"]), earlier)
    if any(not 1 <= number <= len(earlier) for number in options["dynamic_from"]):
        raise BadInput(f"--dynamic-from needs the number of an earlier turn. This is turn {len(earlier) + 1}.")
    if options["dynamic_from"]:
        given["dynamic_from"] = tuple(earlier[number - 1] for number in options["dynamic_from"])
    if options["points"]:
        given["points"] = tuple(encodable(point.strip()) for point in options["points"] if point.strip())
    if options["reference"]:  # last, as it stores files
        given["reference"] = tidy_prompt(store_parts(files, check_parts(options["reference"])))
    return replace(old, **given, reference_from=None, points_from=None).succeeding(old)


def check_parts(arguments: Sequence[str]) -> list[str | intake.Checked]:
    return [
        intake.check(Path(argument[1:]).expanduser())
        if argument.startswith("@") and not argument.startswith("@@")
        else encodable(argument.removeprefix("@"))
        for argument in arguments
    ]


def store_parts(files: MediaFiles, items: Sequence[str | intake.Checked]) -> Parts:
    return message_of(item if isinstance(item, str) else item.store(files) for item in items)
