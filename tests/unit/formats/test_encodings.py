"""Bytes to text, which benchmark files and test reports share."""

import io

import pytest

from benchyard.formats.encoding import decode_chunks
from benchyard.formats.testruns.source import Stream

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
START = '<testsuite name="a suite with a long enough name">\n'


def decoded(data, size=1 << 20):
    return "".join(Stream(lambda: io.BytesIO(data), 1 << 30).chunks(size))


def declaring(encoding, text):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n<testcase name="{text}"/>'


CUT_TEXTS = pytest.mark.parametrize(
    ("encoding", "end"),
    [
        ("utf-8", "é ✓ 日本語 😀"),
        ("utf-8-sig", "é ✓ 日本語 😀"),
        ("utf-16", "é ✓ 日本語"),
        ("utf-16-le", "é ✓ 日本語"),
        ("utf-16-be", "é ✓ 日本語"),
    ],
)


@pytest.mark.parametrize("encoding", UNICODE)
def test_every_kind_of_unicode(encoding):
    text = f'{START}<testcase name="é ✓ 日本語 😀"/>'
    assert decoded(text.encode(encoding)) == text


@CUT_TEXTS
def test_a_chunk_may_end_anywhere(encoding, end):
    text = f"{START}{end} {end}"
    data = text.encode(encoding)
    for size in range(len(data) // 2, len(data) + 1):
        assert decoded(data, size) == text, size


@CUT_TEXTS
def test_a_cut_loses_only_its_last_character(encoding, end):
    text = START + end
    data = text.encode(encoding)
    for length in range(len(START.encode(encoding)), len(data)):
        assert text.startswith(decoded(data[:length])), length


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_byte_beyond_ascii_may_come_late(encoding):
    text = START * 100 + "größe „groß“ 5 €\n"
    assert decoded(text.encode(encoding), size=1000) == text


@pytest.mark.parametrize("word", ["±", "✓", "→", "°C", "×2", "µs"])
def test_a_lone_sign_is_utf_8(word):
    assert decoded(f"a {word} b".encode()) == f"a {word} b"


@pytest.mark.parametrize("start", ["~" * 80, "#" * 80, "\x1b[0m" * 20, "é", "─" * 40, "😀"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_may_begin_with_anything(start, encoding):
    assert decoded(f"{start}\n\n".encode(encoding)) == f"{start}\n\n"


@pytest.mark.parametrize("stray", [b"\xff", b"\x81\x00", b"\xe2\x9c", b"\xe9 \xfc\n" * 20])
@pytest.mark.parametrize("size", [100, 1 << 20])
def test_stray_bytes_change_no_ascii_name(stray, size):
    output = b"<system-out>" + stray + b"</system-out>" + START.encode() * 5
    name = '<testcase name="size"/>'
    assert decoded(output + name.encode() + output + name.encode(), size).count(name) == 2


def test_stray_bytes_in_a_later_chunk_change_no_name():
    name = '<testcase name="größe"/>'
    data = name.encode() + START.encode() * 5 + b"\xff" + name.encode()
    assert decoded(data, size=100).count(name) == 2


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("ISO-8859-1", "größe"),
        ("ISO-8859-2", "żółć"),
        ("windows-1251", "тест"),
        ("Shift_JIS", "ソート試験"),
        ("GBK", "图 测试排序"),  # the first word is valid UTF-8 too
    ],
)
def test_a_declared_code_page_counts_unless_the_file_is_utf_8(encoding, name):
    text = declaring(encoding, name)
    assert decoded(text.encode(encoding)) == text
    assert decoded(text.encode()) == text


@pytest.mark.parametrize("declared", ["UTF-8", "UTF-16LE", "US-ASCII", "hex", "nonsense"])
def test_a_wrong_declaration_does_no_harm(declared):
    text = declaring(declared, "größe")
    assert decoded(text.encode("cp1252")) == text


@pytest.mark.parametrize("encoding", UNICODE)
def test_a_mark_alone_is_an_empty_file(encoding):
    assert "".join(decode_chunks(["".encode(encoding)])) == ""
