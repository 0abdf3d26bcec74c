"""Runs the programs of one shard under its limits, and reads the reports that they leave."""

import json
import os
import shutil
import signal
import threading
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchyard.analysis.shards.balancing import (
    balance,
    group_of,
    key_of,
    leaders_of,
    listing_of,
    urgent_among,
)
from benchyard.archives import Limits, safe_name
from benchyard.files import matching
from benchyard.flows.shards.bringing_back import Luggage
from benchyard.flows.testruns.finding import find_reports
from benchyard.formats.testruns import read_report
from benchyard.formats.testruns.source import Stream
from benchyard.formats.testruns.writing import as_ctrf
from benchyard.log import Log
from benchyard.model.cases import FAILED, SKIPPED, Case
from benchyard.model.run import digest
from benchyard.model.shards import REPORTS, Shard, Status
from benchyard.render.words import plural
from benchyard.runner.process import Ended, Watcher, run_process
from benchyard.runner.shards.scripts import with_arguments
from benchyard.runner.shards.watching import TestWatcher

LARGEST_REPORT = 4 << 30
_ARCHIVE_LIMITS = Limits(size=20 << 30, entries=1_000_000)  # for a zip among the reports
_LAST_INSTANT = 0.001  # seconds that are left when the time is up, since 0 would mean no limit
_SIGNAL_OFFSET = 128  # which a shell adds to a signal's number
_LARGEST_EXIT_CODE = 0xFFFF  # above it lie Windows' codes for crashes


class ShardOver(Exception):
    """The shard is over, and is not tried again."""

    def __init__(self, status: Status, message: str) -> None:
        self.status = status
        self.message = message


@dataclass
class Tests:
    """The keys of the tests in one try's reports. It is the `Sink` that their reader fills."""

    passed: set[str] = field(default_factory=set)
    skipped: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    reports: int = 0

    @property
    def all(self) -> set[str]:
        return self.passed | self.skipped | self.failed

    def add(self, rows: list[Case]) -> None:
        kinds = {FAILED: self.failed, SKIPPED: self.skipped}
        for group, name, status, *_ in rows:
            kinds.get(status, self.passed).add(key_of(group, name))

    def restart(self) -> None:
        """Does nothing, since a set takes no harm from a key that is added again."""


@dataclass
class Worker:
    """One shard at work. Its split fills in the fields that its result will report."""

    shard: Shard
    top: Path
    """The root of its files."""
    folder: Path
    """Where the command runs."""
    out: Path
    """For the files that are kept."""
    scratch: Path
    """For those that are not."""
    environment: Mapping[str, str]
    log: Log
    stop: threading.Event | None = None
    started: float = field(default_factory=time.monotonic)
    tries: int = 0
    exit_code: int | None = None
    tests: int = 0
    listing: str | None = None
    ignored_split: bool = False
    last_output: str = ""
    failed: set[str] = field(default_factory=set)
    """The tests that failed in the last try."""
    doubt: str = ""
    """Why those may not be all that is wrong."""
    warnings: list[str] = field(default_factory=list)
    split: str = ""
    restarts: int = 0
    urgent: set[str] = field(default_factory=set)
    """Those of its share that run first."""
    listing_seconds: float = 0.0
    spans: dict[str, float] = field(default_factory=dict)
    starts: dict[str, float] = field(default_factory=dict)
    script: str = field(init=False)
    luggage: Luggage = field(init=False)
    _reads_the_command: bool = True
    _leaders: dict[str, str] = field(default_factory=dict)
    _seen: dict[Path, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        task = self.shard.task
        self.script = task.command
        self.luggage = Luggage(self.shard.id, task.bring_back, self.folder, self._files, self.out)

    @property
    def _files(self) -> Path:
        return self.scratch / "files"

    @property
    def reports(self) -> Path:
        """The folder for the reports of the present try."""
        return self.out / REPORTS / str(self.tries)

    @property
    def may_retry(self) -> bool:
        return self.tries <= self.shard.task.retries

    def reads_own_reports_only(self) -> None:
        """Leaves unread what the command itself reports, or its tests would count at two levels."""
        self._reads_the_command = False

    def begin_try(self) -> None:
        self.tries += 1
        self.reports.mkdir(parents=True)
        self._seen = self._declared()
        if self.tries > 1:
            self.log.info(f"Running the failed tests again, try {self.tries}")

    def restart(self, so_far: int, left: Collection[str]) -> None:
        """Counts a restart for the tests that are left, unless the try has had all it may."""
        most = self.shard.task.restarts
        if so_far >= most:
            why = f"tests ended its process more often than `restarts` allows ({most})"
            raise ShardOver("crashed", f"{why}; {self.tell_unrun(left)}")
        self.restarts += 1
        self.log.info("A test has ended its process. Running the rest in a new one")

    def tell_unrun(self, keys: Collection[str]) -> str:
        """Lists in the log what never ran, and returns that in short."""
        names = sorted(map(shown, keys))
        self.log.info("\n  ".join(("These never ran:", *names)))
        noun = "file" if self.split in ("jest", "vitest") else "test"
        if self.split == "go" and all(key.endswith("::") for key in keys):
            noun = "package"
        return f"{plural(len(names), noun)} never ran, such as {names[0]}"

    def share(
        self,
        keys: Sequence[str],
        ties: Mapping[str, Iterable[str]] | None = None,
        weights: Mapping[str, int] | None = None,
        starts: Mapping[str, int] | None = None,
    ) -> list[str]:
        """Returns this shard's share of all the tests, and notes which those were.

        Tests that have one of their `ties` in common stay together. `weights` replace the task's.
        """
        task = self.shard.task
        usual = task.usual
        failed = set(task.failed_lately)
        if weights is None:
            weights = task.weights
        else:  # a whole file or package has failed if any of its tests has
            failed |= {key_of(group_of(key), "") for key in failed}
            usual = sum(weights.values()) // len(weights) if weights else usual
        self._leaders = leaders_of(ties or {})
        places = balance(keys, weights, usual, task.count, self._leaders, starts)
        self.listing = listing_of(keys)
        mine = [key for key in keys if places[key] == self.shard.index]
        known = {**task.weights, **weights}
        self.urgent = urgent_among(mine, self._leaders, failed, known, task.knows_all)
        return mine

    def with_companions(self, keys: Collection[str]) -> set[str]:
        """These tests and all that stay together with them."""
        leaders = {self._leaders.get(key, key) for key in keys}
        return {*keys, *(key for key, leader in self._leaders.items() if leader in leaders)}

    @property
    def time_left(self) -> float | None:
        """The seconds until the shard's time limit, if it has one."""
        limit = self.shard.task.timeout
        if not limit:
            return None
        return max(limit - (time.monotonic() - self.started), _LAST_INSTANT)

    @property
    def is_out_of_time(self) -> bool:
        return self.time_left == _LAST_INSTANT and self.exit_code is None

    def out_of_time(self, running: Collection[str] = ()) -> ShardOver:
        """The end of a shard whose time is up, while these tests ran."""
        why = f"it was stopped at the time limit of {self.shard.task.timeout:g} s"
        if running:
            why += f", in {', '.join(sorted(running))}"
        return ShardOver("timed out", why)

    def _process(
        self,
        arguments: Sequence[str],
        variables: Mapping[str, str],
        watcher: Watcher | None,
        *,
        is_listing: bool,
    ) -> Ended:
        reports = (
            self.reports if not is_listing and self._reads_the_command else self.scratch / "unread"
        )
        reports.mkdir(exist_ok=True)
        folders = {"BENCHYARD_REPORTS": str(reports), "BENCHYARD_FILES": str(self._files)}
        ended = run_process(
            with_arguments(self.script, arguments),
            subject=self.shard.title,
            folder=self.folder,
            environment={**self.environment, **folders, **variables},
            timeout=self.time_left,
            silence=self.shard.task.silence,
            log=self.log,
            echo=not is_listing,
            stop=self.stop,
            watcher=watcher,
        )
        self.exit_code = ended.code
        self.last_output = "\n".join(ended.last_lines)
        if ended.problem and self.is_out_of_time:
            return replace(
                ended, problem=replace(ended.problem, message=self.out_of_time().message)
            )
        return ended

    def watch(
        self,
        arguments: Sequence[str],
        variables: Mapping[str, str],
        watcher: TestWatcher | None = None,
    ) -> Ended:
        """Runs the command's tests, and returns how it ended."""
        ended = self._process(arguments, variables, watcher, is_listing=False)
        self.luggage.pack()
        if watcher and watcher.start_seconds:
            self.starts.setdefault("", self.listing_seconds + watcher.start_seconds)
        return ended

    def run(self, arguments: Sequence[str], variables: Mapping[str, str]) -> str:
        """Runs the command's tests, and returns why it failed or an empty text.

        Raises `ShardOver` unless the command came to its own end.
        """
        return _failure_of(self.watch(arguments, variables))

    def list_tests(self, arguments: Sequence[str], variables: Mapping[str, str]) -> str:
        """Like `run`, for a call that only lists the tests. Nothing that it writes is kept."""
        began = time.monotonic()
        ended = self._process(arguments, variables, None, is_listing=True)
        self.listing_seconds += time.monotonic() - began
        self.luggage.pass_over()
        return _failure_of(ended)

    def report(self, cases: Sequence[Case]) -> None:
        """Adds these cases to the present try's reports."""
        if cases:
            name = f"results-{len(os.listdir(self.reports)) + 1}.json"
            (self.reports / name).write_text(json.dumps(as_ctrf(cases)))

    def adopt(self, folder: Path) -> Tests:
        """Moves a folder's reports to those of the present try, and returns their tests."""
        tests = _read(folder)
        for path in sorted(folder.iterdir()):
            name = f"{len(os.listdir(self.reports)) + 1}-{path.name}"
            shutil.move(path, self.reports / name)
        return tests

    def _declared(self) -> dict[Path, int]:
        """The files that the task names as its reports, with the times of their last change."""
        patterns = self.shard.task.reports if self._reads_the_command else ()
        paths = (path for text in patterns for path in matching(text, self.folder))
        return {path: path.stat().st_mtime_ns for path in paths}

    def keep_declared(self) -> None:
        """Copies the task's named reports that were written since the last call.

        One that came with the files is stale, and stays out.
        """
        before = self._seen
        self._seen = self._declared()
        count = len(os.listdir(self.reports))
        fresh = (path for path, stamp in self._seen.items() if before.get(path) != stamp)
        for number, path in enumerate(fresh, count):
            shutil.copyfile(path, self.reports / safe_name(f"{number}-{path.name}"))

    def mend_names(self) -> None:
        """Renames the reports whose names an artifact cannot hold.

        upload-artifact refuses a whole folder for one name with a colon, as a time has.
        """
        for place, folders, files in os.walk(self.out / REPORTS, topdown=False):
            for name in (*folders, *files):
                if name != safe_name(name):
                    mended = safe_name(f"{digest(name, length=6)}-{name}")
                    Path(place, name).rename(Path(place, mended))

    def read(self) -> Tests:
        """Reads this try's reports."""
        self.keep_declared()
        found = _read(self.reports)
        self.tests = self.tests or len(found.all)
        self.failed = found.failed
        return found


def _read(folder: Path) -> Tests:
    """Reads a folder's reports. One with no tests is dropped, as a shard may well have none."""
    found = Tests()
    for report in find_reports([str(folder)], _ARCHIVE_LIMITS).reports:
        stream = Stream(report.open, LARGEST_REPORT, report.size)
        read = read_report(stream, report.label, found)
        if read.format:
            found.reports += 1
        if [p.kind for p in read.problems] == ["nothing"] and not report.members:
            report.path.unlink()
        elif read.format and read.problems:
            why = f"its report {report.path.name}: {read.problems[0].message}"
            raise ShardOver("failed", why)
    return found


def shown(key: str) -> str:
    """A test's, file's or item's key as people know it."""
    group, _, name = key.partition("::")
    return group if name in ("", group) else key.removeprefix("::")


def _failure_of(ended: Ended) -> str:
    """Why a process failed, or an empty text. Raises `ShardOver` unless it came to its own end."""
    if not ended.problem:
        return ""
    if ended.problem.kind == "timeout":
        raise ShardOver("timed out", ended.problem.message)
    if how := crash_of(ended):
        raise ShardOver("crashed" if ended.code else "not run", how)
    return ended.problem.message


def crash_of(ended: Ended) -> str | None:
    """Says how a process crashed or failed to start. Returns None if it exited by itself."""
    code = ended.code
    said = ended.problem.message if ended.problem else None
    if code is None or code < 0 or code > _LARGEST_EXIT_CODE:
        return said
    names = {member.value + _SIGNAL_OFFSET: member.name for member in signal.Signals}
    return f"{said}, which stands for {names[code]}" if code in names else None
