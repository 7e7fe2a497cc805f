"""Decodes images into the one upright picture that the screen, models and judges all get."""

import io
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from anyplay_sessions.media import limits
from anyplay_sessions.parts import Facts, Media
from anyplay_sessions.store.files import MediaFiles

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "HEIF", "AVIF")
_REDUCTION = "reduction"  # the key in a deep picture's `info` for what was done to it
_LOSSLESS_PIXELS = 4_000_000  # past this, a PNG of a photo is too slow to write and to send

Image.MAX_IMAGE_PIXELS = None  # `limits.check_pixels` does this job


class Portable(NamedTuple):
    path: Path
    changes: list[str]


def measure(path: Path) -> Facts:
    with _open(path) as image:
        width, height = image.size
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
    alpha = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    image = _srgb(image, profile)
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    return image


def portable(files: MediaFiles, media: Media) -> Portable:
    """A PNG or JPEG with nothing private that any reader decodes to the upright picture: the original, if it is one."""
    from anyplay_sessions.media import metadata  # slow to import

    original = files.existing(media.file)
    listed = files.derived(media.file, ".changes", lambda to: to.write_text("\n".join(_changes(original)), "utf-8"))
    changes = listed.read_text("utf-8").splitlines()
    removed = [metadata.REMOVED] if metadata.holds_private_metadata(files, media.file) else []
    if not changes and media.format in ("png", "jpg"):
        with suppress(metadata.CannotClean):  # decoding it leaves the metadata behind too
            return Portable(metadata.without_private_metadata(files, media.file), removed)
    if media.facts.width * media.facts.height <= _LOSSLESS_PIXELS:
        path = files.derived(media.file, ".upright.png", lambda to: upright(original).save(to, compress_level=1))
        return Portable(path, [*changes, *removed, "saved as PNG"])
    path = files.derived(media.file, ".upright.jpg", lambda to: upright(original).save(to, quality=95, subsampling=0))
    return Portable(path, [*changes, *removed, "saved as JPEG"])


def _changes(path: Path) -> list[str]:
    with _open(path) as image:
        checks = {
            "turned upright": _orientation(image) > 1,
            "transparency filled with white": image.has_transparency_data,
            "converted to sRGB": image.mode in ("CMYK", "LAB") or _foreign_profile(image) is not None,
            "first frame only": getattr(image, "is_animated", False) and image.format != "MPO",
        }
        return [*(change for change, applies in checks.items() if applies), *image.info.get(_REDUCTION, [])]


@cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()


def _open(path: Path) -> Image.Image:
    """The picture with at most 8 bits a sample. It is decoded here only if it had more."""
    _register_heif()
    data = path.read_bytes()  # given a path, Pillow scrambles an uncompressed TIFF that lies on its side
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError as error:
        if not data.startswith((b"II", b"MM")):
            raise OSError("its header cannot be read") from error
        return _reduced(data, None)
    limits.check_pixels(*image.size)
    return _reduced(data, image) if _is_deep(image) else image


def _is_deep(image: Image.Image) -> bool:
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return max(image.tag_v2.get(ExifTags.Base.BitsPerSample, (1,))) > 8 and image.mode != "CMYK"
    return isinstance(image, PngImagePlugin.PngImageFile) and ";16" in str(image.tile[0].args)


def _reduced(data: bytes, opened: Image.Image | None) -> Image.Image:
    """`opened` is None for a TIFF of a kind that Pillow does not know."""
    from anyplay_sessions.media import deep_pictures  # slow to import

    try:
        image, changes = deep_pictures.eight_bit(data)
    except (RuntimeError, ValueError, IndexError) as error:
        raise OSError(f"its samples cannot be decoded: {error}") from error
    image.info[_REDUCTION] = changes
    if getattr(opened, "is_animated", False):
        changes.append("first frame only")
    if opened and opened.format == "PNG":
        image.info["icc_profile"] = opened.info.get("icc_profile")
        image.getexif()[ExifTags.Base.Orientation] = _orientation(opened)
    return image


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
        with suppress(ImageCms.PyCMSError):  # a profile that does not suit its picture is ignored, as viewers do
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(source, profile, srgb, outputMode="RGB") or source
    return image.convert("RGB")
