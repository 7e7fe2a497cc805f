import struct
import zlib
from pathlib import Path

import imagecodecs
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


def deep_tiff(values, **options):
    options = {"photometric": "rgb" if values.ndim == 3 else "minisblack", "compression": "lzw"} | options
    return imagecodecs.tiff_encode(values, **options)


def test_a_deep_tiff_with_a_plane_for_each_colour_keeps_its_colours(library, tmp_path):
    planes = np.moveaxis(np.array(samples.quadrants(), np.uint16) * 16, 2, 0).copy()
    (path := tmp_path / "planes.tiff").write_bytes(deep_tiff(planes, planarconfig="separate"))
    assert samples.is_upright(as_given(library, path)[1], tolerance=2)


def test_twelve_bits_in_a_sixteen_bit_picture_are_visible_and_the_scaling_is_recorded(library):
    _, shown, changes = as_given(library, Path(__file__).parent / "cases/grey16_twelve_bits.png")
    assert shown.convert("L").getextrema() == (0, 255)
    assert "values from 0 to 4095 shown as black to white" in changes


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(
    ("kind", "form", "black", "white"),
    [
        ("png", "uint16", 0, 255),
        ("png", "uint16", 0, 1023),
        ("png", "uint16", 0, 4095),
        ("png", "uint16", 0, 65535),
        ("tiff", "uint16", 0, 16383),
        ("tiff", "uint16", 29000, 30000),
        ("tiff", "int16", -1000, 3000),
        ("tiff", "int32", 0, 4095),
        ("tiff", "uint32", 0, 2**32 - 1),
        ("tiff", "float16", 0, 1),
        ("tiff", "float32", 0, 1),
        ("tiff", "float32", 0, 0.001),
        ("tiff", "float32", -1, 1),
        ("tiff", "float64", 0, 900),
    ],
)
def test_a_deep_picture_is_visible_whatever_part_of_its_range_it_uses(
    library, tmp_path, kind, form, black, white, channels
):
    ramp = np.linspace(black, white, 5)[None]
    opaque = np.full_like(ramp, 1 if "float" in form else np.iinfo(form).max)
    values = np.dstack([ramp, ramp[:, ::-1], ramp, opaque][:channels]).astype(form)
    values = values[..., 0] if channels == 1 else values
    (path := tmp_path / "deep").write_bytes(imagecodecs.png_encode(values) if kind == "png" else deep_tiff(values))
    _, shown, changes = as_given(library, path)
    assert np.array(shown)[0, :, 0].tolist() == pytest.approx([0, 64, 128, 191, 255], abs=1)
    assert "reduced to 8 bits" in changes


def test_a_hot_pixel_and_missing_values_do_not_darken_the_rest(library, tmp_path):
    values = np.linspace(0, 1, 10000, dtype=np.float32).reshape(100, 100)
    values[0, :3] = 5000, np.nan, np.inf
    Image.fromarray(values).save(path := tmp_path / "sensor.tiff")
    assert np.median(as_given(library, path)[1]) == pytest.approx(128, abs=2)


@pytest.mark.parametrize("kind", ["png", "tiff"])
@pytest.mark.parametrize("orientation", [3, 6])
def test_a_deep_picture_is_turned_once(library, tmp_path, kind, orientation):
    exif, values = Image.Exif(), np.array([[0, 4095, 0], [0, 0, 0]], np.uint16)
    exif[0x112] = orientation
    Image.fromarray(values).transpose(STORED[orientation]).save(path := tmp_path / f"deep.{kind}", exif=exif.tobytes())
    assert np.array(as_given(library, path)[1])[..., 0].tolist() == [[0, 255, 0], [0, 0, 0]]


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
