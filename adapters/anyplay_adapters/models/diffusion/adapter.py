"""`diffusers:ID_OR_FOLDER`: makes an image, a video, a sound or a mesh from the last prompt."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from anyplay_adapters.models.diffusion import files, recipes
from anyplay_adapters.models.hf.checkpoint_adapter import CheckpointAdapter
from anyplay_adapters.models.hf.options import CheckpointOptions
from anyplay_adapters.options import checked
from anyplay_adapters.protocol import Card, Emit, Request

if TYPE_CHECKING:
    from anyplay_adapters.models.diffusion.pipeline import DiffusionRunner


class DiffusersOptions(CheckpointOptions, frozen=True):
    arguments: dict[str, Any] = {}  # noqa: RUF012  (msgspec copies it)
    frame_rate: int = 24


class DiffusersAdapter(CheckpointAdapter):
    """The adapter of any pipeline that diffusers can load."""

    option_names = DiffusersOptions.__struct_fields__

    _layout = f"{files.INDEX} or the full-precision weights of a component"
    _pipeline: "DiffusionRunner | None" = None

    @property
    def _settings(self) -> DiffusersOptions:
        return checked(self.options, DiffusersOptions)

    def describe(self) -> Card:
        folder = self._folder()
        gives = (recipes.modality(folder),) if folder else recipes.MODALITIES
        about = "A diffusers pipeline. It sees only the last prompt."
        takes = ("text",) if self._pipeline and not self._pipeline.takes_images else ("text", "image")
        unknown = () if self._pipeline else ("takes",) if folder else ("takes", "gives")
        card = self._completed(Card(about, takes, gives, ("auto", *gives), draws_in_context=False, unknown=unknown))
        if folder:  # also on a GPU, its components wait in RAM
            card = replace(card, memory=2 * sum(files.component_sizes(folder)))
        return replace(card, gpu_room=self._pipeline.gpu_room) if self._pipeline else card

    def load(self, emit: Emit) -> None:
        from anyplay_adapters.models.diffusion.pipeline import DiffusionRunner

        self._pipeline = DiffusionRunner(self._files(), recipes.modality(self._files()), self._settings.device)

    def generate(self, request: Request, emit: Emit) -> None:
        assert self._pipeline
        options = self._settings
        recipe = recipes.arguments(self.target, self._files())
        self._pipeline.run(request, recipe, options.arguments, options.frame_rate, emit)

    def _is_whole(self, folder: Path) -> bool:
        return files.pipeline_is_whole(folder)

    def _wanted_files(self, names: list[str]) -> list[str]:
        return files.pipeline_files(names)
