"""Generated Markdown replies. Each word in them is numbered, so that its loss or a change of order shows."""

import re
from itertools import count

from hypothesis import strategies as st

WORD = re.compile(r"(?:w|词|слово|كلمة)\d+z")
_STEMS = ("w", "词", "слово", "كلمة")
# Each @ becomes a word.
_INLINES = (
    *("@", "@ @.", "**@**", "*@*", "**@：**@", "~~@~~", "__@__", "`@`", "`@|@`", "@*@", "@ | @", "&@;", "\\@"),
    *("[@](https://example.org)", '[@](https://example.org "@")', "[@](@)", "[@][@]", "[^@]", '[]( "@")'),
    *("![@](@)", '![@](https://example.org/@ "@")', "[](https://example.org/@)", "<https://example.org/@>"),
    *("<@>", "<b>@</b>", "<!-- @ -->", '<a href="@">@</a>', "@<br>@", "<?@?>"),
    *("$5 @ $6", "$@ @$", "$|x|$ @", r"\(\text{@}\)", r"$\@{@}$", r"\[ x^2 \] @", "$$x$$ (@)", "$$ @", r"\[ @"),
)
# Each # becomes a line of inlines.
_BLOCKS = (
    *(
        "#",
        "#\n#",
        "%% #",
        "#\n===",
        "#\n---",
        "---",
        "    #",
        "> #\n#",
        "- #\n- #",
        "7. #\n3. #",
        "1969. #",
        "- [ ] #",
    ),
    *("[@]: https://example.org/@ '@'", "[^@]: #", "<div>\n#\n</div>", "<script>\n#", "> " * 45 + "#", "- " * 25 + "#"),
    *("| # | # |\n|-|:-:|\n| # | # |", "| # |\n|-|\n| # | # | # |\n#", "# | #\n-|-|-\n| # |"),
    *("```@ @\n#\n```", "~~~ @\n#\n~~~", "```@ @", "1. ```@\n   #\n   ```\n   #", "````\n```@\n````"),
    *("#\n\\[\nx\n=\n\\text{@}\n\\] #", "$$\n\\text{@}\n\n- y\n$$", "\\begin{itemize}\n\\item @\n\\end{itemize}"),
)
_LINES = st.lists(st.sampled_from(_INLINES), min_size=1, max_size=3).map(" ".join)


@st.composite
def _blocks(draw):
    block = re.sub("#", lambda _: draw(_LINES), draw(st.sampled_from(_BLOCKS))).replace("%", "#")
    first, later = draw(st.sampled_from([("", ""), ("", ""), ("> ", "> "), ("- ", "  "), ("12. ", "    ")]))
    return first + block.replace("\n", "\n" + later) + draw(st.sampled_from(["\n", "\n\n"]))


@st.composite
def replies(draw):
    numbers, stem = count(), draw(st.sampled_from(_STEMS))
    text = "".join(draw(st.lists(_blocks(), min_size=1, max_size=8)))
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
    return re.sub("@", lambda _: f"{stem}{next(numbers)}z", text)
