"""Has the language model break a statement about a picture into facts, without seeing the picture."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from anyplay.scoring.judges.pictures.facts import GRAMMAR, LONGEST, OTHERS, SIDES, Fact, parse
from anyplay.scoring.judges.pictures.fidelity import has_denial
from anyplay.scoring.judges.texts import chance_of, written
from anyplay.scoring.models import ENTAILMENT
from anyplay_adapters.runtime.calls import FewShotPrompt, ModelCaller

_COMPARES = re.compile(r"(?i)(most|est)\b|\b(others?|than|else|all|every\w*|first|last|end)\b|\?")
_IS_QUESTION = re.compile(r"(?i)\?$|\bwhether\b")

_INSTRUCTIONS = """Rewrite each statement about a picture as short facts that say the same, joined by "; ".
Name things in English, in the singular. Keep every negation, as "not". Never judge whether a statement is true.
has(x), count(x)=n, colour(x, c), one_colour(x), at(x, place), between(x, y, z)
left, right, above, below, inside, on, beside, touches, bigger, smaller: (x, y)
Against an earlier picture: same, same_colour, same_place, same_count, added, removed, grew, shrank: (x); \
moved(x, direction); swapped(x, y)
ask(a yes-or-no question?) for actions and all else. none if it says nothing that could be seen."""

_EXAMPLES = (
    ("A lighthouse and a gull can both be seen.", "has(lighthouse); has(gull)"),
    ("The image must contain exactly four pink kites.", "count(pink kite)=4"),
    ("No ladder appears in the scene.", "not has(ladder)"),
    ("The kettle should be painted orange.", "colour(kettle, orange)"),
    ("The pear is placed on the right side of the vase.", "right(pear, vase)"),
    ("A woman is playing the violin.", "ask(Is a woman playing the violin?)"),
    ("The lamp looks as it did in the previous turn.", "same(lamp)"),
    ("The picture shows eight ovals, all grey.", "count(oval)=8; colour(oval, grey)"),
    ("Every gate is white.", "colour(gate, white)"),
    ("The toad sits on top of the barrel.", "on(toad, barrel)"),
    ("All four original items are still there.", "same(thing)"),
    ("The hill is taller than it was in the last image.", "grew(hill)"),
    ("The objects are cubes.", "has(cube); count(cube)=count(thing)"),
    ("The drum occupies the lower left corner.", "at(drum, bottom left)"),
    ("The door is not brown.", "not colour(door, brown)"),
    ("The sofa's colour has been changed from blue to yellow.", "not same_colour(sofa); colour(sofa, yellow)"),
    ("How many pentagons did you draw? Five", "count(pentagon)=5"),
    ("The backdrop is light green.", "colour(background, light green)"),
    ("It has neither a fence nor any sheep.", "not has(fence); not has(sheep)"),
    ("The clock is missing now.", "removed(clock)"),
    ("Nine objects are drawn altogether.", "count(thing)=9"),
    ("The purple figure is lower than the heart.", "below(purple thing, heart)"),
    ("The fox is not sleeping.", "not ask(Is the fox sleeping?)"),
    ("The key has NOT kept its colour.", "not same_colour(key)"),
    ("Which shape is furthest to the right? The oval", "right(oval, others)"),
    ("A single white swan floats above a pair of frogs.", "count(white swan)=1; count(frog)=2; above(swan, frog)"),
    ("The rest of the image is preserved, and nothing moved.", "same(background); same_place(thing)"),
    ("None of the objects is green.", "not has(green thing)"),
    ("The drawing lacks a chimney.", "not has(chimney)"),
    ("The van was shifted upwards.", "moved(van, up)"),
    ("What colour is the shape on the left? Black", "colour(left thing, black)"),
    ("There are fewer forks than spoons.", "count(fork)<count(spoon)"),
    ("A scarf has been put in as well.", "added(scarf)"),
    ("The tiny ring lies within the big rectangle.", "inside(small ring, big rectangle)"),
    ("The goat was replaced by a camel.", "removed(goat); added(camel)"),
    ("Here is what you asked for!", "none"),
    ("All the mugs share one colour.", "one_colour(mug)"),
    ("The bench stays where it was.", "same_place(bench)"),
    ("Draw two lemons and a green bottle.", "count(lemon)=2; has(green bottle)"),
    ("The output differs from the original.", "not same(picture)"),
    ("Which animal is in your picture? A zebra", "has(zebra)"),
    ("The nut sits between the bolt and the cog.", "between(nut, bolt, cog)"),
    ("No fewer than two jars stand in a line.", "count(jar)>=2; at(jar, row)"),
    ("The arrow is now smaller than before.", "shrank(arrow)"),
    ("The number of candles is the same as earlier.", "same_count(candle)"),
    ("The girl is drinking from a glass.", "ask(Is the girl drinking from a glass?)"),
    ("The well is still present and still red.", "has(well); colour(well, red)"),
    ("Where is the anchor? In the centre", "at(anchor, centre)"),
    ("The bell is not in its old position any more.", "not same_place(bell)"),
    ("Make it nicer, and explain how tides work.", "none"),
    ("Its feathers are brown and white.", "colour(feather, brown); colour(feather, white)"),
    ("Three of the flags are yellow.", "count(yellow flag)=3"),
    ("Which one is the biggest? The melon", "bigger(melon, others)"),
    ("It is a watercolour painting.", "ask(Is it a watercolour painting?)"),
    ("The sign and the post have traded places.", "swapped(sign, post)"),
    ("No edit was made at all.", "same(picture)"),
    ("Summer has turned into winter.", "not same(picture); ask(Is it winter?)"),
    ("The topmost object is a crown.", "above(crown, others)"),
)
_LAYOUT_INSTRUCTIONS = """
For layout: empty(place), nth(x, n, side), order(side, x, y, z); level, stacked, front, nearest, farthest: (x, y)"""
_LAYOUT_EXAMPLES = (
    ("Counting from the top, the third one must be a bell.", "nth(bell, 3, top)"),
    ("The oar and the net are in the same row, at equal heights.", "level(oar, net)"),
    ("The right half should stay blank.", "empty(right half)"),
    ("The comb is the thing closest to the mirror.", "nearest(comb, mirror)"),
    ("The barn is behind the tractor.", "front(tractor, barn)"),
    ("The nails make one upright stack.", "at(nail, column)"),
    ("Going downwards, we see a cloud, a kite and a boy.", "order(top, cloud, kite, boy)"),
    ("They are set out in a 4 by 5 grid.", "count(row)=4; count(column)=5"),
    ("The pen and the ruler are in the same column.", "stacked(pen, ruler)"),
    ("The mast is centred from side to side.", "at(mast, middle column)"),
    ("The boat is on the right.", "at(boat, right)"),
    ("The jug stands in the upper half of the picture.", "at(jug, top half)"),
    ("Nothing is higher up than the crow.", "above(crow, others)"),
    ("The fern is below and to the left of the urn.", "below(fern, urn); left(fern, urn)"),
    ("Reeds grow all along the bottom.", "at(reed, bottom)"),
    ("Both the hen and the pig are under the roof.", "below(hen, roof); below(pig, roof)"),
    ("The lamp is next to the bed.", "beside(lamp, bed)"),
    ("The owl is found towards the upper right of the frame.", "at(owl, top right)"),
)
_WORKED = [(statement, json.dumps(facts)) for statement, facts in (*_EXAMPLES, *_LAYOUT_EXAMPLES)]
# With the layout's examples before it, the model does worse on all other statements.
_GENERAL = FewShotPrompt(_INSTRUCTIONS, _WORKED[: len(_EXAMPLES)])
_LAYOUT = FewShotPrompt(_INSTRUCTIONS + _LAYOUT_INSTRUCTIONS, _WORKED)
_TOPIC = FewShotPrompt(
    "Label each statement about a picture Layout if it says where things are, or how they are arranged. Label it Other "
    "if it says what is there, how many, in what colour, what happens or what has changed.",
    [
        ("The pear is left of the vase.", "Layout"),
        ("A gull can be seen in the picture.", "Other"),
        ("The jars are lined up at one height.", "Layout"),
        ("A woman is playing the violin on a stage.", "Other"),
        ("Nothing is in the lower corner.", "Layout"),
        ("There are exactly four kites.", "Other"),
        ("The van was shifted upwards.", "Other"),
        ("The second item is the one closest to the well.", "Layout"),
        ("The door is not brown.", "Other"),
        ("The barn stands behind the tractor.", "Layout"),
    ],
)
_PLAINLY = FewShotPrompt(
    "Rewrite each check as the plain statement that is true if the check is met. Keep its words.",
    [
        (check, json.dumps(statement))
        for check, statement in (
            ("Is the small oval green?", "The small oval is green."),
            (
                "Whether the lamp stays as it was, with a vase newly added.",
                "The lamp stays as it was. A vase is added.",
            ),
            ("Does the picture lack a fence?", "The picture lacks a fence."),
            ("Has the van been moved to the left?", "The van has been moved to the left."),
            ("Check: are there no more than 3 jars?", "There are no more than 3 jars."),
        )
    ],
)


def at_sides(statement: str, facts: Sequence[Fact]) -> list[Fact]:
    """The model writes "on the left" as left of all others, which only a comparison or a question means."""
    if _COMPARES.search(statement):
        return list(facts)
    return [
        replace(fact, kind="at", names=(fact.names[0], SIDES[fact.kind]))
        if fact.kind in SIDES and fact.names[1] == OTHERS
        else fact
        for fact in facts
    ]


async def facts_in(models: ModelCaller, statement: str) -> list[Fact]:
    facts = await _facts_in(models, case := " ".join(statement.split()))
    # The model passes a question on as it is, also where it could be measured.
    if _IS_QUESTION.search(case) and any(fact.kind == "ask" for fact in facts):
        plain = await written(models, _PLAINLY, case, {"maxLength": LONGEST}, 100)
        facts = await _facts_in(models, plain) if plain else facts
    return facts if all([await _is_meant(models, case, fact) for fact in facts]) else []


async def _is_meant(models: ModelCaller, statement: str, fact: Fact) -> bool:
    """The model sometimes denies the very thing that a statement is about."""
    if not (fact.denied and fact.kind == "has") or has_denial(statement):
        return True
    return (await models.entail(ENTAILMENT, [(statement, f"There is no {fact.names[0]}.")]))[0][1] < 0.9


async def _facts_in(models: ModelCaller, statement: str) -> list[Fact]:
    is_layout = await chance_of(models, _TOPIC, statement, "Layout", ("Layout", "Other")) > 0.5
    text = await written(models, _LAYOUT if is_layout else _GENERAL, statement, {"pattern": GRAMMAR}, 120)
    return at_sides(statement, parse(text))
