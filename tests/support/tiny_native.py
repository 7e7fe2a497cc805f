"""AnyGPT and MIO with miniature random weights, in their published layouts.

`anygpt(folder)` and `mio(folder)` write one and return its table for config.toml.
"""

import json

import diffusers
import torch
import transformers
from diffusers.pipelines.stable_diffusion.stable_unclip_image_normalizer import StableUnCLIPImageNormalizer

from support import tiny_pipelines
from support.tiny_llama import write_llama, write_tokenizer

EMBEDDING = 12


def anygpt(folder):
    chat, speech = folder / "AnyGPT-chat", folder / "AnyGPT-speech-modules"
    write_llama(chat, anygpt_tokenizer(chat), max_position_embeddings=2048)
    _favour(chat, {"<eos>": 4, "<eosp>": 3, "<eomu>": 4})
    seed2(folder)
    speech_tokenizer(speech / "speechtokenizer", "ckpt.dev", "Snake")
    soundstorm(speech / "soundstorm/speechtokenizer_soundstorm_mls.pt")
    encodec(folder / "encodec_32khz")
    return {"model": "anygpt", "language_model": str(chat), "device": "cpu"}


def mio(folder):
    folder = folder / "MIO-7B-Instruct"
    write_llama(folder, mio_tokenizer(folder) + 4, num_key_value_heads=2, max_position_embeddings=4096)
    _favour(folder, {"<|endoftext|>": 3} | {f"<spch{value}>": 1 for value in range(1024)})
    seed2(folder)
    speech_tokenizer(folder / "SpeechTokenizer", "SpeechTokenizer.pt", "ELU")
    return {"model": "mio", "language_model": str(folder), "device": "cpu"}


def anygpt_tokenizer(folder):
    added = ["[Human]", "[MMGPT]", "<eoh>", "<eos>"]
    for glyph, size, tag in [("👀", 8192, "im"), ("🗣️", 1024, "sp"), ("🎶", 8192, "mu"), ("👂", 4096, "au")]:
        added += [*(f"<{glyph}{value}>" for value in range(size)), f"<so{tag}>", f"<eo{tag}>"]
    return write_tokenizer(folder, [*added, "<eom>", "[AnyGPT]", "<-Res->", "<-Ins->"])


def mio_tokenizer(folder):
    added = [*(f"<img{value}>" for value in range(8192)), *(f"<spch{value}>" for value in range(4096))]
    return write_tokenizer(
        folder, [*added, "<image>", "</image>", "<spch>", "</spch>"], shuffled=True, add_dummy_prefix=False,
        bos_piece="<|startoftext|>", eos_piece="<|endoftext|>", user_defined_symbols=["<|im_start|>", "<|im_end|>"],
    )  # fmt: skip


def _favour(folder, boosts):
    """Raises some tokens' logits, so that replies are neither empty nor endless.

    A Llama has no biases. So the first channel is made constant, and the head reads the boosts from it.
    """
    ids = json.loads((folder / "added_tokens.json").read_text()) | {"<|endoftext|>": 2}
    state = torch.load(folder / "pytorch_model.bin")
    state["model.embed_tokens.weight"].mul_(5)[:, 0] = 1.5
    for key in [key for key in state if key.endswith(("o_proj.weight", "down_proj.weight"))]:
        state[key][0] = 0
    state["lm_head.weight"][:, 0] = 0
    for name, boost in boosts.items():
        state["lm_head.weight"][ids[name]] *= 0.5
        state["lm_head.weight"][ids[name], 0] = boost * 0.7
    torch.save(state, folder / "pytorch_model.bin")


def _save(path, shapes, dtype=torch.float32):
    def values(key, shape):
        if ("norm" in key.lower() and key.endswith("weight")) or key.endswith(("alpha", "weight_g", "gamma")):
            return 1 + torch.randn(shape) / 10
        return torch.randn(shape) / (shape[-1] if len(shape) > 1 else 100) ** 0.5

    path.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    torch.save({key: values(key, shape).to(dtype) for key, shape in shapes.items()}, path)


def _layers(prefix, layers):
    """Each gets a weight of its shape and a bias."""
    pairs = ((f"{prefix}{name}", shape) for name, shape in layers.items())
    return {f"{name}.{end}": shape[:cut] for name, shape in pairs for end, cut in (("weight", None), ("bias", 1))}


def _vit_block(prefix, width):
    mlp = {"mlp.fc1": [2 * width, width], "mlp.fc2": [width, 2 * width]}
    attention = {"attn.qkv": [3 * width, width], "attn.proj": [width, width]}
    return _layers(prefix, {"norm1": [width], "norm2": [width]} | attention | mlp)


def seed2(folder, seen=16, width=24):
    vit = {"cls_token": [1, 1, seen], "pos_embed": [1, 257, seen]} | _layers(
        "patch_embed.", {"proj": [seen, 3, 14, 14]}
    )
    for block in (f"blocks.{number}." for number in range(40)):
        vit |= _vit_block(block, seen) | {f"{block}attn.q_bias": [seen], f"{block}attn.v_bias": [seen]}
        del vit[f"{block}attn.qkv.bias"]
    _save(folder / "seed-tokenizer-2/eva_vit_g.pth", vit, torch.float16)
    rest = {"query_tokens": [1, 32, width], "pos_embed_image": [1, 32, width], "quantize.embedding.weight": [8192, 8]}
    rest |= {"image_down.0.weight": [16, width], "image_down.2.weight": [8, 16], "image_down.4.weight": [4, 8]}
    rest |= _layers("encode_task_layer.", {0: [width, width], 2: [8, width]})
    rest |= _layers("decode_task_layer.", {0: [8, 8], 2: [width, 8]})
    rest |= _layers("", {"ln_vision": [seen], "distill_image_proj": [EMBEDDING, 128]})
    rest |= _layers("Qformer.bert.embeddings.", {"LayerNorm": [width]})
    for number in range(12):
        layer = f"Qformer.bert.encoder.layer.{number}."
        rest |= _layers(layer, {"intermediate_query.dense": [40, width]})
        rest |= _layers(f"{layer}output_query.", {"dense": [width, 40], "LayerNorm": [width]})
        for name, source in [("attention", width), ("crossattention", seen)][: 2 - number % 2]:
            sizes = {"query": [width, width], "key": [width, source], "value": [width, source]}
            rest |= _layers(f"{layer}{name}.self.", sizes)
            rest |= _layers(f"{layer}{name}.output.", {"dense": [width, width], "LayerNorm": [width]})
    for number in range(4):
        rest |= _vit_block(f"blocks_image.{number}.", width)
    _save(folder / "seed-tokenizer-2/seed_quantizer.pt", rest)
    unclip(folder / "stable-diffusion-2-1-unclip")


def unclip(folder, embedding=EMBEDDING):
    plain = tiny_pipelines.image()
    labels = {"class_embed_type": "projection", "projection_class_embeddings_input_dim": 2 * embedding}
    diffusers.StableUnCLIPImg2ImgPipeline(
        None, None, StableUnCLIPImageNormalizer(embedding), diffusers.DDPMScheduler(beta_schedule="squaredcos_cap_v2"),
        plain.tokenizer, plain.text_encoder, type(plain.unet).from_config(plain.unet.config, sample_size=8, **labels),
        plain.scheduler, plain.vae,
    ).save_pretrained(folder)  # fmt: skip


def speech_tokenizer(folder, file, activation, filters=2, dimension=8):
    strides, shapes = [8, 5, 4, 2], {}

    def convolution(name, inputs, outputs, kernel, kind="conv"):
        if activation == "Snake" and not name.endswith((".0", "shortcut")):
            stack, _, index = name.rpartition(".")
            shapes[f"{stack}.{int(index) - 1}.alpha"] = [1, inputs, 1]
        shape = [outputs, inputs, kernel] if kind == "conv" else [inputs, outputs, kernel]
        for end, size in {"weight_v": shape, "weight_g": [shape[0], 1, 1], "bias": [outputs]}.items():
            shapes[f"{name}.{kind}.{kind}.{end}"] = size

    def residual(name, channels):
        convolution(f"{name}.block.1", channels, channels // 2, 3)
        convolution(f"{name}.block.3", channels // 2, channels, 1)
        convolution(f"{name}.shortcut", channels, channels, 1)

    top = filters * 16
    convolution("encoder.model.0", 1, filters, 7)
    convolution("decoder.model.0", dimension, top, 7)
    for index in range(4):
        residual(f"encoder.model.{1 + 3 * index}", filters << index)
        convolution(f"encoder.model.{3 + 3 * index}", filters << index, filters << index + 1, 2 * strides[-1 - index])
        convolution(f"decoder.model.{3 + 3 * index}", top >> index, top >> index + 1, 2 * strides[index], "convtr")
        residual(f"decoder.model.{4 + 3 * index}", top >> index + 1)
    for name, both_ways in {"encoder.model.13": True, "decoder.model.1": False}.items():
        lstm = torch.nn.LSTM(top, top, 2, bidirectional=both_ways)
        shapes |= {f"{name}.lstm.{key}": weight.shape for key, weight in lstm.state_dict().items()}
    convolution("encoder.model.15", 2 * top, dimension, 7)
    convolution("decoder.model.15", filters, 1, 7)
    _save(folder / file, shapes | {f"quantizer.vq.layers.{n}._codebook.embed": [1024, dimension] for n in range(8)})
    settings = {
        "n_filters": filters, "strides": strides, "dimension": dimension, "semantic_dimension": dimension,
        "bidirectional": True, "dilation_base": 2, "residual_kernel_size": 3, "n_residual_layers": 1, "lstm_layers": 2,
        "activation": activation, "codebook_size": 1024, "n_q": 8, "sample_rate": 16000,
    }  # fmt: skip
    (folder / "config.json").write_text(json.dumps(settings))


def soundstorm(path, width=16):
    block, wide = "net.conformer.layers.0.", 4 * width
    shapes = {"semantic_token_emb.weight": [1024, width], "net.code_embeds.weight": [7175, width]}
    shapes |= {"net.to_logits.2.weight": [7, width, 1024], "net.to_logits.2.bias": [1, 1, 7, 1024]}
    shapes |= _layers("net.", {"heads.0": [7 * width, width], "to_logits.0": [width]})
    for name in ("ff1", "ff2"):
        shapes |= _layers(f"{block}{name}.fn.", {"norm": [width], "fn.net.0": [wide, width], "fn.net.3": [width, wide]})
    shapes |= {f"{block}attn.fn.to_q.weight": [32, width], f"{block}attn.fn.to_kv.weight": [64, width]}
    shapes |= _layers(block, {"attn.norm": [width], "attn.fn.to_out": [width, 32], "post_norm": [width]})
    shapes |= _layers(f"{block}conv.", {"net1.0": [width], "net1.2": [wide, width, 1], "net2.2": [width, 2 * width, 1]})
    shapes |= _layers(f"{block}conv.", {"ds_conv.conv": [2 * width, 1, 31]})
    _save(path, shapes | {f"{block}conv.net2.1.gamma": [1, 2 * width, 1]})


def encodec(folder):
    config = transformers.EncodecConfig(
        target_bandwidths=[2.2], sampling_rate=32000, hidden_size=8, num_filters=2, upsampling_ratios=[8, 5, 4, 4],
        codebook_size=2048, use_causal_conv=False, use_conv_shortcut=False,
    )  # fmt: skip
    network = transformers.EncodecModel(config)
    for layer in network.quantizer.layers:
        layer.codebook.embed.normal_()
    network.save_pretrained(folder)
