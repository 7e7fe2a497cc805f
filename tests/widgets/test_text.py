import asyncio
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, QUrl
from PySide6.QtGui import QDesktopServices, QGuiApplication

from anyplay_sessions.parts import Code, Reasoning, Text
from anyplay_widgets.parts_view import PartsView
from anyplay_widgets.text import markdown
from anyplay_widgets.text.code import CodeCard
from anyplay_widgets.text.view import TextView
from support import samples
from support.driving import until
from support.qt import button, to_pillow
from support.servers import serving

FORMULA = "\ufffc"


def shown(view):
    return "\n".join(chunk.toPlainText() for chunk in view.chunks)


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5 today and $10 tomorrow, or $5,$6 or 7$ and 8$.",
        "Use <image1>, List<int> and <b>this</b> <!-- too --> as written",
        "2*3*4 and 2**8**2, 你好 🙂 مرحبا",
        "An unfinished $x^2 and $$y",
        "[1]: https://example.org/source",
    ],
)
async def test_text_stays_as_written(host, text):
    assert shown(host.add(TextView(text))) == text


@pytest.mark.parametrize("source", [r"$x^2$", r"\(\frac{a}{b}\)", "$$\n\\sum_i i\n$$", "\\[\na\n=\nb\n\\]"])
async def test_formulas_are_drawn_and_copy_as_source(host, source):
    view = host.add(TextView(f"Pay $3 for\n\n{source}"))
    assert shown(view) == f"Pay $3 for\n{FORMULA}"
    (chunk,) = view.chunks
    assert to_pillow(chunk.loadResource(2, QUrl("formula:0"))).width > 5
    chunk.selectAll()
    chunk.copy()
    assert source.strip("$\\()[]\n") in QGuiApplication.clipboard().text()


async def test_a_malformed_formula_stays_readable(host):
    assert shown(host.add(TextView(r"See $\frac{1}{$ here"))) == r"See $\frac{1}{$ here"


async def test_a_table_is_a_table(host):
    (chunk,) = host.add(TextView("| a | b |\n|---|--:|\n| 1 | **2** |")).chunks
    (table,) = chunk.document().rootFrame().childFrames()
    assert (table.rows(), table.columns()) == (2, 2)


async def test_no_text_can_show_a_file_fetch_an_address_or_open_a_file(host, tmp_path, monkeypatch):
    secret, opened = samples.disc(tmp_path / "secret.png", (255, 0, 255)), []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    with serving(lambda request: request.send(secret.read_bytes())) as server:
        places = (secret, secret.as_uri(), f"{server.url}/a.png")
        forms = (
            "![a]({0})",
            '<img src="{0}">',
            '<table background="{0}"><tr><td>a',
            "[a]({0})",
            r'$\text{{<image href="{0}"/>}}$',
        )
        view = host.add(TextView("\n\n".join(form.format(place) for form in forms for place in places)))
        direct = host.add(TextView("x")).chunks[0]
        direct.setHtml(f'<img src="{secret}" width=20 height=20><img src="{secret.as_uri()}" width=20 height=20>')
        await asyncio.sleep(0.2)
        assert (255, 0, 255) not in [colour for _, colour in to_pillow(host.grab().toImage()).getcolors(10**6)]
        assert server.requests == []
    assert set(re.findall(r'<a href="(\w+)', view.chunks[0].toHtml())) == {"http"}
    for address in (secret.as_uri(), str(secret), "https://example.org/"):
        view.chunks[0].anchorClicked.emit(QUrl(address))
    assert opened == [QUrl("https://example.org/")]


@given(
    st.lists(
        st.sampled_from([*"<>\"'&[]()!`$\\\n|*_", "img src=x", "http://a", "file:/a", "$$", "---"]), max_size=25
    ).map("".join)
)
def test_rendered_markdown_holds_only_our_own_tags(text):
    tags = re.findall(r"<(\w+)([^>]*)>", markdown.to_html(text, lambda source, apart: None))
    for name, attributes in tags:
        assert name not in ("img", "style", "link", "body")
        assert re.fullmatch(r'( (href="http|title="|align="|cell\w+="|class="|start=")[^"]*")*( /)?', attributes)


@pytest.mark.parametrize(
    "piece",
    ["Paragraph w{}.\n\n", "- item w{}\n", "w{} ", "w{}", "| w{} | b |\n"],
    ids=["paragraphs", "list", "line", "word", "table"],
)
async def test_a_long_text_grows_at_its_end_only_and_loses_nothing(host, piece):
    text = "| a | b |\n|-|-|\n" * piece.startswith("|") + "".join(piece.format(number) for number in range(5000))
    view = host.add(TextView(text[:12_000]))
    revision = view.chunks[0].document().revision()
    for end in range(15_000, len(text) + 3000, 3000):
        view.set_text(text[:end])
    assert view.chunks[0].document().revision() == revision
    whole = "".join(chunk.toPlainText() for chunk in view.chunks)
    assert re.findall(r"w(\d+)", whole) == [str(number) for number in range(5000)]
    assert "|" not in whole


async def test_reasoning_is_folded_and_code_is_coloured_and_copied(host):
    view = host.add(PartsView(host.stage, (Reasoning("Let me see."), Text("So:"), Code("def f():", "python"))))
    reasoning, _, code = view.views
    assert reasoning.prose is None
    button(reasoning, "Reasoning").click()
    assert shown(reasoning.prose) == "Let me see."
    await until(lambda: len(code.editor.document().firstBlock().textFormats()) > 1)
    assert (
        len({run.format.foreground().color().name() for run in code.editor.document().firstBlock().textFormats()}) > 1
    )

    view.set_parts((Reasoning("Let me see."), Text("So:"), Code("def f():\n\treturn '<b>'", "python")))
    assert view.views[2] is code
    assert code.editor.toPlainText() == "def f():\n\treturn '<b>'"
    button(code, "Copy").click()
    await until(lambda: QGuiApplication.clipboard().text() == "def f():\n\treturn '<b>'")


async def test_colours_stay_on_their_words_after_emoji_and_crlf(host):
    (card,) = host.add(PartsView(host.stage, (Code("x = '😀😀'\r\n\r\nreturn x", "python"),))).views
    runs = await until(lambda: (runs := card.editor.document().lastBlock().textFormats())[1:] and runs)
    assert (runs[0].start, runs[0].length) == (0, len("return"))


async def test_a_message_of_many_parts_arrives_whole_and_in_order_and_can_be_cut(host):
    parts = tuple(Code(f"n = {n}", "python") if n % 2 else Text(f"Step {n}") for n in range(50))
    view = host.add(PartsView(host.stage, parts))
    assert len(view.views) < len(parts)
    for wanted in (parts, parts[:16], (*parts[:5], Reasoning("Other"), *parts[:20])):
        view.set_parts(wanted)
        await until(lambda wanted=wanted: tuple(each.part for each in view.views) == wanted)
        await until(lambda: all(each.isVisible() for each in view.views))
        await until(lambda: all(a < b for a, b in pairwise(each.mapTo(view, QPoint()).y() for each in view.views)))
        assert len([each for each in view.findChildren(CodeCard) if each.isVisible()]) == sum(
            isinstance(part, Code) for part in wanted
        )
