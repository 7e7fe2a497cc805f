import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter

from anyplay.scoring.metrics import coherence, correctness
from anyplay.scoring.signal import grid, picture, shape, sound
from anyplay.scoring.signal.drift import drift
from anyplay_sessions.media import video
from support import samples
from support.driving import run_json

FILLS = {"1": (70, 70, 70), "r": (220, 30, 30), "g": (30, 170, 60)}
cells = st.text("01rg", min_size=9, max_size=9)
unit = st.floats(0, 1)


def drawn(truth, line=2, gap=6, margin=30, side=360, paper="white"):
    image = Image.new("RGB", (side + 2 * margin,) * 2, paper)
    pen, step = ImageDraw.Draw(image), side // 3
    for index, cell in enumerate(truth):
        x, y = margin + step * (index % 3), margin + step * (index // 3)
        if cell != "0":
            pen.rectangle((x + gap, y + gap, x + step - gap - 1, y + step - gap - 1), FILLS[cell])
    for at in range(margin, margin + side + 1, step) if line else ():
        pen.line((at, margin, at, margin + side), "black", line)
        pen.line((margin, at, margin + side, at), "black", line)
    return image


def test_the_official_grid_detector_has_its_known_limits():
    def score(image):
        return sum(grid.points(grid.official_cells(image), "gr0000100", 4, official=True)) / 4

    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (360, 360, 3), dtype=np.uint8))
    assert [score(drawn("gr0000100", line=1)), score(drawn("gr0000100", line=5)), score(drawn("gr0000100", gap=0))] == [
        1,
        0.25,
        0.25,
    ]
    assert (score(noise), score(Image.new("RGB", (360, 360), "white")), grid.corrected_cells(noise)) == (0.25, 0, None)


@settings(max_examples=60)
@given(
    cells,
    st.sampled_from([1, 3, 8]),
    st.sampled_from([0, 10]),
    st.sampled_from([0, 12, 90]),
    st.sampled_from(["white", "ivory"]),
)
@pytest.mark.slow
def test_the_corrected_reader_reads_any_lined_grid(truth, line, gap, margin, paper):
    assert grid.corrected_cells(drawn(truth, line, gap, margin, paper=paper)) == truth


@pytest.mark.parametrize("truth", ["gr0000100", "100000001", "0000r0000", "110110000", "0g0111000"])
@pytest.mark.parametrize("gap", [0, 6])
def test_the_corrected_reader_needs_no_lines_where_the_grid_fills_the_picture(truth, gap):
    assert grid.corrected_cells(drawn(truth, line=0, gap=gap, margin=0)) == truth


@given(unit, unit)
def test_composites_stay_within_their_terms(first, second):
    assert 0.7 * first - 1e-9 <= correctness.sqcs(first, second) <= first
    assert min(first, second) - 1e-9 <= coherence.ics(first, second) <= max(first, second) + 1e-9


def test_drift_grows_with_the_edit():
    before = drawn("gr0000100")
    afters = [before.resize((300, 300)), drawn("gr0000r00"), drawn("rg1111r11"), Image.new("RGB", (99, 99), "navy")]
    steps = [drift(before, after) for after in [before, *afters]]
    assert (steps == sorted(steps), steps[0], steps[-1] > 0.9) == (True, 0, True)


def test_picture_flags():
    sharp = drawn("gr0000100")
    noisy = np.clip(np.asarray(sharp) + np.random.default_rng(0).normal(0, 30, (420, 420, 3)), 0, 255).astype(np.uint8)
    cases = [
        sharp,
        sharp.filter(ImageFilter.GaussianBlur(3)),
        Image.fromarray(noisy),
        Image.new("RGB", (64, 64), "teal"),
    ]
    assert [picture.flags(case) for case in cases] == [[], ["blurred"], ["noise"], ["blank"]]


def test_sound_flags():
    tone = samples.tone(1, 48000, 110)[None] / 12000 * 0.9
    noise = np.random.default_rng(0).normal(0, 0.1, tone.shape)
    cases = [tone, np.clip(tone, -0.4, 0.4), noise, 0 * tone, np.hstack([tone, 0 * tone, 0 * tone, tone])]
    assert [sound.flags(case, 48000) for case in cases] == [[], ["clipped"], ["noise"], ["silent"], ["gap"]]


def test_mesh_flags():
    ball = trimesh.creation.icosphere()
    loose = trimesh.Trimesh(**trimesh.triangles.to_kwargs(ball.triangles), process=False)
    assert [shape.flags([each]) for each in (ball, loose, trimesh.Trimesh(ball.vertices, ball.faces[5:]))] == [
        [],
        [],
        ["broken"],
    ]


def test_quality_labels_the_video_stand_in_and_keeps_going_past_a_damaged_file(tmp_path, home):
    video.write([samples.video_frame(0)] * 20, tmp_path / "frozen.mp4", 10)
    samples.video(tmp_path / "moving.mp4")
    samples.text(tmp_path / "bad.py", "def f(:")
    (tmp_path / "cut.png").write_bytes(samples.image(tmp_path / "a.png").read_bytes()[:80])
    found = run_json(
        "quality", "--judge", "none", "frozen.mp4", "moving.mp4", "bad.py", "cut.png", cwd=tmp_path, status=1
    )
    assert [(each["gq"] is None, each["flags"], each["marks"]) for each in found.values()] == [
        (False, ["frozen"], ["stand-in"]),
        (False, [], ["stand-in"]),
        (True, ["broken"], []),
        (True, ["broken"], []),
    ]
    assert not (home / "media").exists()
