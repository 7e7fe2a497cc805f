"""The one upright picture that the screen, models and judges all get."""

import io
from functools import cache
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from anyplay_sessions.media import limits
from anyplay_sessions.parts import Facts, Media
from anyplay_sessions.store.files import MediaFiles

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "HEIF", "AVIF")
_DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L", "I;16N")
_LOSSLESS_PIXELS = 4_000_000  # past this, a PNG of a photo is too slow to write and to send

Image.MAX_IMAGE_PIXELS = None  # `limits.check_pixels` does this job


class Portable(NamedTuple):
    path: Path
    changes: list[str]


def measure(path: Path) -> Facts:
    with _open(path) as image:
        width, height = image.size
        limits.check_pixels(width, height)
        # Pillow's TIFF reader reports the size after turning.
        if _orientation(image) >= 5 and image.format != "TIFF":
            width, height = height, width
        image.draft(None, (1, 1))
        _flattened(ImageOps.exif_transpose(image))  # a damaged file fails only when it is decoded
    return Facts(width=width, height=height)


def upright(path: Path, within: tuple[int, int] | None = None) -> Image.Image:
    """The picture as 8-bit sRGB on white, turned as its EXIF says, and shrunk to fit `within`."""
    with _open(path) as source:
        if within:
            source.draft(None, (max(within), max(within)))
        image = _flattened(ImageOps.exif_transpose(source))
    if within:
        image.thumbnail(within, Image.Resampling.LANCZOS)
    image.info.clear()
    return image


def _flattened(image: Image.Image) -> Image.Image:
    profile = _foreign_profile(image)
    if image.mode in _DEEP_MODES:
        image = _eight_bit(image)
    alpha = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    image = _srgb(image, profile)
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    return image


def portable(files: MediaFiles, media: Media) -> Portable:
    """A PNG or JPEG that any reader decodes to the upright picture: the original, where that is one."""
    original = files.existing(media.file)
    with _open(original) as image:
        checks = {
            "turned upright": _orientation(image) > 1,
            "transparency filled with white": image.has_transparency_data,
            "reduced to 8 bits": image.mode in _DEEP_MODES,
            "converted to sRGB": image.mode in ("CMYK", "LAB") or _foreign_profile(image) is not None,
            "first frame only": getattr(image, "is_animated", False) and image.format != "MPO",
        }
    changes = [change for change, applies in checks.items() if applies]
    if not changes and media.format in ("png", "jpg"):
        return Portable(original, [])
    if media.facts.width * media.facts.height <= _LOSSLESS_PIXELS:
        path = files.derived(media.file, ".png", lambda to: upright(original).save(to, compress_level=1))
        return Portable(path, [*changes, "saved as PNG"])
    path = files.derived(media.file, ".jpg", lambda to: upright(original).save(to, quality=95, subsampling=0))
    return Portable(path, [*changes, "saved as JPEG"])


@cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()


def _open(path: Path) -> Image.Image:
    _register_heif()
    try:
        return Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError as error:
        raise OSError("its header cannot be read") from error


def _orientation(image: Image.Image) -> int:
    value = image.getexif().get(ExifTags.Base.Orientation)
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def _foreign_profile(image: Image.Image) -> ImageCms.ImageCmsProfile | None:
    if not (data := image.info.get("icc_profile")):
        return None
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(data))
        return None if "srgb" in ImageCms.getProfileDescription(profile).lower() else profile
    except (OSError, ImageCms.PyCMSError):
        return None


def _srgb(image: Image.Image, profile: ImageCms.ImageCmsProfile | None) -> Image.Image:
    if profile:
        source = image if image.mode in ("CMYK", "L") else image.convert("RGB")
        try:
            return (
                ImageCms.profileToProfile(source, profile, ImageCms.createProfile("sRGB"), outputMode="RGB") or source
            )
        except ImageCms.PyCMSError:
            pass  # a profile that does not suit its picture is ignored, as viewers do
    return image.convert("RGB")


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns most 16-bit pictures white."""
    import numpy as np

    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    white = max(1.0 if image.mode == "F" else 65535.0, float(values.max()))
    return Image.fromarray((values.clip(0) * (255 / white)).round().astype(np.uint8))
