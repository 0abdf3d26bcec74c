"""Sets up our reporters for jest and vitest, and reads what they note."""

import json
import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from benchyard.runner.shards.notes import NotesFile
from benchyard.runner.shards.watching import TestWatcher

_SCRIPTS = Path(__file__).with_name("javascript")

Titles = tuple[str, ...]
"""Those of a test's `describe` blocks, and its own."""


class Listing(NamedTuple):
    paths: list[str]
    has_threshold: bool
    """The run fails below some coverage."""


@dataclass(eq=False)
class FileRun:
    """One test file in one project. Times are monotonic."""

    path: str
    project: str
    heard: float
    first: Titles | None = None
    running: Titles | None = None
    """The test that began last, until it ends. jest tells the start of one that it skips too."""
    results: list[dict[str, Any]] = field(default_factory=list)
    """As they came, in the words of jest's report."""
    end: Mapping[str, Any] | None = None
    """What the runner said of the whole file."""

    @property
    def is_whole(self) -> bool:
        """Whether it came to its end. jest ends the file of a dead worker with an error."""
        if self.end is None:
            return False
        has_lost_worker = self.end.get("testExecError") and not self.end["testResults"]
        return not (has_lost_worker and self.running)


def install(scratch: Path) -> Path:
    """Copies the scripts to a folder in which no runner transforms them, and returns that."""
    return Path(shutil.copytree(_SCRIPTS, scratch / "node_modules" / "benchyard"))


class JavaScriptWatcher(TestWatcher):
    """Watches files. One hangs if none of its tests has begun or ended for too long."""

    def __init__(self, limit: float | None, scripts: Path, settings: Mapping[str, object]) -> None:
        super().__init__(limit)
        (scripts / "settings.json").write_text(json.dumps(settings))
        (scripts / "notes.jsonl").write_bytes(b"")
        self._notes = NotesFile(scripts / "notes.jsonl")
        self._runs: dict[tuple[str, str], FileRun] = {}
        self.listings: list[Listing] = []
        self.bails = False
        self.are_names_chosen = False
        """The user's command selects tests by their names."""
        self.errors: list[str] | None = None
        """Those outside all files, once the runner has come to its end."""

    def runs(self) -> list[FileRun]:
        """The files that have begun so far."""
        for row in self._notes.new_rows():
            match row:
                case ["files", paths, has_threshold]:
                    self.listings.append(Listing(paths, has_threshold))
                case ["settings", are_names_chosen, bails]:
                    self.are_names_chosen = are_names_chosen
                    self.bails = bails
                case ["end", errors]:
                    self.errors = errors
                case [kind, path, project, *more]:
                    now = time.monotonic()
                    run = self._runs.setdefault((path, project), FileRun(path, project, now))
                    run.heard = now
                    _take(run, kind, more)
                    if kind == "file" and not self.first_test_began:
                        (on_the_clock,) = more
                        self.first_test_began = now - (time.time() - on_the_clock)
        return list(self._runs.values())

    @property
    def start_seconds(self) -> float:
        self.runs()
        return max(super().start_seconds, 0.0)

    def running(self, pid: int) -> dict[str, float]:
        return {run.path: run.heard for run in self.runs() if run.end is None}


def _take(run: FileRun, kind: str, more: list[Any]) -> None:
    match kind, more:
        case "begin", [titles]:
            if run.running and run.first == tuple(titles):  # jest tries a dead worker's file again
                run.results.clear()
            run.running = tuple(titles)
            run.first = run.first or run.running
        case "result", [test]:
            run.results.append(test)
            if titles_of(test) == run.running:
                run.running = None
        case "file ended", [end]:
            run.end = end


def titles_of(test: Mapping[str, Any]) -> Titles:
    return (*test["ancestorTitles"], test["title"])
