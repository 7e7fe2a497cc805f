"""The CPU profile with its real weights."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import ndimage

from anyplay_adapters.models.unima.drawing import painting
from anyplay_adapters.models.unima.drawing.scene import Scene, Thing
from anyplay_sessions.dialogue import Status
from anyplay_sessions.media import documents, images, video
from anyplay_sessions.parts import Media, modality_of, text_of
from support import samples
from support.driving import play

pytestmark = pytest.mark.large_models


@pytest.mark.timeout(1800)
async def test_five_turns_take_and_give_all_seven_modalities_and_an_edit_keeps_places(engine, tmp_path):
    engine.configure(
        replace(engine.config, default_model="unima", models={"unima": {"profile": "cpu", "image": "none"}})
    )
    replies = []

    async def ask(*prompt):
        replies.append(reply := await play(engine, *prompt, after=replies[-1] if replies else None))
        assert reply.status is Status.COMPLETE, reply.error
        return [engine.library.files.path(part.file) for part in reply.parts if isinstance(part, Media)]

    def spots(path, colour):
        labels, count = ndimage.label((np.asarray(images.upright(path)) == colour).all(axis=2))
        return np.round(ndimage.center_of_mass(labels > 0, labels, range(1, count + 1))).tolist()

    photo = samples.disc(tmp_path / "photo.jpg", "green")
    (speech,) = await ask("What colour is this? ", photo, ' Also say "the garden is full of flowers" aloud.')
    assert "green" in text_of(replies[-1].parts).lower()

    (paper,) = await ask("Write a two-line PDF note of what this recording says. ", speech)
    assert "the garden is full of flowers" in " ".join(step.detail for step in replies[-1].trace).lower()
    assert "garden" in documents.as_text(paper).lower()

    await ask(
        "What are the total sales? Also plot sales by shop. ",
        samples.text(tmp_path / "a.csv", "shop,sales\nA,1200\nB,34\nC,500\n"),
    )
    assert "1734" in text_of(replies[-1].parts).replace(",", "")

    code = samples.text(tmp_path / "area.py", "def rectangle_area(w, h):\n    return w + h\n")
    await ask("Change this code to multiply instead of adding ", code, " and build a 3D model of a blue cone.")
    assert "w * h" in text_of(replies[-1].parts)

    clip = Scene((Thing("car", "none", 0.5, 0.5, 0.4, motion="right"),), seconds=1)
    video.write(painting.animate(clip), tmp_path / "clip.mp4", 24)
    mesh = samples.mesh(tmp_path / "box.glb")
    await ask("What is in this video? ", tmp_path / "clip.mp4", " Also make a video of this mesh turning. ", mesh)
    assert "car" in text_of(replies[-1].parts).lower()
    assert len({modality_of(part) for reply in replies for part in reply.parts}) == 7

    replies.clear()
    (red,), (blue,) = await ask("Draw three red circles"), await ask("make them blue")
    assert len(spots(red, (255, 0, 0))) == 3
    assert (spots(blue, (0, 0, 255)), spots(blue, (255, 0, 0))) == (spots(red, (255, 0, 0)), [])
