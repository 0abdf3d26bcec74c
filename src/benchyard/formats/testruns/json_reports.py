"""CTRF and GoogleTest's JSON, read one test at a time."""

from collections.abc import Callable
from typing import Any

from benchyard.formats.reader import at, first_of, list_of, text_at
from benchyard.formats.testruns.attempts import failed_tries
from benchyard.formats.testruns.fields import count_in, detail, place, seconds_in, tries_in
from benchyard.formats.testruns.json_stream import EACH, Document, documents
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, Case

_CTRF_STATUSES = {"passed": PASSED, "skipped": SKIPPED, "pending": SKIPPED, "other": SKIPPED}


def _add_all(document: Document, case_of: Callable[[dict[str, Any]], Case], sink: Sink) -> int:
    """Adds a report's cases, and returns how many of their tries failed."""
    failures = 0
    for test in document.items:
        if not document.is_broken:
            case = case_of(test)
            failures += failed_tries(case)
            sink.add(case)
    return failures


def read_ctrf(stream: Stream, sink: Sink) -> None:
    for document in documents(stream, ("results", "tests", EACH), ("reportFormat",), sink):
        shown = _add_all(document, _ctrf, sink)
        if document.has_list and not document.is_broken:
            counted = count_in(at(document.head, "results", "summary", "failed"))
            sink.check_total("its summary", counted, shown)


def _ctrf(test: dict[str, Any]) -> Case:
    tries = list_of(test.get("retryAttempts"))
    failed = [each for each in tries if at(each, "status") == "failed"]
    retries = max(tries_in(test.get("retries")), len(failed) - 1)
    status = _CTRF_STATUSES.get((text_at(test, "status") or "").lower(), FAILED)
    if status == PASSED and test.get("flaky", bool(retries or failed)) is True:
        status = FLAKY
        retries = max(retries, len(failed), 1)
    suite = text_at(test, "suite") or " > ".join(map(str, list_of(test.get("suite"))))
    group = suite or text_at(test, "filePath") or ""
    name = text_at(test, "name") or ""
    seconds = seconds_in(test.get("duration")) / 1000
    file, line = test.get("filePath"), test.get("line")
    if status == PASSED:
        return group, name, PASSED, seconds, retries + 1, place(file, line)
    accounts = [*failed, test] if status == FLAKY else [test, *failed]
    cause = next((each for each in accounts if each.get("message") or each.get("trace")), test)
    why = detail(cause.get("message"), cause.get("trace"), file, line)
    return group, name, status, seconds, retries + 1, why


def read_google_test(stream: Stream, sink: Sink) -> None:
    for document in documents(stream, ("testsuites", EACH, "testsuite", EACH), ("failures",), sink):
        shown = _add_all(document, _google_test, sink)
        if document.has_list and not document.is_broken:
            counted = sum(count_in(document.head.get(key)) for key in ("failures", "errors"))
            sink.check_total("the run", counted, shown)


def _google_test(test: dict[str, Any]) -> Case:
    group = text_at(test, "classname") or ""
    name = text_at(test, "name") or ""
    seconds = seconds_in(test.get("time"))
    failures = [text_at(each, "failure") or "" for each in list_of(test.get("failures"))]
    if failures:
        status = FAILED
    elif test.get("status") == "NOTRUN" or test.get("result") in ("SKIPPED", "SUPPRESSED"):
        status = SKIPPED
    else:
        return group, name, PASSED, seconds, 1, place(test.get("file"), test.get("line"))
    message = first_of(failures) or at(first_of(list_of(test.get("skipped"))), "message")
    why = detail(message, "\n".join(failures), test.get("file"), test.get("line"))
    return group, name, status, seconds, 1, why
