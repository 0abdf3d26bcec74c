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
from benchyard.model.fetched import MANIFEST, Fetched, Part, WorkflowRun, attempt_in
from benchyard.model.measurement import Problem

_ENDINGS = (".xml", ".trx", ".json", ".jsonl", ".ndjson", ".tap", ".out", ".junit", ".zip")
_MOST_NESTED = 3


@dataclass(frozen=True)
class ReportFile:
    """`members` lead into a zip. One that `is_named` must be a report; others are only tried."""

    path: Path
    label: str
    size: int
    is_named: bool = False
    members: tuple[int, ...] = ()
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
                archive = zipfile.ZipFile(file) if depth < len(self.members) else archive
            yield file


@lru_cache(maxsize=1)
def _archive(path: Path, *version: int) -> zipfile.ZipFile:
    """Kept open, or each of a zip's members would cost reading its whole index."""
    return zipfile.ZipFile(path)


def close_archives() -> None:
    """Windows cannot delete a file that is open."""
    _archive.cache_clear()


@dataclass
class ReportFiles:
    reports: list[ReportFile] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    run: WorkflowRun | None = None
    """The workflow run that `fetch` took them from."""
    patterns: Sequence[str] = ()
    """Where they were looked for."""


def find_reports(
    patterns: Sequence[str], limits: Limits, configs: Sequence[str] = ()
) -> ReportFiles:
    """A report under a folder that is called as one of `configs` belongs to that configuration."""
    here, found, seen = Path.cwd(), ReportFiles(patterns=patterns), set()

    def add(path: Path, **known: object) -> None:
        if path.resolve() not in seen:
            seen.add(path.resolve())
            label = label_of(path, here)
            config = next((part for part in Path(label).parts[::-1] if part in configs), "")
            report = replace(ReportFile(path, label, path.stat().st_size, config=config), **known)  # type: ignore[arg-type]
            found.reports += _within(report, limits, found.problems)

    for pattern in split_patterns(patterns, here):
        if folder := _fetched_folder(here / pattern):
            fetched = _manifest(folder / MANIFEST)
            found.run = fetched.run
            found.problems += fetched.problems
            for part in fetched.parts:
                for path in matching(str(folder / part.folder), here):
                    add(path, slot=part.slot, attempt=part.attempt, config=part.config)
        elif paths := matching(pattern, here):
            for path in paths:
                add(path, is_named=not (here / pattern).is_dir())
        else:
            found.problems.append(Problem("nothing", pattern, f"no such file in {here}"))
    return found


def _within(report: ReportFile, limits: Limits, problems: list[Problem]) -> Iterator[ReportFile]:
    name = report.label.lower().removesuffix(".gz")
    if not (report.is_named or name.endswith(_ENDINGS)) or "__macosx/" in name:
        return
    if not name.endswith(".zip"):
        attempt, rest = attempt_in(report.label)
        if (
            attempt and not report.slot
        ):  # the path up to the part with the attempt stands for its job
            start, mark, end = rest.partition("runattempt")
            report = replace(report, slot=start + mark + end.partition("/")[0], attempt=attempt)
        yield report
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
        label, members = f"{report.label}/{entry.filename}", (*report.members, index)
        inner = replace(report, label=label, size=entry.file_size, is_named=False, members=members)
        yield from _within(inner, limits, problems)


def _fetched_folder(path: Path) -> Path | None:
    """A manifest counts only where `fetch` puts it, never inside an artifact."""
    if os.path.isfile(path / MANIFEST):
        return path
    runs = [p.parent for p in path.glob(f"[0-9]*-[0-9]*/{MANIFEST}")] if os.path.isdir(path) else []
    if len(runs) > 1:
        names = ", ".join(sorted(run.name for run in runs)[-10:])
        raise InputError(f"{path} holds several runs; name one of its folders: {names}")
    return next(iter(runs), None)


def _manifest(path: Path) -> Fetched:
    try:
        found = json.loads(path.read_bytes())
        parts, problems = (
            (Part(**p) for p in found["parts"]),
            (Problem(**p) for p in found["problems"]),
        )
        return Fetched(WorkflowRun(**found["run"]), tuple(parts), tuple(problems))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}); fetch the run again") from None
