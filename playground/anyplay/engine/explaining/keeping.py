"""Keeps a shorter dialogue that the experiments found as a draft candidate."""

from msgspec.structs import replace

from anyplay.engine.explaining.experiments import Explanation, named
from anyplay_sessions.dialogue import Candidate, Draft, Expectation, new_id
from anyplay_sessions.errors import BadInput
from anyplay_sessions.labels import PICKED, PICKED_MARK, read_labels, with_labels
from anyplay_sessions.store.branching import Step, rewrite
from anyplay_sessions.store.library import Library

FAILING, PASSING = "failing", "passing"


def shorter_dialogues(found: Explanation) -> dict[str, list[int]]:
    """The turns that each one leaves out: the shortest that still fails, and the one without the turns to blame."""
    left_out = {FAILING: found.needless, PASSING: found.turns if found.cause == "history" else []}
    return {which: turns for which, turns in left_out.items() if turns}


def keep(library: Library, found: Explanation, which: str) -> tuple[Candidate, list[str]]:
    """Adds an unplayed session. Returns its candidate, and what the user should know about it."""
    if not (left_out := shorter_dialogues(found).get(which)):
        raise BadInput(f"The experiments found no shorter {which} dialogue, so none was kept.")
    failure, steps = found.failure, []
    orphans = failure.orphans(left_out)
    for number, turn in enumerate(failure.path, 1):
        if number not in left_out:
            expectation = Expectation() if number in orphans else turn.expectation
            if which == FAILING:
                expectation = replace(expectation, picked_for_failing=True)
            steps.append(Step(turn.prompt.id, Draft(turn.prompt.parts, expectation, turn.prompt.mode)))
    old, run = library.session(failure.reply.session_id), failure.reply.run
    title = f"{old.title} (without {named(left_out)})"
    setup = replace(
        old.setup,
        models=(run.model,),
        system_prompt=failure.system_prompt,
        sampling=run.sampling,
        strategy=run.strategy,
    )
    stored = next((each.labels for each in library.candidates(old.id)), {})
    notes = f"From reply {failure.reply.id} of {run.model}, in session {old.id}. {found.summary}"
    labels = replace(read_labels(stored), status="draft", notes=notes)
    if which == FAILING and PICKED not in labels.tags:
        title, labels = title + PICKED_MARK, replace(labels, tags=(*labels.tags, PICKED))
    with library.atomic():
        session = library.create_session(title, replace(setup, blind=False))
        *_, head_id = rewrite(library, session.id, steps).ids.values()
        candidate = Candidate(new_id(), session.id, title, head_id, failure.system_prompt, with_labels({}, labels))
        library.save_candidate(candidate)
    remarks = []
    if orphans:
        remarks.append(
            f"Nothing is expected of the old {named(orphans)} there, for a link to a turn that was left out."
        )
    if found.cause == "turn":
        remarks.append("Check that its last turn can still be answered without the turns that were left out.")
    return candidate, remarks
