"""Qwen2.5-Omni: a thinker that writes, and a talker that reads its reply out. For workers only."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import transformers

from anyplay_adapters.machine.stopping import between_layers
from anyplay_adapters.models.hf.chat_model import ChatModel
from anyplay_adapters.models.hf.prompting import EncodedPrompt
from anyplay_adapters.protocol import Emit, Message, ModelError, Notice, Output, Part, Progress, Request
from anyplay_adapters.speech import READ_OUT, without_read_out, write_sound

_SPEECH_PROMPT = (
    "You are Qwen, a virtual human developed by the Qwen Team, Alibaba Group, "
    "capable of perceiving auditory and visual inputs, as well as generating text and speech."
)
_VOICE, _RATE = "Chelsie", 24000
# A second is 50 codes. A talker that misses its ending would babble on, so each written token gets about a second.
_CODES_A_TOKEN, _MOST_CODES = 50, 4096


class OmniModel(ChatModel):
    def generate(self, request: Request, emit: Emit) -> None:
        history = without_read_out(request.history)
        if request.mode == "audio" and history[0].role != "system":
            history.insert(0, Message("system", [Part("text", _SPEECH_PROMPT)]))
        elif request.mode == "audio" and history[0].text != _SPEECH_PROMPT:
            emit(
                Notice("Qwen2.5-Omni learned to speak under its own system prompt. Under this one it may speak badly.")
            )
        super().generate(replace(request, history=history), emit)

    def _can_cache(self, prompt: EncodedPrompt) -> bool:
        return False  # the talker needs the states of the whole prompt, and positions depend on all media together

    def _write(self, inputs: dict[str, Any], settings: dict[str, Any], request: Request, emit: Emit) -> Any:
        if request.mode != "audio":
            return super()._write(inputs, settings, request, emit)
        if not self._whole.has_talker:
            raise ModelError("This checkpoint has no talker, so it cannot speak. Use the mode text.")
        if settings["max_new_tokens"] < 2:
            raise ModelError("Speech needs a reply of two tokens or more. Raise the maximum tokens.")
        talker, voices, written = self._whole.talker, self._whole.speaker_map, settings["streamer"].ids
        codes, overlong = 0, False

        def is_overlong(ids: Any, scores: Any, **keywords: Any) -> Any:
            nonlocal codes, overlong
            codes += 1
            overlong = codes >= min(_MOST_CODES, _CODES_A_TOKEN * len(written))
            return ids.new_full(ids.shape[:1], overlong).bool()

        def check_stop() -> None:
            emit(Progress("Speaking"))

        with between_layers(talker, check_stop), between_layers(self._whole.token2wav, check_stop):
            _, waveform = self._whole.generate(
                # The talker shares what has no prefix, and refuses pixels.
                **{f"thinker_{name}" if name.startswith("pixel") else name: value for name, value in inputs.items()},
                **{f"thinker_{name}": value for name, value in settings.items()},
                thinker_min_new_tokens=1,
                speaker=_VOICE if _VOICE in voices else next(iter(voices)),
                talker_eos_token_id=[talker.codec_pad_token, talker.codec_eos_token],
                talker_min_new_tokens=1,
                talker_max_new_tokens=_MOST_CODES,
                talker_stopping_criteria=transformers.StoppingCriteriaList([is_overlong]),
            )
        write_sound(path := Path(request.folder, "speech.wav"), waveform.cpu().numpy(), _RATE)
        emit(Output("audio", str(path), "speech", READ_OUT))
        if overlong:
            emit(Notice(f"The speech was cut off after {len(waveform) / _RATE:.0f} s."))
        return None
