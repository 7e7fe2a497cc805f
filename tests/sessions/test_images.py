import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import images
from anyplay_sessions.media.intake import take_in
from support import samples

Turn = Image.Transpose
# How a camera stores the upright picture under each EXIF orientation.
STORED = {1: None, 2: Turn.FLIP_LEFT_RIGHT, 3: Turn.ROTATE_180, 4: Turn.FLIP_TOP_BOTTOM}
STORED |= {5: Turn.TRANSPOSE, 6: Turn.ROTATE_90, 7: Turn.TRANSVERSE, 8: Turn.ROTATE_270}


def as_given(library, path):
    """The stored part, what the screen decodes, and what a model is handed."""
    part = take_in(library.files, path)
    portable = images.portable(library.files, part)
    assert library.files.path(part.file).read_bytes() == path.read_bytes()
    with Image.open(portable.path) as handed:
        assert handed.format in ("PNG", "JPEG")
        assert handed.getexif().get(0x112, 1) == 1
        shown = images.upright(library.files.path(part.file))
        assert np.array_equal(shown, handed.convert("RGB"))
    assert (part.facts.width, part.facts.height) == shown.size
    return part, shown, portable.changes


@pytest.mark.parametrize("kind", ["png", "jpg", "webp", "gif", "bmp", "tiff", "heic", "avif"])
def test_each_format_is_known_by_its_content(library, tmp_path, kind):
    misnamed = samples.image(tmp_path / f"picture.{kind}").rename(tmp_path / "notes.txt")
    part, shown, _ = as_given(library, misnamed)
    assert (part.modality, part.format) == ("image", kind)
    assert samples.is_upright(shown)


@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "tiff", "heic", "avif"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_exif_orientation_comes_out_upright(library, tmp_path, kind, orientation):
    exif, picture = Image.Exif(), samples.quadrants()
    exif[0x112] = orientation
    stored = picture if STORED[orientation] is None else picture.transpose(STORED[orientation])
    stored.save(path := tmp_path / f"photo.{kind}", exif=exif.tobytes())
    _, shown, _ = as_given(library, path)
    assert shown.size == picture.size
    assert samples.is_upright(shown)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_colours_under_transparency_never_show(library, tmp_path, mode):
    Image.new("RGBA", (8, 8), (0, 90, 0, 0)).convert(mode).save(path := tmp_path / "hidden.png")
    _, shown, changes = as_given(library, path)
    assert shown.getcolors() == [(64, (255, 255, 255))]
    assert "transparency filled with white" in changes


def test_cmyk_keeps_its_colours(library, tmp_path):
    samples.quadrants().convert("CMYK").save(path := tmp_path / "print.jpg", quality=95)
    _, shown, changes = as_given(library, path)
    assert samples.is_upright(shown)
    assert "converted to sRGB" in changes


@pytest.mark.parametrize("kind", ["png", "tiff"])
def test_sixteen_bits_are_scaled_and_not_clipped(library, tmp_path, kind):
    Image.fromarray(np.array([[0, 32768, 65535]], dtype=np.uint16)).save(path := tmp_path / f"deep.{kind}")
    assert np.array(as_given(library, path)[1])[0, :, 0].tolist() == [0, 128, 255]


def test_a_plain_picture_is_handed_on_untouched(library, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert as_given(library, samples.image(tmp_path / "plain.jpg", icc_profile=profile))[2] == []


def test_an_animation_says_that_only_its_first_frame_goes(library, tmp_path):
    path = samples.image(tmp_path / "moving.gif", save_all=True, append_images=[Image.new("RGB", (96, 64))])
    assert "first frame only" in as_given(library, path)[2]


def test_too_many_pixels_are_refused_from_the_header(library, tmp_path):
    data = bytearray(samples.image(path := tmp_path / "vast.png").read_bytes())
    data[16:24] = struct.pack(">II", 60_000, 60_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(BadInput, match=r"vast\.png is 60,000 × 60,000, over the limit of 250 megapixels"):
        take_in(library.files, path)
