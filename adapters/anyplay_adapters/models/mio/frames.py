"""Chooses the frames that stand for a video."""

from contextlib import closing
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from anyplay_adapters.protocol import Emit, ModelError, Progress
from anyplay_sessions.media import video

# The defaults of PySceneDetect's content detector, which the authors use.
_CUT_DIFFERENCE = 27
_SHORTEST_SCENE = 15
_COMPARED_WITHIN = (256, 256)
_MOST_SCENES = 20  # 680 tokens


def key_frames(path: Path, emit: Emit) -> tuple[list[Image.Image], str]:
    """The middle of each scene, or about ten evenly spaced frames if there is no cut; and a notice that says which."""
    times, cuts, last = list[float](), [0], None
    for index, frame in enumerate(video.frames(path, 0, _COMPARED_WITHIN)):
        emit(Progress("Finding the video's scenes"))
        colours = cv2.cvtColor(np.asarray(frame.picture), cv2.COLOR_RGB2HSV)
        if last is not None and index - cuts[-1] >= _SHORTEST_SCENE and _differ(colours, last):
            cuts.append(index)
        times.append(frame.time)
        last = colours
    if not times:
        raise ModelError("A video has no frames that can be read. Attach another.")
    if len(cuts) > 1:
        middles = [(start + end) // 2 for start, end in pairwise([*cuts, len(times)])]
        chosen = middles[:: -(-len(middles) // _MOST_SCENES)]
        how = f"one frame from {'each' if chosen == middles else len(chosen)} of its {len(middles)} scenes"
    else:
        chosen = list(range(0, len(times), max(1, len(times) // 10)))
        how = f"{len(chosen)} of its {len(times):,} frames"
    return [_frame_at(path, times[index], emit) for index in chosen], f"MIO saw a video as {how}, without sound."


def _differ(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape != other.shape or cv2.absdiff(one, other).mean() >= _CUT_DIFFERENCE


def _frame_at(path: Path, time: float, emit: Emit) -> Image.Image:
    emit(Progress("Finding the video's scenes"))
    with closing(video.frames(path, time, (1920, 1920))) as frames:
        return next(frames).picture
