"""Only the `anyplay` export holds files with their location and owner."""

import base64
import re

import pytest

from anyplay.exchange import FORMATS, import_path
from anyplay_sessions.dialogue import Setup
from anyplay_sessions.formats.export import export
from anyplay_sessions.media.intake import take_in
from support import samples, tagged
from support.benchmarks import imug_sample, question
from support.driving import write_lines


def attach(library, path):
    key, part = library.create_session("Title", Setup()).id, take_in(library.files, path)
    library.add_prompt(key, None, (part,), "auto")
    return part


@pytest.mark.parametrize(
    ("kind", "files", "private"), [("imug", 2, 0), ("unim", 3, 0), ("hf", 3, 0), ("anyplay", 3, 3)]
)
def test_attached_and_imported_media_leave_without_their_metadata(library, tmp_path, kind, files, private):
    attach(library, tagged.photo(tmp_path / "a.jpg"))
    attach(library, tagged.recording(samples.audio(tmp_path / "a.flac")))
    tagged.photo(tmp_path / "b.png")
    import_path(library, write_lines(tmp_path / "b.jsonl", [imug_sample(1, question("Which?", "A", "b.png"))]))
    export(library, [], FORMATS[kind], tmp_path / "out")
    media = [path for path in (tmp_path / "out").rglob("*") if path.suffix in (".jpg", ".png", ".flac")]
    assert len(media) == files
    assert sum(tagged.SECRET in path.read_bytes() for path in media) == private


def test_the_page_holds_its_media_without_their_metadata(library, tmp_path):
    attach(library, tagged.photo(tmp_path / "a.jpg"))
    attach(library, tagged.recording(samples.audio(tmp_path / "a.flac")))
    export(library, [], FORMATS["html"], tmp_path / "out")
    media = [
        base64.b64decode(data) for data in re.findall(r'base64,([^"]+)', (tmp_path / "out/index.html").read_text())
    ]
    assert [tagged.SECRET in data for data in media] == [False, False]


def test_a_file_that_cannot_be_cleaned_is_held_back_and_named(library, tmp_path):
    part = attach(library, samples.audio(tmp_path / "a.flac"))
    library.files.path(part.file).write_bytes(tagged.SECRET * 20)
    (remark,) = export(library, [], FORMATS["hf"], tmp_path / "out").left_out
    assert part.file in remark.reason
    assert list((tmp_path / "out").rglob("*.flac")) == []
