"""Parquet files on this machine, and the rows of them that a query is to see."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from benchyard.store import duck


class Part(NamedTuple):
    """A Parquet file here, of which the rows of `keys` count. `pack` is its key in the store."""

    path: Path
    keys: Sequence[str]
    is_whole: bool = True
    pack: str | None = None


class LocalFile(NamedTuple):
    """A Parquet file here, and the keys of the objects that it can give."""

    path: Path
    held: Collection[str]
    has_others: bool = False
    """It also has rows of objects that are not in `held`."""

    def take(self, left: dict[str, None], pack: str | None = None) -> Part | None:
        """Removes the keys that it holds from `left`, and returns their rows if there are any."""
        own = [key for key in self.held if key in left]
        for key in own:
            del left[key]
        is_whole = len(own) == len(self.held) and not self.has_others
        return Part(self.path, own, is_whole, pack) if own else None


def select(parts: Sequence[Part]) -> str:
    """The query for the rows that count, of one part or more."""
    queries = []
    if whole := [part for part in parts if part.is_whole]:
        queries.append(f"SELECT * FROM {_scan(whole)}")
    if partial := [part for part in parts if not part.is_whole]:
        # By file and key, since two files may hold the same object.
        names = [key for part in partial for key in part.keys]
        indexes = [index for index, part in enumerate(partial) for _ in part.keys]
        queries.append(
            f"SELECT * FROM {_scan(partial)} SEMI JOIN (SELECT "
            f"unnest({duck.listed(names)}) AS own_key, "
            f"unnest({duck.listed(indexes, 'UBIGINT')}) AS own_file"
            ") ON key = own_key AND file_index = own_file"
        )
    return " UNION ALL ".join(queries)


def _scan(parts: Sequence[Part]) -> str:
    paths = ", ".join(duck.quoted(part.path) for part in parts)
    return f"read_parquet([{paths}], hive_partitioning = false)"
