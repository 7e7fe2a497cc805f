"""The vote on a turn's replies."""

from collections.abc import Sequence
from functools import partial
from string import ascii_uppercase

from PySide6.QtWidgets import QWidget

from anyplay_sessions.dialogue import Outcome, Reply, Status, Turn
from anyplay_widgets.common.controls import Label, clear, push_button, row
from anyplay_widgets.transcript.reply_view import TurnRequests


class VoteBar(QWidget):
    """A row of buttons for choosing the best reply, a tie, or none."""

    def __init__(self, requests: TurnRequests) -> None:
        super().__init__()
        self._requests = requests
        self._shown: object = None
        self._layout = row(margins=(12, 0))
        self.setLayout(self._layout)

    def show_turn(self, turn: Turn, replies: Sequence[Reply], *, hidden: bool) -> None:
        is_open = len(replies) > 1 and all(reply.status is not Status.RUNNING for reply in replies)
        self.setHidden(not is_open)
        ids = {reply.id for reply in replies}
        last = next((vote for vote in reversed(turn.votes) if {vote.a, vote.b} <= ids), None)
        if self._shown == (state := (is_open, [reply.id for reply in replies], last, hidden)):
            return
        self._shown = state
        clear(self._layout)
        if not is_open:
            return
        words = "Vote to see names and scores:" if hidden else "Which is best?"
        if last:
            words = "Your blind vote:" if last.blind else "Your vote:"
        self._layout.addWidget(Label(words, "muted", scale=0.9))
        given = last and {"a": last.a, "b": last.b}.get(last.outcome, last.outcome)
        choices: dict[str, Reply | Outcome] = dict(zip(ascii_uppercase, replies, strict=False))
        choices["Tie"] = "tie"
        choices["Both bad" if len(replies) == 2 else "All bad"] = "both-bad"
        for text, verdict in choices.items():
            is_given = given == (verdict.id if isinstance(verdict, Reply) else verdict)
            vote = partial(self._requests.vote.emit, list(replies), verdict, hidden)
            self._layout.addWidget(push_button(text, vote, "chosen" if is_given else ""))
        self._layout.addStretch(1)
