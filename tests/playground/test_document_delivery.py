"""What a turn says about the documents that went into it."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from anyplay_sessions.media import intake
from anyplay_sessions.parts import text_of
from support import samples, tagged
from support.driving import play
from support.planners import ANSWER, next_in, script
from support.servers import chatting, serving

CASES = Path(__file__).parents[1] / "documents"


@pytest.fixture
def unima(engine):
    answers = script({"tool": "compute", "python": "len(df)"}, ANSWER) | {"ANSWER": ["It is 880."]}
    with serving(chatting(lambda system, asked: next_in(answers, system))) as server:
        url = f"openai:{server.url}/v1#m"
        models = {"unima": {"profile": "cpu", "planner": url, "vision": url, "image": "none"}}
        engine.configure(replace(engine.config, default_model="unima", models=engine.config.models | models))
        yield


async def test_the_notice_names_what_a_plain_model_did_not_get(engine):
    for _ in range(2):  # the second time from the cache
        reply = await play(engine, CASES / "hidden-sheet.xlsx", "\nrecite", model="scripted:text")
        assert "Salaries" not in text_of(reply.parts)
        assert "Left out: the hidden sheet “Salaries”." in reply.notices[0]


async def test_the_record_names_the_encoding(engine, tmp_path):
    code = samples.text(tmp_path / "a.py", "x = 'crème brûlée'\n", "cp1252")
    reply = await play(engine, CASES / "cp1251.txt", code, model="scripted:text")
    assert "cp1251.txt: text in cp1251" in engine.library.record(reply.id).conversions
    assert "a.py: text in cp1252" in engine.library.record(reply.id).conversions


async def test_text_that_an_older_version_cached_is_not_used(engine):
    files = engine.library.files
    part = intake.take_in(files, CASES / "tracked.docx")
    files.derived(part.file, ".docx.txt", lambda to: to.write_text("The boat is safe to sail."))
    reply = await play(engine, CASES / "tracked.docx", "\nrecite", model="scripted:text")
    assert "is not safe" in text_of(reply.parts)


@pytest.mark.parametrize(
    ("name", "notice"),
    [("hidden-sheet.xlsx", "the hidden sheet “Salaries”"), ("table-total.csv", "“Total, 260”, was counted as data")],
)
async def test_unima_names_what_it_left_out_or_doubts(engine, unima, name, notice):
    reply = await play(engine, "What is the sum of the revenue?", CASES / name)
    assert notice in " ".join(reply.notices)


async def test_a_model_gets_a_video_without_its_location_and_owner(engine, tmp_path):
    clip = tagged.recording(samples.video(tmp_path / "a.mp4"))
    assert tagged.SECRET in clip.read_bytes()
    reply = await play(engine, "recite", clip)
    (_, (_, (_, given, _))) = json.loads(text_of(reply.parts))[0]
    assert tagged.SECRET not in Path(given).read_bytes()


async def test_sound_that_is_lost_on_the_way_gets_a_notice(engine, tmp_path):
    data = samples.audio(path := tmp_path / "a.flac", seconds=3).read_bytes()
    middle = len(data) // 2
    path.write_bytes(data[:middle] + bytes(3000) + data[middle + 3000 :])
    assert "damaged and was left out" in (await play(engine, "say Hi", path)).notices[0]


async def test_many_files_that_a_history_leaves_out_share_one_notice(engine, tmp_path):
    first = await play(engine, "say Hi", *(samples.image(tmp_path / f"{number}.png") for number in range(5)))
    reply = await play(engine, "say Hi", after=first, model="scripted:text")
    assert "5 files were left out of the history. scripted:text takes no image." in reply.notices
