"""Reads reports on all cores into temporary files, from which their cases can be gone through."""

import marshal
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from benchyard.errors import ServiceError
from benchyard.flows.testruns.finding import ReportFile, close_archives
from benchyard.formats.testruns import Read, read_report
from benchyard.formats.testruns.attempts import Repeats
from benchyard.formats.testruns.source import Stream
from benchyard.model.cases import Case
from benchyard.runner.machine import usable_cores

_WORTH_A_PROCESS = 4 << 20  # bytes of reports
_MOST_PROCESSES = 64
_CHUNKS_PER_PROCESS = 16
_MARSHAL_VERSION = 4  # it writes a string that cases share only once


@dataclass(frozen=True)
class Spooled:
    """A report that was read. Its cases lie in `path` from `start` on, in batches of `sizes`."""

    report: ReportFile
    read: Read
    path: Path
    start: int
    sizes: tuple[int, ...]

    def batches(self) -> Iterator[list[Case]]:
        with self.path.open("rb") as file:
            file.seek(self.start)
            for size in self.sizes:
                yield marshal.loads(file.read(size))


class _Output:
    """The `Sink` that appends one report's cases to a file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.start = file.tell()
        self.sizes: list[int] = []

    def add(self, rows: list[Case]) -> None:
        self.sizes.append(self._file.write(marshal.dumps(rows, _MARSHAL_VERSION)))

    def restart(self) -> None:
        self.start = self._file.tell()
        self.sizes = []


def _spool(
    folder: Path, max_bytes: int, checkout: str, repeats: Repeats | None, report: ReportFile
) -> Spooled:
    path = folder / str(os.getpid())
    with path.open("ab") as file:
        output = _Output(file)
        stream = Stream(report.open, max_bytes, report.size, checkout)
        read = read_report(stream, report.label, output, repeats)
    return Spooled(report, read, path, output.start, tuple(output.sizes))


def _checkout() -> str:
    """The root of the repository that the working folder is in, or nothing."""
    here = Path.cwd()
    roots = (folder for folder in (here, *here.parents) if os.path.exists(folder / ".git"))
    return str(next(roots, ""))


def _die_on_signals() -> None:
    """Lets a signal end a worker at once, and leaves the message to its parent."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)


def _processes_for(reports: Sequence[ReportFile]) -> int:
    # Only by fork: a fresh Python would not find an action's libraries.
    if sys.platform != "linux":
        return 1
    worthwhile = sum(report.size for report in reports) // _WORTH_A_PROCESS
    return min(len(reports), worthwhile, usable_cores(), _MOST_PROCESSES)


def spool(
    reports: Sequence[ReportFile], folder: Path, max_bytes: int, repeats: Repeats | None
) -> list[Spooled]:
    """Reads the reports into files in `folder`, with as many processes as pay off."""
    work = partial(_spool, folder, max_bytes, _checkout(), repeats)
    count = _processes_for(reports)
    if count < 2:
        try:
            return list(map(work, reports))
        finally:
            close_archives()
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _die_on_signals)
    chunk = max(len(reports) // (count * _CHUNKS_PER_PROCESS), 1)
    try:
        return list(pool.map(work, reports, chunksize=chunk))
    except BrokenProcessPool:
        raise ServiceError("a process that read reports was killed; check the memory") from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
