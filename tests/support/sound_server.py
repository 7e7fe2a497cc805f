"""A private PulseAudio whose only speaker is a null sink, and whose microphone hears that sink."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from support.driving import wait_until

RATE = 48000


@pytest.fixture(scope="session")
def sound_server():
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        folder = Path(name)
        (folder / "alsa.conf").write_text("pcm.default { type pulse }\nctl.default { type pulse }\n")
        patch.setenv("ALSA_CONFIG_PATH", str(folder / "alsa.conf"))
        patch.setenv("PULSE_SERVER", f"unix:{folder}/socket")
        assert "sounddevice" not in sys.modules, "PortAudio lists its devices once, so this must start first."
        server = subprocess.Popen(
            [
                *("pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"),
                *("--realtime=no", "--high-priority=no"),  # as root it could otherwise starve the machine
                f"--load=module-null-sink sink_name=null rate={RATE} norewinds=1",
                f"--load=module-native-protocol-unix auth-anonymous=1 socket={folder}/socket",
            ],
            env={"PATH": os.environ["PATH"], "HOME": name, "XDG_RUNTIME_DIR": name},
            stderr=subprocess.DEVNULL,
        )
        wait_until((folder / "socket").exists)
        yield
        server.terminate()
        server.wait()


@contextmanager
def listening(folder):
    """Yields a function that returns what has reached the sink so far."""
    capture = folder / "heard.raw"
    command = ["parec", "-d", "null.monitor", "--format=s16le", f"--rate={RATE}", "--channels=1", "--latency-msec=20"]
    with capture.open("wb") as file, subprocess.Popen(command, stdout=file) as recorder:
        try:
            wait_until(lambda: capture.stat().st_size)
            yield lambda: np.fromfile(capture, np.int16)
        finally:
            recorder.terminate()


def audible(samples, rate=RATE):
    """The 5 ms stretches that hold sound. A busy machine may leave gaps between them."""
    size = rate // 200
    stretches = samples[: len(samples) // size * size].reshape(-1, size)
    return stretches[np.abs(stretches).max(axis=1) > 3000].ravel()
