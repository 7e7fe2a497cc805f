"""A sound in the transcript."""

import asyncio

from anyplay_sessions.parts import Media
from anyplay_widgets.background import Refresher
from anyplay_widgets.stage import Stage
from anyplay_widgets.viewers.timed import TimedCard

_BARS = 90


class AudioCard(TimedCard):
    def __init__(self, stage: Stage, media: Media) -> None:
        super().__init__(stage, media)
        self.bar.setFixedHeight(44)
        Refresher(self, self._load_waveform, self.fail).request()

    async def _load_waveform(self) -> None:
        stage, media = self.stage, self.media

        def measure() -> None:
            from anyplay_sessions.media import sound

            stage.remembered["peaks", media.file] = sound.peaks(
                stage.files.existing(media.file), media.facts.seconds, _BARS
            )

        if ("peaks", media.file) not in stage.remembered:
            await asyncio.to_thread(measure)
        self.bar.peaks = stage.remembered["peaks", media.file]
        self.bar.update()
