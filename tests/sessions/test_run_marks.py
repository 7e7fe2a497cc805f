"""Naming, hiding and removing runs."""

from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay import exchange
from anyplay_sessions.dialogue import IMPORTED, REFERENCES, Record, Run, Sampling, Score, Setup, Status, Vote, now
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.export import export
from anyplay_sessions.naming import citable_name, default_names
from anyplay_sessions.parts import Text
from anyplay_sessions.store import upkeep
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.run_marks import chosen_runs, find_run, remove_run, rename_run, run_names, set_hidden
from support.driving import run, run_json
from support.results import add_reply, dialogue, report_of

ONE, TWO = Run("zeta"), Run("alpha")
COMMIT = "0123456789abcdef0123456789abcdef01234567"


@pytest.mark.parametrize(
    ("runs", "names"),
    [
        ([Run("hf:org/Net-7B", COMMIT, seed=3)], ["Net-7B"]),
        ([Run("openai:https://me:pw@box:8000/key/v1?k=1#org/Net")], ["Net"]),
        ([Run("imug:http://me:pw@box:8000/key/infer")], ["box:8000"]),
        ([Run(f"hf:/home/me/hub/models--org--Net/snapshots/{COMMIT}/")], ["Net"]),
        (
            [Run("m", seed=1, sampling=Sampling(0.5)), Run("m", seed=2, sampling=Sampling(0.5))],
            ["m (seed 1)", "m (seed 2)"],
        ),
        ([Run("m"), Run("m", sampling=Sampling(0.5))], ["m", "m (temperature 0.5)"]),
        ([Run("m", COMMIT), Run("m", COMMIT[::-1])], ["m (revision #1)", "m (revision #2)"]),
        ([Run("m"), Run("m", IMPORTED)], ["m", "m (imported)"]),
        ([Run("hf:a/m", COMMIT), Run("hf:b/m", COMMIT[::-1])], ["m (a)", "m (b)"]),
        ([Run("openai:http://a/v1#m"), Run("openai:http://b/v1#m")], ["m (at a)", "m (at b)"]),
        ([Run("hf:/home/me/m"), Run("hf:/home/you/m")], ["m (copy #1)", "m (copy #2)"]),
        (
            [Run("m", options={"api_key": "x"}), Run("m", options={"api_key": "y"})],
            ["m (api key #1)", "m (api key #2)"],
        ),
        ([Run("m", options={"bits": 4}), Run("m", options={"bits": 8})], ["m (bits 4)", "m (bits 8)"]),
        ([Run("m", strategy="cot", history=REFERENCES)], ["m (cot, history: references)"]),
        ([ONE, Run("m", history=ONE.id)], ["zeta", "m (history: zeta)"]),
    ],
)
def test_a_default_name_is_short_and_tells_twins_apart(runs, names):
    assert list(default_names(runs, {}).values()) == names


@given(st.lists(st.builds(Run, st.text("mM:/#\\ -", max_size=6), seed=st.none() | st.integers(0, 1)), max_size=6))
def test_no_two_runs_have_one_name(runs):
    names = default_names(runs, {})
    assert len({name.casefold() for name in names.values()}) == len({run.id for run in runs})


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("hf:org/Net", "org/Net"),
        ("hf:/me/Net", "Net from local files"),
        ("hf:~/Net", "Net from local files"),
        ("hf:C:\\Users\\me\\Net", "Net from local files"),
        ("openai:https://box/key/v1#org/Net", "org/Net on a server"),
        ("openai:https://box/v1#/home/me/Net", "Net on a server"),
        ("imug:https://box/key/infer", "a model on a server"),
    ],
)
def test_a_name_for_a_paper_has_no_address_or_path(model, name):
    assert citable_name(model) == name


def test_runs_keep_the_order_in_which_they_first_played(library):
    dialogue(library, {"zeta": "+"})
    dialogue(library, {"alpha": "+", "zeta": "+"})
    assert list(run_names(library).values()) == ["zeta", "alpha"]


def test_a_run_is_renamed_and_gets_its_default_back(library):
    dialogue(library, {"zeta": "+"})
    rename_run(library, ONE.id, "  Our\nmodel ")
    assert run_names(library) == {ONE.id: "Our model"}
    assert find_run(library, "our model") == ONE.id
    rename_run(library, ONE.id, "")
    assert run_names(library) == {ONE.id: "zeta"}


@pytest.mark.parametrize("name", ["Alpha", TWO.id, "x" * 61, "a\x1b[0m", "a\u202eb"])
def test_a_name_that_would_mislead_is_refused(library, name):
    dialogue(library, {"zeta": "+", "alpha": "+"})
    with pytest.raises(BadInput, match="Choose"):
        rename_run(library, ONE.id, name)


def test_a_model_with_several_runs_must_be_named_more_closely(library):
    (turn,) = dialogue(library, {"m": "+"})
    add_reply(library, turn.prompt.id, Run("m", seed=1), "B")
    rename_run(library, Run("m").id, "plain")
    with pytest.raises(BadInput, match=r"“plain” or “m \(seed 1\)”"):
        chosen_runs(library, ["m"])


def test_a_hidden_run_is_in_a_report_only_if_named(library):
    (turn,) = dialogue(library, {"zeta": "+", "alpha": "-"})
    library.save_vote(Vote(turn.prompt.id, *(reply.id for reply in turn.replies), "a", True, now()))
    set_hidden(library, TWO.id, True)
    report = report_of(library)
    assert [row.verdicts for row in report.grid] == [{ONE.id: "pass"}]
    assert report.runs[0].rating is None
    assert list(report_of(library, "alpha").names) == [TWO.id]


def interleaved(library):
    """Two runs whose records build on each other, as each is given much the same."""
    key, prompt, replies, given = library.create_session("Title", Setup()).id, None, [], ""
    for number in range(3):
        prompt = library.add_prompt(key, prompt, (Text("Which?"),), "auto").id
        given += f"A line that is long enough to be copied, in turn {number}.\n"
        for each, text in ((TWO, "quokka"), (ONE, "B")):
            saw = tuple(reply.id for reply in replies if reply.run == each)
            replies.append(add_reply(library, prompt, each, text, record=Record(saw, given=given + text, raw=text)))
            library.add_scores(replies[-1].id, [Score("gq", 1, "test", explanation=f"It says {text}.")])
        library.save_vote(Vote(prompt, replies[-1].id, replies[-2].id, "a", False, now()))
    assert library.records.stored(replies[1].id).base == replies[0].id
    return {reply.id: library.record(reply.id) for reply in replies if reply.run == ONE}


def written_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("kind", exchange.FORMATS)
def test_a_hidden_run_is_in_no_export(library, tmp_path, kind):
    interleaved(library)
    set_hidden(library, TWO.id, True)
    report = export(library, [], exchange.FORMATS[kind], tmp_path / "out")
    assert b"quokka" not in written_bytes(tmp_path / "out")
    assert b"alpha" not in written_bytes(tmp_path / "out")
    assert "Left out 1 hidden run" in report.notes[-1]


def test_a_hidden_run_is_exported_if_named(library, tmp_path):
    interleaved(library)
    set_hidden(library, TWO.id, True)
    export(library, [], exchange.FORMATS["csv"], tmp_path / "out", run_ids=["alpha"])
    assert b"quokka" in written_bytes(tmp_path / "out")
    assert b"zeta" not in written_bytes(tmp_path / "out")


def test_an_export_of_one_run_keeps_its_records_whole(library, tmp_path):
    records = interleaved(library)
    export(library, [], exchange.FORMATS["anyplay"], tmp_path / "out", run_ids=[ONE.id])
    with closing(Library(tmp_path / "other")) as other:
        assert not exchange.import_path(other, tmp_path / "out").problems
        assert {key: other.record(key) for key in records} == records


def test_removing_wipes_the_text_and_keeps_other_records_whole(library):
    records = interleaved(library)
    assert remove_run(library, TWO.id) == 3
    assert {key: library.record(key) for key in records} == records
    assert b"quokka" not in written_bytes(library.folder)
    assert list(run_names(library)) == [ONE.id]
    assert library.votes() == []
    assert upkeep.verify(library).problems == []


def test_a_removed_run_comes_back_from_an_export(library, tmp_path):
    records = interleaved(library)
    export(library, [], exchange.FORMATS["anyplay"], tmp_path / "out")
    remove_run(library, TWO.id)
    assert exchange.import_path(library, tmp_path / "out").new_replies == 3
    assert {key: library.record(key) for key in records} == records
    assert upkeep.verify(library).problems == []


@pytest.mark.parametrize("is_fixed", [True, False])
def test_a_run_in_the_history_of_another_goes_only_with_it(library, tmp_path, is_fixed):
    first, second = dialogue(library, {"zeta": "++"})
    follower = Run("m", history=ONE.id) if is_fixed else Run("m")
    add_reply(library, second.prompt.id, follower, "B", record=Record((first.replies[0].id,)))
    with pytest.raises(BadInput, match="in the history of “m"):
        remove_run(library, ONE.id)
    assert len(run_names(library)) == 2
    report = export(library, [], exchange.FORMATS["unim"], tmp_path / "out", run_ids=[follower.id])
    assert "by a run that was left out" in "".join(report.lines())
    assert remove_run(library, ONE.id, follower.id) == 3


def test_a_run_that_is_playing_is_not_removed(library):
    (turn,) = dialogue(library, {"zeta": "+"})
    add_reply(library, turn.prompt.id, TWO, "", Status.RUNNING)
    with pytest.raises(BadInput, match="Stop it first"):
        remove_run(library, TWO.id)


@pytest.mark.slow
def test_the_runs_command(library, tmp_path):
    dialogue(library, {"zeta": "++", "alpha": "+-"})
    named = {"id": ONE.id, "name": "Ours", "model": "zeta", "replies": 2, "hidden": True}
    assert run_json("runs", "zeta", "--name", "Ours", "--hide") == [named]
    assert list(run_json("report", "--run", "Ours")["names"].values()) == ["Ours"]
    assert run_json("export", "--run", "Ours", "--format", "csv", "--out", tmp_path / "out")["exported"] == 2
    assert "Say which run" in run("runs", "--remove", status=2).stderr
    assert run_json("runs", "alpha", "--remove") == {"removed": [TWO.id], "replies": 2}
    assert "hidden" in run("runs").stdout
