"""Runs over any back end."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, NamedTuple, TypeVar

from benchyard.errors import InputError, ServiceError
from benchyard.model import runfile
from benchyard.model.measurement import Measurement
from benchyard.model.run import RefKind, Run, StoredRun
from benchyard.store import keys
from benchyard.store.backend import Backend

_LARGEST_RUN = 1 << 30
_CHUNK = 1 << 18

T = TypeVar("T")


class Added(NamedTuple):
    key: str
    is_new: bool


class DamagedObject(ServiceError):
    """A stored object that is not a whole run."""


def unreadable(key: str, address: str, cause: Exception) -> DamagedObject:
    return DamagedObject(
        f"cannot read {key} in {address}: {cause}. "
        "`benchyard verify` lists the damaged objects; restore or delete them."
    )


def unknown_key(key: str, address: str) -> DamagedObject:
    return DamagedObject(
        f"{key} in {address} is not a key that this benchyard reads. "
        "Upgrade benchyard, or move the object out of the store."
    )


def pack(run: Run) -> bytes:
    """A run as it is stored. The same run always gives the same bytes."""
    return gzip.compress(runfile.encode(run), compresslevel=6, mtime=0)


def _values_of(run: Run) -> list[object]:
    return [(item.series, item.value) for item in run.measurements]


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

    def add(self, run: Run) -> Added:
        """Stores a run. Storing it again is no error, unless its results differ."""
        key = keys.key_of(run)
        taken = self.backend.put([(key, io.BytesIO(pack(run)))])
        if not taken:
            return Added(key, is_new=True)
        (stored,) = self._read([key])
        if _values_of(stored) != _values_of(run):
            raise InputError(
                f"run {run.id} of this commit is already stored with other results, and a stored "
                "run never changes. Give another --run-id."
            )
        return Added(key, is_new=False)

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
        found: dict[object, StoredRun] = {}
        for key in sorted(self.backend.keys(prefix)):
            if entry := keys.parse_key(key):
                # One file recorded from two machines has two keys, and is still one run.
                same = (
                    entry.suite,
                    entry.machine,
                    entry.ref,
                    entry.commit,
                    entry.id,
                    entry.outcome,
                )
                found.setdefault(same, entry)
            elif keys.is_object(key):
                raise unknown_key(key, self.address)
        return list(found.values())

    def read(self, entries: Sequence[StoredRun]) -> Iterator[Run]:
        return self._read([entry.key for entry in entries])

    def read_values(
        self, entries: Sequence[StoredRun]
    ) -> Iterator[tuple[Run, tuple[Measurement, ...], list[float]]]:
        """The runs with their values alone, as `runfile.ValueReader` gives them."""
        reader = runfile.ValueReader()
        return self._each([entry.key for entry in entries], lambda s: reader.read(_unzipped(s)))

    def _read(self, wanted: Sequence[str]) -> Iterator[Run]:
        return self._each(wanted, lambda stream: unpack(stream, strict=False))

    def _each(self, wanted: Sequence[str], parse: Callable[[IO[bytes]], T]) -> Iterator[T]:
        for key, stream in self.backend.get(wanted):
            try:
                yield parse(stream)
            except runfile.RunFileError as error:
                raise unreadable(key, self.address, error) from None
