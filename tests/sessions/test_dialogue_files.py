"""Reading dialogue files: what their keys mean, and how mistakes are told."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay.exchange import import_path
from anyplay_sessions.dialogue import ImageLink, Sampling
from anyplay_sessions.formats.dialogue_files.reading import read_file
from anyplay_sessions.formats.importer import ImportRefused
from anyplay_sessions.parts import Modality, Text, text_of
from support import samples
from support.dialogue_files import EXAMPLE, dialogue_with, load, save


def test_each_row_of_vary_gives_a_dialogue(library, tmp_path):
    samples.disc(tmp_path / "harbour.jpg", "blue")
    apples, boats = load(library, tmp_path, EXAMPLE).sessions
    drawing, question = library.path(boats)
    assert library.session(apples).title == "count-apples"
    assert library.candidates(boats)[0].labels == {"tags": ["counting"]}
    assert drawing.prompt.parts == (Text("Draw three boats."),)
    assert drawing.expectation.wanted == {Modality.IMAGE: 1}
    assert drawing.expectation.points == ("There are exactly three boats.",)
    assert question.prompt.parts[1].name == "harbour.jpg"
    assert question.expectation.answer == "B"


def test_lists_of_values_give_every_combination(library, tmp_path):
    text = dialogue_with("say: ${n} ${thing}", id="${n}${thing}", vary="{n: [1, 2], thing: [a, b, c]}")
    said = [text_of(library.path(key)[0].prompt.parts) for key in load(library, tmp_path, text).sessions]
    assert said == ["1 a", "1 b", "1 c", "2 a", "2 b", "2 c"]


@pytest.mark.parametrize("value", ["No", "007", "1.10", "null", "~", "0x1F", "1e3", "12:30", "2024-01-02", "1_000"])
def test_a_value_is_the_text_as_typed(library, tmp_path, value):
    text = dialogue_with(f"say: {value}\n        reference: ${{v}}", vary=f"[{{v: {value} }}]")
    (turn,) = library.path(*load(library, tmp_path, text).sessions)
    assert text_of(turn.prompt.parts) == value
    assert text_of(turn.expectation.reference) == value


@pytest.mark.parametrize("value", ["@red.png", "@@x", "${v}", "$${v}", "a: [b]", r"\1 \g<0>"])
def test_a_substituted_value_stays_text(library, tmp_path, value):
    samples.disc(tmp_path / "red.png", "red")
    (turn,) = library.path(*load(library, tmp_path, dialogue_with("say: ${v}", vary=f"[{{v: '{value}'}}]")).sessions)
    assert turn.prompt.parts == (Text(value),)


@pytest.mark.parametrize(
    ("written", "meant"),
    [("$${v}", "${v}"), ("$$${v}", "$5"), ("$$x$$ and $v", "$$x$$ and $v"), ("'@@you'", "@you"), ("[a, b]", "a b")],
)
def test_dollars_and_at_signs_can_be_plain(library, tmp_path, written, meant):
    (key,) = load(library, tmp_path, dialogue_with(f"say: {written}", vary="[{v: 5}]")).sessions
    assert library.path(key)[0].prompt.parts == (Text(meant),)


def test_keys_are_named_as_chats_options(library, tmp_path):
    samples.audio(tmp_path / "tune.wav")
    first = "{say: '@${f}.wav', audio-kind: music, mode: Image, want: image=2, grid: gr0/000/100}"
    second = (
        "say: So?\n        answer: <DYNAMIC>\n        dynamic_from: 1\n        link: 1:output:2\n        point: Red."
    )
    text = dialogue_with(first, second, vary="[{f: tune}]", system="Be brief.", temperature="0", seed="7", tag="A")
    (key,) = load(library, tmp_path, text).sessions
    one, two = library.path(key)
    assert one.prompt.parts[0].kind == "music"
    assert one.prompt.mode == "image"
    assert one.expectation.wanted == {Modality.IMAGE: 2}
    assert one.expectation.grid == "gr0000100"
    assert two.expectation.dynamic_from == (one.prompt.id,)
    assert two.expectation.links == (ImageLink(one.prompt.id, "output", 1),)
    assert two.expectation.points == ("Red.",)
    assert library.session(key).setup.sampling == Sampling(temperature=0)
    assert library.session(key).setup.seed == 7
    assert library.candidates(key)[0].system_prompt == "Be brief."


def test_anchors_share_what_dialogues_have_in_common(library, tmp_path):
    text = "x-base: &base {tags: [a], status: draft, turns: [{say: Hi}]}\ndialogues:\n- {<<: *base, id: x, tags: [b]}"
    assert library.candidates(*load(library, tmp_path, text).sessions)[0].labels == {"status": "draft", "tags": ["b"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(library, tmp_path, encoding, line_end):
    text = dialogue_with("say: |\n          Où est le café ?\n          Très près.").replace("\n", line_end)
    (tmp_path / "a.YML").write_bytes(text.encode(encoding))
    (key,) = import_path(library, tmp_path).sessions
    assert library.path(key)[0].prompt.parts == (Text("Où est le café ?\nTrès près."),)


@pytest.mark.parametrize(
    ("turn", "line", "words"),
    [
        ("say: Hi\n        anwser: B", 6, "Did you mean `answer`"),
        ("say: Hi\n        say: Ho", 6, "also on line 5"),
        ("say: Hi\n        point: a\n        points: b", 7, "also given on line 6"),
        ("say:\n        - Hi\n        - '@gone.png'", 7, "no file “gone.png”"),
        ("say: '@a.yaml/\\0'", 5, "no file"),
        ("say: '@../secret.txt'", 5, "outside"),
        ("say: '@link.txt'", 5, "outside"),
        ("say: '@broken.png'", 5, "broken.png"),
        ("say: Hi ${who}", 5, "“${who}” has no value"),
        ("say: Hi ${who", 5, "starts no variable"),
        ("say: Hi\n        links: [2:output]", 6, "names no earlier image"),
        ("say: Hi\n        dynamic-from: 2", 6, "earlier turns"),
        ("say: Hi\n        answer: No", 6, "not a multiple-choice answer"),
        ("say: Hi\n        want: {picture: 1}", 6, "picture=1"),
        ("say: Hi\n        mode: smell", 6, "takes auto"),
        ("say: Hi\n\tanswer: B", 6, "tab"),
        ("say:\xa0Hi\n        answer: B", 5, "U+00A0"),
        ("say: Hi\n```", 6, "Markdown fence"),
        ("say: @a.png", 5, "needs quotes"),
        ("say: [${a}]", 5, "needs quotes"),
        ("say: Note: this", 5, "colon"),
        ("say: Hi\n        points:\n        - Note: this", 7, "quotes"),
        ("say: 'Hi\n        answer: B", 5, "quotes"),
        ("say: !important thing", 5, "tag"),
        ("say: !!python/object/apply:os.getcwd []", 5, "tag"),
        ("say: *bold", 5, "no anchor"),
        ("say: &me [*me]", 5, "no anchor"),
        ("say: é \x7f", 5, "U+007F"),
        ("answer: B", 5, "says nothing"),
        ("Hello", 5, "needs keys"),
        ("say: Hi\n  - id: a\n    turns: [{say: Ho}]", 6, "also on line 2"),
        ("say: Hi\n  - turns: [{say: Ho}]", 6, "needs an `id`"),
        ("say: Hi\n    vary: [{n: 1}, {n: 2}]", 2, "Several dialogues"),
        ("say: Hi\n    vary: [{n: red, green}]", 6, "comma"),
        ("say: Hi\n    vary: []", 6, "no rows"),
        ("say: Hi\n    temperature: nan", 6, "from 0 to 5"),
        ("say: " + "[" * 50, 5, "limit of 20 levels"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_is_told_by_its_line_and_nothing_is_imported(library, tmp_path, turn, line, words):
    (folder := tmp_path / "files").mkdir()
    samples.disc(folder / "red.png", "red")
    (folder / "broken.png").write_bytes((folder / "red.png").read_bytes()[:20])
    (folder / "link.txt").symlink_to(samples.text(tmp_path / "secret.txt", "Secret."))
    with pytest.raises(ImportRefused) as refusal:
        load(library, folder, dialogue_with("say: '@red.png'", turn))
    (problem,) = refusal.value.problems
    assert problem.file == str(folder / "a.yaml")
    assert problem.line == line
    assert words in problem.reason
    assert library.session_ids() == []
    assert list(library.folder.glob("media/*")) == []


def test_the_mistakes_of_all_dialogues_and_files_are_told_at_once(library, tmp_path):
    save(tmp_path / "in/a.yaml", "dialogues:\n- {id: a, turns: [{say: Hi}]}\n- {id: b}\n- {id: c, tunrs: []}")
    save(tmp_path / "in/b.yaml", dialogue_with("say: Hi"))
    with pytest.raises(ImportRefused) as refusal:
        import_path(library, tmp_path / "in")
    assert [(each.file[-6:], each.line) for each in refusal.value.problems] == [
        ("a.yaml", 3),
        ("a.yaml", 4),
        ("b.yaml", 2),
    ]


def test_a_folders_files_may_share_its_media_and_other_yaml_is_passed_over(library, tmp_path):
    save(tmp_path / "in/config.yaml", "name: [")
    save(tmp_path / "in/set/a.yaml", dialogue_with(r"say: '@..\red.png'"))
    samples.disc(tmp_path / "in/red.png", "red")
    (key,) = import_path(library, tmp_path / "in").sessions
    assert library.path(key)[0].prompt.parts[0].name == "red.png"


def test_text_that_a_comment_cuts_short_draws_a_notice(library, tmp_path):
    (notice,) = load(library, tmp_path, dialogue_with("say: Où? # fine", "say: Which is item #3?")).notices
    assert "line 5: “#3?” starts a comment" in notice


DIGITS = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
LAUGHS = "x-0: &a0 ha\n" + "".join(f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (LAUGHS + dialogue_with("say: *a11"), "1,000,000 values"),
        (dialogue_with("say: Hi", vary=f"{{{', '.join(f'{n}: {DIGITS}' for n in 'abcdefghi')}}}"), "10,000 dialogues"),
        (dialogue_with(*["say: Hi"] * 6, vary=f"{{{', '.join(f'{n}: {DIGITS}' for n in 'abcd')}}}"), "50,000 turns"),
        (dialogue_with("say: " + "${v}" * 10_000, vary=f"[{{v: {'x' * 10_000}}}]"), "20,000,000 characters"),
        ("#" * 10_000_001, "10 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_expansion_past_a_limit_is_refused(library, tmp_path, text, limit):
    with pytest.raises(ImportRefused, match=f"limit of {limit}"):
        load(library, tmp_path, text)


@given(st.integers(0, len(EXAMPLE)), st.integers(0, 12), st.text("\n\t -:[]{}'\"&*!|>#@$?,a1é", max_size=4))
def test_no_slip_of_the_hand_gets_past_the_reader_without_a_line(tmp_path_factory, place, removed, typed):
    folder = tmp_path_factory.getbasetemp()
    text = EXAMPLE.replace('"@harbour.jpg", ', "")
    file = read_file(save(folder / "slip.yaml", text[:place] + typed + text[place + removed :]), folder, lambda: None)
    assert file.dialogues or file.mistakes
    assert all(mistake.line for mistake in file.mistakes)
