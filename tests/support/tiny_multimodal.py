"""Current vision, video and audio chat models with miniature random weights, each with its real processor class."""

import torch
import transformers as hf

from support.tiny_unified import SMALL, TEXT, ascii_tokenizer, chat_template, special_ids

QWEN_TOKENS = {"image": "<|image_pad|>", "video": "<|video_pad|>"}
QWEN_TOKENS |= {"vision_start": "<|vision_start|>", "vision_end": "<|vision_end|>"}
QWEN_TEMPLATE = chat_template(
    image="<|vision_start|><|image_pad|><|vision_end|>", video="<|vision_start|><|video_pad|><|vision_end|>"
)
QWEN_ROPE = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}
QWEN_VISION = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 32}
QWEN_VISION |= {"initializer_range": 0.5}
QWEN_PIXELS = {"shortest_edge": 64 * 64, "longest_edge": 128 * 128}
WHISPER = {"encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32, "d_model": 32}
VISION = SMALL | {"intermediate_size": 32, "image_size": 32, "patch_size": 8}
SQUARE = {"height": 32, "width": 32}
GEMMA_TOKENS = {"image": "<|image|>", "boi": "<|image>", "eoi": "<image|>"}
GEMMA_TOKENS |= {"audio": "<|audio|>", "boa": "<|audio>", "eoa": "<audio|>"}
WINDOWED = {"num_hidden_layers": 2, "layer_types": ["sliding_attention", "full_attention"], "sliding_window": 24}
WINDOWED |= {"head_dim": 16, "tie_word_embeddings": False}


def saved(make, folder):
    torch.manual_seed(0)
    config, processor = make()
    config.tie_word_embeddings = False  # or a model would only repeat its last token
    model = hf.AutoModelForMultimodalLM.from_config(config)
    for name, weight in model.named_parameters():
        if "q_norm" in name:
            weight.data *= 0.2  # or attention would be so sharp that it could miss a picture
        if weight.dim() > 1:  # some projections start at zero, and would hide the media
            weight.data.normal_(0, weight[0].numel() ** -0.5 * 2)
    placeholders = [getattr(processor, f"{kind}_token_id", None) for kind in ("image", "audio", "video")]
    model.generation_config.suppress_tokens = [token for token in placeholders if token]  # no real model writes them
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def _text(tokenizer, **more):
    return TEXT | special_ids(tokenizer) | {"vocab_size": len(tokenizer) + 1} | more


def _marks(tokenizer, *names):
    return {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in names}


def _qwen3_processor(tokenizer):
    pictures = hf.Qwen2VLImageProcessor(size=QWEN_PIXELS, patch_size=16)
    return hf.Qwen3VLProcessor(pictures, tokenizer, hf.Qwen3VLVideoProcessor(size=QWEN_PIXELS), QWEN_TEMPLATE)


def qwen3_vl():
    tokenizer = ascii_tokenizer(**QWEN_TOKENS)
    config = hf.Qwen3VLConfig(
        text_config=_text(tokenizer, head_dim=16, rope_parameters=QWEN_ROPE),
        vision_config=QWEN_VISION | {"deepstack_visual_indexes": [0], "num_position_embeddings": 16},
        **_marks(tokenizer, *QWEN_TOKENS),
    )
    return config, _qwen3_processor(tokenizer)


def qwen3_5():
    tokenizer = ascii_tokenizer(**QWEN_TOKENS)
    linear = {f"linear_{side}_head_dim": 8 for side in ("key", "value")}
    linear |= {f"linear_num_{side}_heads": 2 for side in ("key", "value")}
    layers = {"num_hidden_layers": 2, "layer_types": ["linear_attention", "full_attention"]}
    config = hf.Qwen3_5Config(
        text_config=_text(tokenizer, head_dim=64, rope_parameters=dict(QWEN_ROPE), **linear, **layers),
        vision_config=QWEN_VISION | {"num_position_embeddings": 16},
        **_marks(tokenizer, *QWEN_TOKENS),
    )
    return config, _qwen3_processor(tokenizer)


def qwen2_5_vl():
    tokenizer = ascii_tokenizer(**QWEN_TOKENS)
    config = hf.Qwen2_5_VLConfig(
        text_config=_text(tokenizer, rope_parameters=QWEN_ROPE),
        vision_config=QWEN_VISION | {"fullatt_block_indexes": [0]},
        **_marks(tokenizer, *QWEN_TOKENS),
    )
    pictures, videos = hf.Qwen2VLImageProcessor(size=QWEN_PIXELS), hf.Qwen2VLVideoProcessor(size=QWEN_PIXELS)
    return config, hf.Qwen2_5_VLProcessor(pictures, tokenizer, videos, QWEN_TEMPLATE)


def qwen3_omni():
    ends = {f"{kind}_{end}": f"<|{kind}_{end}|>" for kind in ("vision", "audio") for end in ("bos", "eos")}
    tokenizer = ascii_tokenizer(image="<|IMAGE|>", audio="<|AUDIO|>", video="<|VIDEO|>", **ends)
    experts = {"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 16}
    thinker = _marks(tokenizer, "image", "audio", "video") | {
        "text_config": _text(tokenizer, rope_parameters=QWEN_ROPE, **experts),
        "vision_config": QWEN_VISION | {"deepstack_visual_indexes": [0], "num_position_embeddings": 16},
        "audio_config": WHISPER | {"output_dim": 32, "downsample_hidden_size": 8},
        "audio_start_token_id": tokenizer.audio_bos_token_id,
        "vision_start_token_id": tokenizer.vision_bos_token_id,
    }
    template = chat_template(
        image="<|vision_bos|><|IMAGE|><|vision_eos|>",
        video="<|vision_bos|><|VIDEO|><|vision_eos|>",
        audio="<|audio_bos|><|AUDIO|><|audio_eos|>",
    )
    sizes = {"size": QWEN_PIXELS, "patch_size": 16}
    readers = hf.Qwen2VLImageProcessor(**sizes), hf.Qwen2VLVideoProcessor(**sizes), hf.WhisperFeatureExtractor(128)
    config = hf.Qwen3OmniMoeConfig(thinker_config=thinker, enable_audio_output=False)
    return config, hf.Qwen3OmniMoeProcessor(*readers, tokenizer, template)


def qwen2_audio():
    tokenizer = ascii_tokenizer(audio="<|AUDIO|>")
    config = hf.Qwen2AudioConfig(
        audio_config=WHISPER | {"max_source_positions": 150},
        text_config=_text(tokenizer),
        audio_token_index=tokenizer.audio_token_id,
    )
    features = hf.WhisperFeatureExtractor(128, chunk_length=3)
    return config, hf.Qwen2AudioProcessor(features, tokenizer, chat_template(audio="<|AUDIO|>"))


def internvl():
    tokenizer = ascii_tokenizer(start_image="<img>", end_image="</img>", context_image="<IMG_CONTEXT>", video="<video>")
    config = hf.InternVLConfig(
        vision_config=VISION, text_config=_text(tokenizer), image_token_id=tokenizer.context_image_token_id
    )
    pictures, videos = hf.GotOcr2ImageProcessor(size=SQUARE, max_patches=2), hf.InternVLVideoProcessor(size=SQUARE)
    template = chat_template(image="<IMG_CONTEXT>\n", video="<video>\n")
    return config, hf.InternVLProcessor(pictures, tokenizer, videos, 4, template)


def smolvlm2():
    tokenizer = ascii_tokenizer(image="<image>", fake_image="<fake_token_around_image>", global_image="<global-img>")
    config = hf.SmolVLMConfig(
        vision_config=VISION,
        text_config=_text(tokenizer),
        image_token_id=tokenizer.image_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    sizes = {"size": {"longest_edge": 64}, "max_image_size": {"longest_edge": 32}}
    pictures, videos = hf.SmolVLMImageProcessor(**sizes), hf.SmolVLMVideoProcessor(**sizes)
    return config, hf.SmolVLMProcessor(pictures, tokenizer, videos, 4, chat_template(image="<image>", video="<video>"))


def llava_onevision():
    tokenizer = ascii_tokenizer(image="<image>", video="<video>")
    grids = {"image_grid_pinpoints": [[32, 32], [32, 64]]}
    config = hf.LlavaOnevisionConfig(
        vision_config=VISION,
        text_config=_text(tokenizer),
        image_token_index=tokenizer.image_token_id,
        video_token_index=tokenizer.video_token_id,
        **grids,
    )
    pictures = hf.LlavaOnevisionImageProcessor(size=SQUARE, **grids)
    videos, template = hf.LlavaOnevisionVideoProcessor(size=SQUARE), chat_template(image="<image>", video="<video>")
    return config, hf.LlavaOnevisionProcessor(pictures, tokenizer, videos, 16, "full", template)


def ministral():
    tokenizer = ascii_tokenizer(image="[IMG]", image_break="[IMG_BREAK]", image_end="[IMG_END]")
    config = hf.Mistral3Config(
        vision_config=VISION | {"head_dim": 16},
        text_config=_text(tokenizer, model_type="ministral3", head_dim=16),
        image_token_index=tokenizer.image_token_id,
    )
    pictures = hf.PixtralImageProcessor(size={"longest_edge": 32}, patch_size=8)
    return config, hf.PixtralProcessor(pictures, tokenizer, 8, 2, chat_template(image="[IMG]"))


def llama4():
    names = ("image", "image_start", "image_end", "patch", "tile_x_separator", "tile_y_separator")
    tokenizer = ascii_tokenizer(**{name: f"<|{name}|>" for name in names})
    projector = {"intermediate_size": 128, "projector_input_dim": 32, "projector_output_dim": 32}
    config = hf.Llama4Config(
        vision_config=VISION | projector | {"vision_output_dim": 32},
        text_config=_text(tokenizer, head_dim=16, intermediate_size_mlp=32, num_local_experts=2),
        image_token_index=tokenizer.patch_token_id,
    )
    pictures = hf.Llama4ImageProcessor(size=SQUARE, max_patches=2)
    return config, hf.Llama4Processor(pictures, tokenizer, 8, chat_template=chat_template(image="<|image|>"))


def gemma3():
    tokenizer = ascii_tokenizer(**GEMMA_TOKENS)
    config = hf.Gemma3Config(
        text_config=_text(tokenizer, **WINDOWED),
        vision_config=VISION,
        mm_tokens_per_image=4,
        image_token_index=tokenizer.image_token_id,
    )
    pictures = hf.Gemma3ImageProcessor(size=SQUARE)
    return config, hf.Gemma3Processor(pictures, tokenizer, chat_template(image="<|image>"), 4)


def gemma3n():
    tokenizer = ascii_tokenizer(**GEMMA_TOKENS)
    per_layer = {"vocab_size_per_layer_input": len(tokenizer), "hidden_size_per_layer_input": 4, "laurel_rank": 4}
    own_tokens = {"vocab_size": 2, "vocab_offset": len(tokenizer)}
    sound = {"hidden_size": 32, "conf_num_attention_heads": 2, "conf_num_hidden_layers": 1}
    config = hf.Gemma3nConfig(
        text_config=_text(tokenizer, **WINDOWED, **per_layer, num_kv_shared_layers=0),
        vision_config=own_tokens | {"model_args": {"channel_multiplier": 0.05}},
        audio_config=own_tokens | sound | {"sscp_conv_channel_size": [4, 4]},
        **_marks(tokenizer, "image", "audio"),
    )
    readers = hf.Gemma3nAudioFeatureExtractor(), hf.SiglipImageProcessor(size={"height": 64, "width": 64})
    return config, hf.Gemma3nProcessor(*readers, tokenizer, chat_template(image="<|image|>", audio="<|audio|>"))


def gemma4(hears=True):
    tokenizer = ascii_tokenizer(**GEMMA_TOKENS, video="<|video|>")
    per_layer = {"vocab_size_per_layer_input": len(tokenizer), "hidden_size_per_layer_input": 4}
    sound = SMALL | {"subsampling_conv_channels": [128, 4], "output_proj_dims": 32}
    config = hf.Gemma4Config(
        text_config=_text(tokenizer, **WINDOWED, **per_layer),
        vision_config=SMALL | {"intermediate_size": 32, "num_key_value_heads": 2, "head_dim": 16},
        audio_config=sound if hears else None,
        **_marks(tokenizer, "image", "audio", "video"),
    )
    template = chat_template(image="<|image|>", audio="<|audio|>", video="<|video|>")
    readers = hf.Gemma4AudioFeatureExtractor(), hf.Gemma4ImageProcessor(max_soft_tokens=70)
    return config, hf.Gemma4Processor(*readers, tokenizer, hf.Gemma4VideoProcessor(), template)


def phi4():
    tokenizer = ascii_tokenizer(image="<|image|>", audio="<|audio|>")
    sound = {"hidden_size": 32, "intermediate_size": 32, "num_blocks": 2, "num_attention_heads": 2}
    sound |= {f"{name}_channel": 32 for name in ("ext_pw_out", "depthwise_separable_out")}
    config = hf.Phi4MultimodalConfig(
        **_text(tokenizer),
        vision_config=VISION | _marks(tokenizer, "image") | {"image_size": 448, "patch_size": 14},
        audio_config=sound | _marks(tokenizer, "audio") | {"nemo_conv_channels": 32},
    )
    readers = hf.Phi4MultimodalImageProcessor(dynamic_hd=1), hf.Phi4MultimodalFeatureExtractor()
    tokenizer.chat_template = chat_template(image="<|image|>", audio="<|audio|>")
    return config, hf.Phi4MultimodalProcessor(*readers, tokenizer)


def smolvlm():
    names = {"image": "<image>", "fake_image": "<fake_token_around_image>", "global_image": "<global-img>"}
    tokenizer = ascii_tokenizer(**names, end_of_utterance="<end_of_utterance>")
    config = hf.Idefics3Config(vision_config=VISION, text_config=_text(tokenizer), **_marks(tokenizer, "image", "pad"))
    pictures = hf.Idefics3ImageProcessor(size={"longest_edge": 64}, max_image_size={"longest_edge": 32})
    return config, hf.Idefics3Processor(pictures, tokenizer, 4, chat_template(image="<image>"))
