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
from typing import TYPE_CHECKING

from benchyard.errors import ServiceError
from benchyard.model.run import digest
from benchyard.store import duck, keys, parquet
from benchyard.store.backend import Backend

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

PACKS = "packs/1/"
"""The number goes up when the columns change, and older packs are then ignored."""


@dataclass(frozen=True)
class Part:
    """A Parquet file here, of which the rows of `keys` count. `pack` is its key in the store."""

    path: Path
    keys: Sequence[str]
    is_whole: bool = True
    pack: str | None = None

    @property
    def select(self) -> str:
        every = f"SELECT * FROM read_parquet({duck.quoted(self.path)}, hive_partitioning = false)"
        some = "" if self.is_whole else f" WHERE key IN (SELECT unnest({duck.listed(self.keys)}))"
        return every + some


def shelf_of(key: str) -> str:
    """Where the packs of this object's kind, suite and machine lie."""
    kind, suite, machine, _ = key.replace(keys.FOLD, "").split("/", 3)
    return f"{PACKS}{kind}/{digest(suite, machine, length=16)}/"


def stored_packs(backend: Backend) -> list[str]:
    """The largest first."""
    if backend.is_git:
        return []
    found = (key for key in backend.keys(PACKS) if key.endswith(".parquet"))
    return sorted(found, key=lambda key: key.rpartition("/")[2], reverse=True)


class Packs:
    def __init__(self, connection: "DuckDBPyConnection", backend: Backend, scratch: Path) -> None:
        self._connection, self._backend, self._scratch = connection, backend, scratch
        self._stored = stored_packs(backend)
        self._fetched: dict[str, tuple[Path, set[str]]] = {}
        self._converted: list[tuple[Path, set[str]]] = []

    def _fetch(self, pack: str) -> tuple[Path, set[str]]:
        """One that is gone or damaged holds nothing. Its name has its checksum."""
        if pack not in self._fetched:
            path, held = Path(tempfile.mkdtemp(dir=self._scratch), "pack.parquet"), set[str]()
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
            self._fetched[pack] = path, held
        return self._fetched[pack]

    def packed(self, wanted: Iterable[str]) -> tuple[list[Part], list[str]]:
        """What the store's packs hold of these keys, and the rest."""
        left, parts = dict.fromkeys(wanted), []
        shelves = set(map(shelf_of, left))
        for pack in self._stored:
            if left and pack[: pack.rindex("/") + 1] in shelves:
                path, held = self._fetch(pack)
                if own := _taken(left, held):
                    parts.append(Part(path, own, len(own) == len(held), pack))
        return parts, list(left)

    def parts(self, wanted: Iterable[str]) -> list[Part]:
        """Of one kind. What no pack holds is converted here, once."""
        parts, rest = self.packed(wanted)
        left = dict.fromkeys(rest)
        for path, held in self._converted:
            if own := _taken(left, held):
                parts.append(Part(path, own, len(own) == len(held)))
        for path, own in parquet.converted(
            self._connection, self._backend, list(left), self._scratch
        ):
            self._converted.append((path, set(own)))
            parts.append(Part(path, own))
        return parts

    def renew(self) -> tuple[int, int]:
        """Packs what is new and drops what is gone. Returns the objects added, and the packs."""
        shelves: dict[str, list[str]] = {}
        for kind in keys.KINDS:
            for key in sorted(filter(keys.is_object, self._backend.keys(kind))):
                if keys.parse_key(keys.RUNS + key.removeprefix(kind)):
                    shelves.setdefault(shelf_of(key), []).append(key)
        added, kept = 0, set[str]()
        for shelf, wanted in shelves.items():
            parts = self.parts(wanted)
            added += sum(len(part.keys) for part in parts if not part.pack)
            kept |= {self._stored_as_one(shelf, group) for group in self._grouped(parts)}
        self._backend.delete([pack for pack in self._stored if pack not in kept])
        return added, len(kept)

    def _rows(self, part: Part) -> int:
        return int(
            self._connection.execute(f"SELECT count(*) FROM ({part.select})").fetchall()[0][0]
        )

    def _grouped(self, parts: list[Part]) -> list[list[Part]]:
        """Each pack ends up at least twice the next, so they stay few and are seldom rewritten."""
        groups: list[tuple[int, list[Part]]] = []
        for rows, part in sorted(((self._rows(p), p) for p in parts), key=lambda pair: -pair[0]):
            groups.append((rows, [part]))
            while len(groups) > 1 and groups[-2][0] < min(2 * groups[-1][0], parquet.FULL // 2):
                (one, first), (other, second) = groups[-2:]
                groups[-2:] = [(one + other, first + second)]
        return [group for _, group in groups]

    def _stored_as_one(self, shelf: str, group: list[Part]) -> str:
        path, is_ready = group[0].path, len(group) == 1 and group[0].is_whole
        if is_ready and group[0].pack:
            return group[0].pack
        if not is_ready:
            path = Path(tempfile.mkdtemp(dir=self._scratch), "pack.parquet")
            with duck.failing_to("merge packs"):
                parquet.write(self._connection, " UNION ALL ".join(p.select for p in group), path)
        key = f"{shelf}{sum(len(part.keys) for part in group):09}-{_checksum(path)}.parquet"
        if key in self._stored and not self._fetch(key)[1]:
            self._backend.delete([key])  # a damaged copy of this very pack
        with path.open("rb") as file:
            self._backend.put([(key, file)])
        return key


def _taken(left: dict[str, None], held: set[str]) -> list[str]:
    own = [key for key in left if key in held]
    for key in own:
        del left[key]
    return own


def _checksum(path: Path) -> str:
    sha = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            sha.update(piece)
    return sha.hexdigest()[:24]
