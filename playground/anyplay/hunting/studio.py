"""Stores the files that tasks make, under names that say nothing of what is in them."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from anyplay_sessions.media import intake
from anyplay_sessions.parts import Code, Media
from anyplay_sessions.store.files import MediaFiles

SPEECH_RATE = 16_000
_PAUSE_SECONDS = 0.25


@dataclass(frozen=True)
class Studio:
    """Turns what a task has made into parts of a prompt. Safe to use from any thread."""

    files: MediaFiles
    scratch: Path
    speech: Mapping[str, NDArray[np.int16]]  # by word

    def file(self, name: str, write: Callable[[Path], object]) -> Media | Code:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            write(path := Path(folder, name))
            return intake.take_in(self.files, path)

    def picture(self, picture: Image.Image) -> Media | Code:
        return self.file("picture.png", picture.save)

    def recording(self, words: Sequence[str]) -> Media | Code:
        """Every word takes the same time, so that the recording's length does not tell which were said."""
        from anyplay_sessions.media import sound

        pause = int(_PAUSE_SECONDS * SPEECH_RATE)
        slots = np.zeros((len(words), pause + max(map(len, self.speech.values()))), np.int16)
        for slot, word in zip(slots, words, strict=True):
            slot[pause : pause + len(self.speech[word])] = self.speech[word]
        return self.file("recording.wav", lambda path: sound.write_wav(path, [slots.reshape(-1, 1)], SPEECH_RATE, 1))
