"""The types of a probe's findings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from anyplay.reports.table_formats import TextTable
from anyplay_sessions.parts import Parts


class Cell(NamedTuple):
    heading: str
    parts: Parts
    note: str = ""
    right: bool | None = None


class PlayedItem(NamedTuple):
    """One item as one run played it, in cells that are marked right or wrong."""

    title: str
    session_id: str
    cells: list[Cell]
    note: str = ""


@dataclass
class RunFigures:
    """The base of each probe's figures for one run. The fields are the keys of its JSON."""

    run: str  # its id
    model: str


class Findings(NamedTuple):
    """A probe's results: each run's figures, the same as tables, and each item as each run played it."""

    runs: Sequence[RunFigures]
    tables: list[TextTable]
    items: list[PlayedItem]


def figure_text(value: float | None, sign: str = "") -> str:
    return "unavailable" if value is None else f"{value:{sign}.1f}"
