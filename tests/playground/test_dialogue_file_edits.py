"""Dialogue files over time: imported again after an edit, exported, and played."""

from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

from anyplay.app.library_dialogs import ImportDialog
from anyplay.exchange import FORMATS, import_path
from anyplay_sessions.dialogue import Candidate, Expectation, ImageLink, Origin, Sampling, Setup
from anyplay_sessions.formats.dialogue_files import writing
from anyplay_sessions.formats.export import export
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Modality, Text, stored_names, text_of
from anyplay_sessions.splitting import tidy_prompt
from anyplay_sessions.store import upkeep
from anyplay_sessions.store.bundles import bundle_of
from anyplay_sessions.store.library import Library
from support import samples
from support.dialogue_files import dialogue_with, load, save
from support.driving import lines_of, run, run_json, until
from support.qt import dialog

ONE, TWO, THREE = "say: say A\n        answer: A", "say: say B", "say: say C\n        links: 2:output"


@pytest.fixture
def key(library, tmp_path):
    return next(iter(load(library, tmp_path, dialogue_with(ONE, TWO, THREE, tags="[x, y]")).sessions))


async def play_all(engine, key):
    engine.catch_up(key, engine.library.session(key).setup)
    await engine.wait()


def relabel(library, key, **labels):
    (candidate,) = library.candidates(key)
    library.save_candidate(replace(candidate, labels=candidate.labels | labels))


def test_the_same_file_again_changes_nothing(library, tmp_path, key):
    before = bundle_of(library, key)
    assert import_path(library, tmp_path / "a.yaml").updated == 0
    assert bundle_of(library, key) == before


async def test_an_edited_prompt_starts_a_branch_and_going_back_finds_the_replies(engine, library, tmp_path, key):
    await play_all(engine, key)
    load(library, tmp_path, dialogue_with(ONE, "say: Quite another thing", THREE))
    turns = library.path(key)
    assert library.session_ids() == [key]
    assert [len(turn.replies) for turn in turns] == [1, 0, 0]
    assert turns[2].expectation.links == (ImageLink(turns[1].prompt.id, "output"),)
    assert [each.head_id for each in library.candidates(key)] == [turns[2].prompt.id]
    load(library, tmp_path, dialogue_with(ONE, TWO, THREE))
    assert [len(turn.replies) for turn in library.path(key)] == [1, 1, 1]


async def test_a_changed_answer_is_a_new_version_against_which_replies_are_scored(engine, library, tmp_path, key):
    await play_all(engine, key)
    assert load(library, tmp_path, dialogue_with("say: say A\n        answer: B", TWO, THREE)).revised == 1
    turn = library.path(key)[0]
    assert turn.expectation_version == 2
    assert turn.scores[turn.replies[0].id]["choice"].value == 0


def test_edits_in_the_library_stay_where_the_file_has_nothing_new_to_say(library, tmp_path, key):
    first = library.path(key)[0]
    library.set_expectation(first.prompt.id, replace(first.expectation, answer="C", reference=(Text("Mine."),)))
    relabel(library, key, status="accepted", tags=["x", "y", "mine"])
    outcome = load(library, tmp_path, dialogue_with("say: New", f"{ONE}\n        point: Red.", tags="[y, z]"))
    assert library.path(key)[1].expectation == Expectation(None, (Text("Mine."),), "C", points=("Red.",))
    assert library.candidates(key)[0].labels == {"status": "accepted", "tags": ["y", "mine", "z"]}
    assert outcome.notices == ["“a” keeps the library's own edits of the answer of turn 2."]


def test_what_is_taken_out_of_the_file_goes(library, tmp_path):
    load(library, tmp_path, dialogue_with(ONE, TWO, system="Be brief.", notes="Old", title="Old"))
    (key,) = load(library, tmp_path, dialogue_with("say: say A")).sessions
    assert [turn.expectation for turn in library.path(key)] == [Expectation()]
    assert library.candidates(key)[0].labels == {}
    assert library.candidates(key)[0].system_prompt == ""
    assert library.session(key).title == "a"


def test_another_file_with_the_same_id_is_pointed_out(library, tmp_path, key):
    assert "another file" in load(library, tmp_path, dialogue_with("say: Other"), "b.yaml").notices[0]


@pytest.mark.parametrize("kind", ["yaml", "anyplay"])
def test_a_key_in_a_models_address_leaves_with_no_export(library, tmp_path, kind):
    (key,) = load(library, tmp_path, dialogue_with(ONE, model="openai:http://me:hunter22@localhost/v1#m")).sessions
    export(library, [], FORMATS[kind], tmp_path / "out")
    assert "hunter22" in library.session(key).setup.models[0]
    assert not [file for file in (tmp_path / "out").iterdir() if "hunter22" in file.read_text()]


def test_a_changed_picture_starts_a_branch(library, tmp_path):
    for colour in ("red", "blue"):
        samples.disc(tmp_path / "a.png", colour)
        (key,) = load(library, tmp_path, dialogue_with("say: '@a.png'")).sessions
    assert len(library.path(key)[0].siblings) == 2


def test_an_import_that_is_stopped_leaves_nothing(library, tmp_path):
    def stop_once_one_is_stored():
        if library.session_ids():
            raise InterruptedError

    file = save(tmp_path / "a.yaml", dialogue_with("say: Hi", id="${n}", vary="{n: [1, 2, 3]}"))
    with pytest.raises(InterruptedError):
        import_path(library, file, tick=stop_once_one_is_stored)
    assert library.session_ids() == []


def test_a_session_comes_back_whole_from_its_export(library, tmp_path):
    (tmp_path / "in").mkdir()
    files = tuple(take_in(library.files, path) for path in samples.one_of_each(tmp_path / "in").values())
    music = replace(take_in(library.files, samples.audio(tmp_path / "@my ${tune}.wav")), kind="music")
    key = library.create_session("No", Setup((), "${x}\n", Sampling(0.0, 0.9, 5), 0, "cot")).id
    first = library.add_prompt(key, None, (Text("@you, see "), *files, music, Text(" 007")), "image")
    second = library.add_prompt(key, first.id, tidy_prompt([Text("Run\n```sh\necho ${HOME}\n```\nnow")]), "auto")
    library.set_expectation(first.id, Expectation({Modality.THREE_D: 2}, grid="000000001", points=("a: b",)))
    links = (ImageLink(first.id, "output", 1), ImageLink("", "input"))
    expected = Expectation({}, (Text("1.10"),), "A+<DYNAMIC>", (first.id,), (), links, "", Origin("big", edited=True))
    library.set_expectation(second.id, expected)
    labels = {"status": "rejected", "tags": ["no"], "difficulty_level": 2, "probe": {"n": 1}}
    library.save_candidate(Candidate("c" * 12, key, "No", second.id, "${x}\n", labels))
    export(library, [], FORMATS["yaml"], tmp_path / "out")
    with closing(Library(tmp_path / "other")) as other:
        (copy,) = import_path(other, tmp_path / "out").sessions
        one, two = other.path(copy)
        assert other.session(copy).setup == library.session(key).setup
        assert other.candidates(copy)[0].labels == labels
        assert [getattr(part, "name", part) for part in one.prompt.parts] == [
            getattr(part, "name", part) for part in first.parts
        ]
        assert one.prompt.parts[-2].kind == "music"
        assert one.expectation == library.turn(first.id).expectation
        assert two.prompt.parts == second.parts
        assert two.expectation.reference_from == expected.reference_from
        export(other, [], FORMATS["yaml"], tmp_path / "again")
    assert (tmp_path / "again/dialogues.yaml").read_text() == (tmp_path / "out/dialogues.yaml").read_text()
    before = bundle_of(library, key)
    import_path(library, tmp_path / "out/dialogues.yaml")
    assert library.session_ids() == [key]
    assert replace(bundle_of(library, key), sources={}) == before


def test_a_photo_leaves_without_its_owner_and_is_known_again(library, tmp_path):
    (exif := Image.Exif())[0x013B] = "Its owner"
    photo = take_in(library.files, samples.image(tmp_path / "a.jpg", exif=exif))
    key = library.create_session("Photo", Setup()).id
    prompt = library.add_prompt(key, None, (photo,), "auto")
    export(library, [], FORMATS["yaml"], tmp_path / "out")
    assert b"Its owner" not in (tmp_path / "out/media/a.jpg").read_bytes()
    file = tmp_path / "out/dialogues.yaml"
    import_path(library, save(file, file.read_text() + "        answer: B\n"))
    assert library.path_ids(key) == [prompt.id]
    assert library.turn(prompt.id).expectation.answer == "B"


def test_two_files_of_one_name_and_a_meshs_textures_keep_their_names(library, tmp_path):
    (tmp_path / "b").mkdir()
    paths = [samples.disc(tmp_path / "a.png", "red"), samples.disc(tmp_path / "b/a.png", "blue")]
    paths.append(samples.mesh(tmp_path / "square.obj", samples.textured_square()))
    parts = tuple(take_in(library.files, path) for path in paths)
    library.add_prompt(library.create_session("Files", Setup()).id, None, parts, "auto")
    export(library, [], FORMATS["yaml"], tmp_path / "out")
    with closing(Library(tmp_path / "other")) as other:
        assert other.path(*import_path(other, tmp_path / "out").sessions)[0].prompt.parts == parts
    assert len(stored_names(parts)) > 3


def test_candidates_that_shared_a_turn_part_when_only_one_is_edited(library, tmp_path):
    key = library.create_session("Two", Setup()).id
    first = library.add_prompt(key, None, (Text("Same"),), "auto").id
    for name in "ab":
        library.save_candidate(
            Candidate(name * 12, key, name, library.add_prompt(key, first, (Text(name),), "auto").id)
        )
    export(library, [], FORMATS["yaml"], tmp_path / "out")
    file = tmp_path / "out/dialogues.yaml"
    import_path(library, save(file, file.read_text().replace("say: Same", "say: Same\n        answer: B", 1)))
    assert [library.path(key, each.head_id)[0].expectation.answer for each in library.candidates(key)] == ["B", ""]


def test_a_large_export_is_split_into_files_that_can_be_imported(library, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "MAX_DIALOGUES", 2)
    load(library, tmp_path, dialogue_with("say: Hi", id="${n}", vary="{n: [1, 2, 3]}"))
    export(library, [], FORMATS["yaml"], tmp_path / "out")
    assert len(import_path(library, tmp_path / "out/dialogues-2.yaml").sessions) == 1


AWKWARD = st.sampled_from([*"@${}#:-'\"\\`|>&*!%\n\r\t \x85\u2028\ufeff\0é😀", "${a}", "$${", "```\n", "No", "---"])


@pytest.mark.slow
@settings(max_examples=15)
@given(st.lists(st.lists(AWKWARD | st.text(max_size=2)).map("".join).filter(str.strip), min_size=8, max_size=8))
def test_any_text_comes_back_as_it_was(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("texts")
    with closing(Library(folder / "library")) as library:
        key = library.create_session("Texts", Setup(system_prompt=texts[0])).id
        for text in texts:
            prompt = library.add_prompt(key, library.session(key).head_id, tidy_prompt([Text(text)]), "auto")
            library.set_expectation(prompt.id, Expectation(points=(text.strip(),)))
        export(library, [], FORMATS["yaml"], folder / "out")
        library.set_binned([key], True)
        upkeep.empty_bin(library)
        (key,) = import_path(library, folder / "out").sessions
        assert library.session(key).setup.system_prompt == texts[0]
        assert [text_of(turn.prompt.parts) for turn in library.path(key)] == [text.strip() for text in texts]
        assert [turn.expectation.points for turn in library.path(key)] == [(text.strip(),) for text in texts]


FIFTY = """\
dialogues:
  - id: ${number}-${thing}
    imug-domain: Object_Inference
    imug-subdomain: counting
    vary:
      number: [two, three, four, five, six]
      thing: [apples, boats, cats, doors, eggs, forks, goats, hats, islands, jars]
    turns:
      - say: |
          Draw ${number} ${thing}.
          make image PICTURE
        want: {image: 1}
        points: ["There are exactly ${number} ${thing}."]
      - say: ["Does this photo show ${thing}? A. Yes B. No\\nsay B", "@harbour.jpg"]
        answer: B
"""


@pytest.mark.slow
def test_one_file_gives_fifty_dialogues_that_are_replayed_and_exported(no_judge, tmp_path):
    picture = samples.disc(tmp_path / "harbour.jpg", "blue")
    file = save(tmp_path / "fifty.yaml", FIFTY.replace("PICTURE", str(picture)))
    assert len(run_json("import", file)["sessions"]) == 50
    assert run_json("replay", "--model", "scripted:all")["turns"] == 100
    assert run_json("import", file)["new_sessions"] == 0
    assert run_json("export", "--format", "imug", "--out", tmp_path / "imug")["lacking"] == []
    written = lines_of(tmp_path / "imug/data/benchmark.jsonl")
    assert len(written) == 50
    assert written[-1]["tasks"][0]["output"] == {"evaluation_points": ["There are exactly six jars."]}
    assert len(list((tmp_path / "imug/outputs/model_outputs").rglob("*.png"))) == 50


@pytest.mark.slow
def test_the_command_tells_a_mistakes_file_and_line(tmp_path):
    file = save(tmp_path / "a.yaml", dialogue_with("sya: Hi"))
    assert f"{file}, line 4" in run("import", file, status=2).stderr
    assert run_json("import", file, status=2)["problems"][0]["line"] == 4


async def test_the_window_lists_mistakes_and_then_imports_the_mended_file(open_window, library, tmp_path):
    window = open_window()
    window.library_actions.import_files()
    importing = dialog(ImportDialog)
    importing.source.line.setText(str(save(tmp_path / "a.yml", dialogue_with("sya: Hi"))))
    importing.accept()
    await until(lambda: "line 4" in importing.remarks.toPlainText())
    save(tmp_path / "a.yml", dialogue_with("say: Hi"))
    importing.accept()
    await until(lambda: window.pane.session_id)
    assert text_of(window.pane.transcript.turns[0].prompt.parts) == "Hi"
    importing.close()


async def test_the_open_session_takes_a_system_prompt_that_is_imported(open_window, library, tmp_path, key):
    window = open_window(key)
    window.library_actions.import_files()
    importing = dialog(ImportDialog)
    importing.source.line.setText(str(save(tmp_path / "a.yaml", dialogue_with(ONE, system="Be brief."))))
    importing.accept()
    await until(lambda: "Updated 1 dialogue" in importing.outcome.text())
    importing.close()
    window.pane.save()
    assert library.session(key).setup.system_prompt == "Be brief."
    assert len(window.pane.transcript.turns) == 1
