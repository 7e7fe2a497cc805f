"""Storage grows in step with a dialogue, and each reply still knows what it was given."""

from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from anyplay.exchange import import_path
from anyplay_sessions.dialogue import Record, Reply, Run, Setup, Status, new_id, now
from anyplay_sessions.formats.export import FORMATS, export
from anyplay_sessions.parts import Text
from anyplay_sessions.store.deltas import applied, delta_from
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.records import StoredRecord, are_consistent
from support import samples
from support.driving import play, run_json
from support.servers import chatting, serving

texts = st.lists(st.sampled_from(["\n", "a", "é😀", "one whole line of some length\n", "x" * 30])).map("".join)


@given(texts, texts)
def test_a_delta_gives_its_text_back(earlier, text):
    assert applied(earlier, delta_from(earlier, text)) == text


def test_a_history_that_loses_its_oldest_exchanges_is_still_shared():
    lines = [f"user: question {number}\nassistant: answer {number}\n" for number in range(300)]
    delta = delta_from("".join(["system\n", *lines[:200]]), "".join(["system\n", *lines[5:201]]))
    assert len(str(delta)) < 150


def test_records_come_back_whole_past_the_longest_chain(library):
    session, parent, saw, written = library.create_session("Long", Setup()), None, (), {}
    with library.atomic():
        for number in range(140):
            parent = library.add_prompt(session.id, parent, (Text("Hi"),), "auto").id
            reply = Reply(new_id(), session.id, parent, Run("m"), "auto", 0, now(), Status.COMPLETE)
            written[reply.id] = Record(saw, "Rules", "".join(f"turn {n}\n" for n in range(number + 1)), "raw", saw)
            library.save_reply(reply, written[reply.id])
            saw += (reply.id,)
    assert {key: library.record(key) for key in written} == written


@pytest.mark.parametrize(
    "stored", [StoredRecord("a"), StoredRecord(given=((0, 10**10),)), StoredRecord(saw=((5, -9),))]
)
def test_a_record_from_outside_must_build_on_an_earlier_one_within_bounds(stored):
    assert not are_consistent([(Reply("a", "s", "p", Run("m"), "auto", 0, now()), stored)])


@pytest.mark.parametrize("takes", [["text", "image"], ["text"]])
@pytest.mark.slow
async def test_ten_times_the_turns_export_to_ten_times_the_bytes(engine, library, tmp_path, takes):
    sizes, reply = {}, None
    with serving(chatting(lambda system, asked: f"You said {asked}")) as server:
        engine.configure(replace(engine.config, models={"m": {"model": f"openai:{server.url}#m", "takes": takes}}))
        for number in range(1, 51):
            picture = samples.image(tmp_path / f"picture-{number}.bmp")
            reply = await play(engine, f"Turn {number}. " * 30, after=reply, model="m")
            await play(engine, f"Picture {number}", picture, after=reply, model="m" if "image" in takes else None)
            if number in (5, 50):
                await engine.scorer.wait()
                export(library, [reply.session_id], FORMATS["anyplay"], tmp_path / str(number))
                sizes[number] = (tmp_path / f"{number}/sessions.jsonl").stat().st_size
    assert sizes[50] < 11.5 * sizes[5]


@pytest.mark.slow
async def test_a_long_attachment_is_stored_once_and_inspect_still_shows_it(engine, library, tmp_path):
    (file := tmp_path / "long.txt").write_text("".join(f"Line {number} of the log.\n" for number in range(220_000)))
    with serving(chatting(lambda *_: "Read.")) as server:
        reply = await play(engine, "Read", file, model=f"openai:{server.url}#m")
        for number in range(5):
            reply = await play(engine, f"Question {number}", after=reply, model=reply.run.model)
    export(library, [reply.session_id], FORMATS["anyplay"], tmp_path / "out")
    assert (tmp_path / "out/sessions.jsonl").stat().st_size < 1.2 * file.stat().st_size
    given = run_json("inspect", reply.id)["given"]
    assert "Line 219999 of the log." in given
    assert "Question 4" in given
    with closing(Library(tmp_path / "other")) as other:
        assert not import_path(other, tmp_path / "out").problems
        assert other.record(reply.id).given == given
