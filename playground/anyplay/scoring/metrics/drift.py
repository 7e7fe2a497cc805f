"""How far a picture has moved from the one that it edits."""

import asyncio
from typing import TYPE_CHECKING

from anyplay_sessions.metrics import Metric, Rating

if TYPE_CHECKING:
    from anyplay.scoring.case import Case


class Drift(Metric):
    name, title = "drift", "Drift"
    about = "How far the image is from the earlier one: 0 is the same. It is neither good nor bad."
    optional, ranks = True, False

    async def measure(self, case: "Case") -> Rating | None:
        from anyplay.scoring.signal.drift import drift_between

        if not case.image or not (before := case.edited()):
            return None
        paths = [case.resources.files.existing(image.file) for image in (before.image, case.image)]
        return Rating(await asyncio.to_thread(drift_between, *paths), f"From {before.legend}.")
