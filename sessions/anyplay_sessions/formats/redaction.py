"""Takes keys and the library's path out of what is exported. The words of prompts and replies are never touched.

A hidden piece becomes `hidden-` and a short hash of it, so that names which differ only there stay different.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from anyplay_sessions.dialogue import IMPORTED, KEY_OPTION, Record, Reply, Run, Session
from anyplay_sessions.store.bundles import Bundle, bundle_of
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.records import StoredRecord

_T = TypeVar("_T")
# Gets a text and the name of its field.
_Change = Callable[[str, str], str]

_WORDS = frozenset({"text", "written", "system_prompt", "name", "labels", "points", "answer", "sources", "state"})
# Passing these over only saves time.
_PLAIN = frozenset({"id", "session_id", "prompt_id", "reply_id", "created_at", "metric", "status", "facts", "timings"})
_SKIPPED = _WORDS | _PLAIN
_QUOTES = frozenset({"given", "raw", "explanation", "reason", "label"})  # these repeat words of the dialogue
_MESSAGES = frozenset({"error", "notices", "why_none", "title", "detail", "problem", "missing"})

_URL = re.compile(
    r"""(?P<scheme>\b(?:openai|imug):https?)?://(?:(?P<user>[^\s/"\\]{1,2000})@)?(?P<host>[^\s/?#"<>”\\]*)"""
    r"""(?P<path>[^\s?#"<>”\\]*)(?:\?(?P<query>[^\s#"<>”\\]*))?"""
)
_HIDDEN = re.compile(r"hidden-[0-9a-f]{8}")
# Any other piece of a path may be a key.
_PROTOCOL = re.compile(r"|v\d{1,2}((alpha|beta)\d?)?|api|openai|chat|completions|infer")
_VARIABLE = re.compile(r"(?:[A-Z]{0,16}\d{0,4}[A-Z]{0,2}(?:_|\Z))+")
_KEY_VARIABLE = re.compile(r"(?i)(KEY|TOKEN|SECRET|PASSWORD)$")
_TOKEN = re.compile(r"[A-Za-z0-9_+=-]+(?:…|\.(?=\w))?")
_RANDOM = re.compile(r"^sk-.{8}|(?=[A-Za-z]{0,15}\d)(?=\d{0,15}[A-Za-z])[A-Za-z0-9]{16}")
_STORED = re.compile(r"[0-9a-f]{64}\.")
_SHORTEST_CUT = 100
# The library may have been moved since, so its folder is also known by what lies in it.
_INSIDE = re.compile(r"([/\\]{1,2}(?:(?:media|cache)[/\\]{1,2}[0-9a-f]{64}|running[/\\]{1,2}[0-9a-f]{12}))")
_LAST_PATH = re.compile(r"""(?:(?<![^\s"'(\[=])/|\b[A-Za-z]:\\)(?:(?!\s/|\s\w:\\)[^\n"\[])*\Z""")
_LONGEST_PATH = 300


def hide_urls(text: str) -> str:
    """With the user, the query and the path of each address hidden. Its host and its `#MODEL` stay."""
    return _URL.sub(_hidden_url, text) if "://" in text else text


def _masked(piece: str) -> str:
    if _HIDDEN.fullmatch(piece):
        return piece
    return f"hidden-{hashlib.sha256(piece.encode(errors='replace')).hexdigest()[:8]}"


def _hidden_url(found: re.Match[str]) -> str:
    address = found[0].rstrip(".,;:)]'")
    url = _URL.match(address) or found
    path = "/".join(piece if _PROTOCOL.fullmatch(piece) else _masked(piece) for piece in url["path"].split("/"))
    user = f"{_masked(url['user'])}@" if url["user"] else ""
    query = f"?{_masked(url['query'])}" if url["query"] else ""
    return f"{url['scheme'] or ''}://{user}{url['host']}{path}{query}{found[0][len(url[0]) :]}"


def _private_pieces(name: str) -> Iterator[str]:
    for url in _URL.finditer(name):
        yield from (f"/{piece}" for piece in url["path"].split("/") if not _PROTOCOL.fullmatch(piece))
        for piece in re.split("[/:&=]", "/".join(url[part] or "" for part in ("user", "path", "query"))):
            if len(piece) >= (16 if piece.isalpha() else 6):  # an ordinary word must stay where it is quoted
                yield from (piece, unquote(piece))


def _is_key(option: str, value: str) -> bool:
    return bool(KEY_OPTION.search(option)) and not (option.endswith("_env") and _VARIABLE.fullmatch(value))


def _without_keys(message: str) -> str:
    """A server's complaint can repeat a key that is not known here, whole or cut off."""

    def hidden(token: re.Match[str]) -> str:
        if token[0].endswith("…") and token.end() >= _SHORTEST_CUT:
            return "…"
        return _masked(token[0]) if _RANDOM.search(token[0]) and not _STORED.fullmatch(token[0]) else token[0]

    return _TOKEN.sub(hidden, message)


def _without_libraries(text: str) -> str:
    pieces = _INSIDE.split(text)
    for at in range(0, len(pieces) - 1, 2):
        if path := _LAST_PATH.search(pieces[at], max(0, len(pieces[at]) - _LONGEST_PATH)):
            pieces[at] = f"{pieces[at][: path.start()]}LIBRARY"
    return "".join(pieces)


def _changed(value: Any, field: str, change: _Change, run: Callable[[Run], Run] | None = None) -> Any:
    """The value with `change` applied to every text but the dialogue's words, so a field added later is covered too."""
    if isinstance(value, str):
        return change(value, field) if value else value
    if isinstance(value, Run) and run:
        return run(value)
    if isinstance(value, msgspec.Struct):
        if isinstance(value, Reply) and value.run.revision == IMPORTED:
            return value
        fields = {}
        for name in value.__struct_fields__:
            if isinstance(value, StoredRecord) and name != "raw":  # cleaned when stored; others count its characters
                continue
            if (old := getattr(value, name)) and name not in _SKIPPED and (type(value), name) != (Session, "title"):
                new = _changed(old, "given" if isinstance(value, Record) else name, change, run)
                if new != old:
                    fields[name] = new
        return replace(value, **fields) if fields else value
    if isinstance(value, list | tuple):
        return type(value)(_changed(item, field, change, run) for item in value)
    if isinstance(value, dict):
        return {key: _changed(item, f"{field}.{key}", change, run) for key, item in value.items()}
    return value


class Redactor:
    """Hides what is private to one library, and knows it again when an export comes back."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._runs = {run.id: run for run in library.runs()}
        self._hidden_runs: dict[str, Run] = {}
        self._names: dict[str, str] = {}  # the real ones, by their hidden form
        self._secrets: set[str] = set()
        self._hosts: set[str] = set()
        folders = {str(library.folder), str(library.folder.resolve()), str(Path.home())}
        self._folders = {form for folder in folders for form in (folder, json.dumps(folder)[1:-1]) if len(folder) > 3}

    def hidden(self, value: _T) -> _T:
        """Any of the dialogue's types, or a list of them, as it may leave the library."""
        result: _T = _changed(value, "", self._text, self.run)
        return result

    def run(self, run: Run) -> Run:
        if run.revision == IMPORTED:
            return run
        if (key := run.id) not in self._hidden_runs:
            followed = self._runs.get(run.history)
            named = _changed(run, "", self._name)
            self._hidden_runs[key] = replace(named, history=self.run(followed).id) if followed else named
        return self._hidden_runs[key]

    def restored(self, bundle: Bundle) -> Bundle:
        """With this library's own runs and names in place of their hidden forms.

        Only whole names come back, so no file can have a key put into another server's address.
        """
        if b"hidden-" not in msgspec.json.encode(bundle) and not self._real_runs:
            return bundle
        if self._library.find_session(bundle.session.id):
            self.hidden(bundle_of(self._library, bundle.session.id))  # learns the names that only it has
        runs = self._real_runs

        def real(run: Run) -> Run:
            followed = runs.get(run.history)
            return runs.get(run.id) or (replace(run, history=followed.id) if followed else run)

        result: Bundle = _changed(bundle, "", lambda text, field: self._names.get(text, text), real)
        return result

    @cached_property
    def _real_runs(self) -> dict[str, Run]:
        self._learn_judges()
        return {self.run(run).id: run for run in self._runs.values() if self.run(run) != run}

    def _learn_judges(self) -> None:
        for (judge,) in self._library.db.execute("select distinct judge from scores"):
            self._name(judge, "judge")

    @cached_property
    def _known_secrets(self) -> re.Pattern[str]:
        self._learn_judges()
        for run in self._runs.values():
            self.run(run)
        named = {str(run.options.get("api_key_env")) for run in self._runs.values()}
        keys = {value.strip() for name, value in os.environ.items() if name in named or _KEY_VARIABLE.search(name)}
        secrets = self._secrets | {key for key in keys if len(key) >= 8}
        return re.compile(rf"(?:{_any_of(secrets)})(?![A-Za-z0-9])")

    def _name(self, text: str, field: str) -> str:
        if field.startswith("options.") and _is_key(field.rpartition(".")[2], text):
            if len(text) >= 6:
                self._secrets.add(text)
            return _masked(text)
        if "/" not in text and "\\" not in text:
            return text
        hidden = self._without_folders(hide_urls(text))
        if "://" in text:
            self._secrets.update(_private_pieces(text))
            self._hosts.update(url["host"] for url in _URL.finditer(text))
        if hidden != text:
            self._names[hidden] = text
        return hidden

    def _text(self, text: str, field: str) -> str:
        if field not in _QUOTES and field not in _MESSAGES:
            return self._name(text, field)
        secrets = self._known_secrets
        text = self._without_folders(_without_libraries(text))
        if field in _MESSAGES:
            text = hide_urls(text)
        elif "://" in text:
            text = _URL.sub(lambda url: _hidden_url(url) if self._is_server(url) else url[0], text)
        text = secrets.sub(lambda key: f"/{_masked(key[0][1:])}" if key[0][0] == "/" else _masked(key[0]), text)
        return _without_keys(text) if field in _MESSAGES else text

    def _without_folders(self, text: str) -> str:
        if not any(folder in text for folder in self._folders):
            return text
        return re.sub(rf"(?<![^\\]\w)(?:{_any_of(self._folders)})(?![\w-])", lambda folder: _masked(folder[0]), text)

    def _is_server(self, url: re.Match[str]) -> bool:
        return bool(url["scheme"] or url["user"]) or url["host"] in self._hosts


def _any_of(texts: set[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
