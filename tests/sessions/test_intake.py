import os
import random
import re
import zipfile
from itertools import product

import numpy as np
import pytest
from PIL import Image

from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import intake, saving
from support import samples


def noisy_image(path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), dtype=np.uint8)).save(path)
    return path


MAKERS = {
    **dict.fromkeys(["png", "jpg", "webp", "gif", "bmp", "tiff", "heic", "avif"], noisy_image),
    **dict.fromkeys(["wav", "mp3", "flac", "m4a", "opus", "ogg"], lambda path: samples.audio(path, seconds=4)),
    **dict.fromkeys(["mov", "mkv"], samples.video),
    "mp4": lambda path: samples.video(path, frames=100, movflags="faststart"),
    "webm": lambda path: samples.video(path, "libvpx-vp9"),
    "pdf": samples.pdf,
    "docx": samples.word,
    "xlsx": samples.workbook,
    **dict.fromkeys(["glb", "gltf", "obj", "ply", "stl", "off"], samples.mesh),
}


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("share", [0, 0.5])
def test_an_empty_or_cut_off_file_is_refused_by_name(library, tmp_path, kind, share):
    data = MAKERS[kind](path := tmp_path / f"broken.{kind}").read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    with pytest.raises(BadInput, match=rf"^broken\.{kind} is {'damaged' if share else 'empty'}"):
        intake.take_in(library.files, path)
    assert not list(library.folder.glob("media/*"))


@pytest.mark.filterwarnings("ignore:::PIL.*")
@pytest.mark.parametrize("kind", MAKERS)
def test_scrambled_bytes_are_taken_or_refused_but_crash_nothing(tmp_path, kind):
    whole = MAKERS[kind](path := tmp_path / f"scrambled.{kind}").read_bytes()
    chance = random.Random(kind)
    for _ in range(15):
        data = bytearray(whole)
        for _ in range(4):
            data[chance.randrange(min(len(data), chance.choice([200, 10**9])))] = chance.randrange(256)
        path.write_bytes(data)
        try:
            assert intake.check(path).name == path.name
        except BadInput as error:
            assert str(error).startswith(path.name)


def test_what_is_no_supported_file_says_what_it_is(tmp_path):
    (tmp_path / "program").write_bytes(b"\x7fELF\2\1\1" + bytes(range(256)))
    (tmp_path / "old.doc").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    (tmp_path / "blank.txt").write_bytes(b"\xef\xbb\xbf \r\n")
    (tmp_path / "photo.jpg").write_text("<html>Not found</html>")
    (tmp_path / "padded.csv").write_bytes(b"name,city\nAnn\0,Oslo\n")
    (tmp_path / "folder").mkdir()
    os.mkfifo(tmp_path / "pipe")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("a.txt", "a")
    causes = {"program": "not of a supported type", "old.doc": "Save it as plain DOCX", "blank.txt": "is empty"}
    causes |= {
        "photo.jpg": "holds plain text",
        "padded.csv": "control characters",
        "folder": "folder",
        "pipe": "device",
        "all.zip": "archive",
        "gone": "not found",
    }
    for name, cause in causes.items():
        with pytest.raises(BadInput, match=f"^{re.escape(name)} .*{cause}"):
            intake.check(tmp_path / name)


@pytest.mark.parametrize(("kind", "size"), [*product(["flac", "mp3", "wav"], [32, 100_000]), ("ogg", 32)])
def test_sound_behind_an_id3_tag_is_known_by_its_own_format(tmp_path, kind, size):
    path = samples.audio(tmp_path / f"tagged.{kind}", seconds=2)
    path.write_bytes(
        b"ID3\3\0\0" + bytes(size >> shift & 127 for shift in (21, 14, 7, 0)) + bytes(size) + path.read_bytes()
    )
    checked = intake.check(path)
    assert checked.format == kind
    assert checked.facts.seconds == pytest.approx(2, abs=0.2)


def test_too_many_bytes_are_refused_unread(tmp_path):
    os.truncate(path := samples.image(tmp_path / "huge.png"), 50 * 10**9)
    with pytest.raises(BadInput, match="is 50 GB, over the limit of 500 MB for image files"):
        intake.check(path)


def test_equal_bytes_are_stored_once_and_saved_under_a_true_name(library, tmp_path):
    first = intake.take_in(library.files, samples.image(tmp_path / "a.png"))
    second = intake.take_in(library.files, samples.image(tmp_path / "my $photo.jpg", format="PNG"))
    assert [path.name for path in library.folder.glob("media/*")] == [first.file] == [second.file]
    assert saving.suggested_name(second) == "my_photo.png"
