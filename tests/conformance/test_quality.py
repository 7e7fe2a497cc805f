import json

import pytest
from PIL import Image

from anyplay.scoring.signal import picture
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


def test_a_flat_drawing_has_the_official_quality():
    drawing = Image.new("RGB", (200, 200), "white")
    drawing.paste("red", (40, 40, 121, 161))
    assert picture.quality(drawing) == pytest.approx(0.8688, abs=0.002)  # single precision gives 0.8952
