import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anyplay_sessions.errors import BadInput
from anyplay_sessions.formats import json_records
from anyplay_sessions.formats.json_records import read_records

LEAVES = st.none() | st.booleans() | st.integers() | st.text() | st.sampled_from(["{", "}\n{", "\u2028", "],["])
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)
RECORDS = st.lists(st.fixed_dictionaries({"id": st.integers(), "value": VALUES}), max_size=6)
LAYOUTS = {
    "lines": lambda rows: "\n\n".join(json.dumps(row, ensure_ascii=False) for row in rows),
    "indented": lambda rows: "\n".join(json.dumps(row, indent=2) for row in rows),
    "array": lambda rows: json.dumps(rows, indent=4),
    "one line": lambda rows: json.dumps(rows),
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "_CHUNK", 16)  # so that records straddle what is read at a time
        yield tmp_path_factory.mktemp("records") / "records.jsonl"


@given(
    RECORDS,
    st.sampled_from(list(LAYOUTS)),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_every_layout_reads_alike(file, rows, layout, encoding, line_end):
    file.write_text(LAYOUTS[layout](rows), encoding, newline=line_end)
    assert [(entry.fields, entry.problem) for entry in read_records(file)] == [(row, "") for row in rows]


@pytest.mark.parametrize(("layout", "line"), [("lines", 3), ("indented", 9), ("array", 10), ("one line", 1)])
@pytest.mark.parametrize("damage", ['"two', "two", '{"a": "two"', '"two",,'])
def test_a_broken_record_costs_only_itself(file, layout, line, damage):
    rows = [{"id": number, "value": name, "more": [{"a": 1}]} for number, name in enumerate(["one", "two", "three"])]
    file.write_text(LAYOUTS[layout](rows).replace('"two"', damage))
    entries = list(read_records(file))
    assert [entry.fields for entry in entries] == [rows[0], {}, rows[2]]
    assert entries[1].line == line + (layout in ("indented", "array"))


@given(st.binary(max_size=60) | st.text('{}[]",:\n a1\\', max_size=60).map(str.encode))
def test_no_bytes_make_the_reader_fail_or_hang(file, data):
    file.write_bytes(data)
    try:
        assert all(entry.line >= 1 and isinstance(entry.fields, dict) for entry in read_records(file))
    except BadInput as error:
        assert "text file" in str(error) or "cannot be read" in str(error)


def test_one_stray_byte_is_reported_and_a_windows_file_is_read(file):
    file.write_bytes('{"a": "é"}\n'.encode() + b'{"a": "\xe9"}\n')
    assert [(entry.fields, "UTF-8" in entry.problem) for entry in read_records(file)] == [
        ({"a": "é"}, False),
        ({}, True),
    ]
    file.write_bytes(b'{"a": "\xe9"}\n')
    assert next(read_records(file)).fields == {"a": "é"}


def test_a_caller_can_set_or_lift_the_limit_on_a_record(file):
    file.write_text(json.dumps({"text": "a" * 5000}))
    with pytest.raises(BadInput, match="Line 1 is over the limit"):
        list(read_records(file, limit=1000))
    assert [entry.fields for entry in read_records(file, limit=None)] == [{"text": "a" * 5000}]
