"""NExT-GPT with miniature random weights, in its published layout."""

import json
from itertools import pairwise
from types import SimpleNamespace

import diffusers
import sentencepiece
import torch
from torch import nn

from anyplay_adapters.models.native.modes import TokenSampling
from anyplay_adapters.models.nextgpt.writing import Writer
from support import tiny_pipelines
from support.tiny_llama import write_llama, write_tokenizer

WIDTH, SUMMARY, PIECES = 96, 12, 360
SIGNALS = [f"[{tag}{index}]" for tag, length in (("IMG", 4), ("VID", 24), ("AUD", 8)) for index in range(length)]
ADDED = {name: id for id, name in enumerate(["{'<Img>'}", "{'</Img>'}", *SIGNALS], PIECES)}
BASE = "llama_model.base_model.model"
QUICK = {
    "image": {"num_inference_steps": 2},
    "video": {"num_inference_steps": 2, "height": 16, "width": 32, "num_frames": 3},
    "audio": {"num_inference_steps": 2, "audio_length_in_s": 0.064},
}


def nextgpt(folder):
    """Its table for config.toml. Left to itself it writes: W, an image, Y, a sound, P."""
    vicuna, checkpoint = folder / "vicuna", folder / "nextgpt_7b_tiva_v0"
    write_tokenizer(vicuna)
    write_llama(vicuna, PIECES + 1, WIDTH, initializer_range=0.03, max_position_embeddings=2048)
    checkpoint.mkdir()
    torch.save(_delta(vicuna), checkpoint / "pytorch_model.pt")
    (checkpoint / "added_tokens.json").write_text(json.dumps(ADDED))
    torch.save(_sense("vision", 32, 257) | _sense("audio", 24, 229), folder / "imagebind_huge.pth")
    decoders(folder, 32, 32, 16)
    return {"model": "nextgpt", "language_model": str(vicuna), "device": "cpu", "arguments": QUICK}


def decoders(folder, image, video, audio):
    """For conditions of those widths."""
    tiny_pipelines.image(image).save_pretrained(folder / "stable-diffusion-v1-5")
    plain = tiny_pipelines.image(video)
    unet = diffusers.UNet3DConditionModel(
        down_block_types=("CrossAttnDownBlock3D", "DownBlock3D"), up_block_types=("UpBlock3D", "CrossAttnUpBlock3D"),
        cross_attention_dim=video, attention_head_dim=4, **tiny_pipelines.TWO_BLOCKS,
    )  # fmt: skip
    pipeline = diffusers.TextToVideoSDPipeline(plain.vae, plain.text_encoder, plain.tokenizer, unet, plain.scheduler)
    pipeline.save_pretrained(folder / "zeroscope_v2_576w")
    tiny_pipelines.first_audioldm(audio).save_pretrained(folder / "audioldm-l-full")


def replayed(dialect, ids, mode="auto"):
    """The writer, and what it gives, when the model's choices are these ids and then the ending token."""
    network = SimpleNamespace(model=SimpleNamespace(norm=nn.Identity()))

    def logits(read, look):
        network.model.norm(torch.zeros(1, 1, 1))
        return torch.eye(1, dialect.size)[0].roll(next(iter(ids[len(read) :]), dialect.vocabulary.end))

    writer = Writer(network, SimpleNamespace(device="cpu", logits=logits), dialect, [], lambda event: None)
    return writer, list(writer.write(mode, TokenSampling(999, 0), 0))


def _prefixed(layers):
    return {f"{name}.{key}": value for name, layer in layers.items() for key, value in layer.state_dict().items()}


def _delta(vicuna):
    table, head = torch.randn(2, PIECES + len(ADDED), WIDTH) * torch.tensor([1, 0.01])[:, None, None]
    piece = sentencepiece.SentencePieceProcessor(model_file=str(vicuna / "tokenizer.model")).piece_to_id
    first = [piece(":"), piece("W"), ADDED["[IMG0]"]], [ADDED["[IMG3]"], piece("Y"), ADDED["[AUD0]"]]
    last = [ADDED["[AUD7]"], piece("P"), piece("<0x0A>"), piece("<0x23>"), piece("<0x23>")]
    for chain in (*first, last):
        for token, following in pairwise(chain):
            head[following] += table[token] / 6
    tensors = {f"{BASE}.model.embed_tokens.weight": table, f"{BASE}.lm_head.weight": head}
    for name in (f"{BASE}.model.layers.{layer}.self_attn.{kind}_proj" for layer in range(2) for kind in "qkvo"):
        tensors[f"{name}.lora_A.default.weight"] = torch.randn(2, WIDTH) / 30
        tensors[f"{name}.lora_B.default.weight"] = torch.randn(WIDTH, 2) / 30
    tensors |= _prefixed({"llama_proj": nn.Linear(SUMMARY, WIDTH)})
    for suffix, queries, width in [("", 77, 32), ("_video", 77, 32), ("_audio", 1, 16)]:
        outlet = f"gen_text_hidden_fcs{suffix}.0"
        inner = nn.Transformer(8, 4, 1, 2, 16, batch_first=True)
        layers = {"fc": nn.Linear(WIDTH, 8), "tfm": inner, "model": nn.Linear(8, width)}
        tensors |= _prefixed({f"{outlet}.{name}": layer for name, layer in layers.items()})
        tensors[f"{outlet}.query_embs"] = torch.randn(1, queries, 8)
    return {key: nn.Parameter(value.half()) for key, value in tensors.items()}


def _sense(name, width, positions):
    inlet, trunk, head = (f"modality_{part}.{name}" for part in ("preprocessors", "trunks", "heads"))
    norms = [f"{trunk}.blocks.0.norm_1", f"{trunk}.blocks.0.norm_2", f"{head}.0"]
    layers = {
        f"{trunk}.blocks.0.attn": nn.MultiheadAttention(width, 1, add_bias_kv=name == "audio"),
        f"{trunk}.blocks.0.mlp.fc1": nn.Linear(width, 8),
        f"{trunk}.blocks.0.mlp.fc2": nn.Linear(8, width),
        f"{head}.2": nn.Linear(width, SUMMARY, bias=False),
    }
    if name == "audio":
        layers[f"{inlet}.rgbt_stem.proj"] = nn.Conv2d(1, width, 16, bias=False)
        norms.append(f"{inlet}.rgbt_stem.norm_layer")
    else:
        layers[f"{inlet}.rgbt_stem.proj.1"] = nn.Conv3d(3, width, (2, 14, 14), bias=False)
        norms.append(f"{trunk}.pre_transformer_layer.0")
    return _prefixed(layers | dict.fromkeys(norms, nn.LayerNorm(width))) | {
        f"{inlet}.cls_token": torch.randn(1, 1, width) / 10,
        f"{inlet}.pos_embedding_helper.pos_embed": torch.randn(1, positions, width) / 10,
    }
