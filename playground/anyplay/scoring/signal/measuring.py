"""The quality and the flags of one stored file."""

import asyncio
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from anyplay.scoring.models import METER
from anyplay.scoring.signal import picture
from anyplay_adapters.runtime.composite import Resources
from anyplay_sessions.dialogue import STAND_IN, ScoreItem
from anyplay_sessions.media import images, video
from anyplay_sessions.parts import Media, Modality

MEASURED = (Modality.IMAGE, Modality.AUDIO, Modality.VIDEO, Modality.THREE_D)
_LARGEST = (6000, 6000)
_FRAMES = 8


async def measure(resources: Resources, media: Media) -> ScoreItem:
    models, path = resources.models, resources.files.existing(media.file)

    async def ask() -> dict[str, Any]:
        match media.modality:
            case Modality.IMAGE:
                return await asyncio.to_thread(_of_image, path, media)
            case Modality.VIDEO:
                return await asyncio.to_thread(_of_video, path, media)
            case Modality.AUDIO:
                return dict(await models.call(METER, "sound", {"path": str(path)}))
            case _:
                companions = {name: str(resources.files.path(file)) for name, file in media.companions}
                return dict(await models.call(METER, "shape", {"path": str(path), "companions": companions}))

    found = await models.remembered(METER, ["signal/1", media.file, media.companions], ask)
    return ScoreItem(
        media.name,
        found["value"],
        found["remark"],
        tuple(found["flags"]),
        STAND_IN if media.modality is Modality.VIDEO else "",
    )


def _of_image(path: Path, media: Media) -> dict[str, Any]:
    large = max(media.facts.width, media.facts.height) > _LARGEST[0]
    image = images.upright(path, _LARGEST if large else None)
    return {
        "value": picture.quality(image),
        "flags": picture.flags(image),
        "remark": "Of a scaled-down copy." if large else "",
    }


def _of_video(path: Path, media: Media) -> dict[str, Any]:
    frames = [frame.picture for frame in video.sample(path, media.facts.seconds, _FRAMES, (768, 768))]
    each = [picture.flags(frame) for frame in frames]
    flags = sorted({flag for found in each for flag in found if sum(flag in other for other in each) > len(each) / 2})
    return {
        "value": fmean(map(picture.quality, frames)),
        "flags": [*flags, "frozen"] if _is_frozen(path, media.facts.seconds) else flags,
        "remark": f"A stand-in for DOVER: the mean image quality of {len(frames)} frames.",
    }


def _is_frozen(path: Path, seconds: float) -> bool:
    """If nothing changes through half of it. The count is prime, so that a loop does not fall in step with it."""
    small = [np.asarray(frame.picture, dtype=int) for frame in video.sample(path, seconds, 13, (128, 128))]
    half = len(small) // 2 + 1
    still = [np.abs(later - earlier).max() < 10 for earlier, later in pairwise(small)]
    return any(
        all(still[at : at + half]) and np.abs(small[at + half] - small[at]).max() < 10
        for at in range(len(small) - half)
    )
