"""Turns what a metric found, or raised, into a score to store."""

import logging
import math

from anyplay_adapters.protocol import ModelError
from anyplay_adapters.runtime.json_replies import Unreadable
from anyplay_sessions.dialogue import CANNOT_TELL, Score, Turn
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.metrics import Rating, version_for

_log = logging.getLogger(__name__)


def stored(name: str, rating: Rating, scorer: str, turn: Turn) -> Score:
    version, items, marks = version_for(name, turn), rating.items, rating.marks
    if rating.value is None or math.isnan(rating.value):
        return Score(name, None, scorer, version, why_none=rating.reason, items=items, marks=(*marks, CANNOT_TELL))
    value = round(min(1.0, max(0.0, float(rating.value))), 4)
    return Score(name, value, scorer, version, explanation=rating.reason, items=items, marks=marks)


def failure(name: str, error: Exception, scorer: str, turn: Turn) -> Score:
    """A failure is never a 0."""
    _log.warning("%s was not scored in turn %s", name, turn.prompt.id, exc_info=error)
    why = str(error) if isinstance(error, AnyplayError | ModelError) else f"{type(error).__name__}: {error}"
    raw = error.raw if isinstance(error, Unreadable) else ""
    return Score(name, None, scorer, version_for(name, turn), why_none=why, raw=raw)
