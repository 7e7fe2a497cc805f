import json
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from anyplay.engine.streaming_parts import StreamingParts
from anyplay_sessions.dialogue import Draft, Expectation, Setup, Status
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import Damaged, Modality, Reasoning, Text, modality_of, text_of
from anyplay_sessions.splitting import split_reply
from anyplay_sessions.store.library import Library
from support import samples
from support.driving import finished, play, start, until


def recited(reply):
    return json.loads(text_of(reply.parts))


def values(engine, reply):
    return {name: score.value for name, score in engine.library.turn(reply.prompt_id).scores[reply.id].items()}


async def test_the_model_gets_the_parts_in_order_and_never_the_expectation(engine, tmp_path):
    image, expectation = samples.image(tmp_path / "a.png"), Expectation(reference=(Text("secret"),), points=("secret",))
    first = await play(engine, f"think Hm\nsay Here\nmake image {image}", expectation=expectation)
    reply = await play(
        engine, "One", image, "two", image, "\nrecite", after=first, expectation=expectation, system_prompt="Rules"
    )
    system, _, answer, prompt = recited(reply)
    assert first.parts[0] == Reasoning("Hm")
    assert system == ["system", [["text", "Rules", ""]]]
    assert [(kind, state) for kind, _, state in answer[1]] == [("text", ""), ("image", "codes of a.png")]
    assert [kind for kind, _, _ in prompt[1]] == ["text", "image", "text", "image", "text"]
    assert "secret" not in text_of(reply.parts)
    assert engine.library.record(reply.id).saw == (first.id,)


async def test_every_modality_comes_back_in_order_and_is_scored(engine, tmp_path):
    files = samples.one_of_each(tmp_path)
    script = "say Here:\n" + "\n".join(f"make {modality} {path}" for modality, path in files.items())
    reply = await play(engine, script, expectation=Expectation(dict.fromkeys(map(Modality, files), 1)))
    assert [modality_of(part) for part in reply.parts] == ["text", *files]
    assert values(engine, reply) == {"sts": 1, "les": 1}


async def test_a_damaged_output_costs_only_itself_and_earns_nothing(engine, tmp_path):
    broken = tmp_path / "cut.png"
    broken.write_bytes(samples.image(tmp_path / "a.png").read_bytes()[:70])
    private = samples.text(tmp_path / "private.txt", "Not for the library")
    script = f"say Before\nmake image {broken}\npoint {private}\nsay After"
    reply = await play(engine, script, expectation=Expectation({Modality.IMAGE: 1}))
    assert reply.status is Status.COMPLETE
    assert [type(part) for part in reply.parts] == [Text, Damaged, Damaged, Text]
    assert [path.read_bytes() for path in engine.library.folder.glob("media/*")] == [broken.read_bytes()]
    assert values(engine, reply) == {"sts": 0, "les": 0}


async def test_frames_are_one_video_only_in_video_mode(engine, tmp_path):
    script = f"make image {samples.image(tmp_path / 'a.png')}\n" * 3
    (clip,) = (await play(engine, script, mode="video")).parts
    assert (clip.modality, len(clip.frames), clip.facts.seconds) == ("video", 3, 1.5)
    assert len((await play(engine, script)).parts) == 3


async def test_conversions_for_the_model_are_made_and_recorded(engine, tmp_path):
    exif = Image.Exif()
    exif[0x112] = 3
    samples.quadrants().rotate(180).save(photo := tmp_path / "photo.jpg", exif=exif)
    reply = await play(engine, photo, samples.audio(tmp_path / "a.mp3"), "recite")
    assert samples.is_upright(Image.open(recited(reply)[0][1][0][1]))
    conversions = ("photo.jpg: turned upright, saved as PNG", "a.mp3: saved as 16-bit WAV")
    assert engine.library.record(reply.id).conversions == conversions


async def test_a_text_model_reads_documents_as_text_and_says_so(engine, tmp_path):
    reply = await play(engine, samples.workbook(tmp_path / "a.xlsx"), "\nrecite", model="scripted:text")
    assert 'Zürich,"1,50 €"' in recited(reply)[0][1][0][1]
    assert "a.xlsx was given as text" in reply.notices[0]
    scan = await play(engine, samples.pdf(tmp_path / "scan.pdf", [""]), model="scripted:text")
    assert (scan.status, "no text" in scan.error) == (Status.UNSUPPORTED, True)


async def test_what_a_model_cannot_take_is_unsupported_without_loading_it(engine, tmp_path):
    reply = await play(engine, samples.audio(tmp_path / "a.wav"), model="scripted:text", expectation=Expectation({}))
    forced = await play(engine, "Draw", mode="image", model="scripted:text")
    assert reply.status is forced.status is Status.UNSUPPORTED
    assert reply.error == "scripted:text cannot take a.wav (audio). It takes text."
    assert values(engine, reply) == {}
    assert engine.pool.loaded_names() == []


async def test_gaps_in_the_history_are_noted_on_the_turn(engine, tmp_path):
    first = await play(engine, f"make image {samples.image(tmp_path / 'a.png')}")
    await play(engine, "fail No", after=first)
    reply = await play(engine, "recite", after=first, model="scripted:text")
    assert [parts[0][1] for _, parts in recited(reply)][1:] == ["[image left out]", "recite"]
    assert reply.notices == (
        "Left out of its history, for want of a reply: turn 2.",
        "Its history holds another model's reply to turn 1.",
        "a.png was left out of the history. scripted:text takes no image.",
    )


async def test_models_in_one_session_each_see_their_own_replies(engine):
    both = Setup(("scripted:one", "scripted:two"))
    turn = engine.send(None, Draft((Text("pid"),)), both)
    await engine.wait()
    engine.send(turn.prompt.session_id, Draft((Text("recite"),)), both)
    await engine.wait()
    first, second = engine.library.path(turn.prompt.session_id)
    assert [recited(reply)[1][1][0][1] for reply in second.replies] == [text_of(reply.parts) for reply in first.replies]
    assert first.replies[0].parts != first.replies[1].parts


async def test_editing_the_expectation_rescores(engine):
    reply = await play(engine, "say AC")
    assert values(engine, reply) == {}
    engine.set_expectation(reply.prompt_id, Expectation({Modality.IMAGE: 1}, answer="AC"))
    assert values(engine, reply) == {"sts": 0, "les": 0, "choice": 1, "mcq": 0, "mcq_corrected": 1}
    engine.set_expectation(reply.prompt_id, Expectation(reference=(Text("Words"),), answer="<DYNAMIC>"))
    assert values(engine, reply) == {"sts": 1, "les": 1}


async def test_the_prompt_and_the_growing_reply_are_on_disk_for_other_processes(engine, home):
    turn = start(engine, "ramble")
    with closing(Library(home)) as other:
        assert other.turn(turn.prompt.id).replies[0].status is Status.RUNNING
        await until(lambda: text_of(other.turn(turn.prompt.id).replies[0].parts).count("more") > 30)
    with pytest.raises(BadInput, match="still being answered"):
        engine.catch_up(turn.prompt.session_id, Setup())
    engine.stop()
    reply = await finished(engine, turn)
    assert (reply.status, text_of(reply.parts)[:9]) == (Status.STOPPED, "more more")


async def test_a_retry_is_a_sibling_and_takes_over_the_history(engine):
    turn = start(engine, "say Hello")
    engine.stop()
    assert (await finished(engine, turn)).status is Status.STOPPED
    retried = await finished(engine, engine.retry(turn.replies[0], Setup()))
    reply = await play(engine, "say Next", after=retried)
    assert len(engine.library.turn(turn.prompt.id).replies) == 2
    assert engine.library.record(reply.id).saw == (retried.id,)


async def test_a_refused_prompt_changes_nothing(engine):
    for text, model in ((" \n", None), ("x" * 2_000_001, None), ("Hello", "nonesuch")):
        with pytest.raises(BadInput):
            start(engine, text, model=model)
    assert engine.library.sessions() == []


@given(st.lists(st.sampled_from(["```", "\n", "a", " ", "- ", "<think>", "</think>", "\n```\n"]), max_size=30))
def test_a_growing_reply_always_holds_all_its_text(pieces):
    growing = StreamingParts()
    for number, piece in enumerate(pieces, 1):
        growing.add_text(piece, reasoning=False)
        assert text_of(growing.so_far()) == "".join(pieces[:number])
    assert list(growing.final()) == split_reply("".join(pieces))
