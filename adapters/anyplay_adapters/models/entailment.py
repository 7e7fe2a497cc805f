"""A small model that tells whether one text follows from another."""

from collections.abc import Sequence

from anyplay_adapters.models.hf.checkpoint_adapter import CheckpointAdapter
from anyplay_adapters.protocol import Card, Emit, ModelError, Progress

_COMPARING = Progress("Comparing")


class Entailment(CheckpointAdapter):
    def describe(self) -> Card:
        return self._completed(Card("A natural-language-inference model.", offers=("entail",)))

    def load(self, emit: Emit) -> None:
        import transformers

        from anyplay_adapters.machine import devices

        kind = transformers.AutoModelForSequenceClassification
        self._model = devices.load_small(kind, self._files(), self._settings.device)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(self._files(), split_special_tokens=True)
        labels = {name.lower(): index for name, index in self._model.config.label2id.items()}
        self._labels = [labels["entailment"], labels["contradiction"]]

    def entail(self, pairs: Sequence[Sequence[str]], emit: Emit) -> list[list[float]]:
        import torch

        from anyplay_adapters.machine.stopping import between_layers

        found = []
        for premise, hypothesis in pairs:
            inputs = self._tokenizer(premise, hypothesis, return_tensors="pt").to(self._model.device)
            if inputs["input_ids"].shape[1] > self._model.config.max_position_embeddings:
                raise ModelError("A passage is too long for the entailment model. Use a chat model as the judge.")
            with torch.inference_mode(), between_layers(self._model, lambda: emit(_COMPARING)):
                found.append(self._model(**inputs).logits[0].softmax(0)[self._labels].tolist())
        return found
