"""Real diffusers pipelines with miniature random weights."""

import diffusers
import torch
import transformers

from anyplay_adapters.machine import hub

SMALL = {"hidden_size": 32, "intermediate_size": 37, "num_attention_heads": 4, "num_hidden_layers": 1}
TWO_BLOCKS = {"block_out_channels": (8, 8), "layers_per_block": 1, "norm_num_groups": 4}


def _tokenizer():
    letters = [chr(code) for code in range(33, 127)]
    names = ["<|startoftext|>", "<|endoftext|>", *letters, *(f"{letter}</w>" for letter in letters)]
    return transformers.CLIPTokenizer(
        vocab={name: index for index, name in enumerate(names)}, merges=[], model_max_length=77
    )


def _clip(kind=transformers.CLIPTextModel, width=32):
    sizes = SMALL | {"hidden_size": width, "vocab_size": 200, "projection_dim": 32}
    return kind(transformers.CLIPTextConfig(bos_token_id=0, eos_token_id=1, **sizes))


def _vae(channels=3):
    blocks = {"down_block_types": ("DownEncoderBlock2D",) * 2, "up_block_types": ("UpDecoderBlock2D",) * 2}
    return diffusers.AutoencoderKL(channels, channels, **blocks, **TWO_BLOCKS)


def _unet(kind=diffusers.UNet2DConditionModel, **options):
    blocks = {
        "down_block_types": ("DownBlock2D", "CrossAttnDownBlock2D"),
        "up_block_types": ("CrossAttnUpBlock2D", "UpBlock2D"),
    }
    return kind(sample_size=16, attention_head_dim=2, **blocks, **TWO_BLOCKS, **{"cross_attention_dim": 32} | options)


def _t5(kind):
    return kind(kind.config_class(vocab_size=200, d_model=32, d_ff=37, d_kv=8, num_heads=2, num_layers=1))


def _stable(kind, channels, width=32):
    scheduler = diffusers.DDIMScheduler(steps_offset=1, clip_sample=False)
    parts = _vae(), _clip(width=width), _tokenizer(), _unet(in_channels=channels, cross_attention_dim=width)
    return kind(*parts, scheduler, None, None, None, False)


def image(width=32):
    return _stable(diffusers.StableDiffusionPipeline, 4, width)


def image_edit():
    return _stable(diffusers.StableDiffusionInstructPix2PixPipeline, 8)


def flux():
    hub.fetch(repository := "HuggingFaceTB/SmolLM2-135M-Instruct", "main", lambda event: None, agreed=False)
    tokenizer = transformers.Qwen2Tokenizer.from_pretrained(hub.cached(repository, "main"))
    text = transformers.Qwen3Config(vocab_size=len(tokenizer), num_key_value_heads=2, head_dim=8, **SMALL)
    transformer = diffusers.Flux2Transformer2DModel(
        patch_size=1, in_channels=4, num_layers=1, num_single_layers=1, attention_head_dim=16, num_attention_heads=2,
        joint_attention_dim=32, timestep_guidance_channels=256, axes_dims_rope=[4, 4, 4, 4], guidance_embeds=False,
    )  # fmt: skip
    blocks = {"down_block_types": ("DownEncoderBlock2D",) * 2, "up_block_types": ("UpDecoderBlock2D",) * 2}
    vae = diffusers.AutoencoderKLFlux2(latent_channels=1, **blocks, **TWO_BLOCKS)
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler()
    return diffusers.Flux2KleinPipeline(
        scheduler, vae, transformers.Qwen3ForCausalLM(text), tokenizer, transformer, True
    )


def video():
    vae = diffusers.AutoencoderKLWan(base_dim=3, z_dim=16, dim_mult=[1, 1, 1, 1], num_res_blocks=1)
    transformer = diffusers.WanTransformer3DModel(
        num_attention_heads=2, attention_head_dim=12, text_dim=32, ffn_dim=32, num_layers=1, rope_max_seq_len=32
    )
    encoder, scheduler = _t5(transformers.UMT5EncoderModel), diffusers.FlowMatchEulerDiscreteScheduler()
    return diffusers.WanPipeline(_tokenizer(), encoder, vae, scheduler, transformer, expand_timesteps=True)


def sound():
    clap = transformers.ClapConfig(
        text_config={"vocab_size": 200, "projection_dim": 16, **SMALL},
        audio_config={
            "spec_size": 64,
            "window_size": 4,
            "depths": [1, 1],
            "num_attention_heads": [2, 2],
            "hidden_size": 192,
        },
        projection_dim=16,
    )
    vocoder = transformers.SpeechT5HifiGanConfig(
        model_in_dim=8, sampling_rate=16000, upsample_initial_channel=16, upsample_rates=[2, 2],
        upsample_kernel_sizes=[4, 4], resblock_kernel_sizes=[3], resblock_dilation_sizes=[[1, 3, 5]],
        normalize_before=False, initializer_range=0.2,
    )  # fmt: skip
    names = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *map(chr, range(33, 127))]
    vocabulary = {name: index for index, name in enumerate(names)}
    tokenizer = transformers.RobertaTokenizer(vocab=vocabulary, merges=[], model_max_length=77)
    return diffusers.AudioLDM2Pipeline(
        _vae(1),
        transformers.ClapModel(clap),
        _t5(transformers.T5EncoderModel),
        diffusers.AudioLDM2ProjectionModel(16, 32, 16),
        transformers.GPT2Model(
            transformers.GPT2Config(vocab_size=200, n_embd=16, n_head=2, n_layer=1, max_new_tokens=8)
        ),
        tokenizer,
        tokenizer,
        transformers.ClapFeatureExtractor(),
        _unet(diffusers.AudioLDM2UNet2DConditionModel, cross_attention_dim=([None, 16, 32], [None, 16, 32])),
        diffusers.DDIMScheduler(steps_offset=1, clip_sample=False),
        transformers.SpeechT5HifiGan(vocoder),
    )


def first_audioldm(width):
    second = sound()
    text = transformers.ClapTextModelWithProjection(
        transformers.ClapTextConfig(vocab_size=200, projection_dim=width, **SMALL)
    )
    labels = {"class_embed_type": "simple_projection", "projection_class_embeddings_input_dim": width}
    unet = _unet(cross_attention_dim=8, class_embeddings_concat=True, **labels)
    return diffusers.AudioLDMPipeline(second.vae, text, second.tokenizer, unet, second.scheduler, second.vocoder)


def mesh():
    from diffusers.pipelines.shap_e import ShapERenderer

    prior = diffusers.PriorTransformer(
        2, 16, 1, 16, 32, 0, time_embed_act_fn="gelu", norm_in_type="layer", encoder_hid_proj_type=None,
        added_emb_type=None, time_embed_dim=64, embedding_proj_dim=32, clip_embed_dim=32,
    )  # fmt: skip
    renderer = ShapERenderer(param_shapes=((8, 93), (8, 8), (8, 8), (8, 8)), d_latent=16, d_hidden=8, n_output=12)
    renderer.mlp.mlp[-1].bias.data[0] = 100  # solid throughout, so that the only surface is the volume's own
    # The marching-cubes tables come with the real weights. Here each cube that the surface cuts gives one triangle.
    edges = [(corner, corner + step) for step in (1, 2, 4) for corner in range(8) if not corner & step]
    for case in range(1, 255):
        cut = [index for index, (start, end) in enumerate(edges) if (case >> start ^ case >> end) & 1]
        renderer.mesh_decoder.cases[case, 0] = torch.tensor(cut[:3])
    renderer.mesh_decoder.masks[1:255, 0] = True
    scheduler = diffusers.HeunDiscreteScheduler(
        1024, beta_schedule="exp", prediction_type="sample", use_karras_sigmas=True, clip_sample=True
    )
    return diffusers.ShapEPipeline(
        prior, _clip(transformers.CLIPTextModelWithProjection), _tokenizer(), scheduler, renderer
    )


def saved(make, folder):
    torch.manual_seed(0)
    make().save_pretrained(folder)
    return f"diffusers:{folder}"
