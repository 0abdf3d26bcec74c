"""The reports of a shard's tries, each try in a folder of its own."""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchyard.analysis.shards.balancing import key_of
from benchyard.archives import Limits, safe_name
from benchyard.files import matching
from benchyard.flows.shards.endings import ShardOver
from benchyard.flows.testruns.finding import find_reports
from benchyard.formats.testruns import read_report
from benchyard.formats.testruns.source import Stream
from benchyard.formats.testruns.writing import as_ctrf
from benchyard.model.cases import FAILED, SKIPPED, Case
from benchyard.model.run import digest

LARGEST_REPORT = 4 << 30
_ARCHIVE_LIMITS = Limits(size=20 << 30, entries=1_000_000)  # for a zip among the reports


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


class Reports:
    def __init__(self, top: Path, declared: Sequence[str], working_folder: Path) -> None:
        self._top = top
        self._working_folder = working_folder
        self._seen: dict[Path, int] = {}
        self.declared = declared
        """The patterns of the reports that the command writes elsewhere."""
        self.folder = top
        """That of the present try."""

    def begin_try(self, number: int) -> None:
        self.folder = self._top / str(number)
        self.folder.mkdir(parents=True)
        self._seen = self._declared()

    def add(self, cases: Sequence[Case]) -> None:
        """Adds these cases to the present try's reports."""
        if cases:
            name = f"results-{len(os.listdir(self.folder)) + 1}.json"
            (self.folder / name).write_text(json.dumps(as_ctrf(cases)))

    def adopt(self, folder: Path) -> Tests:
        """Moves a folder's reports to those of the present try, and returns their tests."""
        tests = _read(folder)
        for path in sorted(folder.iterdir()):
            name = f"{len(os.listdir(self.folder)) + 1}-{path.name}"
            shutil.move(path, self.folder / name)
        return tests

    def _declared(self) -> dict[Path, int]:
        """The files that the task names as its reports, with the times of their last change."""
        paths = (path for text in self.declared for path in matching(text, self._working_folder))
        return {path: path.stat().st_mtime_ns for path in paths}

    def keep_declared(self) -> None:
        """Copies the task's named reports that were written since the last call.

        One that came with the files is stale, and stays out.
        """
        before = self._seen
        self._seen = self._declared()
        count = len(os.listdir(self.folder))
        fresh = (path for path, stamp in self._seen.items() if before.get(path) != stamp)
        for number, path in enumerate(fresh, count):
            shutil.copyfile(path, self.folder / safe_name(f"{number}-{path.name}"))

    def mend_names(self) -> None:
        """Renames the reports whose names an artifact cannot hold.

        upload-artifact refuses a whole folder for one name with a colon, as a time has.
        """
        for place, folders, files in os.walk(self._top, topdown=False):
            for name in (*folders, *files):
                if name != safe_name(name):
                    mended = safe_name(f"{digest(name, length=6)}-{name}")
                    Path(place, name).rename(Path(place, mended))

    def read(self) -> Tests:
        """Reads those of the present try."""
        self.keep_declared()
        return _read(self.folder)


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
