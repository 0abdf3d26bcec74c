"""Runs over any back end."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import IO, NamedTuple, TypeVar

from benchyard.errors import InputError, ServiceError
from benchyard.model import runfile
from benchyard.model.measurement import Measurement
from benchyard.model.run import RefKind, Run, StoredRun
from benchyard.model.sameness import have_same_results
from benchyard.store import keys, twins
from benchyard.store.backend import Backend

UNKNOWN_KEY = "its key is of a kind that this benchyard does not know; upgrade benchyard"

_LARGEST_RUN = 1 << 30
_CHUNK = 1 << 18

T = TypeVar("T")


class Added(NamedTuple):
    key: str
    is_new: bool
    rival: str | None = None
    """The key of another run that a second writer gave the same id at the same moment."""


class TakenId(InputError):
    """The store has other results under a run's id."""


class DamagedObject(ServiceError):
    """A stored object that is not a whole run."""


class NewerObject(ServiceError):
    """A stored object that only a later version can read."""


def unreadable(key: str, address: str, cause: Exception) -> DamagedObject | NewerObject:
    if isinstance(cause, runfile.NewerFormat):
        return NewerObject(f"cannot read {key} in {address}: {cause}.")
    return DamagedObject(
        f"cannot read {key} in {address}: {cause}. "
        "`benchyard verify` lists the damaged objects; restore or delete them."
    )


def taken_id(run_id: str, key: str, address: str) -> TakenId:
    return TakenId(
        f"run {run_id} of this commit is already stored with other results, as {key} in "
        f"{address}, and a stored run never changes. Give another --run-id, or none."
    )


def unknown_key(key: str, address: str) -> NewerObject:
    return NewerObject(f"cannot read {key} in {address}: {UNKNOWN_KEY}.")


def pack(run: Run) -> bytes:
    """A run as it is stored. The same run always gives the same bytes."""
    return gzip.compress(runfile.encode(run), compresslevel=6, mtime=0)


def _unzipped(stream: IO[bytes]) -> bytes:
    try:
        with gzip.GzipFile(fileobj=stream, mode="rb") as file:
            parts = islice(iter(lambda: file.read(_CHUNK), b""), _LARGEST_RUN // _CHUNK)
            return b"".join(parts)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise runfile.RunFileError(f"it is cut off or is not gzipped ({error})") from None


def unpack(stream: IO[bytes], *, strict: bool) -> Run:
    """Reads a stored run. Raises `RunFileError` for anything but a whole one."""
    try:
        return runfile.decode(_unzipped(stream).decode(), strict=strict)
    except UnicodeDecodeError as error:
        raise runfile.RunFileError(f"it is not text ({error})") from None


class Store:
    """The benchmark runs in a back end."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.address = backend.address

    def require(self) -> None:
        """Raises `InputError` if nothing was ever stored here."""
        if not self.backend.exists():
            raise InputError(
                f"there is no store at {self.address}; check --store, or record a run there first"
            )

    def object_keys(self) -> list[str]:
        """The keys of all benchmark runs and test runs."""
        return [
            k for kind in keys.KINDS for k in sorted(self.backend.keys(kind)) if keys.is_object(k)
        ]

    def add(self, run: Run, most_samples: int = 0) -> Added:
        """Stores a run, with at most so many samples of a measurement; 0 keeps them all.

        Storing the same results again is no error. Other results under a taken id are `TakenId`.
        """
        key = keys.key_of(run)
        taken = [entry.key for entry in twins.stored_twins(self.backend, key)]
        if not taken:
            taken = self.backend.put([(key, io.BytesIO(pack(run.thinned(most_samples))))])
        if not taken:
            return Added(key, is_new=True, rival=self._rival_of(key, run))
        for stored_key, stored in zip(taken, self._read(taken), strict=True):
            if have_same_results(stored, run):
                return Added(stored_key, is_new=False)
        raise taken_id(run.id, taken[0], self.address)

    def _rival_of(self, key: str, run: Run) -> str | None:
        """The key of other results that got the id of this run while it was being stored."""
        with suppress(ServiceError):  # the run is stored, whatever fails now
            others = [each.key for each in twins.stored_twins(self.backend, key) if each.key != key]
            for other, stored in zip(others, self._read(others), strict=True):
                if not have_same_results(stored, run):
                    return other
        return None

    def add_all(self, runs: Iterable[Run]) -> None:
        """Stores the runs that are not there yet. In git, that is one commit and one push."""
        self.backend.put((keys.key_of(run), io.BytesIO(pack(run))) for run in runs)

    def listing(
        self,
        suite: str | None = None,
        machine: str | None = None,
        kind: RefKind | None = None,
        day: int | None = None,
    ) -> list[StoredRun]:
        """The stored runs. Each argument narrows the one before; `day` is any time in that day."""
        prefix = keys.prefix_of(suite, machine, kind) if suite else keys.RUNS
        if day is not None:
            prefix += keys.day_of(day)
        found = []
        for key in sorted(self.backend.keys(prefix)):
            if entry := keys.parse_key(key):
                found.append(entry)
            elif keys.is_object(key):
                raise unknown_key(key, self.address)
        return self.distinct(found)

    def distinct(self, entries: Sequence[StoredRun]) -> list[StoredRun]:
        """The runs that count. One file recorded from two machines has two keys, and is one run."""
        return twins.without_repeats(entries, self._read_if_possible, have_same_results)

    def _read_if_possible(self, wanted: Sequence[str]) -> Iterator[Run | None]:
        for _, stream in self.backend.get(wanted):
            try:
                yield unpack(stream, strict=False)
            except runfile.RunFileError:
                yield None

    def read(self, entries: Sequence[StoredRun]) -> Iterator[Run]:
        return self._read([entry.key for entry in entries])

    def read_values(
        self, entries: Sequence[StoredRun]
    ) -> Iterator[tuple[Run, tuple[Measurement, ...], list[float]]]:
        """The runs with their values alone, as `runfile.ValueReader` gives them."""
        reader = runfile.ValueReader()
        return self._each([entry.key for entry in entries], lambda s: reader.read(_unzipped(s)))

    def _read(self, wanted: Sequence[str]) -> Iterator[Run]:
        if not wanted:
            return iter(())
        return self._each(wanted, lambda stream: unpack(stream, strict=False))

    def _each(self, wanted: Sequence[str], parse: Callable[[IO[bytes]], T]) -> Iterator[T]:
        for key, stream in self.backend.get(wanted):
            try:
                yield parse(stream)
            except runfile.RunFileError as error:
                raise unreadable(key, self.address, error) from None
