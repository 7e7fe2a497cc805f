"""`anyplay models NAME`: points a model at its parts, downloads them and checks them."""

import asyncio
from collections.abc import Sequence
from typing import Any

from anyplay import environment
from anyplay.cli.running import Ticker, agrees
from anyplay.config import library_folder, read_config
from anyplay_adapters.models.native import setup
from anyplay_adapters.protocol import ModelError, NeedsConsent
from anyplay_adapters.runtime.catalog import Catalog, Model
from anyplay_sessions.errors import AnyplayError, BadInput


def set_up(name: str, places: Sequence[str], *, download: bool, check: bool, yes: bool) -> dict[str, Any]:
    """Points at, downloads and checks the model's parts as asked, and returns its state afterwards."""
    folder = library_folder()
    model = Catalog(read_config(folder).models).resolve(name)
    if (places or download or check) and not setup.has_setup(model):
        raise BadInput(f"{name} has no parts to set up. `anyplay doctor --model {name}` downloads and tries it.")
    if malformed := [place for place in places if "=" not in place]:
        raise BadInput(f"“{malformed[0]}” does not say which part it is. Write --use PART=PATH.")
    if places:
        environment.point_parts(folder, name, dict(place.split("=", 1) for place in places))
    model = (catalog := Catalog(read_config(folder).models)).resolve(name)
    try:
        if download:
            _download(model, yes=yes)
        check_results = asyncio.run(setup.check(model, Ticker().hear)) if download or check else {}
    except ModelError as error:
        raise AnyplayError(str(error)) from error
    return environment.model_states(catalog, [name])[0] | {"parts": environment.part_states(model, check_results)}


def _download(model: Model, *, yes: bool) -> None:
    try:
        asyncio.run(setup.download(model, Ticker().hear, agreed=yes))
    except NeedsConsent as question:
        if not agrees(str(question), yes=yes):
            raise AnyplayError(f"{question} Nothing was downloaded: agree when asked, or pass --yes.") from None
        _download(model, yes=True)
