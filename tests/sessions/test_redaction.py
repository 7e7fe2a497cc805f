"""No export holds a key or the library's path, even of a library that stored them."""

import csv
import json
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from anyplay.exchange import FORMATS, import_path
from anyplay_sessions.dialogue import (
    Expectation,
    Origin,
    Record,
    Reply,
    Run,
    Score,
    Setup,
    Status,
    TraceStep,
    new_id,
    now,
)
from anyplay_sessions.formats.export import export
from anyplay_sessions.formats.redaction import hide_urls
from anyplay_sessions.parts import Text
from anyplay_sessions.store import upkeep
from anyplay_sessions.store.bundles import bundle_of
from anyplay_sessions.store.library import Library
from support.driving import lines_of, write_lines

WORDS = "See https://example.org/docs/page?id=7 and /srv/notes, sk-abcdefghijklmnop1234."
SERVERS = [f"openai:https://ann:PRIVATEpw@lab.test/PRIVATE{n}/v1?key=PRIVATEq#big" for n in (1, 2)]
JUDGE = "openai:https://judge.test/PRIVATEjudge/v1#j"


@pytest.fixture
def key(library, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "PRIVATE-in-the-environment")
    key = library.create_session("Title", Setup(tuple(SERVERS))).id
    prompt = library.add_prompt(key, None, (Text(WORDS),), "auto").id
    library.set_expectation(prompt, Expectation({}, (Text("B"),), "B", reference_from=Origin(SERVERS[0])))
    runs = [Run(name, options={"api_key_env": "LAB_KEY"}) for name in SERVERS]
    runs += [Run("typed", options={"api_key_env": "gsk_PRIVATEtyped"}), Run("borrower", history=runs[0].id)]
    moved = f"/Users/PRIVATE/Application Support/anyplay/media/{'a' * 64}.png"
    errors = [
        "Nothing answers at http://spare.test/PRIVATElane/v1/chat/completions (refused).",
        "Cannot POST /PRIVATE1/v1. gsk_PRIVATEtyped holds characters. Wrong key PRIVATE-in-the-environment.",
        f"{'Denied. ' * 120}Your key is PRIVATEcut….",
        f"Wrong key sk-PRIVATE-unknown-here. The file {library.folder}/config.toml is missing.",
    ]
    for run, error in zip(runs, errors, strict=True):
        for status in (Status.FAILED, Status.COMPLETE):
            reply = Reply(new_id(), key, prompt, run, "auto", 1, now(), status, (Text(WORDS),), error, (error,))
            record = Record(given=f"{WORDS} [base64 of {library.files.path('b' * 64)}] [base64 of {moved}]", raw=JUDGE)
            library.save_reply(replace(reply, trace=(TraceStep(JUDGE, error),)), record)
            library.add_scores(reply.id, [Score("gq", None, "judged", why_none=error, judge=JUDGE)])
    return key


@pytest.mark.parametrize("kind", FORMATS)
def test_nothing_private_is_in_any_export(library, key, tmp_path, kind):
    report = export(library, [], FORMATS[kind], out := tmp_path / "out")
    files = [f"{path.relative_to(out)} {path.read_text() if path.is_file() else ''}" for path in out.rglob("*")]
    everything = "\n".join([*files, *report.lines()])
    assert "PRIVATE" not in everything
    assert str(library.folder) not in everything


def test_the_words_of_prompts_and_replies_stay(library, key, tmp_path):
    export(library, [], FORMATS["anyplay"], tmp_path / "out")
    (line,) = lines_of(tmp_path / "out/sessions.jsonl")
    reply, record = line["replies"][0]
    assert line["prompts"][0]["parts"][0]["text"] == WORDS
    assert reply["parts"][0]["text"] == WORDS
    assert WORDS in json.dumps(record)
    assert reply["run"]["options"] == {"api_key_env": "LAB_KEY"}


@pytest.mark.parametrize("kind", ["anyplay", "imug", "unim"])
def test_an_export_comes_back_without_a_twin(library, key, tmp_path, kind):
    before, runs = bundle_of(library, key), library.runs()
    export(library, [], FORMATS[kind], tmp_path / "out")
    assert import_path(library, tmp_path / "out").notices == []
    assert bundle_of(library, key) == before
    assert library.runs() == runs


def test_a_deleted_session_comes_back_to_the_runs_that_played_it(library, key, tmp_path):
    export(library, [], FORMATS["anyplay"], tmp_path / "out")
    runs = library.runs()
    library.set_binned([key], True)
    upkeep.empty_bin(library)
    import_path(library, tmp_path / "out")
    assert library.runs_in([key]) == runs


def test_runs_stay_apart_and_linked_in_another_library(library, key, tmp_path):
    export(library, [], FORMATS["anyplay"], tmp_path / "out")
    with closing(Library(tmp_path / "other")) as other:
        import_path(other, tmp_path / "out")
        first, second, _, borrower = other.runs()
        export(other, [], FORMATS["anyplay"], tmp_path / "again")
    assert first.model != second.model
    assert borrower.history == first.id
    assert lines_of(tmp_path / "again/sessions.jsonl") == lines_of(tmp_path / "out/sessions.jsonl")


def test_a_key_is_not_put_into_another_servers_address(library, key, tmp_path):
    export(library, [], FORMATS["anyplay"], tmp_path / "out")
    text = (tmp_path / "out/sessions.jsonl").read_text().replace("lab.test", "other.test")
    library.set_binned([key], True)
    upkeep.empty_bin(library)
    import_path(library, write_lines(tmp_path / "changed.jsonl", [json.loads(text)]))
    assert ["PRIVATE" in run.model for run in library.runs() if "other.test" in run.model] == [False, False]


def test_the_sheet_has_a_row_for_each_server(library, key, tmp_path):
    export(library, [], FORMATS["csv"], tmp_path / "out")
    with (tmp_path / "out/scores.csv").open(encoding="utf-8-sig", newline="") as file:
        assert len({row["model"] for row in csv.DictReader(file)}) == 4


@pytest.mark.parametrize("name", ["openai:http://127.0.0.1:8000/v1#org/model", "imug:http://[::1]:80/infer", "hf:a/b"])
def test_a_name_without_a_private_piece_stays(name):
    assert hide_urls(name) == name


@given(st.lists(st.sampled_from([*"/?#@:.) a", "v1", "http://", "openai:"]), max_size=12).map("".join))
def test_hiding_twice_changes_nothing(text):
    assert hide_urls(hide_urls(text)) == hide_urls(text)


@pytest.mark.parametrize("member", [SERVERS[0], "openai:http://lab.test?key=PRIVATE#m", "imug:http://lab.test/PRIVATE"])
def test_a_member_s_key_in_what_a_composite_was_given_does_not_leave(library, tmp_path, member):
    key = library.create_session("Title", Setup()).id
    prompt = library.add_prompt(key, None, (Text("Hello"),), "auto").id
    reply = Reply(new_id(), key, prompt, Run("team"), "auto", 1, now(), Status.COMPLETE)
    library.save_reply(reply, Record(given=f"To {member}\nHello"))
    export(library, [], FORMATS["anyplay"], tmp_path / "out")
    written = (tmp_path / "out" / "sessions.jsonl").read_text()
    assert "PRIVATE" not in written
    assert "://lab.test" in written
