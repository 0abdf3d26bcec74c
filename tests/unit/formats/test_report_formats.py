"""Reading test reports."""

import gzip
from html import unescape
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchyard.model.cases import FAILED, PASSED, SKIPPED
from support.cli import benchyard
from support.reading import read_cases, report_survives
from support.samples import REPORTS
from support.workflow_run import junit, zipped


def counted(text, *flags, code=1):
    Path("report").write_text(text)
    line = benchyard("tests", "report", "--json", *flags, code=code).json
    return tuple(line[key] for key in ("cases", "tests", "passed", "failed", "flaky"))


EACH = pytest.mark.parametrize("name", REPORTS)


@EACH
def test_each_format_and_its_ordinary_variants(name):
    text = REPORTS[name]
    rows, problems = read_cases(text)
    group = "" if name == "tap" else "C"
    expected = [(group, "é", PASSED), (group, "b", FAILED), (group, "c", SKIPPED)]
    assert [row[:3] for row in rows] == (expected[:2] if name == "cppunit" else expected)
    assert (rows[0][3], rows[1][5][0], problems) == (1.5, "boom", ())
    for variant in (
        text.encode("utf-8-sig"),
        text.replace("\n", "\r\n").encode("utf-16"),
        text.encode("cp1252"),
        gzip.compress(text.encode()),
        f"Running the tests\n\n{text}\nDone & dusted\n",
    ):
        assert read_cases(variant) == (rows, ()), variant


@EACH
def test_a_report_cut_anywhere_is_never_green(name):
    whole = REPORTS[name].rstrip()
    for end in range(len(whole)):
        rows, problems = read_cases(whole[:end])
        assert problems or not rows, whole[:end]


def test_pytests_hidden_attempts():
    def entries(*bodies):
        cases = "".join(f'<testcase classname="C" name="t">{body}</testcase>' for body in bodies)
        return f'<testsuite name="pytest">{cases}</testsuite>'

    assert counted(entries("", "", "<failure/>")) == (3, 1, 0, 1, 0)
    assert counted(entries("", "", "<failure/>").replace("pytest", "renamed")) == (3, 1, 0, 1, 0)
    assert counted(entries("", ""), code=0) == (2, 1, 0, 0, 1)


def test_attempts_far_into_a_large_report():
    case = '<testcase classname="C" name="t{}" time="0.1" />'
    cases = "".join(case.format(n) for n in range(5))
    cases += "".join(case.format(n) + case.format(n - 5) for n in range(5, 30_000))
    assert counted(f'<testsuite name="pytest">{cases}</testsuite>', code=0) == (
        59_995,
        30_000,
        5,
        0,
        29_995,
    )


def test_different_tests_that_share_a_name_stay_apart():
    text = junit(a="pass", b="boom", c="pass").replace('"b"', '"a"').replace('"c"', '"a"')
    assert counted(text) == (3, 3, 2, 1, 0)
    assert counted(text, "--merge-repeats", code=0) == (3, 1, 0, 0, 1)
    Path("linux.xml").write_text(junit(a="boom"))
    Path("macos.xml").write_text(junit(a="pass"))
    assert benchyard("tests", "*.xml", "--json", code=1).json["failed"] == 1


@pytest.mark.parametrize(
    ("time", "seconds"), [("1,5", 1.5), ("1,234.5", 1234.5), ("-3", 0), ("nan", 0), ("", 0)]
)
def test_times(time, seconds):
    rows, _ = read_cases(f'<testsuite><testcase name="a" time="{time}"/></testsuite>')
    assert rows == [("", "a", PASSED, seconds, 1, None)]


@pytest.mark.parametrize(
    "output",
    [
        b"\x1b[31m\x00\x08",
        b"&#27;&#x0;&#xD800;",
        b"a & b &nbsp;",
        b"\xff\xfe\xef\xbf\xbf",
        b"]]>",
    ],
    ids=["bytes", "references", "ampersands", "not utf-8", "end of cdata"],
)
@pytest.mark.parametrize("declared", ["UTF-8", "UTF-16", "nonsense"])
def test_every_case_is_read_whatever_a_test_printed(output, declared):
    start = f'<?xml version="1.0" encoding="{declared}"?><testsuite><testcase name="a"><failure>'
    rest = b'</failure></testcase><testcase name="b"/></testsuite>'
    rows, problems = read_cases(start.encode() + output + rest)
    assert ([row[1:3] for row in rows], problems) == ([("a", FAILED), ("b", PASSED)], ())
    assert len(rows[0][5][1]) < 5000


PLAIN = '<testcase classname="C" name="{}" time="0.5" />'


def test_broken_xml_is_reported_at_its_line():
    cases = "\n".join(map(PLAIN.format, "abc"))
    _, [problem] = read_cases(f"<testsuite>\n{cases}\n</oops>")
    assert "line 5" in problem.message


def test_a_case_in_a_comment_or_in_output_does_not_count():
    hidden = f"<!-- {PLAIN.format('x')} --><system-out><![CDATA[{PLAIN.format('y')}]]></system-out>"
    for names in (["a", "&lt;&amp;lt;"], ["a", "&#233;"]):
        text = f"<testsuite>{hidden.join(map(PLAIN.format, names))}</testsuite>"
        rows, problems = read_cases(text)
        assert ([name for _, name, *_ in rows], problems) == (list(map(unescape, names)), ())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><testsuite/>', "DTD entities"),
        ("<testsuite>" * 300, "200 deep"),
        (
            junit(a="pass").replace("</testsuite>", "<error>no class</error></testsuite>"),
            "outside any case: no class",
        ),
        ("<testsuites/>", "allow-empty"),
    ],
    ids=range(4),
)
def test_what_is_never_green(text, said):
    Path("report.xml").write_text(text)
    assert said in benchyard("tests", "report.xml", code=2 if "DTD" in said else 1).err


def test_folders_zips_and_zips_in_zips():
    Path("out/deep").mkdir(parents=True)
    Path("out/deep/a.xml").write_text(junit(a="pass") + junit(b="pass"))
    Path("out/coverage.xml").write_text("<coverage/>")
    Path("out/r.zip").write_bytes(
        zipped({"c.xml": junit(c="skip"), "in.zip": zipped({"d.tap": "1..1\nok 1"})})
    )
    line = benchyard("tests", "out", "--json").json
    assert (line["files"], line["passed"], line["skipped"]) == (3, 3, 1)
    assert "max-archive-size" in benchyard("tests", "out", "--max-archive-size", "50", code=1).err
    assert (
        "max-report-size" in benchyard("tests", "out/deep", "--max-report-size", "50", code=2).err
    )
    assert "no such file" in benchyard("tests", "out", "absent", code=1).err


@given(st.sampled_from([b"", b"<testsuite>", b"\x1f\x8b", b"\xff\xfe", b"1..1\n"]), st.binary())
def test_no_bytes_make_a_reader_fail(start, data):
    report_survives(start + data)


def test_a_ctest_test_that_could_not_start_has_failed():
    causes = ("Unable to find executable", "Fixture dependency failed", "SKIP_RETURN_CODE=77")
    cases = "".join(
        f'<testcase name="t{n}" classname="t{n}" status="notrun">'
        f'<skipped message="{cause}"/></testcase>'
        for n, cause in enumerate(causes)
    )
    disabled = '<testcase name="off" classname="off" status="disabled"/>'
    rows, _ = read_cases(f"<testsuite>{cases}{disabled}</testsuite>")
    assert [row[2] for row in rows] == [FAILED, FAILED, SKIPPED, SKIPPED]
