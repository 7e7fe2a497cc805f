"""The vote on a turn's replies."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtWidgets import QPushButton, QWidget

from anyplay_sessions.blindness import winners_of
from anyplay_sessions.dialogue import Reply, Status, Turn
from anyplay_sessions.wording import shorten
from anyplay_widgets.common.controls import STRETCH, ElidedLabel, clear, push_button, row, tip
from anyplay_widgets.transcript.reply_view import TurnRequests

_LONGEST_NAME = 20


class VoteBar(QWidget):
    """A row of buttons for choosing the best replies, a tie, or none. A second click takes a choice back."""

    def __init__(self, requests: TurnRequests) -> None:
        super().__init__()
        self._requests = requests
        self._replies: list[Reply] = []
        self._names: list[str] = []
        self._winners: set[str] | None = None  # None until there is a vote
        self._hidden = False
        self._question = ElidedLabel(tone="muted", scale=0.9)
        self._stored = ElidedLabel(tone="muted", scale=0.9)
        self._buttons: list[QPushButton] = []
        self._layout = row()
        self.setLayout(row(self._question, self._layout, self._stored, STRETCH, margins=(12, 0)))

    def show_turn(self, turn: Turn, columns: Mapping[str, Reply], *, hidden: bool) -> None:
        """`columns` holds the replies by what their buttons say."""
        self._replies, self._hidden = list(columns.values()), hidden
        is_open = len(columns) > 1 and all(reply.status is not Status.RUNNING for reply in self._replies)
        self.setHidden(not is_open)
        if not is_open:
            return
        if list(columns) != self._names:  # otherwise the buttons stay, and with them the keyboard's place
            self._names = list(columns)
            self._make_buttons()
        ids = {reply.id for reply in self._replies}
        votes = [vote for vote in turn.votes if {vote.a, vote.b} <= ids]
        self._winners = winners = winners_of(votes) if votes else None
        kind = "a blind vote" if all(vote.blind for vote in votes) else "your vote"
        self._stored.say(f"Stored as {kind}." if votes else "")
        won = [reply.id in (winners or ()) and winners != ids for reply in self._replies]
        for button, is_chosen in zip(self._buttons, [*won, winners == ids, winners == set()], strict=True):
            button.setChecked(is_chosen)
            button.setObjectName("chosen" if is_chosen else "")
            button.style().polish(button)

    def _make_buttons(self) -> None:
        clear(self._layout)
        self._question.setText("Which is best?" if len(self._names) == 2 else "Best, one or more:")
        self._buttons = []
        for place, name in enumerate(self._names):
            button = push_button(shorten(name, _LONGEST_NAME).replace("&", "&&"), partial(self._pick, place))
            button.setAccessibleName(name)
            button.setToolTip(tip(name) if len(name) > _LONGEST_NAME else "")
            self._buttons.append(button)
        self._buttons.append(push_button("Tie", lambda: self._toggle({reply.id for reply in self._replies})))
        self._buttons.append(
            push_button("Both bad" if len(self._names) == 2 else "All bad", lambda: self._toggle(set()))
        )
        for button in self._buttons:
            button.setCheckable(True)
            self._layout.addWidget(button)

    def _pick(self, place: int) -> None:
        """Of two replies, a click moves the vote. Of more, it adds a winner or takes one out."""
        picked = {self._replies[place].id}
        if len(self._replies) > 2 and self._winners and len(self._winners) < len(self._replies):
            self._vote((self._winners ^ picked) or None)
        else:
            self._toggle(picked)

    def _toggle(self, winners: set[str]) -> None:
        self._vote(None if winners == self._winners else winners)

    def _vote(self, winners: set[str] | None) -> None:
        self._requests.vote.emit(self._replies, winners, self._hidden)
