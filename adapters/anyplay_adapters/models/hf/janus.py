"""Janus-Pro, which writes like any vision model and draws in a mode of its own. For workers only."""

from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image

from anyplay_adapters.machine.stopping import between_layers
from anyplay_adapters.models.hf.chat_model import ChatModel
from anyplay_adapters.models.hf.prompting import READING, Prompter
from anyplay_adapters.protocol import Details, Emit, Message, ModelError, Notice, Output, Part, Progress, Request
from anyplay_sessions.wording import count

# The authors' settings. Greedy codes make poor pictures, so the session's sampling is for text alone.
_DRAWING = {"do_sample": True, "temperature": 1.0, "top_k": 0, "top_p": 1.0, "guidance_scale": 5.0}


class JanusModel(ChatModel):
    def generate(self, request: Request, emit: Emit) -> None:
        if request.mode != "image":
            super().generate(request, emit)
            return
        with self._running():
            emit(self._setting)
            codes = self._sample_codes(request, emit)
            with between_layers(self._model, lambda: emit(Progress("Decoding the image"))):
                pixels = self._model.decode_image_tokens(codes)[0].float().cpu()
        scaling = self._processor.image_processor
        pixels = pixels * torch.tensor(scaling.image_std) + torch.tensor(scaling.image_mean)
        Image.fromarray((pixels.clamp(0, 1) * 255).byte().numpy()).save(path := Path(request.folder, "image.png"))
        emit(Output("image", str(path)))

    def _sample_codes(self, request: Request, emit: Emit) -> Any:
        if unseen := sum(bool(part.path) for message in request.history for part in message.parts):
            emit(Notice(f"Janus draws from the dialogue's text alone: it did not see {count(unseen, 'image')}."))
        history = [
            Message(message.role, [Part("text", "[image]") if part.path else part for part in message.parts])
            for message in request.history
        ]
        total, drawn, progress = self._model.config.vision_config.num_image_tokens, 0, READING
        prompter = Prompter(self._processor, self._media, {"generation_mode": "image"})
        prompt = prompter.fit(history, self._context, total, emit)
        if len(prompt.ids) + total > self._context:
            raise ModelError(
                f"This prompt is {len(prompt.ids):,} tokens, and beside an image the model reads at most "
                f"{self._context - total:,}. Shorten it."
            )
        emit(Details(given=prompt.text, prompt_tokens=len(prompt.ids), cached_tokens=0))

        def count_code(ids: Any, scores: Any) -> Any:  # this mode takes neither a streamer nor stopping criteria
            nonlocal drawn, progress
            drawn += 1
            progress = Progress("Drawing", round(drawn / total, 2))
            return scores

        tokenizer = self._prompter.tokenizer
        opening = tokenizer.convert_tokens_to_ids(tokenizer.boi_token)
        self._model.generation_config.generation_kwargs = {"boi_token_id": opening}  # a saved copy may have lost it
        torch.manual_seed(request.seed)
        with between_layers(self._model, lambda: emit(progress)):
            codes = self._model.generate(
                **transformers.BatchFeature(prompt.tensors).to(self._model.device),
                **_DRAWING,
                generation_mode="image",
                pad_token_id=tokenizer.pad_token_id,
                logits_processor=transformers.LogitsProcessorList([count_code]),
            )
        emit(Details(new_tokens=total))
        return codes
