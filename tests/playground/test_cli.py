import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from anyplay_sessions.parts import text_of
from support import samples
from support.driving import PROGRAM, is_gone, run, run_json, wait_until

SCRIPTED = ("--model", "scripted:all")
pytestmark = pytest.mark.usefixtures("no_judge")


@pytest.mark.slow
def test_chat_show_sessions_and_export(tmp_path):
    photo = samples.image(tmp_path / "photo.png")
    arguments = ("@@home", "is", f"@{photo}", "\nsay B\\n```python\\nx = 1\\n```")
    session = run_json("chat", *SCRIPTED, "--want", "code=2", "--answer", "b", "--seed", 7, *arguments)
    (turn,) = session["turns"]
    (reply,) = turn["replies"]
    assert turn["parts"][0] == {"modality": "text", "text": "@home is"}
    assert Path(turn["parts"][1]["path"]).read_bytes() == photo.read_bytes()
    assert reply["parts"] == [
        {"modality": "text", "text": "B\n"},
        {"modality": "code", "language": "python", "text": "x = 1"},
    ]
    assert reply["scores"] == {"sts": 0.6667, "les": 1.0, "choice": 1.0, "mcq": 0.5, "mcq_corrected": 0.5}
    assert (reply["model"], reply["status"], reply["error"], reply["notices"]) == ("scripted:all", "complete", None, [])

    later = run_json("chat", "--session", session["id"], "--title", "Renamed", "--reference", f"@{photo}", "say Again")
    assert later["turns"][1]["replies"][0]["run"] == reply["run"]
    assert later["turns"][1]["replies"][0]["scores"] == {"sts": 0.0, "les": 0.0}
    assert run_json("show", session["id"]) == later
    assert "scores: sts 0.6667" in run("show", session["id"]).stdout
    assert [(found["id"], found["title"]) for found in run_json("sessions", "again")] == [(session["id"], "Renamed")]
    assert run_json("sessions", "absent") == []
    assert run_json("export", "--format", "unim", "--out", tmp_path / "unim")["exported"] == 2
    assert "Does not fit the format" in run("export", "--format", "imug", "--out", tmp_path / "imug").stdout


@pytest.mark.slow
def test_a_failed_model_exits_1_and_the_other_reply_is_kept(tmp_path):
    sound = samples.audio(tmp_path / "a.wav")
    session = run_json(
        "chat", *SCRIPTED, "--model", "scripted:text", "--audio-kind", "music", f"@{sound}", "say Hi", status=1
    )
    assert session["turns"][0]["parts"][0]["kind"] == "music"
    assert [reply["status"] for reply in session["turns"][0]["replies"]] == ["complete", "unsupported"]
    assert run_json("export", "--format", "imug", "--out", tmp_path / "out", status=1)["exported"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chat", "--model", "smol", "Hi"], "There is no model “smol”. Use anygpt, janus, mio"),
        (["chat", "--model", "hf:", "Hi"], "hf:ID_OR_FOLDER"),
        (["chat", "--model", "hf:./no/such/folder", "Hi"], "neither a folder nor"),
        (["chat", "--model", "openai:http://127.0.0.1:1/v1", "Hi"], "after a #"),
        (["chat", "--model", "openai:http://me:secret@127.0.0.1:1/v1#m", "Hi"], "no password"),
        (["chat", "--model", "imug:localhost", "Hi"], "whole http"),
        (["chat", "--judge", "nobody", "Hi"], "There is no model “nobody”"),
        (["chat", "--session", "x'; --", "Hi"], "There is no session"),
        (["chat", "--want", "picture=1", "Hi"], "--want cannot use"),
        (["chat", "--want", "image=-1", "Hi"], "--want cannot use"),
        (["chat", "--grid", "rgb", "Hi"], "not a grid"),
        (["chat", "--link", "1:output", "Hi"], "names no earlier image"),
        (["chat", "--dynamic-from", "1", "Hi"], "an earlier turn"),
        (["score", "nope"], "There is no session"),
        (["override", "nope", "sc", "2"], "from 0 to 1"),
        (["quality", "missing.png"], "not a file"),
        (["judge", "photo.png", "--judge", "local"], "not JSON Lines"),
        (["chat", "--answer", "yes", "Hi"], "letters A to G"),
        (["chat", "--temperature", "nan", "Hi"], "take a number"),
        (["chat", "@photo.png", "@missing.png"], "missing.png was not found"),
        (["chat", " "], "empty"),
        (["chat"], "PART"),
        (["show", "nope"], "There is no session"),
        (["export", "--format", "pdf", "--out", "out"], "imug"),
        (["export", "--format", "imug", "--out", "out"], "no sessions"),
    ],
)
@pytest.mark.slow
def test_bad_input_exits_2_and_changes_nothing(library, tmp_path, arguments, message):
    samples.image(tmp_path / "photo.png")
    answer = run_json(*arguments, status=2, cwd=tmp_path)
    assert message in answer["error"]
    assert "secret" not in answer["error"]
    assert library.sessions() == list(library.folder.glob("media/*")) == []
    assert not (tmp_path / "out").exists()


def test_a_reply_cannot_drive_the_terminal():
    printed = run("chat", *SCRIPTED, "say \x1b]0;title\x07 \udcff").stdout
    assert "\\x1b]0;title\\x07 \ufffd" in printed
    assert "\x1b" not in printed


def test_a_restrictive_download_needs_yes():
    refused = run_json("chat", "--model", "scripted:licensed", "say Hi", status=1)
    assert "--yes" in refused["turns"][0]["replies"][0]["error"]
    run("chat", "--model", "scripted:licensed", "--yes", "say Hi")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.slow
def test_settings_name_models_and_the_default(home, encoding):
    samples.text(
        home / "config.toml",
        'judge = "none"\r\ndefault_model = "café"\r\n[models."café"]\r\nmodel = "scripted:text"\r\n',
        encoding,
    )
    assert run_json("chat", "say Hi")["turns"][0]["replies"][0]["model"] == "café"
    assert [model["name"] for model in run_json("models") if model["default"]] == ["café"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("default_model = smolvlm", "line 1"),
        ('default = "x"', "unknown field `default`"),
        ('[models.smolvlm]\ndevise = "cpu"', "no option devise"),
        ('[models.unima]\nplanner = "unima"', "needs a single model"),
        ('[models.unima]\nvision = "none"', "cannot do without"),
        ('judge = "unima"', "cannot judge"),
        ('[models.smolvlm]\ndtype = "int3"', "dtype"),
    ],
)
def test_wrong_settings_name_the_fault(home, text, message):
    (home / "config.toml").write_text(text)
    assert message in run("chat", "Hi", status=2).stderr


@pytest.mark.slow
def test_doctor_reports_the_machine_and_what_a_model_needs(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    report = run_json("doctor")
    assert all(report["libraries"].values())
    assert report["devices"][-1]["name"] == "cpu"
    assert report["checks"]["3d"]["ok"]
    needs = {model["name"]: model["needs"][0] for model in report["models"] if model["needs"]}
    assert ("518 MB" in needs["smolvlm"], "planner" in needs["unima"]) == (True, True)


def test_without_a_display_the_window_says_so():
    environment = {
        name: value for name, value in os.environ.items() if "DISPLAY" not in name and name != "QT_QPA_PLATFORM"
    }
    assert "no display" in run(status=1, env=environment).stderr


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, "interrupted"), (signal.SIGINT, "stopped")])
@pytest.mark.slow
def test_ending_the_program_in_mid_reply_loses_nothing_and_leaves_no_process(library, how, status):
    session = run_json("chat", *SCRIPTED, "say First")
    command = [PROGRAM, "chat", "--session", session["id"], "pid\nspawn\nsay Half\nhang"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as program:
        wait_until(lambda: "Half" in text_of(library.path(session["id"])[-1].replies[0].parts))
        program.send_signal(how)
    first, second, third = (
        turn["replies"][0] for turn in run_json("chat", "--session", session["id"], "recite")["turns"]
    )
    assert [first["status"], second["status"], third["status"]] == ["complete", status, "complete"]
    assert len(json.loads(third["parts"][0]["text"])) == 5
    worker, grandchild, _ = second["parts"][0]["text"].split()
    wait_until(lambda: is_gone(int(worker)) and is_gone(int(grandchild)))
    assert len(list(library.folder.glob("running/*.lock"))) == 1


@pytest.mark.slow
def test_doctor_names_a_log_that_holds_no_prompt(home):
    run("chat", "--model", "scripted:all", "--judge", "none", "bug a-private-word", status=1)
    log = Path(run_json("doctor")["log"]).read_text()
    assert "failed" in log
    assert "a-private-word" not in log
