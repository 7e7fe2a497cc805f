"""Parses one record of a chat log, in OpenAI's, ShareGPT's or Inspect's spelling, into prompts and replies."""

import json
import re
from collections import Counter, deque
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from msgspec import Struct

from anyplay_sessions.dialogue import Expectation, checked_answer
from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats.importer import shaped
from anyplay_sessions.formats.json_records import Fields
from anyplay_sessions.parts import Modality, Reasoning, Text
from anyplay_sessions.wording import count, shorten

TAG = re.compile("<(image|video|audio)>")
LISTS = {Modality.IMAGE: "images", Modality.VIDEO: "videos", Modality.AUDIO: "audios"}
_MESSAGE_KEYS = ("messages", "conversations", "conversation", "input", "prompt")
_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "bot", "ai", "bing", "bard"), "assistant"),
    **dict.fromkeys(("tool", "function", "function_call", "tool_call", "tool_response", "observation"), "tool"),
}
_REASONING = ("reasoning_content", "reasoning", "thinking")
_TOOL_PARTS = ("tool_use", "tool_result")
_MODALITIES = {modality.value: modality for modality in (*LISTS, Modality.DOCUMENT)} | {"file": Modality.DOCUMENT}


class Attachment(NamedTuple):
    """A file as the record gives it: a data URL, a path or an address. With none, it is the next of its list."""

    modality: Modality
    source: str = ""
    name: str = ""


Piece = Text | Reasoning | Attachment


class Provenance(Struct):
    """The `metadata` of Anyplay's own exports. The lists go by turn, and a rejected reply comes last."""

    title: str = ""
    prompts: list[str] = []
    replies: list[str] = []
    models: list[str] = []
    scored_by: str = ""


@dataclass
class Chat:
    """A parsed record. `replies` has one entry for each prompt, which is empty if that went unanswered."""

    title: str
    model: str
    provenance: Provenance
    system_prompt: str = ""
    prompts: list[list[Piece]] = field(default_factory=list)
    replies: list[list[Piece]] = field(default_factory=list)
    rejected: list[Piece] = field(default_factory=list)  # of a preference pair, whose last reply is the chosen one
    target: Expectation = field(default_factory=Expectation)  # of the last prompt
    notices: list[str] = field(default_factory=list)


def messages_key(fields: Fields) -> str:
    """The key that holds the record's messages, or nothing if it is no chat."""
    for key in _MESSAGE_KEYS:
        first = fields[key][0] if isinstance(fields.get(key), list) and fields[key] else None
        if isinstance(first, dict) and first.keys() & {"role", "from"}:
            return key
    return ""


def parse(fields: Fields) -> Chat:
    if not (key := messages_key(fields)):
        raise BadInput("It has no `messages` or `conversations` with a role in each. Add them, or remove the record.")
    fields = shaped(fields, Fields)
    metadata = fields.get("metadata")
    is_own = isinstance(metadata, dict) and metadata.keys() >= {"prompts", "replies", "models"}
    provenance = shaped(metadata, Provenance) if is_own else Provenance()
    chat = Chat(provenance.title or _string(fields, "title"), _string(fields, "model").strip(), provenance)
    messages = [_message(each, chat) for each in fields[key]]
    ranked = [_ranked(fields[side], chat) for side in ("chosen", "rejected") if fields.get(side)]
    messages += [("assistant", pieces) for pieces in ranked]
    _attach_listed(fields, messages, chat)
    _pair_up(_string(fields, "system", "system_prompt"), messages[: len(messages) - len(ranked)], chat)
    if len(ranked) == 2:
        chat.replies[-1], chat.rejected = ranked
    elif ranked:
        raise BadInput("It has only one of `chosen` and `rejected`. Add the other.")
    if fields.get("target"):
        chat.target = _target([str(each) for each in _as_list(fields["target"])], provenance.scored_by)
    if not chat.title:
        words = shorten(_text(chat.prompts[0]), 60) or "Chat"
        chat.title = words if fields.get("id") is None else f"{fields['id']} · {words}"
    return chat


def _string(fields: Fields, *keys: str) -> str:
    return next((fields[key] for key in keys if isinstance(fields.get(key), str) and fields[key]), "")


def _text(pieces: list[Piece]) -> str:
    return "".join(piece.text for piece in pieces if isinstance(piece, Text))


def _message(message: Any, chat: Chat) -> tuple[str, list[Piece]]:
    named = _string(message, "role", "from") if isinstance(message, dict) else ""
    if not (role := _ROLES.get(named.strip().lower())):
        raise BadInput(f"A message has the role “{shorten(named, 40)}”. Use system, user, assistant or tool.")
    if not message.keys() & {"content", "value", "text", "tool_calls", "function_call", "refusal", "audio"}:
        raise BadInput("A message has no `content` or `value`. Add its text.")
    content: Any = next((message[key] for key in ("content", "value", "text") if message.get(key) is not None), [])
    items = content if isinstance(content, list) else [content]
    if role == "tool" or (items and all(isinstance(item, dict) and item.get("type") in _TOOL_PARTS for item in items)):
        return "assistant", [_tool_use(content, chat)]
    pieces: list[Piece] = []
    if role == "assistant" and (thought := _string(message, *_REASONING)):
        pieces.append(Reasoning(thought))
    beside: list[Any] = [{"type": "image", "image": each} for each in _as_list(message.get("images"))]
    if isinstance(audio := message.get("audio"), dict):
        beside += [_string(audio, "transcript"), {"type": "audio", "audio": audio}]
    for item in (*items, _string(message, "refusal"), *beside):
        piece = _piece(item, chat)
        if isinstance(piece, Text) and piece.text and pieces and isinstance(pieces[-1], Text):
            pieces.append(Text("\n"))
        if piece != Text(""):
            pieces.append(piece)
    if calls := message.get("tool_calls") or message.get("function_call"):
        pieces.append(_tool_use(calls, chat))
    return role, pieces


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value] if value else []


def _tool_use(content: object, chat: Chat) -> Reasoning:
    chat.notices.append("Tool calls and their results were kept as the reasoning of their replies.")
    return Reasoning(content if isinstance(content, str) else json.dumps(content, ensure_ascii=False))


def _piece(item: Any, chat: Chat) -> Piece:
    if isinstance(item, str | int | float):
        return Text(str(item))
    if not isinstance(item, dict):
        raise BadInput("A message's content is neither text nor a list of parts. Correct it.")
    kind = _string(item, "type") or next((key for key in item if item[key] is not None), "")
    bare = re.sub("^(input|output)_|_url$", "", kind)
    if bare in ("text", "refusal") and isinstance(item.get(bare), str):
        return Text(item[bare])
    if bare in _REASONING:
        return Reasoning(_string(item, bare, "text"))
    if bare in _TOOL_PARTS:
        return _tool_use(item, chat)
    if bare in _MODALITIES:
        keys = (kind, f"{bare}_url", bare, "source")
        return _attachment(_MODALITIES[bare], next((item[key] for key in keys if item.get(key)), item))
    raise BadInput(f"A part of the type “{shorten(kind, 40)}” cannot be read. Use text, image_url or input_audio.")


def _attachment(modality: Modality, value: Any) -> Attachment:
    if not isinstance(value, dict):
        return Attachment(modality, shaped(value, str).strip())
    if "image_url" in value and isinstance(value["image_url"], dict):
        return _attachment(modality, value["image_url"])
    if (data := _string(value, "data", "file_data", "bytes")) and not data.startswith("data:"):
        data = f"data:;base64,{data}"
    return Attachment(modality, data or _string(value, "url", "path", "file_id", "id"), _string(value, "filename"))


def _ranked(value: Any, chat: Chat) -> list[Piece]:
    """One side of a preference pair: a text, a message, or a whole dialogue that ends with it."""
    last = _as_list(value)[-1]
    return _message({"role": "assistant", "content": last} if isinstance(last, str) else last, chat)[1]


def _attach_listed(fields: Fields, messages: list[tuple[str, list[Piece]]], chat: Chat) -> None:
    """Puts the files of `images`, `videos` and `audios` where their tags stand. With no such list, a tag is text."""
    for modality, key in LISTS.items():
        files = deque(_attachment(modality, each) for each in _as_list(fields.get(key) or fields.get(modality)))
        if not files:
            continue
        tag, slot = f"<{modality}>", Attachment(modality)
        places = Counter[str]()
        for role, pieces in messages:
            places[role] += _text(pieces).count(tag) + pieces.count(slot)
        roles = ("user",) if places["user"] == len(files) else ("user", "assistant")
        if (total := sum(places[role] for role in roles)) > len(files):
            raise BadInput(f"It has {total} {tag} tags for {count(len(files), 'file')}. Give each tag a file.")
        for role, pieces in messages:
            if role in roles:
                cut = chain.from_iterable(_cut(piece, tag, slot) for piece in pieces)
                pieces[:] = [files.popleft() if piece == slot else piece for piece in cut]
        if files:
            chat.notices.append(f"Files that no {tag} tag places were put at the start of their dialogues.")
            next((pieces for role, pieces in messages if role == "user"), [])[:0] = files


def _cut(piece: Piece, tag: str, slot: Attachment) -> list[Piece]:
    if not isinstance(piece, Text):
        return [piece]
    return [slot if text == tag else Text(text) for text in re.split(f"({tag})", piece.text) if text]


def _pair_up(system_prompt: str, messages: list[tuple[str, list[Piece]]], chat: Chat) -> None:
    """Messages of one role in a row become one."""
    instructions, is_answered = [system_prompt], True
    for role, pieces in messages:
        if role == "user":
            if is_answered:
                chat.prompts.append([])
                chat.replies.append([])
            _extend(chat.prompts[-1], pieces)
            is_answered = False
        elif role == "assistant" and chat.prompts:
            _extend(chat.replies[-1], pieces)
            is_answered = True
        else:
            text = _text(pieces)
            if role == "assistant" and text.strip():
                chat.notices.append("What the assistant said before the first prompt was added to the system prompt.")
                text = f"You opened the conversation with: {text}"
            elif chat.prompts:
                chat.notices.append("System messages within a dialogue were added to its system prompt.")
            if not all(isinstance(piece, Text) for piece in pieces):
                chat.notices.append("A system prompt holds only text, so the rest of such a message was left out.")
            instructions.append(text)
    chat.system_prompt = "\n\n".join(dict.fromkeys(text for text in instructions if text.strip()))
    if not chat.prompts:
        raise BadInput("It has no message of the user's. Add one, or remove the record.")
    for number, pieces in enumerate(chat.prompts, 1):
        if not _text(pieces).strip() and not any(isinstance(piece, Attachment) for piece in pieces):
            raise BadInput(f"Its prompt {number} is empty. Fill it in, or remove that turn.")


def _extend(message: list[Piece], pieces: list[Piece]) -> None:
    if _text(pieces) and any(isinstance(piece, Text) for piece in reversed(message)):
        message.append(Text("\n\n"))
    message += pieces


def _target(target: list[str], scored_by: str) -> Expectation:
    text = "\n".join(target)
    if scored_by == "points":
        return Expectation(points=tuple(target))
    if scored_by == "answer" or (not scored_by and re.fullmatch(r"[A-G]([\s,;]+[A-G])*", text)):
        return Expectation(answer=checked_answer(",".join(target)))
    return Expectation(reference=(Text(text),))
