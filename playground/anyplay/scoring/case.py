"""A reply with all that its scorers look at, resolved for its own run."""

from collections.abc import Sequence
from dataclasses import dataclass

from anyplay.scoring.judges.base import Shown
from anyplay_adapters.runtime.composite import Resources
from anyplay_sessions.dialogue import Reply, Turn
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.parts import Media, Parts, Text, images_in, text_of, without_reasoning
from anyplay_sessions.store.turns import LazyPath
from anyplay_sessions.wording import shorten

_LOOKED_BACK = 100  # turns in which an earlier image is sought, where none is named


@dataclass(frozen=True)
class Case:
    """What a metric is given to score."""

    path: LazyPath  # ends with the reply's turn
    reply: Reply
    saw: Sequence[str]  # the ids of the earlier replies that it was given
    resources: Resources

    @property
    def turn(self) -> Turn:
        return self.path[-1]

    @property
    def question(self) -> str:
        return text_of(self.turn.prompt.parts).strip()

    @property
    def parts(self) -> Parts:
        """The reply without its reasoning and blank text."""
        parts = without_reasoning(self.reply.parts)
        return tuple(part for part in parts if not isinstance(part, Text) or part.text.strip())

    @property
    def image(self) -> Media | None:
        return next(iter(images_in(self.reply.parts)), None)

    def linked(self) -> list[Shown]:
        shown = []
        for link in self.turn.expectation.links:
            number = self._number(link.prompt_id or self.turn.prompt.id)
            images = self._images(number, link.side)
            if link.position >= len(images):
                raise AnyplayError(f"The linked {link.side} image of turn {number} does not exist in this run.")
            shown.append(images[link.position])
        return shown

    def drawn(self) -> list[Shown]:
        """What decides a dynamic answer: the images of the named turns, or else of the last turn in which it drew."""
        named = sorted(map(self._number, self.turn.expectation.dynamic_from))
        outputs = [self._images(number, "output") for number in named or self._recent()[:-1]]
        if not any(outputs) or (named and not all(outputs)):
            raise AnyplayError("The answer depends on an earlier image, which this run did not draw.")
        return [image for images in outputs for image in images] if named else list(filter(None, outputs))[-1]

    def edited(self) -> Shown | None:
        """The image that this turn most likely edits: the last one linked, or else the last one seen."""
        places = [(number, side) for number in self._recent() for side in ("input", "output")][:-1]
        seen = self.linked() or next(filter(None, (self._images(*place) for place in reversed(places))), [])
        return seen[-1] if seen else None

    def _recent(self) -> range:
        return range(1, len(self.path) + 1)[-_LOOKED_BACK:]

    def _number(self, prompt_id: str) -> int:
        if prompt_id not in self.path.places:
            raise AnyplayError("A link names a turn that is not ahead of this one. Edit the expectation.")
        return self.path.places[prompt_id] + 1

    def _images(self, number: int, side: str) -> list[Shown]:
        turn = self.path[number - 1]
        if side == "input":
            legend = f"the user's image in turn {number}"
            return [Shown(legend, image, number) for image in images_in(turn.prompt.parts)]
        legend = f"the model's image in turn {number}, for “{shorten(text_of(turn.prompt.parts), 300)}”"
        seen = {reply.id: reply.parts for reply in turn.replies} | {turn.prompt.id: turn.expectation.reference}
        images = (image for key, parts in seen.items() if key in self.saw for image in images_in(parts))
        return [Shown(legend, image, number) for image in images]
