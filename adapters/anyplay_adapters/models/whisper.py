"""`whisper:ID_OR_FOLDER`: writes down speech."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from anyplay_adapters.models.hf.checkpoint_adapter import CheckpointAdapter
from anyplay_adapters.protocol import Card, Emit, ModelError, Progress, Request, Text
from anyplay_sessions.wording import clock

_RATE = 16000
_WINDOW = 30 * _RATE
_NO_SPEECH = 0.6
_UNSURE = -0.5  # mean log-probability; Whisper invents words for sound that has none


class WhisperAdapter(CheckpointAdapter):
    """The adapter of a speech-to-text model."""

    def describe(self) -> Card:
        return self._completed(Card("Whisper: writes down the speech in a sound.", takes=("text", "audio")))

    def load(self, emit: Emit) -> None:
        import transformers

        from anyplay_adapters.machine import devices

        kind = transformers.WhisperForConditionalGeneration
        self._model = devices.load_small(kind, self._files(), self._settings.device)
        self._processor = transformers.WhisperProcessor.from_pretrained(self._files())

    def generate(self, request: Request, emit: Emit) -> None:
        import torch

        from anyplay_adapters.machine.stopping import between_layers

        if not (sounds := [Path(part.path) for part in request.history[-1].parts if part.modality == "audio"]):
            raise ModelError("Whisper only writes down speech. Attach a sound.")
        gap = ""
        for sound in sounds:
            for number, window in enumerate(_windows(sound)):
                progress = Progress(f"Listening: from {clock(30 * number)}")
                with torch.inference_mode(), between_layers(self._model, lambda at=progress: emit(at)):  # type: ignore[misc]
                    if words := self._words(window):
                        emit(Text(gap + words))
                        gap = " "

    def _words(self, window: Any) -> str:
        model, tokenizer = self._model, self._processor.tokenizer
        features = self._processor(window, sampling_rate=_RATE, return_tensors="pt").input_features.to(model.device)
        encoded = model.get_encoder()(features)
        ids = model.generate(encoder_outputs=encoded, max_new_tokens=220, return_dict_in_generate=True).sequences
        scores = model(encoder_outputs=encoded, decoder_input_ids=ids).logits[0].log_softmax(-1)
        silence = scores[0, tokenizer.convert_tokens_to_ids("<|notimestamps|>") - 1].exp()
        chosen = scores[:-1].gather(1, ids[0, 1:, None])[ids[0, 1:] < tokenizer.eos_token_id]
        sureness = chosen.mean() if len(chosen) else -9
        if sureness < 3 * _UNSURE or (silence > _NO_SPEECH and sureness < _UNSURE):
            return ""
        return str(tokenizer.decode(ids[0], skip_special_tokens=True)).strip()


def _windows(path: Path) -> Iterator[Any]:
    """Up to 30 s at a time, cut at the quietest moment of the last five so that no word is split."""
    import numpy as np

    from anyplay_sessions.media import sound

    held = np.zeros(0, np.float32)
    for block in sound.blocks(path, _RATE, 1):
        held = np.concatenate([held, block[:, 0] / np.float32(32768)])
        while len(held) > _WINDOW:
            levels = np.abs(held[_WINDOW - 5 * _RATE : _WINDOW]).reshape(50, -1).mean(axis=1)
            cut = _WINDOW - 5 * _RATE + int(levels.argmin()) * _RATE // 10 + _RATE // 20
            yield held[:cut]
            held = held[cut:]
    if len(held) > _RATE // 10:
        yield held
