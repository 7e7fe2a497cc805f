"""Writes the sound that models give, and leaves read-out replies out of a history."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from anyplay_adapters.protocol import Message

READ_OUT = "read out"  # the state of speech that only repeats its reply's text


def without_read_out(history: Sequence[Message]) -> list[Message]:
    return [Message(each.role, [part for part in each.parts if part.state != READ_OUT]) for each in history]


def write_sound(path: Path, samples: Any, rate: int) -> None:
    """From floats between -1 and 1, as frames or as channels by frames."""
    import numpy as np

    from anyplay_sessions.media import sound

    frames = np.atleast_2d(np.asarray(samples, dtype=np.float32)).T
    whole = np.ascontiguousarray((frames.clip(-1, 1) * 32767).astype(np.int16))
    sound.write_wav(path, [whole], rate, whole.shape[1])
