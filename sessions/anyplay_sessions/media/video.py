"""Decodes upright video frames, and joins pictures into a video."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
from av.video.stream import VideoStream
from PIL import Image, ImageOps

from anyplay_sessions.media import images
from anyplay_sessions.media.containers import display_size, open_container, picture_stream, start_of

_TOLERANCE = 0.002  # Matroska rounds times to milliseconds
_JOINED_RATE = 2


class Frame(NamedTuple):
    time: float
    picture: Image.Image


def frames(path: Path, start: float, within: tuple[int, int]) -> Generator[Frame]:
    """The frame that shows at `start`, then all later ones."""
    with open_container(path) as container:
        stream = picture_stream(container)
        if stream is None:
            return
        stream.thread_type = "AUTO"
        origin = start_of(container)
        if start > 0:
            container.seek(int((origin + start) * av.time_base))

        def shown(frame: av.VideoFrame) -> Frame:
            return Frame(max(0.0, (frame.time or 0) - origin), _upright(frame, stream, within))

        held = None
        for frame in container.decode(stream):
            if (frame.time or 0) - origin <= start + _TOLERANCE:
                held = frame
                continue
            if held is not None:
                yield shown(held)
                held = None
            yield shown(frame)
        if held is not None:
            yield shown(held)


def _upright(frame: av.VideoFrame, stream: VideoStream, within: tuple[int, int]) -> Image.Image:
    width, height = display_size(frame, stream)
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
