"""Step 3 for what is seen: the contents of pictures, animations, meshes and charts, and changes to them."""

import re
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct
from msgspec.structs import replace

from anyplay_adapters.models.unima import analysis, cues, prompts, writing
from anyplay_adapters.models.unima.context import StepContext
from anyplay_adapters.models.unima.state import Refusal, Turntable
from anyplay_adapters.models.unima.tools import charts, editing, painting
from anyplay_adapters.models.unima.tools.charts import Chart, ChartKind, Label
from anyplay_adapters.models.unima.tools.scene import (
    COLOURS,
    MOTIONS,
    SOLIDS,
    Group,
    MovingGroup,
    Scene,
    SolidGroup,
    arrange,
    stack,
)
from anyplay_adapters.readers.excerpts import words
from anyplay_sessions.wording import shorten

_SOME = Meta(min_length=1, max_length=8)
_IS_FORMULA = re.compile(
    r"\b(y|f\(x\))\s*=|\bx\s*(\^|\*\*|²|squared|cubed)|\b(sine?|cos|cosine|tan|exp|sqrt|parabola)\b"
)
_ARRANGING = words(
    "small big large tiny left right top bottom above below beside next row background picture image 3d model video "
    "moving bouncing spinning rotating growing shrinking up down"
)
_SECONDS, _MOST_SECONDS = 3, 30


class PictureReply(Struct):
    things: Annotated[list[Group], _SOME]
    background: str


class AnimationReply(Struct):
    things: Annotated[list[MovingGroup], _SOME]
    background: str


class MeshReply(Struct):
    solids: Annotated[list[SolidGroup], _SOME]


class Changes(Struct):
    changes: Annotated[list[editing.Change], Meta(min_length=1, max_length=4)]


class Point(Struct):
    label: Label
    value: float


class ChartReply(Struct):
    kind: ChartKind
    title: Label
    points: Annotated[list[Point], Meta(min_length=1, max_length=30)]


class Columns(Struct):
    kind: ChartKind
    x: str
    y: str
    combine: Literal["sum", "mean", "count"]


class Formula(Struct):
    formula: Label
    start: float
    end: float


def names_only_shapes(subject: str) -> bool:
    """Whether it names only plain shapes, which a scene draws exactly and a diffusion model would miscount."""
    named = {word for word in words(cues.in_digits(subject)) - _ARRANGING if not word.isdigit()} - set(COLOURS)
    return bool(named) and all(painting.shape_named(word) or word in SOLIDS for word in named)


def _background(chosen: str, brief: str) -> str:
    """White unless one is asked for, as a small planner puts green trees on green."""
    asked = re.search(rf"(?i)background|backdrop|night|dark|sky|space|\b(on|against) (an? )?(\w+ )?{chosen}", brief)
    return chosen if asked else "white"


async def picture(context: StepContext, brief: str) -> Scene:
    spec = await context.fill(prompts.SCENE, f"Picture: {brief}", PictureReply, colour=COLOURS, background=COLOURS[1:])
    return Scene(tuple(arrange(spec.things)), _background(spec.background, brief))


async def animation(context: StepContext, brief: str, still: Scene | None) -> Scene | Turntable:
    """With `still`, its things are set in motion."""
    spec = await context.fill(
        prompts.ANIMATION, f"Video: {brief}", AnimationReply, colour=COLOURS, background=COLOURS[1:], motion=MOTIONS
    )
    asked = re.search(r"(\d+)[- ]?(s|sec|second)s?\b", cues.in_digits(context.state.request))
    seconds = max(1, min(_MOST_SECONDS, int(asked[1]))) if asked else _SECONDS
    if still:
        motion = next((group.motion for group in spec.things if group.motion != "none"), "none")
        things = [replace(thing, motion=motion, size=min(thing.size, 0.35)) for thing in still.things]
        return replace(still, things=tuple(things), seconds=seconds)
    if all(group.thing in SOLIDS and group.motion == "spin" for group in spec.things):
        solids = [SolidGroup(group.count, group.colour, group.thing, "medium", "any") for group in spec.things]
        return Turntable(Scene(tuple(stack(solids)), solid=True))
    things = []
    circling = any(group.motion == "orbit" for group in spec.things)
    sideways = any(group.motion in ("left", "right") for group in spec.things)
    for groups in [[group] for group in spec.things] if circling else [spec.things]:
        motions = [group.motion for group in groups for _ in range(group.count)]
        placed = arrange([Group(group.count, group.colour, group.thing, "medium", "any") for group in groups])
        for thing, motion in zip(placed, motions, strict=False):
            x, y = (thing.y, thing.x) if sideways else (thing.x, thing.y)  # each in a lane of its own
            size = min(thing.size, 0.16 if motion == "orbit" else 0.3)
            things.append(replace(thing, x=x, y=y, size=size, motion=motion))
    return Scene(tuple(things), _background(spec.background, brief), seconds)


async def solids(context: StepContext, brief: str) -> Scene:
    spec = await context.fill(prompts.SOLIDS, f"Model: {brief}", MeshReply, colour=COLOURS, solid=SOLIDS)
    # A solid that is asked for by name keeps its proportions; the others are parts of something.
    plain = words(brief) & set(SOLIDS) and not words(brief) & {"flat", "tall", "thin", "long"}
    groups = [replace(g, size="medium") if plain and g.size in ("flat", "tall") else g for g in spec.solids]
    return Scene(tuple(stack(groups)), solid=True)


async def chart(context: StepContext, brief: str) -> Chart | Refusal:
    request = shorten(context.state.request, 1000)
    if _IS_FORMULA.search(request.lower()):
        formula = await context.fill(prompts.FORMULA, f"Plot: {request}", Formula)
        try:
            return restyled(charts.of_formula(formula.formula, formula.start, formula.end), brief)
        except ValueError as error:
            return Refusal(f"I cannot plot that. {error}")
    sheet = await analysis.latest_sheet(context) if len(cues.numbers(request)) < 2 else None
    if sheet and sheet.rows:
        question = f"Columns: {shorten(', '.join(sheet.header), 600)}\nChart: {request}"
        columns = await context.fill(
            prompts.COLUMNS, question, Columns, x=sheet.header, y=sheet.numeric_columns() or sheet.header
        )
        return restyled(charts.of_columns(sheet, columns.kind, columns.x, columns.y, columns.combine), brief)
    facts = writing.evidence_text(context.state.known, request, context.characters // 2)
    spec = await context.fill(prompts.CHART, f"{facts}\nChart: {request}".lstrip(), ChartReply)
    labels: list[str | float] = [point.label for point in spec.points]
    return restyled(Chart(spec.kind, spec.title, labels, [point.value for point in spec.points]), brief)


def restyled(chart: Chart, request: str) -> Chart:
    """With the kind and the colour that the request names, unless those words are the chart's own labels."""
    labels = {str(label).lower() for label in chart.labels}
    text = " ".join(word for word in re.findall(r"[a-z]+", request.lower()) if word not in labels)
    kinds = [word for word in text.split() if word in get_args(ChartKind)]
    return replace(chart, kind=kinds[-1] if kinds else chart.kind, colour=editing.colour_named(text) or chart.colour)


async def changed(context: StepContext, scene: Scene, brief: str, position: int | None) -> Scene:
    """The scene with the changes that `brief` asks for. Raises `editing.Impossible`."""
    for change in (await context.fill(prompts.CHANGE, f"Request: {brief}", Changes)).changes:
        if change.do != "add":
            scene = editing.apply(scene, change, position)
        elif not scene.solid:
            scene = editing.add(scene, (await picture(context, change.to)).things)
        else:
            join = editing.pile_on if "top" in brief.lower() and scene.things else editing.add
            what = re.split(r"\b(?:on|next|beside|under|above)\b", change.to)[0]  # a place would be built too
            scene = join(scene, (await solids(context, what.strip() or change.to)).things)
    return scene
