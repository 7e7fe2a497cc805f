"""Inserting, editing, moving, deleting and duplicating turns in the library."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from anyplay_sessions.dialogue import (
    DYNAMIC,
    Candidate,
    Draft,
    Expectation,
    ImageLink,
    Reply,
    Run,
    Setup,
    Status,
    new_id,
    now,
)
from anyplay_sessions.errors import BadInput
from anyplay_sessions.parts import Media, Modality, Text, text_of
from anyplay_sessions.store import branching, bundles
from anyplay_sessions.store.authoring import BrokenLinks, PathEditor, add_turn, duplicate, what_stayed
from anyplay_sessions.store.checks import require_consistent

DRAWS = Expectation({Modality.IMAGE: 1})


def draft(text, expectation=DRAWS, *images):
    pictures = (Media(Modality.IMAGE, f"{letter * 64}.png", f"{letter}.png", 1) for letter in images)
    return Draft((Text(text), *pictures), expectation)


def add(library, after, *arguments):
    return add_turn(library, after and after.session_id, draft(*arguments), Setup())


def answer(library, prompt):
    library.save_reply(Reply(new_id(), prompt.session_id, prompt.id, Run("m"), "auto", 1, now(), Status.COMPLETE))


def texts(library, key, head=None):
    return [text_of(turn.prompt.parts) for turn in library.path(key, head)]


def references(library, key):
    """What each turn refers to, by the words of the turns. A reference to a turn that is not ahead fails."""
    found, words = {}, {}
    for turn in library.path(key):
        text, expected = text_of(turn.prompt.parts), turn.expectation
        found[text] = [words[each] for each in (*(link.prompt_id for link in expected.links), *expected.dynamic_from)]
        words[turn.prompt.id] = text
    return found


@pytest.fixture
def prompts(library):
    photo = add(library, None, "photo", Expectation({}), "a", "b")
    cat = add(library, photo, "cat")
    hat = add(library, photo, "hat", replace(DRAWS, links=(ImageLink(photo.id, "input", 1),)))
    return photo, cat, hat, add(library, photo, "ask", Expectation(answer=DYNAMIC, dynamic_from=(cat.id,)))


@pytest.fixture
def key(prompts):
    return prompts[0].session_id


def test_changing_unplayed_turns_leaves_no_branch_and_no_words_behind(library, key):
    PathEditor(library, key).edit(2, draft("dog"))
    assert texts(library, key) == ["photo", "dog", "hat", "ask"]
    assert len(bundles.bundle_of(library, key).prompts) == 4
    assert not library.sessions("cat")


def test_replies_stay_on_their_branch_with_its_candidate(library, prompts, key):
    for prompt in prompts[:3]:
        answer(library, prompt)
    library.save_candidate(Candidate("c", key, "Cats", prompts[-1].id))
    change = PathEditor(library, key).insert(2, draft("new"))
    assert [len(turn.replies) for turn in library.path(key)] == [1, 0, 0, 0, 0]
    assert [len(turn.replies) for turn in library.path(key, library.candidates(key)[0].head_id)] == [1, 1, 1, 0]
    assert "candidate “Cats”" in what_stayed(library, change)


def test_a_candidate_that_an_earlier_change_left_behind_is_told_of_and_can_follow(library, prompts, key):
    answer(library, prompts[1])
    library.save_candidate(old := Candidate("c", key, "Cats", prompts[-1].id))
    PathEditor(library, key).edit(2, draft("dog"))
    change = PathEditor(library, key).edit(2, draft("fox"))
    assert library.candidates(key) == [old]
    assert what_stayed(library, change) == "The candidate “Cats” holds an old version."
    branching.move_candidates(library, change, branching.candidates_left(library, change))
    assert texts(library, key, library.candidates(key)[0].head_id) == ["photo", "fox", "hat", "ask"]


@pytest.mark.parametrize(("last", "expected"), [(3, ["photo", "cat", "ask", "hat"]), (1, ["photo", "cat"])])
def test_a_candidate_follows_turns_that_nothing_played(library, prompts, key, last, expected):
    library.save_candidate(Candidate("c", key, "Cats", prompts[last].id))
    PathEditor(library, key).move(3, 4)
    PathEditor(library, key).edit(1, draft("photo", DRAWS, "b"))
    assert texts(library, key, library.candidates(key)[0].head_id) == expected


@pytest.mark.parametrize(
    ("edit", "told"),
    [
        (lambda editor: editor.delete(1), "Turn 3 would lose its link to an image of turn 1"),
        (lambda editor: editor.move(3, 1), "Turn 3 would lose its link to an image of turn 1"),
        (lambda editor: editor.move(2, 4), "Turn 4 would lose its answer, which turn 2 decides"),
        (lambda editor: editor.edit(1, draft("photo", DRAWS, "a")), "Turn 3 would lose its link"),
        (lambda editor: editor.edit(1, draft("photo", DRAWS, "c", "a")), "Turn 3 would lose its link"),
        (lambda editor: editor.delete(1, 2, 3, 4), "at least one turn"),
        (lambda editor: editor.move(1, 5), "no turn 5"),
        (lambda editor: editor.insert(0, draft("x")), "no turn 0"),
        (lambda editor: editor.insert(1, draft(" ")), "empty"),
    ],
)
def test_a_refused_change_says_why_and_changes_nothing(library, key, edit, told):
    before = bundles.bundle_of(library, key)
    with pytest.raises(BadInput, match=told):
        edit(PathEditor(library, key))
    assert bundles.bundle_of(library, key) == before


def test_an_unlinked_dynamic_answer_does_not_fall_to_another_drawing(library, key):
    PathEditor(library, key, unlink=True).delete(2)
    assert library.path(key)[-1].expectation == Expectation()


@pytest.mark.parametrize(("images", "position"), [("ba", 0), ("cab", 2), ("b", 0), ("ac", 1)])
def test_a_link_follows_its_image_within_an_edited_prompt(library, key, images, position):
    PathEditor(library, key).edit(1, draft("photo", DRAWS, *images))
    assert library.path(key)[2].expectation.links[0].position == position


def test_a_dynamic_answer_that_names_no_turn_keeps_the_drawing_that_it_had(library):
    key = add(library, add(library, None, "cat"), "ask", Expectation(answer=DYNAMIC)).session_id
    with pytest.raises(BrokenLinks):
        PathEditor(library, key).delete(1)
    PathEditor(library, key).insert(2, draft("words", Expectation({})))
    assert references(library, key)["ask"] == []
    PathEditor(library, key).insert(2, draft("dog"))
    assert references(library, key)["ask"] == ["cat"]


def test_a_new_turn_cannot_refer_to_one_of_another_dialogue(library, prompts):
    with pytest.raises(BadInput, match="not in this dialogue"):
        add(library, None, "ask", Expectation(dynamic_from=(prompts[1].id,)))
    assert len(library.sessions()) == 1


def test_a_duplicate_has_links_and_labels_of_its_own_and_no_replies(library, prompts, key):
    answer(library, prompts[0])
    library.save_candidate(Candidate("c", key, "photo", prompts[-1].id, "", {"status": "accepted", "tags": ["t"]}, "7"))
    copy = duplicate(library, key)
    (candidate,) = library.candidates(copy.id)
    assert references(library, copy.id) == references(library, key)
    assert not any(turn.replies for turn in library.path(copy.id))
    assert candidate == Candidate(candidate.id, copy.id, "photo (copy)", copy.head_id, "", candidate.labels)
    assert candidate.labels.get("status", "draft") == "draft"
    assert candidate.labels["tags"] == ["t"]


NUMBER = st.integers(1, 5)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.sampled_from(["move", "delete", "insert"]), NUMBER, NUMBER), max_size=6), st.integers(0, 4)
)
def test_any_changes_keep_each_reference_and_can_be_undone(library, key, edits, played):
    key = duplicate(library, key).id
    library.save_candidate(Candidate(new_id(), key, "All", library.session(key).head_id))
    for turn in library.path(key)[:played]:
        answer(library, turn.prompt)
    start, meant, editor, changes = (
        bundles.bundle_of(library, key),
        references(library, key),
        PathEditor(library, key),
        [],
    )
    for name, number, to in edits:
        arguments = {"move": (number, to), "delete": (number,), "insert": (number, draft(new_id()))}[name]
        try:
            changes.append(getattr(editor, name)(*arguments))
        except BadInput:
            continue
        assert all(meant.get(text, []) == named for text, named in references(library, key).items())
        require_consistent(bundles.bundle_of(library, key))
    for change in reversed(changes):
        branching.undo(library, change)
    end = bundles.bundle_of(library, key)
    assert end.prompts == start.prompts
    assert end.candidates == start.candidates
    assert references(library, key) == meant
