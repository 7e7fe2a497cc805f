"""The pool on simulated cards, with real workers."""

import asyncio
import sys
from pathlib import Path

import pytest

from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.protocol import Message, Notice, OutOfMemory, Part, Request, Text
from anyplay_adapters.runtime.catalog import Catalog, Model
from anyplay_adapters.runtime.pool import Pool
from anyplay_sessions.dialogue import Sampling, Status
from support import gpu
from support.driving import play
from support.gpu import GB
from support.servers import free_port


@pytest.fixture
def pool(runner):
    yield (pool := Pool(None))
    runner.run(pool.close())


def model(name, **options):
    return Model(name, "support.gpu:Holder", name, options, gpu.Holder(name, options).describe())


async def use(pool, model):
    """Where it ran, and then its notices."""
    events = []

    async def hear(event):
        events.append(event)

    request = Request([Message("user", [Part("text", "Go")])], "text", 0, "")
    async with pool.lease(model, hear) as loaded:
        await loaded.retrier.call(lambda: loaded.generate(request, hear), hear)
    return [event.text for kind in (Text, Notice) for event in events if isinstance(event, kind)]


async def test_room_is_made_before_a_use_and_only_on_that_card(pool, cards):
    cards(24, 24)
    painter = model("painter", claims=11)
    for each in (model("elsewhere", weights=20, card=1), model("idle", device="cpu"), painter):
        await use(pool, each)
    await use(pool, model("writer", weights=18, claims=2))
    assert "painter" in pool.loaded_names()
    assert await use(pool, painter) == ["gpu"]
    assert pool.loaded_names() == ["elsewhere", "idle", "painter"]
    assert not cards.ran_out()


async def test_a_load_unloads_what_holds_the_card_and_nothing_else(pool, cards):
    cards(24)
    for each in (model("idle", device="cpu"), model("old", weights=10), model("recent", weights=10)):
        await use(pool, each)
    assert await use(pool, model("new", weights=10)) == ["gpu"]
    assert pool.loaded_names() == ["idle", "new", "recent"]


async def test_a_card_that_other_programs_fill_leads_to_the_cpu_on_every_use(pool, cards):
    cards(24)
    gpu.hold(18 * GB)
    await use(pool, model("small", weights=2))
    for _ in range(2):
        told = await use(pool, model("large", weights=10))
        assert told == ["cpu", "large ran on the CPU, which is slower. The card is full."]
    assert pool.loaded_names() == ["large", "small"]


async def test_a_model_that_takes_more_than_it_claimed_is_asked_again_on_a_clear_card(pool, cards):
    cards(24)
    await use(pool, model("writer", weights=18))
    assert await use(pool, model("painter", claims=2, takes=12)) == ["gpu"]
    assert pool.loaded_names() == ["painter"]
    with pytest.raises(OutOfMemory):
        await use(pool, model("greedy", claims=2, takes=30))


async def test_models_that_are_asked_at_once_take_turns_on_the_card(pool, cards):
    cards(24)
    models = [model("a", claims=14), model("b", claims=14), model("c", weights=1, claims=14)]
    for each in models:
        await use(pool, each)
    assert await asyncio.gather(*(use(pool, each) for each in models * 2)) == [["gpu"]] * 6
    assert not cards.ran_out()


async def test_a_load_leaves_the_room_that_a_model_at_work_counts_on(pool, cards, monkeypatch):
    cards(24)
    painter, writer = model("painter", claims=11), model("writer", weights=18, memory=18)
    monkeypatch.setattr("anyplay_adapters.runtime.pool.free_ram", lambda: 64 * GB)
    waiting = asyncio.Event()

    async def hear(event):
        if "Waiting for room" in getattr(event, "label", ""):
            waiting.set()

    async def write():
        async with pool.lease(writer, hear):
            pass

    async with pool.lease(painter, hear):
        writing = asyncio.create_task(write())
        await waiting.wait()
        assert gpu.free() == 24 * GB
    await writing
    assert gpu.free() == 6 * GB


async def test_a_started_server_and_a_local_model_take_turns(pool, cards, tmp_path):
    cards(24)
    port, toy = free_port(), Path(gpu.__file__).with_name("toy_server.py")
    script = f'echo {21 * GB} > "$SIMULATED_GPU/0-$$.held"; exec "$@"'
    command = ["sh", "-c", script, "sh", sys.executable, "-S", str(toy), str(port), "toy"]
    table = {"model": f"imug:http://127.0.0.1:{port}/infer", "command": command}
    server, writer = Catalog({"server": table}, folder=tmp_path).resolve("server"), model("writer", weights=10)
    await use(pool, writer)
    await use(pool, server)
    assert pool.loaded_names() == ["server"]
    assert await use(pool, writer) == ["gpu"]
    assert pool.loaded_names() == ["writer"]


@pytest.mark.slow
async def test_unimas_gpu_profile_gets_through_picture_edit_video_and_picture_in_24_gb(pool, cards, monkeypatch):
    """The claims are those that the real loaders reckon from the components' parameters."""
    from anyplay_adapters.machine import devices
    from anyplay_adapters.models.diffusion.pipeline import placed

    cards(24)
    gpu.show_to_torch(monkeypatch.setattr)
    roles = Options().filled()
    assert roles.profile == "gpu"
    flux = placed([4_020_000_000, 3_880_000_000, 84_000_000], "image", "auto")[2]["GPU-0"] / GB
    wan = placed([5_680_000_000, 5_000_000_000, 705_000_000], "video", "auto")[2]["GPU-0"] / GB
    context = 0.5
    figures = {
        roles.planner: {"weights": 17.8 + context, "claims": 17.8 * (devices.HEADROOM - 1)},
        roles.image: {"weights": context, "claims": flux},
        roles.video: {"weights": context, "claims": wan},
    }
    for tool in (roles.image, roles.image_edit, roles.video, roles.image):
        for name in (roles.planner, tool, roles.vision):
            assert await use(pool, model(name, **figures[name])) == ["gpu"]
    assert not cards.ran_out()


@pytest.mark.slow
async def test_with_an_old_driver_a_chat_model_answers_on_the_cpu_and_the_turn_says_so(
    engine, cards, tmp_path, monkeypatch
):
    from support import tiny_unified

    cards(24, driver="550.120")
    name = tiny_unified.text_model(tmp_path / "model")
    beside = Model(
        name, "support.gpu:ChatModelBesideCards", str(tmp_path / "model"), {}, Catalog({}).resolve(name).card
    )
    monkeypatch.setattr(Catalog, "resolve", lambda self, name: beside)
    reply = await play(engine, "Hello", model=name, sampling=Sampling(0.0, max_tokens=2))
    assert reply.status is Status.COMPLETE, reply.error
    assert "ran on the CPU, which is slower. The NVIDIA driver on your system is too old" in reply.notices[0]
