"""Rates a statement about a picture, and answers a multiple-choice question about one."""

import re
from collections.abc import Sequence
from dataclasses import replace

from anyplay.scoring.judges.pictures import layout
from anyplay.scoring.judges.pictures.changes import Change
from anyplay.scoring.judges.pictures.checks import Finding, check
from anyplay.scoring.judges.pictures.decomposition import facts_in
from anyplay.scoring.judges.pictures.facts import LONGEST, Fact, with_option
from anyplay.scoring.judges.pictures.fidelity import left_out
from anyplay.scoring.judges.pictures.finding import SURE, Picture, decided
from anyplay.scoring.options import options_in, stem_of
from anyplay_adapters.readers.excerpts import sentences
from anyplay_adapters.runtime.calls import ModelCaller
from anyplay_sessions.dialogue import ScoreItem
from anyplay_sessions.metrics import Rating

_LOOKS_BACK = re.compile(r"\b(chang|unchang|replac|convert|preserv|previous|earlier|original|before|reference)")
_SEVERAL = re.compile(r"(?i)all that apply|select all|one or more|multi-?select|multiple (answers|options)")

_TURN = re.compile(r"(?i)\bturn[ -]?(\d{1,4})\b")


class Viewing:
    """A picture under judgement, with the earlier one that it may be compared with."""

    def __init__(self, models: ModelCaller, picture: Picture, earlier: Picture | None = None) -> None:
        self._models, self._picture, self._earlier = models, picture, earlier

    async def rate(self, statement: str, facts: Sequence[Fact] = ()) -> Rating:
        """1 if every fact holds, at most 0.5 if one does not, and otherwise no value."""
        facts = facts or await self._facts(statement)
        rating = await self.rate_facts(facts)
        if facts and (word := left_out(statement, facts)):
            rating = Rating(None, f"The word “{word}” was lost in breaking it into facts.", rating.items)
        if rating.value is None and (eyes := self._picture.eyes).large:
            question = f"Is this true of the last picture? “{statement}”"
            holds = decided(await eyes.chance(question, earlier=self._earlier.eyes if self._earlier else None))
            if holds is not None:
                return Rating(float(holds), f"{eyes.large} says {'yes' if holds else 'no'}.", rating.items)
        return rating

    async def rate_facts(self, facts: Sequence[Fact]) -> Rating:
        if not facts:
            return Rating(None, "It could not be broken into facts that can be checked.")
        items = tuple([self._item(fact, await self._finding(fact)) for fact in facts])
        values = [item.value for item in items]
        telling = next((item for value in (0, None) for item in items if item.value == value), None)
        if telling is None:
            return Rating(1.0, " ".join(dict.fromkeys(item.reason for item in items)), items)
        value = None if telling.value is None else values.count(1) / len(values) / 2
        return Rating(value, f"{telling.label}? {telling.reason}", items)

    async def answer(self, question: str) -> tuple[str, str]:
        """The letters of the options that are true, or none if that cannot be told, and why."""
        options = options_in(question)
        if len(options) < 2:
            return "", "The question has no options such as “A. …”."
        asked = sentences(stem_of(question)) or [""]
        stem = next((sentence for sentence in reversed(asked) if sentence.endswith("?")), asked[-1])[-LONGEST // 2 :]
        first = options[min(options)]
        model, ratings = await self._facts(f"{stem} {first}"), {}
        for letter, option in sorted(options.items()):
            ratings[letter] = await self.rate(f"{stem} {option}", with_option(model, _bare(first), _bare(option)))
        true, open_ = ([letter for letter in ratings if ratings[letter].value == each] for each in (1, None))
        why = " ".join(dict.fromkeys(ratings[letter].reason for letter in true or ratings))
        if _SEVERAL.search(question):
            return "" if open_ else "".join(true), why
        if len(true) == 1:
            return true[0], why
        # A small vision model is good at choosing among names, though not at numbers or places.
        is_about_names = all(fact.kind in ("ask", "has", "colour") or fact.names[0] == _bare(first) for fact in model)
        if len(left := true or open_) > 1 and is_about_names and (true or not self._picture.is_geometric):
            chances = await self._picture.eyes.weigh(stem, [_bare(options[letter]) for letter in left])
            if max(chances) >= SURE:
                return left[chances.index(max(chances))], f"Asked “{stem}”, its chance is {max(chances):.2f}."
        return "", why

    async def _facts(self, statement: str) -> list[Fact]:
        return await facts_in(self._models, statement) if len(statement) <= LONGEST else []

    async def _finding(self, fact: Fact) -> Finding:
        if fact.kind == "ask" and _LOOKS_BACK.search(fact.names[0]):
            finding = Finding(None, "A question to one picture cannot tell how it differs from another.")
        elif fact.is_about_layout:
            finding = await layout.check(self._picture, fact)
        elif not fact.is_about_change:
            finding = await check(self._picture, fact)
        elif self._earlier:
            finding = await Change(self._earlier, self._picture).check(fact)
        else:
            finding = Finding(None, "No earlier picture is linked.")
        return replace(finding, holds=not finding.holds) if fact.denied and finding.holds is not None else finding

    def _item(self, fact: Fact, finding: Finding) -> ScoreItem:
        boxes = tuple(thing.box for thing in finding.things)
        value = None if finding.holds is None else float(finding.holds)
        return ScoreItem(fact.in_words(), value, finding.seen, image=1, boxes=boxes)


async def rate_among(statement: str, viewings: Sequence[tuple[int, Viewing]]) -> Rating:
    """Against the earlier picture of the turn that it names, or else against each. They come with their turns."""
    named = {int(number) for number in _TURN.findall(statement)}
    meant = [viewing for turn, viewing in viewings if turn in named] or [viewing for _, viewing in viewings]
    ratings = [await viewing.rate(statement) for viewing in meant]
    if len({None if rating.value is None else rating.value == 1 for rating in ratings}) == 1:
        return ratings[-1]
    return Rating(None, "It depends on which linked picture is meant. Link only that one, or name its turn: “turn 2”.")


def _bare(option: str) -> str:
    return re.sub(r"^(an?|the) |\W+$", "", option.lower())
