"""Generating into a library, hunting, and what reports make of the failures that are kept."""

import asyncio
from random import Random

import pytest
from msgspec.structs import replace

from anyplay.config import Config
from anyplay.engine.replay import Replay, ReplayPlan
from anyplay.engine.review import ReviewQueue
from anyplay.hunting.climb import Climb, Result, State
from anyplay.hunting.findings import read_findings
from anyplay.hunting.generating import VOICE, Generator, Recipe
from anyplay.hunting.hunt import Hunt, HuntPlan
from anyplay.hunting.task import LEVELS
from anyplay.hunting.tasks import all_tasks, tasks_named
from anyplay.reports.leaderboard import build_report
from anyplay.reports.summary import lead_sentence
from anyplay.reports.tables import named_tables
from anyplay_sessions.checklist import checklist
from anyplay_sessions.dialogue import Expectation, Vote, now
from anyplay_sessions.formats.export import FORMATS, export
from anyplay_sessions.labels import PICKED
from anyplay_sessions.store import upkeep
from anyplay_sessions.verdicts import ruling_on
from support.driving import run, run_json
from support.played import played
from support.servers import chatting, serving


@pytest.fixture
def generator(engine):
    async def hear(event):
        pass

    engine.configure(Config(judge="none", models={VOICE: {"model": "solver:voice"}}))
    return Generator(engine.library, engine.services.resources(engine.library.scratch, hear).models)


async def hunted(engine, model, *names, **options):
    hunt = Hunt(engine, HuntPlan([model], tasks_named(names), **options))
    await hunt.run()
    return hunt, read_findings(engine.library, hunt.plan.tasks, hunt.plan.seed, hunt.runs)


def imug_lines(library, candidate):
    return [line.text for line in checklist(library, candidate)[FORMATS["imug"].title]]


def only(findings):
    (finding,) = findings.found.values()
    return finding


def climbed(passes):
    """The search, played to its end against a function of the level."""
    climb = Climb()
    while level := climb.next_level:
        climb.results.setdefault(level, {})[climb.next_number(level)] = Result.PASS if passes(level) else Result.FAIL
    return climb


@pytest.mark.parametrize("breaking", LEVELS)
def test_the_search_ends_at_the_level_from_which_all_fails(breaking):
    climb = climbed(lambda level: level < breaking)
    assert climb.breaks_at == breaking
    assert climb.holds_at == (breaking - 1 or None)


def test_one_failure_that_fresh_seeds_do_not_confirm_breaks_nothing():
    outcomes = iter([False])
    assert climbed(lambda level: next(outcomes, True)).state is State.HOLDS


def test_a_guesser_is_seldom_credited_with_a_level():
    rng = Random(0)
    assert sum(climbed(lambda level: rng.random() < 0.25).breaks_at == 1 for _ in range(1000)) >= 985


def test_a_model_that_slips_and_then_guesses_is_mostly_placed_rightly():
    rng = Random(0)
    climbs = [climbed(lambda level: rng.random() < (0.95 if level < 4 else 0.25)) for _ in range(500)]
    assert sum(climb.breaks_at == 4 for climb in climbs) >= 475


@pytest.mark.slow
async def test_a_model_that_knows_the_answers_passes_every_turn_of_every_task(engine, generator):
    keys = []
    assert not await generator.add_many(tasks_named(["all"]), 2, 0, 1, keys.append)
    await Replay(engine, keys, ReplayPlan("solver:9")).run()
    await engine.scorer.wait()
    (passes,) = build_report(engine.library, keys, "none").passes.values()
    assert len(passes.by_domain) == len(all_tasks())
    assert passes.overall.passed == passes.overall.total


@pytest.mark.parametrize("name", ["count", "grid", "recall"])
async def test_a_generated_dialogue_is_an_unplayed_candidate_that_fits_imug(engine, generator, name):
    library = engine.library
    (candidate,) = library.candidates(key := await generator.add(Recipe(all_tasks()[name], 1, 0, 1)))
    assert candidate.labels["tags"] == ["generated", name]
    assert not any(turn.replies for turn in library.path(key))
    assert imug_lines(library, candidate) == []


async def test_imug_gets_no_question_without_the_file_that_it_asks_about(engine, generator, tmp_path):
    key = await generator.add(Recipe(all_tasks()["table"], 1, 0, 1))
    assert export(engine.library, [key], FORMATS["imug"], tmp_path / "out").exported == 0


async def test_a_voice_that_is_lacking_costs_only_its_own_task(engine, generator):
    engine.configure(Config(judge="none", models={VOICE: {"model": "scripted:all"}}))
    keys = []
    (problem,) = await generator.add_many(tasks_named(["digits", "code"]), 1, 0, 2, keys.append)
    assert problem.startswith("digits: It needs the voice")
    assert len(keys) == 2


@pytest.mark.slow
async def test_a_model_that_fails_from_a_level_is_placed_there_on_every_task(engine, generator):
    _, findings = await hunted(engine, "solver:2", "all")
    assert {each.task: each.level for each in findings.found.values()} == dict.fromkeys(all_tasks(), 2)
    assert not upkeep.verify(engine.library).problems


@pytest.mark.slow
async def test_the_result_reads_as_a_sentence(engine):
    hunt, findings = await hunted(engine, "solver:4", "count", "recall")
    assert findings.sentence(hunt.runs[0].id) == "counts up to 8; forgets after 3 turns"


async def test_only_the_kept_failure_enters_the_library(engine):
    library, (_, findings) = engine.library, await hunted(engine, "solver:1", "colour")
    (key,) = library.session_ids()
    last, (candidate,) = library.path(key)[-1], library.candidates(key)
    assert findings.sessions == [key]
    assert ruling_on(last, last.replies[0]).verdict == "fail"
    assert PICKED in candidate.labels["tags"]
    assert candidate.labels.get("status", "draft") == "draft"
    assert all(turn.expectation.picked_for_failing for turn in library.path(key))
    assert not upkeep.verify(library).problems


async def test_a_kept_failure_is_in_no_random_sample_and_an_export_tells_of_it(engine):
    library, (_, findings) = engine.library, await hunted(engine, "solver:1", "code")
    await (queue := ReviewQueue(engine, "random")).fill(findings.sessions)
    assert not queue.waiting
    (candidate,) = library.candidates(*findings.sessions)
    assert "picked it for failing" in "".join(imug_lines(library, candidate))


async def test_two_models_that_fail_the_same_dialogue_share_its_session(engine):
    await hunted(engine, "solver:1", "code")
    await hunted(engine, "solver:0", "code")
    (key,) = engine.library.session_ids()
    last = engine.library.path(key)[-1]
    assert [last.scores[reply.id]["choice"].value for reply in last.replies] == [0, 0]
    assert len(read_findings(engine.library, tasks_named(["code"]), 0).names) == 2


async def test_a_hunt_keeps_to_its_budget_and_the_next_goes_on(engine):
    first, findings = await hunted(engine, "solver:2", "code", budget=5)
    assert first.played == {"solver:2": 4}
    assert only(findings).summary == "traces up to 1 change of a variable (so far)"
    second, findings = await hunted(engine, "solver:2", "code")
    assert second.played == {"solver:2": 10}
    assert only(findings).state is State.BREAKS
    third, _ = await hunted(engine, "solver:2", "code")
    assert third.played == {"solver:2": 0}


async def test_a_stopped_hunt_plays_no_finished_turn_again(engine):
    hunt = Hunt(engine, HuntPlan(["solver:1"], tasks_named(["code"])))
    running = asyncio.create_task(hunt.run())
    hunt.on_turn = lambda progress: "turn 4 " in progress and running.cancel()
    await asyncio.wait([running])
    again, findings = await hunted(engine, "solver:1", "code")
    assert again.played == {"solver:1": 3}
    assert only(findings).level == 1


async def test_a_server_gets_one_request_a_turn_and_none_twice(engine):
    with serving(chatting(lambda system, asked: "A")) as server:
        model = f"openai:{server.url}/v1#guesser"
        first, findings = await hunted(engine, model, "table")
        await hunted(engine, model, "table")
    assert only(findings).level == 1
    assert sum(request.command == "POST" for request in server.requests) == first.played[model]


async def test_an_outage_is_no_failure(engine, home):
    (home / "outage").touch()
    hunt, findings = await hunted(engine, "solver:9", "code")
    assert hunt.problems == ["The server is down."]
    assert only(findings).curve == []


async def test_errors_decide_no_level_and_can_be_tried_again(engine, home):
    (home / "error").touch()
    _, findings = await hunted(engine, "solver:1", "code")
    assert only(findings).summary == "cannot tell, as it gave no reply: The prompt is too long."
    (home / "error").unlink()
    _, findings = await hunted(engine, "solver:1", "code", retry_failed=True)
    assert only(findings).level == 1


async def test_replies_that_name_no_option_decide_no_level(engine):
    _, findings = await hunted(engine, "solver:vague", "code")
    assert only(findings).state is State.UNDECIDED
    assert not engine.library.session_ids()


async def test_a_task_that_the_model_cannot_play_costs_no_turn(engine):
    hunt, findings = await hunted(engine, "solver:text", "digits", "grid")
    assert [each.summary for each in findings.found.values()] == ["takes no audio", "takes no image"]
    assert hunt.played == {"solver:text": 0}


async def test_a_kept_failure_that_was_deleted_stays_so(engine):
    _, findings = await hunted(engine, "solver:1", "code")
    engine.library.set_binned(findings.sessions, True)
    upkeep.empty_bin(engine.library)
    await hunted(engine, "solver:1", "code")
    assert not engine.library.session_ids()


@pytest.mark.parametrize("mark", ["expectation", "tag"])
def test_picked_turns_are_in_the_grid_and_in_no_other_figure(library, mark):
    played(library, (Expectation(answer="A"), {"m": "A", "n": "B"}))
    before = build_report(library, library.session_ids(), "none")
    expectation = Expectation(answer="A", picked_for_failing=mark == "expectation")
    tags = [PICKED] if mark == "tag" else []
    (turn,) = played(library, (expectation, {"m": "B", "n": "A", "other": "B"}), tags=tags)
    library.save_vote(Vote(turn.prompt.id, turn.replies[0].id, turn.replies[1].id, "b", False, now()))
    after = build_report(library, library.session_ids(), "none")
    assert (
        replace(after, grid=before.grid, grid_labels=before.grid_labels, grid_names=before.names, picked={}) == before
    )
    tables = named_tables(after)
    assert tables["grid"].rows[1] == ["Title (picked for failing)", "1", "Fail", "Pass", "Fail"]
    assert tables["picked"].rows[0] == ["m", "1", "0", "1"]
    assert lead_sentence(after).endswith("The means leave out 1 further turn that a search picked for failing.")


def test_an_edited_expectation_stays_picked():
    assert Expectation(answer="B").succeeding(Expectation(answer="A", picked_for_failing=True)).picked_for_failing


@pytest.mark.slow
def test_the_commands(no_judge, tmp_path):
    assert [each["name"] for each in run_json("generate", "--list")] == list(all_tasks())
    assert "no task “counting”" in run("generate", "counting", status=2).stderr
    found = run_json("hunt", "--model", "solver:2", "--task", "count")
    assert found["tasks"][0]["level"] == 2
    assert "picked for failing" in run("report").stdout
    run("export", "--format", "html", "--out", tmp_path / "page")
    run("export", "--format", "anyplay", "--out", tmp_path / "all")
    assert run_json("show", *found["sessions"])["turns"][0]["expectation"]["picked_for_failing"]
    made = run_json("generate", "recall", "--count", 3, "--seed", 7)
    assert made["added"] == 3
    assert run_json("generate", "recall", "--count", 3, "--seed", 7) == made | {"added": 0}
