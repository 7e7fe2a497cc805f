"""Finds out what this machine has and what each model still needs."""

import json
import sqlite3
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from anyplay_adapters.catalog import Catalog
from anyplay_sessions.errors import BadInput
from anyplay_sessions.wording import shorten

_PACKAGES = (
    "anyplay",
    "pyside6-essentials",
    "qasync",
    "torch",
    "transformers",
    "diffusers",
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
    "sandbox": (
        "import asyncio, pathlib, sys, tempfile; from anyplay_adapters.unima.sandbox import is_available\n"
        "with tempfile.TemporaryDirectory() as name: works = asyncio.run(is_available(pathlib.Path(name)))\n"
        "print('bubblewrap') if works else sys.exit('UniMA cannot confine code')",
        "Install bubblewrap, and allow it user namespaces.",
    ),
    "3d": (
        "import pyvista as p; v = p.Plotter(off_screen=True); v.show(auto_close=False); "
        "print('OpenGL by', v.render_window.GetClassName())",
        "Install libgl1-mesa-dri and libegl-mesa0.",
    ),
}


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
    return checks


def free_memory_by_device() -> dict[str, int]:
    """Empty if torch does not start."""
    check = _probe("-m", "anyplay_adapters.devices")
    return dict(json.loads(check.detail)) if check.ok else {}


def model_states(catalog: Catalog, names: Iterable[str]) -> list[dict[str, Any]]:
    states = []
    for name in names:
        try:
            card = catalog.resolve(name).card
            state = {
                "about": card.about,
                "takes": card.takes,
                "gives": card.gives,
                "modes": card.modes,
                "needs": card.needs,
                "error": None,
            }
        except BadInput as error:
            state = {"about": "", "takes": (), "gives": (), "modes": (), "needs": (), "error": str(error)}
        states.append({"name": name, **state})
    return states
