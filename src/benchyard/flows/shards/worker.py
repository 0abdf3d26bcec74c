"""Runs the programs of one shard under its limits, and reads the reports that they leave."""

import os
import shutil
import signal
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchyard.analysis.shards.balancing import balance, key_of, listing_of
from benchyard.archives import Limits, safe_name
from benchyard.files import matching
from benchyard.flows.testruns.finding import find_reports
from benchyard.formats.testruns import read_report
from benchyard.formats.testruns.source import Stream
from benchyard.log import Log
from benchyard.model.cases import FAILED, SKIPPED, Case
from benchyard.model.run import digest
from benchyard.model.shards import REPORTS, Shard, Status
from benchyard.runner.process import Ended, run_process
from benchyard.runner.shards.scripts import with_arguments

_LARGEST_REPORT = 4 << 30
_ARCHIVE_LIMITS = Limits(size=20 << 30, entries=1_000_000)  # for a zip among the reports
_LAST_INSTANT = 0.001  # seconds that are left when the time is up, since 0 would mean no limit
_TESTS_FAILED = 1  # the exit code of pytest and GoogleTest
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
    script: str = field(init=False)
    _seen: dict[Path, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.script = self.shard.task.command

    @property
    def only_tests_failed(self) -> bool:
        """Whether failed tests explain the last exit code.

        If something else may have failed too, a retry of those tests alone would hide it.
        """
        return self.exit_code == _TESTS_FAILED and "Sanitizer" not in self.last_output

    @property
    def reports(self) -> Path:
        """The folder for the reports of the present try."""
        return self.out / REPORTS / str(self.tries)

    def begin_try(self) -> None:
        self.tries += 1
        self.reports.mkdir(parents=True)
        self._seen = self._declared()
        if self.tries > 1:
            self.log.info(f"Running the failed tests again, try {self.tries}")

    def share(self, keys: Sequence[str]) -> list[str]:
        """Returns this shard's share of all the tests, and notes which those were."""
        task = self.shard.task
        places = balance(keys, task.weights, task.usual, task.count)
        self.listing = listing_of(keys)
        return [key for key in keys if places[key] == self.shard.index]

    @property
    def time_left(self) -> float | None:
        """The seconds until the shard's time limit, if it has one."""
        limit = self.shard.task.timeout
        if not limit:
            return None
        return max(limit - (time.monotonic() - self.started), _LAST_INSTANT)

    def start(
        self, arguments: Sequence[str], variables: Mapping[str, str], *, echo: bool = True
    ) -> Ended:
        """Runs the command and returns how it ended. Raises `ShardOver` only at a time limit."""
        task = self.shard.task
        ended = run_process(
            with_arguments(self.script, arguments),
            subject=self.shard.title,
            folder=self.folder,
            environment={**self.environment, "BENCHYARD_REPORTS": str(self.reports), **variables},
            timeout=self.time_left,
            silence=task.silence,
            log=self.log,
            echo=echo,
            stop=self.stop,
        )
        self.exit_code = ended.code
        self.last_output = "\n".join(ended.last_lines)
        if ended.problem and ended.problem.kind == "timeout":
            why = ended.problem.message
            if self.time_left == _LAST_INSTANT:
                why = f"it was stopped at the time limit of {task.timeout:g} s"
            raise ShardOver("timed out", why)
        return ended

    def run(
        self, arguments: Sequence[str], variables: Mapping[str, str], *, echo: bool = True
    ) -> str:
        """Runs the command, and returns why it failed or an empty text.

        Raises `ShardOver` unless the command came to its own end.
        """
        ended = self.start(arguments, variables, echo=echo)
        if ended.problem and (how := crash_of(ended)):
            raise ShardOver("crashed" if ended.code else "not run", how)
        return ended.problem.message if ended.problem else ""

    def _declared(self) -> dict[Path, int]:
        """The files that the task names as its reports, with the times of their last change."""
        paths = (path for text in self.shard.task.reports for path in matching(text, self.folder))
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
        """Reads this try's reports. One with no tests is dropped, as a shard may well have none."""
        self.keep_declared()
        found = Tests()
        for report in find_reports([str(self.reports)], _ARCHIVE_LIMITS).reports:
            stream = Stream(report.open, _LARGEST_REPORT, report.size)
            read = read_report(stream, report.label, found)
            if read.format:
                found.reports += 1
            if [p.kind for p in read.problems] == ["nothing"] and not report.members:
                report.path.unlink()
            elif read.format and read.problems:
                why = f"its report {report.path.name}: {read.problems[0].message}"
                raise ShardOver("failed", why)
        self.tests = self.tests or len(found.all)
        self.failed = found.failed
        return found


def crash_of(ended: Ended) -> str | None:
    """Says how a process crashed or failed to start. Returns None if it exited by itself."""
    code = ended.code
    said = ended.problem.message if ended.problem else None
    if code is None or code < 0 or code > _LARGEST_EXIT_CODE:
        return said
    names = {member.value + _SIGNAL_OFFSET: member.name for member in signal.Signals}
    return f"{said}, which stands for {names[code]}" if code in names else None
