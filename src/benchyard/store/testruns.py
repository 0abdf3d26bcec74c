"""Test runs over any back end. Their keys are those of benchmark runs, under other prefixes."""

import gzip
import io
import re
import tempfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, cast

from benchyard.model import testfile
from benchyard.model.cases import Case, TestCase, TestRun
from benchyard.model.run import RefKind, Run, RunStatus, StoredRun
from benchyard.model.runfile import RunFileError
from benchyard.model.schema import violation
from benchyard.store import keys
from benchyard.store.backend import Backend
from benchyard.store.runs import Added, unknown_key, unreadable

_ANY_MACHINE = "all"
_CHECKED_CASES = 100  # against the schema, which is too slow for millions
_COMPRESSION = 3
_MOST_CASES_SEARCHED = 2_000_000  # over all runs; that takes a few seconds


def key_of(run: TestRun, prefix: str = keys.TESTS) -> str:
    """The key of a run's summary or, with the prefix `keys.CASES`, of its cases."""
    outcome = cast(RunStatus, run.outcome)  # a key takes any word
    like = Run(run.id, run.suite, _ANY_MACHINE, outcome, (), run.commit, run.commit_time, run.ref)
    return prefix + keys.key_of(like).removeprefix(keys.RUNS)


@contextmanager
def _lines(stream: IO[bytes]) -> Iterator[Iterable[str]]:
    """The lines of a stored object. Any fault in using them becomes a `RunFileError`."""
    try:
        yield io.TextIOWrapper(gzip.GzipFile(fileobj=stream, mode="rb"), "utf-8", newline="\n")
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
    with _lines(stream) as lines:
        header = None
        for number, row in enumerate(testfile.rows_in(lines), 1):
            header = header or row
            if row.get("row") == "case" and number >= _CHECKED_CASES:
                continue
            if fault := violation("tests", row):
                raise RunFileError(f"line {number}: {fault}")
        kind, _, _ = key.partition("/")
        right = key_of(testfile.decode_summary([header or {}]), f"{kind}/")
    if right != key:
        raise RunFileError(f"it holds the run that belongs at {right}")


def newest_attempts(listed: Iterable[str], address: str) -> list[StoredRun]:
    """The runs under these keys. A workflow run's newest attempt stands for its earlier ones."""
    newest: dict[tuple[str, str, str], StoredRun] = {}
    attempts: dict[tuple[str, str, str], int] = {}
    for key in filter(keys.is_object, sorted(listed)):
        entry = keys.parse_key(keys.RUNS + key.removeprefix(keys.TESTS))
        if not entry:
            raise unknown_key(key, address)
        numbered = re.fullmatch(r"(?P<run>\d+)-(?P<attempt>\d{1,4})", entry.id)
        run_id = numbered["run"] if numbered else entry.id
        attempt = int(numbered["attempt"]) if numbered else 0
        same = (entry.suite, entry.commit, run_id)
        if same not in attempts or attempt > attempts[same]:
            attempts[same] = attempt
            newest[same] = replace(entry, key=key)
    return list(newest.values())


class TestStore:
    """The test runs in a back end."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def add(self, run: TestRun, batches: Iterable[tuple[str, str, list[Case]]]) -> Added:
        """Stores a run. Its summary goes last, so that its cases are always there."""
        key = key_of(run)
        if key in self._backend.keys(key):
            return Added(key, is_new=False)
        if run.has_cases:
            self._put(key_of(run, keys.CASES), testfile.encode_cases(run, batches))
        return Added(key, is_new=self._put(key, testfile.encode_summary(run)))

    def _put(self, key: str, lines: Iterable[str]) -> bool:
        """Stores an object, and returns whether its key was free."""
        with tempfile.TemporaryFile() as file:
            with gzip.GzipFile("", "wb", _COMPRESSION, file, mtime=0) as packed:
                packed.writelines(line.encode() for line in lines)
            file.seek(0)
            taken = self._backend.put([(key, file)])
        return not taken

    def listing(self, suite: str | None = None, kind: RefKind | None = None) -> list[StoredRun]:
        prefix = keys.prefix_of(suite, _ANY_MACHINE, kind).removeprefix(keys.RUNS) if suite else ""
        return newest_attempts(self._backend.keys(keys.TESTS + prefix), self._backend.address)

    @contextmanager
    def _reading(self, key: str, stream: IO[bytes]) -> Iterator[Iterable[str]]:
        try:
            with _lines(stream) as lines:
                yield lines
        except RunFileError as error:
            raise unreadable(key, self._backend.address, error) from None

    def read(self, entries: Sequence[StoredRun]) -> Iterator[TestRun]:
        """Reads the summaries."""
        for key, stream in self._backend.get([entry.key for entry in entries]):
            with self._reading(key, stream) as lines:
                yield testfile.decode_summary(testfile.rows_in(lines))

    def has_cases(self, run: TestRun) -> bool:
        """Whether a run's cases are stored. `prune` may have removed them."""
        if not run.has_cases:
            return False
        key = key_of(run, keys.CASES)
        return key in self._backend.keys(key)

    def cases_if_stored(self, run: TestRun) -> Iterator[TestCase]:
        if self.has_cases(run):
            yield from self.cases(run)

    def cases(self, run: TestRun) -> Iterator[TestCase]:
        for key, stream in self._backend.get([key_of(run, keys.CASES)]):
            with self._reading(key, stream) as lines:
                rows = testfile.rows_in(lines)
                yield from (testfile.case_in(row) for row in rows if row["row"] == "case")

    def watching(self, runs: Sequence[TestRun], names: Collection[str]) -> list[TestRun]:
        """The runs, each with its cases of the tests with these names as `watched`.

        A run whose cases are not stored stays as it is, and so do older ones past a limit of work.
        """
        if not names:
            return list(runs)
        wanted = []
        left = _MOST_CASES_SEARCHED
        for run in reversed(runs):
            has_more = run.counts.skipped or not run.names_all_that_ran
            if has_more and run.counts.tests <= left:
                left -= run.counts.tests
                wanted.append(key_of(run, keys.CASES))
        folders = {key.rpartition("/")[0].rpartition("/")[0] + "/" for key in wanted}
        stored = {key for folder in folders for key in self._backend.keys(folder)}
        found = {}
        for key, stream in self._backend.get([key for key in wanted if key in stored]):
            with self._reading(key, stream) as lines:
                found[key] = tuple(testfile.cases_named(lines, names))
        return [replace(run, watched=found.get(key_of(run, keys.CASES))) for run in runs]
