import json

import pytest

from support.driving import run_json

FAULTS = {
    "black": "blank",
    "noise": "noise",
    "blurred": "blurred",
    "silence": "silent",
    "clipped": "clipped",
    "holed": "broken",
}
CLEAN = ("sharp", "clean", "melody", "cloud_surface")


def test_signal_quality_matches_the_official_scorer_and_flags_tell_the_faults(shared):
    folder = shared / "data/unim/gq"
    expected = json.loads((folder / "expected.json").read_text())["files"]
    ours = run_json("quality", *expected, cwd=folder)
    assert ours.keys() == expected.keys() and ours
    for name, case in expected.items():
        official = None if case["score"] is None else pytest.approx(case["score"] / 100, abs=case["tolerance"] / 100)
        assert ours[name]["gq"] == official, name
        assert {flag for word, flag in FAULTS.items() if word in name} <= set(ours[name]["flags"]), name
        assert not (any(word in name for word in CLEAN) and ours[name]["flags"]), name
