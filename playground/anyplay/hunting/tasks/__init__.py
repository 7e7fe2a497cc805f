"""The tasks. Each module here has one, as `TASK`, and needs no other mention."""

import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from functools import cache

from anyplay.hunting.task import Task
from anyplay_sessions.errors import BadInput
from anyplay_sessions.wording import listed

ALL = "all"


@cache
def all_tasks() -> Mapping[str, Task]:
    modules = (importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    return {module.TASK.name: module.TASK for module in modules}


def tasks_named(names: Sequence[str]) -> list[Task]:
    tasks, wanted = all_tasks(), list(dict.fromkeys(name.strip().lower() for name in names))
    if unknown := [name for name in wanted if name not in (ALL, *tasks)]:
        raise BadInput(f"There is no task “{unknown[0]}”. Use {listed([*tasks, ALL], 'or')}.")
    return list(tasks.values()) if ALL in wanted else [tasks[name] for name in wanted]
