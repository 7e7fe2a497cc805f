"""Turns a model's name into its adapter."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from anyplay_adapters.options import checked
from anyplay_adapters.protocol import Adapter, Card, ModelError
from anyplay_adapters.runtime.started_server import Launch, StartOptions
from anyplay_sessions.dialogue import CONNECTION_OPTIONS, SERVED_MODEL, digest
from anyplay_sessions.errors import BadInput
from anyplay_sessions.wording import count, file_size, listed

GROUP = "anyplay.adapters"
STARTED_AS = "started_as"  # among a model's options: a digest of its server's command, which shapes its replies


class HasMembers(Adapter):
    """An adapter whose work is done by other models. This is all that the catalog needs of a `Composite`."""

    def members(self) -> dict[str, str]:
        """The model in each role, starting with the one that a turn needs first."""
        raise NotImplementedError


@dataclass(frozen=True)
class Model:
    """A model's name, resolved to its adapter, options and card."""

    name: str
    adapter_class: str
    target: str
    options: dict[str, Any]
    card: Card
    composite: "HasMembers | None" = None  # its adapter, if it is made of other models
    python: str = ""  # the worker's interpreter, if not our own
    is_server: bool = False  # its adapter only passes requests on, so it can take several at once
    launch: Launch | None = None  # if Anyplay starts its server

    @property
    def takes_turns(self) -> bool:
        """Whether it is a server that Anyplay starts, and that needs the card for itself."""
        return self.launch is not None and not self.launch.options.alongside

    @property
    def run_options(self) -> dict[str, Any]:
        """The options that shape its replies. A short name can be given to another of a server's models."""
        options = {name: value for name, value in self.options.items() if name not in CONNECTION_OPTIONS}
        if self.target.startswith("http") and "#" in self.target and not self.name.endswith(self.target):
            options[SERVED_MODEL] = self.target.partition("#")[2]
        return options


def download_size(models: Sequence[Model]) -> str:
    """What they have to fetch together, such as "about 4.3 GB" or "about 64 MB plus 2 models of unknown size"."""
    known = sum(model.card.download or 0 for model in models)
    unknown = sum(model.card.download is None for model in models)
    sizes = [
        f"about {file_size(known)}" if known else "",
        f"{count(unknown, 'model')} of unknown size" if unknown else "",
    ]
    return " plus ".join(filter(None, sizes))


@cache
def _registered() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=GROUP)}


def _adapter_class(name: str) -> type[Adapter]:
    try:
        adapter: type[Adapter] = _registered()[name].load()
    except Exception as error:
        raise BadInput(
            f"The adapter “{name}” cannot be imported ({error}). Reinstall or remove its package."
        ) from error
    return adapter


def _interpreter(name: str, python: object) -> str:
    if python == "":
        return ""
    if not (found := isinstance(python, str) and shutil.which(Path(python).expanduser())):
        raise BadInput(
            f"The interpreter of “{name}”, {python}, is not a program. "
            "Set `python` in its table of config.toml to a file such as ~/envs/old/bin/python."
        )
    return str(Path(found).absolute())  # not resolved: an environment's interpreter is a link out of it


class Catalog:
    """All the models that can be named: installed adapters, and the user's own from config.toml."""

    def __init__(
        self, named: Mapping[str, Mapping[str, Any]], helpers: Mapping[str, Model] | None = None, folder: Path = Path()
    ) -> None:
        """`named` holds the user's own models, each with a `model` and options. `helpers` serve only the scorers.

        Servers are started in `folder`.
        """
        self._folder = folder
        self.named = named
        self._helpers = helpers or {}

    def names(self) -> list[str]:
        """The presets and the user's own models."""
        presets = [name for name, form in self._target_forms().items() if not form]
        return list(dict.fromkeys([*presets, *self.named]))

    def schemes(self) -> dict[str, str]:
        """The adapters that need a target, with its form."""
        return {name: form for name, form in self._target_forms().items() if form}

    def resolve(self, name: str) -> Model:
        if helper := self._helpers.get(name):
            adapter = EntryPoint(name, helper.adapter_class, GROUP).load()
            return replace(helper, card=adapter(helper.target).describe())
        model = self._resolve(name)
        if not model.composite:
            return model
        members, roles = {}, []
        for role, member in model.composite.members().items():
            try:
                inner = self._resolve(member)
            except BadInput as error:
                raise BadInput(f"The role `{role}` of {model.name} cannot be filled. {error}") from error
            if inner.composite:
                raise BadInput(f"The role `{role}` of {model.name} needs a single model, which {member} is not.")
            members[inner.name] = inner
            if inner.card.download != 0:
                roles.append(role.replace("_", " "))
        missing = [member for member in members.values() if member.card.download != 0]
        needs = [f"downloads of {download_size(missing)} for its {listed(roles)} roles"] if missing else []
        needs += [need for member in members.values() if member not in missing for need in member.card.needs]
        sizes = [member.card.download for member in missing]
        download = None if None in sizes else sum(filter(None, sizes))
        return replace(model, card=replace(model.card, needs=tuple(needs), download=download))

    def members(self, model: Model) -> list[Model]:
        """The models that do a composite's work, each once, or else the model itself."""
        if not model.composite:
            return [model]
        return [self._resolve(name) for name in dict.fromkeys(model.composite.members().values())]

    def _resolve(self, name: str) -> Model:
        name = name.strip()
        options = dict(self.named.get(name, {}))
        spec = options.pop("model", name)
        scheme, colon, target = spec.partition(":")
        if scheme not in _registered():
            forms = [*self.names(), *(f"{key}:{form}" for key, form in self.schemes().items())]
            raise BadInput(f"There is no model “{spec}”. Use {listed(forms, 'or')}.")
        adapter = _adapter_class(scheme)
        if bool(target) != bool(adapter.target_form):
            form = f"{scheme}:{adapter.target_form}" if adapter.target_form else scheme
            raise BadInput(f"“{spec}” is not a whole model name. Write it as {form}.")
        is_server = "URL" in adapter.target_form
        option_names = [*adapter.option_names, *(() if issubclass(adapter, HasMembers) else ("python",))]
        if is_server:
            option_names += StartOptions.__struct_fields__
        if unknown := sorted(options.keys() - set(option_names)):
            known = listed(option_names)
            raise BadInput(f"The model “{name}” has no option {listed(unknown, 'or')}. Its options are: {known}.")
        if "FOLDER" in adapter.target_form and (folder := Path(target).expanduser()).is_dir():
            # A session goes on from any current folder.
            target = str(folder.absolute())
            name = name if name in self.named else f"{scheme}{colon}{target}"
        starting = {key: options.pop(key) for key in StartOptions.__struct_fields__ if is_server and key in options}
        try:
            launch = Launch(name, target, checked(starting, StartOptions), self._folder) if starting else None
            instance = adapter(target, options)
            card = instance.describe()
        except ModelError as error:
            raise BadInput(str(error)) from error
        composite = instance if isinstance(instance, HasMembers) else None
        python = _interpreter(name, options.get("python", instance.python))
        if launch:
            options = options | {STARTED_AS: digest(launch.options.command)[:8]}
        return Model(name, _registered()[scheme].value, target, options, card, composite, python, is_server, launch)

    def _target_forms(self) -> dict[str, str]:
        forms = {}
        for name in sorted(_registered()):
            try:
                forms[name] = _adapter_class(name).target_form
            except BadInput:
                forms[name] = ""  # listed all the same, so that choosing it explains what is wrong
        return forms
