"""Notices a test that hangs, and ends its process in a way that leaves a stack dump."""

import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from benchyard.environment import IS_WINDOWS
from benchyard.runner.process import Watcher

if TYPE_CHECKING:
    from psutil import Process


class TestWatcher(Watcher, ABC):
    """Holds each running test to a time limit. A subclass knows which tests those are.

    It ends only a hung test's own process, so a runner that has several goes on with the rest.
    """

    def __init__(self, limit: float | None) -> None:
        self._limit = limit
        self._aborted: list[Process] = []
        self._stopped: set[tuple[str, float]] = set()
        """With when each began, since a runner may start a test again."""
        self.began = time.monotonic()
        self.first_test_began: float | None = None
        self.hung: dict[str, str] = {}
        """Why each test was stopped."""

    @abstractmethod
    def running(self, pid: int) -> dict[str, float]:
        """The running tests, each with the monotonic time at which it began."""

    def processes_of(self, test: str, pid: int) -> "Iterable[Process]":
        """The processes to end if this test hangs. With none, the whole program is ended."""
        return ()

    @property
    def start_seconds(self) -> float:
        """How long the program took to reach its first test."""
        return self.first_test_began - self.began if self.first_test_began else 0.0

    def note_a_test(self) -> float:
        """Returns the time, for a test that begins now."""
        now = time.monotonic()
        self.first_test_began = self.first_test_began or now
        return now

    def look(self, pid: int, silence: str | None) -> str | None:
        if self._kill_survivors() or not (self._limit or silence):
            return None
        now = time.monotonic()
        running = self.running(pid)
        if silence:
            why = silence
            hung = list(running)
        else:
            why = f"it was stopped at the limit of {self._limit:g} s for one test"
            hung = [test for test, since in running.items() if now - since >= (self._limit or 0)]
        hung = [test for test in hung if (test, running[test]) not in self._stopped]
        if not hung:
            return silence
        self._stopped.update((test, running[test]) for test in hung)
        self.hung.update(dict.fromkeys(hung, why))
        self._aborted = list({each for test in hung for each in self.processes_of(test, pid)})
        for process in self._aborted:
            _abort(process)
        return None if self._aborted else why

    def _kill_survivors(self) -> bool:
        """Kills what has outlived the last abort. Returns whether there was one."""
        aborted = self._aborted
        self._aborted = []
        for process in aborted:
            with suppress(Exception):
                process.kill()
        return bool(aborted)


def _abort(process: "Process") -> None:
    """Sends the signal on which Go, Python's faulthandler and most crash handlers print stacks."""
    with suppress(Exception):  # it may just have ended
        if IS_WINDOWS:
            process.kill()
        else:
            process.send_signal(signal.SIGABRT)


def processes_in(pid: int, is_wanted: "Callable[[Process], bool]") -> "list[Process]":
    """The wanted ones among a process and all that are below it."""
    import psutil

    found = []
    with suppress(psutil.Error):
        top = psutil.Process(pid)
        for process in (top, *top.children(recursive=True)):
            with suppress(psutil.Error):
                if is_wanted(process):
                    found.append(process)
    return found
