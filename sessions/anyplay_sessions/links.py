"""The images that an expectation can refer to, and how its references follow their turns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from anyplay_sessions.dialogue import Expectation, ImageLink, Prompt, Turn
from anyplay_sessions.parts import Media, Modality, Parts, images_in


class Linkable(NamedTuple):
    """An image of a dialogue, or the place of one that is still to be drawn."""

    link: ImageLink
    number: int  # of its turn
    image: Media | None


def images_wanted(expectation: Expectation, mode: str) -> int:
    """How many images a turn asks for. With nothing said of its outputs, points or a grid imply one."""
    if (wanted := expectation.wanted_counts()) is None:
        implied = (expectation.points or expectation.grid) and not expectation.answer and mode != Modality.TEXT
        return int(mode == Modality.IMAGE or bool(implied))
    return max(wanted.get(Modality.IMAGE, 0), int(mode == Modality.IMAGE))


def drawings(turn: Turn) -> list[Media | None]:
    """An example of each image that the turn gets: from a reply, else from the reference, else None."""
    replies = (images_in(reply.parts) for reply in turn.counted().values())
    known: list[Media | None] = [*(max(replies, key=len, default=[]) or images_in(turn.expectation.reference))]
    return known + [None for _ in range(len(known), images_wanted(turn.expectation, turn.prompt.mode))]


def inputs_of(parts: Parts, prompt_id: str, number: int) -> list[Linkable]:
    return [Linkable(ImageLink(prompt_id, "input", at), number, image) for at, image in enumerate(images_in(parts))]


def linkable(turn: Turn, number: int) -> list[Linkable]:
    key = turn.prompt.id
    outputs = [Linkable(ImageLink(key, "output", at), number, image) for at, image in enumerate(drawings(turn))]
    return inputs_of(turn.prompt.parts, key, number) + outputs


def turns_referred_to(expectation: Expectation) -> set[str]:
    return {link.prompt_id for link in expectation.links if link.prompt_id} | set(expectation.dynamic_from)


def relinked(expectation: Expectation, new_ids: Mapping[str, str]) -> Expectation:
    """The expectation with other ids for the prompts that it refers to."""
    links = tuple(replace(link, prompt_id=new_ids.get(link.prompt_id, link.prompt_id)) for link in expectation.links)
    return replace(expectation, links=links, dynamic_from=tuple(new_ids.get(i, i) for i in expectation.dynamic_from))


def followed(expectation: Expectation, moved: Mapping[str, tuple[Prompt, Prompt]]) -> Expectation:
    """As `relinked`, given each old prompt with its successor. A link to an image that is gone keeps the old prompt."""

    def follow(link: ImageLink) -> ImageLink:
        if link.prompt_id not in moved:
            return link
        old, new = moved[link.prompt_id]
        place = place_after_edit(link.position, images_in(old.parts), images_in(new.parts))
        position = place if link.side == "input" else link.position
        return link if position is None else ImageLink(new.id, link.side, position)

    new_ids = {key: new.id for key, (_, new) in moved.items()}
    return replace(relinked(expectation, new_ids), links=tuple(map(follow, expectation.links)))


def own_links_followed(links: Sequence[ImageLink], before: Parts, after: Parts) -> tuple[ImageLink, ...]:
    """A prompt's links once it is edited. Those to its own images follow them, or go with them."""
    old, new = images_in(before), images_in(after)
    places = [link.position if link.prompt_id else place_after_edit(link.position, old, new) for link in links]
    return tuple(replace(link, position=at) for link, at in zip(links, places, strict=True) if at is not None)


def place_after_edit(position: int, before: Sequence[Media], after: Sequence[Media]) -> int | None:
    """Where a prompt's image stands once the prompt is edited. A new image may take an old one's very place."""
    if position >= len(before):
        return position
    old, new = ([image.file or image.name for image in images] for images in (before, after))
    if new[position : position + 1] == [old[position]]:
        return position
    if old[position] in new:
        return new.index(old[position])
    return position if len(new) == len(old) and new[position] not in old else None
