"""JUnit XML, in all its dialects."""

from typing import NamedTuple

from benchyard.formats.reader import FormatError
from benchyard.formats.testruns.fields import MOST_SECONDS, Tail, detail, seconds_in
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.formats.testruns.xml_stream import DEEPEST, Depth, new_parser, parse, without_prefix
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED

ROOTS = ("testsuites", "testsuite", "testrun")

_ELEMENTS = {
    "failure": FAILED,
    "error": FAILED,
    "flakyFailure": FLAKY,
    "flakyError": FLAKY,
    "skipped": SKIPPED,
}
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_WORDS = {
    **dict.fromkeys(("notrun", "disabled", "skipped", "skip", "ignored", "suppressed"), SKIPPED),
    **dict.fromkeys(("pending", "untested"), SKIPPED),
    **dict.fromkeys(("fail", "failed", "failure", "error", "errored"), FAILED),
}

Fields = dict[str, str]


class _Suite(NamedTuple):
    fields: Fields
    entries_before: int


def read(stream: Stream, offset: int, sink: Sink, *, mend: bool) -> None:
    _Reader(sink).read(stream, offset, mend=mend)


class _Reader:
    """expat's handlers. They run for millions of elements, so a plain case takes few calls."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._parser = new_parser()
        self._depth = Depth()
        self._suites: list[_Suite] = []
        self._suite_name = ""
        self._case: Fields | None = None
        self._text_depth = 0
        """The depth of the element whose text is being collected, or 0."""
        self._forget_outcome()

    def _forget_outcome(self) -> None:
        self._status = PASSED
        self._attempts = 1
        self._cause: Fields = {}
        self._text: Tail | None = None

    def read(self, stream: Stream, offset: int, *, mend: bool) -> None:
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        try:
            parse(self._parser, self._depth, stream, offset, self._sink, mend=mend)
        finally:  # the cycle through them would keep the parser's buffers until a collection
            self._parser.StartElementHandler = None
            self._parser.EndElementHandler = None

    def _start(self, tag: str, fields: Fields) -> None:
        self._depth.open += 1
        if ":" in tag:
            tag = without_prefix(tag)
        if tag == "testcase":
            if self._case is not None:  # one within another
                self._add_case(self._case)
            self._case = fields
        else:
            self._start_other(tag, fields)

    def _start_other(self, tag: str, fields: Fields) -> None:
        if self._depth.open > DEEPEST:
            raise FormatError(f"it is nested more than {DEEPEST} deep")
        is_in_case = self._case is not None
        if is_in_case and tag in _RETRIES:
            self._attempts += 1
        if tag in _ELEMENTS and not self._text_depth:
            status = _ELEMENTS[tag]
            if status > self._status and (is_in_case or status == FAILED):
                self._status = status
                self._cause = fields
                self._text = Tail()
                self._collect(self._text)
        elif tag == "system-out":  # CTest's only account of a failure
            is_free = self._status == FAILED and not self._text_depth
            if is_free and self._text and not str(self._text).strip():
                self._collect(self._text)
        elif tag == "testsuite":
            self._sink.flush(is_end=True)
            self._suites.append(_Suite(fields, self._sink.entries))
            self._suite_name = fields.get("name", "")
            if self._suite_name == "pytest":
                self._sink.repeats = "pytest"
        elif tag == "testsuites" and fields.get("name") == "pytest tests":
            self._sink.repeats = "pytest"

    def _collect(self, text: Tail) -> None:
        """Collects the text of the element that has just begun."""
        self._parser.CharacterDataHandler = text.add
        self._text_depth = self._depth.open

    def _end(self, tag: str) -> None:
        self._depth.open -= 1
        if ":" in tag:
            tag = without_prefix(tag)
        if tag == "testcase":
            if self._case is not None:
                self._add_case(self._case)
        elif self._text_depth and self._text_depth > self._depth.open:
            self._end_text()
        elif tag == "testsuite" and self._suites:
            _end_suite(self._suites.pop(), self._sink)
            self._suite_name = self._suites[-1].fields.get("name", "") if self._suites else ""

    def _end_text(self) -> None:
        self._parser.CharacterDataHandler = None
        self._text_depth = 0
        if self._case is None:
            message, _, _, _ = detail(self._cause.get("message"), str(self._text))
            suite = self._suite_name or "a suite"
            self._sink.problem("error", f"{suite} failed outside any case: {message}")
            self._forget_outcome()

    def _add_case(self, fields: Fields) -> None:
        self._case = None
        group = fields.get("classname") or self._suite_name
        name = fields.get("name", "")
        try:
            seconds = float(fields["time"])
        except (KeyError, ValueError):
            seconds = seconds_in(fields.get("time"))
        if not 0 <= seconds < MOST_SECONDS:
            seconds = 0.0
        status = self._status
        if "status" in fields or "result" in fields:
            status = self._stated_status(fields)
        if status == PASSED and self._attempts == 1:
            self._sink.rows.append((group, name, PASSED, seconds, 1, None))
            return
        if status == PASSED:  # it has only reruns, which all failed
            status = FAILED
        text = str(self._text) if self._text else ""
        why = detail(self._cause.get("message"), text, fields.get("file"), fields.get("line"))
        self._sink.rows.append((group, name, status, seconds, self._attempts, why))
        self._forget_outcome()

    def _stated_status(self, fields: Fields) -> int:
        """The status of a case that has one in an attribute. What is inside the case wins."""
        status = self._status
        if status == PASSED:
            words = (fields.get(key, "").lower() for key in ("status", "result"))
            status = max(_WORDS.get(word, PASSED) for word in words)
        if status == SKIPPED and _could_not_start(fields, self._cause):
            return FAILED
        return status


def _could_not_start(case: Fields, skipped: Fields) -> bool:
    """Whether CTest failed to start this test, which it writes as a skip.

    Its true skips have a message that begins with SKIP_, and a disabled test has a status of its
    own. Any other message is a failure, such as a missing program, file or fixture.
    """
    is_ctest = case.get("status") == "notrun" and case.get("classname") == case.get("name")
    message = skipped.get("message", "")
    return is_ctest and bool(message) and not message.startswith(("SKIP_", "Disabled"))


def _end_suite(suite: _Suite, sink: Sink) -> None:
    fields = suite.fields
    entries = sink.entries - suite.entries_before
    usual = sink.repeats
    if usual == "apart" and fields.get("tests") != str(entries):  # it may count tests, not attempts
        sink.repeats = "before a failure"
    sink.flush(is_end=True)
    sink.repeats = usual
    is_bad = any(fields.get(key, "").strip("0. ") for key in ("errors", "failures"))
    if is_bad and not entries and not sink.problems:
        sink.problem(
            "error", f"{fields.get('name') or 'a suite'} counts failures, and has no cases"
        )
