"""A miniature Llama folder in the layout of 2023: a sentencepiece model, added tokens and a pickled state dict."""

import io
import json
import random

import sentencepiece
import torch
import transformers

_CORPUS = [
    "You are an assistant who can understand and generate text, speech, images and music.",
    "What is in this picture? Please draw a lighthouse, then describe the quick brown fox: 0123456789!",
]


def write_tokenizer(folder, added=(), *, shuffled=False, **training):
    """Returns the size of the whole vocabulary. `training` goes to sentencepiece."""
    folder.mkdir(parents=True, exist_ok=True)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_CORPUS), model_writer=(model := io.BytesIO()), model_type="bpe", vocab_size=360,
        byte_fallback=True, normalization_rule_name="identity", remove_extra_whitespaces=False, minloglevel=2,
        **training,
    )  # fmt: skip
    (folder / "tokenizer.model").write_bytes(model.getvalue())
    names = random.Random(0).sample(list(added), len(added)) if shuffled else added
    (folder / "added_tokens.json").write_text(json.dumps({name: id for id, name in enumerate(names, 360)}))
    return 360 + len(added)


def write_llama(folder, vocabulary_size, width=16, seed=0, **settings):
    torch.manual_seed(seed)
    sizes = {"hidden_size": width, "intermediate_size": 2 * width, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.LlamaConfig(vocab_size=vocabulary_size, **sizes | {"initializer_range": 0.2} | settings)
    config.save_pretrained(folder)
    torch.save(transformers.LlamaForCausalLM(config).state_dict(), folder / "pytorch_model.bin")
    return folder
