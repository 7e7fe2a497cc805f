import struct

import numpy as np
import pytest

from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import intake, saving
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.media.renderer import MeshRenderer, View
from support import samples

FRONT = View(azimuth=0, elevation=0)


@pytest.fixture
def draw(library, runner):
    renderer = MeshRenderer(library.files)
    yield lambda part, view=FRONT: runner.run(renderer.draw(part, view, (200, 200), "#ffffff"))
    runner.run(renderer.close())


def covered(picture):
    return (np.array(picture).min(axis=2) < 250).mean()


def strongest_channels(picture):
    return [int(np.argmax(picture.getpixel(point))) for point in ((70, 70), (130, 70), (70, 130))]


@pytest.mark.slow
def test_each_format_is_known_by_its_content_and_drawn(library, tmp_path, draw):
    files = [samples.mesh(tmp_path / f"box.{kind}") for kind in ("glb", "gltf", "obj", "ply", "stl", "off")]
    files += [
        samples.mesh(tmp_path / "text.ply", encoding="ascii"),
        samples.mesh(tmp_path / "text.stl", file_type="stl_ascii"),
    ]
    for path in files:
        part = take_in(library.files, path.rename(tmp_path / "model.dat"))
        assert (part.modality, part.format, part.facts.triangles) == ("3d", path.suffix[1:], 12)
        assert 0.05 < covered(draw(part)) < 0.6


def test_point_clouds_keep_their_colours(library, tmp_path, draw):
    for kind in ("ply", "glb"):
        part = take_in(library.files, samples.cloud(tmp_path / f"cloud.{kind}"))
        assert (part.facts.points, part.facts.triangles) == (2000, 0)
        assert samples.RED in [colour for _, colour in draw(part).getcolors(40000)]


def test_textures_travel_with_the_mesh(library, tmp_path, draw):
    for kind in ("glb", "gltf", "obj"):
        (source := tmp_path / kind).mkdir()
        part = take_in(library.files, samples.mesh(source / f"square.{kind}", samples.textured_square()))
        (saved := tmp_path / f"saved-{kind}").mkdir()
        saving.save(library.files, part, saved / part.name)
        assert {p.name: p.read_bytes() for p in saved.iterdir()} == {p.name: p.read_bytes() for p in source.iterdir()}
        source.rename(tmp_path / f"moved-{kind}")
        assert strongest_channels(draw(part)) == [0, 1, 2]


def test_a_mesh_can_name_no_file_outside_its_folder(library, tmp_path):
    (folder := tmp_path / "mesh").mkdir()
    secret = samples.image(tmp_path / "secret.png")
    (folder / "link.png").symlink_to(secret)
    path = samples.text(folder / "a.obj", "mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n")
    for name in ("../secret.png", secret, "link.png"):
        samples.text(folder / "a.mtl", f"newmtl m\nmap_Kd {name}\n")
        assert list(intake.check(path).companions) == ["a.mtl"]
    assert intake.check(path, from_user=False).companions == {}


def test_a_gltf_without_its_buffer_names_it(library, tmp_path):
    path = samples.mesh(tmp_path / "box.gltf")
    next(tmp_path.glob("*.bin")).unlink()
    with pytest.raises(BadInput, match=r"needs gltf_buffer.*\.bin"):
        take_in(library.files, path)


PLY = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
PLY += "element face {}\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n1 0 0\n0 1 0\n{}\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ply", PLY.format(1, "3 0 1 7"), "vertex that does not exist"),
        ("a.ply", PLY.format(1, "3 0 1 -5"), "vertex that does not exist"),
        ("a.ply", PLY.format(20_000_000, "3 0 1 2"), "20,000,000 triangles, over the limit"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n", "vertex that does not exist"),
        ("a.obj", "v 0 0 0\nv nan 0 0\nv 0 1 0\nf 1 2 3\n", "damaged"),
        ("a.ply", PLY.replace("1 0 0", "nan 0 0").format(1, "3 0 1 2"), "not numbers"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nf 1 3", "cut off"),
        ("a.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 3\n", "face index outside"),
    ],
)
def test_bad_geometry_is_refused(library, tmp_path, name, content, message):
    with pytest.raises(BadInput, match=message):
        take_in(library.files, samples.text(tmp_path / name, content))


def test_a_glb_with_a_wrong_index_is_refused(library, tmp_path):
    path = samples.mesh(tmp_path / "box.glb")
    indices = samples.coloured_box().faces.astype("<u4").tobytes()
    path.write_bytes(path.read_bytes().replace(indices, struct.pack("<I", 999) + indices[4:]))
    with pytest.raises(BadInput, match="vertex that does not exist"):
        take_in(library.files, path)
