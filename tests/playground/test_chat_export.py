"""Chat logs, preference pairs and other harnesses' files go out, and come back."""

import ast
import base64
import json
import os
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay.exchange import FORMATS, import_path
from anyplay_sessions.dialogue import DYNAMIC, Expectation, Status
from anyplay_sessions.formats import chat_formats, chat_writer
from anyplay_sessions.formats.export import export
from anyplay_sessions.formats.vlmevalkit import split_options
from anyplay_sessions.parts import Reasoning, Text, answer_of, modality_of, text_of
from anyplay_sessions.store.bundles import bundle_of
from anyplay_sessions.store.library import Library
from support import samples, tagged
from support.chats import answer, ask, chat, vote
from support.driving import lines_of, play, write_lines

CHOICE = "Which? A. Red B. Blue"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def write(library, out):
    return lambda kind: export(library, [], FORMATS[kind], out)


@pytest.fixture
def untidy(library, tmp_path):
    """Two models, of which one fails in the second turn; private media, reasoning, a tag in text, and a vote."""
    photo, sound = tagged.photo(tmp_path / "a.jpg"), tagged.recording(samples.audio(tmp_path / "a.flac", 0.1))
    first = ask(library, [photo, f"An <image> tag. {CHOICE}"], None, Expectation(answer="A"), "Be brief.")
    one = answer(library, first, [Reasoning("THOUGHT", "<think>THOUGHT</think>"), "A"], "one")
    two = answer(
        library, first, ["B", samples.disc(tmp_path / "b.png", "red")], "openai:https://lab.test/KEY123/v1#two"
    )
    vote(library, one, two, "b")
    second = ask(library, ["And this?", sound], first, Expectation(reference=(Text("A tone."),)))
    answer(library, second, "A beep.", "one", [one])
    answer(library, second, "Half", two.run.model, [two], Status.FAILED)
    return first.session_id


def texts(record):
    return ["".join(part.get("text", "") for part in message["content"]) for message in record["messages"]]


def reasons(report):
    return "\n".join(report.lines())


def test_each_model_and_the_references_get_a_line(untidy, write, out):
    report = write("messages")
    lines = {record["model"].rpartition("#")[2]: texts(record) for record in lines_of(out / "messages.jsonl")}
    opening = ["Be brief.", f"An <image> tag. {CHOICE}"]
    assert lines == {
        "one": [*opening, "A", "And this?", "A beep."],
        "two": [*opening, "B"],
        "reference": [*opening, "A", "And this?", "A tone."],
    }
    assert "The failed reply" in reasons(report)
    assert "The reasoning of one" in reasons(report)


async def test_a_dialogue_whose_model_changed_is_one_line(engine, write, out):
    first = await play(engine, "say A")
    await play(engine, "say B", after=first, model="scripted:text")
    write("messages")
    (record,) = lines_of(out / "messages.jsonl")
    assert texts(record) == ["say A", "A", "say B", "B"]
    assert record["metadata"]["models"] == ["scripted:all", "scripted:text"]


def test_an_unreached_turn_is_unplayed(library, write, out):
    first = ask(library, "One")
    reply = answer(library, first, "1")
    answer(library, ask(library, "Two", first), [], saw=[reply], status=Status.FAILED, unreached=True)
    report = write("messages")
    assert list(map(texts, lines_of(out / "messages.jsonl"))) == [["One", "1", "Two"]]
    assert not report.left_out
    assert report.lacking[0].turn == 2


def test_a_turn_that_no_line_holds_is_reported(library, write, tmp_path):
    answer(library, ask(library, samples.pdf(tmp_path / "a.pdf")), "Three pages.")
    report = write("sharegpt")
    assert report.dropped_turns == 1
    assert "holds no document files" in reasons(report)


@pytest.mark.parametrize("kind", chat_formats.FORMATS)
def test_no_reasoning_key_or_private_metadata_leaves(untidy, write, out, kind):
    assert write(kind).exported
    written = [path.read_bytes() for path in out.rglob("*") if path.is_file()]
    inline = [piece for data in written for piece in data.replace(b'"', b" ").replace(b",", b" ").split()]
    written += [base64.b64decode(piece) for piece in inline if piece.startswith((b"/9j/", b"UklGR"))]
    assert any(data.startswith(b"\xff\xd8") for data in written)
    assert not [data for data in written if tagged.SECRET in data or b"THOUGHT" in data or b"KEY123" in data]


@pytest.mark.parametrize("kind", chat_formats.FORMATS)
def test_an_export_adds_nothing_to_its_own_library(library, untidy, write, out, kind):
    write(kind)
    before = bundle_of(library, untidy)
    outcome = import_path(library, out)
    assert not outcome.problems + outcome.skipped
    assert library.session_ids() == [untidy]
    assert bundle_of(library, untidy) == before


@pytest.mark.parametrize("kind", chat_formats.FORMATS)
def test_an_export_is_one_session_in_another_library(untidy, write, out, tmp_path, kind):
    write(kind)
    with closing(Library(tmp_path / "other")) as other:
        outcome = import_path(other, out)
        (key,) = other.session_ids()
        before = bundle_of(other, key)
        import_path(other, out)
        assert other.session_ids() == [key]
        assert bundle_of(other, key) == before
    assert not outcome.problems
    assert not outcome.missing_media


@pytest.mark.parametrize("room", [10**8, 0])
def test_messages_carry_every_modality(library, write, out, tmp_path, monkeypatch, room):
    monkeypatch.setattr(chat_writer, "_INLINE_BYTES", room)
    (tmp_path / "files").mkdir()
    prompt = ask(library, list(samples.one_of_each(tmp_path / "files").values()))
    answer(library, prompt, "Seen.")
    write("messages")
    with closing(Library(tmp_path / "other")) as other:
        outcome = import_path(other, out / "messages.jsonl")
        (turn,) = other.path(*outcome.sessions)
    assert list(map(modality_of, turn.prompt.parts)) == list(map(modality_of, prompt.parts))
    assert not outcome.missing_media


def test_a_web_address_is_written_back(library, write, out, tmp_path):
    record = chat([{"type": "image_url", "image_url": {"url": "https://pictures.test/a.png"}}], "A cat.")
    import_path(library, write_lines(tmp_path / "log.jsonl", [record]))
    write("messages")
    assert lines_of(out / "messages.jsonl")[0]["messages"][0] == record["messages"][0]


def test_sharegpt_has_a_tag_for_each_file_and_no_other(untidy, write, out):
    assert "They became ‹ ›" in reasons(write("sharegpt"))
    for record in lines_of(out / "sharegpt.jsonl"):
        text = "".join(message["value"] for message in record["conversations"])
        assert "An ‹image› tag" in text
        assert text.count("<image>") == len(record["images"])
        assert text.count("<audio>") == len(record["audios"])
        assert all((out / name).is_file() for name in record["images"] + record["audios"])


def test_votes_on_any_branch_become_pairs_and_ties_are_reported(library, write, out):
    first = ask(library, "One")
    a, b, c = (answer(library, first, model.upper(), model) for model in "abc")
    vote(library, a, b, "b")
    vote(library, a, c, "tie")
    library.add_prompt(first.session_id, None, (Text("Another opening"),), "auto")
    report = write("preferences")
    (pair,) = lines_of(out / "preferences.jsonl")
    assert pair["conversations"] == [{"from": "human", "value": "One"}]
    assert pair["chosen"]["value"] == "B"
    assert pair["rejected"]["value"] == "A"
    assert "prefers neither" in reasons(report)


def test_datasets_loads_logs_and_pairs_whose_first_lines_have_no_media(library, request, tmp_path):
    first = ask(library, "One")
    vote(library, answer(library, first, "1", "a"), answer(library, first, "I", "b"))
    request.getfixturevalue("untidy")
    kinds = ("messages", "sharegpt", "preferences")
    counts = [export(library, [], FORMATS[kind], tmp_path / kind).exported for kind in kinds]
    load = "datasets.load_dataset(folder, chunksize=200)['train'].to_list()"
    code = f"import datasets, json, sys; print(json.dumps([{load} for folder in sys.argv[1:]]))"
    offline = os.environ | {"HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "1", "USE_TORCH": "0"}
    command = [sys.executable, "-c", code, *(tmp_path / kind for kind in kinds)]
    messages, sharegpt, pairs = loaded = json.loads(subprocess.check_output(command, env=offline))
    assert list(map(len, loaded)) == counts
    assert messages[-1]["messages"][1]["content"][0]["image_url"]["url"].startswith("data:image/jpeg;base64,")
    assert (tmp_path / "sharegpt" / sharegpt[-1]["images"][0]).is_file()
    assert pairs[-1]["chosen"]["value"] == "B<image>"


def test_inspect_gets_each_turn_with_its_history_and_target(library, write, out, tmp_path):
    first = ask(library, ["Copy it.", samples.image(tmp_path / "a.png")], None, Expectation({"image": 1}))
    answer(library, first, samples.disc(tmp_path / "b.png", "red"))
    second = ask(library, CHOICE, first, Expectation(answer="A"))
    ask(library, CHOICE, second, Expectation(answer=DYNAMIC))
    report = write("inspect")
    asked, drawing = lines_of(out / "dataset.jsonl")
    assert asked["target"] == "A"
    assert (out / asked["input"][0]["content"][1]["image"]).is_file()
    assert asked["input"][1]["content"][0]["image"].startswith("data:image/png;base64,")
    assert drawing["target"] == ""
    assert report.dropped_turns == 1
    assert "Its history holds what m replied" in reasons(report)
    tasks = [node.name for node in ast.parse((out / "task.py").read_text()).body if isinstance(node, ast.FunctionDef)]
    assert "choice" in tasks
    assert "graded" not in tasks


@pytest.mark.parametrize(
    ("text", "question", "options"),
    [
        ("Which? A. Yes B. No", "Which?", ["Yes", "No"]),
        ("Which?\n(A) Yes\n(B) No\nGive a letter.", "Which?\nGive a letter.", ["Yes", "No"]),
        ("Is it plan A. or B. ?\nA) Plan B. Surely\nB) No", "Is it plan A. or B. ?", ["Plan B. Surely", "No"]),
        ("Take vitamin A. When? A. 9 A.M. B. 5 B.C.", "Take vitamin A. When?", ["9 A.M.", "5 B.C."]),
        ("哪个？A、红 B、蓝", "哪个？", ["红", "蓝"]),
        ("How many? A.1 B.2", "How many?", ["1", "2"]),
        ("Is it A or B?", "Is it A or B?", []),
    ],
)
def test_options_are_found_as_people_write_them(text, question, options):
    assert split_options(text) == (question, dict(zip("AB", options, strict=False)))


@given(st.lists(st.from_regex(r"[a-z0-9][a-z0-9 ,.]{0,9}[a-z]", fullmatch=True), min_size=2, max_size=7), st.data())
def test_any_options_are_found_again(options, data):
    mark, gap = data.draw(st.sampled_from(["{}. ", "({}) ", "{}) ", "{}: "])), data.draw(st.sampled_from(" \n"))
    expected = dict(zip("ABCDEFG", options, strict=False))
    text = gap.join(["Which?", *(mark.format(letter) + option for letter, option in expected.items())])
    assert split_options(text) == ("Which?", expected)


def test_a_table_keeps_text_as_text(library, write, out, tmp_path):
    text = '=SUM(A1)\tsays "what"?\nA. None\nB. 007\nC. -5\nD. @home'
    ask(library, text, None, Expectation(answer="B"))
    assert "formula" in reasons(write("vlmevalkit"))
    (row,) = pd.read_csv(out / "anyplay_text.tsv", sep="\t").to_dict("records")
    assert row["question"] == '\'=SUM(A1)\tsays "what"?'
    assert [row[letter].strip() for letter in "ABCD"] == ["None", "007", "-5", "'@home"]
    with closing(Library(tmp_path / "other")) as other:
        (turn,) = other.path(*import_path(other, out).sessions)
    assert text_of(turn.prompt.parts) == text
    assert turn.expectation.answer == "B"


def test_a_later_question_brings_its_history_and_pictures(library, write, out, tmp_path):
    shown, drawn = samples.image(tmp_path / "a.png"), samples.disc(tmp_path / "b.png", "red")
    answer(library, first := ask(library, ["Copy it.", shown]), drawn)
    ask(library, CHOICE, ask(library, CHOICE, first, Expectation(answer="A")), Expectation(answer="A,B"))
    report = write("vlmevalkit")
    (row,) = pd.read_csv(out / "anyplay.tsv", sep="\t").to_dict("records")
    assert row["hint"] == "User: Copy it. [image 1]\nAssistant: [image 2]"
    assert list(map(base64.b64decode, ast.literal_eval(row["image"]))) == [shown.read_bytes(), drawn.read_bytes()]
    assert "it has several" in reasons(report)


def test_a_question_with_a_sound_is_no_row(library, write, tmp_path):
    ask(library, [samples.audio(tmp_path / "a.wav", 0.1), CHOICE], None, Expectation(answer="A"))
    assert "holds no audio files" in reasons(write("vlmevalkit"))


def test_other_replies_in_an_export_join_its_session(library, write, out):
    answer(library, prompt := ask(library, "One"), "1")
    write("sharegpt")
    (record,) = lines_of(out / "sharegpt.jsonl")
    record["conversations"][1]["value"] = "Uno"
    import_path(library, write_lines(out / "sharegpt.jsonl", [record]), "other")
    assert [answer_of(reply.parts) for reply in library.turn(prompt.id).replies] == ["1", "Uno"]
