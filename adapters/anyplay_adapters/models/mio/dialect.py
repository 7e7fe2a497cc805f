"""MIO's tokens, prompts and sampling."""

from collections.abc import Sequence
from dataclasses import replace

from anyplay_adapters.models.native.modes import ModePlan, TokenSampling
from anyplay_adapters.models.native.spans import Markup, Span, SpanKind, Turn
from anyplay_adapters.models.native.vocabulary import Piece, Token

CONTEXT = 2800  # as it was trained
IMAGE = SpanKind("image", "<image>", "</image>", "<img{}>", 8192, length=32)
SPEECH = SpanKind("speech", "<spch>", "</spch>", "<spch{}>", 1024, layers=4, by_layer=True)
_START, _END = Token("<|im_start|>"), Token("<|im_end|>")
MARKUP = Markup((IMAGE, SPEECH), controls=(_START.name, _END.name), endings=(_END.name,))

# The model was trained on these two alone, and they select what it makes.
STANDARD: Sequence[Piece] = (
    "You are MIO, an AI assistant capable of understanding and generating images, text, videos, and speech, "
    "selecting the appropriate modality according to the context.",
)
VOICE: Sequence[Piece] = (
    "You are MIO, an AI assistant capable of understanding images, text, videos, and speech, and generating speech. "
    "Please respond to the user with speech only, starting with ",
    Token(SPEECH.opening),
    " and ending with ",
    Token(SPEECH.closing),
    ".",
)

_MIXED = TokenSampling(512, top_p=0.7, penalty=1.15)
_GREEDY = TokenSampling(512, temperature=0)
_INSIDE = {IMAGE: TokenSampling(512, top_p=0.7), SPEECH: replace(_MIXED, tokens=2400)}
_SHORTEST_VIDEO = 4  # frames, as in its training clips


def plan(mode: str, *, only_speech: bool, authors: bool) -> ModePlan:
    """`only_speech` tells of the prompt, which the authors then answer with speech."""
    searched = replace(_GREEDY, beams=5)
    if mode == "audio" or (mode == "auto" and only_speech):
        guided = ModePlan(_INSIDE[SPEECH], {SPEECH: _INSIDE[SPEECH]}, [SPEECH])
        published = replace(searched, tokens=guided.sampling.tokens, penalty=1.15) if only_speech else guided.sampling
    elif mode == "image":
        guided, published = ModePlan(_MIXED, {IMAGE: _INSIDE[IMAGE]}, [IMAGE]), replace(searched, penalty=1.15)
    elif mode == "video":
        guided, published = ModePlan(_MIXED, {IMAGE: _MIXED}, [IMAGE], _SHORTEST_VIDEO), _MIXED
    elif mode == "text":
        guided, published = ModePlan(_GREEDY, {}), searched
    else:
        guided, published = ModePlan(_MIXED, _INSIDE), _MIXED
    return guided.as_published(published) if authors else guided


def prompt(system: Sequence[Piece], turns: Sequence[Turn], reply_layers: int) -> list[Piece]:
    """`reply_layers` is how many layers of the model's own earlier speech it reads. A user's speech has one."""
    pieces: list[Piece] = [_START, "system\n", *system, _END, "\n"]
    for index, turn in enumerate(turns):
        role, layers = ("assistant", reply_layers) if index % 2 else ("user", 1)
        pieces += [_START, f"{role}\n"]
        for item in turn:
            if isinstance(item, Span):
                pieces += replace(item, codes=item.codes[:layers]).tokens()
            elif isinstance(item, str):
                pieces.append(item)
        pieces += [_END, "\n"]
    return [*pieces, _START, "assistant\n"]
