"""Reads test reports, as `benchyard tests` does, and gives their tests one by one."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from benchyard.analysis.testruns.jobs import with_jobs
from benchyard.analysis.testruns.merging import case_of, disabled_reruns, merged
from benchyard.api.problems import IncompleteError
from benchyard.archives import Limits
from benchyard.errors import InputError
from benchyard.flows.archives import ArchiveOptions
from benchyard.flows.testruns.finding import ReportFiles, find_reports
from benchyard.flows.testruns.options import ReportOptions
from benchyard.flows.testruns.reading import read_all
from benchyard.model.cases import STATUSES

Status = Literal["passed", "skipped", "flaky", "failed"]


@dataclass(frozen=True)
class Case:
    """One test, with its attempts merged. What a report does not say is empty or 0."""

    config: str
    group: str
    """Its class, file or package."""
    name: str
    status: Status
    seconds: float
    attempts: int
    message: str
    text: str
    file: str
    line: int
    source: str
    """Its job or its report."""


class Reports:
    """The tests that `read_tests` found. Close it, or use it in `with`.

    They lie in a temporary folder and not in memory, and can be gone through more than once.
    """

    problems: tuple[str, ...]
    """What is missing or damaged. It is empty without `allow_problems`."""
    counts: dict[Status, int]
    """How many tests have each status."""

    def __init__(self, files: ReportFiles, *, max_bytes: int, merge_repeats: bool) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="benchyard-")
        self._is_closed = False
        try:
            self._read = read_all(
                files,
                Path(self._scratch.name),
                max_bytes=max_bytes,
                merge_repeats=merge_repeats,
                allow_empty=False,
            )
        except BaseException:
            self.close()
            raise
        run, _ = with_jobs(self._read.run, files.jobs, conclusion=None, history=())
        self.problems = tuple(map(str, run.problems))
        self.counts = {
            "passed": run.counts.passed,
            "skipped": run.counts.skipped,
            "flaky": run.counts.flaky,
            "failed": run.counts.failed,
        }

    def __iter__(self) -> Iterator[Case]:
        self._require_open()
        for piece, rows in merged(self._read.pieces):
            for row in rows:
                case = case_of(piece, row)
                yield Case(
                    config=case.config,
                    group=case.group,
                    name=case.name,
                    status=cast(Status, STATUSES[case.status]),
                    seconds=case.seconds,
                    attempts=case.attempts,
                    message=case.message,
                    text=case.text,
                    file=case.file,
                    line=case.line,
                    source=case.source,
                )
            self._require_open()

    def __len__(self) -> int:
        return self._read.run.counts.tests

    @property
    def is_rerun_disabled(self) -> bool:
        """Whether this is PyTorch's kind of run that repeats disabled tests."""
        self._require_open()
        return self._read.is_all_junit and bool(disabled_reruns(merged(self._read.pieces)))

    def _require_open(self) -> None:
        if self._is_closed:
            raise InputError("these reports are closed; go through them within their `with`")

    def close(self) -> None:
        self._is_closed = True
        self._scratch.cleanup()

    def __enter__(self) -> "Reports":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read_tests(
    *paths: str | os.PathLike[str],
    merge_repeats: bool = False,
    max_report_size: int = ReportOptions.max_report_size,
    max_archive_size: int = ArchiveOptions.max_archive_size,
    max_archive_entries: int = ArchiveOptions.max_archive_entries,
    allow_problems: bool = False,
) -> Reports:
    """Reads test reports of any known format: files, folders, globs, zips or a fetched run.

    The keywords are the flags of `benchyard tests`, with sizes in bytes. A failed test is no error.
    Raises `IncompleteError` if a report is missing, empty or damaged, or if a fetched run's job
    died, unless `allow_problems` is set.
    """
    if not paths:
        raise InputError("name the reports: files, folders, globs or zip archives")
    limits = Limits(max_archive_size, max_archive_entries)
    files = find_reports([os.fspath(path) for path in paths], limits)
    reports = Reports(files, max_bytes=max_report_size, merge_repeats=merge_repeats)
    if reports.problems and not allow_problems:
        reports.close()
        raise IncompleteError(reports.problems)
    return reports
