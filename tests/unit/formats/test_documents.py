"""The reader of any JSON documents."""

import gzip
import io
import json
import tracemalloc

import pytest

from benchyard.formats import documents
from benchyard.formats.reader import FormatError

SOME = [{"a": 'é "]', "at": "12:00:00 sharp"}, {"b": [1, {"c": None}]}, 12345.5e-3, "text", {}]
LINES = "".join(f"{json.dumps(each, ensure_ascii=False)}\n" for each in SOME)
FORMS = {
    "lines": LINES.encode(),
    "a list": json.dumps(SOME).encode(),
    "an indented list": json.dumps(SOME, indent=2).encode(),
    "two lists": f"{json.dumps(SOME[:2])} [] {json.dumps(SOME[2:])}".encode(),
    "Windows": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "joined gzip files": gzip.compress(LINES[:9].encode()) + gzip.compress(LINES[9:].encode()),
    "a log": "".join(f"2026-01-02T03:04:05Z \x1b[1m{x}\n" for x in LINES.splitlines()).encode(),
}


def read(data):
    return documents.read_documents(io.BufferedReader(io.BytesIO(data)))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_documents(form):
    assert list(read(FORMS[form])) == SOME


@pytest.mark.parametrize("size", [1001, 1013, 1024, 1777])
def test_a_chunk_may_end_anywhere(monkeypatch, size):
    monkeypatch.setattr(documents, "_CHUNK", size)
    many = [*SOME * 200, "12:00:00 " * 2000, *range(10**6, 10**6 + 500)]
    stamped = "".join(f"03:04:05 {json.dumps(each)}\r\n" for each in many)
    for text in (json.dumps(many), json.dumps(many, indent=1), stamped):
        assert list(read(text.encode())) == many
    with pytest.raises(FormatError, match=f"line {len(many) + 1}: "):
        list(read(f"{stamped}oops\n{stamped}".encode()))


def test_numbers_that_json_lacks_become_null():
    assert list(read(b"[NaN, -Infinity, 1e999, 18446744073709551615]")) == [*[None] * 3, 2**64 - 1]
    assert documents.as_line({"a": [float("nan"), 1.5]}) == b'{"a": [null, 1.5]}\n'


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b'{"a": 1}\n{"a": ', "line 2: It is cut off"),
        (b"[1, 2", "line 1: It is cut off"),
        (b"[1,\n2 3]", "line 2: Expecting ','"),
        (b"[1,]", "line 1: "),
        (b"name,value\n", "line 1: Expecting value, at 'name,value'"),
        (b'{"a":' * 100_000, "nesting too deep"),
        (gzip.compress(LINES.encode())[:-9], "gzip data is damaged"),
    ],
    ids=range(7),
)
def test_a_fault_is_named_with_its_line(data, said):
    with pytest.raises(FormatError, match=said):
        list(read(data))


def test_a_list_on_one_line_is_not_held_in_memory():
    data = json.dumps([{"text": "x" * 10_000}] * 3000).encode()
    tracemalloc.start()
    try:
        count = sum(1 for _ in read(data))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count == 3000 and peak < len(data) / 3
