"""Tells Vicuna v0 and LLaMA-1 from other Llamas, all of which have fitting shapes and would talk nonsense."""

from pathlib import Path

from anyplay_adapters.machine.checkpoint import read_json
from anyplay_adapters.protocol import ModelError

DELTA_FILE = "pytorch_model.pt"  # what NExT-GPT adds to its base
_NORM_EPSILON, _CONTEXT = 1e-6, 2048


def wrong_base(folder: Path, cause: str) -> ModelError:
    return ModelError(
        f"{folder} is the wrong base model, on which NExT-GPT would talk nonsense: {cause}. "
        "Point `language_model` at Vicuna 7B v0, or at LLaMA-1 7B to have Vicuna made from it."
    )


def lacks_the_difference(folder: Path) -> bool:
    """True for LLaMA-1 and False for Vicuna v0, which has one more row than its tokenizer has pieces."""
    from anyplay_adapters.models.native.vocabulary import Vocabulary

    settings = read_json(folder / "config.json")
    rows, context = settings.get("vocab_size"), settings.get("max_position_embeddings") or _CONTEXT
    if settings.get("rms_norm_eps", _NORM_EPSILON) != _NORM_EPSILON or context > _CONTEXT:
        raise wrong_base(folder, "it has the settings of Llama 2, Vicuna 1.5 or a later model")
    pieces = Vocabulary(folder / "tokenizer.model", folder).text_size
    if rows not in (pieces, pieces + 1):
        raise wrong_base(folder, f"it has {rows} tokens, not {pieces + 1}")
    name = folder.parent.parent.name if folder.parent.name == "snapshots" else folder.name
    if rows == pieces and "vicuna" in f"{name} {settings.get('_name_or_path')}".lower():
        raise wrong_base(folder, "it is a Vicuna of version 1.1 or later")
    return bool(rows == pieces)
