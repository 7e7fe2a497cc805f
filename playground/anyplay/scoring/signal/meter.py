"""The worker that measures sounds and meshes, whose libraries are too heavy for the window's process."""

import warnings
from pathlib import Path
from typing import Any

from anyplay_adapters.protocol import Adapter, Emit


class Meter(Adapter):
    def sound(self, path: str, emit: Emit) -> dict[str, Any]:
        from anyplay.scoring.signal import sound

        channels, rate = sound.read(Path(path))
        with warnings.catch_warnings(action="ignore"):
            value = sound.quality(channels, rate)
        cut = channels.shape[1] > sound.LONGEST_SECONDS * rate
        remark = f"Of the first {sound.LONGEST_SECONDS} s." if cut else ""
        if value is None:
            remark = "Too short to measure."
        return {"value": value, "flags": sound.flags(channels, rate), "remark": remark}

    def shape(self, path: str, companions: dict[str, str], emit: Emit) -> dict[str, Any]:
        from anyplay.scoring.signal import shape
        from anyplay_sessions.media import meshes

        shapes = meshes.load(Path(path), {name: Path(file) for name, file in companions.items()})
        as_points = path.endswith(".ply") or not any(len(getattr(each, "faces", ())) for each in shapes)
        thinned = as_points and sum(len(each.vertices) for each in shapes) > shape.MOST_POINTS
        remark = f"Of {shape.MOST_POINTS:,} of its points." if thinned else ""
        return {"value": shape.quality(shapes, as_points=as_points), "flags": shape.flags(shapes), "remark": remark}
