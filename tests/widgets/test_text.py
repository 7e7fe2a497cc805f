import asyncio
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QGuiApplication, QTextCursor

from anyplay_sessions.parts import Code, Reasoning, Text
from anyplay_sessions.splitting import split_code
from anyplay_widgets.text import markdown
from anyplay_widgets.text.view import TextView
from anyplay_widgets.transcript.parts_view import PartsView
from anyplay_widgets.viewers.code import CodeCard
from support import samples
from support.driving import until
from support.qt import button, to_pillow, words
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
        "42.",
        "1969. That was the year.",
        "3. Bronze\n2. Silver\n2. Silver too",
        "007) Bond",
        ">",
        "π*r*h, a*b + c*d, x**2 + y**2 and f(*args, **kwargs)",
        "$HOME/$USER and ${A}_${B}",
        "Dinner is $$ to $$$, or from $ 5 to $ 9",
        "Price ($) and cost ($)",
        "价格是$5，另一个是$10",
        '![A red fox](https://example.org/fox.png "At dusk")',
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


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (r"\[ x^2 \] is the area.", "□ is the area."),
        ("$$x^2$$ is the area.", "□ is the area."),
        ("So:\n\\[\na\n=\nb\n\\]\nDone.", "So:\n□\nDone."),
        ("So:\n$$\na\n- b\n+ c\n$$\nDone.", "So:\n□\nDone."),
        ("So \\[\na\n=\nb\n\\] holds.", "So □ holds."),
        ("1. Sum:\n   \\[\n   a\n   =\n   b\n   \\]\n2. Done", "1. Sum:\n□\n2. Done"),
        ("- Sum:\n$$\na\n=\nb\n$$", "• Sum:\n□"),
        ("- $$a = b$$", "• □"),
        ("> $$\n> a\n> =\n> b\n> $$", "□"),
        ("$$\na\n\n= b\n$$", "□"),
        ("\\begin{align}\na &= b \\label{one} \\\\[2pt]\n- c &= d \\tag{2}\n\\end{align}", "□"),
        ("Let $ x $ be $ a + b $, the $n$th", "Let □ be □, the □th"),
        ("Pay $5 for $x$ and $6 for ($y$)", "Pay $5 for □ and $6 for (□)"),
        ("设$x$为$2y$。", "设□为□。"),
        (r"$\text{R\&D, 5\%}$ or $50% + x$", "□ or □"),
        (r"As \[1\] and \(the other one\) say", "As [1] and (the other one) say"),
        ('[Anyplay](https://example.org "The title")', "Anyplay (The title)"),
        ("[](https://example.org)", "https://example.org"),
        ("```python title=a.py\nx\n```", "python title=a.py\nx"),
    ],
)
async def test_formulas_and_the_words_around_them(host, text, wanted):
    assert shown(host.add(TextView(text))) == wanted.replace("□", FORMULA)


@pytest.mark.parametrize(
    "text",
    [
        r"See $\frac{1}{$ here",
        r"\(\ce{H2O}\)",
        r"$\href{target}{x}$",
        r"$\newcommand{\unused}{abc} x$",
        "\\begin{tikzcd}\nA \\\\ B\n\\end{tikzcd}",
    ],
)
async def test_a_formula_that_cannot_be_set_whole_is_shown_as_written(host, text):
    assert shown(host.add(TextView(text))) == text


@pytest.mark.parametrize(("one", "other"), [("面积", "速度"), ("ابت", "سشص"), ("कख", "गघ")])
@pytest.mark.parametrize("form", [r"$\text{{{}}}$", "$x_{{{}}}$"])
async def test_other_scripts_in_a_formula_are_not_boxes(host, form, one, other):
    """Boxes would look the same for any two words of one length."""
    (chunk,) = host.add(TextView(f"{form.format(one)} {form.format(other)}")).chunks
    assert chunk.toPlainText() == f"{FORMULA} {FORMULA}"
    assert chunk.loadResource(2, QUrl("formula:0")) != chunk.loadResource(2, QUrl("formula:1"))


@pytest.mark.parametrize(
    ("text", "bold"),
    [
        ("**注意：**正文", "注意："),
        ("这是**“重点”**内容", "“重点”"),
        ("**결과(예)**는", "결과(예)"),
        ("**Note:**so", "Note:"),
    ],
)
async def test_bold_needs_no_space_beside_it(host, text, bold):
    (chunk,) = host.add(TextView(text)).chunks
    runs = chunk.document().firstBlock().textFormats()
    assert [chunk.toPlainText()[run.start :][: run.length] for run in runs if run.format.font().bold()] == [bold]


async def test_a_long_number_of_an_item_is_not_clipped(host):
    (chunk,) = host.add(TextView("123456789. A big one")).chunks
    assert chunk.cursorRect(QTextCursor(chunk.document())).left() >= 0


async def test_arabic_runs_from_the_right_though_it_opens_with_a_latin_word(host):
    (chunk,) = host.add(TextView("Python هي لغة برمجة\n\nThe word سلام means peace")).chunks
    assert chunk.document().firstBlock().textDirection() == Qt.LayoutDirection.RightToLeft
    assert chunk.document().lastBlock().textDirection() == Qt.LayoutDirection.LeftToRight


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| `a|b` | last |", ["a|b", "last"]),
        (r"| `a\|b` | c\|d |", ["a|b", "c|d"]),
        ("| $|x|$ | last |", [FORMULA, "last"]),
        (r"| \(P(A|B)\) | last |", [FORMULA, "last"]),
        ("| $5 | 6$ |", ["$5", "6$"]),
        ("| one | two | three |", ["one", "two | three"]),
        ("| one |", ["one", ""]),
        ("| one<br>two | <br> |", ["one\u2028two", "<br>"]),
    ],
)
async def test_a_row_keeps_every_cell(host, row, cells):
    (chunk,) = host.add(TextView(f"| a | b |\n|---|---|\n{row}")).chunks
    (table,) = chunk.document().rootFrame().childFrames()
    assert [table.cellAt(1, column).firstCursorPosition().block().text() for column in range(table.columns())] == cells


async def test_a_list_goes_on_after_its_code_and_the_fence_keeps_its_words(host):
    parts = split_code("1. Run:\n    ```sh as root\n    ls\n    ```\n    Then **wait**.\n2. Done")
    _, card, rest = host.add(PartsView(host.context, tuple(parts))).views
    assert "sh as root" in words(card)
    assert shown(rest) == "Then wait.\n2. Done"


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
    tags = re.findall(r"<(\w+)([^>]*)>", markdown.to_html(text, lambda formula: None, len))
    for name, attributes in tags:
        assert name not in ("img", "style", "link", "body")
        assert re.fullmatch(r'( (href="http|align="|cell\w+="|class="|dir="|style="margin)[^"]*")*( /)?', attributes)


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
    view = host.add(PartsView(host.context, (Reasoning("Let me see."), Text("So:"), Code("def f():", "python"))))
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
    (card,) = host.add(PartsView(host.context, (Code("x = '😀😀'\r\n\r\nreturn x", "python"),))).views
    runs = await until(lambda: (runs := card.editor.document().lastBlock().textFormats())[1:] and runs)
    assert (runs[0].start, runs[0].length) == (0, len("return"))


async def test_a_message_of_many_parts_arrives_whole_and_in_order_and_can_be_cut(host):
    parts = tuple(Code(f"n = {n}", "python") if n % 2 else Text(f"Step {n}") for n in range(50))
    view = host.add(PartsView(host.context, parts))
    assert len(view.views) < len(parts)
    for wanted in (parts, parts[:16], (*parts[:5], Reasoning("Other"), *parts[:20])):
        view.set_parts(wanted)
        await until(lambda wanted=wanted: tuple(each.part for each in view.views) == wanted)
        await until(lambda: all(each.isVisible() for each in view.views))
        await until(lambda: all(a < b for a, b in pairwise(each.mapTo(view, QPoint()).y() for each in view.views)))
        assert len([each for each in view.findChildren(CodeCard) if each.isVisible()]) == sum(
            isinstance(part, Code) for part in wanted
        )
