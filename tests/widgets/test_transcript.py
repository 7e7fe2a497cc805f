import asyncio
from itertools import pairwise

import pytest
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from anyplay_sessions.dialogue import Prompt, Reply, Run, Status, Turn
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Text
from anyplay_sessions.store.turns import LazyPath
from anyplay_widgets.transcript.columns import ColumnOrder
from anyplay_widgets.transcript.transcript_view import Transcript
from support import samples
from support.driving import until


def turn(number, *parts, status=Status.COMPLETE):
    text = Text("A line of the reply.\n\n" * (1 + number % 7))
    reply = Reply(f"r{number}", "s", f"p{number}", Run("m"), "auto", 0, "", status, (text, *parts))
    return Turn(Prompt(f"p{number}", "s", None, (Text(f"Prompt {number}"),), "auto", ""), replies=(reply,))


@pytest.fixture
def transcript(host):
    transcript = host.add(Transcript(host.context))
    transcript.setFixedHeight(600)
    return transcript


def show(transcript, turns):
    known = {turn.prompt.id: turn for turn in turns}
    transcript.show_turns(LazyPath(known, lambda ids: [known[key] for key in ids]), ColumnOrder())


def at_end(transcript):
    last = transcript.view(len(transcript.turns) - 1)
    return last and last.geometry().bottom() + 1 == transcript.viewport().height()


async def test_only_the_turns_in_sight_have_widgets(transcript):
    show(transcript, [turn(number) for number in range(10_000)])
    await until(lambda: at_end(transcript))
    bar = transcript.verticalScrollBar()
    for position in (0, 500, bar.maximum() // 2, bar.maximum() // 2 - 300):
        bar.setValue(position)
        await asyncio.sleep(0.05)
        rows = [transcript.rows[index].geometry() for index in sorted(transcript.rows)]
        assert len(rows) < 9
        assert rows[0].top() <= 0 and rows[-1].bottom() >= transcript.viewport().height() - 1
        assert all(upper.bottom() + 1 == lower.top() for upper, lower in pairwise(rows))
    QTest.keyClick(transcript, Qt.Key.Key_Home)
    assert transcript.view(0).y() == 0
    QTest.keyClick(transcript, Qt.Key.Key_End)
    await until(lambda: at_end(transcript))


async def test_a_growing_reply_is_followed_until_the_reader_scrolls_up(transcript):
    async def grow(lines):
        height = transcript.view(20).height()
        transcript.show_progress(replace(live.replies[0], parts=(Text("More.\n\n" * lines),)), "", None)
        await until(lambda: transcript.view(20).height() > height)

    live = turn(20, status=Status.RUNNING)
    show(transcript, [*map(turn, range(20)), live])
    await until(lambda: at_end(transcript))
    await grow(60)
    assert at_end(transcript)
    transcript.verticalScrollBar().setValue(transcript.verticalScrollBar().value() - 200)
    top = transcript.view(20).y()
    await grow(120)
    assert transcript.view(20).y() == top


async def test_text_is_never_clipped_at_any_width(transcript, host):
    show(transcript, [turn(0, Text("word " * 300))])
    for width in (1200, 500, 800):
        host.resize(width, 800)
        await until(lambda width=width: transcript.width() == width)
        await asyncio.sleep(0.1)
        chunk = transcript.view(0).replies["r0"].parts.views[1].chunks[0]
        assert chunk.height() == pytest.approx(chunk.document().size().height(), abs=2)


async def test_an_image_is_compared_with_those_before_it_nearest_first(transcript, host, tmp_path):
    images = [
        take_in(host.context.files, samples.disc(tmp_path / f"{name}.png", name))
        for name in ("red", "green", "blue", "black")
    ]
    show(transcript, [turn(number, image) for number, image in enumerate(images)])
    assert [label for label, _ in host.context.images_before(images[2])] == [
        "Turn 2, m: green.png",
        "Turn 1, m: red.png",
    ]
