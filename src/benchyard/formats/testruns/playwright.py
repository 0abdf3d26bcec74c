"""The JSON of Playwright Test."""

from collections.abc import Iterator
from typing import Any

from benchyard.formats.reader import FormatError, at, first_of, list_of, text_at
from benchyard.formats.testruns.attempts import Ledger, failed_tries, repeated
from benchyard.formats.testruns.fields import count_in, detail, place, seconds_in
from benchyard.formats.testruns.json_stream import EACH, Document, documents
from benchyard.formats.testruns.paths import in_repository, portable
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.formats.testruns.xml_stream import DEEPEST
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, Case

_STATUSES = {"expected": PASSED, "flaky": FLAKY, "skipped": SKIPPED}
_NO_VERDICT = ("skipped", "interrupted")  # of one try

Node = dict[str, Any]


def read(stream: Stream, sink: Sink) -> None:
    for document in documents(stream, ("suites", EACH), ("config",), sink):
        report = _Report(document, sink, stream.checkout)
        for file in document.items:
            report.add_file(file)
        if document.has_list and not document.is_broken:
            report.check()


class _Report:
    def __init__(self, document: Document, sink: Sink, checkout: str) -> None:
        self._document = document
        self._sink = sink
        self._checkout = checkout
        self._failed_tests = 0
        self._failed_tries = 0
        self._interrupted = 0
        self._not_run = 0

    def add_file(self, file: Node) -> None:
        group = portable(text_at(file, "file") or text_at(file, "title") or "", self._checkout)
        tests = Ledger(repeated, self._sink.add)  # a title comes twice only by --repeat-each
        for titles, spec in _specs_in(file, ()):
            for test in _nodes(spec.get("tests")):
                if test.get("status") or not self._document.is_broken:
                    tests.add(self._case(group, titles, spec, test))
        tests.close()
        self._sink.merged_away += tests.joined

    def _case(self, group: str, titles: tuple[str, ...], spec: Node, test: Node) -> Case:
        name = " > ".join(filter(None, titles))
        if project := text_at(test, "projectName"):
            name = f"[{project}] {name}"
        results = _nodes(test.get("results"))
        seconds = seconds_in(results[-1].get("duration")) / 1000 if results else 0.0
        file, line = self._file_of(spec), spec.get("line")
        expected = test.get("expectedStatus", "passed")
        status = _STATUSES.get(text_at(test, "status") or "", FAILED)
        if status == PASSED and expected == "passed":
            return group, name, PASSED, seconds, 1, place(file, line)
        if status in (PASSED, SKIPPED):
            return group, name, SKIPPED, seconds, 1, detail(self._skip(test), "", file, line)

        failures = [each for each in results if each.get("status") not in (expected, *_NO_VERDICT)]
        attempts = max(len(failures), 1)
        if status == FLAKY and at(self._document.head, "config", "failOnFlakyTests") is True:
            status = FAILED
        if status == FAILED:
            self._failed_tests += 1
        else:
            attempts += 1
        why = detail("", _account_of(failures[-1]) if failures else "", file, line)
        case = group, name, status, seconds, attempts, why
        self._failed_tries += failed_tries(case)
        return case

    def _skip(self, test: Node) -> str:
        """Says why a test has no verdict, and counts it if it should have had one."""
        if test.get("status") == "expected":
            return "it is expected to fail"
        if any(at(result, "status") == "interrupted" for result in list_of(test.get("results"))):
            self._interrupted += 1
            return "it was interrupted"
        notes = _nodes(test.get("annotations"))
        skips = [note for note in notes if note.get("type") in ("skip", "fixme")]
        if not skips and test.get("expectedStatus", "skipped") != "skipped":
            self._not_run += 1
            return "it did not run"
        return text_at(first_of(skips), "description") or ""

    def _file_of(self, spec: Node) -> str:
        """A test's file. The report gives it from the folder of the tests."""
        file = text_at(spec, "file") or ""
        folder = text_at(self._document.head, "config", "rootDir")
        if not (file and folder):
            return file
        return in_repository(f"{folder}/{file}", self._checkout) or file

    def check(self) -> None:
        """Reports what went wrong with the run as a whole."""
        sink = self._sink
        head = self._document.head
        errors = list_of(head.get("errors"))
        for error in errors:
            sink.problem("error", f"the run failed outside any test: {_text_of(error)}")
        sink.check_total("the run", count_in(at(head, "stats", "unexpected")), self._failed_tries)
        # A failure is reason enough for the rest of a serial group, or of a project, not to run.
        if not errors and (self._interrupted or (self._not_run and not self._failed_tests)):
            count = self._interrupted + self._not_run
            sink.problem("cut-off", f"{count} of its tests were interrupted or did not run")


def _nodes(value: Any) -> list[Node]:
    return [each for each in list_of(value) if isinstance(each, dict)]


def _specs_in(suite: Node, titles: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Node]]:
    """Yields the specs at any depth, each with its own title and those of the suites around it."""
    if len(titles) > DEEPEST:
        raise FormatError(f"it is nested more than {DEEPEST} deep")
    for spec in _nodes(suite.get("specs")):
        yield (*titles, text_at(spec, "title") or ""), spec
    for inner in _nodes(suite.get("suites")):
        yield from _specs_in(inner, (*titles, text_at(inner, "title") or ""))


def _account_of(result: Node) -> str:
    """What a failed try has to say."""
    if result.get("status") == "passed":
        return "it was expected to fail, and passed"
    errors = list_of(result.get("errors")) or [result.get("error")]
    return "\n\n".join(map(_text_of, errors)) or text_at(result, "status") or ""


def _text_of(error: Any) -> str:
    return text_at(error, "message") or text_at(error, "stack") or text_at(error, "value") or ""
