"""The optional fields of a request, and what is sent in place of those that a server has refused."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from anyplay_adapters.protocol import Unreachable
from anyplay_adapters.servers.options import OpenAIOptions
from anyplay_adapters.servers.refusals import Refused

VOICE = "alloy"  # OpenAI insists on a voice, and servers that copy it know this one

_ANY_VALUE = ""
_BY_VALUE = ("response_format", "modalities")
_ABOUT_THE_VALUE = r"too (large|big|small)|at (most|least)|(less|greater) than|range|exceed|context"
_OTHER_NAMES = {"response_format": "|json_schema|schema|grammar|strict", "modalities": "|modality"}
_CONSEQUENCES = {
    "seed": "the reply may not repeat",
    "max_completion_tokens": "the reply had no limit but the server's",
    "stream_options": "tokens went uncounted and a history that it cut would go unnoticed",
    "stream": "the reply came all at once",
}


@dataclass(frozen=True)
class Fields:
    """What one route of a server has refused so far: each field's name, and its value if only that was refused."""

    options: OpenAIOptions
    refused: frozenset[tuple[str, str]] = frozenset()

    def fitted(self, wanted: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
        """The fields to send, with the user's own, and a notice on each wanted field that had to change."""
        sent, notices = {}, {}
        for name, value in wanted.items():
            if value is None or name in self.options.without or name in self.options.fields:
                continue
            forms = list(_forms(name, value))
            if form := next((form for form in forms if not self._refuses(*form)), None):
                sent[form[0]] = form[1]
            if not form:
                consequence = _CONSEQUENCES.get(forms[-1][0], "it was left out")
                notices[name] = f"The server refuses the field `{name}`, so {consequence}."
            elif form[0] != name:
                notices[name] = f"The server refuses the field `{name}`, so it was sent as `{form[0]}`."
            elif form[1] != value:
                notices[name] = f"The server refuses that value of `{name}`, so a looser one was sent."
        sent |= self.options.fields
        if not sent.get("stream"):
            sent.pop("stream_options", None)
        return sent, notices

    def after(self, refusal: Refused, sent: dict[str, Any]) -> "Fields | None":
        """Without the field that the refusal names first, or None if it names none. The user's own fields stay."""
        places = {
            name: found.start()
            for name in sent
            if name not in self.options.fields
            and (found := re.search(rf"(?i)\b({name}{_OTHER_NAMES.get(name, '')})\b", refusal.words))
        }
        if not places:
            return None
        name = min(places, key=places.__getitem__)
        if name not in _BY_VALUE and (name == "seed" or not refusal.mentions(_ABOUT_THE_VALUE)):
            return self.without(name)
        fewer = self.without(name, sent[name])
        return fewer.without("max_completion_tokens", sent[name]) if name == "max_tokens" else fewer

    def blame_own(self, refusal: Refused, *required: str) -> None:
        """Raises if the refusal is of a required field or one of the user's, since every request has those."""
        if any(refusal.names(name) for name in (*self.options.fields, *required)):
            raise Unreachable(str(refusal))

    def without(self, name: str, value: Any = None) -> "Fields":
        return Fields(self.options, self.refused | {(name, _ANY_VALUE if value is None else json.dumps(value))})

    def _refuses(self, name: str, value: Any) -> bool:
        return (name, _ANY_VALUE) in self.refused or (name, json.dumps(value)) in self.refused


def _forms(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The ways to send a field, best first."""
    yield name, value
    if name == "max_tokens":
        yield "max_completion_tokens", value
    elif name == "modalities" and value == ["image"]:
        yield name, ["text", "image"]
    elif name == "response_format" and isinstance(value, dict):
        yield name, value | {"json_schema": value["json_schema"] | {"strict": False}}
        yield name, {"type": "json_object"}
