"""Notices when a server has cut a history by itself, as Ollama and LM Studio do."""

import hashlib
import re
from collections.abc import Callable

from anyplay_adapters.protocol import Message, ModelError
from anyplay_adapters.servers import histories
from anyplay_adapters.servers.histories import History
from anyplay_adapters.servers.http_client import Server
from anyplay_sessions.parts import answer_of
from anyplay_sessions.reasoning import split_reasoning

_SLACK = 32  # tokens by which a template may shrink from one turn to the next
_OLLAMA_PICTURE = 768  # tokens
# No tokenizer joins words, nor many characters of the scripts that have no spaces.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"
_AT_LEAST_A_TOKEN = re.compile(rf"[{_UNSPACED}]{{1,4}}|[^\W{_UNSPACED}]+")


class TokenCounts:
    """Compares the tokens that a server says it has read with the fewest that the history can have."""

    def __init__(self) -> None:
        self._counts: dict[bytes, int] = {}  # by history, so that the next turn has an exact count to start from

    def cut_notice(self, sent: History, read: int) -> str:
        """Empty if the count is as it should be."""
        least = _fewest_tokens(sent)
        if before := self._counts.get(_digest(sent[:-2])):
            least = max(least, before + _fewest_tokens(sent[-2:]))
        self._counts[_digest(sent)] = max(read, least)
        if read + _SLACK >= least:
            return ""
        return (
            f"The server cut what it was sent: it read {read:,} tokens of at least {least:,}, "
            "so the model did not see it all. Raise the server's context size."
        )


def ollama_cut_notice(server: Server, model: str, sent: History, read: int, count: Callable[[History], int]) -> str:
    """Ollama drops whole messages, so it has dropped one if it reads as much without the oldest.

    `count` asks the server for a history's tokens. That takes time, so it is done only near the end of the context.
    """
    try:
        loaded = server.get(f"{server.url.removesuffix('/v1')}/api/ps")["models"]
        size = int(next(each["context_length"] for each in loaded if each["name"] in (model, f"{model}:latest")))
    except (ModelError, KeyError, TypeError, ValueError, StopIteration):
        return ""
    longest = max(len(each.text.encode()) + _OLLAMA_PICTURE * len(histories.media_of([each])) for each in sent)
    if read + longest + _SLACK < size:
        return ""
    oldest = next(number for number, each in enumerate(sent) if each.role != "system")
    if read < size and (oldest == len(sent) - 1 or count([*sent[:oldest], *sent[oldest + 1 :]]) != read):
        return ""
    return (
        f"The server cut what it was sent to its context of {size:,} tokens, so the model did not see it all. "
        "Start Ollama with a higher OLLAMA_CONTEXT_LENGTH."
    )


def _fewest_tokens(history: History) -> int:
    return sum(min(len(_AT_LEAST_A_TOKEN.findall(text)), len(text) // 4) for text in map(_surely_read, history))


def _surely_read(message: Message) -> str:
    """The templates of thinking models leave out the reasoning of earlier replies."""
    return answer_of(split_reasoning(message.text)) if message.role == "assistant" else message.text


def _digest(history: History) -> bytes:
    contents = [(each.role, [(part.text, part.path) for part in each.parts]) for each in history]
    return hashlib.sha256(ascii(contents).encode()).digest()
