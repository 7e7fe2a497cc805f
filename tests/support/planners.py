"""What a scripted planner of UniMA's needs: the names of its prompts, and plans."""

from anyplay_adapters.models.unima import checking, planner
from anyplay_adapters.models.unima.tools import answer, choose, code, document

PASSES = {"passes": True, "fault": ""}
ANSWER = {"tool": "answer"}
_OPENINGS = {
    "PLAN": planner.INSTRUCTIONS,
    "REVIEW": checking.REVIEW.instructions,
    "JUDGE": checking.JUDGE.instructions,
    "ANSWER": answer.ANSWER.instructions,
    "CHOICE": choose.CHOICE,
    "CODE": code.CODE.instructions,
    "DOCUMENT": document.DOCUMENT.instructions,
    "TRANSLATE": "Translate",
}


def prompt_name(system):
    """A question to the vision model has no system prompt."""
    return next((name for name, opening in _OPENINGS.items() if system.startswith(opening)), "LOOK")


def plan(*steps, language="English"):
    return {"language": language, "steps": list(steps)}


def things(n, colour, thing, **more):
    return {"n": n, "colour": colour, "thing": thing, **more}


def drawing(*groups, **more):
    return {"tool": "draw", "things": list(groups), "layout": [], **more}
