"""Opens and checks sound and video files."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from anyplay_sessions.media import limits
from anyplay_sessions.parts import Facts, Modality

# The demuxer is always named: left to guess, FFmpeg follows playlists to other files and to URLs.
_DEMUXERS = {"m4a": "mp4", "mov": "mp4", "opus": "ogg", "webm": "matroska", "mkv": "matroska"}
_LONGEST_OGG_PAGE = 65307
_STREAMED_WAV = 0x7FFF0000  # writers that cannot seek back put a huge size in the header


@contextmanager
def open_container(path: Path, kind: str = "") -> Iterator[InputContainer]:
    kind = kind or path.suffix[1:]
    with (
        path.open("rb") as file,
        av.open(file, "r", _DEMUXERS.get(kind, kind), metadata_errors="replace") as opened,
    ):
        yield opened


def picture_stream(container: InputContainer) -> VideoStream | None:
    """The video, which a song's cover is not."""
    return next((s for s in container.streams.video if not s.disposition & Disposition.attached_pic), None)


def start_of(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


def measure(path: Path, kind: str) -> tuple[Modality, str, Facts]:
    """The modality, the extension to store the file under, and its facts."""
    try:
        return _measure(path, kind)
    except av.FFmpegError as error:
        raise limits.damaged(f"it cannot be decoded: {error.strerror}") from error


def _measure(path: Path, kind: str) -> tuple[Modality, str, Facts]:
    with open_container(path, kind) as container:
        video = picture_stream(container)
        audio = next(iter(container.streams.audio), None)
        declared = (container.duration or 0) / av.time_base
        limits.check_seconds(declared)
        if video and video.codec_context:
            limits.check_pixels(video.width, video.height)
        streams = [stream for stream in (video, audio) if stream]
        if not streams:
            raise limits.damaged("it holds neither sound nor pictures")
        if any(stream.codec_context is None for stream in streams):
            raise limits.Refused("uses a codec that cannot be decoded. Convert it to H.264 and AAC.")
        first = {}
        end = whole_end = 0.0
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                reached = float((packet.pts + (packet.duration or 0)) * packet.time_base) - start_of(container)
                limits.check_seconds(reached)
                whole_end = max(whole_end, reached)
                end = max(end, reached) if packet.stream in streams else end
            if packet.stream in streams and packet.stream.type not in first and (decoded := packet.decode()):
                first[packet.stream.type] = decoded[0]
        if len(first) < len(streams) and not (video and "video" in first):
            raise limits.damaged("nothing in it can be decoded")
        _check_length(path, kind, declared - max(0, start_of(container)), whole_end)
        sound = first.get("audio")
        rate, channels = (sound.sample_rate, sound.layout.nb_channels) if isinstance(sound, av.AudioFrame) else (0, 0)
        if video and isinstance(picture := first["video"], av.VideoFrame):
            width, height = display_size(picture, video)
            frame_rate = float(video.average_rate or video.guessed_rate or 25)
            return Modality.VIDEO, kind, Facts(width, height, end, frame_rate, rate, channels)
        if kind == "ogg" and audio and audio.codec_context.name.endswith("opus"):
            kind = "opus"
        return Modality.AUDIO, "m4a" if kind == "mp4" else kind, Facts(0, 0, end, 0, rate, channels)


def display_size(frame: av.VideoFrame, stream: VideoStream) -> tuple[int, int]:
    width = round(frame.width * (stream.sample_aspect_ratio or 1))
    return (frame.height, width) if round(frame.rotation / 90) % 2 else (width, frame.height)


def _check_length(path: Path, kind: str, declared: float, found: float) -> None:
    with path.open("rb") as file:
        head = file.read(1 << 20)
    if kind == "wav":
        (promised,) = struct.unpack_from("<I", head, 4)
        cut_off = path.stat().st_size < 0.98 * promised - 64 and promised < _STREAMED_WAV
    elif kind == "ogg":
        cut_off = _ends_inside_a_page(path)
    elif kind == "mp3" and not re.search(rb"(Xing|Info)\0\0\0", head):
        cut_off = False  # without that header the declared length is only an estimate
    else:
        cut_off = found < 0.9 * declared - 0.25
    if cut_off:
        raise limits.damaged(f"it is cut off after {found:.1f} s")


def _ends_inside_a_page(path: Path) -> bool:
    """Ogg states no length for the whole file, only for each page."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LONGEST_OGG_PAGE))
        tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
