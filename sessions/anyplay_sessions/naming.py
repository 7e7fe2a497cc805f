"""Short names for runs and models. They are fit to publish: they hold no key, path or hash."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec

from anyplay_sessions.dialogue import IMPORTED, KEY_OPTION, OWN, REFERENCES, Run

_SCHEME = re.compile(r"[a-z][a-z0-9_-]+:(?!//)")
_HOST = re.compile(r"https?://(?:[^/#]*@)?([^/?#]*)")
_HASH = re.compile(r"[0-9a-f]{12,}|snapshots")  # the folders in which the Hub's cache keeps a revision
_PLAIN_VALUE = re.compile(r"[\w.+-]{1,30}")
_RANDOM = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{12}")

Facet = tuple[str, str]  # a value, and the words for it, which are empty if it cannot be shown


def _split(model: str) -> tuple[str, str, list[str]]:
    """The scheme, the server's host, and the pieces of the model's id or path."""
    scheme = found[0] if (found := _SCHEME.match(model)) else ""
    target, host = model.removeprefix(scheme), ""
    if address := _HOST.match(target):
        target, host = target.partition("#")[2], address[1]
    pieces = [piece for piece in re.split(r"[/\\]", target) if piece]
    while len(pieces) > 1 and _HASH.fullmatch(pieces[-1]):
        pieces.pop()
    if pieces and pieces[-1].startswith("models--"):
        pieces = pieces[-1].split("--")[1:]
    return scheme.removesuffix(":"), host, pieces


def short_name(model: str) -> str:
    """The last piece of a model's id or path. A server that names no model goes by its host."""
    _, host, pieces = _split(model)
    return pieces[-1] if pieces else host or "model"


def citable_name(model: str) -> str:
    """A repository's whole id, or else the short name, with where the model came from."""
    scheme, host, pieces = _split(model)
    name = "/".join(pieces) if _is_repository(model, pieces) else short_name(model)
    if host:
        return f"{name} on a server" if pieces else "a model on a server"
    return f"{name} from local files" if scheme and len(pieces) > 1 and "/" not in name else name


def _is_repository(model: str, pieces: Sequence[str]) -> bool:
    return len(pieces) == 2 and bool(re.search(r"(?:^|\w\w:|#)\w[\w.-]*/[^/]+$", model))


def _setting(name: str, value: object) -> Facet:
    text = str(value)
    if isinstance(value, str) and len(_split(value)[2]) > 1 and "://" not in value:
        text = short_name(value)
    is_safe = isinstance(value, int | float) or (_PLAIN_VALUE.fullmatch(text) and not _RANDOM.search(text))
    return repr(value), f"{name.replace('_', ' ')} {text}" if is_safe and not KEY_OPTION.search(name) else ""


def settings_of(run: Run) -> dict[str, Facet]:
    """Its sampling, seed and options, by name."""
    values = msgspec.structs.asdict(run.sampling) | {"seed": run.seed} | run.options
    return {name: _setting(name, value) for name, value in values.items() if value is not None}


def _facets(run: Run) -> dict[str, Facet]:
    """What may tell it from its twins, the most telling first."""
    scheme, host, pieces = _split(run.model)
    found = {IMPORTED: (IMPORTED, IMPORTED)} if run.revision == IMPORTED else {}
    if _is_repository(run.model, pieces):
        found["owner"] = (pieces[0], pieces[0])
    found |= settings_of(run)
    if host and pieces:
        found["host"] = (host, f"at {host}")
    if scheme:
        found["scheme"] = (scheme, scheme)
    return found | {"copy": (run.model, ""), "revision": (run.revision, "")}


def default_names(runs: Sequence[Run], given: Mapping[str, str]) -> dict[str, str]:
    """A different name for each run, by id. `given` holds those that the user chose."""
    by_id = {run.id: run for run in runs}
    twins = defaultdict[tuple[str, ...], list[str]](list)
    for key, run in by_id.items():
        twins[short_name(run.model), run.strategy, _history(run, by_id, given)].append(key)
    names = {}
    for (model, *traits), keys in twins.items():
        for key, differences in zip(keys, _differences([by_id[key] for key in keys]), strict=True):
            notes = ", ".join(filter(None, [*traits, *differences]))
            names[key] = f"{model} ({notes})" if notes else model
    taken = {name.casefold() for name in given.values()}
    for key in (key for key in by_id if key not in given):
        name, number = names[key], 1
        while names[key].casefold() in taken:
            names[key] = f"{name} #{(number := number + 1)}"
        taken.add(names[key].casefold())
    return {key: given.get(key) or names[key] for key in by_id}


def _history(run: Run, runs: Mapping[str, Run], given: Mapping[str, str]) -> str:
    if run.history in (OWN, REFERENCES):
        return "" if run.history == OWN else "history: references"
    followed = runs.get(run.history)
    return f"history: {given.get(run.history) or (short_name(followed.model) if followed else 'another run')}"


def _differences(twins: Sequence[Run]) -> list[list[str]]:
    """For each, the words for just those facets that tell some of them apart."""
    facets = [_facets(run) for run in twins]
    last = ("host", "scheme", "copy", "revision")
    order = [*dict.fromkeys(name for own in facets for name in own if name not in last), *last]
    words: list[list[str]] = [[] for _ in twins]
    groups = [list(range(len(twins)))]
    for name in order:
        finer: list[list[int]] = []
        for group in groups:
            by_value = defaultdict[Facet | None, list[int]](list)
            for place in group:
                by_value[facets[place].get(name)].append(place)
            finer += by_value.values()
            for number, (facet, places) in enumerate(by_value.items() if len(by_value) > 1 else (), 1):
                for place in places if facet else ():
                    words[place].append((facet and facet[1]) or f"{name.replace('_', ' ')} #{number}")
        groups = finer
    return words
