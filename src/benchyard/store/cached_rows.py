"""The rows of a git store's objects, kept in the cache as Parquet files.

Each file's label has the key and the blob id of every object in it. Its rows count only while the
store has that very blob under that key. So it does not matter what was pruned, recorded again or
rewritten since.
"""

import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from benchyard.store import duck, parquet
from benchyard.store.backend import Backend
from benchyard.store.cache import Cache, Entry
from benchyard.store.parts import LocalFile, Part, select

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SMALL = 4000  # rows
_MOST_SMALL_FILES = 8
"""With more than so many, they are merged. Each call that finds new runs adds one."""
_MERGED = 20_000
"""A merged file takes no further one once it has this many rows."""


@dataclass(eq=False)
class _File:
    entry: Entry
    held: dict[str, str]
    """The blob id of each of its objects that still counts."""
    copy: Path | None = None
    """Its content in the scratch folder, once that was needed."""

    @property
    def has_others(self) -> bool:
        return len(self.held) < len(self.entry.label["ids"])

    @property
    def rows(self) -> int:
        """About how many of its rows count."""
        label = self.entry.label
        return int(label["rows"] * len(self.held) / len(label["ids"]))


class CachedRows:
    """The cache's files for one kind of object."""

    def __init__(
        self,
        kind: str,
        cache: Cache,
        connection: "DuckDBPyConnection",
        backend: Backend,
        scratch: Path,
    ) -> None:
        import duckdb

        self._topic = ("rows", kind, parquet.columns_of(kind), duckdb.__version__)
        self._cache = cache
        self._connection = connection
        self._backend = backend
        self._scratch = scratch
        self._files: list[_File] = []
        entries = cache.entries(self._topic)
        unclaimed = backend.content_ids(key for entry in entries for key in entry.label["ids"])
        for entry in entries:
            held = {key: id for key, id in entry.label["ids"].items() if unclaimed.get(key) == id}
            for key in held:  # two processes may each have kept it
                del unclaimed[key]
            if held:
                self._files.append(_File(entry, held))
            else:
                cache.drop(entry)

    def take(self, left: dict[str, None]) -> list[Part]:
        """Removes the keys that the cache holds from `left`, and returns their rows."""
        parts = []
        for file in list(self._files):
            if not any(key in left for key in file.held):
                continue
            local = self._local(file)
            if local and (part := local.take(left)):
                parts.append(part)
        return parts

    def _local(self, file: _File) -> LocalFile | None:
        """The file's checked copy. One that is damaged or gone is forgotten."""
        if not file.copy:
            copy = self._new_path()
            if not self._cache.copy_out(file.entry, copy):
                self._files.remove(file)
                return None
            file.copy = copy
        return LocalFile(file.copy, file.held, file.has_others)

    def _new_path(self) -> Path:
        return self._scratch / f"{uuid.uuid4().hex}.parquet"

    def keep(self, piece: parquet.Piece) -> None:
        self._add(piece.path, self._backend.content_ids(piece.keys), piece.rows)

    def _add(self, path: Path, ids: Mapping[str, str], rows: int) -> None:
        entry = self._cache.keep(self._topic, {"ids": ids, "rows": rows}, path)
        if entry:
            self._files.append(_File(entry, dict(ids), path))

    def tidy(self) -> None:
        """Writes files anew without the rows that no longer count, and merges small ones."""
        small = [file for file in self._files if file.rows < _SMALL]
        due = small if len(small) > _MOST_SMALL_FILES else []
        due += [file for file in self._files if file.has_others and file not in due]
        for group in _groups(sorted(due, key=lambda file: min(file.held))):
            if not self._cache.problem:
                self._merge(group)

    def _merge(self, group: list[_File]) -> None:
        whole = [file for file in group if self._local(file)]
        ids = {key: id for file in whole for key, id in file.held.items()}
        parts = self.take(dict.fromkeys(ids))
        if not parts:
            return
        path = self._new_path()
        in_order = f"SELECT * FROM ({select(parts)}) ORDER BY key, position"
        with duck.failing_to("merge the cache's files"):
            rows = parquet.write(self._connection, in_order, path)
        for file in whole:  # first, to make room
            self._files.remove(file)
            self._cache.drop(file.entry)
        self._add(path, dict(sorted(ids.items())), rows)


def _groups(files: list[_File]) -> Iterator[list[_File]]:
    """The files of each merged one."""
    group: list[_File] = []
    for file in files:
        group.append(file)
        if sum(each.rows for each in group) >= _MERGED:
            yield group
            group = []
    if group:
        yield group
