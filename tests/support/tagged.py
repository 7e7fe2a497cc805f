"""Files that say where and by whom they were made. Every such value holds `SECRET`."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from support import samples

SECRET = b"Harbour Lane 12"
WORDS = SECRET.decode()
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><dc:creator>' + SECRET + b"</dc:creator></x:xmpmeta>"
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def exif(orientation=1):
    tags = Image.Exif()
    tags.update({ExifTags.Base.Orientation: orientation, ExifTags.Base.Artist: WORDS})
    tags[ExifTags.IFD.GPSInfo] = {1: "N", 2: (48.0, 51.0, 29.0), ExifTags.GPS.GPSMapDatum: WORDS}
    tags[ExifTags.IFD.Exif] = {ExifTags.Base.BodySerialNumber: WORDS, ExifTags.Base.MakerNote: SECRET}
    return tags.tobytes()


def photo(path, orientation=1, **options):
    text = PngImagePlugin.PngInfo()
    text.add_text("Author", WORDS)
    text.add_itxt("XML:com.adobe.xmp", XMP.decode())
    options |= {"exif": exif(orientation), "xmp": XMP, "comment": SECRET, "pnginfo": text, "icc_profile": PROFILE}
    samples.quadrants().save(path, **options)
    return appended(path)


def appended(path):
    """As a phone appends the film of a motion photo."""
    path.write_bytes(path.read_bytes() + struct.pack(">I", 8 + len(SECRET)) + b"mpvd" + SECRET)
    return path


def cover():
    """A JPEG of noise, in which much looks like the start of an MP3 frame."""
    noise = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    Image.fromarray(noise).save(file := io.BytesIO(), "JPEG", exif=exif(), quality=100)
    return file.getvalue()


def id3(*frames):
    body = b"".join(name + struct.pack(">IH", len(value), 0) + value for name, value in frames)
    return b"ID3\3\0\0" + bytes(len(body) >> shift & 0x7F for shift in (21, 14, 7, 0)) + body


def wrapped(path):
    """Puts an ID3v2 tag before a file, and APE and ID3v1 tags after it."""
    data = path.read_bytes()
    if data.startswith(b"ID3"):
        data = data[10 + data[9] :]
    item = struct.pack("<II", len(cover()), 2) + b"Cover Art (Front)\0" + cover()
    header, footer = (b"APETAGEX" + struct.pack("<4I8x", 2000, len(item) + 32, 1, kind << 29) for kind in (5, 4))
    before = id3((b"TPE1", b"\0" + SECRET), (b"APIC", b"\0image/jpeg\0\3\0" + cover()))
    path.write_bytes(before + data + header + item + footer + b"TAG" + SECRET.ljust(125, b"\0"))
    return path


def recording(source, *, with_cover=False, with_track=False, **options):
    """A copy with tags, and if asked a cover or a timed track of positions, as drones write."""
    target, muxer = source.with_stem("tagged"), "mp4" if source.suffix == ".m4a" else None
    with av.open(source) as old, av.open(target, "w", muxer, options) as new:
        new.metadata.update(artist=WORDS, title=WORDS, comment=WORDS * 6000, location="+48.8577+002.2950/")
        streams = [new.add_stream_from_template(stream, opaque=True) for stream in old.streams]
        for stream in streams:
            stream.metadata["title"] = WORDS
        extras = []
        if with_cover:
            extras.append((new.add_mux_stream("mjpeg", width=256, height=256), cover()))
            extras[-1][0].disposition = av.stream.Disposition.attached_pic.value
        if with_track:
            track = new.add_mux_stream("subrip" if source.suffix == ".mkv" else "mov_text")
            extras.append((track, struct.pack(">H", len(SECRET)) + SECRET))
        if source.suffix == ".mkv":
            new.add_attachment("track.gpx", "text/xml", SECRET)
        for stream, content in extras:
            packet = av.Packet(content)
            packet.stream, packet.time_base, packet.pts, packet.dts, packet.duration = stream, Fraction(1, 10), 0, 0, 5
            new.mux(packet)
        for packet in old.demux():
            if packet.size:
                packet.stream = streams[packet.stream.index]
                new.mux(packet)
    return target
