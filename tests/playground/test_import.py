import copy
import csv
import json
import os
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from anyplay.exchange import FORMATS, import_path
from anyplay_sessions.dialogue import Expectation, ImageLink, Setup, Status
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.export import export
from anyplay_sessions.formats.json_records import read_records
from anyplay_sessions.parts import Modality, Text, images_in, text_of
from anyplay_sessions.store import upkeep
from anyplay_sessions.store.library import Library
from support import samples
from support.benchmarks import drawing, imug_sample, question, unim_record
from support.driving import lines_of, play, run_json, write_lines
from support.servers import serving


def values(turn, reply):
    return {name: score.value for name, score in turn.scores[reply.id].items()}


def test_bad_records_are_named_and_the_rest_come_in_once(tmp_path):
    good = imug_sample(1, question("Which?"), sample_id=7, note={"kept": True})
    rows = [
        good,
        imug_sample(2),
        imug_sample(3, question("Which?") | {"modality": "smell"}),
        imug_sample(4, drawing("Draw")),
    ]
    file = write_lines(tmp_path / "benchmark.jsonl", rows)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b'\r\n{"cut": ')
    first, again = run_json("import", file, status=1), run_json("import", file, status=1)
    assert [(problem["file"], problem["line"]) for problem in first["problems"]] == [(str(file), n) for n in (2, 3, 6)]
    assert (first["sessions"], first["new_sessions"], again["new_sessions"]) == (again["sessions"], 2, 0)
    run_json("export", "--format", "imug", "--out", tmp_path / "out")
    assert lines_of(tmp_path / "out/data/benchmark.jsonl") == [good, rows[3]]


@pytest.mark.parametrize("content", [b"", b"\x89PNG\0\0", b'{"other": 1}', b"plain words"])
def test_a_file_of_no_known_format_is_refused(library, tmp_path, content):
    (file := tmp_path / "a.jsonl").write_bytes(content)
    with pytest.raises(BadInput, match="holds no IMUG"):
        import_path(library, file)


def test_no_name_reaches_outside_and_no_address_is_fetched(library, tmp_path):
    secret, folder = samples.image(tmp_path / "secret.png"), tmp_path / "bench"
    (folder / "images").mkdir(parents=True)
    (folder / "images/link.png").symlink_to(secret)
    with serving(lambda request: request.send(secret.read_bytes())) as server:
        names = ["../../secret.png", "../secret.png", str(secret), "link.png", "..\\secret.png", f"{server.url}/a.png"]
        sample = imug_sample("../../up", question("Which?", "A", *names), domain="../..", subdomain=str(tmp_path))
        write_lines(folder / "benchmark.jsonl", [sample])
        write_lines(
            folder / "unim.jsonl", [unim_record(n, "<image1>", given={"image1": name}) for n, name in enumerate(names)]
        )
        outcome = import_path(library, folder)
    assert (outcome.missing_media, outcome.problems, server.requests) == (12, [], [])
    assert not list(library.folder.glob("media/*"))
    before = set(tmp_path.iterdir())
    for kind in FORMATS:
        export(library, [], FORMATS[kind], folder / kind)
        assert not list((folder / kind).rglob("*.png"))
    assert set(tmp_path.iterdir()) == before


async def test_missing_media_are_marked_and_come_in_when_they_turn_up(engine, library, tmp_path):
    file = write_lines(tmp_path / "benchmark.jsonl", [imug_sample(1, question("say B", "B", "a.png"))])
    (key,) = import_path(library, file).sessions
    engine.catch_up(key, library.session(key).setup)
    await engine.wait()
    assert "a.png is missing" in library.path(key)[0].replies[0].error
    (tmp_path / "images").mkdir()
    samples.image(tmp_path / "images/a.png")
    assert list(import_path(library, file).sessions) == [key]
    assert library.files.has(library.path(key)[0].prompt.parts[1].file)


def test_results_join_their_benchmark_in_either_order_with_their_judges_scores(library, tmp_path):
    sample = imug_sample(
        1, drawing("Draw", "Red.", "Round."), question("Which?"), question("And?"), system_prompt="Rules"
    )
    folder = tmp_path / "outputs/model_outputs/BAGEL/Botany/growth/question_1"
    said = ["turn_1_output.png", "B.", "ERROR: timed out"]
    tasks = [task | {"model_response": text} for task, text in zip(sample["tasks"], said, strict=True)]
    result = {key: value for key, value in sample.items() if key != "system_prompt"} | {"tasks": tasks, "host": "a"}
    write_lines(folder / "result.json", [result])
    samples.image(folder / "turn_1_output.png")
    verdict = {"domain": "Botany", "subdomain": "growth", "sample_id": 1, "turn": 1}
    verdict["scores"] = [{"point_id": 1, "score": 5}, {"point_id": 2, "score": 2}]
    write_lines(tmp_path / "outputs/BAGEL/score_img/BAGEL_img_score.jsonl", [verdict])
    for path in (tmp_path / "outputs", write_lines(tmp_path / "data/benchmark.jsonl", [sample]), tmp_path / "outputs"):
        assert not import_path(library, path).problems
    (session,) = library.sessions()
    turns = library.path(session.id)
    assert session.setup.system_prompt == "Rules"
    assert [[reply.status for reply in turn.replies] for turn in turns] == [["complete"], ["complete"], ["failed"]]
    assert [values(turn, turn.replies[0]).get(name) for turn, name in zip(turns, ("points", "mcq"), strict=False)] == [
        0.7,
        0.75,
    ]
    export(library, [], FORMATS["imug"], out := tmp_path / "again")
    assert json.loads((out / folder.relative_to(tmp_path) / "result.json").read_text()) == result
    assert lines_of(out / "data/benchmark.jsonl") == [sample]


def test_a_revised_answer_is_taken_unless_the_user_has_edited_the_turn(library, tmp_path):
    file = write_lines(
        tmp_path / "b.jsonl", [imug_sample(1, question("One?", "A"), question("Two?", "A") | {"why": 1})]
    )
    (key,) = import_path(library, file).sessions
    library.set_expectation(library.path_ids(key)[1], Expectation({}, answer="D"))
    import_path(library, write_lines(file, [imug_sample(1, question("One?", "C"), question("Two?", "C"))]))
    export(library, [], FORMATS["imug"], tmp_path / "out")
    (sample,) = lines_of(tmp_path / "out/data/benchmark.jsonl")
    assert sample == imug_sample(1, question("One?", "C"), question("Two?", "D") | {"why": 1})


def test_a_response_never_passes_for_the_reference(library, tmp_path):
    import_path(library, write_lines(tmp_path / "gpt.jsonl", [unim_record(1, answered="Its words")]), "gpt")
    (turn,) = library.path(library.sessions()[0].id)
    assert (turn.expectation.reference, text_of(turn.replies[0].parts)) == ((), "Its words")
    import_path(library, write_lines(tmp_path / "gold.jsonl", [unim_record("1", answered="See <image1>")]))
    (turn,) = library.path(library.sessions()[0].id)
    assert (len(library.sessions()), values(turn, turn.replies[0])) == (1, {"sts": 0, "les": 0})


@pytest.mark.parametrize("kind", ["imug", "unim"])
async def test_an_export_comes_back_as_the_dialogue_here_and_elsewhere(engine, library, tmp_path, kind):
    picture = samples.image(tmp_path / "a.png")
    first = await play(engine, f"make image {picture}\n", picture, expectation=Expectation({Modality.IMAGE: 1}))
    links = (ImageLink(first.prompt_id, "output"),)
    await play(engine, "say B", after=first, expectation=Expectation({}, answer="B", links=links))
    export(library, [], FORMATS[kind], out := tmp_path / "out")
    here = import_path(library, out)
    assert (list(here.sessions), here.new_sessions, here.new_replies, here.problems) == ([first.session_id], 0, 0, [])
    with closing(Library(tmp_path / "other")) as other:
        (key,) = import_path(other, out).sessions
        drawn, asked = other.path(key)
        assert drawn.prompt.parts[1].file == drawn.replies[0].parts[0].file == first.parts[0].file
        assert (values(drawn, drawn.replies[0])["sts"], text_of(asked.replies[0].parts)) == (1, "B")
        assert other.record(asked.replies[0].id).saw == (drawn.replies[0].id,)
        export(other, [], FORMATS[kind], again := tmp_path / "again")
    for path in out.rglob("*.json*"):
        assert [*read_records(path)] == [*read_records(again / path.relative_to(out))]


async def test_official_scores_of_an_export_come_back_to_the_replies_that_were_judged(engine, library, tmp_path):
    heard = await play(engine, samples.audio(tmp_path / "a.wav"), "say IMUG drops this turn")
    asked = Expectation(points=("It is red.",))
    drawn = await play(engine, f"make image {samples.image(tmp_path / 'a.png')}", after=heard, expectation=asked)
    export(library, [], FORMATS["imug"], tmp_path / "out")
    (sample,) = lines_of(tmp_path / "out/data/benchmark.jsonl")
    row = {key: sample[key] for key in ("sample_id", "domain", "subdomain")} | {"turn": 1}
    scores = write_lines(tmp_path / "scripted_all_img_score.jsonl", [row | {"scores": [{"point_id": 1, "score": 4}]}])
    assert import_path(library, scores).problems == []
    assert values(library.turn(drawn.prompt_id), drawn)["points"] == 0.8
    engine.retry(drawn, Setup())
    await engine.wait()
    assert "several replies" in import_path(library, scores).problems[0].reason


async def test_a_unim_export_survives_splitlines_and_a_tool_that_respells_its_values(engine, library, tmp_path):
    first = await play(engine, "say One\n\u2028and\x85more", expectation=Expectation({}))
    await play(engine, "say Two", after=first, expectation=Expectation({}))
    export(library, [], FORMATS["unim"], out := tmp_path / "out")
    folder = out / "general_domain/unlabelled"
    for path, spelled in ((folder / "benchmark.jsonl", float), (folder / "scripted_all.jsonl", str)):
        one, two = (row | {"turn": spelled(row["turn"])} for row in map(json.loads, path.read_text().splitlines()))
        write_lines(path, [one, two])
    lacking = {"output": {"modal": {}, "content": ""}, "missing_model_output": True}
    write_lines(path, [one | {"subdomain": " UNLABELLED"}, two | lacking])
    with closing(Library(tmp_path / "other")) as other:
        (key,) = import_path(other, out).sessions
        answered, failed = other.path(key)
    assert (answered.prompt.parts, values(answered, answered.replies[0])["sts"]) == (
        library.turn(first.prompt_id).prompt.parts,
        1,
    )
    assert (failed.replies[0].status, values(failed, failed.replies[0])) == (Status.FAILED, {})


async def test_text_stays_text_in_the_page_and_the_sheet(engine, library, tmp_path):
    hostile = "=SUM(A1) <script>alert(1)</script> ![x](http://127.0.0.1/x.png)"
    await play(engine, f"@prompt\nsay {hostile}\n", samples.image(tmp_path / '"><b>.png'), expectation=Expectation({}))
    export(library, [], FORMATS["html"], tmp_path / "page")
    export(library, [], FORMATS["csv"], tmp_path / "sheet")
    page = (tmp_path / "page/index.html").read_text()
    assert ("<script" in page, page.count("<img"), 'src="http' in page, "&lt;script&gt;" in page) == (
        False,
        1,
        False,
        True,
    )
    with (tmp_path / "sheet/scores.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["reply"], row["prompt"][:8], row["title"][:2], row["sts"]) == (f"'{hostile}", "'@prompt", "'@", "1.0")


async def test_the_datasets_library_opens_an_hf_export(engine, library, tmp_path):
    await play(engine, "fail No")
    await play(engine, "say B\n", samples.image(tmp_path / "a.png"), expectation=Expectation({}, (Text("B"),), "B"))
    export(library, [], FORMATS["hf"], out := tmp_path / "out")
    code = "import datasets, json, sys; print(json.dumps(datasets.load_dataset(sys.argv[1])['test'].to_list()))"
    offline = os.environ | {"HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "1", "USE_TORCH": "0"}
    failed, answered = json.loads(subprocess.check_output([sys.executable, "-c", code, out], env=offline))
    assert (failed["replies"][0]["status"], answered["replies"][0]["scores"][0]["value"]) == (Status.FAILED, 1)
    assert (out / answered["prompt"][1]["path"]).is_file()


XMOD = {"question": "Which?", "conditions": {"modality": "Audio", "input": "a.wav"}, "correct_answer": "A"}
SOUND = [
    imug_sample(1, question("Which?", "A", "a.png"), drawing("Draw", "Red.")),
    imug_sample(1, question("Which?") | {"model_response": "B"}),
    unim_record(
        1, "<image1><code1>", "<audio1>", {"image1": "a.png", "code1": "x"}, {"audio1": "b.wav"}, session="s", turn=1
    ),
    unim_record(2, scores={"image1": 50}, score={"coherence": 3}),
    XMOD | {"options": {letter: {"modality": "Text", "input": letter} for letter in "ABCD"}},
    {"task_name": "a/b_audio_text", "results": {"0": XMOD | {"response": "A"}}},
    {"id": 1, "prompt": "Draw", "expect_en": "A cup.", "category": "text"},
    {"data_id": 1, "answer": [1, 0], "content": [{"type": "image", "image_path": name} for name in "ab"]},
    {"data_id": 1, "answer": [1, 0], "raw_output": "[1, 0]"},
]
ODD = st.sampled_from(
    [None, "", " ", "../x", "\0", "\ud83d", "1", -1, 0, 2**70, 1.5, float("nan"), True, [], [None], {}, {"a": 1}]
)


def places(value, path=()):
    keys = range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    return [found for key in keys for found in [(*path, key), *places(value[key], (*path, key))]]


@settings(max_examples=60)
@given(st.data())
@pytest.mark.slow
def test_no_odd_value_breaks_an_import_or_what_follows_it(tmp_path_factory, data):
    sound = data.draw(st.sampled_from(SOUND))
    holder = record = copy.deepcopy(sound)
    *path, last = data.draw(st.sampled_from(places(record)))
    for key in path:
        holder = holder[key]
    holder[last] = data.draw(ODD)
    folder = tmp_path_factory.mktemp("odd")
    with closing(Library(folder / "library")) as library:
        outcome = import_path(library, write_lines(folder / "a.jsonl", [sound, record]))
        assert outcome.sessions and {problem.line for problem in outcome.problems} <= {2}
        for name, kind in FORMATS.items():
            export(library, [], kind, folder / name)
        assert not upkeep.verify(library).problems


def test_an_empty_side_file_draws_no_remark(library, tmp_path):
    write_lines(tmp_path / "data/benchmark.jsonl", [imug_sample(1, question("Which?"))])
    write_lines(tmp_path / "data/dynamic_references.jsonl", [])
    other = write_lines(tmp_path / "data/other.jsonl", [{"a": 1}])
    assert import_path(library, tmp_path / "data").skipped == [str(other)]


def test_each_sample_gets_its_own_picture_though_others_are_refused(library, tmp_path):
    (tmp_path / "data/images").mkdir(parents=True)
    rows = [imug_sample(n, question(f"Width {n}", "B", f"{n}.png")) for n in range(1, 61)]
    for n, row in enumerate(rows, 1):
        Image.new("RGB", (n, 1)).save(tmp_path / f"data/images/{n}.png")
        if n % 7 == 0 or 20 < n < 40:
            row["tasks"][0]["modality"] = "smell"
    outcome = import_path(library, write_lines(tmp_path / "data/benchmark.jsonl", rows))
    prompts = [library.path(key)[0].prompt.parts for key in outcome.sessions]
    assert len(prompts) == 36
    assert all(text_of(parts) == f"Width {images_in(parts)[0].facts.width}" for parts in prompts)
