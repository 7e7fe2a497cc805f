"""The log file. It says what happened and where, never with what: no prompt, reply, address or key."""

import logging
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

_MAX_BYTES = 1_000_000


class _Formatter(logging.Formatter):
    """Leaves out an exception's message, which may quote a prompt or a server."""

    def formatException(self, ei: Any) -> str:
        return "".join(traceback.format_tb(ei[2])) + str(ei[0].__name__)


def log_file(library_folder: Path) -> Path:
    return library_folder / "anyplay.log"


def start_logging(library_folder: Path) -> None:
    handler = RotatingFileHandler(log_file(library_folder), "a", _MAX_BYTES, 1, "utf-8", delay=True)
    handler.setFormatter(_Formatter("%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"))
    logging.raiseExceptions = False  # a read-only library has no log
    for package in ("anyplay", "anyplay_adapters"):
        logger = logging.getLogger(package)
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
