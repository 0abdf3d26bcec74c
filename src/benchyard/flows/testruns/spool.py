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
from benchyard.formats.testruns.source import Repeats, Stream
from benchyard.model.cases import Case
from benchyard.runner.machine import usable_cores

_WORTH_A_PROCESS = 4 << 20
_MOST_PROCESSES = 64


@dataclass(frozen=True)
class Spooled:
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
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.start = file, file.tell()
        self.sizes: list[int] = []

    def add(self, rows: list[Case]) -> None:
        # Version 2 does not look for repeated objects, and is quicker.
        self.sizes.append(self._file.write(marshal.dumps(rows, 2)))

    def restart(self) -> None:
        self.start, self.sizes = self._file.tell(), []


def _spool(folder: Path, max_bytes: int, repeats: Repeats | None, report: ReportFile) -> Spooled:
    path = folder / str(os.getpid())
    with path.open("ab") as file:
        output = _Output(file)
        stream = Stream(report.open, max_bytes, report.size)
        read = read_report(stream, report.label, output, repeats)
    return Spooled(report, read, path, output.start, tuple(output.sizes))


def _as_a_worker() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)


def spool(
    reports: Sequence[ReportFile], folder: Path, max_bytes: int, repeats: Repeats | None
) -> list[Spooled]:
    work = partial(_spool, folder, max_bytes, repeats)
    count = min(
        len(reports), sum(report.size for report in reports) // _WORTH_A_PROCESS, _MOST_PROCESSES
    )
    # Only by fork: a fresh Python would not find an action's libraries.
    count = min(count, usable_cores()) if sys.platform == "linux" else 1
    if count < 2:
        try:
            return list(map(work, reports))
        finally:
            close_archives()
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _as_a_worker)
    try:
        return list(pool.map(work, reports, chunksize=max(len(reports) // (count * 16), 1)))
    except BrokenProcessPool:
        raise ServiceError("a process that read reports was killed; check the memory") from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
