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


class Ends(Exception):
    """The shard is over, and is not tried again."""

    def __init__(self, status: Status, message: str) -> None:
        self.status, self.message = status, message


@dataclass
class Tests:
    """By key, the tests in one try's reports."""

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
        pass


@dataclass
class Worker:
    """`folder` is where the command runs, `out` what is kept, and `scratch` what is not."""

    shard: Shard
    folder: Path
    out: Path
    scratch: Path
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
    warnings: list[str] = field(default_factory=list)
    script: str = field(init=False)
    _seen: dict[Path, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.script = self.shard.task.command

    @property
    def only_tests_failed(self) -> bool:
        """If something else may have too, a retry of the failed tests alone would hide it."""
        return self.exit_code == 1 and "Sanitizer" not in self.last_output

    @property
    def reports(self) -> Path:
        return self.out / REPORTS / str(self.tries)

    def begin_try(self) -> None:
        self.tries += 1
        self.reports.mkdir(parents=True)
        self._seen = self._declared()
        if self.tries > 1:
            self.log.info(f"Running the failed tests again, try {self.tries}")

    def share(self, keys: Sequence[str]) -> list[str]:
        task = self.shard.task
        places = balance(keys, task.weights, task.usual, task.count)
        self.listing = listing_of(keys)
        return [key for key in keys if places[key] == self.shard.index]

    @property
    def time_left(self) -> float | None:
        limit = self.shard.task.timeout
        return limit and max(limit - (time.monotonic() - self.started), 0.001)

    def start(
        self, arguments: Sequence[str], variables: Mapping[str, str], *, echo: bool = True
    ) -> Ended:
        """Raises `Ends` only at a time limit."""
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
        self.exit_code, self.last_output = ended.code, "\n".join(ended.last_lines)
        if ended.problem and ended.problem.kind == "timeout":
            is_total = (self.time_left or 1) <= 0.001
            limit = f"it was stopped at the time limit of {task.timeout or 0:g} s"
            raise Ends("timed out", limit if is_total else ended.problem.message)
        return ended

    def run(
        self, arguments: Sequence[str], variables: Mapping[str, str], *, echo: bool = True
    ) -> str:
        """Why it failed, or nothing. Raises `Ends` unless it came to its own end."""
        ended = self.start(arguments, variables, echo=echo)
        if ended.problem and (how := crash_of(ended)):
            raise Ends("crashed" if ended.code else "not run", how)
        return ended.problem.message if ended.problem else ""

    def _declared(self) -> dict[Path, int]:
        paths = (path for text in self.shard.task.reports for path in matching(text, self.folder))
        return {path: path.stat().st_mtime_ns for path in paths}

    def keep_declared(self) -> None:
        """Those that were written since the last call. One that came with the files is stale."""
        before, self._seen = self._seen, self._declared()
        count = len(os.listdir(self.reports))
        fresh = (path for path, stamp in self._seen.items() if before.get(path) != stamp)
        for number, path in enumerate(fresh, count):
            shutil.copyfile(path, self.reports / safe_name(f"{number}-{path.name}"))

    def mend_names(self) -> None:
        """upload-artifact refuses a whole folder for one name with a colon, as a time has."""
        for place, folders, files in os.walk(self.out / REPORTS, topdown=False):
            for name in (name for name in (*folders, *files) if name != safe_name(name)):
                Path(place, name).rename(Path(place, safe_name(f"{digest(name, length=6)}-{name}")))

    def read(self) -> Tests:
        """A report with no tests is dropped, since a shard may well have none."""
        self.keep_declared()
        found = Tests()
        for report in find_reports([str(self.reports)], Limits(20 << 30, 10**6)).reports:
            stream = Stream(report.open, _LARGEST_REPORT, report.size)
            read = read_report(stream, report.label, found)
            found.reports += bool(read.format)
            if [p.kind for p in read.problems] == ["nothing"] and not report.members:
                report.path.unlink()
            elif read.format and read.problems:
                raise Ends("failed", f"its report {report.path.name}: {read.problems[0].message}")
        self.tests = self.tests or len(found.all)
        return found


def crash_of(ended: Ended) -> str | None:
    """A shell reports a signal as 128 and its number, and Windows a crash as a huge code."""
    code, said = ended.code, ended.problem.message if ended.problem else None
    if code is None or code < 0 or code > 0xFFFF:
        return said
    names = {member.value + 128: member.name for member in signal.Signals}
    return f"{said}, which stands for {names[code]}" if code in names else None
