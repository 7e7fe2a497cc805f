"""A script that runs one of our modules in another interpreter. Needs only the standard library of Python 3.8.

Putting our folders on its path would show it all our libraries, so it borrows single packages by name.
"""

from __future__ import annotations

import json
import runpy
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path


class _PackageFinder:
    def __init__(self, homes: dict[str, list[str]]) -> None:
        self._homes = homes

    def find_spec(self, name: str, *ignored: object) -> ModuleSpec | None:
        return PathFinder.find_spec(name, self._homes[name]) if name in self._homes else None


if __name__ == "__main__":
    sys.path[:] = [folder for folder in sys.path if Path(folder) != Path(__file__).resolve().parent]
    sys.meta_path.insert(0, _PackageFinder(json.loads(sys.argv[2])))
    runpy.run_module(sys.argv[1], run_name="__main__")
