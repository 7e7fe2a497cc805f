"""What a candidate can be labelled with. The names of classes, domains and capabilities are the benchmarks' own."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import msgspec

from anyplay_sessions.dialogue import Turn
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import Value

IMUG_CLASSES = {
    "Static Spatial": "Color_Reasoning Apparel Interior_Design Geometric_Coloring Mechanisms Object_Inference "
    "Counterintuitive_Reasoning",
    "Temporal Causal": "Botany Chemistry Physics Damage_Repair Weather",
    "Hybrid": "Stack_Simulation DIY Cooking Mirror_Reasoning Storage Paper_Crafting Everyday_Tasks",
}
CLASS_OF = {domain: name for name, domains in IMUG_CLASSES.items() for domain in domains.split()}
UNASSIGNED = "Unassigned"
GENERATED, PICKED = "generated", "picked-for-failing"  # as tags
PICKED_MARK = " (picked for failing)"  # ends a title
# The only places where IMUG's grid detector scores.
GRID_PLACES = [("Geometric_Coloring", f"cubes_{task}") for task in ("coloring", "completion", "synthesis")]
UNIM_FIELDS = {
    "natural_science": "math physics chemistry biology computer_science programming engineering medicine "
    "earth_science environmental_science",
    "social_science": "finance law linguistics psychology education history art sociology politics philosophy",
    "general_domain": "sports news culture entertainment food architecture tourism fashion health pets",
}
FIELD_OF = {domain: name for name, domains in UNIM_FIELDS.items() for domain in domains.split()}
CAPABILITIES = (
    "perceptual understanding",
    "spatial understanding",
    "temporal understanding",
    "semantic generation",
    "content editing",
    "creative expression",
    "reasoning",
    "emotional analysis",
    "structural analysis",
    "planning",
)


class Labels(Value, frozen=True):
    """A candidate's review status, its place in each benchmark's categories, and the user's tags and notes."""

    status: Literal["draft", "accepted", "rejected"] = "draft"
    imug_class: str = ""  # only for a domain that is not IMUG's own
    imug_domain: str = ""
    imug_subdomain: str = ""
    unim_field: str = ""
    unim_domain: str = ""
    difficulty_level: Annotated[int, msgspec.Meta(ge=0, le=3)] = 0
    capabilities: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    notes: str = ""


def read_labels(stored: dict[str, Any]) -> Labels:
    try:
        return msgspec.convert(stored, Labels)
    except msgspec.ValidationError as error:
        raise BadInput(f"A label is wrong: {str(error).replace('`$.', '`')}. Correct it.") from error


def _tidy(tags: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (" ".join(tag.lower().split()) for tag in tags))))


def with_labels(stored: dict[str, Any], labels: Labels) -> dict[str, Any]:
    """Keys that are no labels, such as a probe's, stay."""
    tags = _tidy(labels.tags)
    others = {key: value for key, value in stored.items() if key not in Labels.__struct_fields__}
    return others | dict(msgspec.json.decode(msgspec.json.encode(msgspec.structs.replace(labels, tags=tags))))


def with_unim_field(given: dict[str, Any]) -> dict[str, Any]:
    """A known domain sets its field, unless that is given too."""
    field = FIELD_OF.get(given.get("unim_domain", ""))
    return {"unim_field": field} | given if field else given


class Relabelling(Value, frozen=True):
    """A change to the labels of many candidates. What it does not name stays."""

    labels: dict[str, Any]
    tags_added: tuple[str, ...] = ()
    tags_removed: tuple[str, ...] = ()

    def applied_to(self, stored: dict[str, Any]) -> dict[str, Any]:
        labels, removed = read_labels(stored | with_unim_field(self.labels)), _tidy(self.tags_removed)
        tags = tuple(tag for tag in _tidy([*labels.tags, *self.tags_added]) if tag not in removed)
        changed = msgspec.structs.replace(labels, tags=tags)
        return stored if changed == read_labels(stored) else with_labels(stored, changed)


def is_picked(stored: dict[str, Any], turn: Turn) -> bool:
    """Whether a search chose the turn's dialogue for failing. The tag also covers turns that were added since."""
    return turn.expectation.picked_for_failing or PICKED in stored.get("tags", ())


def imug_class(stored: dict[str, Any]) -> str:
    return CLASS_OF.get(stored.get("imug_domain", "")) or str(stored.get("imug_class") or UNASSIGNED)


def with_imug_place(stored: dict[str, Any], turns: Iterable[Turn]) -> dict[str, Any]:
    """The labels with a domain and a subdomain. Unless it is labelled otherwise, a grid goes where IMUG reads one."""
    domain, subdomain = GRID_PLACES[0]
    if stored.get("imug_domain", domain) != domain or not any(turn.expectation.grid for turn in turns):
        domain, subdomain = "Unlabelled", "unlabelled"
    return {"imug_domain": domain, "imug_subdomain": subdomain} | stored
