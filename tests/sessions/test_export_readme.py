"""Every export says what it holds and where that came from."""

import pytest

from anyplay.exchange import import_path
from anyplay_sessions.dialogue import Candidate, Expectation, Origin, Reply, Run, Setup, Status, now
from anyplay_sessions.formats.export import FORMATS, export
from anyplay_sessions.parts import Text
from support.benchmarks import unim_record
from support.driving import write_lines


@pytest.fixture
def key(library, tmp_path):
    import_path(library, write_lines(tmp_path / "b.jsonl", [unim_record(1), unim_record(2, "How?")]))
    key = library.create_session("Title", Setup()).id
    prompt = library.add_prompt(key, None, (Text("Why?"),), "auto").id
    library.set_expectation(prompt, Expectation(reference=(Text("So."),), reference_from=Origin("big\n# <b>")))
    library.save_reply(Reply("a" * 12, key, prompt, Run("m"), "auto", 1, now(), Status.COMPLETE, (Text("So."),)))
    library.save_candidate(Candidate("c" * 12, key, "Kept", prompt))
    return key


def readme_of(library, folder, kind):
    export(library, [], FORMATS[kind], folder / "out")
    return (folder / "out/README.md").read_text()


@pytest.mark.parametrize("kind", FORMATS)
def test_every_readme_has_the_origins_and_the_formats_guide(library, key, tmp_path, kind):
    text = readme_of(library, tmp_path, kind)
    assert "1 entered in Anyplay" in text
    assert "1 written by the model big" in text
    assert "1 by m" in text
    assert FORMATS[kind].guide.strip() in text


def test_the_readme_counts_what_was_written(library, key, tmp_path):
    library.save_candidate(Candidate("d" * 12, key, "Bad", library.path_ids(key)[0], labels={"status": "rejected"}))
    text = readme_of(library, tmp_path, "unim")
    assert "3 records." in text
    assert "Dialogues: 3\n      1 entered in Anyplay\n      2 imported from unim records" in text
    assert "A rejected candidate." in text


def test_a_name_in_the_readme_stays_text(library, key, tmp_path):
    assert "\n    # <b>" in readme_of(library, tmp_path, "csv")


def test_a_card_stays_at_the_top(library, key, tmp_path):
    assert readme_of(library, tmp_path, "hf").startswith("---\nconfigs:")


def test_searching_for_an_id_finds_its_session(library, key):
    for known in (key, key.upper(), "a" * 12, "c" * 12):
        assert library.session_ids(query=known) == [key]
    assert library.session_ids(query="b" * 12) == []
