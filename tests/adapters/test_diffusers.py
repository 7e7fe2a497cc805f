import numpy as np
import pytest

from anyplay.config import Config
from anyplay_adapters.models.diffusion.files import pipeline_files
from anyplay_sessions.dialogue import Status
from anyplay_sessions.media import images, meshes, sound, video
from support import samples, tiny_pipelines
from support.driving import play

SIZE = {"height": 32, "width": 32}


def content(path, modality):
    readers = {
        "image": lambda: images.upright(path),
        "video": lambda: [frame.picture for frame in video.frames(path, 0, (99, 99))],
        "audio": lambda: np.concatenate(list(sound.blocks(path, 16000, 1))),
        "3d": lambda: meshes.load(path, {})[0].faces,
    }
    return np.asarray(readers[modality](), dtype=float)


@pytest.mark.parametrize(
    ("name", "modality", "arguments", "takes_a_picture"),
    [
        ("image", "image", {}, False),
        ("flux", "image", SIZE | {"text_encoder_out_layers": [1], "max_sequence_length": 64}, True),
        ("video", "video", SIZE | {"num_frames": 5, "max_sequence_length": 16}, True),
        ("sound", "audio", {"audio_length_in_s": 0.064}, False),
        ("mesh", "3d", {}, False),
    ],
)
@pytest.mark.slow
async def test_a_pipeline_gives_a_file_that_follows_its_inputs(
    engine, tmp_path, name, modality, arguments, takes_a_picture
):
    model = tiny_pipelines.saved(getattr(tiny_pipelines, name), tmp_path / name)
    engine.configure(
        Config(models={"tiny": {"model": model, "arguments": arguments | {"num_inference_steps": 2}}}, judge="none")
    )

    async def made(*prompt):
        reply = await play(engine, *prompt, model="tiny", seed=1)
        assert reply.status is Status.COMPLETE, reply.error
        (part,) = reply.parts
        assert part.modality == modality
        return content(engine.library.files.path(part.file), modality)

    async def distance(*prompt):
        return np.abs(await made(*prompt) - first).mean()

    first = await made("a fox")
    assert first.size
    picture = samples.image(tmp_path / "a.png")
    if name != "mesh":  # meshing takes long even in miniature
        assert (same := await distance("a fox")) < await distance("the deep blue sea")
    if takes_a_picture:
        assert same < await distance("a fox", picture)
    else:
        assert (await play(engine, "a fox", picture, model="tiny")).status is Status.UNSUPPORTED


def test_one_copy_of_each_component_is_downloaded():
    kept = ["unet/config.json", "unet/model.safetensors", "vae/model.bin", "model_index.json"]
    others = ["unet/model.bin", "unet/model.fp16.safetensors", "whole.safetensors", "unet/code.py", "a/b/c.json"]
    assert pipeline_files(others + kept) == kept
