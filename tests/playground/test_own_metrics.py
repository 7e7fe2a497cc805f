"""Metrics from other packages, among them the example of docs/metrics.md, installed as the page says."""

import re
import subprocess
import sys

import pytest
from msgspec.structs import replace

from anyplay_sessions.dialogue import Draft, Expectation
from anyplay_sessions.errors import BadInput
from anyplay_sessions.metrics import all_metrics
from anyplay_sessions.parts import Text
from support.driving import play, report_json, until
from support.qt import button, words
from support.servers import chatting, serving


@pytest.fixture
def site(tmp_path, monkeypatch):
    (folder := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(folder)
    yield folder
    all_metrics.cache_clear()
    sys.modules.pop("own", None)


def register(site, body):
    (site / "own.py").write_text(f"from anyplay_sessions.metrics import Metric\nclass Own(Metric):\n{body}")
    (info := site / "own-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: own\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[anyplay.metrics]\nown = own:Own\n")
    all_metrics.cache_clear()


@pytest.mark.slow
async def test_the_documented_metric_is_on_the_card_in_search_and_in_the_report(request, site, tmp_path, open_window):
    code, project = re.findall(
        r"```\w+\n(.*?)```", (request.config.rootpath / "docs/metrics.md").read_text(), re.DOTALL
    )
    assert len((code + project).splitlines()) < 30
    (source := tmp_path / "source").mkdir()
    (source / "brevity.py").write_text(code)
    (source / "pyproject.toml").write_text(project)
    install = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target", site, source]
    subprocess.run(install, check=True, capture_output=True)
    all_metrics.cache_clear()

    window = open_window()
    library = window.engine.library
    draft = Draft((Text("say It is surely Paris"),), Expectation(reference=(Text("Paris"),)))
    window.pane.open_session(window.engine.send(None, draft, window.pane.setup()).prompt.session_id)
    await until(lambda: "Cannot tell" in words(window.pane.transcript))
    button(window.pane.transcript, "Show or hide the scores").click()
    await until(lambda: "Brevity\n25" in words(window.pane.transcript))
    assert library.sessions("brevity<0.5")
    assert not library.sessions("brevity>0.5")
    (run,) = report_json(library, library.session_ids(), "none")["runs"]
    assert [(row["mean"], row["total"]) for row in run["metrics"] if row["metric"] == "brevity"] == [(0.25, 1)]


async def test_a_judged_metric_brings_its_own_rubric(site, engine):
    register(
        site,
        """
    name, rubrics = "polite", {"polite": "Rate its manners."}
    async def judge(self, case, judge):
        return await judge.rate("polite", {"response": await judge.captioned(case.parts)})
""",
    )
    with serving(chatting(lambda system, asked: {"score": 2 if "manners" in system else 5})) as server:
        engine.configure(replace(engine.config, judge=f"openai:{server.url}#j"))
        reply = await play(engine, "say Go away")
        await engine.scorer.wait()
    assert engine.library.turn(reply.prompt_id).scores[reply.id]["polite"].value == 0.25


async def test_a_metric_that_raises_costs_only_its_own_score(site, engine):
    register(site, "    name = 'buggy'\n    def compute(self, turn, reply): return 1 / 0")
    reply = await play(engine, "say B", expectation=Expectation(answer="B"))
    scores = engine.library.turn(reply.prompt_id).scores[reply.id]
    assert scores["mcq"].value == 1
    assert "ZeroDivisionError" in scores["buggy"].why_none


def test_a_metric_cannot_take_anothers_name(site):
    register(site, "    name = 'sc'")
    with pytest.raises(BadInput, match="is taken"):
        all_metrics()
