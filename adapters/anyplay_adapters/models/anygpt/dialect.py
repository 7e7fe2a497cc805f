"""AnyGPT's tokens, prompts and sampling."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from anyplay_adapters.models.native.modes import ModePlan, TokenSampling
from anyplay_adapters.models.native.spans import Heard, Item, Markup, Span, SpanKind, Turn
from anyplay_adapters.models.native.vocabulary import Piece, Token

CONTEXT = 4096  # as it was trained; its config.json says 2048
IMAGE = SpanKind("image", "<soim>", "<eoim>", "<👀{}>", 8192, length=32)
SPEECH = SpanKind("speech", "<sosp>", "<eosp>", "<\U0001f5e3\ufe0f{}>", 1024)
MUSIC = SpanKind("music", "<somu>", "<eomu>", "<🎶{}>", 2048, layers=4)
_HUMAN, _MODEL, _SAID, _ANSWERED = _CONTROLS = tuple(map(Token, ("[Human]", "[MMGPT]", "<eoh>", "<eos>")))
_HEARD, _RESPONSE = Token("<-Ins->"), Token("<-Res->")
MARKUP = Markup(
    kinds=(IMAGE, MUSIC, SPEECH),  # the order in which a user's media must stand
    controls=[token.name for token in _CONTROLS],
    endings=("<eos>", "<eom>"),
    heard=(_HEARD.name, _RESPONSE.name),
    unused=("<👂", "<soau>", "<eoau>"),
)

# The model was trained on these very words.
_SYSTEM = (
    "You are an AI assistant named MMGPT who can understand and generate multimodal content, "
    "including text, speech, images and audio."
)
_AFTER_SPEECH = "Please recognize the voice command and give reply and voice"
TASKS = {
    IMAGE: "Please generation an image.",
    SPEECH: "Please read the given text.",
    MUSIC: "Please compose a piece of music from the given text.",
}

_TEXT = TokenSampling(500, top_k=50)
_INSIDE = {
    IMAGE: TokenSampling(200, top_k=50),
    SPEECH: TokenSampling(1500, top_k=50, penalty=1.05),
    MUSIC: TokenSampling(2000, top_k=200, penalty=1.15),
}
_FORCED = {"image": [IMAGE], "speech": [SPEECH], "music": [MUSIC], "audio": [SPEECH, MUSIC]}


def plan(mode: str, *, spoken_to: bool, authors: bool, base: bool) -> ModePlan:
    if first := _FORCED.get(mode):
        guided = ModePlan(_INSIDE[first[0]], {kind: _INSIDE[kind] for kind in first}, first)
        return guided.as_published(guided.sampling) if authors else guided
    # Speech is answered with speech, which needs room.
    sampling = replace(_TEXT, tokens=_INSIDE[SPEECH].tokens) if spoken_to and mode != "text" else _TEXT
    guided = ModePlan(sampling, {} if mode == "text" else _INSIDE)
    return guided.as_published(replace(_TEXT, tokens=100) if base else replace(_TEXT, beams=5)) if authors else guided


def opening(first: Sequence[SpanKind]) -> list[Turn]:
    """The unfinished reply that forces a medium. Where there is a choice, it stops before the tag."""
    return [[Span(first[0], closed=False) if len(first) == 1 else ""]] if first else []


def in_order(turn: Turn) -> list[Item]:
    """A user's turn as the model needs it: media by kind, then the text."""
    spans = [item for kind in MARKUP.kinds for item in turn if isinstance(item, Span) and item.kind == kind]
    return [*spans, *(item for item in turn if isinstance(item, str) and item.strip())]


def chat_prompt(system: str, turns: Sequence[Turn]) -> list[Piece]:
    """A last turn of the model's is left open, to be continued."""
    pieces: list[Piece] = [system or _SYSTEM, "\n"]
    for index, turn in enumerate(turns):
        if index % 2 == 0:
            pieces += [_HUMAN, ": ", *_request(turn), _SAID, "\n", _MODEL, ":"]
        else:
            pieces += [" ", *_reply(turn)]
            pieces += [_ANSWERED, "\n"] if index < len(turns) - 1 else []
    return pieces


def base_prompt(instruction: str, given: Turn, begun: Sequence[Turn] = ()) -> list[Piece]:
    """The base model's, which has one turn: an instruction, and text or media to apply it to."""
    lead = " This is input: " if all(isinstance(item, str) for item in given) else " "
    reply = [piece for turn in begun for piece in (" ", *_reply(turn))]
    return [_HUMAN, ": ", instruction, lead, *_spaced(given), _SAID, " ", _MODEL, ":", *reply]


def _request(turn: Turn) -> list[Piece]:
    spans = [item for item in in_order(turn) if isinstance(item, Span)]
    text = " ".join(item.strip() for item in in_order(turn) if isinstance(item, str))
    if any(span.kind == SPEECH for span in spans):
        text = f"{text} {_AFTER_SPEECH}"
    return _spaced([*spans, text] if text else spans)


def _reply(turn: Turn) -> list[Piece]:
    transcripts = [item.text for item in turn if isinstance(item, Heard)]
    heard = [piece for text in transcripts for piece in (_HEARD, f" {text}\n ", _RESPONSE, " ")]
    return [*heard, *_spaced(item.strip() if isinstance(item, str) else item for item in turn)]


def _spaced(items: Iterable[Item]) -> list[Piece]:
    pieces: list[Piece] = []
    for item in items:
        if not isinstance(item, Heard):
            pieces += [" ", *item.tokens()] if isinstance(item, Span) else [" ", item]
    return pieces[1:]
