"""Three small models that look at a picture, or at a box in it: one matches texts, one answers, one finds things."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from PIL import Image, ImageOps

from anyplay_adapters.models.hf.checkpoint_adapter import CheckpointAdapter
from anyplay_adapters.protocol import Adapter, Card, Emit, Progress

_LOOKING = Progress("Looking")
_MARGIN = 0.08  # of a box's longer side
_ANSWER_TOKENS = 8
_POINTING_LAYERS = (7, 8)  # where BLIP's words attend to the things that they name


def _view(path: str, box: Sequence[float]) -> Image.Image:
    """The picture, or with a box that part of it, padded to a square so that its shape is kept."""
    picture = Image.open(path).convert("RGB")
    if not box:
        return picture
    left, top, right, bottom = (side * size for side, size in zip(box, picture.size * 2, strict=True))
    margin = _MARGIN * max(right - left, bottom - top) + 1
    ends = (min(right + margin, picture.width), min(bottom + margin, picture.height))
    part = picture.crop((max(left - margin, 0), max(top - margin, 0), *ends))
    return ImageOps.pad(part, (224, 224), color=tuple(part.tobytes()[:3]))


class _VisionModel(CheckpointAdapter):
    _model_class = ""

    def describe(self) -> Card:
        return self._completed(Card())

    def load(self, emit: Emit) -> None:
        import transformers

        from anyplay_adapters.machine import devices

        self._model = devices.load_small(getattr(transformers, self._model_class), self._files(), self._settings.device)
        self._model.requires_grad_(False)
        self._processor = transformers.AutoProcessor.from_pretrained(self._files())
        self._seen = lru_cache(32)(self._see)

    def _see(self, path: str, box: tuple[float, ...]) -> Any:
        """What the model makes of a picture before it is asked anything."""
        raise NotImplementedError

    @contextmanager
    def _running(self, emit: Emit, *, gradients: bool = False) -> Iterator[None]:
        import torch

        from anyplay_adapters.machine.stopping import between_layers

        with torch.set_grad_enabled(gradients), between_layers(self._model, lambda: emit(_LOOKING)):
            yield

    def _tensors(self, **inputs: Any) -> Any:
        return self._processor(**inputs, return_tensors="pt").to(self._model.device)


class Siglip(_VisionModel):
    """Tells how well texts fit a picture."""

    _repository, _model_class = "google/siglip-base-patch16-224", "SiglipModel"

    def load(self, emit: Emit) -> None:
        super().load(emit)
        self._read = lru_cache(1024)(self._read_text)

    def match(self, path: str, box: Sequence[float], text: str, emit: Emit) -> float:
        """The log-odds that the text describes the picture. It reads 64 tokens."""
        with self._running(emit):
            likeness = self._seen(path, tuple(box)) @ self._read(text)
            return float(likeness * self._model.logit_scale.exp() + self._model.logit_bias)

    def _see(self, path: str, box: tuple[float, ...]) -> Any:
        features = self._model.vision_model(**self._tensors(images=_view(path, box))).pooler_output[0]
        return features / features.norm()

    def _read_text(self, text: str) -> Any:
        ids = self._tensors(text=[text], padding="max_length", truncation=True)["input_ids"]
        features = self._model.text_model(ids).pooler_output[0]
        return features / features.norm()


class Blip(_VisionModel):
    """Answers short questions about a picture, and shows where it sees what a question names."""

    _repository, _model_class = "Salesforce/blip-vqa-base", "BlipForQuestionAnswering"

    def answer(self, path: str, box: Sequence[float], question: str, emit: Emit) -> str:
        with self._running(emit):
            asked, ids = self._asked(path, box, question), [self._model.decoder_start_token_id]
            while len(ids) < _ANSWER_TOKENS and ids[-1] != self._processor.tokenizer.sep_token_id:
                ids.append(int(self._log_chances(asked, ids)[-1].argmax()))
        return str(self._processor.decode(ids[1:], skip_special_tokens=True))

    def weigh(self, path: str, box: Sequence[float], question: str, options: Sequence[str], emit: Emit) -> list[float]:
        """The probability of each option being the answer. They add up to 1."""
        import torch

        with self._running(emit):
            asked, start, totals = self._asked(path, box, question), self._model.decoder_start_token_id, []
            endings = [self._processor.tokenizer(option, truncation=True)["input_ids"][1:] for option in options]
            if all(len(ids) == 2 for ids in endings):  # one pass weighs all options of one token
                return list(self._log_chances(asked, [start])[0, [ids[0] for ids in endings]].softmax(0).tolist())
            for ids in endings:
                totals.append(self._log_chances(asked, [start, *ids[:-1]])[range(len(ids)), ids].sum())
            return list(torch.stack(totals).softmax(0).tolist())

    def locate(self, path: str, words: str, emit: Emit) -> list[list[float]]:
        """How much each patch of the picture speaks for those words being there, by Grad-CAM. The most is 1."""
        import torch

        tokenizer = self._processor.tokenizer
        opening, own, ending = (tokenizer.tokenize(text) for text in ("is there a", words, "in the picture?"))
        tokens = [tokenizer.cls_token, *opening, *own, *ending, tokenizer.sep_token]
        ids = torch.tensor([tokenizer.convert_tokens_to_ids(tokens)], device=self._model.device)
        with self._running(emit, gradients=True):
            seen = self._seen(path, ()).clone().requires_grad_()
            asked = self._model.text_encoder(ids, encoder_hidden_states=seen, output_attentions=True)
            chances = self._log_chances(asked[0], [self._model.decoder_start_token_id])[0]
            yes, no = chances[tokenizer.convert_tokens_to_ids(["yes", "no"])]
            attention = [asked.cross_attentions[layer] for layer in _POINTING_LAYERS]
            weights = torch.cat(attention).detach() * torch.cat(torch.autograd.grad(yes - no, attention)).relu()
        heat = weights[:, :, 1 + len(opening) : -1 - len(ending), 1:].mean((0, 1, 2))  # without the class token
        return list((heat / heat.max().clamp(min=1e-12)).view(math.isqrt(len(heat)), -1).tolist())

    def _see(self, path: str, box: tuple[float, ...]) -> Any:
        size = {"size": {"height": 224, "width": 224}} if box else {}  # a third of the work, and enough for one thing
        pixels = self._tensors(images=_view(path, box), **size)["pixel_values"]
        return self._model.vision_model(pixels, interpolate_pos_encoding=bool(box))[0]

    def _asked(self, path: str, box: Sequence[float], question: str) -> Any:
        ids = self._tensors(text=question, truncation=True)["input_ids"]
        return self._model.text_encoder(ids, encoder_hidden_states=self._seen(path, tuple(box)))[0]

    def _log_chances(self, asked: Any, ids: list[int]) -> Any:
        import torch

        tokens = torch.tensor([ids], device=self._model.device)
        return self._model.text_decoder(tokens, encoder_hidden_states=asked).logits[0].log_softmax(-1)


class Detr(_VisionModel):
    """Finds everyday things in a photo."""

    _repository, _model_class = "facebook/detr-resnet-50", "DetrForObjectDetection"

    def detect(self, path: str, emit: Emit) -> dict[str, Any]:
        """The name, probability and box of each thing that may be there."""
        with self._running(emit):
            pixels = self._tensors(images=_view(path, ()), size={"shortest_edge": 480, "longest_edge": 800})
            (found,) = self._processor.post_process_object_detection(self._model(**pixels), threshold=0.6)
        names = [self._model.config.id2label[label] for label in found["labels"].tolist()]
        return {"names": names, "chances": found["scores"].tolist(), "boxes": found["boxes"].clamp(0, 1).tolist()}


class VisionModels(Adapter):
    """All three in one worker, since each process with torch takes some 450 MB and seconds to start."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._models = siglip, blip, detr = Siglip("", self.options), Blip("", self.options), Detr("", self.options)
        self.match, self.detect = siglip.match, detr.detect
        self.answer, self.weigh, self.locate = blip.answer, blip.weigh, blip.locate

    def describe(self) -> Card:
        cards = [model.describe() for model in self._models]
        return Card(
            "SigLIP, BLIP and DETR, which look at pictures for the local judge.",
            ("text", "image"),
            revision=" ".join(card.revision for card in cards),
            memory=sum(card.memory for card in cards),
            needs=[need for card in cards for need in card.needs],
            download=sum(card.download or 0 for card in cards),
        )

    def download(self, emit: Emit, agreed: bool) -> None:
        for model in self._models:
            model.download(emit, agreed)

    def load(self, emit: Emit) -> None:
        for model in self._models:
            model.load(emit)
