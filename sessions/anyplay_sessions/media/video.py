"""Decodes upright video frames, and joins pictures into a video."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream
from PIL import Image, ImageOps

from anyplay_sessions.media import containers, images

_TOLERANCE = 0.002  # Matroska rounds times to milliseconds
_JOINED_RATE = 2


class Frame(NamedTuple):
    time: float
    picture: Image.Image


def frames(path: Path, start: float, within: tuple[int, int]) -> Generator[Frame]:
    """The frame that shows at `start`, then all later ones."""
    with closing(containers.opened_from(path, start)) as recordings:
        for container, begins in recordings:
            if container and (stream := containers.picture_stream(container)):
                for frame, time in _from(container, stream, start - begins):
                    yield Frame(begins + time, _upright(frame, stream, within))


def _from(container: InputContainer, stream: VideoStream, start: float) -> Iterator[tuple[av.VideoFrame, float]]:
    stream.thread_type = "AUTO"
    origin = containers.start_of(container)
    if start > 0:
        with suppress(av.FFmpegError):  # a file without an index is read from its start
            container.seek(int((origin + start) * av.time_base))
    held = []
    for packet in containers.packets(container, stream):
        for frame in containers.decode(packet) or ():
            if isinstance(frame, av.VideoFrame):
                time = max(0.0, (frame.time or 0) - origin)
                if time <= start + _TOLERANCE:
                    held = [(frame, time)]
                else:
                    yield from held
                    held = []
                    yield frame, time
    yield from held


def _upright(frame: av.VideoFrame, stream: VideoStream, within: tuple[int, int]) -> Image.Image:
    width, height = containers.display_size(frame, stream)
    scale = min(1.0, within[0] / width, within[1] / height)
    width, height = max(1, round(width * scale)), max(1, round(height * scale))
    quarter_turns = round(frame.rotation / 90)
    if quarter_turns % 2:
        width, height = height, width
    picture: Image.Image = frame.to_image(width=width, height=height)  # type: ignore[no-untyped-call]
    return picture.rotate(90 * quarter_turns, expand=True) if quarter_turns else picture


def sample(path: Path, seconds: float, count: int, within: tuple[int, int]) -> list[Frame]:
    """The frames in the middle of `count` equal stretches."""
    sampled: list[Frame] = []
    for index in range(count):
        with closing(frames(path, seconds * (index + 0.5) / count, within)) as later:
            sampled += islice(later, 1)
    return sampled


def join_pictures(pictures: Sequence[Path], target: Path) -> None:
    write((images.upright(path, (1920, 1920)) for path in pictures), target, _JOINED_RATE)


def write(pictures: Iterable[Image.Image], target: Path, rate: int) -> None:
    """An MP4 of the first picture's size."""
    with av.open(target, "w", "mp4") as container:
        stream = container.add_stream("h264", rate=rate)
        stream.pix_fmt = "yuv420p"
        for index, picture in enumerate(pictures):
            if not index:  # H.264 needs even sides
                stream.width, stream.height = (side + side % 2 for side in picture.size)
            fitted = ImageOps.pad(picture, (stream.width, stream.height))
            container.mux(stream.encode(av.VideoFrame.from_image(fitted)))  # type: ignore[no-untyped-call]
        container.mux(stream.encode())
