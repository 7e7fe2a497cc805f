"""Whatever Markdown a reply holds, and however it arrives, each of its words is in the view."""

from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QLabel

from anyplay.engine.streaming_parts import StreamingParts
from anyplay_widgets.text import chunks
from anyplay_widgets.transcript.parts_view import PartsView
from anyplay_widgets.viewers.code import CodeCard
from support.replies import WORD, replies


def words_in(view):
    """In order. A drawn formula counts as its source, since it is drawn only with all its letters."""
    texts = []
    for each in view.views:
        if isinstance(each, CodeCard):
            texts += [label.text() for label in each.findChildren(QLabel)] + [each.editor.toPlainText()]
            continue
        for chunk in each.chunks:
            chunk.selectAll()
            texts.append(chunk.createMimeDataFromSelection().text())
    return list(dict.fromkeys(WORD.findall("\n".join(texts))))


async def check(context, reply, seed):
    growing, streamed = StreamingParts(), PartsView(context)
    cuts = sorted(Random(seed).choices(range(len(reply)), k=12))
    for start, end in zip([0, *cuts], [*cuts, len(reply)], strict=True):
        growing.add_text(reply[start:end], reasoning=False)
        streamed.set_parts(growing.so_far())
    assert words_in(streamed) == WORD.findall(reply)

    parts = growing.final()
    streamed.set_parts(parts)
    assert words_in(streamed) == WORD.findall(reply)

    whole = PartsView(context, parts)
    assert words_in(whole) == WORD.findall(reply)
    streamed.deleteLater()
    whole.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.mark.parametrize("chunk_size", [chunks.CHUNK_CHARACTERS, 120], ids=["one chunk", "many chunks"])
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(reply=replies(), seed=st.integers())
@pytest.mark.slow
def test_every_word_is_shown_whole_or_in_pieces(host, runner, monkeypatch, chunk_size, reply, seed):
    monkeypatch.setattr(chunks, "CHUNK_CHARACTERS", chunk_size)
    monkeypatch.setattr("anyplay_widgets.text.view.CHUNKS_AT_ONCE", 10_000)
    monkeypatch.setattr("anyplay_widgets.transcript.parts_view.BUILT_AT_ONCE", 10_000)
    runner.run(check(host.context, reply, seed))
