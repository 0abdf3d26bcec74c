"""TRX, NUnit 2 and 3, and xUnit.net."""

import re
from dataclasses import dataclass, field

from benchyard.formats.testruns.fields import Tail, count_in, detail, place, seconds_in
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.formats.testruns.xml_stream import (
    Depth,
    Root,
    XmlReader,
    new_parser,
    parse,
    without_prefix,
)
from benchyard.model.cases import FAILED, PASSED, SKIPPED

_TRX_ROOT = "TestRun"
ROOTS = (_TRX_ROOT, "test-run", "test-results", "test-suite", "assemblies", "assembly")

_PASSED = ("passed", "pass", "success", "warning", "passedbutrunaborted", "completed")
_SKIPPED = (
    "skipped",
    "skip",
    "ignored",
    "inconclusive",
    "notexecuted",
    "notrun",
    "explicit",
    "pending",
)
_CASES = ("UnitTestResult", "WebTestResult", "TestResultAggregation", "test-case", "test")
_SUITES = (
    *("test-run", "test-results", "test-suite"),
    *("assembly", "collection", "error"),
    *("ResultSummary", "Counters"),
)
_ABOUT_THE_RUN = ("ResultSummary", "Counters")
_FAILED_TOTALS = ("failed", "failures", "errors", "invalid", "error", "timeout", "aborted")
_TRX_SIGN = re.compile(r"/TeamTest/|<(\w+:)?(UnitTestResult|ResultSummary|TestDefinitions)\b")
_FIRST_CASE = re.compile(r"<(?:\w+:)?(?:test-case|test)(?=[\s/>])([^<]*)<")
_OUTCOME = re.compile(r"\s(result|outcome|success|executed)\s*=")
_MESSAGES = ("Message", "message", "reason", "Text")
_TRACES = ("StackTrace", "stack-trace")

Fields = dict[str, str]


@dataclass
class _Open:
    """A case or a suite whose end has not come yet."""

    tag: str
    fields: Fields
    failures_before: int
    message: Tail = field(default_factory=Tail)
    trace: Tail = field(default_factory=Tail)


def is_known_dialect(root: Root, start: str) -> bool:
    """Whether a file with one of `ROOTS` is of these formats. Other tools use the same names."""
    if root.name == _TRX_ROOT:
        return bool(_TRX_SIGN.search(start))
    case = _FIRST_CASE.search(start, root.offset)
    return not case or bool(_OUTCOME.search(case[1]))


def read(stream: Stream, root: Root, sink: Sink, *, mend: bool) -> None:
    classes = _classes_in(stream, root.offset, mend=mend) if root.name == _TRX_ROOT else {}
    _Reader(sink, classes).read(stream, root.offset, mend=mend)


def _status(fields: Fields) -> int:
    """An element's status. An outcome that is not known here is a failure."""
    word = (fields.get("outcome") or fields.get("result") or "").lower()
    if word in _PASSED:
        return PASSED
    if word in _SKIPPED:
        return SKIPPED
    if word or "outcome" in fields:
        return FAILED
    # Early NUnit 2 has no such word, and TRX leaves it out for an error.
    if fields.get("executed", "").lower() == "false":
        return SKIPPED
    return PASSED if fields.get("success", "").lower() == "true" else FAILED


def _classes_in(stream: Stream, offset: int, *, mend: bool) -> dict[str, str]:
    """Each test's class, by its id. It takes a pass of its own, as TRX has them last."""
    parser = new_parser()
    classes: dict[str, str] = {}
    test_id = ""

    def start(tag: str, fields: Fields) -> None:
        nonlocal test_id
        if tag.endswith("UnitTest"):
            test_id = fields.get("id", "")
        elif tag.endswith("TestMethod"):
            classes[test_id] = fields.get("className", "").partition(",")[0]

    parser.StartElementHandler = start
    parse(parser, Depth(), stream, offset, Sink("", lambda rows: None, None), mend=mend)
    return classes


class _Reader(XmlReader):
    def __init__(self, sink: Sink, classes: dict[str, str]) -> None:
        super().__init__(sink)
        self._classes = classes
        self._open: list[_Open] = []
        self._failures = 0
        self._summaries: list[_Open] = []
        """A TRX's accounts of the whole run, which may come before its results."""

    def _start(self, tag: str, fields: Fields) -> None:
        self._depth.open += 1
        tag = without_prefix(tag)
        if tag in _CASES or tag in _SUITES:
            self._open.append(_Open(tag, fields, self._failures))
        elif self._open and tag in (*_MESSAGES, *_TRACES):
            target = self._open[-1].message if tag in _MESSAGES else self._open[-1].trace
            is_first = not str(target).strip()  # NUnit says it again for each assertion
            self._parser.CharacterDataHandler = target.add if is_first else None

    def _end(self, tag: str) -> None:
        self._depth.open -= 1
        self._parser.CharacterDataHandler = None
        tag = without_prefix(tag)
        if tag == _TRX_ROOT:
            for summary in reversed(self._summaries):
                self._end_suite(summary)
            self._summaries = []
            self._failures = 0
        if not self._open or self._open[-1].tag != tag:
            return
        done = self._open.pop()
        if tag in _CASES:
            self._end_case(done)
        elif tag in _ABOUT_THE_RUN:
            done.failures_before = 0
            self._summaries.append(done)
        else:
            self._end_suite(done)

    def _end_case(self, case: _Open) -> None:
        fields = case.fields
        status = _status(fields)
        if status == FAILED:
            self._failures += 1
        group, name = self._group_and_name(fields)
        seconds = seconds_in(fields.get("duration") or fields.get("time"))
        file, line = fields.get("source-file"), fields.get("source-line")
        if status == PASSED:
            why = place(file, line)
        else:
            message = str(case.message)
            why = detail(message, f"{message.strip()}\n{case.trace}", file, line)
        self._sink.rows.append((group, name, status, seconds, 1, why))

    def _end_suite(self, suite: _Open) -> None:
        fields = suite.fields
        name = fields.get("fullname") or fields.get("name") or "the run"
        if suite.tag == "error" or (_status(fields) == FAILED and self._is_unexplained(suite)):
            self._failures += 1
            why = str(suite.message) or fields.get("outcome") or fields.get("result")
            self._sink.problem("error", f"{name} failed outside any case: {why}")
        elif self._failures == suite.failures_before:
            counted = sum(count_in(fields.get(key)) for key in _FAILED_TOTALS)
            self._sink.check_total(name, counted, 0)
            self._failures += counted

    def _is_unexplained(self, suite: _Open) -> bool:
        """Whether a suite that failed did so by itself, and not through one of its cases."""
        has_outcome = suite.fields.keys() & {"outcome", "result", "success"}
        is_own = suite.fields.get("site") == "TearDown" or suite.fields.get("outcome") == "Aborted"
        return bool(has_outcome) and (is_own or self._failures == suite.failures_before)

    def _group_and_name(self, fields: Fields) -> tuple[str, str]:
        name = fields.get("testName") or fields.get("name") or ""
        group = self._classes.get(fields.get("testId", "")) or fields.get("type") or ""
        if full := fields.get("fullname"):  # unlike classname, it has the fixture's arguments
            group = full.removesuffix(name).removesuffix(".") if full.endswith(name) else full
        return group, name.removeprefix(f"{group}.")
