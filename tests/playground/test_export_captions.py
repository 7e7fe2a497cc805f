"""A UniM export's references have the captions that Anyplay's judge was shown."""

from msgspec.structs import replace

from anyplay.config import Captioners
from anyplay_sessions.dialogue import Expectation
from anyplay_sessions.formats.export import FORMATS, export
from anyplay_sessions.media.intake import take_in
from support import samples
from support.driving import lines_of, play
from support.servers import chatting, serving


async def test_the_judges_caption_is_exported(engine, library, tmp_path):
    reference = (take_in(library.files, samples.disc(tmp_path / "red.png", "red")),)
    with serving(chatting(lambda system, asked: {"score": 3} if system else "A red disc.")) as server:
        name = f"openai:{server.url}/v1#j"
        engine.configure(replace(engine.config, judge=name, scoring=Captioners(name)))
        await play(engine, "say Red", expectation=Expectation(reference=reference))
        await engine.scorer.wait()
    export(library, [], FORMATS["unim"], tmp_path / "out")
    (row,) = lines_of(tmp_path / "out/general_domain/unlabelled/benchmark.captioned.jsonl")
    assert row["output"]["content"] == "<image1: A red disc.>"
