"""Playing and recording through sounddevice, each on a thread of its own."""

import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from anyplay_sessions.errors import AnyplayError

if TYPE_CHECKING:
    from anyplay_sessions.media.sound import Samples

MAX_RECORDING_SECONDS = 3600
_BLOCK = 1024
_PORTAUDIO = threading.Lock()  # opening and closing streams is not thread-safe


def _open_stream(kind: str) -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise AnyplayError("Sound needs the PortAudio library. On Debian or Ubuntu, install libportaudio2.") from error
    try:
        device = sounddevice.query_devices(kind=kind)
        channels = 1 if kind == "input" else min(2, device["max_output_channels"])
        stream_class = sounddevice.InputStream if kind == "input" else sounddevice.OutputStream
        stream = stream_class(device["default_samplerate"], channels=channels, dtype="int16", latency=0.1)
        stream.start()
    except (sounddevice.PortAudioError, ValueError) as error:
        what = "microphone" if kind == "input" else "speaker or headphones"
        raise AnyplayError(f"No {what} could be opened. Connect one, then restart Anyplay.") from error
    return stream


class _SoundThread:
    def __init__(self, kind: str) -> None:
        self.error = ""
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(kind,), name=f"sound {kind}", daemon=True)

    @property
    def active(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        self._stopping.set()

    def join(self) -> None:
        self._thread.join(2)

    def _run(self, kind: str) -> None:
        try:
            with _PORTAUDIO:
                stream = _open_stream(kind)
            try:
                self._stream(stream)
            finally:
                with _PORTAUDIO:
                    stream.close()
        except Exception as error:
            self.error = str(error) if isinstance(error, AnyplayError) else f"The sound stopped: {error}"

    def _stream(self, stream: Any) -> None:
        raise NotImplementedError


class Speaker(_SoundThread):
    """Plays a file's sound from `start` on."""

    def __init__(self, path: Path, start: float) -> None:
        super().__init__("output")
        self.began: float | None = None  # when the first sample is heard, by `time.monotonic`
        self._path, self._start = path, start
        self._thread.start()

    def _stream(self, stream: Any) -> None:
        import numpy as np

        from anyplay_sessions.media import sound

        for block in sound.blocks(self._path, int(stream.samplerate), stream.channels, self._start):
            for offset in range(0, len(block), _BLOCK):
                if self._stopping.is_set():
                    return
                self.began = self.began or time.monotonic() + stream.latency
                stream.write(block[offset : offset + _BLOCK])
        # Some sound systems drop what is still buffered when a stream ends, so let that be silence.
        stream.write(np.zeros((round(2 * stream.latency * stream.samplerate), stream.channels), np.int16))


class Microphone(_SoundThread):
    """Records into `blocks` until it is stopped."""

    def __init__(self) -> None:
        super().__init__("input")
        self.blocks: list[Samples] = []
        self.rate = 0
        self.level = 0.0
        self._thread.start()

    @property
    def seconds(self) -> float:
        return len(self.blocks) * _BLOCK / self.rate if self.rate else 0.0

    def _stream(self, stream: Any) -> None:
        self.rate = int(stream.samplerate)
        while not self._stopping.is_set() and self.seconds < MAX_RECORDING_SECONDS:
            block, _ = stream.read(_BLOCK)
            self.blocks.append(block)
            self.level = max(float(abs(block / 32768).max()), self.level * 0.9)
