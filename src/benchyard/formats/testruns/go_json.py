"""The events of `go test -json`."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from benchyard.formats.reader import text_at
from benchyard.formats.testruns.fields import Tail, detail, seconds_in
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.model.cases import FAILED, PASSED, SKIPPED

_ENDS = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED}
_FRAME = re.compile(r"\s*(=== \w+|--- \w+:) ")
_SETUP_FAILURE = re.compile(r"FAIL\s+\S+ \[\w+ failed\]")


@dataclass
class _Package:
    """A package whose end has not come yet."""

    name: str
    output: Tail = field(default_factory=Tail)
    running: dict[str, Tail] = field(default_factory=dict)
    """The output of each test that has begun and not ended."""
    has_failed_test: bool = False

    def end_test(self, test: str, status: int, seconds: object, sink: Sink) -> None:
        output = str(self.running.pop(test, ""))
        if status == FAILED:
            self.has_failed_test = True
        why = None if status == PASSED else detail("", output)
        sink.rows.append((self.name, test, status, seconds_in(seconds), 1, why))

    def fail_running_tests(self, sink: Sink) -> None:
        for test in list(self.running):
            self.end_test(test, FAILED, 0, sink)

    def fail(self, sink: Sink) -> None:
        self.fail_running_tests(sink)
        if not self.has_failed_test:
            sink.problem("error", f"{self.name} failed outside any test: {self.output}")


def read(stream: Stream, sink: Sink) -> None:
    sink.repeats = "attempts"  # a package and a name are one test, however often it runs
    packages: dict[str, _Package] = {}
    tested: set[str] = set()  # of others there is only a compiler's output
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
            packages[name] = _Package(name)
        package = packages[name]
        if action != "build-output":
            tested.add(name)

        test = text_at(event, "Test") or ""
        if action == "run" and test:
            package.running[test] = Tail()
        elif action.endswith("output"):
            output = text_at(event, "Output")
            if output and not _FRAME.match(output):
                package.running.get(test, package.output).add(output)
        elif action in _ENDS and test:
            package.end_test(test, _ENDS[action], event.get("Elapsed"), sink)
        elif action in _ENDS:
            # What still runs in a package that passes is a benchmark, whose end is not reported.
            if action == "fail":
                package.fail(sink)
            del packages[name]
        sink.flush()

    for package in packages.values():
        package.fail_running_tests(sink)
    if is_cut or packages.keys() & tested:
        sink.problem("cut-off", "it ends before its packages do; the tests before that are kept")


def _package_of(event: Any) -> str:
    import_path, _, _ = (text_at(event, "ImportPath") or "").partition(" ")
    return text_at(event, "Package") or import_path
