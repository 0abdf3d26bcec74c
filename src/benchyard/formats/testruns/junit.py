"""JUnit XML, in all its dialects."""

from functools import lru_cache
from typing import NamedTuple

from benchyard.formats.reader import FormatError
from benchyard.formats.testruns.fields import (
    LONGEST_MESSAGE,
    MOST_SECONDS,
    Tail,
    count_in,
    detail,
    seconds_in,
)
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.formats.testruns.xml_stream import (
    DEEPEST,
    XmlReader,
    without_prefix,
)
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, Case

ROOTS = ("testsuites", "testsuite", "testrun")

_ELEMENTS = {
    "failure": FAILED,
    "error": FAILED,
    "flakyFailure": FLAKY,
    "flakyError": FLAKY,
    "skipped": SKIPPED,
}
_RERUNS = ("rerunFailure", "rerunError")
_OUTPUTS = ("system-out", "system-err")
_ENDED_BY_NEXTEST = ("test abort", "test timeout")  # failures that only the output explains
_TEARDOWN = ("failed on teardown", "test teardown failure")  # pytest's messages, new and old
_TEARDOWN_WITHIN = 1000  # entries after its test's, as other workers' come between
_WORDS = {
    **dict.fromkeys(("notrun", "disabled", "skipped", "skip", "ignored", "suppressed"), SKIPPED),
    **dict.fromkeys(("pending", "untested"), SKIPPED),
    **dict.fromkeys(("fail", "failed", "failure", "error", "errored"), FAILED),
}

Fields = dict[str, str]

_line_in = lru_cache(maxsize=1 << 14)(count_in)  # far quicker than parsing each case's line


class _Suite(NamedTuple):
    """A suite, or the root around suites, with what had been read before it began."""

    fields: Fields
    name: str
    file: str
    entries_before: int
    failures_before: int
    retries_before: int


def read(stream: Stream, offset: int, sink: Sink, *, mend: bool) -> None:
    _Reader(sink).read(stream, offset, mend=mend)


class _Reader(XmlReader):
    """expat's handlers. They run for millions of elements, so a plain case takes few calls."""

    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self._suites: list[_Suite] = []
        self._suite_name = ""
        self._suite_file = ""
        self._last_file = ""
        """A file's cases share this one string, which is then spooled and loaded only once."""
        self._failures = 0
        """How many failures have been shown. A case may show several."""
        self._retries = 0
        """How many failed tries have been shown besides."""
        self._case: Fields | None = None
        self._text_depth = 0
        """The depth of the element whose text is being collected, or 0."""
        self._forget_outcome()

    def _forget_outcome(self) -> None:
        self._status = PASSED
        self._reruns = 0
        self._flaky_tries = 0
        self._rerun_message: str | None = None
        self._cause: Fields = {}
        self._text: Tail | None = None

    def _start(self, tag: str, fields: Fields) -> None:
        self._depth.open += 1
        if tag == "testcase" or tag.endswith(":testcase"):
            if self._case is not None:  # one within another
                self._add_case(self._case)
            self._case = fields
        else:
            self._start_other(without_prefix(tag) if ":" in tag else tag, fields)

    def _start_other(self, tag: str, fields: Fields) -> None:
        if self._depth.open > DEEPEST:
            raise FormatError(f"it is nested more than {DEEPEST} deep")
        is_in_case = self._case is not None
        if tag in _RERUNS and is_in_case:
            self._reruns += 1
            self._rerun_message = fields.get("message")
        elif tag in _ELEMENTS and not self._text_depth:
            status = _ELEMENTS[tag]
            if status == FAILED:
                self._failures += 1
            elif status == FLAKY and is_in_case:
                self._flaky_tries += 1
            if status > self._status and (is_in_case or status == FAILED):
                self._status = status
                self._cause = fields
                self._text = Tail()
                self._collect(self._text)
        elif tag in _OUTPUTS and self._status == FAILED and self._text and not self._text_depth:
            if self._cause.get("type") in _ENDED_BY_NEXTEST:
                self._text.add("\n")
                self._collect(self._text)
            elif tag == "system-out" and not str(self._text).strip():  # CTest's only account
                self._collect(self._text)
        elif tag in ROOTS:
            self._start_suite(tag, fields)

    def _start_suite(self, tag: str, fields: Fields) -> None:
        sink = self._sink
        sink.flush(is_end=True)
        name = fields.get("name", "")
        if (tag, name) in (("testsuite", "pytest"), ("testsuites", "pytest tests")):
            sink.repeats = "pytest"
        if tag == "testsuite":
            self._suite_name = name
        self._suite_file = fields.get("file") or fields.get("filepath") or self._suite_file
        before = sink.entries, self._failures, self._retries + sink.merged_away
        self._suites.append(_Suite(fields, self._suite_name, self._suite_file, *before))

    def _collect(self, text: Tail) -> None:
        """Collects the text of the element that has just begun."""
        self._parser.CharacterDataHandler = text.add
        self._text_depth = self._depth.open

    def _end(self, tag: str) -> None:
        self._depth.open -= 1
        if tag == "testcase" or tag.endswith(":testcase"):
            if self._case is not None:
                self._add_case(self._case)
        elif self._text_depth and self._text_depth > self._depth.open:
            self._end_text()
        elif tag.endswith(ROOTS) and without_prefix(tag) in ROOTS and self._suites:
            self._end_suite(self._suites.pop(), is_root=without_prefix(tag) != "testsuite")
            self._suite_name = self._suites[-1].name if self._suites else ""
            self._suite_file = self._suites[-1].file if self._suites else ""

    def _end_suite(self, suite: _Suite, *, is_root: bool) -> None:
        sink = self._sink
        fields = suite.fields
        # A header that counts each entry has no attempts among them, only repeats and namesakes.
        entries = sink.entries - suite.entries_before
        counts_entries = fields.get("tests") == str(entries)
        usual = sink.repeats
        if counts_entries:
            sink.repeats = "apart"
        elif usual == "apart" and not is_root:
            sink.repeats = "before a failure"
        sink.flush(is_end=True)
        sink.repeats = usual

        totals = count_in(fields.get("failures")), count_in(fields.get("errors"))
        failures = self._failures - suite.failures_before
        shown = failures + self._retries + sink.merged_away - suite.retries_before
        # Another header may count assertions, of which one failed case can have any number.
        if not failures or (counts_entries and sum(totals) <= entries):
            counted = max(totals) if shown else sum(totals)  # some count an error as both
            sink.check_total(fields.get("name") or "a suite", counted, shown)
            self._failures += max(counted - shown, 0)  # the suites around it count them again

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
        if not name and self._was_interrupted(fields):
            return
        try:
            seconds = float(fields["time"])
        except (KeyError, ValueError):
            seconds = seconds_in(fields.get("time"))
        if not 0 <= seconds < MOST_SECONDS:
            seconds = 0.0
        status = self._status
        if "status" in fields or "result" in fields:
            status = self._stated_status(fields)
        file = fields.get("file") or self._suite_file
        if status != PASSED or self._reruns:
            self._add_with_cause(group, name, status, seconds, file, fields.get("line"))
        elif file:
            if file != self._last_file:
                self._last_file = file[:LONGEST_MESSAGE]
            where = "", "", self._last_file, _line_in(fields.get("line"))
            self._sink.rows.append((group, name, PASSED, seconds, 1, where))
        else:
            self._sink.rows.append((group, name, PASSED, seconds, 1, None))

    def _add_with_cause(
        self, group: str, name: str, status: int, seconds: float, file: str, line: str | None
    ) -> None:
        retries = self._reruns + self._flaky_tries
        self._retries += retries
        attempts = retries + 1
        if status == PASSED:  # it has only reruns, which all failed
            status = FAILED
            attempts = retries
        elif status == FAILED and self._flaky_tries and not self._reruns:
            attempts = retries  # its last try passed, and the runner fails flaky tests
        if status == FAILED and self._status != FAILED:  # no element has counted it
            self._failures += 1
        message = self._cause.get("message") or self._rerun_message or ""
        why = detail(message, str(self._text) if self._text else "", file, line)
        case = group, name, status, seconds, attempts, why
        if not (message.startswith(_TEARDOWN) and _join_teardown(case, self._sink)):
            self._sink.rows.append(case)
        self._forget_outcome()

    def _was_interrupted(self, nameless: Fields) -> bool:
        """Reports the entry that pytest leaves of the test in which it was stopped."""
        is_pytest = self._sink.repeats == "pytest" or nameless.keys() == {"time"}
        if not is_pytest or "classname" in nameless or self._status != PASSED or self._reruns:
            return False
        self._sink.problem(
            "cut-off", "the run was interrupted in a test; the cases before that are kept"
        )
        return True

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


def _join_teardown(error: Case, sink: Sink) -> bool:
    """Adds a teardown's error to its test's failure, which pytest writes as another entry.

    Returns whether there was such a failure.
    """
    group, name, _, _, _, error_detail = error
    rows = sink.rows
    for index in reversed(range(max(len(rows) - _TEARDOWN_WITHIN, 0), len(rows))):
        its_group, its_name, status, seconds, attempts, failure = rows[index]
        if (its_group, its_name) != (group, name):
            continue
        if status != FAILED or not failure or not error_detail:
            return False
        message, text, file, line = failure
        error_message, error_text, _, _ = error_detail
        both = detail(message, f"{text}\n\n{error_message}\n{error_text}", file, line)
        rows[index] = group, name, FAILED, seconds, attempts, both
        sink.merged_away += 1
        return True
    return False
