import json

import pytest
from PIL import Image

from anyplay_sessions.dialogue import Candidate, Expectation, ImageLink, Sampling
from anyplay_sessions.errors import BadInput, StorageError
from anyplay_sessions.formats.export import FORMATS, export
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Modality, Text
from support import samples
from support.driving import lines_of, play


def reasons(remarks):
    return "\n".join(f"{remark.turn}: {remark.reason}" for remark in remarks)


async def test_imug_is_laid_out_as_upstream(engine, library, tmp_path):
    photo, drawn = samples.image(tmp_path / "in.heic"), samples.image(tmp_path / "out.jpg")
    system = {"system_prompt": "Be brief."}
    first = await play(
        engine, "Edit ", photo, f" so:\nmake image {drawn}", expectation=Expectation(points=("Red.",)), **system
    )
    links = (ImageLink(first.prompt_id, "input"), ImageLink(first.prompt_id, "output"))
    await play(engine, samples.audio(tmp_path / "a.wav"), "say Heard", after=first, **system)
    await play(
        engine,
        "say Ça, B",
        after=first,
        expectation=Expectation(answer="A+<DYNAMIC>", dynamic_from=(first.prompt_id,)),
        **system,
    )
    await play(engine, "fail A fault", after=first, expectation=Expectation({Modality.IMAGE: 1}, links=links), **system)

    report = export(library, [], FORMATS["imug"], out := tmp_path / "out")

    identity = {"sample_id": first.session_id, "domain": "Unlabelled", "subdomain": "unlabelled"}
    name = f"Unlabelled__unlabelled__{first.session_id}__img_0.png"
    tasks = [
        {
            "turn": 1,
            "modality": "image",
            "input": [{"text": f"Edit so:\nmake image {drawn}"}, {"image": name}],
            "output": {"evaluation_points": ["Red."]},
        },
        {"turn": 2, "modality": "text", "input": [{"text": "say Ça, B"}], "output": {"answer": "A+<DYNAMIC>"}},
        {"turn": 3, "modality": "image", "input": [{"text": "fail A fault"}], "output": {"evaluation_points": []}},
    ]
    assert lines_of(out / "data/benchmark.jsonl") == [identity | system | {"tasks": tasks}]
    refs = [{"ref_turn": 1, "ref_type": "input"}, {"ref_turn": 1, "ref_type": "output"}]
    assert lines_of(out / "data/image_references.jsonl") == [
        identity | {"reference_links": [{"turn_idx": 3, "refs": refs}]}
    ]
    assert lines_of(out / "data/dynamic_references.jsonl") == [identity | {"turn_idx": 2, "ref_turn_idxs": [1]}]
    folder = out / f"outputs/model_outputs/scripted_all/Unlabelled/unlabelled/question_{first.session_id}"
    responses = ["turn_1_output.png", "Ça, B", "ERROR: the reply's status is failed"]
    results = [task | {"model_response": response} for task, response in zip(tasks, responses, strict=True)]
    assert json.loads((folder / "result.json").read_text()) == identity | {"tasks": results}
    for path in (out / "data/images" / name, folder / "turn_1_output.png"):
        assert samples.is_upright(Image.open(path, formats=["PNG"]))
    assert (report.exported, report.dropped_turns) == (1, 1)
    assert "1: The order of the prompt" in reasons(report.left_out)
    assert "2: The whole turn: its prompt holds audio" in reasons(report.left_out)
    assert reasons(report.lacking).startswith("4: Evaluation points")


async def test_unim_numbers_tags_on_and_keeps_order_and_history(engine, library, tmp_path):
    files = samples.one_of_each(tmp_path)
    reference = Expectation(reference=(Text("Like "), take_in(library.files, files["image"])))
    script = f"\nmake image {files['image']}\nsay then <image1>\\n```c\\nint f() {{\\n```"
    first = await play(engine, "A", files["image"], "B", files["3d"], files["code"], script, expectation=reference)
    await play(engine, "say Fine", after=first, expectation=Expectation({Modality.AUDIO: 2}))

    report = export(library, [first.session_id], FORMATS["unim"], tmp_path / "out")

    out = tmp_path / "out/general_domain/unlabelled"
    records, responses = lines_of(out / "benchmark.jsonl"), lines_of(out / "scripted_all.jsonl")
    assert [record["id"] for record in records] == [response["id"] for response in responses] == ["1", "2"]
    assert records[0]["input"]["content"].startswith("A<image1>B<threeD1><code1>\n")
    assert records[0]["input"]["modal"]["code1"].startswith("```python\ndef greet")
    assert (out / records[0]["input"]["modal"]["threeD1"]).read_bytes() == files["3d"].read_bytes()
    assert records[0]["output"] == {"modal": {"image2": "image/img_0001_01.png"}, "content": "Like <image2>"}
    assert responses[0]["output"]["content"] == "<image2>then ‹image1›\n<code2>"
    assert records[1]["output"] == {"modal": {}, "content": "<audio1> <audio2>"}
    assert responses[1]["history"] == [{"input": records[0]["input"], "output": responses[0]["output"]}]
    assert records[1]["history"] == [{"input": records[0]["input"], "output": records[0]["output"]}]
    raw = (out / "scripted_all.jsonl").read_text()
    assert raw.count("{") == raw.count("}")
    assert report.exported == 2
    assert "count as a tag" in reasons(report.left_out)


async def test_two_runs_of_a_model_stay_apart_under_safe_names(engine, library, tmp_path):
    first = await play(engine, "say A", model="scripted:../../x, y")
    second = await play(engine, "say B", model="scripted:../../x, y", sampling=Sampling(0.5))
    export(library, [], FORMATS["unim"], tmp_path / "out")
    names = {path.name for path in (tmp_path / "out").glob("*/*/scripted*")}
    assert names == {f"scripted_.._.._x_y-{reply.run.id}.jsonl" for reply in (first, second)}


async def test_candidates_are_exported_in_place_of_the_current_path(engine, library, tmp_path):
    first = await play(engine, "say A")
    await play(engine, "say B", after=first)
    library.save_candidate(
        Candidate("c1", first.session_id, "Short", first.prompt_id, labels={"imug_domain": "../Botany"})
    )
    export(library, [], FORMATS["imug"], tmp_path / "out")
    (record,) = lines_of(tmp_path / "out/data/benchmark.jsonl")
    assert (record["sample_id"], record["domain"], len(record["tasks"])) == ("c1", "Botany", 1)


@pytest.mark.parametrize("kind", ["imug", "unim"])
async def test_a_deleted_file_costs_only_its_turn(engine, library, tmp_path, kind):
    first = await play(engine, samples.image(tmp_path / "a.png"), "say A")
    await play(engine, "say B", after=first)
    next(library.folder.glob("media/*")).unlink()
    report = export(library, [], FORMATS[kind], tmp_path / "out")
    assert report.exported == 1
    assert "1: The whole turn: a.png is missing" in reasons(report.left_out)


async def test_an_export_is_all_or_nothing_and_never_over_other_files(engine, library, tmp_path):
    await play(engine, "say A")
    (out := tmp_path / "out").mkdir()

    def fill_the_disk(job):
        job.target.write("half", "…")
        raise OSError(28, "No space left on device")

    with pytest.raises(StorageError, match="No space"):
        export(library, [], FORMATS["imug"]._replace(write=fill_the_disk), out)
    assert not list(out.iterdir())
    export(library, [], FORMATS["unim"], out)
    with pytest.raises(BadInput, match="not an empty folder"):
        export(library, [], FORMATS["unim"], out)
    assert sorted(path.name for path in out.iterdir()) == ["README.md", "general_domain"]
