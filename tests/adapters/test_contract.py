"""What every adapter must do, held against the abilities that its card declares. One worker serves all its tests."""

import asyncio
import tempfile
from collections import defaultdict
from contextlib import closing
from importlib.metadata import entry_points
from pathlib import Path

import pytest

from anyplay.config import Config
from anyplay.engine.engine import Engine
from anyplay_adapters import protocol
from anyplay_adapters.runtime.catalog import GROUP
from anyplay_adapters.runtime.composite import CompositeRequest
from anyplay_sessions import parts
from anyplay_sessions.dialogue import MODES, Sampling, Status
from anyplay_sessions.media import intake
from anyplay_sessions.store.library import Library
from support import samples
from support.driving import play
from support.servers import serving
from support.subjects import SUBJECTS

pytestmark = pytest.mark.slow  # it loads every adapter

SEED = 3
SAME_CODE_AS_HF = {"smollm", "smolvlm"}
TOKENS = defaultdict(lambda: 12, image=40, video=70)  # room for an image or two frames, where they are tokens


@pytest.fixture
def no_worker_is_left():
    """Here they outlast each test."""


@pytest.fixture(scope="module")
def runner():
    with asyncio.Runner() as runner, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")  # on miniatures, more threads only wait for each other
        yield runner


@pytest.fixture(scope="module")
def files(tmp_path_factory, runner):
    """By modality. The sound is speech, so that a model that writes down speech has something to write."""
    folder = tmp_path_factory.mktemp("files")
    made = {"image": samples.image(folder / "a.png"), "video": samples.video(folder / "a.mp4", frames=8)}
    made |= {"3d": samples.mesh(folder / "a.glb"), "audio": folder / "speech.wav"}
    voice = entry_points(group=GROUP)["piper"].load()("en_US-ljspeech-medium")
    voice.download(print, agreed=True)
    voice.generate(
        protocol.Request([protocol.Message("user", [protocol.Part("text", "Hello.")])], "", 0, folder), print
    )
    return made


class Player:
    def __init__(self, engine, subject, files, folder):
        self.engine, self.subject, self.files, self.folder = engine, subject, files, folder
        self.model = engine.catalog.resolve("subject")
        self.card = self.model.card
        self.sounds = [files["audio"]] * subject.needs_sound

    @property
    def modes(self):
        return self.subject.modes or self.card.modes

    @property
    def mode(self):
        """Its quickest."""
        return "text" if "text" in self.modes else self.modes[0]

    async def warm_up(self):
        self.usual = content(await self.play("Hello"))
        if not self.model.composite:
            async with self.engine.pool.lease(self.model, None) as loaded:
                self.card = loaded.card  # surer, once it is loaded

    async def play(self, *prompt, mode=None, seed=SEED, **options):
        sampling = Sampling(5.0, max_tokens=TOKENS[mode or self.mode])
        prompt = (*prompt, *self.sounds)
        return await play(self.engine, *prompt, mode=mode or self.mode, seed=seed, sampling=sampling, **options)

    async def run(self, mode, on_event, seed=SEED, tokens=None):
        """Past the engine, which merges events."""
        folder, tokens = Path(tempfile.mkdtemp(dir=self.folder)), tokens or TOKENS[mode]
        if self.model.composite:
            job = CompositeRequest([], (parts.Text("Hello"),), "", mode, seed, Sampling(), folder)
            return await self.model.composite.play(job, self.engine.services.resources(folder, on_event), on_event)
        prompt = [protocol.Part("text", "Hello"), *(protocol.Part("audio", path=str(path)) for path in self.sounds)]
        async with self.engine.pool.lease(self.model, on_event) as loaded:
            request = protocol.Request([protocol.Message("user", prompt)], mode, seed, str(folder), 5.0, None, tokens)
            return await loaded.generate(request, on_event)

    async def events(self, mode, seed=SEED):
        async def keep(event):
            events.append(event)

        events = []
        await self.run(mode, keep, seed)
        return events


@pytest.fixture(scope="module", params=SUBJECTS)
def player(request, tmp_path_factory, runner, files):
    async def agree(question):
        return True

    folder, subject = tmp_path_factory.mktemp(request.param), SUBJECTS[request.param]
    with serving() as server, closing(Library(folder / "library")) as library:
        config = Config("subject", {"subject": subject.table(folder, server)}, judge="none")
        player = Player(Engine(library, config, agree), subject, files, folder)
        try:
            runner.run(player.warm_up())
            yield player
        finally:
            runner.run(player.engine.close())


def content(reply):
    assert reply.status is Status.COMPLETE, reply.error
    return [getattr(part, "file", "") or part.text for part in reply.parts]


def test_every_adapter_is_a_subject():
    ours = {entry.name for entry in entry_points(group=GROUP) if entry.module.startswith("anyplay_adapters")}
    assert ours - SAME_CODE_AS_HF == SUBJECTS.keys()


async def test_each_mode_streams_its_medium(player):
    if "text" in player.modes:
        for seed in range(8):  # random weights may end a reply at once
            events = await player.events("text", seed)
            assert not any(isinstance(event, protocol.Output) for event in events)
            pieces = sum(isinstance(event, protocol.Text) and bool(event.text.strip()) for event in events)
            if enough := pieces > player.subject.streams:
                break
        assert enough
    for mode in (mode for mode in player.modes if mode not in ("auto", "text")):
        events = await player.events(mode)
        outputs = [event for event in events if isinstance(event, protocol.Output)]
        made = [intake.check(Path(output.path)).modality for output in outputs]
        assert made == [output.modality for output in outputs]
        assert set(made) <= set(player.card.gives)
        assert {*made, *(output.kind for output in outputs), *["video"] * (made.count("image") > 1)} & {mode}
        assert any(isinstance(event, protocol.Progress) for event in events[: events.index(outputs[0])])


async def test_parts_reach_it_in_order_or_the_turn_says_otherwise(player):
    taken = [file for modality, file in player.files.items() if modality in player.card.takes]
    for file in taken[:1] if player.model.composite else taken:  # UniMA needs reading models for all but images
        reply = await player.play("alpha", file, "omega")
        assert reply.status is Status.COMPLETE, reply.error
        if not player.model.composite:
            between = player.engine.library.record(reply.id).given.partition("alpha")[2].rpartition("omega")[0]
            assert between.strip() or any("order" in notice for notice in reply.notices)
    if not taken:
        reply = await player.play("alpha ", "omega")
        assert "alpha omega" in player.engine.library.record(reply.id).given


async def test_what_it_does_not_declare_is_unsupported(player):
    for modality in player.files.keys() - set(player.card.takes):
        reply = await player.play("Hello", player.files[modality])
        assert (reply.status, player.files[modality].name in reply.error) == (Status.UNSUPPORTED, True)
    for mode in set(MODES) - {"auto", *player.card.modes}:
        assert (await player.play("Hello", mode=mode)).status is Status.UNSUPPORTED


async def test_the_seed_decides_the_reply(player):
    assert (content(await player.play("Hello", seed=2)) != player.usual) == player.subject.samples
    assert content(await player.play("Hello")) == player.usual


async def test_stop_ends_the_reply_and_leaves_the_next_as_it_would_have_been(player):
    async def stop_at_first_sign(event):
        if isinstance(event, protocol.Progress | protocol.Text):
            task.cancel()
            await asyncio.sleep(0)

    task = asyncio.create_task(player.run(player.modes[-1], stop_at_first_sign, tokens=500))
    await asyncio.wait([task])
    assert task.cancelled()
    assert player.engine.pool.loaded_names() or not player.subject.stays_loaded
    assert content(await player.play("Hello")) == player.usual


async def test_a_dialogue_past_the_context_is_never_cut_in_silence(player):
    overflow, reply = player.subject.overflow, None
    for _ in range(12 if overflow == "drops" else 2):
        reply = await player.play("¶ + " * 150 if overflow != "fits" else "Hello", after=reply)
        if reply.error or (
            told := [each for each in reply.notices if "did not fit" in each or "only the first" in each]
        ):
            break
    assert (reply.status, bool(told)) == (Status.COMPLETE, overflow != "fits"), reply.error
    if overflow == "drops":
        assert "Shorten it" in (await player.play("¶ + " * 5000)).error
    if overflow != "fits":
        assert content(await player.play("Hello")) == player.usual
