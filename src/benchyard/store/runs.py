"""Runs over any back end."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, TypeVar

from benchyard.errors import InputError, ServiceError
from benchyard.model import runfile
from benchyard.model.measurement import Measurement
from benchyard.model.run import RefKind, Run, StoredRun
from benchyard.store import keys
from benchyard.store.backend import Backend

_LARGEST_RUN, _CHUNK = 1 << 30, 1 << 18

T = TypeVar("T")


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
    return gzip.compress(runfile.encode(run), compresslevel=6, mtime=0)


def _unzipped(stream: IO[bytes]) -> bytes:
    try:
        with gzip.GzipFile(fileobj=stream, mode="rb") as file:
            parts = islice(iter(lambda: file.read(_CHUNK), b""), _LARGEST_RUN // _CHUNK)
            return b"".join(parts)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise runfile.RunFileError(f"it is cut off or is not gzipped ({error})") from None


def unpack(stream: IO[bytes], *, strict: bool) -> Run:
    """Raises `RunFileError` for anything but a whole run."""
    try:
        return runfile.decode(_unzipped(stream).decode(), strict=strict)
    except UnicodeDecodeError as error:
        raise runfile.RunFileError(f"it is not text ({error})") from None


class Store:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.address = backend.address

    def require(self) -> None:
        if not self.backend.exists():
            raise InputError(
                f"there is no store at {self.address}; check --store, or record a run there first"
            )

    def object_keys(self) -> list[str]:
        """Of every kind."""
        return [
            k for kind in keys.KINDS for k in sorted(self.backend.keys(kind)) if keys.is_object(k)
        ]

    def add(self, run: Run) -> tuple[str, bool]:
        """The run's key, and whether it is new to the store."""
        key = keys.key_of(run)
        if not self.backend.put([(key, io.BytesIO(pack(run)))]):
            return key, True
        (stored,) = self._read([key])
        if [(m.series, m.value) for m in stored.measurements] != [
            (m.series, m.value) for m in run.measurements
        ]:
            raise InputError(
                f"run {run.id} of this commit is already stored with other results, and a stored "
                "run never changes. Give another --run-id."
            )
        return key, False

    def add_all(self, runs: Iterable[Run]) -> None:
        """In git, that is one commit and one push. A run that is there stays as it is."""
        self.backend.put((keys.key_of(run), io.BytesIO(pack(run))) for run in runs)

    def listing(
        self,
        suite: str | None = None,
        machine: str | None = None,
        kind: RefKind | None = None,
        day: int | None = None,
    ) -> list[StoredRun]:
        """Each argument narrows the one before it. `day` is any commit time within the day."""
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
        """As `runfile.ValueReader` gives them."""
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
