"""Finds out what this machine has and what each model still needs."""

import asyncio
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from anyplay.config import change_config, read_config
from anyplay_adapters.machine import gpus
from anyplay_adapters.models.native import setup
from anyplay_adapters.models.native.components import local_path
from anyplay_adapters.models.unima import sandbox
from anyplay_adapters.runtime.catalog import Catalog, Model
from anyplay_sessions.errors import BadInput
from anyplay_sessions.wording import encodable, file_size, listed, shorten

_PACKAGES = (
    "anyplay",
    "pyside6-essentials",
    "qasync",
    "torch",
    "torchvision",
    "transformers",
    "diffusers",
    "sentencepiece",
    "sounddevice",
    "pyvista",
    "sqlite-utils",
    "av",
)
# Each runs in a process of its own, as a missing system library can abort or crash it.
_PROBES = {
    "window": (
        "from PySide6.QtWidgets import QApplication as A; print('Qt on', A([]).platformName())",
        "Start Anyplay on a desktop; packaging/run.sh installs the system libraries.",
    ),
    "sound": (
        "import sounddevice as s; print(s.query_devices(kind='output')['name'])",
        "Install libportaudio2 and connect an output device.",
    ),
    "3d": (
        "import pyvista as p; v = p.Plotter(off_screen=True); v.show(auto_close=False); "
        "print('OpenGL by', v.render_window.GetClassName())",
        "Install libgl1-mesa-dri and libegl-mesa0.",
    ),
    "vision": (
        "import torchvision as t; print('torchvision', t.__version__)",
        "torch and torchvision must be of one build: uninstall both, then run packaging/run.sh.",
    ),
}
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_REMEDY = (
    "AppArmor forbids it user namespaces, as on Ubuntu 24.04. Allow them: sudo apt-get install apparmor-profiles && "
    "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)


@dataclass(frozen=True)
class Check:
    ok: bool
    detail: str


def versions() -> dict[str, str | None]:
    found: dict[str, str | None] = {"python": sys.version.split()[0], "sqlite": sqlite3.sqlite_version}
    for package in _PACKAGES:
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            found[package] = None
    return found


def _probe(*arguments: str) -> Check:
    try:
        done = subprocess.run(
            [sys.executable, "-P", *arguments], capture_output=True, text=True, timeout=120, check=False
        )
    except subprocess.TimeoutExpired:
        return Check(False, "no answer")
    if done.returncode == 0:
        return Check(True, done.stdout.strip())
    lines = done.stderr.strip().splitlines() or ["it crashed"]
    return Check(False, shorten(lines[-1] if done.returncode > 0 else lines[0], 140))


def system_checks() -> dict[str, Check]:
    checks = {}
    for name, (code, remedy) in _PROBES.items():
        check = _probe("-c", code)
        checks[name] = check if check.ok else Check(False, f"{check.detail.rstrip('.')}. {remedy}")
    return checks | {"sandbox": sandbox_check()}


def sandbox_check() -> Check:
    """Whether UniMA can confine the code that it writes."""
    if not shutil.which("bwrap"):
        return Check(False, "UniMA cannot confine code. On Linux, install bubblewrap.")
    with tempfile.TemporaryDirectory() as folder:
        if (trial := asyncio.run(sandbox.run("pass", Path(folder)))).ok:
            return Check(True, "bubblewrap")
    restricted = _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1"
    remedy = _APPARMOR_REMEDY if restricted else "Allow it user namespaces, which most containers forbid."
    return Check(False, f"bubblewrap is installed, but fails ({shorten(trial.output, 140)}). {remedy}")


def device_states() -> tuple[dict[str, int], dict[str, str]]:
    """The free bytes of each device that torch can use, none if it does not start; and why it cannot use others."""
    check = _probe("-m", "anyplay_adapters.machine.devices")
    free, obstacles = json.loads(check.detail) if check.ok else ({}, {})
    return free, obstacles


def gpu_check(free: Mapping[str, int], obstacles: Mapping[str, str]) -> Check:
    """The cards that were found, and what keeps models off any of them. Takes the `device_states`."""
    cards = gpus.installed()
    found = [
        f"{card.name}, {file_size(card.size)}, compute capability {card.capability[0]}.{card.capability[1]}, "
        f"driver {card.driver}."
        for card in cards
    ]
    problems = [problem for card in cards if (problem := gpus.obstacle(card))] or list(obstacles.values())
    if cuda := gpus.torch_cuda():
        found.append(f"torch is built for CUDA {cuda}.")
    in_use = any(device != "cpu" for device in free)
    if not in_use and not problems:
        problems = [
            "torch cannot reach it. Try again after a restart." if cards else "No NVIDIA driver reports a card."
        ]
    if not in_use:
        problems.append("Until then, models run on the CPU." if cards else "Models run on the CPU.")
    return Check(not problems, " ".join([*found, *dict.fromkeys(problems)]))


def model_states(catalog: Catalog, names: Iterable[str]) -> list[dict[str, Any]]:
    states = []
    for name in names:
        try:
            model = catalog.resolve(name)
            state = {field: getattr(model.card, field) for field in ("about", "takes", "gives", "modes", "needs")}
            state |= {"parts": part_states(model), "error": None}
        except BadInput as error:
            state = {"about": "", "takes": (), "gives": (), "modes": (), "needs": (), "parts": (), "error": str(error)}
        states.append({"name": name, **state})
    return states


def part_states(model: Model, verdicts: Mapping[str, str] | None = None) -> list[dict[str, Any]]:
    """Of a model with several files. `verdicts` are those of a check."""
    parts = []
    for state in setup.states_of(model):
        component, verdict = state.component, (verdicts or {}).get(state.component.option)
        parts.append(
            {
                "part": component.option,
                "title": component.title,
                "size": component.size,
                "licence": component.licence,
                "state": state.label if verdict is None else "wrong" if verdict else "checked",
                "path": state.path and str(state.path),
                "source": str(state.sources[0]) if state.sources else None,
                "problem": state.problem or verdict or None,
            }
        )
    return parts


def point_parts(folder: Path, name: str, places: Mapping[str, str]) -> None:
    """Records in config.toml where a model's parts are: each a path, a Hub id, or nothing for the usual place."""
    named = read_config(folder).models
    known = [state.component.option for state in setup.states_of(Catalog(named).resolve(name))]
    if unknown := sorted(places.keys() - set(known)):
        raise BadInput(f"{name} has no part {listed(unknown, 'or')}. Its parts are: {listed(known) or 'none'}.")
    values = {part: _from_anywhere(encodable(place)) for part, place in places.items()}
    states = setup.states_of(Catalog({name: named.get(name, {}) | values}).resolve(name))
    if problems := [state.problem for state in states if state.problem and state.component.option in places]:
        raise BadInput(" ".join(problems))
    folder.mkdir(parents=True, exist_ok=True)
    change_config(folder, ("models", name), {part: value or None for part, value in values.items()})


def _from_anywhere(place: str) -> str:
    return str(local_path(place)) if place and local_path(place).exists() else place
