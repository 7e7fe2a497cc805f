"""Passes tokens on as text while `generate` runs."""

from typing import Any

from anyplay_adapters.protocol import Details, Emit, Notice, Stopped, Text
from anyplay_sessions.reasoning import marker_tokens


def report_cut_off(limit: int, wanted: int, emit: Emit) -> None:
    remedy = "Raise the maximum tokens for more." if limit == wanted else "The model's context is full."
    emit(Details(cut_off=True))
    emit(Notice(f"The reply was cut off at {limit:,} tokens. {remedy}"))


class TextStream:
    """Serves `generate` as its streamer, and as a stopping criterion that leaves the cache whole."""

    def __init__(self, tokenizer: Any, emit: Emit) -> None:
        self._tokenizer, self._emit = tokenizer, emit
        special = {str(token): key for key, token in tokenizer.added_tokens_decoder.items() if token.special}
        special |= dict(zip(tokenizer.all_special_tokens, tokenizer.all_special_ids, strict=False))
        self._skipped = {special[token] for token in special.keys() - marker_tokens(special)}
        self.ids: list[int] = []
        self.stopped = False
        self._past_prompt = False
        self._started = False
        # Spacing depends on the token before, so each piece is decoded behind the piece before it.
        self._context = self._sent = 0

    def put(self, tokens: Any) -> None:
        if self._past_prompt:
            self.ids += tokens.flatten().tolist()
            self._send(final=False)
        self._past_prompt = True

    def end(self) -> None:
        self._send(final=True)

    def __call__(self, input_ids: Any, scores: Any, **keywords: Any) -> Any:
        return input_ids.new_full(input_ids.shape[:1], self.stopped).bool()

    def _decode(self, ids: list[int]) -> str:
        kept = [key for key in ids if key not in self._skipped]
        return str(self._tokenizer.decode(kept, skip_special_tokens=False, clean_up_tokenization_spaces=False))

    def _send(self, *, final: bool) -> None:
        piece = self._decode(self.ids[self._context :])[len(self._decode(self.ids[self._context : self._sent])) :]
        if piece.endswith("\ufffd") and not final:
            piece = ""  # the rest of this character is in the next token
        elif piece:
            self._context, self._sent = self._sent, len(self.ids)
        piece = piece if self._started else piece.lstrip()
        self._started |= bool(piece)
        try:
            self._emit(Text(piece))
        except Stopped:
            self.stopped = True
