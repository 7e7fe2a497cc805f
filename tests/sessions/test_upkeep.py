"""Reclaiming never takes what a lost database needs, and deleted text is gone."""

import shutil
from contextlib import closing

import pytest
from msgspec.structs import replace

from anyplay_sessions.dialogue import Candidate, Setup
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Text
from anyplay_sessions.store import erasing, upkeep
from anyplay_sessions.store.library import Library
from support import samples
from support.driving import run

# Its letters occur nowhere else, so each piece of three in the search index can be looked for.
SECRET = "жщюяфцэ"


def session_with(library, *items, title="Title"):
    key = library.create_session(title, Setup()).id
    parts = tuple(Text(item) if isinstance(item, str) else take_in(library.files, item) for item in items)
    library.add_prompt(key, None, parts, "auto")
    return key


def delete(library, key):
    library.set_binned([key], True)
    upkeep.empty_bin(library)


def traces(folder):
    pieces = [SECRET[at : at + 2].encode() for at in range(len(SECRET) - 1)]
    return [path.name for path in folder.rglob("*") if path.is_file() and any(p in path.read_bytes() for p in pieces)]


@pytest.mark.parametrize("lose", [lambda path: path.unlink(), lambda path: path.write_bytes(b"")])
@pytest.mark.parametrize("goes_on", [False, True])
def test_the_media_of_a_lost_database_are_kept_and_reported(home, tmp_path, lose, goes_on):
    with closing(Library(home)) as library:
        session_with(library, samples.image(tmp_path / "a.png"))
    lose(home / "sessions.db")
    if goes_on:
        with closing(Library(home)) as library:
            session_with(library, "Kept")
            delete(library, session_with(library, "Gone"))
    assert "sessions.db knows nothing" in run("doctor", "--library", "--reclaim", status=1).stdout
    assert len(list(home.glob("media/*"))) == 1


def test_an_older_copy_of_the_database_deletes_nothing_that_came_later(home, tmp_path):
    red, blue = (samples.disc(tmp_path / f"{name}.png", name) for name in ("red", "blue"))
    with closing(Library(home)) as library:
        session_with(library, "Kept")
        delete(library, session_with(library, red))
    shutil.copyfile(home / "sessions.db", tmp_path / "copy.db")
    with closing(Library(home)) as library:
        session_with(library, red, blue)
    shutil.copyfile(tmp_path / "copy.db", home / "sessions.db")
    with closing(Library(home)) as library:
        assert upkeep.reclaim(library) == 0
        health = upkeep.verify(library)
    assert len(health.unknown_files) == 2
    assert "all is well" not in str(health)


def test_only_the_files_that_no_other_session_uses_are_reclaimed(library, tmp_path):
    red, blue = (samples.disc(tmp_path / f"{name}.png", name) for name in ("red", "blue"))
    session_with(library, red)
    delete(library, session_with(library, red, blue))
    assert upkeep.reclaim(library) == blue.stat().st_size
    assert "all is well" in str(upkeep.verify(library))


def test_an_emptied_bin_leaves_no_text(library, tmp_path):
    library.db.execute("pragma secure_delete = off")  # as most builds of SQLite have it
    kept = session_with(library, "An ordinary question")
    key = session_with(library, f"Why {SECRET}? " * 500, samples.image(tmp_path / "a.png"), title=SECRET)
    library.answers.put("caption", SECRET)
    picture = library.path(key)[0].prompt.parts[1]
    library.files.derived(picture.file, ".txt", lambda path: path.write_text(SECRET))
    delete(library, key)
    assert traces(library.folder) == []
    assert library.answers.get("caption") is None
    assert library.session_ids(query="ordinary") == [kept]


def test_a_changed_title_or_note_leaves_no_text(library):
    key = session_with(library, "Why?", title=SECRET)
    sample = Candidate("sample", key, "Name", library.path_ids(key)[0], labels={"notes": SECRET})
    library.save_candidate(sample)
    library.rename(key, "Plain")
    library.save_candidate(replace(sample, labels={}))
    assert traces(library.folder) == []


def test_a_purge_that_had_to_wait_is_made_up_for(library):
    key = session_with(library, "Why?", title=SECRET)
    with library.atomic():
        library.rename(key, "Plain")
    assert traces(library.folder) != []
    erasing.purge_if_due(library.db)
    assert traces(library.folder) == []
