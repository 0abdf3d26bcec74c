"""Follows what GoogleTest prints, since it writes its report only if it comes to its end."""

import re
import time
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from benchyard.log import strip_colours
from benchyard.model.cases import FAILED, PASSED, SKIPPED
from benchyard.runner.shards.watching import TestWatcher, processes_in

if TYPE_CHECKING:
    from psutil import Process

_BEGIN = re.compile(r"\[ RUN      \] (\S+\.\S+)\s*$")
_END = re.compile(r"\[(       OK |  FAILED  |  SKIPPED )\] ([^\s,]+)")
_ALL_DONE = re.compile(r"\[==========\] \d+ tests? from .* ran\.")
_FAILURE = re.compile(r": Failure$|\(\d+\): error: ")  # the latter as on Windows
_STATUSES = {"OK": PASSED, "FAILED": FAILED, "SKIPPED": SKIPPED}
_KEPT_LINES = 200  # of one test


class Finished(NamedTuple):
    name: str
    status: int
    seconds: float
    output: str


class GoogleTestOutput(TestWatcher):
    """A test is known here by its full name, `Suite.Test`."""

    def __init__(self, limit: float | None) -> None:
        super().__init__(limit)
        self.since = 0.0
        self._lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self.current: str | None = None
        self.unreported: list[Finished] = []
        """The tests that have ended since a report was last written."""
        self.has_failed_outside_tests = False

    @property
    def output(self) -> str:
        """What the present test has printed."""
        return "\n".join(self._lines)

    def hear(self, lines: str) -> str:
        for line in strip_colours(lines).splitlines():
            if self.current:
                self._hear_in_test(line, self.current)
            elif begun := _BEGIN.search(line):
                self.since = self.note_a_test()
                self._lines.clear()
                self.current = begun[1]
            elif _ALL_DONE.search(line):
                self.unreported = []
            elif _FAILURE.search(line):
                self.has_failed_outside_tests = True
        return lines

    def _hear_in_test(self, line: str, test: str) -> None:
        ended = _END.search(line)
        if not ended or ended[2] != test:  # a test may run tests of its own
            self._lines.append(line)
            return
        status = _STATUSES[ended[1].strip()]
        output = "" if status == PASSED else self.output
        self.unreported.append(Finished(test, status, time.monotonic() - self.since, output))
        self.current = None

    def running(self, pid: int) -> dict[str, float]:
        test = self.current
        return {test: self.since} if test else {}

    def processes_of(self, test: str, pid: int) -> "Iterable[Process]":
        return processes_in(pid, lambda process: process.name() not in ("bash", "sh"))


def first_failure_in(output: str) -> str:
    """A failed test's output from its first failure on, worded as in GoogleTest's report."""
    found = re.search(r"^(.*): Failure\n((?s:.*?))(?=^.*: Failure$|\Z)", output, re.MULTILINE)
    return f"{found[1]}\n{found[2]}" if found else ""
