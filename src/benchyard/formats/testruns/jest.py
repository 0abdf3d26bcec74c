"""The JSON of jest, which vitest writes too."""

from collections import Counter
from typing import Any

from benchyard.formats.reader import at, first_of, list_of, text_at
from benchyard.formats.testruns.attempts import failed_tries
from benchyard.formats.testruns.fields import count_in, detail, place, seconds_in, tries_in
from benchyard.formats.testruns.json_stream import EACH, documents
from benchyard.formats.testruns.paths import in_repository, portable
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, Case

_STATUSES = {
    "passed": PASSED,
    **dict.fromkeys(("pending", "skipped", "todo", "disabled"), SKIPPED),
}
_OWN_KEYS = ("numFailedTestSuites", "numTotalTestSuites", "numFailedTests")
_FILE_FAILED = "Test suite failed to run"  # jest's heading, also for a hook's error


def read(stream: Stream, sink: Sink) -> None:
    for document in documents(stream, ("testResults", EACH), _OWN_KEYS, sink):
        problems_before = len(sink.problems)
        report = _Report(sink, stream.checkout)
        for file in document.items:
            report.add_file(file, is_whole=not document.is_broken)
        if document.has_list and not document.is_broken:
            report.check(document.head, has_problem=len(sink.problems) > problems_before)


class _Report:
    def __init__(self, sink: Sink, checkout: str) -> None:
        self._sink = sink
        self._checkout = checkout
        self._failed_tests = 0
        self._failed_tries = 0
        self._files = 0
        self._statuses: Counter[str] = Counter()
        """Those of vitest's tests."""
        self._has_pending_outside_suites = False
        self._is_from_reporter = False
        """It is the object that jest hands to reporters, in which `success` is not yet set."""

    def add_file(self, file: dict[str, Any], *, is_whole: bool) -> None:
        if "testFilePath" in file:
            self._is_from_reporter = True
        path = text_at(file, "name") or text_at(file, "testFilePath") or ""
        group = portable(path, self._checkout)
        path = in_repository(path, self._checkout) or path
        self._files += 1
        failed_before = self._failed_tests
        is_vitest = False
        for test in list_of(file.get("assertionResults", file.get("testResults"))):
            if not isinstance(test, dict):
                continue
            if not is_whole and not (test.get("status") and test.get("title")):
                continue
            is_vitest = "meta" in test
            if is_vitest:
                self._statuses[text_at(test, "status") or ""] += 1
                if test.get("status") == "pending" and not test.get("ancestorTitles"):
                    self._has_pending_outside_suites = True
            case = _case(test, group, path)
            _, _, status, _, _, _ = case
            if status == FAILED:
                self._failed_tests += 1
            self._failed_tries += failed_tries(case)
            self._sink.add(case)

        # jest's message repeats its tests' failures, and vitest's is about the file alone.
        message = text_at(file, "message") or text_at(file, "failureMessage") or ""
        _, heading, own_message = message.partition(_FILE_FAILED)
        is_failed = file.get("status") == "failed" or bool(file.get("testExecError"))
        has_own_error = bool(heading or (is_vitest and message))
        if is_failed and (has_own_error or self._failed_tests == failed_before):
            why = own_message or message or "the report does not say why; look for a failed hook"
            self._sink.problem("error", f"{group or 'a file'} failed outside any test: {why}")

    def check(self, head: dict[str, Any], *, has_problem: bool) -> None:
        """Reports what went wrong with the run as a whole."""
        sink = self._sink
        counted = count_in(head.get("numFailedTests"))
        broken_files = count_in(head.get("numRuntimeErrorTestSuites"))
        failed_files = count_in(head.get("numFailedTestSuites"))
        has_failed = bool(failed_files) or (
            head.get("success") is False and not self._is_from_reporter
        )
        if error := text_at(head, "runExecError", "message"):
            sink.problem("error", f"the run failed outside any test: {error}")
        elif head.get("wasInterrupted") is True:
            sink.problem("cut-off", "the run was interrupted; the tests before that are kept")
        elif has_problem:
            return
        elif counted > self._failed_tries:
            sink.check_total("the run", counted, self._failed_tries)
        elif self._has_unfinished(head):
            why = f"{self._statuses['pending']} of its tests never finished, as when a worker dies"
            sink.problem("cut-off", why)
        elif broken_files or (has_failed and not self._failed_tests):
            sink.problem(
                "error",
                "the run failed outside any test; look in its log for an unhandled error, "
                "a coverage threshold or an obsolete snapshot",
            )

    def _has_unfinished(self, head: dict[str, Any]) -> bool:
        """Whether vitest left tests without a verdict. It calls those pending, and skips skipped.

        vitest 2 also calls the tests of a `describe.todo` pending, in a file that counts as passed.
        """
        if not self._statuses["pending"] or not count_in(head.get("numPendingTestSuites")):
            return False
        is_one_running = count_in(head.get("numPendingTests")) > self._statuses["skipped"]
        is_a_file_open = count_in(head.get("numPassedTestSuites")) < self._files
        return is_one_running or is_a_file_open or self._has_pending_outside_suites


def _case(test: dict[str, Any], group: str, path: str) -> Case:
    titles = [*list_of(test.get("ancestorTitles")), test.get("title") or test.get("fullName")]
    name = " > ".join(title for title in titles if isinstance(title, str) and title)
    seconds = seconds_in(test.get("duration")) / 1000
    line = at(test, "location", "line")
    status = _STATUSES.get(text_at(test, "status") or "", FAILED)
    errors = _texts(test.get("failureMessages"))
    earlier_errors = _texts(test.get("retryReasons")) or _texts(test.get("retryMessages"))
    tries = tries_in(test.get("invocations"))
    if status == SKIPPED:
        return group, name, SKIPPED, seconds, 1, detail("", "", path, line)
    if status == FAILED:
        why = detail("", "\n\n".join(errors), path, line)
        return group, name, FAILED, seconds, tries or _tries_behind(errors) or 1, why
    if test.get("failing") is True:
        return group, name, SKIPPED, seconds, 1, detail("it is expected to fail", "", path, line)
    errors = earlier_errors or errors  # vitest keeps a failed try's errors on the test that passed
    tries = tries or _tries_behind(errors) + 1
    if tries > 1:
        return group, name, FLAKY, seconds, tries, detail("", first_of(errors), path, line)
    return group, name, PASSED, seconds, 1, place(path, line)


def _texts(value: Any) -> list[str]:
    return [each for each in list_of(value) if isinstance(each, str)]


def _tries_behind(errors: list[str]) -> int:
    """How many tries left these errors, which vitest does not say.

    One try can leave several, by soft assertions and hooks, but seldom two from the same place.
    """
    places = Counter(error.partition("\n    at ")[2] or error for error in errors)
    return max(places.values(), default=0)
