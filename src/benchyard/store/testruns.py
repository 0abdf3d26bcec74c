"""Test runs over any back end. Their keys are those of benchmark runs, under other prefixes."""

import gzip
import io
import re
import tempfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import IO, cast

from benchyard.errors import ServiceError
from benchyard.model import testfile
from benchyard.model.cases import Case, TestCase, TestRun
from benchyard.model.run import RefKind, Run, RunStatus, StoredRun
from benchyard.model.runfile import RunFileError
from benchyard.model.sameness import MARK_LENGTH, cases_in, cases_mark, is_part_of, summary_mark
from benchyard.model.schema import violation
from benchyard.store import keys, twins
from benchyard.store.backend import Backend
from benchyard.store.runs import Added, taken_id, unknown_key, unreadable

_ANY_MACHINE = "all"
_CHECKED_CASES = 100  # against the schema, which is too slow for millions
_COMPRESSION = 3
_MOST_CASES_SEARCHED = 2_000_000  # over all runs; that takes a few seconds
_MOST_CASES_COMPARED = 200_000  # of two runs of one id; beyond that, their summaries decide
_ATTEMPT = re.compile(rf"(?P<run>\d+)-(?P<attempt>\d{{1,4}})(\.[0-9a-f]{{{MARK_LENGTH}}})?")
"""The id of a fetched run: its workflow run and attempt, and a mark if that id was taken."""

Batches = Iterable[tuple[str, str, list[Case]]]
"""A run's cases, each batch with its configuration and source."""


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
    """The runs under these keys, as far as keys can tell. A whole run stands for a partial twin."""
    entries = _of_newest_attempts(listed, address)
    completed = {
        entry.key
        for group in twins.groups_of(entries)
        for entry in group
        if entry.outcome == "partial" and any(each.outcome == "ok" for each in group)
    }
    return [entry for entry in entries if entry.key not in completed]


def _of_newest_attempts(listed: Iterable[str], address: str) -> list[StoredRun]:
    """The runs under these keys. A workflow run's newest attempt stands for its earlier ones."""
    attempts: dict[object, dict[int, list[StoredRun]]] = {}
    for key in filter(keys.is_object, sorted(listed)):
        entry = twins.entry_of(key)
        if not entry:
            raise unknown_key(key, address)
        numbered = _ATTEMPT.fullmatch(entry.id)
        run_id = numbered["run"] if numbered else entry.id
        attempt = int(numbered["attempt"]) if numbered else 0
        own = attempts.setdefault((entry.suite, entry.ref.kind, entry.commit, run_id), {})
        own.setdefault(attempt, []).append(entry)
    return [entry for own in attempts.values() for entry in own[max(own)]]


def _repeats(run: TestRun, earlier: TestRun) -> bool:
    return summary_mark(run) == summary_mark(earlier) or is_part_of(run, earlier)


class TestStore:
    """The test runs in a back end."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def add(self, run: TestRun, batches: Batches) -> Added:
        """Stores a run. Its summary goes last, so that its cases are always there.

        Storing the same results again is no error, and a whole run may follow a part of itself.
        Other results under a taken id are `TakenId`. To tell, `batches` are gone through again.
        """
        key = key_of(run)
        earlier = twins.stored_twins(self._backend, key)
        if same := self._stored_as(run, batches, earlier):
            return Added(same, is_new=False)
        if run.has_cases:
            cases_key = key_of(run, keys.CASES)
            is_free = self._put(cases_key, testfile.encode_cases(run, batches))
            # Those of a writer that was killed, or is at work now, must not get our summary.
            if not is_free and not self._has_these_cases(run, batches):
                raise taken_id(run.id, cases_key, self._backend.address)
        if self._put(key, testfile.encode_summary(run)):
            return Added(key, is_new=True, rival=self._rival_of(run, earlier))
        self._stored_as(run, batches, list(filter(None, [twins.entry_of(key)])))
        return Added(key, is_new=False)

    def _stored_as(self, run: TestRun, batches: Batches, taken: Sequence[StoredRun]) -> str | None:
        """The key that has the run's results, among the `taken` ones of its id.

        Returns None if the run may be added. Raises `TakenId` if it may not.
        """
        if not taken:
            return None
        others = []
        for entry, stored in zip(taken, list(self.read(taken)), strict=True):
            if self._is_same(stored, run, batches):
                return entry.key
            if not is_part_of(stored, run):
                others.append(entry.key)
        if others:
            raise taken_id(run.id, others[0], self._backend.address)
        return None

    def _is_same(self, stored: TestRun, run: TestRun, batches: Batches) -> bool:
        if summary_mark(stored) != summary_mark(run):
            return False
        can_compare = run.has_cases and run.counts.tests <= _MOST_CASES_COMPARED
        if can_compare and self.has_cases(stored):
            return self._has_these_cases(stored, batches)
        return True

    def _has_these_cases(self, stored: TestRun, batches: Batches) -> bool:
        return cases_mark(self.cases(stored)) == cases_mark(cases_in(batches))

    def _rival_of(self, run: TestRun, earlier: Sequence[StoredRun]) -> str | None:
        """The key of other results that got the id of this run while it was being stored."""
        key = key_of(run)
        with suppress(ServiceError):  # the run is stored, whatever fails now
            for entry in twins.stored_twins(self._backend, key):
                if entry.key != key and entry not in earlier:
                    (stored,) = self.read([entry])
                    if not (_repeats(run, stored) or _repeats(stored, run)):
                        return entry.key
        return None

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
        listed = self._backend.keys(keys.TESTS + prefix)
        return self.distinct(_of_newest_attempts(listed, self._backend.address))

    def distinct(self, entries: Sequence[StoredRun]) -> list[StoredRun]:
        """The runs that count: not one that repeats another of its id, or is a part of it."""
        return twins.without_repeats(entries, self._read_if_possible, _repeats)

    def _read_if_possible(self, wanted: Sequence[str]) -> Iterator[TestRun | None]:
        for _, stream in self._backend.get(wanted):
            try:
                with _lines(stream) as lines:
                    run = testfile.decode_summary(testfile.rows_in(lines))
            except RunFileError:
                yield None
            else:
                yield run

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
