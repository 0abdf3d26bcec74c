"""Reads what the pytest plugin notes, while the tests run and when they have ended."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from benchyard.runner.shards.notes import NotesFile
from benchyard.runner.shards.watching import TestWatcher, processes_in

if TYPE_CHECKING:
    from psutil import Process


class Collected(NamedTuple):
    """All that one pytest process collected, before the split."""

    digest: str
    tests: int
    at: float
    """In seconds since 1970."""


class Running(NamedTuple):
    key: str
    pid: int
    since: float
    stem: Path
    """Its process's files, without their endings."""


@dataclass
class Notes:
    """The notes of one run of the script. A key is the number of a pytest, a space and a test."""

    started: set[str] = field(default_factory=set)
    ended: set[str] = field(default_factory=set)
    """Both are numbers of pytests."""
    collected: list[Collected] = field(default_factory=list)
    due: set[str] = field(default_factory=set)
    results: dict[str, dict[str, Any]] = field(default_factory=dict)
    running: dict[Path, Running] = field(default_factory=dict)
    """The test that each process has begun and not ended."""


class PytestWatcher(TestWatcher):
    def __init__(self, limit: float | None, folder: Path) -> None:
        super().__init__(limit)
        self._folder = folder
        self._files: dict[Path, NotesFile] = {}
        self._notes = Notes()

    def notes(self) -> Notes:
        """All that has been noted so far."""
        for path in sorted(self._folder.glob("*.notes")):
            if path not in self._files:
                self._files[path] = NotesFile(path)
            self._take(path.with_suffix(""), self._files[path].new_rows())
        return self._notes

    def _take(self, stem: Path, rows: Iterator[Any]) -> None:
        notes = self._notes
        turn, _, _ = stem.name.partition("-")
        notes.started.add(turn)
        for row in rows:
            match row:
                case ["end"]:
                    notes.ended.add(turn)
                case ["listing", digest, tests, at]:
                    notes.collected.append(Collected(digest, tests, at))
                case ["due", keys]:
                    notes.due.update(keys)
                case ["begin", key, pid]:
                    notes.running[stem] = Running(key, pid, time.monotonic(), stem)
                    notes.results.pop(key, None)  # a plugin may run a test again
                case ["result", key, result]:
                    notes.running.pop(stem, None)
                    notes.results[key] = result

    def running(self, pid: int) -> dict[str, float]:
        alive = {process.pid for process in processes_in(pid, lambda _: True)}
        tests = self.notes().running.values()
        return {test.key: test.since for test in tests if test.pid in alive}

    def processes_of(self, test: str, pid: int) -> "Iterable[Process]":
        own = [each for each in self._notes.running.values() if each.key == test]
        for each in own:
            each.stem.with_suffix(".stopped").write_text(self.hung[test])
        return processes_in(pid, lambda process: process.pid in {each.pid for each in own})
