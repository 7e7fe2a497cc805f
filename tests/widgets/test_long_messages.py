"""Long messages are built, laid out and deleted a piece at a time."""

import re

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication

from anyplay_sessions.parts import Code, Text
from anyplay_widgets.common.controls import column, frame
from anyplay_widgets.common.long_column import discard
from anyplay_widgets.text.view import Chunk, TextView
from anyplay_widgets.transcript.parts_view import PartsView
from support.driving import until

PARTS = tuple(Code(f"n = {n}") if n % 2 else Text(f"Step {n}\n\nof many") for n in range(40))


class Resizes(QObject):
    count = 0

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Resize:
            self.count += 1
        return False


async def test_a_long_text_follows_its_first_chunk_whole_and_in_order(host):
    view = host.add(TextView("".join(f"Paragraph w{number}.\n\n" for number in range(1500))))
    assert len(view.chunks) == 1
    await until(lambda: "w1499" in view.chunks[-1].toPlainText())
    whole = "".join(chunk.toPlainText() for chunk in view.chunks)
    assert re.findall(r"w(\d+)", whole) == [str(number) for number in range(1500)]


async def test_new_parts_do_not_resize_the_earlier_ones(host):
    view = host.add(PartsView(host.context, PARTS[:4]))
    await until(lambda: view.views[0].width() > 700)
    view.views[0].installEventFilter(resizes := Resizes())
    view.set_parts(PARTS)
    await until(lambda: len(view.views) == len(PARTS) and view.views[-1].isVisible())
    assert resizes.count == 0


async def test_a_discarded_message_goes_in_several_steps_and_builds_no_more(host):
    view = PartsView(host.context, PARTS * 2)
    row = host.add(frame("", column(view)))
    await until(lambda: len(view.views) >= len(PARTS))
    counts = [len(host.findChildren(Chunk))]

    def is_gone():
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        counts.append(len(host.findChildren(Chunk)))
        return not host.findChildren(PartsView)

    discard(row)
    assert not is_gone()
    await until(is_gone)
    assert counts == sorted(counts, reverse=True)
