"""The scores that need no judge."""

from anyplay.scoring import choice, structure
from anyplay.scoring.derived import derived_scores
from anyplay_sessions.dialogue import DYNAMIC, IMPORTED, Reply, Score, Status, Turn
from anyplay_sessions.parts import answer_of, output_counts, text_of
from anyplay_sessions.store.library import Library
from anyplay_sessions.wording import listed

_STRUCTURE = "structure/1"
_CHOICE = "choice/2"


def instant_scores(turn: Turn, reply: Reply) -> list[Score]:
    """Only a complete reply is scored: a crash or a Stop is not a wrong answer."""
    if reply.status is not Status.COMPLETE:
        return []
    return _structure_scores(turn, reply) + _static_choice_scores(turn, reply)


def score_again(library: Library, prompt_id: str) -> None:
    """Stores those of a prompt's instant and derived scores that are new."""
    turn = library.turn(prompt_id)
    for reply in turn.replies:
        known = turn.scores[reply.id]
        scores = instant_scores(turn, reply) + derived_scores(known)
        library.add_scores(reply.id, [score for score in scores if score != known.get(score.metric)])


def _described(counts: structure.Counts) -> str:
    return listed(f"{number} × {modality.label}" for modality, number in counts.items()) or "text only"


def _structure_scores(turn: Turn, reply: Reply) -> list[Score]:
    wanted, given = turn.expectation.wanted_counts(), output_counts(reply.parts)
    if wanted is None:
        return []
    explanation = f"Wanted {_described(wanted)}; got {_described(given)}."
    return [
        Score(metric, formula(wanted, given), _STRUCTURE, turn.expectation_version, explanation=explanation)
        for metric, formula in (("sts", structure.strict), ("les", structure.lenient))
    ]


def _static_choice_scores(turn: Turn, reply: Reply) -> list[Score]:
    answer = turn.expectation.answer
    return choice_scores(answer, reply, turn.expectation_version) if answer and DYNAMIC not in answer else []


def choice_scores(answer: str, reply: Reply, version: int | None) -> list[Score]:
    scores = []
    for metric, letters in (("mcq", choice.official_letters), ("mcq_corrected", choice.corrected_letters)):
        # The official scorer reads reasoning too, and an imported result must keep its published value.
        as_it_came = metric == "mcq" and reply.run.revision == IMPORTED
        response = text_of(reply.parts) if as_it_came else answer_of(reply.parts)
        weight = choice.format_weight(response)
        chosen, right = (listed(sorted(letters(text))) or "no letter" for text in (response, answer))
        explanation = f"Read {chosen} in the reply and {right} in the answer; format weight {weight:g}."
        scores.append(Score(metric, choice.score(response, answer, letters), _CHOICE, version, explanation=explanation))
    return scores
