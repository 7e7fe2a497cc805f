"""`anyplay models` and `doctor`."""

from contextlib import closing
from dataclasses import asdict
from typing import Any

import click

from anyplay import environment
from anyplay.cli import model_setup, model_trial
from anyplay.cli.library_check import check_library
from anyplay.cli.output import json_option, say, say_json
from anyplay.cli.running import yes_option
from anyplay.config import library_folder, read_config
from anyplay.log import log_file
from anyplay_adapters.runtime.catalog import Catalog
from anyplay_sessions.errors import BadInput
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count, file_size, listed


def _readiness(state: dict[str, Any]) -> str:
    if wrong := [part["title"] for part in state["parts"] if part["state"] == "wrong"]:
        return f"needs the right {listed(wrong)}"
    return str(state["error"] or (f"needs {listed(state['needs'])}" if state["needs"] else "ready"))


def _description(state: dict[str, Any], mark: str = "") -> str:
    about = f"\n  {state['about']}\n  Takes {listed(state['takes'])}; gives {listed(state['gives'])}."
    return f"{state['name']}{mark}: {_readiness(state)}{'' if state['error'] else about}"


def _part_text(part: dict[str, Any]) -> str:
    facts = f"{part['title']}, about {file_size(part['size'])}, licence: {part['licence']}"
    return (
        f"  {part['part']:<18}{part['state']:<13}{facts}\n{'':<20}{part['problem'] or part['path'] or part['source']}"
    )


@click.command()
@click.argument("name", required=False)
@click.option("--use", "places", multiple=True, metavar="PART=PATH", help="Take a part from a local file or folder.")
@click.option("--download", is_flag=True, help="Download the parts that are missing, then check them.")
@click.option("--check", is_flag=True, help="Check the keys and shapes of its parts.")
@yes_option
@json_option
def models(name: str | None, places: tuple[str, ...], download: bool, check: bool, yes: bool, as_json: bool) -> int:
    """List the models, or show and set up the parts of the one named."""
    if name is not None:
        state = model_setup.set_up(name.strip(), places, download=download, check=check, yes=yes)
        say_json(state) if as_json else say("\n".join([_description(state), *map(_part_text, state["parts"])]))
        return int(any(part["problem"] or (check and not part["path"]) for part in state["parts"]))
    if places or download or check:
        raise BadInput("Name the model to set up, as in `anyplay models mio --check`.")
    config = read_config(library_folder())
    catalog = Catalog(config.models)
    states = environment.model_states(catalog, dict.fromkeys([config.default_model, *catalog.names()]))
    if as_json:
        say_json([state | {"default": state["name"] == config.default_model} for state in states])
    else:
        for state in states:
            say(_description(state, " (default)" if state["name"] == config.default_model else ""))
            if state["parts"]:
                say(f"  `anyplay models {state['name']}` shows its {count(len(state['parts']), 'part')}.")
        say(f"\nAny other model: {listed((f'{name}:{form}' for name, form in catalog.schemes().items()), 'or')}.")
    return int(any(state["error"] for state in states))


@click.command()
@click.option("--model", help="Play a short turn for each modality that this model takes and gives.")
@click.option("--library", is_flag=True, help="Verify the database and every media file.")
@click.option("--reclaim", is_flag=True, help="With --library: delete the media of sessions that were deleted.")
@yes_option
@json_option
def doctor(model: str | None, library: bool, reclaim: bool, yes: bool, as_json: bool) -> int:
    """Check the machine and what each model still needs; or try one model out; or verify the library."""
    if (library and model) or (reclaim and not library):
        raise BadInput("Pass either --model or --library. --reclaim goes with --library.")
    if library:
        return check_library(reclaim=reclaim, as_json=as_json)
    return _check_machine(as_json) if model is None else _try_model(model, yes, as_json)


def _try_model(name: str, yes: bool, as_json: bool) -> int:
    turns = model_trial.try_out(name, yes=yes)
    if as_json:
        say_json({"model": name, "turns": turns})
    else:
        for turn in turns:
            say(f"{turn['turn']:<14} {'ok' if turn['ok'] else 'FAILED':<7}{turn['error'] or turn['gave']}")
    return int(not all(turn["ok"] for turn in turns))


def _check_machine(as_json: bool) -> int:
    folder = library_folder()
    config = read_config(folder)
    catalog = Catalog(config.models)
    with closing(Library(folder)) as library:
        stored = len(library.session_ids())
    versions, (devices, obstacles) = environment.versions(), environment.device_states()
    checks = {"gpu": environment.gpu_check(devices, obstacles), **environment.system_checks()}
    states = environment.model_states(catalog, dict.fromkeys([config.default_model, *catalog.names()]))
    if as_json:
        say_json(
            {
                "library": {"path": str(folder), "sessions": stored},
                "log": str(log_file(folder)),
                "libraries": versions,
                "devices": [{"name": name, "free_memory": free} for name, free in devices.items()],
                "checks": {name: asdict(check) for name, check in checks.items()},
                "models": states,
            }
        )
    else:
        sections = {
            "Library": {str(folder): count(stored, "session"), str(log_file(folder)): "the log"},
            "Libraries": {name: version or "missing: run packaging/run.sh" for name, version in versions.items()},
            "Devices": {name: f"{file_size(free)} free" for name, free in devices.items()}
            or {"none": "torch does not start"},
            "System": {
                name: check.detail if check.ok else f"unavailable. {check.detail}" for name, check in checks.items()
            },
            "Models": {state["name"]: _readiness(state) for state in states},
        }
        for heading, rows in sections.items():
            say("\n".join([heading, *(f"  {name:<20} {value}" for name, value in rows.items())]))
    # A server has no screen or speaker and still runs every command, so those are reported but do not fail.
    return int(not devices or not all(versions.values()) or any(state["error"] for state in states))
