"""Test reports in formats that have no reader. They are named, so that no failure is passed over.

Their tests are listed only well enough to tell whether another report has the same ones.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from benchyard.formats.testruns.source import Stream
from benchyard.formats.testruns.unread import in_json, in_xml
from benchyard.formats.testruns.unread.listing import Listed, Listing
from benchyard.formats.testruns.xml_stream import root_in

_ANY_TOOL = "have its tool write JUnit XML"
_BENCHMARKS = re.compile(r'<BenchmarkResults?\s|"metrics"\s*:\s*\{\s*"')
_NO_TESTS = re.compile(r'<testng-results\b[^>]*\stotal="0"')


@dataclass(frozen=True)
class Unread:
    """A report that was not read."""

    name: str
    remedy: str
    listing: Listing
    has_tries_apart: bool = False
    """Each try of a test is written as a test of its own."""

    @property
    def message(self) -> str:
        return f"it is {self.name}, which benchyard does not read; {self.remedy}"


class _Known(NamedTuple):
    name: str
    signs: tuple[str, ...]
    """Patterns that are all found in the start of such a file."""
    remedy: str
    tests_in: Callable[[list[Any]], Iterable[Listed]] = in_json.any_tests
    """For JSON, what lists the tests in a file's documents."""

    def fits(self, start: str) -> bool:
        return all(re.search(sign, start) for sign in self.signs)


def _keys(*names: str) -> tuple[str, ...]:
    return tuple(rf'"(?:{name})"\s*:' for name in names)


_ALLURE = "Allure's JSON"
_XML = (
    _Known("TestNG's XML", (r"<testng-results\b",), "give the TEST-*.xml files of the same run"),
    _Known(
        "Robot Framework's XML",
        (r"<robot\b", r"""generator=["']R[oe]bot|<suite\b"""),
        "run robot with --xunit FILE",
    ),
    _Known(
        "Boost.Test's XML",
        (r"<TestLog>|<TestResult>\s*<Test(Suite|Case)\b",),
        "run the tests with --logger=JUNIT,all,FILE",
    ),
    _Known("Catch2's XML", (r"<(Catch2TestRun|Catch)[\s>]",), "run it with --reporter junit"),
    _Known("doctest's XML", (r"<doctest[\s>]",), "run it with --reporters=junit"),
    _Known("QTest's XML", (r"<TestFunction\s",), "run it with -o FILE,junitxml"),
    _Known("CTest's Test.xml", (r"<Site\b", r"<Testing>"), "run ctest with --output-junit FILE"),
    _Known(
        "Open Test Reporting XML",
        (r"schemas\.opentest4j\.org/reporting",),
        "give the TEST-*.xml files of the same run",
    ),
    _Known("CUnit's XML", (r"<CUNIT_TEST_RUN_REPORT>",), _ANY_TOOL),
    _Known("MbUnit's XML", (r"<report-result\b",), _ANY_TOOL),
    _Known("Allure's XML", (r"urn:model\.allure",), _ANY_TOOL),
)
_JSON = (
    _Known(
        "mocha's or mochawesome's JSON",
        (r'"fullTitle"\s*:|"stats"\s*:\s*\{[^{}]*"passes"\s*:',),
        "run mocha with --reporter xunit",
        in_json.mocha,
    ),
    _Known(
        "Cucumber's JSON",
        _keys("elements", "keyword", "steps", "result|status"),
        "add Cucumber's junit formatter",
        in_json.cucumber,
    ),
    _Known(
        "Cucumber's messages",
        _keys("gherkinDocument|pickle|testStepFinished"),
        "add Cucumber's junit formatter",
        in_json.cucumber_messages,
    ),
    _Known(
        "RSpec's JSON",
        _keys("examples", "full_description|summary_line"),
        "run rspec with --format RspecJunitFormatter",
        in_json.rspec,
    ),
    _Known(
        "pytest-reportlog's JSON",
        _keys(r"\$report_type"),
        "run pytest with --junitxml FILE",
        in_json.pytest,
    ),
    _Known(
        "pytest-json-report's JSON",
        _keys("exitcode|nodeid", "summary", "root|outcome"),
        "run pytest with --junitxml FILE",
        in_json.pytest,
    ),
    _Known(
        "Dart's JSON",
        (r'"runnerVersion"\s*:|"type"\s*:\s*"test(Start|Done)"',),
        "convert it with tojunit, from the package junitreport",
        in_json.dart,
    ),
    _Known(
        "a blob report of Playwright's",
        (r'"method"\s*:\s*"onBlobReportMetadata"',),
        "run playwright merge-reports --reporter json",
        in_json.playwright_blob,
    ),
    _Known(
        "Ginkgo's JSON",
        _keys("SuiteSucceeded", "SuitePath"),
        "run ginkgo with --junit-report FILE",
        in_json.ginkgo,
    ),
    _Known(
        "Karma's JSON",
        _keys("browsers", "lastResult"),
        "add karma-junit-reporter",
        in_json.karma,
    ),
    _Known(
        "TestCafe's JSON",
        _keys("userAgents", "fixtures"),
        "run testcafe with --reporter xunit",
        in_json.testcafe,
    ),
    _Known(
        "a list of Go's or Rust's test events that are not one to a line",
        (
            r'"Action"\s*:\s*"(run|pass|fail)"|"type"\s*:\s*"suite"',
            r'"Package"\s*:|"test_count"\s*:',
        ),
        "give the file as the runner wrote it",
    ),
    _Known(
        _ALLURE,
        _keys("uuid", "status", "historyId|testCaseId|fullName|labels"),
        _ANY_TOOL,
        in_json.allure,
    ),
    _Known(
        "lit's JSON",
        (*_keys("tests"), r'"code"\s*:\s*"(X?PASS|X?FAIL|UNSUPPORTED|UNRESOLVED|TIMEOUT)"'),
        "run lit with --xunit-xml-output FILE",
        in_json.lit,
    ),
)
# These list tests with their outcomes too: PHPUnit's coverage, Stryker's mutants, and the rows
# of our own store, which may lie in the folder.
_NO_REPORT = re.compile(r'<phpunit\b|"mutants"\s*:|"benchyard"\s*:\s*\d|"ref_kind"\s*:')


def unread_in(start: str, stream: Stream) -> Unread | None:
    """Says what a file is that no reader takes, if it has the look of test results."""
    if _NO_REPORT.search(start):
        return None
    is_xml = start.lstrip().startswith("<") or "\n<?xml " in start  # perhaps after a log
    unread = _xml(start, stream) if is_xml else _json(start, stream)
    if not unread or _NO_TESTS.search(start):
        return None
    # Catch2, QTest and lit write their benchmarks' results in these formats.
    listing = unread.listing
    if _BENCHMARKS.search(start) and listing.passed and not listing.failed:
        return None
    return unread


def unknown_dialect(root: str, stream: Stream) -> Unread:
    """A file whose root is that of a format with a reader, and whose content is not."""
    return _unknown_xml(root, in_xml.survey(stream).listing)


def _unknown_xml(root: str, listing: Listing) -> Unread:
    return Unread(f"a test report in an unknown XML dialect (<{root}>)", _ANY_TOOL, listing)


def _xml(start: str, stream: Stream) -> Unread | None:
    if known := next((each for each in _XML if each.fits(start)), None):
        return Unread(known.name, known.remedy, in_xml.survey(stream).listing)
    root = root_in(start, frozenset())
    if not root or not in_xml.MAY_HAVE_TESTS.search(start):
        return None
    survey = in_xml.survey(stream)
    return _unknown_xml(root.name, survey.listing) if survey.has_outcome else None


def _json(start: str, stream: Stream) -> Unread | None:
    if known := next((each for each in _JSON if each.fits(start)), None):
        listing = in_json.listing_of(stream, known.tests_in)
        return Unread(known.name, known.remedy, listing, has_tries_apart=known.name == _ALLURE)
    if not in_json.MAY_HAVE_TESTS.search(start):
        return None
    listing = in_json.listing_of(stream, in_json.any_tests)
    if not (listing.passed or listing.failed):
        return None
    return Unread("a test report in an unknown JSON format", _ANY_TOOL, listing)
