"""What looks like a test report is read or named, and a folder's other files are passed over."""

import json
from pathlib import Path

import pytest

from support.cli import benchyard
from support.reading import read_cases, real_report

PASSING = '<testsuite><testcase classname="Cart" name="adds"/></testsuite>'


def problems_with(files, *, code):
    """The problems of a folder that holds a report which passed, and these files."""
    Path("out").mkdir(exist_ok=True)
    for name, text in {"junit.xml": PASSING, **files}.items():
        Path("out", name).write_text(text if isinstance(text, str) else json.dumps(text))
    return benchyard("tests", "out", "--json", "--allow-empty", code=code).json["problems"]


# In each, the test `adds` has the outcome that goes in place of `@`: a pass, then a failure.
UNREAD = {
    "Boost.Test": ('<TestLog><TestCase name="adds">@</TestCase></TestLog>', "", "<Error/>"),
    "Catch2": (
        '<Catch2TestRun><TestCase name="adds"><OverallResult success="@"/></TestCase>'
        "</Catch2TestRun>",
        "true",
        "false",
    ),
    "doctest": (
        '<doctest><TestCase name="adds"><OverallResultsAsserts test_case_success="@"/></TestCase>'
        "</doctest>",
        "true",
        "false",
    ),
    "QTest": (
        '<TestCase name="Cart"><TestFunction name="adds"><Incident type="@"/></TestFunction>'
        "</TestCase>",
        "pass",
        "fail",
    ),
    "Open Test Reporting": (
        '<e:events xmlns:e="https://schemas.opentest4j.org/reporting/events/0.1.0">'
        '<e:started id="1" name="JUnit Jupiter"/><e:started id="2" name="adds()" parentId="1"/>'
        '<e:finished id="2"><result status="@"/></e:finished><e:finished id="1"/></e:events>',
        "SUCCESSFUL",
        "FAILED",
    ),
    "unknown XML dialect (<run>)": ('<run><test name="adds" status="@"/></run>', "pass", "fail"),
    "unknown XML dialect (<TestRun>)": (
        "<TestRun><Test><Name>adds</Name><Status>@</Status></Test></TestRun>",
        "OK",
        "Failed",
    ),
    "unknown XML dialect (<testsuite>)": (
        '<testsuite><test name="adds" result="@"/></testsuite>',
        "success",
        "failure",
    ),
    "unknown XML dialect (<test-results>)": (
        '<test-results><test name="adds" status="@"/></test-results>',
        "passed",
        "failed",
    ),
    "Cucumber": (
        '[{"keyword": "Feature", "elements": [{"name": "adds", "steps": [{"result": '
        '{"status": "@"}}]}]}]',
        "passed",
        "failed",
    ),
    "RSpec": (
        '{"examples": [{"full_description": "Cart adds", "status": "@"}]}',
        "passed",
        "failed",
    ),
    "pytest-json-report": (
        '{"exitcode": 0, "summary": {}, "tests": [{"nodeid": "t.py::Cart::adds", "outcome": "@"}]}',
        "passed",
        "failed",
    ),
    "pytest-reportlog": (
        '{"$report_type": "SessionStart"}\n{"nodeid": "t.py::adds", "outcome": "@"}',
        "passed",
        "failed",
    ),
    "Dart": (
        '{"test": {"id": 1, "name": "Cart adds"}, "type": "testStart"}\n'
        '{"testID": 1, "result": "@", "type": "testDone"}',
        "success",
        "error",
    ),
    "Allure": (
        '{"uuid": "1", "historyId": "2", "name": "adds", "status": "@"}',
        "passed",
        "broken",
    ),
    "unknown JSON": ('{"tests": [{"name": "adds", "outcome": "@"}]}', "PASS", "FAIL"),
}


@pytest.mark.parametrize("name", UNREAD)
def test_an_unread_report_is_named_unless_it_is_a_twin(name):
    text, passed, failed = UNREAD[name]
    file = "other.xml" if text.startswith("<") else "other.json"
    assert problems_with({file: text.replace("@", passed)}, code=0) == []
    for other in (text.replace("@", failed), text.replace("@", passed).replace("adds", "sums")):
        [problem] = problems_with({file: other}, code=1)
        assert name in problem


@pytest.mark.parametrize("file", ["ctest.xml", "lit.json", "mocha.json", "robot.xml", "testng.xml"])
def test_real_twins(file):
    tool = Path(file).stem
    text = real_report(f"twins/{file}")
    [problem] = problems_with({file: text, "junit.xml": PASSING.replace("adds", "b")}, code=1)
    assert f"it is {tool}" in problem.lower()
    twin = {"junit.xml": real_report(f"twins/{tool}-junit.xml")}
    code = int(tool == "testng")  # it writes a retried test's failure as a case
    assert problems_with(twin, code=code) == []
    assert len(problems_with({file: text[: len(text) * 9 // 10]}, code=1)) == 1


def test_allures_files_make_one_problem_and_its_retries_none():
    def result(name, status):
        return {"uuid": "1", "fullName": name, "name": name, "status": status}

    retried = {"1.json": result("adds", "failed"), "2.json": result("adds", "passed")}
    assert problems_with(retried, code=0) == []
    [problem] = problems_with({f"{n}.json": result(f"t{n}", "passed") for n in range(3)}, code=1)
    assert "and 2 more" in problem


def test_events_that_were_made_into_a_list():
    for file in ("nextest.jsonl", "go-count.jsonl"):
        events = [json.loads(line) for line in real_report(file).splitlines()]
        [problem] = problems_with({"events.json": events}, code=1)
        assert "not one to a line" in problem


def test_an_unread_report_after_a_log():
    [problem] = problems_with({"run.out": "Running\n" + real_report("twins/robot.xml")}, code=1)
    assert "Robot Framework" in problem


def test_our_own_store_in_the_folder_is_passed_over():
    Path("old.xml").write_text(PASSING.replace("adds", "sums"))
    commit = ("--commit", "a" * 40, "--commit-time", "2026-01-01")
    benchyard("tests", "old.xml", "--store", "out/store", *commit)
    assert list(Path("out/store").rglob("*.jsonl.gz"))
    assert problems_with({}, code=0) == []


def test_other_files_are_passed_over():
    files = {
        "package.json": {"name": "shop", "scripts": {"test": "jest"}, "config": {"a": 1}},
        "last-run.json": {"status": "failed", "failedTests": ["1"]},
        "coverage.json": {"files": {"test_a.py": {"summary": {"covered_lines": 1}}}},
        "lint.json": {"runs": [{"results": [{"ruleId": "a", "kind": "fail", "level": "error"}]}]},
        "jobs.json": {"jobs": [{"name": "test", "status": "failed"}]},
        "bench.json": {"results": [{"command": "make test", "times": [1], "exit_codes": [0]}]},
        "lit.json": {"tests": [{"name": "s :: a", "code": "PASS", "metrics": {"exec_time": 2}}]},
        "ours.json": {"cases": 1, "tests": 1, "passed": 0, "failed": 1, "problems": []},
        "pom.xml": "<project><build><testResources/></build></project>",
        "testng.xml": '<suite name="all"><test name="a"><classes/></test></suite>',
        "failsafe-summary.xml": '<failsafe-summary result="255"><errors>1</errors>'
        "</failsafe-summary>",
        "checkstyle.xml": '<checkstyle><file name="ATest.java"><error/></file></checkstyle>',
        "index.xml": '<phpunit><tests><test name="b" status="success"/></tests></phpunit>',
        "arm.xml": '<robot name="arm"><link name="base"/></robot>',
        "Build.xml": "<Site><Build><Error/></Build></Site>",
    }
    assert problems_with(files, code=0) == []


@pytest.mark.parametrize(
    "text", ["<TestRun><Check ok='no'/></TestRun>", "<testsuites><check ok='no'/></testsuites>"]
)
def test_an_unknown_dialect_is_no_empty_report(text):
    _, [problem] = read_cases(text)
    assert (problem.kind, "unknown XML dialect" in problem.message) == ("unreadable", True)
