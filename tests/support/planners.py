"""A scripted planner for UniMA."""

import re

from anyplay_adapters.models.unima import checking, choices, planner, writing
from anyplay_adapters.models.unima.tools import answer, code, document

PASSES = {"passes": True, "fault": ""}
ANSWER = {"tool": "answer"}
_OPENINGS = {
    "PLAN": planner.PLANNING,
    "REVIEW": checking.REVIEW.instructions,
    "JUDGE": checking.JUDGE.instructions,
    "ANSWER": answer.ANSWER.instructions,
    "CHOICE": choices.CHOICE,
    "CODE": code.CODE.instructions,
    "DOCUMENT": document.DOCUMENT.instructions,
    "TRANSLATE": writing.TRANSLATION.instructions,
}


def prompt_name(system):
    """That of a tool's arguments is the tool's. A question to the vision model has no system prompt."""
    if system.startswith(planner.ARGUMENTS):
        return re.search(r"\n(\w+)\(", system)[1]
    return next((name for name, opening in _OPENINGS.items() if system.startswith(opening)), "LOOK")


def plan(*names, language="English"):
    gathered = {name: name in names for name in ("inspect", "compute")}
    outputs = [{"give": "", "of": f"part {at}", "tool": name} for at, name in enumerate(names) if name not in gathered]
    return {"language": language, "outputs": outputs, **gathered}


def script(*steps, language="English"):
    """The answers, by prompt, that make UniMA take these steps."""
    says = {"PLAN": [plan(*(step["tool"] for step in steps), language=language)], "REVIEW": [PASSES]}
    for step in steps:
        says.setdefault(step["tool"], []).append({name: value for name, value in step.items() if name != "tool"})
    return says


def next_in(says, system):
    """A prompt's answers are given in turn, and the last one repeats."""
    answers = says[prompt_name(system)]
    return answers.pop(0) if len(answers) > 1 else answers[0]


def things(n, colour, thing, **more):
    return {"thing": thing, "colour": colour, "n": n, **more}


def drawing(*groups, **more):
    return {"tool": "draw", "background": "white", "things": list(groups), "layout": [], **more}
