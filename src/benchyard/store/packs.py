"""Parquet packs, each a copy of many objects of one suite and machine.

The store's listing says which runs there are, and a pack only spares fetching them. So packs may
overlap, hold removed runs or vanish, and neither packing nor writing needs a lock.
"""

import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from benchyard.errors import ServiceError
from benchyard.model.run import digest
from benchyard.store import duck, keys, parquet
from benchyard.store.backend import Backend

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

PACKS = "packs/1/"
"""The number goes up when the columns change, and older packs are then ignored."""
_CHUNK = 1 << 20
_CHECKSUM_DIGITS = 24


@dataclass(frozen=True)
class Part:
    """A Parquet file here, of which the rows of `keys` count. `pack` is its key in the store."""

    path: Path
    keys: Sequence[str]
    is_whole: bool = True
    pack: str | None = None

    @property
    def select(self) -> str:
        """The query for the rows that count."""
        every = f"SELECT * FROM read_parquet({duck.quoted(self.path)}, hive_partitioning = false)"
        if self.is_whole:
            return every
        return f"{every} WHERE key IN (SELECT unnest({duck.listed(self.keys)}))"


class _LocalFile(NamedTuple):
    """A Parquet file here, and the keys of all the objects in it."""

    path: Path
    held: set[str]

    def take(self, left: dict[str, None], pack: str | None = None) -> Part | None:
        """Removes the keys that it holds from `left`, and returns their rows if there are any."""
        own = [key for key in left if key in self.held]
        for key in own:
            del left[key]
        return Part(self.path, own, len(own) == len(self.held), pack) if own else None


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
    """A store's objects as Parquet files in `scratch`: its packs, and conversions of the rest."""

    def __init__(self, connection: "DuckDBPyConnection", backend: Backend, scratch: Path) -> None:
        self._connection = connection
        self._backend = backend
        self._scratch = scratch
        self._stored = stored_packs(backend)
        self._fetched: dict[str, _LocalFile] = {}
        self._converted: list[_LocalFile] = []

    def _fetch(self, pack: str) -> _LocalFile:
        """Downloads a pack once. If it is gone, or fails its name's checksum, it holds nothing."""
        if pack not in self._fetched:
            path = Path(tempfile.mkdtemp(dir=self._scratch), "pack.parquet")
            held: set[str] = set()
            try:
                for _, stream in self._backend.get([pack]):
                    with path.open("wb") as file:
                        shutil.copyfileobj(stream, file)
                if pack.endswith(f"-{_checksum(path)}.parquet"):
                    headers = f"SELECT key FROM ({Part(path, ()).select}) WHERE position = 0"
                    with duck.failing_to("read a pack"):
                        held = {key for (key,) in self._connection.execute(headers).fetchall()}
            except ServiceError:
                pass
            self._fetched[pack] = _LocalFile(path, held)
        return self._fetched[pack]

    def parts(self, wanted: Iterable[str]) -> list[Part]:
        """The rows of objects of one kind. What no pack holds is converted here, once."""
        left = dict.fromkeys(wanted)
        shelves = set(map(shelf_of, left))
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
        made = parquet.converted(self._connection, self._backend, list(left), self._scratch)
        for path, own in made:
            self._converted.append(_LocalFile(path, set(own)))
            parts.append(Part(path, own))
        return parts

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
        [(count,)] = self._connection.execute(f"SELECT count(*) FROM ({part.select})").fetchall()
        return int(count)

    def _grouped(self, parts: list[Part]) -> list[list[Part]]:
        """The parts of each pack to be.

        Each pack ends up at least twice the next, so they stay few and are seldom rewritten.
        """
        singles = [_Group(self._rows(part), [part]) for part in parts]
        groups: list[_Group] = []
        for group in sorted(singles, key=lambda single: -single.rows):
            while groups and groups[-1].rows < min(2 * group.rows, parquet.FULL // 2):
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
            with duck.failing_to("merge packs"):
                parquet.write(self._connection, " UNION ALL ".join(p.select for p in group), path)
        key = f"{shelf}{sum(len(part.keys) for part in group):09}-{_checksum(path)}.parquet"
        if key in self._stored and not self._fetch(key).held:
            self._backend.delete([key])  # a damaged copy of this very pack
        with path.open("rb") as file:
            self._backend.put([(key, file)])
        return key


def _checksum(path: Path) -> str:
    sha = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(_CHUNK):
            sha.update(piece)
    return sha.hexdigest()[:_CHECKSUM_DIGITS]
