"""A sound in the transcript."""

import asyncio

from anyplay_sessions.parts import Media
from anyplay_widgets.common.background import Refresher
from anyplay_widgets.common.view_context import ViewContext
from anyplay_widgets.viewers.player import PlayerCard

_BARS = 90


class AudioCard(PlayerCard):
    """A sound player whose seek bar is the waveform."""

    def __init__(self, context: ViewContext, media: Media) -> None:
        super().__init__(context, media)
        self.bar.setFixedHeight(44)
        Refresher(self, self._load_waveform, self.fail).request()

    async def _load_waveform(self) -> None:
        context, media = self.context, self.media

        def measure() -> None:
            from anyplay_sessions.media import sound

            path = context.files.existing(media.file)
            context.remembered["peaks", media.file] = sound.peaks(path, media.facts.seconds, _BARS)

        if ("peaks", media.file) not in context.remembered:
            await asyncio.to_thread(measure)
        self.bar.peaks = context.remembered["peaks", media.file]
        self.bar.update()
