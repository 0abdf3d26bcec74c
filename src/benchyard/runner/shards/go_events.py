"""Follows the events of `go test -json` as they come."""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Any

from benchyard.runner.shards.watching import TestWatcher, processes_in

if TYPE_CHECKING:
    from psutil import Process

_LAST_LINES = ("PASS\n", "FAIL\n")  # of a test binary that comes to its end


@dataclass
class PackageRun:
    """One package's test binary. Times are monotonic."""

    began: float
    waited: float
    """The seconds before it in which no package ran, which is when it was built."""
    first_test_began: float | None = None
    ended: float | None = None
    has_failed: bool = False
    is_whole: bool = False
    """Its binary came to its end."""
    has_panicked: bool = False
    is_explained: bool = False
    """A test was failed for the panic."""
    running: dict[str, float] = field(default_factory=dict)
    """Each with the time of the last event of it or of a subtest."""
    paused: set[str] = field(default_factory=set)
    finished: set[str] = field(default_factory=set)
    """Only those at the top level."""

    @property
    def active(self) -> dict[str, float]:
        """The running tests that wait neither for their turn nor for a subtest."""
        running = dict(self.running)
        parents = {
            test[:place] for test in running for place, sign in enumerate(test) if sign == "/"
        }
        return {test: since for test, since in running.items() if test not in parents | self.paused}


class GoEvents(TestWatcher):
    """A test is known here by its package, a space and its name."""

    def __init__(self, limit: float | None, folders: Mapping[str, str], copy: IO[str]) -> None:
        super().__init__(limit)
        self._folders = folders
        self._copy = copy
        self._idle_since: float | None = None
        self.packages: dict[str, PackageRun] = {}

    def hear(self, lines: str) -> str:
        self._copy.write(lines)
        shown = []
        for line in lines.removesuffix("\n").split("\n"):
            try:
                event = json.loads(line)
                shown.append(event.get("Output", ""))
            except (ValueError, AttributeError):
                shown.append(f"{line}\n")
                continue
            if "Package" in event:
                self._take(event)
        return "".join(shown)

    def _take(self, event: dict[str, Any]) -> None:
        now = time.monotonic()
        name = event["Package"]
        if name not in self.packages:
            self.note_a_test()
            self.packages[name] = PackageRun(now, now - self._idle_since if self._idle_since else 0)
            self._idle_since = None
        package = self.packages[name]
        action = event.get("Action")
        test = event.get("Test")
        if action == "output":
            output = event.get("Output", "")
            package.is_whole = package.is_whole or (not test and output in _LAST_LINES)
            package.has_panicked = package.has_panicked or output.startswith("panic: ")
        elif test:
            self._take_test(package, test, str(action), now)
        elif action in ("pass", "fail", "skip"):
            package.ended = now
            package.has_failed = action == "fail"
            if all(each.ended for each in self.packages.values()):
                self._idle_since = now

    def _take_test(self, package: PackageRun, test: str, action: str, now: float) -> None:
        parent, _, _ = test.rpartition("/")
        if parent in package.running:
            package.running[parent] = now
        if action in ("run", "cont"):
            package.first_test_began = package.first_test_began or now
            package.running[test] = now
            package.paused.discard(test)
            package.is_whole = package.has_panicked = False  # an earlier test only printed that
        elif action == "pause":
            package.paused.add(test)
        elif action in ("pass", "fail", "skip"):
            package.running.pop(test, None)
            package.is_explained = action == "fail" and package.has_panicked
            if not parent:
                package.finished.add(test)

    def running(self, pid: int) -> dict[str, float]:
        return {
            f"{name} {test}": since
            for name, package in list(self.packages.items())
            if not package.ended
            for test, since in package.active.items()
        }

    def processes_of(self, test: str, pid: int) -> "Iterable[Process]":
        """The package's test binary, which the go tool starts in the package's folder."""
        package, _, _ = test.partition(" ")

        def is_its_binary(process: "Process") -> bool:
            is_test = any(word.startswith("-test.") for word in process.cmdline())
            return is_test and process.environ().get("PWD") == self._folders.get(package)

        return processes_in(pid, is_its_binary)
