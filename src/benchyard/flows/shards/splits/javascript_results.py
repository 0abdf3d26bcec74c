"""Makes cases of what jest and vitest have noted, each only once though a file runs again."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchyard.flows.shards.endings import ShardOver
from benchyard.flows.shards.splits.cases import cases_in, failed_case
from benchyard.model.cases import Case
from benchyard.runner.shards.javascript_notes import FileRun, Titles, titles_of

_FILE_FAILED = "Test suite failed to run"  # by which a report tells an error outside the tests


class Results:
    """Those of one try."""

    def __init__(self, names: Mapping[str, str], scratch: Path) -> None:
        self._names = names
        """The name of each file, by its path."""
        self._report = scratch / "files.json"
        self._told: dict[tuple[str, str], Counter[Titles]] = defaultdict(Counter)
        """By a file's path and project."""

    def has_told(self, run: FileRun, test: Titles) -> bool:
        return test in self._told[run.path, run.project]

    def new_in(self, runs: Sequence[FileRun]) -> tuple[list[Case], ShardOver | None]:
        """The cases that have not been told yet, and any failure of a file outside its tests."""
        if not runs:
            return [], None
        files = list(map(self._as_in_jests_report, runs))
        self._report.write_text(
            json.dumps({"numTotalTestSuites": len(files), "testResults": files})
        )
        return cases_in(self._report)

    def blame(self, run: FileRun, test: Titles, why: str, output: str, seconds: float) -> Case:
        """The failure of a test that has ended its process."""
        self._told[run.path, run.project][test] += 1
        name = " > ".join(filter(None, test))
        return failed_case(self._names[run.path], name, why, output, seconds)

    def _as_in_jests_report(self, run: FileRun) -> dict[str, Any]:
        end: Mapping[str, Any] = run.end if run.end and run.is_whole else {}
        told = self._told[run.path, run.project]
        to_pass_over = told.copy()
        tests = []
        for test in end.get("testResults", run.results):
            titles = titles_of(test)
            if to_pass_over[titles]:
                to_pass_over[titles] -= 1
            else:
                told[titles] += 1
                tests.append(test)
        error = end.get("error")
        return {
            "testFilePath": self._names[run.path],
            "testResults": tests,
            "failureMessage": f"{_FILE_FAILED}\n{error}" if error else end.get("failureMessage"),
            "testExecError": bool(error or end.get("testExecError")),
        }
