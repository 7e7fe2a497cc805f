"""Turns replies into expectations: a reference from a reply, and evaluation points from a model."""

import re

from msgspec.structs import replace

from anyplay.engine.engine import Engine
from anyplay.scoring.models import LANGUAGE, LOCAL, NO_JUDGE
from anyplay_adapters.protocol import ModelError
from anyplay_adapters.runtime.calls import FewShotPrompt
from anyplay_adapters.runtime.worker_client import OnEvent
from anyplay_sessions.dialogue import Expectation, Origin, Reply, Status, Turn
from anyplay_sessions.errors import AnyplayError, BadInput
from anyplay_sessions.parts import Damaged, Media, Reasoning, text_of
from anyplay_sessions.wording import shorten

_POINTS = FewShotPrompt(
    "Each request asks for a picture. List two to four short statements that are true of a good picture for it, "
    "one on each line. Each must be something that can be seen.",
    (
        (
            "Request: Draw two yellow boats on a lake.",
            "- There are exactly two boats.\n- Both boats are yellow.\n- The boats are on a lake.",
        ),
        (
            "Earlier: Draw a cottage with a green door.\nRequest: Now show it in winter.",
            "- Snow or frost shows that it is winter.\n- The cottage is unchanged.\n- The door is still green.",
        ),
    ),
)


def promoted(expectation: Expectation, reply: Reply) -> Expectation:
    """With the reply as its reference."""
    kept = (part for part in reply.parts if not isinstance(part, Reasoning | Damaged))
    parts = tuple(replace(part, state="") if isinstance(part, Media) else part for part in kept)
    if reply.status is not Status.COMPLETE or not parts:
        raise BadInput("Only a complete reply with something in it can become the reference. Retry it first.")
    return replace(expectation, reference=parts, reference_from=Origin(reply.run.model, reply.id))


async def draft_points(engine: Engine, turn: Turn, on_event: OnEvent) -> tuple[tuple[str, ...], Origin]:
    """From the words of the prompts alone, so that no model's picture sets the bar. The judge writes them."""
    library, judge = engine.library, engine.config.judge
    name = LANGUAGE if judge in (LOCAL, NO_JUDGE) else judge
    *earlier, request = (
        shorten(text_of(each.prompt.parts), 600)
        for each in library.turns(library.path_ids(turn.prompt.session_id, turn.prompt.id, 4))
    )
    case = "".join(f"Earlier: {text}\n" for text in earlier) + f"Request: {request}"
    try:
        said = await engine.services.resources(library.scratch, on_event).models.read(name, _POINTS.about(case), 120)
    except ModelError as error:
        raise AnyplayError(str(error)) from error
    lines = (re.sub(r"^\s*([-*•]|\d+[.)])\s*", "", line).strip() for line in said.split("\n"))
    if not (points := tuple(dict.fromkeys(line for line in lines if line and not line.endswith(":")))[:6]):
        raise AnyplayError(f"{name} drafted no points. Write them yourself, or choose another judge.")
    return points, Origin(name)
