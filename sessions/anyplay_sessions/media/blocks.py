"""What a document is read into: prose and tables, with notes on what was left out or is in doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from anyplay_sessions.media import limits


@dataclass(frozen=True)
class Prose:
    text: str
    markdown: bool = False
    heading: bool = False


@dataclass(frozen=True)
class Table:
    rows: list[list[str]]
    title: str = ""
    delimiter: str = field(default="", compare=False)  # of the text file that it came from


Block = Prose | Table


@dataclass(frozen=True)
class Document:
    """The content of a document, in reading order."""

    blocks: list[Block]
    notes: list[str] = field(default_factory=list)  # whole sentences, for the turn's notice
    encoding: str = ""  # of a plain text file


def left_out(things: Sequence[str]) -> list[str]:
    """The note that names them, if there are any."""
    return [f"Left out: {'; '.join(things)}."] if things else []


def filled_cells(row: Sequence[str]) -> dict[int, str]:
    return {column: text for column, cell in enumerate(row) if (text := cell.strip())}


def grid(rows: Sequence[Mapping[int, str]]) -> list[list[str]]:
    """Rows of equal length from filled cells by column, without the rows and columns that hold nothing."""
    rows = [row for row in rows if row]
    columns = sorted({column for row in rows for column in row})
    limits.check_spread(len(rows), len(columns), sum(map(len, rows)))
    return [[row.get(column, "") for column in columns] for row in rows]
