"""Parquet packs, each a copy of many objects of one suite and machine.

The store's listing says which runs there are, and a pack only spares fetching them. So packs may
overlap, hold removed runs or vanish, and neither packing nor writing needs a lock.
"""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from benchyard.errors import ServiceError
from benchyard.model.run import digest
from benchyard.store import duck, keys, parquet
from benchyard.store.backend import Backend
from benchyard.store.cache import Cache, checksum_of
from benchyard.store.cached_rows import CachedRows
from benchyard.store.parts import LocalFile, Part, select

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

PACKS = "packs/1/"
"""The number goes up when the columns change, and older packs are then ignored."""
_LARGE = 5_000_000
"""A pack with so many rows is not merged again."""
_CHECKSUM_DIGITS = 24


class _Group(NamedTuple):
    """Parts that will be one pack."""

    rows: int
    parts: list[Part]


class Renewal(NamedTuple):
    added: int
    """Objects that no pack held before."""
    packs: int


def shelf_of(key: str) -> str:
    """Where the packs of this object's kind, suite and machine lie."""
    kind, suite, machine, _ = key.replace(keys.FOLD, "").split("/", 3)
    return f"{PACKS}{kind}/{digest(suite, machine, length=16)}/"


def stored_packs(backend: Backend) -> list[str]:
    """The keys of the store's packs, the largest first."""
    if backend.is_git:
        return []
    found = (key for key in backend.keys(PACKS) if key.endswith(".parquet"))
    return sorted(found, key=lambda key: key.rpartition("/")[2], reverse=True)


class Packs:
    """A store's objects as Parquet files in `scratch`: its packs, and conversions of the rest.

    A git store has no packs, so its conversions are kept in the `cache`, if there is one.
    """

    def __init__(
        self,
        connection: "DuckDBPyConnection",
        backend: Backend,
        scratch: Path,
        cache: Cache | None = None,
    ) -> None:
        self._connection = connection
        self._backend = backend
        self._scratch = scratch
        self._stored = stored_packs(backend)
        self._fetched: dict[str, LocalFile] = {}
        self._converted: list[LocalFile] = []
        self._cache = cache if backend.is_git else None
        self._cached: dict[str, CachedRows] = {}

    def _fetch(self, pack: str) -> LocalFile:
        """Downloads a pack once. If it is gone, or fails its name's checksum, it holds nothing."""
        if pack not in self._fetched:
            path = Path(tempfile.mkdtemp(dir=self._scratch), "pack.parquet")
            held: set[str] = set()
            try:
                for _, stream in self._backend.get([pack]):
                    with path.open("wb") as file:
                        shutil.copyfileobj(stream, file)
                if pack.endswith(f"-{_checksum(path)}.parquet"):
                    headers = f"SELECT key FROM ({select([Part(path, ())])}) WHERE position = 0"
                    with duck.failing_to("read a pack"):
                        held = {key for (key,) in self._connection.execute(headers).fetchall()}
            except ServiceError:
                pass
            self._fetched[pack] = LocalFile(path, held)
        return self._fetched[pack]

    def parts(self, wanted: Iterable[str]) -> list[Part]:
        """The rows of objects of one kind. What no pack holds is converted here, once."""
        left = dict.fromkeys(wanted)
        shelves = set(map(shelf_of, left)) if self._stored else set()
        parts = []
        for pack in self._stored:
            shelf = pack[: pack.rindex("/") + 1]
            if not left or shelf not in shelves:
                continue
            if part := self._fetch(pack).take(left, pack):
                parts.append(part)
        for file in self._converted:
            if part := file.take(left):
                parts.append(part)
        cached = self._cached_rows(next(iter(left))) if left else None
        if cached:
            parts += cached.take(left)
        for piece in parquet.converted(
            self._connection, self._backend, sorted(left), self._scratch
        ):
            self._converted.append(LocalFile(piece.path, piece.keys))
            parts.append(Part(piece.path, piece.keys))
            if cached:
                cached.keep(piece)
        if cached:
            cached.tidy()
        return sorted(parts, key=lambda part: part.keys[0])

    def _cached_rows(self, key: str) -> CachedRows | None:
        """What the cache has of this key's kind."""
        if not self._cache:
            return None
        kind = key[: key.index("/") + 1]
        if kind not in self._cached:
            self._cached[kind] = CachedRows(
                kind, self._cache, self._connection, self._backend, self._scratch
            )
        return self._cached[kind]

    def renew(self) -> Renewal:
        """Packs what is new and drops what is gone."""
        shelves: dict[str, list[str]] = {}
        for kind in keys.KINDS:
            for key in sorted(filter(keys.is_object, self._backend.keys(kind))):
                if keys.parse_key(keys.RUNS + key.removeprefix(kind)):
                    shelves.setdefault(shelf_of(key), []).append(key)
        added = 0
        kept: set[str] = set()
        for shelf, wanted in shelves.items():
            parts = self.parts(wanted)
            added += sum(len(part.keys) for part in parts if not part.pack)
            kept |= {self._store_as_one(shelf, group) for group in self._grouped(parts)}
        self._backend.delete([pack for pack in self._stored if pack not in kept])
        return Renewal(added, len(kept))

    def _rows(self, part: Part) -> int:
        [(count,)] = self._connection.execute(f"SELECT count(*) FROM ({select([part])})").fetchall()
        return int(count)

    def _grouped(self, parts: list[Part]) -> list[list[Part]]:
        """The parts of each pack to be.

        Each pack ends up at least twice the next, so they stay few and are seldom rewritten.
        """
        singles = [_Group(self._rows(part), [part]) for part in parts]
        groups: list[_Group] = []
        for group in sorted(singles, key=lambda single: -single.rows):
            while groups and groups[-1].rows < min(2 * group.rows, _LARGE):
                before = groups.pop()
                group = _Group(before.rows + group.rows, before.parts + group.parts)
            groups.append(group)
        return [group.parts for group in groups]

    def _store_as_one(self, shelf: str, group: list[Part]) -> str:
        """Returns the key of a pack of just these parts, which is stored if there is none."""
        first = group[0]
        is_ready = len(group) == 1 and first.is_whole
        if is_ready and first.pack:
            return first.pack
        path = first.path
        if not is_ready:
            path = Path(tempfile.mkdtemp(dir=self._scratch), "pack.parquet")
            with duck.failing_to("merge packs"), duck.one_thread(self._connection):
                parquet.write(self._connection, select(group), path)
        key = f"{shelf}{sum(len(part.keys) for part in group):09}-{_checksum(path)}.parquet"
        if key in self._stored and not self._fetch(key).held:
            self._backend.delete([key])  # a damaged copy of this very pack
        with path.open("rb") as file:
            self._backend.put([(key, file)])
        return key


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return checksum_of(file)[:_CHECKSUM_DIGITS]
