"""Failures that a report shows only in passing, and what only looks like one."""

import json

import pytest

from benchyard.formats.testruns import attempts
from benchyard.model.cases import FAILED, FLAKY, PASSED
from support.cli import benchyard
from support.programs import shared
from support.reading import outcomes, read_cases, real_report
from support.samples import REPORTS


def test_small_inputs_that_were_misread():
    cases = shared("cases")
    labels = map(json.loads, (cases / "expected.jsonl").read_text().splitlines())
    ours = [label for label in labels if label["args"][0] == "tests"]
    assert ours
    for label in ours:
        counts = dict(label["expect"])
        codes = counts.pop("exit")
        arguments = [cases / label["file"] if each == "{}" else each for each in label["args"]]
        line = benchyard(*arguments, code=codes if isinstance(codes, int) else min(codes)).json
        assert {key: line[key] for key in counts} == counts, label["file"]


@pytest.mark.parametrize(
    ("point", "name", "status"),
    [
        ("not ok 1 Board#todo lists cards", "Board#todo lists cards", "failed"),
        ("not ok 1 shows #todo-list", "shows #todo-list", "failed"),
        ("not ok 1 C# todo app", "C# todo app", "failed"),
        ("not ok 1 a \\# TODO", "a # TODO", "failed"),
        ("ok 1 Pager #skipAhead", "Pager #skipAhead", "passed"),
        ("not ok 1 Board#a # TODO: later", "Board#a", "skipped"),
        ("ok 1 a # Skipped: no disk", "a", "skipped"),
        ("ok 1 #skip", "test 1", "skipped"),
    ],
)
def test_a_hash_in_a_tap_name(point, name, status):
    assert outcomes(f"1..1\n{point}\n") == ({name: (status, 1)}, [])


def test_what_bats_adds_is_no_part_of_a_name():
    rows, _ = read_cases(
        "1..4\nok 1 adds # in 12 ms\nnot ok 2 hangs # in 1030 ms # timeout after 1 s\n"
        "ok 3 ends in 5 ms\nnot ok 4 waits # timeout after 1s\n"
    )
    assert [row[1:4] for row in rows] == [
        ("adds", PASSED, 0.012),
        ("hangs", FAILED, 1.03),
        ("ends in 5 ms", PASSED, 0),
        ("waits", FAILED, 0),
    ]
    assert rows[1][5][0] == "timeout after 1 s"


@pytest.mark.parametrize(
    ("end", "status", "problems"), [("ok", "passed", ["error"]), ("failed", "failed", [])]
)
def test_a_failure_that_only_cargo_tells(end, status, problems):
    events = [
        {"type": "suite", "event": "started"},
        {"type": "test", "name": "a", "event": end},
        {"type": "suite", "event": end},
    ]
    text = "\n".join([*map(json.dumps, events), "error: test failed, to rerun pass `--test own`"])
    assert outcomes(text) == ({"a": (status, 1)}, problems)


def test_pytest():
    def read(name):
        return outcomes(real_report(f"pytest-{name}.xml"))

    assert read("interrupted") == ({"test_a": ("passed", 1)}, ["cut-off"])
    assert read("reruns") == ({"test_a": ("flaky", 3), "test_b": ("failed", 3)}, [])
    rows, _ = read_cases(real_report("pytest-repeats.xml"))
    assert [(row[2], row[4]) for row in rows] == [(PASSED, 1), (FAILED, 1), (PASSED, 1)]
    [(_, _, status, _, tries, (message, text, _, _))], _ = read_cases(
        real_report("pytest-teardown.xml")
    )
    assert (status, tries, message) == (FAILED, 2, "assert 0")
    assert "failed on teardown" in text


PASSES = '<testcase name="a"/>'
FAILS = '<testcase name="b"><failure/></testcase>'
XUNIT_PASSES = '<test name="a" result="Pass"/>'


@pytest.mark.parametrize(
    "text",
    [
        f'<testsuite errors="1">{PASSES}</testsuite>',
        f'<testsuites failures="1"><testsuite>{PASSES}</testsuite></testsuites>',
        f'<testsuites failures="1"><testsuite failures="1">{PASSES}</testsuite></testsuites>',
        f'<testsuite tests="2" failures="2">{PASSES}{FAILS}</testsuite>',
        '<testsuites errors="1"/>',
        '<TestRun><ResultSummary outcome="Completed"><Counters timeout="1"/></ResultSummary>'
        '<UnitTestResult testName="a" outcome="Passed"/></TestRun>',
        '<test-run failed="1"><test-case name="a" result="Passed"/></test-run>',
        '<test-results invalid="1"><test-case name="a" result="Success"/></test-results>',
        f'<assemblies><assembly total="2" failed="1">{XUNIT_PASSES}</assembly></assemblies>',
        "<TestRun><FailedTests/><FailuresTotal>1</FailuresTotal></TestRun>",
        "ok 1\n1..1\n# fail  1\n",
        '{"results": {"summary": {"failed": 1}, "tests": [{"status": "passed"}]}}',
        '{"failures": 1, "testsuites": [{"testsuite": [{"name": "a"}]}]}',
        '{"numFailedTests": 1, "testResults": []}',
        '{"suites": [], "stats": {"unexpected": 1}}',
        '{"type": "suite", "event": "started"}\n{"type": "suite", "event": "failed"}',
    ],
    ids=range(16),
)
def test_a_failure_that_only_a_total_counts(text):
    _, [problem] = read_cases(text)
    assert (problem.kind, "counts" in problem.message) == ("error", True)


@pytest.mark.parametrize(
    ("header", "inside", "outcome"),
    [
        ('tests="3" failures="2"', "<flakyFailure/><flakyFailure/>", ("flaky", 3)),
        ('tests="2" failures="2"', "<failure/><rerunFailure/>", ("failed", 2)),
        ('tests="1" failures="1"', "<failure/><flakyFailure/>", ("failed", 1)),
        ('tests="1" failures="2"', "<failure/><failure/>", ("failed", 1)),
        ('tests="1" failures="3"', "<failure/>", ("failed", 1)),
        ('tests="1" failures="1" errors="1"', "<error/>", ("failed", 1)),
    ],
)
def test_totals_of_tries_and_of_assertions(header, inside, outcome):
    suite = f'<testsuite {header}><testcase name="a">{inside}</testcase></testsuite>'
    assert outcomes(f"<testsuites {header}>{suite}</testsuites>") == ({"a": outcome}, [])


def test_a_trx_may_begin_with_its_summary():
    summary = '<ResultSummary outcome="Failed"><Counters failed="1"/></ResultSummary>'
    text = REPORTS["trx"].replace("<Results>", f"{summary}<Results>")
    assert read_cases(text) == read_cases(REPORTS["trx"])


def go_run(*ends):
    """One run of a package, from pairs of a test and how it ended."""
    events = [{"Action": "start"}]
    for test, end in ends:
        events += [{"Action": each, "Test": test, "Output": end} for each in ("run", "output", end)]
    events.append({"Action": "fail" if any(end == "fail" for _, end in ends) else "pass"})
    return "".join(json.dumps({"Package": "p", **event}) + "\n" for event in events)


def test_go_repeats_and_retries():
    assert outcomes(real_report("go-count.jsonl")) == (
        {"TestOnce": ("failed", 1), "TestOk": ("passed", 3)},
        [],
    )
    first = go_run(("A", "fail"), ("A", "pass"), ("A", "fail"), ("B", "fail"), ("C", "fail"))
    text = first + go_run(("A", "pass")) + go_run(("B", "pass")) + go_run(("C", "fail"))
    assert outcomes(text) == ({"A": ("flaky", 3), "B": ("flaky", 2), "C": ("failed", 2)}, [])
    assert [detail[0] for *_, detail in read_cases(text)[0]] == ["fail"] * 3
    assert outcomes(go_run(("A", "pass")) + go_run(("A", "fail"))) == ({"A": ("failed", 1)}, [])


def test_a_retry_finds_its_failure_however_far_back(monkeypatch):
    monkeypatch.setattr(attempts, "_MOST_HELD", 10)
    many = [(f"T{number}", "pass") for number in range(100)]
    found, _ = outcomes(go_run(("A", "fail"), *many) + go_run(("A", "pass")))
    assert (len(found), found["A"]) == (101, ("flaky", 2))


def test_only_the_go_benchmark_that_crashed_has_failed():
    rows, problems = read_cases(real_report("go-bench.jsonl"))
    assert ([name for _, name, *_ in rows], problems) == (["BenchmarkZ", "BenchmarkZ/boom"], ())
    assert rows[1][5][0] == "panic: boom"


def test_every_case_has_its_file_and_line():
    rows, _ = read_cases(
        '<testsuites><testsuite filepath="s.js" line="9"><testcase name="a" file="a.py" line="3"/>'
        f'<testsuite><testcase name="c"/></testsuite>{FAILS}</testsuite>'
        f"<testsuite>{PASSES}</testsuite></testsuites>"
    )
    assert [detail for *_, detail in rows] == [
        ("", "", "a.py", 3),
        ("", "", "s.js", 0),
        ("", "", "s.js", 0),
        None,
    ]


def test_a_flaky_case_keeps_its_failure():
    passed = ("", "a", PASSED, 1.0, 1, ("", "", "a.py", 3))
    failed = ("", "a", FAILED, 2.0, 1, ("boom", "", "a.py", 3))
    merged = attempts.merge_attempts([passed, failed, passed, passed], "attempts")
    assert merged == [("", "a", FLAKY, 1.0, 2, ("boom", "", "a.py", 3))]
    tries = [{"status": "failed", "message": "boom"}]
    test = {"status": "passed", "retries": 1, "retryAttempts": tries}
    rows, _ = read_cases(json.dumps({"results": {"tests": [test]}}))
    assert rows == [("", "", FLAKY, 0.0, 2, ("boom", "", "", 0))]
