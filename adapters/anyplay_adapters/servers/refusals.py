"""Reads a server's refusals: what each is about, and whether it says anything of the model."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from anyplay_adapters.protocol import Aborted, Busy, ModelError, Unreachable

_REFUSED_REQUEST = (400, 413, 422)
_PASSING = (408, 409, 425, 429)
# Gateways answer a wrong key or model name with 400, as they do a prompt that the model cannot take.
_WRONG_SETTING = re.compile(
    r"(?i)api[ _-]?key|(invalid|unknown|no such|not a valid)[ _]model\b"
    r"|\bmodel\W*(\S+\s+)?(is |was )?(not.found|does not exist)"
)


def by_status(status: int, message: str, words: str, retry_after: str = "") -> ModelError:
    """`status` is 0 for an error that came without one."""
    if status in _PASSING or status >= 500:
        return Busy(message, _seconds_until(retry_after))
    if status in _REFUSED_REQUEST and not _WRONG_SETTING.search(message):
        return ModelError(message)
    return Unreachable(message) if status else Aborted(message)


def _seconds_until(retry_after: str) -> float:
    """The header holds seconds or a date."""
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0.0
