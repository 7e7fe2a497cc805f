"""Reads a server's refusals: what each is about, and whether it says anything of the model."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from anyplay_adapters.protocol import Aborted, Busy, ModelError, Unreachable

_REFUSED_REQUEST = (400, 413, 415, 422)
_PASSING = (408, 409, 425, 429)
# Gateways answer a wrong key or model name with 400, as they do a prompt that the model cannot take.
_WRONG_SETTING = re.compile(
    r"(?i)api[ _-]?key|(invalid|unknown|no such|not a valid)[ _]model\b|model mismatch|credit balance|billing"
    r"|\bmodel\W*(\S+\s+)?(is |was )?(not.found|does not exist)"
)
_NO_CHAT = re.compile(r"(?i)not a chat model|model (is|does) not support(ed)?\b.{0,20}\bchat|only supported in v1/")
# llama.cpp's "Context size has been exceeded" is not here: it means that parallel requests have filled the cache.
_OVERFLOW = re.compile(
    r"(?i)context.(length|window|limit|overflow)|exceed\w*.{0,30}context|maximum (model|prompt|allowed|input) length"
    r"|(prompt|input) is too long|token count.{0,30}exceeds|too many (input )?tokens|input tokens exceed"
)
_CONTEXT_SIZE = re.compile(
    r"(?i)(?:n_ctx|context (?:length|size|window)|(?:model|allowed) length|allowed)\D{1,12}(\d{3,8})\b"
)
_NO_MEDIA = re.compile(
    r"(?i)not a multimodal model|(image|audio|video)\w* (input )?is (not|only) supported(?! (for|in) \W?(user|role))"
    r"|(?:not support|that support|support for) (image|audio|video|vision)"
)
_FEW_MEDIA = re.compile(r"(?i)at most (\d{1,4}) (image|audio|video)")
_ONE_PICTURE = "Multiple input images are not supported"
_MODELS_OWN = re.compile(r"(?i)content.?(management )?(policy|filter)|safety|moderation|Unsupported output modalities")
_NOT_THE_MODELS = re.compile(
    r"(?i)\b(roles?|template|schema|grammar|json|fields?|parameters?|arguments?|format|base64|cuda|out of memory)\b"
    r"|alternate|pars(e|ing)|validation|deserializ|unmarshal|decod(e|ing)|content(\[\]\.| )type|malformed|at most \d"
)


class NoServer(Unreachable):
    """Nothing has ever answered at the address."""


class NoRoute(Unreachable):
    """The server has no such route, or none for that model."""


class Refused(ModelError):
    """The server will not take this request as it is. `words` is its whole error, where the message has a part."""

    def __init__(self, message: str, status: int, words: str) -> None:
        super().__init__(message)
        self.status, self.words = status, words

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.words, re.IGNORECASE))

    def names(self, field: str) -> bool:
        """Whether it is about that field. A name such as `size` may also be a plain word in another complaint."""
        name = re.escape(field)
        if field.isalpha() and (self.is_overflow or self.is_models_own or self.media_limit()):
            return self.mentions(rf"(parameter|field|name|argument)\W{{1,6}}{name}\b|'param': '{name}'")
        return self.mentions(rf"(?<![\w\\-]){name}(?![\w-]|':)")  # neither an escape nor a key of the error itself

    @property
    def is_overflow(self) -> bool:
        return bool(_OVERFLOW.search(self.words))

    @property
    def is_too_long(self) -> bool:
        return self.is_overflow or self.status == 413

    @property
    def is_models_own(self) -> bool:
        return bool(_MODELS_OWN.search(self.words))

    def share_that_fits(self, max_tokens: int | None) -> float:
        """Of the request's length, with room for a reply, by the counts that the server gives. 1 without them."""
        if not (size := _CONTEXT_SIZE.search(self.words)):
            return 1.0
        limit = int(size[1])
        counts = [int(number) for number in re.findall(r"\b(\d{3,8}) (?:input )?tokens", self.words)]
        return (limit - min(max_tokens or 512, limit // 4)) / max([limit, *counts, 1])

    def media_limit(self) -> tuple[str, int] | None:
        """A modality, and how many files of it the server takes."""
        if few := _FEW_MEDIA.search(self.words):
            return few[2].lower(), int(few[1])
        if none := _NO_MEDIA.search(self.words):
            return (none[1] or none[5] or "any").lower().replace("vision", "image"), 0
        return ("image", 1) if _ONE_PICTURE in self.words else None

    def verdict(self) -> ModelError | None:
        """What to raise once nothing can be mended, or None if the words do not tell whose fault it is."""
        limit = self.media_limit()
        if self.is_models_own or _ONE_PICTURE in self.words or (limit and not limit[1]):
            return ModelError(str(self))
        if self.is_overflow:
            return ModelError(f"{self} The prompt alone does not fit. Shorten it, or raise the server's context size.")
        if self.status != 400 or _NOT_THE_MODELS.search(self.words):
            return Aborted(str(self))
        return None


def by_status(status: int, message: str, words: str, retry_after: str = "") -> ModelError:
    """`status` is 0 for an error that came without one."""
    refused = Refused(message, status, words)
    # llama.cpp answers media that it cannot read with 500, and OpenRouter a modality that no provider has with 404.
    if status in (0, 404, 500) and (refused.is_overflow or refused.media_limit() or refused.mentions("modalities")):
        return refused
    if status == 403 and refused.is_models_own and refused.mentions("flagged"):  # OpenRouter's moderation
        return refused
    if status in (404, 405) or _NO_CHAT.search(message):
        return NoRoute(message)
    if status in _PASSING or status >= 500:
        return Busy(message, _seconds_until(retry_after))
    if status in _REFUSED_REQUEST and not _WRONG_SETTING.search(message):
        return refused
    return Unreachable(message) if status else Aborted(message)


def _seconds_until(retry_after: str) -> float:
    """The header holds seconds or a date."""
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0.0
