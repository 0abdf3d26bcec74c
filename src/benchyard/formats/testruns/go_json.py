"""The events of `go test -json`."""

import json
import re

from benchyard.formats.reader import text_at
from benchyard.formats.testruns.source import Sink, Stream, Tail, detail, seconds_in
from benchyard.model.cases import FAILED, PASSED, SKIPPED

_ENDS = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED}
_FRAME = re.compile(r"\s*(=== \w+|--- \w+:) ")


def read(stream: Stream, sink: Sink) -> None:
    sink.repeats = "attempts"  # a package and a name are one test, however often it runs
    running: dict[str, dict[str, Tail]] = {}  # by package and test; the package's own is under ""
    explained: set[str] = set()
    tested: set[str] = set()  # of others there is only a compiler's output
    is_cut = False

    def finish(package: str, test: str, status: int, seconds: object = 0) -> None:
        output = str(running[package].pop(test, ""))
        explained.update([package] if status == FAILED else ())
        sink.rows.append(
            (package, test, status, seconds_in(seconds), 1, detail("", output) if status else None)
        )

    for line in filter(str.strip, stream.lines()):
        try:
            event, is_cut = json.loads(line), False
        except (ValueError, RecursionError):
            is_cut = line.startswith("{")
            if re.match(r"FAIL\s+\S+ \[\w+ failed\]", line):
                sink.problem("error", line)
            continue
        action, test = text_at(event, "Action"), text_at(event, "Test") or ""
        package = (
            text_at(event, "Package") or (text_at(event, "ImportPath") or "").partition(" ")[0]
        )
        if not action or action == "build-fail":
            continue
        tests = running.setdefault(package, {"": Tail()})
        tested.update(() if action == "build-output" else (package,))
        if action == "run" and test:
            tests[test] = Tail()
        elif (
            action.endswith("output")
            and (output := text_at(event, "Output"))
            and not _FRAME.match(output)
        ):
            tests.get(test, tests[""]).add(output)
        elif action in _ENDS and test:
            finish(package, test, _ENDS[action], event.get("Elapsed"))
        elif action in _ENDS:
            for name in [name for name in tests if name and action == "fail"]:
                finish(package, name, FAILED)  # it never ended; a benchmark's end is not reported
            if action == "fail" and package not in explained:
                sink.problem("error", f"{package} failed outside any test: {tests['']}")
            del running[package]
            explained.discard(package)
        sink.flush()

    for package, tests in running.items():
        for name in list(filter(None, tests)):
            finish(package, name, FAILED)
    if is_cut or running.keys() & tested:
        sink.problem("cut-off", "it ends before its packages do; the tests before that are kept")
