"""Opens and checks sound and video files. A file that was joined from several is read as one after the other."""

import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from anyplay_sessions.media import limits
from anyplay_sessions.media.structure import flac, matroska, mp3, mp4, ogg, wav
from anyplay_sessions.media.structure.pieces import BytesFile, mapped
from anyplay_sessions.parts import Facts, Modality

# Each module has the name of FFmpeg's demuxer, which is always named: left to guess, FFmpeg follows playlists to other
# files and to URLs.
STRUCTURES: dict[str, ModuleType] = {
    "wav": wav,
    "mp3": mp3,
    "flac": flac,
    "ogg": ogg,
    "opus": ogg,
    "mp4": mp4,
    "m4a": mp4,
    "mov": mp4,
    "webm": matroska,
    "mkv": matroska,
}
_FAILURES_IN_A_ROW = 10


class _Measured(NamedTuple):
    facts: Facts
    codec: str  # of the sound
    cut_off: bool


def _open(data: memoryview, kind: str) -> InputContainer:
    demuxer = STRUCTURES[kind].__name__.rpartition(".")[2] if kind in STRUCTURES else kind
    options = {"ignore_length": "1"} if demuxer == "wav" and wav.understates_length(data) else {}
    return av.open(BytesFile(data), "r", demuxer, options, metadata_errors="replace")


@contextmanager
def open_container(path: Path, kind: str = "") -> Iterator[InputContainer]:
    """The first recording of a file."""
    kind = kind or path.suffix[1:]
    with _open(recordings(path, kind)[0], kind) as container:
        yield container


def recordings(path: Path, kind: str) -> list[memoryview]:
    """The bytes of each file that was joined to make this one. Most files are one."""
    data = mapped(path)
    return [data[span.start : span.stop] for span in _spans(path, kind, path.stat().st_mtime_ns, len(data))]


@lru_cache(maxsize=64)
def _spans(path: Path, kind: str, modified: int, size: int) -> list[range]:
    """Finding the seams may read the whole file, which is too slow for every seek."""
    return (STRUCTURES[kind].recordings(mapped(path)) if kind in STRUCTURES else []) or [range(size)]


def opened_from(path: Path, start: float) -> Generator[tuple[InputContainer | None, float]]:
    """Each recording from the one that plays at `start`, or None if it cannot be opened, and the time it begins at."""
    kind, begins = path.suffix[1:], 0.0
    found = recordings(path, kind)
    for index, data in enumerate(found):
        try:
            seconds = math.inf if data is found[-1] else _seconds(path, path.stat().st_mtime_ns, index)
            container = _open(data, kind)
        except (av.FFmpegError, limits.Refused):
            if len(found) == 1:
                raise
            yield None, begins
            continue
        with container:
            if begins + seconds > start:
                yield container, begins
        begins += seconds


@lru_cache(maxsize=1024)
def _seconds(path: Path, modified: int, index: int) -> float:
    kind = path.suffix[1:]
    return _measure(recordings(path, kind)[index], kind).facts.seconds


def packets(container: InputContainer, *streams: av.stream.Stream) -> Iterator["av.Packet[Any] | None"]:
    """None stands for a stretch where the file's structure breaks. Reading goes on after it, if it can."""
    failures = 0
    while failures < _FAILURES_IN_A_ROW:
        try:
            for packet in container.demux(*streams):
                failures = 0
                yield packet
            return
        except av.FFmpegError:
            failures += 1
            yield None


def decode(packet: "av.Packet[Any] | None") -> Sequence[object] | None:
    """A packet's frames, or None if it is damaged. Decoding goes on with the next."""
    try:
        return None if packet is None else packet.decode()
    except av.FFmpegError:
        return None


def picture_stream(container: InputContainer) -> VideoStream | None:
    """The video, which a song's cover is not."""
    return next((s for s in container.streams.video if not s.disposition & Disposition.attached_pic), None)


def sound_stream(container: InputContainer) -> AudioStream | None:
    """The first sound that there is a decoder for."""
    return next((stream for stream in container.streams.audio if stream.codec_context), None)


def start_of(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


def display_size(frame: av.VideoFrame, stream: VideoStream) -> tuple[int, int]:
    width = round(frame.width * (stream.sample_aspect_ratio or 1))
    return (frame.height, width) if round(frame.rotation / 90) % 2 else (width, frame.height)


def measure(path: Path, kind: str) -> tuple[Modality, str, Facts]:
    """The modality, the extension to store the file under, and its facts. Of joined sounds, the richest form counts."""
    parts: list[_Measured] = []
    seconds, problems = 0.0, []
    for data in recordings(path, kind):
        try:
            parts.append(_measure(data, kind))
        except av.FFmpegError as error:
            problems.append(f"it cannot be decoded: {error.strerror}")
        except _Undecodable as error:
            problems.append(str(error))
        else:
            limits.check_seconds(seconds := seconds + parts[-1].facts.seconds)
    if not parts:
        raise limits.damaged(problems[0])
    if parts[-1].cut_off:
        raise limits.damaged(f"it is cut off after {seconds:.1f} s")
    rate, channels = max(part.facts.sample_rate for part in parts), max(part.facts.channels for part in parts)
    if video := next((part.facts for part in parts if part.facts.width), None):
        return Modality.VIDEO, kind, Facts(video.width, video.height, seconds, video.frame_rate, rate, channels)
    if kind == "ogg" and parts[0].codec.endswith("opus"):
        kind = "opus"
    return Modality.AUDIO, "m4a" if kind == "mp4" else kind, Facts(0, 0, seconds, 0, rate, channels)


class _Undecodable(limits.Refused):
    """Nothing in a recording can be played."""


def _measure(data: memoryview, kind: str) -> _Measured:
    with _open(data, kind) as container:
        video, audio = picture_stream(container), sound_stream(container)
        declared = (container.duration or 0) / av.time_base if _states_length(data, kind) else 0.0
        limits.check_seconds(declared - max(0, start_of(container)))
        if (video and not video.codec_context) or (container.streams.audio and not audio):
            raise limits.Refused("uses a codec that cannot be decoded. Convert it to H.264 and AAC.")
        if video:
            limits.check_pixels(video.width, video.height)
        streams = [stream for stream in (video, audio) if stream]
        if not streams:
            raise _Undecodable("it holds neither sound nor pictures")
        first = {}
        end = whole_end = 0.0
        for packet in packets(container):
            if packet is None:
                continue
            if packet.pts is not None and packet.time_base:
                reached = float((packet.pts + (packet.duration or 0)) * packet.time_base) - start_of(container)
                whole_end = max(whole_end, reached)
                limits.check_seconds(end := max(end, reached) if packet.stream in streams else end)
            if packet.stream in streams and packet.stream.type not in first and (decoded := decode(packet)):
                first[packet.stream.type] = decoded[0]
        if streams[0].type not in first:
            raise _Undecodable("nothing in it can be decoded")
        sound = first.get("audio")
        rate, channels = (sound.sample_rate, sound.layout.nb_channels) if isinstance(sound, av.AudioFrame) else (0, 0)
        facts = Facts(0, 0, end, 0, rate, channels)
        if video and isinstance(picture := first["video"], av.VideoFrame):
            frame_rate = float(video.average_rate or video.guessed_rate or 25)
            facts = Facts(*display_size(picture, video), end, frame_rate, rate, channels)
        cut_off = _is_cut_off(data, kind, declared - max(0, start_of(container)), whole_end)
        return _Measured(facts, audio.codec_context.name if audio else "", cut_off)


def _states_length(data: memoryview, kind: str) -> bool:
    structure = STRUCTURES[kind]
    return structure not in (mp3, flac, matroska) or bool(structure.states_length(data))


def _is_cut_off(data: memoryview, kind: str, declared: float, found: float) -> bool:
    if STRUCTURES[kind] is wav:
        return wav.is_cut_off(data)
    if STRUCTURES[kind] is ogg:
        return ogg.ends_inside_a_page(data)
    return found < 0.9 * declared - 0.25
