"""Loads a checkpoint as an 8-bit network, from a conversion that is made once. For workers only."""

import hashlib
import mmap
import os
import shutil
from pathlib import Path

import filelock
import numpy as np
import openvino as ov
import platformdirs

from anyplay_adapters.machine import checkpoint
from anyplay_adapters.models.hf.quantised.contexts import Context
from anyplay_adapters.protocol import Emit, Progress

_CONVERTING = "Converting to 8 bits, this once"
_LAYOUT = 2  # of converted networks; raise it when network.py changes
_SETTINGS = {
    "INFERENCE_PRECISION_HINT": "f32",  # so that CPUs with and without bfloat16 agree
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,
    "ENABLE_CPU_PINNING": False,
}


def _converted(folder: Path, emit: Emit) -> Path:
    """The folder in the user's cache that holds the network, which is made the first time."""
    stamps = [(path.resolve(), path.stat().st_mtime) for path in checkpoint.weight_files(folder)]
    identity = f"{_LAYOUT} {stamps} {checkpoint.read_json(folder / 'config.json')}"
    cache = platformdirs.user_cache_path("anyplay", appauthor=False, ensure_exists=True)
    target = cache / "quantised" / hashlib.sha256(identity.encode()).hexdigest()[:32]
    with filelock.FileLock(target.with_suffix(".lock")):
        if not target.exists():
            from anyplay_adapters.models.hf.quantised.network import write_network

            (partial := target.with_suffix(".partial")).mkdir(exist_ok=True)
            try:
                write_network(folder, partial / "network.xml", lambda done: emit(Progress(_CONVERTING, done)))
                partial.rename(target)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return target


class LoadedNetwork:
    """A network that is ready to run. Its `request` works only while this object, which maps the weights, lives."""

    def __init__(self, checkpoint_folder: Path, emit: Emit) -> None:
        self.folder = _converted(checkpoint_folder, emit)
        with (self.folder / "network.bin").open("rb") as file:
            self._weights = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        core, weights = ov.Core(), ov.Tensor(np.frombuffer(self._weights, np.uint8), shared_memory=True)
        threads = {"INFERENCE_NUM_THREADS": int(os.environ.get("OMP_NUM_THREADS") or 0)}
        layout = core.read_model((self.folder / "network.xml").read_bytes(), weights)
        self.request = core.compile_model(layout, "CPU", _SETTINGS | threads).create_infer_request()
        # The first run copies the weights into the order that this CPU likes, so the file's pages can go.
        Context(self.request).read([0], lambda: None)
        self._weights.madvise(mmap.MADV_DONTNEED)
