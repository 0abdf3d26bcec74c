"""Watches the runners that start a process for each test: CTest and nextest."""

import re
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from benchyard.log import strip_colours
from benchyard.runner.process import birth_of
from benchyard.runner.shards.watching import TestWatcher, processes_in

if TYPE_CHECKING:
    from psutil import Process

_CTEST_BEGIN = re.compile(r"\s+Start\s+(\d+): (.*)")
_CTEST_END = re.compile(r"[\d/ ]*Test\s+#(\d+): (.*?)\s+([\d.]+) sec")


class CTestResult(NamedTuple):
    word: str
    """As CTest prints it, such as `Passed` or `Exception: SegFault`."""
    seconds: float


class CTestWatcher(TestWatcher):
    def __init__(self, limit: float | None) -> None:
        super().__init__(limit)
        self._running: dict[str, tuple[str, float]] = {}
        """Each test's name and start, by its number."""
        self.results: dict[str, CTestResult] = {}

    def hear(self, lines: str) -> str:
        for line in strip_colours(lines).splitlines():
            if begun := _CTEST_BEGIN.fullmatch(line):
                self._running[begun[1]] = begun[2], self.note_a_test()
            elif (ended := _CTEST_END.fullmatch(line)) and ended[1] in self._running:
                name, _ = self._running.pop(ended[1])
                word = ended[2].removeprefix(name).replace("***", " ").strip(". :")
                self.results[name] = CTestResult(" ".join(word.split()), float(ended[3]))
        return lines

    def running(self, pid: int) -> dict[str, float]:
        return dict(list(self._running.values()))

    def processes_of(self, test: str, pid: int) -> "Iterable[Process]":
        """CTest's child that is the test, which has the same place among those that run."""
        runners = processes_in(pid, lambda process: process.name().startswith("ctest"))
        if not runners:
            return ()
        children = processes_in(pid, lambda process: process.ppid() == runners[0].pid)
        names = list(self.running(pid))
        if len(children) != len(names) or test not in names:
            return ()
        children.sort(key=birth_of)
        return processes_in(children[names.index(test)].pid, lambda _: True)


class NextestWatcher(TestWatcher):
    """A test is known here by its name and its process's id, as binaries share names."""

    def __init__(self, limit: float | None) -> None:
        super().__init__(limit)
        self._seen: dict[str, float] = {}

    def hear(self, lines: str) -> str:
        if not self.first_test_began and "Starting " in strip_colours(lines):
            self.note_a_test()
        return lines

    def is_sign_of_life(self, data: bytes) -> bool:
        """nextest says each minute that a hung test is slow."""
        return not all(b"SLOW" in line for line in data.splitlines() if line.strip())

    def running(self, pid: int) -> dict[str, float]:
        found = {}

        def note(process: "Process") -> bool:
            words = process.cmdline()
            parent = process.parent()
            if "--exact" in words[:-1] and parent and parent.name().startswith("cargo-nextest"):
                test = f"{words[words.index('--exact') + 1]} {process.pid}"
                found[test] = self._seen.get(test, time.monotonic())
            return False

        processes_in(pid, note)
        self._seen = found
        return found

    def processes_of(self, test: str, pid: int) -> "Iterable[Process]":
        _, _, own = test.rpartition(" ")
        return processes_in(int(own), lambda _: True)

    def why_stopped(self, name: str) -> str | None:
        return next(
            (why for test, why in self.hung.items() if test.rpartition(" ")[0] == name), None
        )
