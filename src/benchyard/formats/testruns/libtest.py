"""The JSON events of Rust's test harness, libtest, and nextest's imitation of them."""

import json
import re
from collections import Counter
from typing import Any

from benchyard.formats.reader import at, text_at
from benchyard.formats.testruns.attempts import Ledger, repeated
from benchyard.formats.testruns.fields import count_in, detail, place, seconds_in, tries_in
from benchyard.formats.testruns.paths import in_repository, portable
from benchyard.formats.testruns.source import OtherFormat, Sink, Stream
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, Case, Detail

_ENDS = {"ok": PASSED, "failed": FAILED, "ignored": SKIPPED, "allowed_failure": SKIPPED}
_EVENT = re.compile(r'\{\s*"(?:type|event|name|reason|exec_time)"\s*:')
_SHORT_FIELD = re.compile(r'"(type|event|name)"\s*:\s*"([^"\\]*)"')
_START_OF_LINE = 2000
_BINARY = re.compile(
    r"\s*(?:Running .*[/\\](?P<binary>[\w-]+)-[0-9a-f]{16}(?:\.exe)?\)?|Doc-tests (?P<crate>\S+))"
)
_NEXTEST = re.compile(
    r"(?P<binary>[\w-]+::[\w.-]+)(?P<stress>@stress-\d+)?\$(?P<name>.*?)(?:#(?P<tries>\d+))?"
)
_DOC_TEST = re.compile(r"(?P<file>.+?) - (?P<item>.*?) ?\(line (?P<line>\d{1,9})\)(?: - .*)?")
_PANIC = re.compile(
    r"panicked at (?:'(?P<old>.{0,2000}?)', )?(?P<file>[^\n']{1,500}?):(?P<line>\d+):\d+"
    r"(?::\n(?P<new>[^\n]*))?",
    re.DOTALL,
)
_CARGOS_VERDICTS = ("error: test failed, to rerun", "error: doctest failed, to rerun")
_COMPILE_ERROR = re.compile(r"E\d+")  # a lint has a name instead

Event = dict[str, Any]


def read(stream: Stream, sink: Sink) -> None:
    run = _Run(sink, stream.checkout)
    is_cut = False
    try:
        for line in filter(str.strip, stream.lines()):
            event = _event_in(line)
            is_cut = line.startswith("{") and event is None and not line.rstrip().endswith("}")
            if event:
                run.take(event)
            elif found := _BINARY.fullmatch(line[:_START_OF_LINE].rstrip()):
                run.next_binary = found["binary"] or found["crate"]
            elif line.startswith(_CARGOS_VERDICTS):
                run.cargos_verdict = line.removeprefix("error: ").strip()
    finally:  # a damaged archive still gives what it holds
        run.end()
    if not (run.has_begun or sink.problems):
        raise OtherFormat
    if is_cut and not sink.problems:
        sink.problem("cut-off", "it is cut off; the tests before that are kept")


def _event_in(line: str) -> Event | None:
    """A line's event. With `--nocapture`, a test's own output may come before it."""
    found = _EVENT.search(line)
    if not found and not line.startswith("{"):
        return None
    for start in (0, found.start()) if found else (0,):
        try:
            event = json.loads(line[start:], strict=False)
        except (ValueError, RecursionError):
            continue
        return event if isinstance(event, dict) else None
    if not line.endswith("}"):
        return None
    return dict(_SHORT_FIELD.findall(line[:_START_OF_LINE]))  # a huge line has lost its middle


class _Run:
    """Follows the events. libtest's suites come one by one, and nextest's are mixed."""

    def __init__(self, sink: Sink, checkout: str) -> None:
        self._sink = sink
        self._checkout = checkout
        self.has_begun = False
        self.next_binary = ""
        """The binary that cargo has announced, if its standard error is in the file."""
        self.cargos_verdict = ""
        """The only trace of a failed binary that has its own harness, or dies after its tests."""
        self._binary = ""
        self._is_nextest = False
        self._is_stress = False
        self._open_suites = 0
        self._running: Counter[str] = Counter()
        self._counted_failures = 0
        self._failures = 0
        self._compile_error = ""
        self._stressed = Ledger(repeated, sink.add)
        self._doc_tests: list[tuple[int, Case]] = []
        """Each with its line. They get their names when all are known."""

    def take(self, event: Event) -> None:
        kind = event.get("type")
        name = text_at(event, "name")
        word = text_at(event, "event") or ""
        if kind == "suite" and word == "started":
            self._begin_suite()
        elif kind == "suite" and word in ("ok", "failed"):
            self._end_suite(event)
        elif kind == "test" and name and word == "started":
            self._running[self._key_of(name)] += 1
        elif kind == "test" and name and word in _ENDS:
            self._end_test(name, _ENDS[word], event)
        elif kind == "bench" and name:
            self._end_test(name, PASSED, event)
        else:
            self._take_from_cargo(event)

    def _take_from_cargo(self, event: Event) -> None:
        reason = event.get("reason")
        if reason == "compiler-message" and at(event, "message", "level") == "error":
            code = text_at(event, "message", "code", "code")
            message = text_at(event, "message", "message") or ""
            if _COMPILE_ERROR.fullmatch(code) if code else not message.startswith("aborting"):
                self._compile_error = self._compile_error or message
        # A file of clippy's findings ends so too, and is no test report.
        is_failed_build = reason == "build-finished" and event.get("success") is False
        if is_failed_build and (self._compile_error or self.has_begun):
            self._sink.problem("error", f"the build failed: {self._compile_error or 'see its log'}")

    def _key_of(self, name: str) -> str:
        """A test's name without what nextest adds to only some of its events."""
        found = _NEXTEST.fullmatch(name)
        if not found:
            return name
        self._is_nextest = True
        if found["stress"]:
            self._is_stress = True
        return f"{found['binary']}${found['name']}"

    def _begin_suite(self) -> None:
        if self._open_suites and not self._is_nextest:
            self._abort_suite()
        self.has_begun = True
        self._open_suites += 1
        self._binary = self.next_binary
        self.next_binary = ""

    def _end_suite(self, event: Event) -> None:
        self.has_begun = True
        self._open_suites = max(self._open_suites - 1, 0)
        has_failed = event.get("event") == "failed"
        if has_failed:
            self._counted_failures += max(count_in(event.get("failed")), 1)
        if not self._is_nextest:  # a test's own output has garbled these tests' events
            is_one_missing = self._counted_failures > self._failures
            self._end_running(FAILED if has_failed and is_one_missing else PASSED, "")

    def _abort_suite(self) -> None:
        self._open_suites = 0
        binary = self._binary or "a test binary"
        self._sink.problem(
            "cut-off", f"{binary} ended before its tests did; the tests before that are kept"
        )
        failures = self._failures
        self._end_running(FAILED, "the test binary ended while this test ran")
        self._failures = failures  # no total counts those

    def _end_running(self, status: int, message: str) -> None:
        for name in list(self._running.elements()):
            self._end_test(name, status, {"message": message})

    def _end_test(self, name: str, status: int, event: Event) -> None:
        self.has_begun = True
        key = self._key_of(name)
        self._running[key] -= 1
        if self._running[key] <= 0:
            del self._running[key]
        if status == FAILED:
            self._failures += 1
        seconds = seconds_in(event.get("exec_time"))
        why = None if status == PASSED else self._cause_in(event)

        if nextest := _NEXTEST.fullmatch(name):
            tries = tries_in(nextest["tries"]) or 1
            if status == PASSED and tries > 1:
                status = FLAKY
            add = self._stressed.add if self._is_stress else self._sink.add
            add((nextest["binary"], nextest["name"], status, seconds, tries, why))
        elif doc := _DOC_TEST.fullmatch(name[:_START_OF_LINE]):
            file = portable(doc["file"], self._checkout)
            line = int(doc["line"])
            message, text, _, _ = why or ("", "", "", 0)
            why = detail(message, text, file, line) if why else place(file, line)
            group = f"{self._binary}::{file}" if self._binary else file
            self._doc_tests.append((line, (group, doc["item"] or "crate", status, seconds, 1, why)))
        else:
            self._sink.add((self._binary, name, status, seconds, 1, why))

    def _cause_in(self, event: Event) -> Detail:
        message = text_at(event, "message") or text_at(event, "reason")
        output = text_at(event, "stdout") or ""
        panic = _PANIC.search(output)
        if not panic:
            return detail(message, output)
        file = in_repository(panic["file"], self._checkout)
        message = message or panic["new"] or (panic["old"] or "").partition("\n")[0]
        return detail(message, output, file, panic["line"] if file else 0)

    def end(self) -> None:
        sink = self._sink
        if self._open_suites and self._is_nextest:
            sink.problem("cut-off", "it ends before its suites do; the tests before that are kept")
        elif self._is_nextest:  # it starts each ignored test, and does not end all of them
            self._end_running(SKIPPED, "")
        elif self._open_suites or (self._running and self.has_begun):
            self._abort_suite()
        sink.check_total("the run", self._counted_failures, self._failures)
        if self.cargos_verdict and self.has_begun and not (self._failures or sink.problems):
            sink.problem("error", f"a test binary failed outside any test: {self.cargos_verdict}")
        self._stressed.close()
        sink.merged_away += self._stressed.joined
        self._add_doc_tests()

    def _add_doc_tests(self) -> None:
        """Numbers each item's examples, since their lines change with any edit above them."""
        examples: Counter[tuple[str, str]] = Counter()
        for _, case in sorted(self._doc_tests, key=lambda each: each[0]):
            group, item, status, seconds, attempts, why = case
            examples[group, item] += 1
            name = f"{item} (example {examples[group, item]})"
            self._sink.add((group, name, status, seconds, attempts, why))
