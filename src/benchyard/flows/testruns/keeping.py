"""Keeps a test run that the store refused in a file, and reads such a file for `record`.

The file has the rows of the run's summary, and then those of its cases if they were to be stored.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

from benchyard.errors import InputError
from benchyard.model import testfile
from benchyard.model.cases import Case, TestRun
from benchyard.model.runfile import RunFileError, parse_row
from benchyard.store.testruns import Batches

_START = b'{"benchyard":1,"row":"tests",'
_CASES_IN_A_BATCH = 10_000


def write_test_run(run: TestRun, batches: Batches, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(testfile.encode_summary(run))
        if run.has_cases:
            file.writelines(testfile.encode_cases(run, batches))


def is_test_run(name: str) -> bool:
    """Whether this names a file that `write_test_run` wrote."""
    if not (os.path.isfile(name) and os.access(name, os.R_OK)):
        return False
    with open(name, "rb") as file:
        return file.read(len(_START)) == _START


@dataclass(frozen=True)
class _KeptCases:
    """The cases in a file, which can be gone through more than once."""

    path: Path
    summary_rows: int

    def __iter__(self) -> Iterator[tuple[str, str, list[Case]]]:
        with self.path.open(encoding="utf-8") as file:
            rows = testfile.rows_in(islice(file, self.summary_rows, None))
            cases = (testfile.case_in(row) for row in rows if row["row"] == "case")
            for (config, source), own in groupby(cases, lambda case: (case.config, case.source)):
                spooled = map(testfile.spooled, own)
                while batch := list(islice(spooled, _CASES_IN_A_BATCH)):
                    yield config, source, batch


def read_test_run(path: Path) -> tuple[TestRun, Batches]:
    """Reads a kept test run. Raises `InputError` unless all of it is there."""
    try:
        with path.open(encoding="utf-8") as file:
            summary_rows = parse_row(file.readline(), 1)["rows"]
            file.seek(0)
            run = testfile.decode_summary(testfile.rows_in(islice(file, summary_rows)))
        batches = _KeptCases(path, summary_rows) if run.has_cases else ()
        if run.has_cases and sum(len(rows) for _, _, rows in batches) != run.counts.tests:
            raise RunFileError("it lacks some of its cases")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path}: not a usable file of a test run: {error}. Pass it on as benchyard wrote it."
        ) from None
    return run, batches
