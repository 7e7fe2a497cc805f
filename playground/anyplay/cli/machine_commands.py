"""`anyplay models` and `doctor`."""

from contextlib import closing
from dataclasses import asdict
from typing import Any

import click

from anyplay import environment
from anyplay.cli.output import json_option, say, say_json
from anyplay.config import library_folder, read_config
from anyplay_adapters.catalog import Catalog
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import count, file_size, listed


def _readiness(state: dict[str, Any]) -> str:
    return str(state["error"] or (f"needs {listed(state['needs'])}" if state["needs"] else "ready"))


@click.command()
@json_option
def models(as_json: bool) -> int:
    """List the models, with what each takes and gives."""
    config = read_config(library_folder())
    catalog = Catalog(config.models)
    states = environment.model_states(catalog, dict.fromkeys([config.default_model, *catalog.names()]))
    if as_json:
        say_json([state | {"default": state["name"] == config.default_model} for state in states])
    else:
        for state in states:
            say(f"{state['name']}{' (default)' * (state['name'] == config.default_model)}: {_readiness(state)}")
            if not state["error"]:
                say(f"  {state['about']}\n  Takes {listed(state['takes'])}; gives {listed(state['gives'])}.")
        say(f"\nAny other model: {listed((f'{name}:{form}' for name, form in catalog.schemes().items()), 'or')}.")
    return int(any(state["error"] for state in states))


@click.command()
@json_option
def doctor(as_json: bool) -> int:
    """Check libraries, devices, memory, and what each model still needs."""
    folder = library_folder()
    config = read_config(folder)
    catalog = Catalog(config.models)
    with closing(Library(folder)) as library:
        stored = len(library.sessions())
    versions, devices, checks = (
        environment.versions(),
        environment.free_memory_by_device(),
        environment.system_checks(),
    )
    states = environment.model_states(catalog, dict.fromkeys([config.default_model, *catalog.names()]))
    if as_json:
        say_json(
            {
                "library": {"path": str(folder), "sessions": stored},
                "libraries": versions,
                "devices": [{"name": name, "free_memory": free} for name, free in devices.items()],
                "checks": {name: asdict(check) for name, check in checks.items()},
                "models": states,
            }
        )
    else:
        sections = {
            "Library": {str(folder): count(stored, "session")},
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
