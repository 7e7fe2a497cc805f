"""Reduces pictures of more than 8 bits a sample, so that what they hold can be seen."""

from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from anyplay_sessions.media import limits
from anyplay_sessions.media.structure import tiff

_ZERO_IS_WHITE, _RGB, _LAB = 0, 2, 8  # TIFF's colour models
_DIM = 1 / 4  # of the type's range: a picture that stays below it was made for a smaller range
_FAINT = 1 / 16  # of the range: less than this is next to invisible
_OUTLIERS = 0.1  # per cent of the samples, such as a sensor's hot pixels
_Tag = ExifTags.Base


def eight_bit(data: bytes) -> tuple[Image.Image, list[str]]:
    """The first picture of a PNG or TIFF file, and what was done to it. A TIFF's turn and profile go with it."""
    # Pillow keeps only the high byte of deep colour, and reads no colour in floats.
    if data.startswith(b"\x89PNG"):
        return _reduced(np.atleast_3d(imagecodecs.png_decode(data)), _RGB)
    tags = tiff.first_page(memoryview(data))
    if not tags.keys() >= {_Tag.ImageWidth, _Tag.ImageLength, _Tag.PhotometricInterpretation}:
        raise OSError("its header cannot be read")
    limits.check_pixels(tags[_Tag.ImageWidth][0], tags[_Tag.ImageLength][0])
    values = imagecodecs.tiff_decode(data)
    if values.ndim == 3 and tags.get(_Tag.PlanarConfiguration) == [2]:
        values = np.moveaxis(values, 0, 2)
    values, model = np.atleast_3d(values), tags[_Tag.PhotometricInterpretation][0]
    bands = 3 if model in (_RGB, _LAB) else 1
    has_alpha = tags.get(_Tag.ExtraSamples, [int(values.shape[2] == bands + 1)])[0] != 0
    image, changes = _reduced(values[..., : bands + 1 if has_alpha else bands], model)
    image.getexif()[_Tag.Orientation] = tags.get(_Tag.Orientation, [1])[0]
    image.info["icc_profile"] = bytes(tags.get(_Tag.InterColorProfile, b""))
    return image, changes


def _reduced(values: NDArray[Any], model: int) -> tuple[Image.Image, list[str]]:
    size, changes = (values.shape[1], values.shape[0]), ["reduced to 8 bits"]
    full = 1.0 if values.dtype.kind == "f" else float(np.iinfo(values.dtype).max)
    if model == _LAB:
        return Image.frombytes("LAB", size, (values[..., :3] >> 8).astype(np.uint8).tobytes()), changes
    colour = values[..., : 1 if values.shape[2] < 3 else 3]
    black, white = _shown_range(colour, full)
    bands = 255 - _scaled(colour, black, white) if model == _ZERO_IS_WHITE else _scaled(colour, black, white)
    if values.shape[2] in (2, 4):
        bands = np.dstack([bands, _scaled(values[..., -1], 0, full)])
    if (black, white) != (0, full):
        changes.append(f"values from {black:g} to {white:g} shown as black to white")
    return Image.fromarray(bands[..., 0] if bands.shape[2] == 1 else bands), changes


def _shown_range(values: NDArray[Any], full: float) -> tuple[float, float]:
    """The values for black and white: the type's own, unless the picture would be dark, clipped or blank in them."""
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    if not finite.size:
        return 0, full
    low, high = float(finite.min()), float(finite.max())
    dark, bright = map(float, np.percentile(finite, [_OUTLIERS, 100 - _OUTLIERS], method="nearest"))
    if 0 < bright - dark < _FAINT * (high - low):
        low, high = max(low, min(dark, 0)), bright  # a few dark marks are content, but a few far below zero are not
    if high <= 0 and low == high:
        return 0, full
    if _DIM * full <= high <= full:
        white = full
    elif values.dtype.kind == "f":
        white = high if low < high else max(high, full)
    else:
        white = 2 ** int(high).bit_length() - 1  # the range of a 10, 12 or 14-bit sensor
    if low < -_FAINT * white or 0 < high - low < _FAINT * white:
        return low, high
    return 0, white


def _scaled(values: NDArray[Any], black: float, white: float) -> NDArray[np.uint8]:
    scaled = np.nan_to_num(np.clip(values.astype(np.result_type(values, np.float32)), black, white), nan=black)
    return np.asarray(np.rint((scaled - black) * (255 / (white - black))), np.uint8)
