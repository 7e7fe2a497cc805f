"""The short facts into which a language model breaks a statement about a picture."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from num2words import num2words

from anyplay.scoring.judges.pictures.places import DIRECTIONS, LINES, directions_in, is_place
from anyplay.scoring.judges.texts import written
from anyplay_adapters.runtime.calls import FewShotPrompt, ModelCaller

PICTURE, BACKGROUND, ANYTHING, OTHERS = "picture", "background", "thing", "others"
RELATIONS: tuple[str, ...] = (
    "left",
    "right",
    "above",
    "below",
    "inside",
    "on",
    "beside",
    "touches",
    "bigger",
    "smaller",
)
RELATIONS += ("level", "stacked", "front", "nearest", "farthest")
CHANGES = ("same", "same_colour", "same_place", "same_count", "added", "removed", "grew", "shrank")
LONGEST = 300  # characters of a statement
_MOST_FACTS = 6
_SIDES = {"left": "left", "right": "right", "above": "top", "below": "bottom"}
_WHOLE = ("image", "photo", "scene", "drawing")
_NUMBERS = {num2words(number): number for number in range(21)}

_COMPARES = re.compile(r"(?i)(most|est)\b|\b(others?|than|else|all|every\w*|first|last|end)\b|\?")

_NAME = r"[a-z][a-z -]{0,40}"
_FORMS = (
    rf"(has|one_colour|empty|{'|'.join(CHANGES)})\({_NAME}\)",
    rf"count\({_NAME}\)(=|>|<|>=|<=)([0-9]{{1,3}}|count\({_NAME}\))",
    rf"(colour|at|moved|swapped|{'|'.join(RELATIONS)})\({_NAME}, {_NAME}\)",
    rf"nth\({_NAME}, [1-9], (left|right|top|bottom)\)",
    rf"order\((left|right|top|bottom)(, {_NAME}){{2,{_MOST_FACTS}}}\)",
    rf"between\({_NAME}, {_NAME}, {_NAME}\)",
    r"ask\((Is|Are|Does|Do|Has|Have|Can) [A-Za-z0-9 ,'-]{1,120}\?\)",
)
_FACT = rf"(not )?({'|'.join(_FORMS)})"
GRAMMAR = rf"^(none|{_FACT}(; {_FACT}){{0,{_MOST_FACTS - 1}}})$"
_PARTS = re.compile(r"(not )?(\w+)\((.*?)\)(?:([<>=]+)(?:(\d+)|count\((.*)\)))?")

_BOUNDS = {"=": "", ">": "more than ", "<": "fewer than ", ">=": "at least ", "<=": "at most "}
_WORDINGS = {
    "ask": "{}",
    "has": "{} present",
    "count": "number of {}: {bound}",
    "colour": "{} is {}",
    "one_colour": "every {} has one colour",
    "at": "{} at the {}",
    "between": "{} between {} and {}",
    "nth": "{} in place {} from the {}",
    "order": "from the {}: {rest}",
    "empty": "nothing at the {}",
    "level": "{} level with {}",
    "stacked": "{} in one column with {}",
    "front": "{} in front of {}",
    "nearest": "{} nearest to {}",
    "farthest": "{} farthest from {}",
    "same": "{} unchanged",
    "same_colour": "{} keeps its colour",
    "same_place": "{} keeps its place",
    "same_count": "number of {} unchanged",
    "swapped": "{} and {} swapped",
    **dict.fromkeys(("left", "right"), "{} {kind} of {}"),
    **dict.fromkeys(("bigger", "smaller"), "{} {kind} than {}"),
    **dict.fromkeys(("added", "removed", "grew", "shrank"), "{} {kind}"),
}

_INSTRUCTIONS = """Rewrite each statement about a picture as short facts that say the same, joined by "; ".
Name things in English, in the singular. Keep every negation, as "not". Never judge whether a statement is true.
has(x), count(x)=n, colour(x, c), one_colour(x), at(x, place), empty(place), between(x, y, z), nth(x, n, side), \
order(side, x, y, z)
left, right, above, below, inside, on, beside, touches, bigger, smaller, level, stacked, front, nearest, \
farthest: (x, y)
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
    ("Nothing is higher up than the crow.", "above(crow, others)"),
    ("The fern is below and to the left of the urn.", "below(fern, urn); left(fern, urn)"),
    ("Reeds grow all along the bottom.", "at(reed, bottom)"),
    ("Both the hen and the pig are under the roof.", "below(hen, roof); below(pig, roof)"),
    ("The lamp is next to the bed.", "beside(lamp, bed)"),
    ("The owl is found towards the upper right of the frame.", "at(owl, top right)"),
    ("The topmost object is a crown.", "above(crown, others)"),
)
_PROMPT = FewShotPrompt(_INSTRUCTIONS, [(statement, json.dumps(facts)) for statement, facts in _EXAMPLES])


@dataclass(frozen=True)
class Fact:
    """One thing that a statement says, such as `not left(cup, plate)`."""

    kind: str
    names: tuple[str, ...]  # the things that it is about, then any colour, place or direction
    denied: bool = False
    comparison: str = ""  # of a count, with `number` or with the count of a second thing
    number: int | None = None

    @property
    def is_about_change(self) -> bool:
        return self.kind in (*CHANGES, "moved", "swapped")

    @property
    def is_about_layout(self) -> bool:
        return self.kind in (*RELATIONS, "at", "empty", "between", "nth", "order")

    def in_words(self) -> str:
        against = self.names[-1] if self.number is None else self.number
        bound, rest = f"{_BOUNDS.get(self.comparison)}{against}", ", ".join(self.names[1:])
        words = _WORDINGS.get(self.kind, "{} {kind} {}").format(*self.names, kind=self.kind, bound=bound, rest=rest)
        words = f"not so: {words}" if self.denied else words
        return (words[0].upper() + words[1:]).rstrip("?")


def parse(text: str) -> list[Fact]:
    facts = []
    for found in filter(None, map(_PARTS.fullmatch, text.split("; "))):
        denied, kind, inner, comparison, number, other = found.groups()
        names = [inner] if kind == "ask" else [name.strip() for name in [*inner.split(","), other] if name]
        names = [PICTURE if name in _WHOLE else name for name in names]
        if kind in RELATIONS and (place := _place_meant(kind, names[1])):
            kind, names = "at", [names[0], place]
        facts.append(Fact(kind, tuple(names), bool(denied), comparison or "", int(number) if number else None))
    return list(dict.fromkeys(facts))


def _place_meant(relation: str, landmark: str) -> str:
    """The part of the picture that a relation names, where its landmark is no thing. Otherwise empty."""
    if not is_place(landmark):
        return ""
    if relation in ("level", "stacked"):
        return landmark if landmark in LINES else ""
    ways = directions_in(landmark)
    if relation not in _SIDES:
        return landmark if ways and relation in ("beside", "on", "inside") else ""
    if LINES.keys() & set(landmark.split()):  # above the bottom row is not in it
        return ""
    side = _SIDES[relation]
    # "Right of the top right" means the top right, and "left of the middle" the left.
    if any(sign and axis == DIRECTIONS[side][0] for axis, sign in ways.values()):
        return landmark
    return " ".join([*(word for word in ways if word in DIRECTIONS), side])


def with_option(facts: Sequence[Fact], old: str, new: str) -> list[Fact]:
    """The facts of one option, as another option would have them. Empty if `old` is not found in them."""
    numbers = [number_in(option) for option in (old, new)]
    if None not in numbers:
        changed = [replace(fact, number=numbers[1]) if fact.number == numbers[0] else fact for fact in facts]
    else:
        words = re.compile(rf"\b{re.escape(old)}\b")
        changed = [replace(fact, names=tuple(words.sub(lambda _: new, name) for name in fact.names)) for fact in facts]
    is_alike = None not in numbers or (numbers == [None, None] and max(len(old.split()), len(new.split())) <= 2)
    return changed if is_alike and changed != list(facts) else []


def number_in(option: str) -> int | None:
    return int(option) if option.isdecimal() and len(option) < 4 else _NUMBERS.get(option)


def at_sides(statement: str, facts: Sequence[Fact]) -> list[Fact]:
    """The model writes "on the left" as left of all others, which only a comparison or a question means."""
    if _COMPARES.search(statement):
        return list(facts)
    return [
        replace(fact, kind="at", names=(fact.names[0], _SIDES[fact.kind]))
        if fact.kind in _SIDES and fact.names[1] == OTHERS
        else fact
        for fact in facts
    ]


async def facts_in(models: ModelCaller, statement: str) -> list[Fact]:
    text = await written(models, _PROMPT, " ".join(statement.split()), {"pattern": GRAMMAR}, 120)
    return at_sides(statement, parse(text))
