"""TRX, NUnit 2 and 3, and xUnit.net."""

from dataclasses import dataclass, field

from benchyard.formats.testruns.source import Sink, Stream, Tail, detail, seconds_in
from benchyard.formats.testruns.xml_stream import new_parser, parse
from benchyard.model.cases import FAILED, PASSED, SKIPPED

TRX_ROOT = "TestRun"
ROOTS = (TRX_ROOT, "test-run", "test-results", "test-suite", "assemblies", "assembly")

_PASSED = ("passed", "pass", "success", "warning", "passedbutrunaborted", "completed")
_SKIPPED = (
    "skipped",
    "skip",
    "ignored",
    "inconclusive",
    "notexecuted",
    "notrun",
    "explicit",
    "notrunnable",
    "pending",
)
_CASES = ("UnitTestResult", "WebTestResult", "TestResultAggregation", "test-case", "test")
_SUITES = ("test-suite", "error", "ResultSummary")
_MESSAGES, _TRACES = ("Message", "message", "reason", "Text"), ("StackTrace", "stack-trace")

Fields = dict[str, str]


@dataclass
class _Open:
    tag: str
    fields: Fields
    failures_before: int
    message: Tail = field(default_factory=Tail)
    trace: Tail = field(default_factory=Tail)


def _status(fields: Fields) -> int:
    """An outcome that is not known here is no pass."""
    word = (fields.get("outcome") or fields.get("result") or "").lower()
    if not word and "outcome" not in fields:  # early NUnit 2; TRX leaves it out for an error
        is_run = fields.get("executed", "").lower() != "false"
        return (
            SKIPPED
            if not is_run
            else PASSED
            if fields.get("success", "").lower() == "true"
            else FAILED
        )
    return PASSED if word in _PASSED else SKIPPED if word in _SKIPPED else FAILED


def classes_in(stream: Stream, offset: int, *, mend: bool) -> dict[str, str]:
    """TRX names each test's class only after all results."""
    parser, classes, test_id = new_parser(), dict[str, str](), ""

    def start(tag: str, fields: Fields) -> None:
        nonlocal test_id
        if tag.endswith("UnitTest"):
            test_id = fields.get("id", "")
        elif tag.endswith("TestMethod"):
            classes[test_id] = fields.get("className", "").partition(",")[0]

    parser.StartElementHandler = start
    parse(parser, [0], stream, offset, Sink("", lambda rows: None, None), mend=mend)
    return classes


class Reader:
    def __init__(self, sink: Sink, classes: dict[str, str]) -> None:
        self._sink, self._classes = sink, classes
        self._parser, self._depth = new_parser(), [0]
        self._open: list[_Open] = []
        self._failures = 0

    def read(self, stream: Stream, offset: int, *, mend: bool) -> None:
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        parse(self._parser, self._depth, stream, offset, self._sink, mend=mend)

    def _start(self, tag: str, fields: Fields) -> None:
        self._depth[0] += 1
        tag = tag.rpartition(":")[2]
        if tag in _CASES or tag in _SUITES:
            self._open.append(_Open(tag, fields, 0 if tag == "ResultSummary" else self._failures))
        elif self._open and tag in (*_MESSAGES, *_TRACES):
            target = self._open[-1].message if tag in _MESSAGES else self._open[-1].trace
            is_first = not str(target).strip()  # NUnit says it again for each assertion
            self._parser.CharacterDataHandler = target.add if is_first else None

    def _end(self, tag: str) -> None:
        self._depth[0] -= 1
        self._parser.CharacterDataHandler = None
        if not self._open or self._open[-1].tag != tag.rpartition(":")[2]:
            return
        done = self._open.pop()
        fields, status, message = done.fields, _status(done.fields), str(done.message)
        if done.tag in _CASES:
            self._failures += status == FAILED
            seconds = seconds_in(fields.get("duration") or fields.get("time"))
            text = f"{message.strip()}\n{done.trace}"
            found = detail(message, text, fields.get("source-file"), fields.get("source-line"))
            self._sink.rows.append(
                (*self._names(fields), status, seconds, 1, found if status else None)
            )
        elif done.tag == "error" or (status == FAILED and self._is_unexplained(done)):
            self._failures += 1
            name = fields.get("fullname") or fields.get("name") or "the run"
            self._sink.problem(
                "error", f"{name} failed outside any case: {message or fields.get('outcome')}"
            )

    def _is_unexplained(self, suite: _Open) -> bool:
        has_outcome = suite.fields.keys() & {"outcome", "result", "success"}
        is_own = suite.fields.get("site") == "TearDown" or suite.fields.get("outcome") == "Aborted"
        return bool(has_outcome) and (is_own or self._failures == suite.failures_before)

    def _names(self, fields: Fields) -> tuple[str, str]:
        name = fields.get("testName") or fields.get("name") or ""
        group = self._classes.get(fields.get("testId", "")) or fields.get("type") or ""
        if full := fields.get("fullname"):  # unlike classname, it has the fixture's arguments
            group = full.removesuffix(name).removesuffix(".") if full.endswith(name) else full
        return group, name.removeprefix(f"{group}.")
