"""The largest inputs that are taken. Each is checked from sizes and headers, before any decoding."""

from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import file_size

BYTES = {
    Modality.IMAGE: 500_000_000,
    Modality.AUDIO: 4_000_000_000,
    Modality.VIDEO: 4_000_000_000,
    Modality.DOCUMENT: 500_000_000,
    Modality.CODE: 5_000_000,
    Modality.THREE_D: 500_000_000,
}
TEXT_BYTES = 100_000_000
UNPACKED_BYTES = 1_000_000_000
PIXELS = 250_000_000
SECONDS = 4 * 3600
TRIANGLES = 10_000_000
POINTS = 30_000_000
EMPTY_CELLS = 10_000_000  # of a table, unless one cell in twenty is filled

NOT_TEXT = "holds control characters, such as NUL, or bytes of more than one encoding. Save it as plain UTF-8."


class Refused(Exception):
    """Why a file is not taken, as the rest of a sentence that starts with its name."""


def damaged(cause: object) -> Refused:
    return Refused(f"is damaged ({str(cause).rstrip('.')}). Save or download it again.")


def check_bytes(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise Refused(f"is {file_size(size)}, over the limit of {file_size(limit)} for {what}. Use a part of it.")


def check_pixels(width: int, height: int) -> None:
    if width * height > PIXELS:
        raise Refused(f"is {width:,} × {height:,}, over the limit of {PIXELS // 10**6} megapixels. Scale it down.")


def check_seconds(seconds: float) -> None:
    if seconds > SECONDS:
        raise Refused(f"lasts {seconds / 3600:.1f} hours, over the limit of {SECONDS // 3600}. Cut it shorter.")


def check_spread(rows: int, columns: int, filled: int) -> None:
    if rows * columns - filled > max(EMPTY_CELLS, 19 * filled):
        raise Refused(
            f"spreads {filled:,} values over {rows:,} rows and {columns:,} columns, over the limit of "
            f"{EMPTY_CELLS:,} empty cells. Save the part that you need."
        )


def check_geometry(triangles: int, points: int) -> None:
    for number, limit, what in ((triangles, TRIANGLES, "triangles"), (points, POINTS, "points")):
        if number > limit:
            raise Refused(f"has {number:,} {what}, over the limit of {limit:,}. Simplify it.")
