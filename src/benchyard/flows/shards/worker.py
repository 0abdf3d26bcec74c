"""Runs the programs of one shard under its limits, and keeps track of what they have done."""

import threading
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchyard.analysis.shards.balancing import (
    listing_of,
)
from benchyard.analysis.shards.shares import Share, share_of
from benchyard.flows.shards.bringing_back import Luggage
from benchyard.flows.shards.endings import ShardOver, failure_of, shown
from benchyard.flows.shards.reports import Reports, Tests
from benchyard.log import Log
from benchyard.model.shards import REPORTS, Shard
from benchyard.render.words import plural
from benchyard.runner.process import Ended, Watcher, run_process
from benchyard.runner.shards.scripts import with_arguments
from benchyard.runner.shards.watching import TestWatcher

_LAST_INSTANT = 0.001  # seconds that are left when the time is up, since 0 would mean no limit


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
    listing_seconds: float = 0.0
    spans: dict[str, float] = field(default_factory=dict)
    starts: dict[str, float] = field(default_factory=dict)
    script: str = field(init=False)
    luggage: Luggage = field(init=False)
    reports: Reports = field(init=False)
    _reads_the_command: bool = True

    def __post_init__(self) -> None:
        task = self.shard.task
        self.script = task.command
        self.reports = Reports(self.out / REPORTS, task.reports, self.folder)
        self.luggage = Luggage(self.shard.id, task.bring_back, self.folder, self._files, self.out)

    @property
    def _files(self) -> Path:
        return self.scratch / "files"

    @property
    def may_retry(self) -> bool:
        return self.tries <= self.shard.task.retries

    def reads_own_reports_only(self) -> None:
        """Leaves unread what the command itself reports, or its tests would count at two levels."""
        self._reads_the_command = False
        self.reports.declared = ()

    def begin_try(self) -> None:
        self.tries += 1
        self.reports.begin_try(self.tries)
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

    def take_share(
        self,
        keys: Sequence[str],
        ties: Mapping[str, Iterable[str]] | None = None,
        weights: Mapping[str, int] | None = None,
        starts: Mapping[str, int] | None = None,
    ) -> Share:
        """Returns this shard's share as `share_of` does, and notes which all the tests were."""
        self.listing = listing_of(keys)
        return share_of(self.shard, keys, ties or {}, weights, starts)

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
        is_read = self._reads_the_command and not is_listing
        reports = self.reports.folder if is_read else self.scratch / "unread"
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
        return failure_of(self.watch(arguments, variables))

    def list_tests(self, arguments: Sequence[str], variables: Mapping[str, str]) -> str:
        """Like `run`, for a call that only lists the tests. Nothing that it writes is kept."""
        began = time.monotonic()
        ended = self._process(arguments, variables, None, is_listing=True)
        self.listing_seconds += time.monotonic() - began
        self.luggage.pass_over()
        return failure_of(ended)

    def read(self) -> Tests:
        """Reads this try's reports."""
        found = self.reports.read()
        self.tests = self.tests or len(found.all)
        self.failed = found.failed
        return found
