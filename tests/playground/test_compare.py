import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from anyplay.engine import history
from anyplay.engine.curating import promoted
from anyplay.reports.ratings import ratings
from anyplay_sessions.blindness import names_itself, votes_on
from anyplay_sessions.dialogue import Draft, Expectation, ImageLink, Reply, Run, Sampling, Score, Setup, Status, Vote
from anyplay_sessions.parts import Modality, Text, text_of
from anyplay_sessions.store import upkeep
from support import samples
from support.driving import finished, play, report_json, run, run_json
from support.servers import chatting, serving

BOTH = ("scripted:one", "scripted:two")


async def send(engine, text, session_id=None, models=BOTH, expectation=None, **options):
    turn = engine.send(session_id, Draft((Text(text),), expectation or Expectation()), Setup(models), **options)
    await engine.wait()
    return engine.library.turn(turn.prompt.id)


def report(library):
    return report_json(library, library.session_ids(), "none")


async def test_an_added_model_catches_up_with_a_history_of_its_own(engine, library):
    first = await send(engine, "as one say Mine\nas two say Yours", models=BOTH[:1])
    last = await send(engine, "recite", first.prompt.session_id)
    assert [json.loads(text_of(reply.parts))[1][1][0][1] for reply in last.replies] == ["Mine", "Yours"]
    assert [reply.notices for reply in last.replies] == [(), ()]


async def test_an_edit_starts_a_branch_whose_links_follow_it(engine, library):
    first = await play(engine, "say One")
    linked = Expectation(
        answer="<DYNAMIC>", dynamic_from=(first.prompt_id,), links=(ImageLink(first.prompt_id, "output"),)
    )
    await play(engine, "roll", after=first, expectation=linked)
    original = library.path(key := first.session_id)
    edited = await send(engine, "say Uno", key, ("scripted:all",), instead_of=first.prompt_id)
    copy = library.path(key)[1]
    assert (copy.replies, copy.expectation.dynamic_from) == ((), (edited.prompt.id,))
    assert (copy.expectation.links[0].prompt_id, edited.siblings) == (
        edited.prompt.id,
        (first.prompt_id, edited.prompt.id),
    )
    engine.catch_up(key, Setup())
    await engine.wait()
    assert text_of(library.path(key)[1].replies[0].parts).endswith("['Uno']")
    library.go_to(first.prompt_id)
    assert [turn.replies for turn in library.path(key)] == [turn.replies for turn in original]


async def test_the_chosen_retry_is_the_one_in_the_history(engine, library):
    first = await play(engine, "roll")
    second = await finished(engine, engine.retry(first, Setup()))
    assert library.record((await play(engine, "say A", after=first)).id).saw[0] == second.id
    library.choose_reply(first.id)
    assert library.record((await play(engine, "say B", after=first)).id).saw[0] == first.id


async def test_a_history_past_the_limit_is_cut_with_a_notice(engine, library, monkeypatch):
    monkeypatch.setattr(history, "MAX_EXCHANGES", 2)
    replies = [await play(engine, "say 0")]
    replies += [await play(engine, f"say {number}", after=replies[0]) for number in range(1, 5)]
    assert library.record(replies[4].id).saw == (replies[2].id, replies[3].id)
    assert "first 2 turns went unseen" in replies[4].notices[0]


@pytest.mark.parametrize(
    ("strategy", "says", "final", "aside"),
    [
        ("cot", ["First this.", "Done."], "Done.", ["First this."]),
        ("verify:2", ["Poor.", "No, too short.", "Better.", "Yes."], "Better.", ["Poor."]),
        ("verify:1", ["Poor.", "Perhaps."], "Poor.", []),
        ("best-of:3", ["One.", "Two.", "Three.", "Candidate 2"], "Two.", ["One.", "Three."]),
    ],
)
async def test_a_strategy_shows_its_drafts_and_keeps_them_out_of_the_history(engine, strategy, says, final, aside):
    script = iter([*says, "Next."])
    with serving(chatting(lambda system, asked: next(script))) as server:
        model = f"openai:{server.url}#m"
        reply = await play(engine, "Write", model=model, strategy=strategy)
        await play(engine, "More", model=model, after=reply)
    assert (text_of(reply.parts), [text_of(step.parts) for step in reply.trace if step.parts]) == (final, aside)
    assert [message["content"] for message in server.requests[-1].body["messages"]] == ["Write", final, "More"]
    assert (reply.run.strategy, bool(reply.notices)) == (strategy, says[-1] == "Perhaps.")
    if strategy == "best-of:3":
        assert len({request.body["seed"] for request in server.requests[:3]}) == 3


async def test_runs_are_compared_on_the_turns_that_both_played(engine, library):
    asking = Expectation(answer="B")
    for second in "BAA":
        turn = await send(engine, f"as one say B\nas two say {second}", expectation=asking)
        for vote in votes_on(
            turn.replies, [reply.id for reply in turn.replies[: 2 if second == "B" else 1]], blind=True
        ):
            library.save_vote(vote)
    await send(engine, "say A", models=BOTH[:1], expectation=asking)
    await play(engine, "say B", model=BOTH[0], sampling=Sampling(0.5), expectation=asking)
    found = report(library)
    assert [(run["label"], run["metrics"][0]["mean"]) for run in found["runs"]] == [
        ("scripted:one", 0.75),
        ("scripted:two", 0.3333),
        ("scripted:one (temperature 0.5)", 1),
    ]
    pair = found["pairs"][0]
    assert (pair["mean_a"], pair["difference"]) == (1, {"mean": 0.6667, "interval": None, "scored": 3})
    best = found["runs"][0]["rating"]
    assert (best["rating"] > 1000, best["votes"], best["blind"]) == (True, 3, 3)
    assert "Head to head" in run("report").stdout


@given(st.integers(1, 300), st.integers(1, 300))
def test_ratings_follow_the_odds_of_winning(wins, losses):
    votes = [("x", "y", Vote("p", "a", "b", outcome, True, "")) for outcome in ["a"] * wins + ["b"] * losses]
    x, y = ratings(votes).values()
    implied = 1 / (1 + 10 ** ((y.rating - x.rating) / 400))
    assert implied == pytest.approx(wins / (wins + losses), abs=0.005 + 1 / (wins + losses))
    assert x.interval[0] < x.rating < x.interval[1]


@pytest.mark.parametrize(
    ("model", "text", "named"),
    [
        ("nextgpt", "I am NExT-GPT.", True),
        ("anygpt", "As MMGPT, I…", True),
        ("hf:Qwen/Qwen2.5-7B-Instruct", "I'm Qwen2.5", True),
        ("mio", "Miocene rocks", False),
    ],
)
def test_a_reply_that_names_its_model_is_not_blind(model, text, named):
    reply = Reply("a", "s", "p", Run(model), "auto", 0, "", parts=(Text(text),))
    (vote,) = votes_on([reply, replace(reply, id="b", parts=())], [reply.id, "b"], blind=True)
    assert (names_itself(reply), vote.blind) == (named, not named)


async def test_a_promoted_reply_never_scores_its_own_model(engine, library, tmp_path):
    turn = await send(engine, f"as one make image {samples.image(tmp_path / 'a.png')}\nas two say No")
    expectation = promoted(turn.expectation, turn.replies[0])
    edited = Expectation(reference=(Text("Like "), *expectation.reference)).succeeding(expectation)
    engine.set_expectation(turn.prompt.id, edited)
    assert (edited.reference_from.reply_id, edited.reference_from.edited) == (turn.replies[0].id, True)
    scored = {
        run["model"]: [row["metric"] for row in run["metrics"] if row["metric"] != "gq"]
        for run in report(library)["runs"]
    }
    assert scored == {"scripted:one": [], "scripted:two": ["sts", "les"]}


async def test_filters_find_sessions_and_the_bin_keeps_them_until_it_is_emptied(engine, library, tmp_path):
    def found(query):
        return {names[session.id] for session in library.sessions(query)}

    easy = await send(engine, "say B", expectation=Expectation(answer="B"))
    twin = await send(engine, "say   b", expectation=Expectation(answer="A"))
    drawn = await play(
        engine, f"make image {samples.image(tmp_path / 'a.png')}", expectation=Expectation({Modality.IMAGE: 1})
    )
    await engine.scorer.wait()
    names = {easy.prompt.session_id: "easy", twin.prompt.session_id: "twin", drawn.session_id: "drawn"}
    run_json("candidate", drawn.session_id, "--tag", "Night Sky", "--status", "accepted", "--notes", "Étoile")
    assert found('tag:"night sky" status:accepted has:image model:ALL éTOILE') == {"drawn"}
    assert (found("is:easy"), found("is:duplicate"), found("mcq<0.5"), found("status:draft")) == (
        {"easy"},
        {"easy", "twin"},
        {"twin"},
        set(),
    )
    library.add_scores(drawn.id, [Score("sts", 0.2, "user", 1)])
    assert (found("sts<=0.2"), found("sts=1")) == ({"drawn"}, set())
    library.add_scores(drawn.id, [Score("sts", None, "user", 1)])
    assert found("sts=1") == {"drawn"}
    library.set_binned([drawn.session_id, twin.prompt.session_id], True)
    assert (found(""), found("in:bin"), found("is:duplicate"), upkeep.reclaim(library)) == (
        {"easy"},
        {"drawn", "twin"},
        set(),
        0,
    )
    library.set_binned([twin.prompt.session_id], False)
    assert (upkeep.empty_bin(library), found(""), upkeep.reclaim(library) > 0) == (1, {"easy", "twin"}, True)
    assert (list(library.folder.glob("media/*")), upkeep.verify(library).problems) == ([], [])


@pytest.mark.slow
def test_the_commands_branch_vote_curate_and_bin(home):
    home.mkdir()
    with serving(chatting(lambda system, asked: "1. It is red.\n2. It is round.")) as server:
        (home / "config.toml").write_text('judge = "none"\n')
        session = run_json("chat", "--model", BOTH[0], "--model", BOTH[1], "say One")
        key, (turn,) = session["id"], session["turns"]
        a, b = (reply["id"] for reply in turn["replies"])
        assert run_json("vote", a, b, "both-bad")["turns"][0]["votes"] == [
            {"a": a, "b": b, "outcome": "both-bad", "blind": False}
        ]
        assert [reply["counts"] for reply in run_json("retry", a)["turns"][0]["replies"]] == [False, True, True]
        (branched,) = run_json("chat", "--session", key, "--edit", "1", "say Two")["turns"]
        assert (branched["branches"], run_json("choose", turn["id"])["turns"][0]["id"]) == (
            [turn["id"], branched["id"]],
            turn["id"],
        )
        lacking = run_json("candidate", key, "--imug-domain", "Botany")["checklist"]
        assert "reference answer" in str(lacking["UniM"]) and "subdomain" in str(lacking["IMUG-Bench"])
        drafting = ("--draft-points", "--judge", f"openai:{server.url}#m")
        expected = run_json("expect", turn["id"], "--promote", b, "--answer", "b", *drafting, status=1)["turns"][0][
            "expectation"
        ]
    assert (expected["points"], expected["points_from"]["model"]) == (["It is red.", "It is round."], drafting[2])
    assert (expected["answer"], expected["reference_from"]) == ("B", {"model": BOTH[1], "reply_id": b})
    assert (run_json("bin", key), run_json("sessions"), run_json("bin", "--empty")) == (
        {"binned": 1},
        [],
        {"deleted": 1},
    )


async def test_a_model_that_writes_no_text_cannot_follow_a_strategy(engine, library):
    reply = await play(engine, "Hello", model="piper:en_US-ljspeech-medium", strategy="cot")
    assert (reply.status, report(library)["runs"][0]["supporting_rate"]) == (Status.UNSUPPORTED, 1)
