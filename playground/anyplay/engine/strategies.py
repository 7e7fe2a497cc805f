"""IMUG-Bench's three ways to spend more time on a turn, in words of our own. The authors have not published theirs."""

import re
from collections.abc import Sequence
from typing import Protocol

from anyplay.engine.delivery import Unsupported
from anyplay.engine.history import Exchange
from anyplay_sessions.parts import Modality, Parts, Text, answer_of, without_reasoning

_PLAN = "\n\nDo not carry this out yet. First write a short plan: what is asked, what must stay, and what to do."
_FOLLOW = "\n\nA plan for this:\n{plan}\n\nNow carry out the request."
_CHECK = "Does your last reply do all that I asked? Begin with Yes or No. If No, say what is wrong."
_MEND = "\n\nAn earlier attempt had this fault: {fault}\nAvoid it."
_PICK = "\n\nWhich candidate fulfils the request best? Reply with its number alone."


class Player(Protocol):
    async def answer(self, prompt: Parts) -> None:
        """The model's reply to this becomes the turn's."""

    async def draft(
        self, label: str, prompt: Parts, mode: str = "", attempt: int = 0, after: Sequence[Exchange] = ()
    ) -> Parts:
        """A reply that is only returned. From `attempt` 1 on, it is sampled with another seed."""

    def adopt(self, parts: Parts) -> None: ...

    def trace(self, title: str, detail: str = "", parts: Parts = ()) -> None: ...

    def notice(self, text: str) -> None: ...


async def follow(strategy: str, player: Player, prompt: Parts) -> None:
    name, _, number = strategy.partition(":")
    if name == "cot":
        plan = await _words(player, "Planning", (*prompt, Text(_PLAN)))
        player.trace("The plan", parts=(Text(plan),))
        await player.answer((*prompt, Text(_FOLLOW.format(plan=plan))))
    elif name == "verify":
        await _verify(player, prompt, int(number))
    else:
        await _best_of(player, prompt, int(number))


async def _words(player: Player, label: str, prompt: Parts, after: Sequence[Exchange] = ()) -> str:
    try:
        parts = await player.draft(label, prompt, Modality.TEXT, after=after)
    except Unsupported as error:
        raise Unsupported(f"The model cannot follow this strategy: {error}", "strategy") from error
    return answer_of(parts).strip()


async def _verify(player: Player, prompt: Parts, rounds: int) -> None:
    attempt = await player.draft("Attempt 1", prompt)
    for number in range(1, rounds + 1):
        asked = Exchange(prompt, attempt, own=True)
        verdict = await _words(player, f"Checking attempt {number}", (Text(_CHECK),), [asked])
        if not (said := re.match(r"(?i)\W*(yes|no)\b\W*", verdict)):
            player.notice("Its check of itself said neither Yes nor No, so the attempt stands.")
        if not said or said[1].lower() == "yes":
            player.trace(f"Attempt {number} stands", verdict)
            break
        player.trace(f"Rejected attempt {number}", verdict, attempt)
        fault = Text(_MEND.format(fault=verdict[said.end() :] or "it did not do what was asked."))
        attempt = await player.draft(f"Attempt {number + 1}", (*prompt, fault), attempt=number)
    player.adopt(attempt)


async def _best_of(player: Player, prompt: Parts, size: int) -> None:
    candidates = [await player.draft(f"Candidate {n} of {size}", prompt, attempt=n) for n in range(1, size + 1)]
    shown: Parts = (Text("A request:\n"), *prompt)
    for number, parts in enumerate(candidates, 1):
        shown += (Text(f"\n\nCandidate {number}:\n"), *without_reasoning(parts))
    verdict = await _words(player, "Choosing", (*shown, Text(_PICK)))
    if not (named := re.search(rf"(?<![\d.])[1-{size}](?!\d)", verdict)):
        player.notice("It named no candidate, so the first stands.")
    best = int(named[0]) if named else 1
    for number, parts in enumerate(candidates, 1):
        if number != best:
            player.trace(f"Rejected candidate {number}", parts=parts)
    player.trace(f"Candidate {best} stands", verdict)
    player.adopt(candidates[best - 1])
