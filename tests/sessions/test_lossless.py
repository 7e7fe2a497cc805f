from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anyplay.exchange import FORMATS, import_path
from anyplay_sessions import dialogue
from anyplay_sessions.dialogue import Expectation, Record, Run, Setup, Status, TraceStep, new_id, now
from anyplay_sessions.formats.export import export
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Code, Damaged, Modality, Reasoning, Text
from anyplay_sessions.store.bundles import bundle_of
from anyplay_sessions.store.library import Library
from support import samples
from support.driving import lines_of, play, write_lines

WORDS = st.text(max_size=8)


def random_session(library, draw, media):
    part = st.builds(Text, WORDS) | st.builds(Code, WORDS, WORDS) | st.builds(Reasoning, WORDS) | st.sampled_from(media)
    parts = st.lists(part | st.builds(Damaged, st.sampled_from(Modality), WORDS), max_size=3).map(tuple)
    key, prompts = library.create_session(draw(WORDS), Setup((draw(WORDS),), draw(WORDS))).id, []
    for _ in range(draw(st.integers(1, 4))):
        prompts.append(
            prompt := library.add_prompt(key, draw(st.sampled_from([None, *prompts])), draw(parts), "auto").id
        )
        for _ in range(draw(st.integers(0, 2))):
            origin = draw(st.none() | st.builds(dialogue.Origin, WORDS))
            library.set_expectation(prompt, Expectation({Modality.IMAGE: 2}, draw(parts), reference_from=origin))
        replies = [new_id() for _ in range(draw(st.integers(0, 3)))]
        for reply in replies:
            run = Run(draw(WORDS), options={"a": draw(st.floats(allow_nan=False, allow_infinity=False))})
            status, trace = draw(st.sampled_from(list(Status)[1:])), (TraceStep("Step", parts=draw(parts)),)
            made = dialogue.Reply(reply, key, prompt, run, "auto", 1, now(), status, draw(parts), trace=trace)
            library.save_reply(made, Record(raw=draw(WORDS)))
            library.add_scores(
                reply, draw(st.lists(st.builds(dialogue.Score, WORDS, st.none() | st.floats(0, 1), WORDS), max_size=2))
            )
        if len(replies) > 1:
            library.save_vote(dialogue.Vote(prompt, *replies[:2], "tie", draw(st.booleans()), now()))
            library.choose_reply(replies[0])
    library.save_candidate(dialogue.Candidate(new_id(), key, draw(WORDS), prompts[0], labels={"notes": draw(WORDS)}))
    library.go_to(draw(st.sampled_from(prompts)))
    library.set_binned([key], draw(st.booleans()))
    return key


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    with closing(Library(folder / "library")) as library:
        yield library, [take_in(library.files, path) for path in samples.one_of_each(folder).values()]


@settings(max_examples=40)
@given(st.data())
@pytest.mark.slow
def test_random_sessions_arrive_whole_however_often(source, tmp_path_factory, data):
    (library, media), folder = source, tmp_path_factory.mktemp("trip")
    key = random_session(library, data.draw, media)
    export(library, [key], FORMATS["anyplay"], folder / "out")
    with closing(Library(folder / "other")) as other:
        for _ in range(2):
            assert import_path(other, folder / "out").problems == []
            assert (bundle := bundle_of(other, key)) == bundle_of(library, key)
        assert all(other.files.path(n).read_bytes() == library.files.path(n).read_bytes() for n in bundle.files())


async def test_later_work_is_merged_and_a_session_that_does_not_hold_together_is_refused(engine, library, tmp_path):
    first = await play(engine, "say One")
    export(library, [], FORMATS["anyplay"], tmp_path / "early")
    await play(engine, "say Two", after=first)
    export(library, [], FORMATS["anyplay"], tmp_path / "late")
    (looped,) = lines_of(tmp_path / "late/sessions.jsonl")
    looped["prompts"][0]["parent_id"] = looped["prompts"][1]["id"]
    with closing(Library(tmp_path / "other")) as other:
        (problem,) = import_path(other, write_lines(tmp_path / "looped.jsonl", [looped])).problems
        assert ("before its parent" in problem.reason, other.sessions()) == (True, [])
        assert [import_path(other, tmp_path / name).new_replies for name in ("early", "late", "early")] == [1, 1, 0]
        assert bundle_of(other, first.session_id) == bundle_of(library, first.session_id)
