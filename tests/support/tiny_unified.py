"""Janus, Qwen2.5-Omni and a text model with miniature random weights, saved as they are published."""

import json

import tokenizers
import torch
import transformers

CONTEXT = 1200
# Large weights make each token depend on all before it.
SMALL = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.5}
TEXT = SMALL | {"intermediate_size": 32, "num_key_value_heads": 2, "max_position_embeddings": CONTEXT}


def ascii_tokenizer(**special):
    """Knows printable ASCII only, so that any reply is legible."""
    letters = [*map(chr, range(33, 127)), "Ġ", "Ċ"]
    core = tokenizers.Tokenizer(tokenizers.models.BPE({letter: id_ for id_, letter in enumerate(letters)}, []))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        bos_token="<|begin|>",
        eos_token="<|end|>",
        pad_token="<|pad|>",
        extra_special_tokens={f"{name}_token": token for name, token in special.items()},
    )


def chat_template(**media):
    branches = "".join(f"{{% elif part.type == '{kind}' %}}{text}" for kind, text in media.items())
    return (
        "<|begin|>{% for message in messages %}{{ message.role }}: {% for part in message.content %}"
        f"{{% if part.type == 'text' %}}{{{{ part.text }}}}{branches}{{% endif %}}"
        "{% endfor %}<|end|>{% endfor %}assistant:"
    )


def special_ids(tokenizer):
    return {name: getattr(tokenizer, name) for name in ("bos_token_id", "eos_token_id", "pad_token_id")}


def text_model(folder):
    torch.manual_seed(0)
    tokenizer = ascii_tokenizer()
    tokenizer.chat_template = (
        "{% for message in messages %}{{ message.role }}: {{ message.content }}<|end|>{% endfor %}"
    )
    tokenizer.save_pretrained(folder)
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), **TEXT | special_ids(tokenizer))
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return f"hf:{folder}"


def janus(folder):
    torch.manual_seed(0)
    tokenizer = ascii_tokenizer(image="<image_placeholder>", boi="<begin_of_image>", eoi="<end_of_image>")
    config = transformers.JanusConfig(
        text_config=TEXT | special_ids(tokenizer) | {"model_type": "llama", "vocab_size": len(tokenizer)},
        vision_config=SMALL | {"image_size": 32, "patch_size": 4, "projection_dim": 32, "num_image_tokens": 64},
        vq_config={
            "num_embeddings": 64, "latent_channels": 32, "base_channels": 32, "channel_multiplier": [1, 1, 1],
            "num_res_blocks": 1, "projection_dim": 32, "image_token_embed_dim": 32, "initializer_range": 0.1,
        },
        image_token_id=tokenizer.image_token_id,
        tie_word_embeddings=False,
    )  # fmt: skip
    model = transformers.JanusForConditionalGeneration(config)
    for layer in (*model.model.generation_head.modules(), *model.model.aligner.modules(), model.lm_head):
        if isinstance(layer, torch.nn.Linear):
            layer.weight.data.normal_(0, 0.2)
    model.generation_config.generation_kwargs = {"boi_token_id": tokenizer.boi_token_id}
    model.save_pretrained(folder)
    half = [0.5] * 3
    pictures = transformers.JanusImageProcessor(size={"height": 32, "width": 32}, image_mean=half, image_std=half)
    template = chat_template(image="<image_placeholder>")
    transformers.JanusProcessor(pictures, tokenizer, template, num_image_tokens=64).save_pretrained(folder)
    return f"hf:{folder}"


def qwen_omni(folder):
    torch.manual_seed(0)
    ends = {f"{kind}_{end}": f"<|{kind}_{end}|>" for kind in ("vision", "audio") for end in ("bos", "eos")}
    tokenizer = ascii_tokenizer(image="<|IMAGE|>", audio="<|AUDIO|>", video="<|VIDEO|>", **ends)
    marks = {f"{kind}_token_index": getattr(tokenizer, f"{kind}_token_id") for kind in ("image", "audio", "video")}
    for kind in ("vision", "audio"):
        marks[f"{kind}_start_token_id"] = getattr(tokenizer, f"{kind}_bos_token_id")
        marks[f"{kind}_end_token_id"] = getattr(tokenizer, f"{kind}_eos_token_id")
    text = TEXT | {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}}
    thinker = marks | {
        "text_config": text | {"vocab_size": len(tokenizer), "tie_word_embeddings": False},
        "audio_config": {
            "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32, "d_model": 32, "output_dim": 32,
        },
        "vision_config": {
            "depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 32,
            "fullatt_block_indexes": [0], "initializer_range": 0.5,
        },
        "initializer_range": 0.5,
    }  # fmt: skip
    talker = text | marks | {"vocab_size": 68, "embedding_size": 32, "head_dim": 16, "initializer_range": 0.1}
    talker |= {f"tts_codec_{name}_token_id": 64 + n for n, name in enumerate(("pad", "start", "end", "mask"))}
    talker |= {f"tts_text_{name}_token_id": tokenizer.pad_token_id for name in ("start", "end", "pad")}
    vocoder = {
        "dit_config": {
            "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "head_dim": 16, "emb_dim": 8,
            "num_embeds": 68, "mel_dim": 8, "enc_emb_dim": 8, "enc_dim": 8, "enc_channels": [8, 8, 8, 8, 24],
            "enc_attention_channels": 4, "enc_se_channels": 4,
        },
        "bigvgan_config": {
            "mel_dim": 8, "upsample_initial_channel": 8, "resblock_kernel_sizes": [3],
            "resblock_dilation_sizes": [[1, 3, 5]], "upsample_rates": [16, 15], "upsample_kernel_sizes": [16, 15],
        },
    }  # fmt: skip
    config = transformers.Qwen2_5OmniConfig(thinker_config=thinker, talker_config=talker, token2wav_config=vocoder)
    model = transformers.Qwen2_5OmniForConditionalGeneration(config)
    for layer in model.token2wav.modules():
        if isinstance(layer, torch.nn.Conv1d | torch.nn.ConvTranspose1d):
            layer.reset_parameters()  # the usual small weights would give silence
    model.save_pretrained(folder)
    voice = {"bos_token": tokenizer.bos_token_id, "cond": torch.randn(1, 8), "ref_mel": torch.randn(1, 40, 8)}
    torch.save({"Chelsie": voice}, folder / "spk_dict.pt")
    tokenizer.save_pretrained(folder)
    features = transformers.WhisperFeatureExtractor(feature_size=128, chunk_length=3).to_dict()
    pictures = {"image_processor_type": "Qwen2VLImageProcessor", "min_pixels": 3136, "max_pixels": 12544}
    (folder / "preprocessor_config.json").write_text(json.dumps(features | pictures))
    template = chat_template(
        image="<|vision_bos|><|IMAGE|><|vision_eos|>",
        video="<|vision_bos|><|VIDEO|><|vision_eos|>",
        audio="<|audio_bos|><|AUDIO|><|audio_eos|>",
    )
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": template}))
    return f"hf:{folder}"
