"""The events of `go test -json`."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from benchyard.formats.reader import text_at
from benchyard.formats.testruns.attempts import Ledger, repeated, retried
from benchyard.formats.testruns.fields import Tail, detail, seconds_in
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.model.cases import FAILED, PASSED, SKIPPED

_ENDS = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED}
_FRAME = re.compile(r"\s*(=== \w+|--- \w+:) ")
_SETUP_FAILURE = re.compile(r"FAIL\s+\S+ \[\w+ failed\]")
_BENCHMARK = "Benchmark"
_BENCHMARK_RESULT = re.compile(r"(?:^|\t) *\d+\t *[-+.\de]+ \S")
_PROCESSORS = re.compile(r"-\d+$")


@dataclass
class _Package:
    """One run of a package, whose end has not come yet."""

    name: str
    ended: Ledger
    """A name that comes again within the run is no retry: `-count`, or an external test's."""
    output: Tail = field(default_factory=Tail)
    running: dict[str, Tail] = field(default_factory=dict)
    """The output of each test that has begun and not ended."""
    has_failed_test: bool = False
    has_measured: bool = False
    """The benchmark that began last has printed a result. One that passes gets no event."""

    def begin_test(self, test: str) -> None:
        if test.startswith(_BENCHMARK):  # they run one at a time, so the others have ended
            self._forget_benchmarks(but_parents_of=test)
            self.has_measured = False
        self.running[test] = Tail()

    def _forget_benchmarks(self, but_parents_of: str = "") -> None:
        for test in list(self.running):
            if test.startswith(_BENCHMARK) and not but_parents_of.startswith(f"{test}/"):
                del self.running[test]

    def add_output(self, test: str, output: str) -> None:
        if (not test or test.startswith(_BENCHMARK)) and _BENCHMARK_RESULT.search(output):
            self.has_measured = True
        if not _FRAME.match(output) and output != f"{test}\n":  # a benchmark prints its name
            self.running.get(test, self.output).add(output)

    def end_test(self, test: str, status: int, seconds: object) -> None:
        if test.startswith(_BENCHMARK) and test not in self.running:
            test = _PROCESSORS.sub("", test)  # one that fails while it is timed has them added
        output = str(self.running.pop(test, ""))
        if status == FAILED:
            self.has_failed_test = True
        why = None if status == PASSED else detail("", output)
        self.ended.add((self.name, test, status, seconds_in(seconds), 1, why))

    def fail_running_tests(self) -> None:
        last = next(reversed(self.running), "")
        if self.has_measured:
            self.output.add(str(self.running.get(last, "")))
            self._forget_benchmarks()
        for test in list(self.running):
            self.end_test(test, FAILED, 0)

    def fail(self, sink: Sink) -> None:
        self.fail_running_tests()
        if not self.has_failed_test:
            sink.problem("error", f"{self.name} failed outside any test: {self.output}")

    def close(self, sink: Sink) -> None:
        self.ended.close()
        sink.merged_away += self.ended.joined


def read(stream: Stream, sink: Sink) -> None:
    tests = Ledger(retried, sink.add)  # a package that starts anew tries its tests again
    packages: dict[str, _Package] = {}
    tested: set[str] = set()  # of others there is only a compiler's output
    try:
        is_cut = _read_events(stream, sink, tests, packages, tested)
    finally:  # a damaged archive still gives what it holds
        for package in packages.values():
            package.fail_running_tests()
            package.close(sink)
        tests.close()
        sink.merged_away += tests.joined
    if is_cut or packages.keys() & tested:
        sink.problem("cut-off", "it ends before its packages do; the tests before that are kept")


def _read_events(
    stream: Stream, sink: Sink, tests: Ledger, packages: dict[str, _Package], tested: set[str]
) -> bool:
    """Follows the events, and returns whether the last one is cut off."""
    is_cut = False
    for line in filter(str.strip, stream.lines()):
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            is_cut = line.startswith("{")
            if _SETUP_FAILURE.match(line):
                sink.problem("error", line)
            continue
        is_cut = False
        action = text_at(event, "Action")
        if not action or action == "build-fail":
            continue
        name = _package_of(event)
        if name not in packages:
            packages[name] = _Package(name, Ledger(repeated, tests.add))
        package = packages[name]
        if action != "build-output":
            tested.add(name)

        test = text_at(event, "Test") or ""
        if action == "run" and test:
            package.begin_test(test)
        elif action.endswith("output"):
            package.add_output(test, text_at(event, "Output") or "")
        elif action in _ENDS and test:
            package.end_test(test, _ENDS[action], event.get("Elapsed"))
        elif action in _ENDS:
            # What still runs in a package that passes is a benchmark, whose end is not reported.
            if action == "fail":
                package.fail(sink)
            packages.pop(name).close(sink)
    return is_cut


def _package_of(event: Any) -> str:
    import_path, _, _ = (text_at(event, "ImportPath") or "").partition(" ")
    return text_at(event, "Package") or import_path
