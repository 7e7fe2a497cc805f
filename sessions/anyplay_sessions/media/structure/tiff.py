"""TIFF: a directory of tags for each page. tifftools writes new directories around the same strips and tiles."""

import io
from collections.abc import Iterator
from typing import Any

import tifftools
from PIL.ExifTags import Base

from anyplay_sessions.media.structure.pieces import BytesFile, Piece

_NEEDED = {
    *(Base.NewSubfileType, Base.SubfileType, Base.ImageWidth, Base.ImageLength, Base.PageNumber, Base.Orientation),
    *(Base.BitsPerSample, Base.SamplesPerPixel, Base.ExtraSamples, Base.SampleFormat, Base.PlanarConfiguration),
    *(Base.MinSampleValue, Base.MaxSampleValue, Base.SMinSampleValue, Base.SMaxSampleValue, Base.FillOrder),
    *(Base.Compression, Base.Predictor, Base.T4Options, Base.T6Options, Base.JPEGTables),
    *range(512, 522),  # the tables of old-style JPEG
    *(Base.StripOffsets, Base.RowsPerStrip, Base.StripByteCounts),
    *(Base.TileWidth, Base.TileLength, Base.TileOffsets, Base.TileByteCounts),
    *(Base.PhotometricInterpretation, Base.ColorMap, Base.InterColorProfile, Base.InkSet, Base.TransferFunction),
    *(Base.WhitePoint, Base.PrimaryChromaticities, Base.ReferenceBlackWhite),
    *(Base.YCbCrCoefficients, Base.YCbCrSubSampling, Base.YCbCrPositioning),
    *(Base.XResolution, Base.YResolution, Base.ResolutionUnit, Base.Software),
}
_ALIGNMENT = 16  # bytes a page by which two writers may differ


def first_page(data: memoryview) -> dict[int, Any]:
    """The values of the first page's tags."""
    return {tag: entry.get("data") for tag, entry in tifftools.read_tiff(BytesFile(data))["ifds"][0]["tags"].items()}


def _is_thumbnail(page: dict[str, Any]) -> bool:
    kind = page["tags"].get(Base.NewSubfileType)
    return bool(kind and kind["data"][0] & 1)


def cleaned(data: memoryview) -> Iterator[Piece]:
    file = tifftools.read_tiff(BytesFile(data))
    tags_before = sum(len(page["tags"]) for page in file["ifds"])
    pages = file["ifds"] = [page for index, page in enumerate(file["ifds"]) if not index or not _is_thumbnail(page)]
    for page in pages:
        page["tags"] = {tag: entry for tag, entry in page["tags"].items() if tag in _NEEDED}
    tifftools.write_tiff(file, copy := io.BytesIO())
    lost_tags = sum(len(page["tags"]) for page in pages) < tags_before
    lost_bytes = len(data) - len(copy.getbuffer()) > _ALIGNMENT * len(pages)
    yield copy.getbuffer() if lost_tags or lost_bytes else data
