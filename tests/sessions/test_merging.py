"""A session goes to a colleague, is changed on both sides, and comes back."""

from contextlib import closing
from itertools import count

import pytest
from msgspec.structs import replace

from anyplay.exchange import FORMATS, import_path
from anyplay_sessions.dialogue import OVERRIDE, Candidate, Expectation, Reply, Run, Score, Setup, Status, Vote, now
from anyplay_sessions.formats.export import export
from anyplay_sessions.parts import Text
from anyplay_sessions.store.bundles import bundle_of
from anyplay_sessions.store.library import Library


class Pair:
    def __init__(self, mine, theirs, folder):
        self.mine, self.theirs, self._folders = mine, theirs, (folder / f"export-{n}" for n in count())
        self.key = mine.create_session("Boats", Setup()).id
        self.prompt = mine.add_prompt(self.key, None, (Text("Which?"),), "auto").id
        mine.set_expectation(self.prompt, Expectation(answer="A"))
        for reply, model in (("first", "m"), ("retry", "m"), ("rival", "n")):
            mine.save_reply(self.reply(reply, model))
        mine.save_candidate(Candidate("sample", self.key, "Boats", self.prompt))
        self.send(mine, theirs)

    def reply(self, key, model, status=Status.COMPLETE, text="B"):
        return Reply(key, self.key, self.prompt, Run(model), "auto", 1, now(), status, (Text(text),))

    def send(self, source, target):
        export(source, [], FORMATS["anyplay"], folder := next(self._folders))
        outcome = import_path(target, folder)
        assert outcome.problems == []
        once = bundle_of(target, self.key)
        import_path(target, folder)
        assert bundle_of(target, self.key) == once
        self.last = folder
        return outcome.notices

    def back(self):
        return self.send(self.theirs, self.mine)

    def label(self, library, **labels):
        library.save_candidate(replace(library.candidates(self.key)[0], labels=labels))

    @property
    def labels(self):
        return self.mine.candidates(self.key)[0].labels

    @property
    def turn(self):
        return self.mine.turn(self.prompt)


@pytest.fixture
def pair(library, tmp_path):
    with closing(Library(tmp_path / "colleague")) as theirs:
        yield Pair(library, theirs, tmp_path)


def test_a_colleagues_status_tags_and_notes_come_in(pair):
    pair.label(pair.theirs, status="accepted", tags=["hard"], notes="Good.")
    assert pair.back() == []
    assert pair.labels == {"status": "accepted", "tags": ["hard"], "notes": "Good."}


def test_labels_of_both_sides_are_kept_and_a_conflict_is_reported(pair):
    pair.label(pair.mine, status="accepted", tags=["sea"], notes="Mine.")
    pair.label(pair.theirs, status="rejected", tags=["hard"], notes="Theirs.")
    (conflict,) = pair.back()
    assert "rejected" in conflict
    notes = "Mine.\nImported status: rejected\nTheirs."
    assert pair.labels == {"status": "accepted", "tags": ["sea", "hard"], "notes": notes}


def test_importing_again_does_not_undo_a_settled_conflict(pair):
    pair.label(pair.theirs, status="rejected", tags=["hard"], notes="Theirs.")
    pair.back()
    pair.label(pair.mine, status="accepted")
    import_path(pair.mine, pair.last)
    assert pair.labels == {"status": "accepted"}


def test_a_title_changed_there_is_kept_beside_the_one_here(pair):
    pair.theirs.rename(pair.key, "Ships")
    assert len(pair.back()) == 1
    assert pair.mine.session(pair.key).title == "Boats / Ships"


def test_a_title_changed_only_here_stays(pair):
    pair.mine.rename(pair.key, "Ferries")
    assert pair.back() == []
    assert pair.mine.session(pair.key).title == "Ferries"


def test_a_candidate_with_other_rules_becomes_a_second_one(pair):
    pair.theirs.save_candidate(replace(pair.theirs.candidates(pair.key)[0], system_prompt="Be brief."))
    assert len(pair.back()) == 1
    assert [each.system_prompt for each in pair.mine.candidates(pair.key)] == ["", "Be brief."]


@pytest.mark.parametrize("conflicts", [0, 1])
def test_the_later_choice_of_a_retry_counts(pair, conflicts):
    if conflicts:
        pair.mine.choose_reply("retry")
    pair.theirs.choose_reply("first")
    assert len(pair.back()) == conflicts
    assert pair.turn.counted()[Run("m").id].id == "first"


@pytest.mark.parametrize(("a", "b", "outcome", "votes"), [("first", "rival", "b", 2), ("rival", "first", "b", 1)])
def test_votes_that_differ_both_count(pair, a, b, outcome, votes):
    pair.mine.save_vote(Vote(pair.prompt, "first", "rival", "a", True, now()))
    pair.theirs.save_vote(Vote(pair.prompt, a, b, outcome, True, now()))
    assert len(pair.back()) == votes - 1
    assert len({vote.a if vote.outcome == "a" else vote.b for vote in pair.turn.votes}) == votes


def test_an_expectation_edited_there_counts_and_the_replies_are_scored_by_it(pair):
    pair.theirs.set_expectation(pair.prompt, Expectation(answer="B"))
    assert pair.back() == []
    assert pair.turn.scores["first"]["mcq"].value == 1


def test_an_expectation_edited_on_both_sides_keeps_both_with_their_own_scores(pair):
    for library, answer, value in ((pair.mine, "C", 0.25), (pair.theirs, "D", 0.75)):
        library.set_expectation(pair.prompt, Expectation(answer=answer))
        library.add_scores("first", [Score("sc", value, "judge", 2)])
    assert "both sides" in pair.back()[0]
    assert [each.body.answer for each in bundle_of(pair.mine, pair.key).expectations] == ["A", "D", "C"]
    assert pair.turn.scores["first"]["sc"].value == 0.25
    assert pair.send(pair.mine, pair.theirs) == []
    assert pair.theirs.turn(pair.prompt).expectation.answer == "C"
    assert pair.theirs.turn(pair.prompt).scores["first"]["sc"].value == 0.25


def test_an_earlier_override_from_there_does_not_displace_the_one_here(pair):
    pair.theirs.add_scores("first", [Score("gq", 0.1, OVERRIDE)])
    pair.mine.add_scores("first", [Score("gq", 0.9, OVERRIDE)])
    assert len(pair.back()) == 1
    assert [score.value for score in pair.mine.score_history(pair.key)["first"]] == [0.1, 0.9]


def test_a_reply_that_was_exported_half_written_is_completed(pair):
    pair.theirs.save_reply(pair.reply("slow", "o", Status.RUNNING, "Ha"))
    pair.back()
    pair.theirs.save_reply(pair.reply("slow", "o", Status.COMPLETE, "Half and whole"))
    pair.back()
    assert pair.mine.reply("slow").parts == (Text("Half and whole"),)
