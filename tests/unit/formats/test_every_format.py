"""What must hold for each format."""

import codecs
import gzip
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchyard import formats
from benchyard.errors import InputError
from support import ROOT
from support.cli import read
from support.reading import survives
from support.samples import PRINTED, SAMPLES, TEXTS

EACH = pytest.mark.parametrize("name", formats.NAMES)


@EACH
def test_it_is_recognised_read_and_documented(name):
    lines = read(TEXTS[name]).lines
    found = {x["name"]: (x["value"], x["unit"], x["better"]) for x in reversed(lines)}
    expected = {
        k: v if isinstance(v, tuple) else (v, "s", "lower") for k, v in SAMPLES[name][1].items()
    }
    assert found == {k: (pytest.approx(v[0], rel=1e-9, abs=0), *v[1:]) for k, v in expected.items()}
    assert read(TEXTS[name], "--format", name).lines == lines
    assert f"| `{name}` |" in (ROOT / "docs" / "formats.md").read_text()


def each_line(form):
    return lambda text: "".join(form.format(line) for line in text.splitlines())


VARIANTS = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "cp1252": lambda text: text.encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "colours": each_line("\x1b[1;32m{}\x1b[0m\n"),
    "trimmed": lambda text: re.sub(r" +$", "", text, flags=re.MULTILINE).strip(),
    "log": lambda text: f'[ 50%] Built\n{{"level": "info"}}\n{{"oops\n{text}\n',
    "github": each_line("2026-01-02T03:04:05.0000000Z {}\r\n"),
    "gh run view": each_line("bench\tRun benchmarks\t2026-01-02T03:04:05.0000000Z {}\n"),
    "jenkins": each_line("[2026-01-02T03:04:05.123Z] {}\n"),
    "clock": each_line("03:04:05 {}\n"),
}


@EACH
def test_ordinary_variants_read_alike(name):
    clean = formats.read(TEXTS[name].encode(), "file")
    for title, vary in VARIANTS.items():
        varied = vary(TEXTS[name])
        assert (
            formats.read(varied if isinstance(varied, bytes) else varied.encode(), "file") == clean
        ), title


@pytest.mark.parametrize("name", PRINTED)
@pytest.mark.parametrize("noise", ["   Compiling serde v1.0.1", "[ 50%] Linking CXX", "[{a 1}]"])
def test_build_output_between_any_two_lines(name, noise):
    clean, lines = formats.read(TEXTS[name].encode(), "file"), TEXTS[name].split("\n")
    # Catch2 prints its heading in one piece.
    for index in range(5 if name == "catch2" else 0, len(lines)):
        text = "\n".join((*lines[:index], noise, *lines[index:]))
        assert formats.read(text.encode(), "file") == clean, text


@EACH
def test_a_cut_never_gives_a_number_that_the_whole_lacks(name):
    whole = formats.read(TEXTS[name].encode(), "file").measurements
    known = {(m.metric, m.unit, sample) for m in whole for sample in (m.value, *m.samples)}
    for end in range(len(TEXTS[name])):
        try:
            found = formats.read(TEXTS[name][:end].encode(), "file")
        except InputError:
            continue
        if name != "csv":  # a table has no end that could be missed
            assert {(m.metric, m.unit, x) for m in found.measurements for x in m.samples} <= known


@given(st.binary() | st.text('[]{}":,\\\n 1ename').map(str.encode))
def test_any_bytes(data):
    survives(data)
