"""The line above the composer that says what the next turn has to wait for."""

from PySide6.QtCore import Signal

from anyplay.app.model_bar import ModelBar
from anyplay.engine.downloads import download_note
from anyplay.engine.engine import Engine
from anyplay_widgets.common.background import spawn
from anyplay_widgets.common.controls import Label
from anyplay_widgets.editors.composer import Composer


class ReadyingNote(Label):
    """Gives the size of the downloads ahead, and names the model that is loading while the user types."""

    loaded = Signal()  # or the load has ended otherwise

    def __init__(self, engine: Engine, model_bar: ModelBar, composer: Composer) -> None:
        super().__init__(tone="muted", scale=0.9, wrap=True)
        self._engine, self._model_bar, self._composer = engine, model_bar, composer
        self.hide()
        model_bar.changed.connect(self.refresh)

    def refresh(self) -> None:
        engine, expectation = self._engine, self._composer.draft().expectation
        downloads = download_note(engine.catalog, engine.config, self._model_bar.models, expectation)
        loading = engine.preloader.loading and f"Loading {engine.preloader.loading}, so that the reply starts sooner."
        self.say(f"{loading} {downloads}".strip())

    def preload(self) -> None:
        """Of several models, the one that answers first. In a blind comparison, its head start would tell who it is."""
        if not self._model_bar.blind and self._engine.preload(self._model_bar.names()[0]):
            spawn(self, self._follow_load())

    async def _follow_load(self) -> None:
        await self._engine.preloader.wait()
        self.refresh()
        self.loaded.emit()
