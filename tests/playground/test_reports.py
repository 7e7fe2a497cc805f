"""Pass rates, the sentence on who leads, and what goes into a paper."""

import csv
import io
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from anyplay import exchange
from anyplay.reports.leaderboard import build_report
from anyplay.reports.summary import lead_sentence, methods_paragraph
from anyplay.reports.table_formats import TextTable, formatted, latex_text
from anyplay.reports.tables import named_tables
from anyplay_sessions.dialogue import Run, Sampling, Score, Vote, now
from anyplay_sessions.formats.export import export
from anyplay_sessions.store.run_marks import rename_run
from support.driving import run, run_json
from support.results import add_reply, dialogue, records_of, report_of

AWKWARD = [
    "a_b & 100% #1 $x^2$ {y} ~z",
    "[bracket] first",
    "*star first",
    "(trim) first",
    r"\input{missing} \\ ^^5c",
    '<b>|"q"| `t` --dash !` ?`',
    "Müller’s “é” ß ı ǖ – 通义 🙂 τ",
    "=1+1",
]


def test_cannot_tell_lowers_coverage_and_failures_stand_beside_the_mean(library):
    dialogue(library, {"m": "+++-?xu"})
    row = records_of(named_tables(report_of(library))["leaderboard"])["m"]
    assert list(row.items())[:7] == [
        ("Run", "m"),
        ("Pass rate", "75.0"),
        ("Failures as 0", "50.0"),
        ("Decided", "4/7"),
        ("Cannot tell", "1"),
        ("Failed", "1"),
        ("Unsupported", "1"),
    ]


def test_a_pass_rate_is_rounded_once(library):
    dialogue(library, {"m": "+" * 15 + "-" * 4})
    assert records_of(named_tables(report_of(library))["pass-rates"])["m"]["Pass rate"] == "78.9"


def test_pass_rates_are_broken_down(library):
    dialogue(library, {"m": "+-"}, imug_domain="Botany")
    dialogue(library, {"m": "++"}, unim_domain="law")
    (passes,) = report_of(library).passes.values()
    assert {key: rate.mean for key, rate in passes.by_turn.items()} == {"1": 1, "2": 0.5}
    assert {key: rate.mean for key, rate in passes.by_domain.items()} == {"Botany": 0.5, "law": 1}
    assert {key: rate.mean for key, rate in passes.by_modality.items()} == {"text": 0.75}


def test_a_model_that_crashes_on_hard_turns_does_not_lead(library):
    dialogue(library, {"crasher": "++xx", "steady": "+++-"})
    report = report_of(library)
    assert lead_sentence(report) == (
        "steady leads: it passed 3 of 4 shared turns, against 2 for crasher. "
        "With only 1 dialogue, that could be chance."
    )
    assert [row[0] for row in named_tables(report)["leaderboard"].rows] == ["steady", "crasher"]


def test_a_model_does_not_lead_by_playing_only_easy_turns(library):
    dialogue(library, {"picky": "++-...", "steady": "+++---", "apart": "......"})
    dialogue(library, {"apart": "+"})
    sentence = lead_sentence(report_of(library))
    assert sentence.startswith("steady leads: it passed 3 of 3 shared turns, against 2 for picky.")
    assert sentence.endswith("steady shares no verdict with apart.")


@pytest.mark.parametrize(
    ("wins", "losses", "ending"),
    [
        (9, 1, "That is unlikely to be chance (p = 0.021 over 10 dialogues)."),
        (8, 2, "That could be chance (p = 0.109 over 10 dialogues)."),
        (5, 5, "a and b are level: each passed 10 of 20 shared turns."),
    ],
)
def test_the_lead_is_tested_over_dialogues_and_not_turns(library, wins, losses, ending):
    for a, b in [("++", "--")] * wins + [("--", "++")] * losses:
        dialogue(library, {"a": a, "b": b})
    assert lead_sentence(report_of(library)).endswith(ending)


def test_an_interval_needs_ten_sessions_and_never_claims_certainty(library):
    for _ in range(9):
        dialogue(library, {"a": "++", "b": "+-"})
    report = report_of(library)
    assert report.passes[Run("a").id].overall.interval is None
    assert report.pairs[0].difference.interval is None
    dialogue(library, {"a": "++", "b": "+-"})
    report = report_of(library)
    assert report.passes[Run("a").id].overall.interval == pytest.approx([0.66, 1], abs=0.01)
    assert report.runs[0].metrics[0].interval == pytest.approx([0.69, 1], abs=0.01)


def test_the_grid_keeps_its_columns_and_tells_a_crash_from_a_fail(library):
    first, _ = dialogue(library, {"z": "-x", "a": "+?"}, "Apples")
    report = report_of(library)
    assert report.grid[0].session == first.prompt.session_id
    assert formatted(named_tables(report)["grid"], "csv") == (
        "Dialogue,Turn,z,a\nApples,1,Fail,Pass\nApples,2,No reply (failed),Cannot tell\n"
    )


def test_the_benchmarks_tables_have_one_row_a_model(library):
    first, _ = dialogue(library, {"a": "+x", "b": "+-"}, imug_domain="Botany")
    library.add_scores(first.replies[0].id, [Score("hc", 0.5, "test", judge="j"), Score("sh", 1, "test", judge="j")])
    tables = named_tables(build_report(library, library.session_ids(), "j"))
    imug = records_of(tables["imug"])
    assert {name: row["All"] for name, row in imug.items()} == {"a": "100.0", "b": "50.0"}
    assert imug["a"]["All, failures as 0"] == "50.0"
    assert imug["b"]["Temporal Causal"] == "50.0"
    assert records_of(tables["unim"])["a"]["ICS abs"] == "60.0"
    assert "30.0 with 1 failed as 0" in tables["unim"].note


def test_nothing_for_a_paper_holds_a_key_an_address_or_a_path(library):
    server = "openai:https://me:SECRET@box.internal/SECRET/v1?key=SECRET#org/Net"
    runs = [
        Run(server, options={"api_key": "SECRET", "extra": {"token": "SECRET"}}, sampling=Sampling(0.2), seed=7),
        Run("hf:org/Other", "0123456789abcdef0123456789abcdef01234567", {"lora": "/home/SECRET/tuned"}),
        Run("unima", f"smollm hf:/home/SECRET dir/my models/Seer {server} piper:voice"),
    ]
    (turn,) = dialogue(library, {"unplayed": "."})
    for each in runs:
        library.add_scores(
            add_reply(library, turn.prompt.id, each, "B").id,
            [Score("gq", 1, "test", judge=server, method=f"by {server}")],
        )
    report = report_of(library)
    paragraph = methods_paragraph(report)
    everything = paragraph + "".join(formatted(table, "markdown") for table in named_tables(report).values())
    assert "SECRET" not in everything
    assert "box.internal" not in everything
    assert "3 runs on 1 turn of 1 dialogue" in paragraph
    assert "org/Net on a server (revision not recorded, temperature 0.2, seed 7)" in paragraph
    assert "org/Other (revision 0123456789ab, lora tuned, seed 1)" in paragraph
    assert "made of smollm, Seer from local files, org/Net on a server and voice" in paragraph
    assert "judged by org/Net on a server" in paragraph


@pytest.mark.parametrize("kind", ["csv", "tsv"])
def test_a_spreadsheet_gets_numbers_but_no_formula(kind):
    table = TextTable("", ["@a"], [["=1+1"], ["\t+x"], ["-2.5"], ["-"], ['a,"b"\nc']])
    rows = csv.reader(io.StringIO(formatted(table, kind)), delimiter="," if kind == "csv" else "\t")
    assert [cell for (cell,) in rows] == ["'@a", "'=1+1", "'+x", "-2.5", "", 'a,"b" c']


@given(st.text("ab\\|*_`[]<>&#!()~$;", min_size=1))
def test_markdown_shows_a_cell_as_it_is(text):
    tokens = MarkdownIt("commonmark").enable("table").parse(formatted(TextTable("", ["a"], [[text]]), "markdown"))
    _, cell = (token.children for token in tokens if token.type == "inline")
    assert [(piece.type, piece.content) for piece in cell] == [("text", text)]


@given(st.text())
def test_latex_is_one_line_of_plain_ascii(text):
    assert latex_text(text).isascii()
    assert latex_text(text).isprintable()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX with booktabs")
def test_every_table_compiles_with_awkward_names(library, tmp_path):
    for number, name in enumerate(AWKWARD):
        dialogue(library, {f"m{number}": "+-x", "other": "+?u"}, name, imug_domain="A_b & c")
        rename_run(library, Run(f"m{number}").id, name)
    body = "\n".join(formatted(table, "latex") for table in named_tables(report_of(library)).values())
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{body}\\end{{document}}\n")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60)
    assert done.returncode == 0, (tmp_path / "paper.log").read_text(errors="replace")[-1500:]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.text, self.tags, self.ids, self.links = "", set(), set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids.add(dict(attributes).get("id"))
        self.links += [value for name, value in attributes if name == "href"]

    def handle_data(self, data):
        self.text += data.replace("\xa0", " ")


def test_the_web_page_opens_with_the_results_and_holds_votes_and_reasons(library, tmp_path):
    (turn,) = dialogue(library, {"a": "+", "b": "-"}, "<script>")
    rename_run(library, Run("a").id, "<marquee>")
    library.save_vote(Vote(turn.prompt.id, *(reply.id for reply in turn.replies), "a", True, now()))
    library.add_scores(turn.replies[1].id, [Score("hc", 0.5, "test", explanation="It <rambles>.")])
    export(library, [], exchange.FORMATS["html"], tmp_path / "out")
    page = Page((tmp_path / "out" / "index.html").read_text())
    assert page.text.index("<marquee> leads") < page.text.index("✗ Fail") < page.text.index("Which?")
    assert "Blind vote: <marquee> over b." in page.text
    assert "It <rambles>." in page.text
    assert not page.tags & {"script", "marquee", "rambles"}
    assert page.links[0].removeprefix("#") in page.ids


@pytest.mark.slow
def test_the_report_command_gives_the_grid_a_table_or_the_methods(library):
    (turn,) = dialogue(library, {"a": "+", "b": "x"})
    verdicts = {Run("a").id: "pass", Run("b").id: None}
    assert run_json("report")["grid"] == [{"session": turn.prompt.session_id, "turn": 1, "verdicts": verdicts}]
    assert "a & 100.0 & 100.0 & 1/1" in run("report", "--table", "leaderboard", "--format", "latex").stdout
    assert run("report", "--methods").stdout.startswith("We evaluated 2 runs")
    assert "Use leaderboard" in run("report", "--table", "best", status=2).stderr
    assert "--table" in run("report", "--format", "csv", status=2).stderr
