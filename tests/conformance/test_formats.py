import json
import shutil

from anyplay.exchange import FORMATS, import_path
from anyplay_sessions.formats.export import export
from anyplay_sessions.formats.json_records import read_records
from anyplay_sessions.labels import CLASS_OF
from support import samples


def rows(*paths):
    return sorted(
        (entry.fields for path in paths for entry in read_records(path)),
        key=lambda row: json.dumps(row, sort_keys=True),
    )


def test_imugs_records_and_side_files_come_back_the_same(shared, library, tmp_path):
    data = shutil.copytree(shared / "data/imug", tmp_path / "data", copy_function=shutil.copyfile)
    data.chmod(0o700)
    records = rows(data / "synthetic_benchmark.jsonl")
    names = [item["image"] for row in records for task in row["tasks"] for item in task["input"] if "image" in item]
    (data / "images").mkdir(exist_ok=True)
    for name in names[1:]:
        samples.image(data / "images" / name)
    outcome = import_path(library, data)
    export(library, [], FORMATS["imug"], out := tmp_path / "out")
    assert (len(outcome.sessions), outcome.missing_media, outcome.problems) == (len(records), 1, [])
    assert rows(out / "data/benchmark.jsonl") == records
    for pattern in ("image_references.jsonl", "dynamic_references.jsonl", "grid_gt/*", "images/*"):
        ours, theirs = (sorted(folder.glob(pattern)) for folder in (out / "data", data))
        assert [path.name for path in ours] == [path.name for path in theirs]
        assert pattern == "images/*" or rows(*ours) == rows(*theirs)
    classes = json.loads((data / "domain_classes.json").read_text())
    assert {domain: name for name, domains in classes.items() for domain in domains} == CLASS_OF


def test_unims_records_and_results_come_back_the_same(shared, library, tmp_path):
    data = shared / "data/unim"
    assert import_path(library, data).problems == []
    export(library, [], FORMATS["unim"], out := tmp_path / "out")
    assert rows(*out.glob("*/*/benchmark.jsonl")) == rows(*data.glob("records_*.jsonl"), data / "suite_reference.jsonl")
    for path in (*data.glob("*_result.jsonl"), data / "suite_response.jsonl"):
        assert rows(*out.glob(f"*/*/{path.name}")) == rows(path)
