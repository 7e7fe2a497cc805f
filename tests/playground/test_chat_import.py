"""Chat logs come in as people save them."""

import copy
import json
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anyplay.app.library_dialogs import ImportDialog
from anyplay.exchange import FORMATS, import_path
from anyplay_sessions.dialogue import IMPORTED, Expectation, Run
from anyplay_sessions.formats.chat_formats import FORMATS as CHAT_FORMATS
from anyplay_sessions.formats.export import export
from anyplay_sessions.parts import Media, Reasoning, Text, answer_of, modality_of, text_of
from anyplay_sessions.store import upkeep
from anyplay_sessions.store.library import Library
from support import samples
from support.chats import chat, encoded, sharegpt
from support.driving import run_json, until, write_lines
from support.qt import button, dialog, words
from support.servers import serving


@pytest.fixture
def load(library, tmp_path):
    def load(*records, name="log.jsonl", **options):
        return import_path(library, write_lines(tmp_path / "logs" / name, records), **options)

    (tmp_path / "logs").mkdir()
    return load


def turns_of(library, outcome):
    assert not outcome.problems
    (key,) = outcome.sessions
    return library.path(key)


def transcript(turns):
    return [(text_of(turn.prompt.parts), *(answer_of(reply.parts) for reply in turn.replies)) for turn in turns]


def said(role, content, **fields):
    return {"role": role, "content": content, **fields}


def picture(url):
    return {"type": "image_url", "image_url": {"url": url}}


@pytest.mark.parametrize(
    "record",
    [
        chat(said("system", "Be brief."), said("user", "Hi"), said("assistant", "Hello")),
        chat(said("developer", [{"type": "text", "text": "Be brief."}]), said("User", "Hi"), said("model", "Hello")),
        chat([{"type": "input_text", "text": "Hi"}], [{"type": "output_text", "text": "Hello"}], system="Be brief."),
        chat([{"type": "text", "text": "Hi", "image_url": None}], "Hello", system="Be brief.", images=None),
        chat("Hi", said("assistant", None, refusal="Hello"), system="Be brief."),
        sharegpt("Hi", "Hello", system="Be brief.", images=[]),
    ],
)
def test_every_spelling_gives_the_same_dialogue(library, load, record):
    (turn,) = turns_of(library, load(record))
    assert transcript([turn]) == [("Hi", "Hello")]
    assert turn.replies[0].run == Run("log", IMPORTED)
    assert turn.expectation == Expectation()
    assert library.session(turn.prompt.session_id).setup.system_prompt == "Be brief."


def test_an_indented_array_reads_as_lines_do(library, load, tmp_path):
    load(*(records := [chat("One", "1"), sharegpt("Two", "2")]))
    (tmp_path / "log.json").write_text(json.dumps(records, indent=2), encoding="utf-16")
    outcome = import_path(library, tmp_path / "log.json")
    assert len(outcome.sessions) == 2
    assert outcome.new_sessions == outcome.new_replies == 0


def test_bare_lists_of_messages_are_dialogues(library, load, tmp_path):
    one, two = chat("One", "1", "Two", "2")["messages"], chat("Three", "3")["messages"]
    (file := tmp_path / "log.json").write_text(json.dumps(one, indent=2))
    assert transcript(turns_of(library, import_path(library, file))) == [("One", "1"), ("Two", "2")]
    assert load(one, two).new_sessions == 1
    file.write_text(json.dumps([one, two], indent=2))
    assert "list of lists" in import_path(library, file).problems[0].reason


def test_repeated_roles_join_and_a_last_prompt_stays_unanswered(library, load):
    record = chat("a", said("user", "b"), said("assistant", "c"), "d", "e")
    assert transcript(turns_of(library, load(record))) == [("a\n\nb", "c\n\nd"), ("e",)]


def test_an_assistant_who_speaks_first_is_kept_in_the_system_prompt(library, load):
    outcome = load(chat(said("assistant", "Name a colour."), said("user", "Red"), said("assistant", "Good")))
    assert transcript(turns := turns_of(library, outcome)) == [("Red", "Good")]
    assert library.session(turns[0].prompt.session_id).setup.system_prompt.endswith("Name a colour.")
    assert "before the first prompt" in outcome.notices[0]


def test_tool_use_is_kept_and_is_no_answer(library, load):
    call = said("assistant", None, tool_calls=[{"function": {"name": "weather"}}])
    outcome = load(chat("Rain?", call, said("tool", "dry"), "No."))
    (turn,) = turns_of(library, outcome)
    assert transcript([turn]) == [("Rain?", "No.")]
    assert Reasoning("dry") in turn.replies[0].parts
    assert "Tool calls" in outcome.notices[0]


@pytest.mark.parametrize(
    "reply",
    [
        said("assistant", "B", reasoning_content="A?"),
        said("assistant", "<think>A?</think>\nB"),
        said("assistant", [{"type": "thinking", "thinking": "A?"}, {"type": "text", "text": "B"}]),
    ],
)
def test_reasoning_is_neither_answer_nor_reference(library, load, reply):
    (turn,) = turns_of(library, load(chat("Which?", reply)))
    assert [(type(part), part.text) for part in turn.replies[0].parts] == [(Reasoning, "A?"), (Text, "B")]
    (turn,) = turns_of(library, load(chat("Which one?", reply), references=True))
    assert turn.expectation.reference == (Text("B"),)


def test_media_come_from_data_and_from_relative_paths(library, load, tmp_path):
    image, sound = samples.image(tmp_path / "logs/a.png"), samples.audio(tmp_path / "a.wav", 0.1)
    asked = [
        picture(f"data:image/png;base64,{encoded(image)}"),
        {"type": "image_url", "image_url": "./a.png"},
        {"type": "image", "source": {"type": "base64", "data": encoded(image)}},
        {"type": "input_audio", "input_audio": {"data": encoded(sound), "format": "wav"}},
    ]
    outcome = load(chat(asked, [picture("a.png")]))
    (turn,) = turns_of(library, outcome)
    stored = [library.files.path(part.file).read_bytes() for part in turn.prompt.parts + turn.replies[0].parts]
    assert stored == [path.read_bytes() for path in (image, image, image, sound, image)]


def test_nothing_outside_is_opened_or_fetched(library, load, tmp_path):
    secret = samples.image(tmp_path / "secret.png")
    (tmp_path / "logs/link.png").symlink_to(secret)
    with serving(lambda request: request.send(secret.read_bytes())) as server:
        names = ["../secret.png", str(secret), secret.as_uri(), "link.png", f"{server.url}/a.png", "data:,?"]
        outcome = load(chat(list(map(picture, names))), sharegpt("See " + "<image>" * len(names), images=names))
    assert outcome.missing_media == 2 * len(names)
    assert not server.requests
    assert not list(library.folder.glob("media/*"))


def test_missing_files_come_in_when_they_turn_up(library, load, tmp_path):
    record = sharegpt("<image>Again", "<image>", images=["a.png", "b.png"])
    load(record)
    samples.image(tmp_path / "logs/a.png")
    samples.disc(tmp_path / "logs/b.png", "red")
    outcome = load(record)
    (turn,) = turns_of(library, outcome)
    (reply,) = turn.replies
    assert outcome.new_sessions == 0
    assert turn.prompt.parts[0].file
    assert reply.parts[0].file


def test_files_of_one_name_in_two_folders_stay_apart(library, load, tmp_path):
    for colour in ("red", "blue", "red", "blue"):
        (tmp_path / "logs" / colour).mkdir(exist_ok=True)
        samples.disc(tmp_path / "logs" / colour / "1.png", colour)
        load(sharegpt("<image>What?", "A disc.", image="1.png"), name=f"{colour}/log.jsonl")
    assert len(library.session_ids()) == 2


@pytest.mark.parametrize(
    ("record", "modalities"),
    [
        (sharegpt("See <image> here", "An <image> tag", image="a.png"), ["text", "image", "text"]),
        (sharegpt("What is an <image> tag?", "An <image> tag"), ["text"]),
        (sharegpt("See", "An <video> tag", images=["a.png"]), ["image", "text"]),
        (chat(["See", {"type": "image"}], "An <image> tag", images=[{"path": "a.png"}]), ["text", "image"]),
    ],
)
def test_tags_take_the_listed_files_and_are_otherwise_text(library, load, tmp_path, record, modalities):
    samples.image(tmp_path / "logs/a.png")
    (turn,) = turns_of(library, load(record))
    assert list(map(modality_of, turn.prompt.parts)) == modalities
    assert not any(isinstance(part, Media) for part in turn.replies[0].parts)


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (chat(said("narrator", "Once")), "role “narrator”"),
        (chat(said("system", "Be brief.")), "no message of the user's"),
        (chat(" ", "Yes?"), "prompt 1 is empty"),
        (chat([{"type": "hologram"}]), "type “hologram”"),
        (sharegpt("<image><image>", images=["a.png"]), "2 <image> tags for 1 file"),
        ({"messages": []}, "no `messages`"),
    ],
)
def test_a_bad_record_is_named_and_the_rest_come_in(load, record, reason):
    outcome = load(chat("Hi", "Hello"), record)
    (problem,) = outcome.problems
    assert problem.line == 2
    assert reason in problem.reason
    assert outcome.new_sessions == 1


def test_models_that_were_asked_the_same_share_a_session(library, load):
    (turn,) = turns_of(library, load(chat("Hi", "Hello", model="a"), chat("Hi", "Hello", model="b")))
    assert [reply.run.model for reply in turn.replies] == ["a", "b"]


@pytest.mark.parametrize("references", [False, True])
def test_other_answers_to_the_same_prompts_are_kept_once(library, load, references):
    records = [chat("Hi"), chat("Hi", "a < b"), chat("Hi", "a > b"), chat("Hi", "Hey"), chat("Hi", "a < b")]
    first = load(*records, references=references)
    again = load(*reversed(records), references=references)
    assert not first.problems + again.problems
    assert first.new_sessions == 3
    assert again.new_sessions == again.new_replies == again.revised == 0


def test_importing_again_keeps_an_edited_reference(library, load):
    (turn,) = turns_of(library, load(chat("Hi", "Hello"), references=True))
    library.set_expectation(turn.prompt.id, edited := Expectation(reference=(Text("Good day"),)))
    assert turns_of(library, load(chat("Hi", "Hello"), references=True))[0].expectation == edited


@pytest.mark.parametrize("order", [(False, True), (True, False)])
def test_a_reference_names_the_run_that_wrote_it(library, load, order):
    for references in order:
        (turn,) = turns_of(library, load(chat("Hi", "Hello"), references=references))
    assert turn.expectation.reference == (Text("Hello"),)
    assert turn.expectation.reference_from.model == turn.replies[0].run.model


def test_a_preference_pair_becomes_two_replies_and_a_vote(library, load):
    pair = sharegpt("Hi", chosen={"from": "gpt", "value": "Hello"}, rejected={"from": "gpt", "value": "Go away"})
    load(pair)
    (turn,) = turns_of(library, load(pair))
    (vote,) = turn.votes
    assert transcript([turn]) == [("Hi", "Hello", "Go away")]
    assert answer_of(library.reply(getattr(vote, vote.outcome)).parts) == "Hello"


def test_a_table_of_questions_reads_as_a_spreadsheet_saves_it(library, tmp_path):
    image = samples.image(tmp_path / "a.png")
    rows = [
        "Index\t Question\ta\tb\tAnswer\timage",
        f"1\tOù?\tx\ty\tb\t{encoded(image)}",
        "\t\t",
        "2\tWhy?\tx\ty\tA\t1",
    ]
    (file := tmp_path / "set.tsv").write_text("\r\n".join(rows), encoding="utf-16")
    (first,), (second,) = map(library.path, import_path(library, file).sessions)
    assert text_of(first.prompt.parts) == "Où?\nA. x\nB. y"
    assert first.expectation.answer == "B"
    assert library.files.path(second.prompt.parts[0].file).read_bytes() == image.read_bytes()


def test_the_command_takes_references_when_told(library, tmp_path):
    file = write_lines(tmp_path / "log.jsonl", [chat("Hi", "Hello")])
    (key,) = run_json("import", file, "--references", "--model", "big")["sessions"]
    (turn,) = library.path(key)
    assert turn.expectation.reference_from.model == "big"
    assert not turn.replies


async def test_the_window_takes_references_when_told(open_window, tmp_path):
    window = open_window()
    button(window, "Import").click()
    importer = dialog(ImportDialog)
    importer.source.line.setText(str(write_lines(tmp_path / "log.jsonl", [chat("Hi", "Hello")])))
    importer.references.setChecked(True)
    importer.accept()
    await until(lambda: "Imported 1 session and 0 replies" in words(importer))
    importer.close()
    library = window.engine.library
    assert library.path(library.session_ids()[0])[0].expectation.reference == (Text("Hello"),)


SOUND = [
    chat("Hi", said("assistant", [picture("a.png"), "So"], reasoning="Hm", tool_calls=[1]), id=1, model="m"),
    sharegpt("<image>", images=["a.png"], system="S", chosen="Yes", rejected=[said("assistant", "No")]),
    {
        "input": [said("user", "A. x B. y")],
        "target": "A",
        "metadata": {"prompts": ["a"], "replies": [], "models": ["m"]},
    },
    {"index": "1", "question": "?", "A": "x", "B": "y", "answer": "A", "image": "2", "anyplay_prompt": "a"},
]
ODD = [None, "", " ", "../x", "\0", "\ud83d", "data:", -1, 2**70, float("nan"), True, [], [None], {}, {"a": 1}]


def places(value, path=()):
    keys = range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    return [found for key in keys for found in [(*path, key), *places(value[key], (*path, key))]]


@settings(max_examples=60)
@given(st.data())
@pytest.mark.slow
def test_no_odd_value_breaks_an_import_or_the_exports_after_it(tmp_path_factory, data):
    sound = data.draw(st.sampled_from(SOUND))
    holder = record = copy.deepcopy(sound)
    *path, last = data.draw(st.sampled_from(places(record)))
    for key in path:
        holder = holder[key]
    holder[last] = data.draw(st.sampled_from(ODD))
    folder, references = tmp_path_factory.mktemp("odd"), data.draw(st.booleans())
    with closing(Library(folder / "library")) as library:
        file = write_lines(folder / "a.jsonl", [sound, record])
        assert {problem.line for problem in import_path(library, file, references=references).problems} <= {2}
        again = import_path(library, file, references=references)
        assert again.new_sessions == again.new_replies == 0
        for name in CHAT_FORMATS:
            export(library, [], FORMATS[name], folder / name)
        assert not upkeep.verify(library).problems
