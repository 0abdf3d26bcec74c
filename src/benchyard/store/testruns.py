"""Test runs over any back end. Their keys are those of benchmark runs, under other prefixes."""

import gzip
import io
import re
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, Any, cast

from benchyard.model import testfile
from benchyard.model.cases import Case, TestCase, TestRun
from benchyard.model.run import RefKind, Run, RunStatus, StoredRun
from benchyard.model.runfile import RunFileError
from benchyard.model.schema import violation
from benchyard.store import keys
from benchyard.store.backend import Backend
from benchyard.store.runs import unknown_key, unreadable

_ANY_MACHINE = "all"
_CHECKED_CASES = 100  # against the schema, which is too slow for millions


def key_of(run: TestRun, prefix: str = keys.TESTS) -> str:
    outcome = cast(RunStatus, run.outcome)  # a key takes any word
    like = Run(run.id, run.suite, _ANY_MACHINE, outcome, (), run.commit, run.commit_time, run.ref)
    return prefix + keys.key_of(like).removeprefix(keys.RUNS)


@contextmanager
def _rows(stream: IO[bytes]) -> Iterator[Iterator[dict[str, Any]]]:
    try:
        yield testfile.rows_in(
            io.TextIOWrapper(gzip.GzipFile(fileobj=stream, mode="rb"), "utf-8", newline="\n")
        )
    except RunFileError:
        raise
    except (
        gzip.BadGzipFile,
        EOFError,
        zlib.error,
        KeyError,
        TypeError,
        ValueError,
        AttributeError,
    ) as error:
        raise RunFileError(f"it is cut off, or a field is missing or wrong ({error})") from None


def check(key: str, stream: IO[bytes]) -> None:
    """Raises `RunFileError` unless the object is whole and under its right key."""
    with _rows(stream) as rows:
        header = None
        for number, row in enumerate(rows, 1):
            header = header or row
            is_checked = row.get("row") != "case" or number < _CHECKED_CASES
            if is_checked and (fault := violation("tests", row)):
                raise RunFileError(f"line {number}: {fault}")
        right = key_of(testfile.decode_summary([header or {}]), key[: key.index("/") + 1])
    if right != key:
        raise RunFileError(f"it holds the run that belongs at {right}")


def newest_attempts(listed: Iterable[str], address: str) -> list[StoredRun]:
    """Of a workflow run's attempts only the newest, which holds the earlier ones."""
    found: dict[tuple[str, str, str], tuple[int, StoredRun]] = {}
    for key in filter(keys.is_object, sorted(listed)):
        if not (entry := keys.parse_key(keys.RUNS + key.removeprefix(keys.TESTS))):
            raise unknown_key(key, address)
        parts = re.fullmatch(r"(\d+)-(\d{1,4})", entry.id)
        same, attempt = (
            (entry.suite, entry.commit, parts[1] if parts else entry.id),
            int(parts[2]) if parts else 0,
        )
        if same not in found or attempt > found[same][0]:
            found[same] = attempt, replace(entry, key=key)
    return [entry for _, entry in found.values()]


class TestStore:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def add(self, run: TestRun, batches: Iterable[tuple[str, str, list[Case]]]) -> tuple[str, bool]:
        """The summary's key, and whether it is new. It goes last, so its cases are always there."""
        key = key_of(run)
        if key in self._backend.keys(key):
            return key, False
        objects = [(key_of(run, keys.CASES), testfile.encode_cases(run, batches))] * run.has_cases
        for name, lines in (*objects, (key, testfile.encode_summary(run))):
            with tempfile.TemporaryFile() as file:
                with gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
                    packed.writelines(line.encode() for line in lines)
                file.seek(0)
                taken = self._backend.put([(name, file)])
        return key, not taken

    def listing(self, suite: str | None = None, kind: RefKind | None = None) -> list[StoredRun]:
        prefix = keys.prefix_of(suite, _ANY_MACHINE, kind).removeprefix(keys.RUNS) if suite else ""
        return newest_attempts(self._backend.keys(keys.TESTS + prefix), self._backend.address)

    @contextmanager
    def _reading(self, key: str, stream: IO[bytes]) -> Iterator[Iterator[dict[str, Any]]]:
        try:
            with _rows(stream) as rows:
                yield rows
        except RunFileError as error:
            raise unreadable(key, self._backend.address, error) from None

    def read(self, entries: Sequence[StoredRun]) -> Iterator[TestRun]:
        """Without the texts of their failures, which history has no use for."""
        for key, stream in self._backend.get([entry.key for entry in entries]):
            with self._reading(key, stream) as rows:
                yield testfile.decode_summary({**row, "text": ""} for row in rows)

    def has_cases(self, run: TestRun) -> bool:
        """`prune` may have removed them."""
        return run.has_cases and (key := key_of(run, keys.CASES)) in self._backend.keys(key)

    def cases(self, run: TestRun) -> Iterator[TestCase]:
        for key, stream in self._backend.get([key_of(run, keys.CASES)]):
            with self._reading(key, stream) as rows:
                yield from (testfile.case_in(row) for row in rows if row["row"] == "case")
