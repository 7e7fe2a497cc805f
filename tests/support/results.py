"""Builds libraries whose verdicts are known, with no model."""

from anyplay.reports.leaderboard import build_report
from anyplay.scoring.instant import score_again
from anyplay_sessions.dialogue import Candidate, Expectation, Record, Reply, Run, Setup, Status, new_id, now
from anyplay_sessions.parts import Text

_OUTCOMES = {
    "+": ("B", Status.COMPLETE),
    "-": ("A", Status.COMPLETE),
    "?": ("It is not B.", Status.COMPLETE),
    "x": ("", Status.FAILED),
    "u": ("", Status.UNSUPPORTED),
}


def dialogue(library, outcomes, title="Title", **labels):
    """By model, a sign a turn: + passes, - fails, ? cannot be told, x crashes, u is unsupported, . is unplayed."""
    key, prompt = library.create_session(title, Setup()).id, None
    with library.atomic():
        for signs in zip(*outcomes.values(), strict=True):
            prompt = library.add_prompt(key, prompt, (Text("Which?"),), "auto").id
            library.set_expectation(prompt, Expectation(answer="B"))
            for run, sign in zip(outcomes, signs, strict=True):
                if sign != ".":
                    add_reply(library, prompt, Run(run), *_OUTCOMES[sign])
            score_again(library, prompt)
        if labels:
            library.save_candidate(Candidate(new_id(), key, title, prompt, labels=labels))
    return library.path(key)


def add_reply(library, prompt_id, run, text, status=Status.COMPLETE, record=None):
    key = library.turn(prompt_id).prompt.session_id
    refusal = "input" if status is Status.UNSUPPORTED else ""
    reply = Reply(new_id(), key, prompt_id, run, "auto", 1, now(), status, (Text(text),), refusal=refusal)
    library.save_reply(reply, record or Record())
    return reply


def report_of(library, *run_ids):
    return build_report(library, library.session_ids(), "none", run_ids=run_ids)


def records_of(table):
    """Each row by its first cell, and each cell by its heading."""
    return {row[0]: dict(zip(table.headings, row, strict=True)) for row in table.rows}
