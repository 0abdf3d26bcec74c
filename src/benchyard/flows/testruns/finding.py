"""Finds the test reports among files, folders, globs and zip archives."""

import json
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import IO

from benchyard.archives import ArchiveError, Limits, entries_of, open_zip
from benchyard.errors import InputError
from benchyard.files import label_of, matching, split_patterns
from benchyard.model.fetched import MANIFEST, Fetched, JobEnd, Part, WorkflowRun, attempt_in
from benchyard.model.measurement import Problem

_ENDINGS = (".xml", ".trx", ".json", ".jsonl", ".ndjson", ".tap", ".out", ".junit", ".zip")
_MOST_NESTED = 3
_MOST_NAMED = 10  # runs, in a message


@dataclass(frozen=True)
class ReportFile:
    """A file that may be a test report, on disk or within zip archives."""

    path: Path
    label: str
    size: int
    is_named: bool = False
    """The user named this very file, so it must be a report. Others are only tried."""
    members: tuple[int, ...] = ()
    """Its number in the zip at `path`, and in each further zip within that."""
    config: str = ""
    slot: str = ""
    attempt: int = 0

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            if not self.members:
                yield stack.enter_context(self.path.open("rb"))
                return
            status = self.path.stat()
            archive = _archive(self.path, status.st_mtime_ns, status.st_size, os.getpid())
            for depth, member in enumerate(self.members, 1):
                file = stack.enter_context(archive.open(archive.infolist()[member]))
                if depth < len(self.members):
                    archive = zipfile.ZipFile(file)
            yield file


@lru_cache(maxsize=1)
def _archive(path: Path, *version: int) -> zipfile.ZipFile:
    """Opens a zip and keeps it open, or each of its members would cost reading its whole index."""
    return zipfile.ZipFile(path)


def close_archives() -> None:
    """Closes the zip that was kept open, as Windows cannot delete a file that is open."""
    _archive.cache_clear()


@dataclass
class ReportFiles:
    reports: list[ReportFile] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    run: WorkflowRun | None = None
    """The workflow run that `fetch` took them from."""
    jobs: Sequence[JobEnd] = ()
    """The jobs of that run."""
    patterns: Sequence[str] = ()
    """Where they were looked for."""


def find_reports(
    patterns: Sequence[str], limits: Limits, configs: Sequence[str] = ()
) -> ReportFiles:
    """Finds the reports that the patterns name.

    A report under a folder that has the name of one of `configs` belongs to that configuration.
    """
    here = Path.cwd()
    found = ReportFiles(patterns=patterns)
    seen: set[Path] = set()

    def add(path: Path, *, is_named: bool = False, part: Part | None = None) -> None:
        if path.resolve() in seen:
            return
        seen.add(path.resolve())
        report = ReportFile(path, label_of(path, here), path.stat().st_size, is_named)
        if part:
            report = replace(report, config=part.config, slot=part.slot, attempt=part.attempt)
        else:
            innermost_first = reversed(Path(report.label).parts)
            report = replace(report, config=next((n for n in innermost_first if n in configs), ""))
        found.reports += _within(report, limits, found.problems)

    for pattern in split_patterns(patterns, here):
        if folder := _fetched_folder(here / pattern):
            fetched = _manifest(folder / MANIFEST)
            found.run = fetched.run
            found.jobs = fetched.jobs
            found.problems += fetched.problems
            for part in fetched.parts:
                for path in matching(str(folder / part.folder), here):
                    add(path, part=part)
        elif paths := matching(pattern, here):
            for path in paths:
                add(path, is_named=not (here / pattern).is_dir())
        else:
            found.problems.append(Problem("nothing", pattern, f"no such file in {here}"))
    return found


def _within(report: ReportFile, limits: Limits, problems: list[Problem]) -> Iterator[ReportFile]:
    """Yields the file if it may be a report, or, if it is a zip, those in it that may be."""
    name = report.label.lower().removesuffix(".gz")
    if not (report.is_named or name.endswith(_ENDINGS)) or "__macosx/" in name:
        return
    if not name.endswith(".zip"):
        yield _with_attempt(report)
        return
    try:
        if len(report.members) >= _MOST_NESTED:
            raise ArchiveError(f"it lies within more than {_MOST_NESTED} archives")
        with report.open() as file, open_zip(file, limits) as archive:
            entries = entries_of(archive, limits)
    except (ArchiveError, zipfile.BadZipFile, OSError, EOFError, RuntimeError, ValueError) as error:
        problems.append(Problem("unreadable", report.label, f"it cannot be unpacked: {error}"))
        return
    for index, entry in entries:
        label = f"{report.label}/{entry.filename}"
        members = (*report.members, index)
        inner = replace(report, label=label, size=entry.file_size, is_named=False, members=members)
        yield from _within(inner, limits, problems)


def _with_attempt(report: ReportFile) -> ReportFile:
    """Takes the attempt from a `runattempt<N>` in the report's path, unless it is known.

    The path up to the end of that folder's name then stands for its job.
    """
    attempt, path = attempt_in(report.label)
    if not attempt or report.slot:
        return report
    start, mark, end = path.partition("runattempt")
    return replace(report, slot=start + mark + end.partition("/")[0], attempt=attempt)


def _fetched_folder(path: Path) -> Path | None:
    """The folder of a fetched run that is `path` or lies right in it, if there is one.

    A manifest counts only where `fetch` puts it, never inside an artifact.
    """
    if not os.path.isdir(path):
        return None
    if os.path.isfile(path / MANIFEST):
        return path
    runs = [manifest.parent for manifest in path.glob(f"[0-9]*-[0-9]*/{MANIFEST}")]
    if len(runs) > 1:
        names = ", ".join(sorted(run.name for run in runs)[-_MOST_NAMED:])
        raise InputError(f"{path} holds several runs; name one of its folders: {names}")
    return next(iter(runs), None)


def _manifest(path: Path) -> Fetched:
    try:
        found = json.loads(path.read_bytes())
        parts = tuple(Part(**part) for part in found["parts"])
        problems = tuple(Problem(**problem) for problem in found["problems"])
        jobs = tuple(JobEnd(**job) for job in found.get("jobs", ()))
        return Fetched(WorkflowRun(**found["run"]), parts, problems, jobs)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}); fetch the run again") from None
