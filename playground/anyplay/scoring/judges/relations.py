"""Tells whether an answer relates two things as the reference does, or the other way round.

Small models accept almost any sentence with the reference's words. They do better when they must choose between the
reference and the same sentence with its two things exchanged.
"""

import re

from anyplay.scoring.judges.texts import log_odds, quoted, tokens, written
from anyplay.scoring.models import ENTAILMENT, LANGUAGE
from anyplay_adapters.readers.excerpts import sentences, words
from anyplay_adapters.runtime.calls import FewShotPrompt, ModelCaller

_CHARACTERS = 300

_STATEMENTS = (
    ("The owl sits above the old barn.", "owl; old barn"),
    ("south of the bridge", "none"),
    ("Rosa paid Imre the rent.", "Rosa; Imre"),
    ("rain after thunder", "rain; thunder"),
    ("The door was locked.", "none"),
    ("Lyon to Turin", "Lyon; Turin"),
    ("the Treaty of Ghent", "none"),
    ("Kofi is Ama's uncle.", "Kofi; Ama"),
    ("The frost split the pipe.", "frost; pipe"),
    ("a big red bus", "none"),
    ("The key is thinner than the coin.", "key; coin"),
    ("Owls hunt mice.", "Owls; mice"),
)
_THINGS = FewShotPrompt(
    'Copy the two things that each statement relates, joined by "; ". Write none if it does not relate two.',
    [(quoted(statement=statement), f'"{things}"') for statement, things in _STATEMENTS],
)
_CHOICES = (
    ("Rosa was paid by Imre.", "Rosa paid Imre.", "Imre paid Rosa.", "B"),
    ("The barn is beneath the owl.", "The owl is over the barn.", "The barn is over the owl.", "A"),
    ("Kofi met Ama.", "Ama met Kofi.", "Kofi met Ama.", "Both"),
    (
        "The coin is thicker than the key.",
        "The coin is thinner than the key.",
        "The key is thinner than the coin.",
        "B",
    ),
    ("The pipe is near the wall.", "The wall hides the pipe.", "The pipe hides the wall.", "Neither"),
    ("Ama got a letter from Kofi.", "Kofi wrote to Ama.", "Ama wrote to Kofi.", "A"),
)
_LABELS = ("A", "B", "Both", "Neither")
_WHICH = FewShotPrompt(
    "Read the text, then say which of two statements follows from it: A, B, Both or Neither.",
    [(quoted(text=text, a=one, b=other), label) for text, one, other, label in _CHOICES],
)


async def agree(models: ModelCaller, reference: str, reply: str, answer: str) -> bool | None:
    """None unless the reference relates two things, and the sentence of `answer` plainly does so in one way."""
    own = [each for each in sentences(reply) if set(tokens(answer)) <= set(tokens(each)) and len(each) < _CHARACTERS]
    wanted = tokens(reference)
    if not own or len(wanted) < 3 or len(words(reference) & words(said := own[-1])) < 2:
        return None
    if " ".join(wanted) in " ".join(tokens(answer)):
        return None
    things = (await written(models, _THINGS, quoted(statement=reference), {"maxLength": 60}, 30)).split("; ")
    if not (rival := exchanged(reference, things)) or not all(words(thing) & words(said) for thing in things):
        return None
    (follows, _), (rival_follows, _) = await models.entail(ENTAILMENT, [(said, reference), (said, rival)])
    # Asked in both orders, since the model favours one letter.
    first = await models.choose(LANGUAGE, _WHICH.about(quoted(text=said, a=reference, b=rival)), _LABELS)
    second = await models.choose(LANGUAGE, _WHICH.about(quoted(text=said, a=rival, b=reference)), _LABELS)
    right, reverse, both = (first[0] + second[1]) / 2, (first[1] + second[0]) / 2, (first[2] + second[2]) / 2
    if both > 0.5:  # as with "married" or "next to"
        return True if max(follows, rival_follows) > 0.9 else None
    lean = (log_odds(follows) - log_odds(rival_follows)) / 2 + log_odds(right / (right + reverse + 1e-9))
    if lean < -0.5:
        return False
    return True if lean > 1.5 and right > 0.5 and follows > 0.8 else None


def exchanged(statement: str, things: list[str]) -> str:
    """The statement with those two things in each other's place. Empty unless each stands in it once."""
    pattern = "|".join(rf"\b{re.escape(thing)}\b" for thing in things)
    if len(set(things)) != 2 or not all(things) or sorted(re.findall(pattern, statement)) != sorted(things):
        return ""
    return re.sub(pattern, lambda found: things[1 - things.index(found[0])], statement)
