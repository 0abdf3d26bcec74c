"""The readers, on inputs that are too large or too many for the quick tests."""

import json
from pathlib import Path

import pytest

from benchyard.model.cases import FAILED, PASSED
from support.cli import benchyard
from support.programs import shared
from support.reading import read_cases, survives
from support.samples import PRINTED, TEXTS

PLAIN = '<testcase classname="C" name="{}" time="0.5" />'


def test_public_reports():
    corpus = shared("corpus/tests")
    for label in map(json.loads, (corpus / "expected.jsonl").read_text().splitlines()):
        is_faulty = "error" in label or "outside any" in label.get("note", "") or not label["cases"]
        is_none = label["file"].endswith(("not-junit.xml", "zero-bytes.xml"))
        code = 2 if is_none else int(bool(is_faulty or label["failed"]))
        line = benchyard("tests", corpus / label["file"], "--json", code=code).json
        if "two failed entries" in label.get("note", ""):  # they are one test
            label["failed"] -= 1
        keys = ("cases", "failed", "skipped", "flaky")
        assert [line[key] for key in keys] == [label.get(key, 0) for key in keys], label["file"]
        assert bool(line["problems"]) == is_faulty, label["file"]


@pytest.mark.parametrize("declared", ["UTF-8", "UTF-16", "nonsense"])
def test_every_case_is_read_after_40_mb_of_output(declared):
    start = f'<?xml version="1.0" encoding="{declared}"?><testsuite><testcase name="a"><failure>'
    rest = b'</failure></testcase><testcase name="b"/></testsuite>'
    rows, problems = read_cases(start.encode() + b"line\n" * 8_000_000 + rest)
    assert ([row[1:3] for row in rows], problems) == ([("a", FAILED), ("b", PASSED)], ())
    assert len(rows[0][5][1]) < 5000


def test_many_large_reports_are_read_in_parallel():
    for number in range(3):
        cases = "".join(PLAIN.format(f"test_{'x' * 300}_{n}") for n in range(12_000))
        Path(f"{number}.xml").write_text(f"<testsuite>{cases}</testsuite>")
    assert benchyard("tests", ".", "--json").json["passed"] == 36_000


@pytest.mark.parametrize(
    "piece", [" ", "1", "1 ", "1,", "\t", "a ", "1 ns ", " x 1", "[", '"', "(", "\n"]
)
def test_long_runs_of_one_thing_end(piece):
    """With a pattern that backtracks without bound, this would never return."""
    starts = ("", "BenchmarkA 1 ", "test a", "time: [", "SUCCESS: a", "name,", "FAILED: ", "Unit ")
    for size in (1900, 30_000):
        junk = "".join(f"{start}{piece * (size // len(piece))}!\n" for start in starts)
        survives(("".join(TEXTS[name] for name in PRINTED) + junk).encode())
        survives(junk.encode())
