"""Loads encoders and decoders when they are first wanted, and has one at a time on the GPU. For workers only."""

import contextlib
import gc
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import torch

from anyplay_adapters.machine.stopping import between_layers
from anyplay_adapters.protocol import Emit, OutOfMemory, Progress, Stopped

_T = TypeVar("_T")
_R = TypeVar("_R")
Report = Callable[[float], None]  # takes the fraction done, and raises after Stop
_POLL_SECONDS = 0.05


class NetworkCache:
    """A model's loaded codecs. They run in a thread, so that Stop need not kill the worker during a slow one."""

    def __init__(self, device: Any) -> None:
        self.device = torch.device(device)
        self.half = torch.float32 if self.device.type == "cpu" else torch.float16  # for codecs that bear 16 bits
        self._loaded: dict[str, Any] = {}
        self._on_device: Any = None
        self._thread = ThreadPoolExecutor(1)

    def use(self, title: str, build: Callable[[], _T], label: str, work: Callable[[_T, Report], _R], emit: Emit) -> _R:
        """`build` makes the codec on the CPU, once for each title. A codec is a torch module, or has its `to`."""
        progress, stopped = Progress(label if title in self._loaded else f"Loading the {title}"), threading.Event()

        def check_stop() -> None:
            if stopped.is_set():
                raise Stopped

        def report(fraction: float | None) -> None:
            nonlocal progress
            progress = Progress(label, fraction and round(fraction, 2))
            check_stop()

        def run() -> _R:
            with torch.no_grad():
                codec = self._take(title, build)
                report(None)
                with (
                    between_layers(codec, check_stop)
                    if isinstance(codec, torch.nn.Module)
                    else contextlib.nullcontext()
                ):
                    return work(codec, report)

        emit(progress)
        job = self._thread.submit(run)
        try:
            while not wait([job], _POLL_SECONDS).done:
                emit(progress)
        finally:
            stopped.set()
        return job.result()

    @contextlib.contextmanager
    def replying(self, emit: Emit, advice: str, free: Callable[[], None]) -> Iterator[None]:
        """Surrounds a reply. Lack of memory fails only that reply, after `free` has let go of the model's caches."""
        idle = self._thread.submit(self._put_back)
        while not wait([idle], _POLL_SECONDS).done:
            emit(Progress("Making room"))
        try:
            with torch.no_grad():
                yield
        except (MemoryError, RuntimeError) as error:
            # Only CUDA has an exception of its own for it.
            short = any(words in str(error) for words in ("out of memory", "can't allocate memory"))
            if not short and not isinstance(error, MemoryError | torch.OutOfMemoryError):
                raise
            error.__traceback__ = None  # its frames hold the tensors
            free()
            self._loaded, self._on_device = {}, None
            gc.collect()
            torch.cuda.empty_cache()
            raise OutOfMemory(f"The memory of {self.device} ran out. {advice}") from None
        finally:
            self._thread.submit(self._put_back)  # between replies, the codecs' room is for other models

    def _take(self, title: str, build: Callable[[], Any]) -> Any:
        if title not in self._loaded:
            self._loaded[title] = build()
        if (codec := self._loaded[title]) is not self._on_device:
            self._put_back()
            self._on_device = codec
            codec.to(self.device)
        return codec

    def _put_back(self) -> None:
        if self._on_device is not None:
            self._on_device.to("cpu")
            self._on_device = None
            torch.cuda.empty_cache()
