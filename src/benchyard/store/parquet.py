"""Turns stored objects into one Parquet file of their rows, each with its key and position."""

import gzip
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING

from benchyard.model.runfile import RunFileError, parse_row
from benchyard.model.tables import TABLES, Kind
from benchyard.store import duck, keys
from benchyard.store.backend import Backend
from benchyard.store.runs import unreadable

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FULL = 10_000_000
"""A file takes no further object once it has this many rows."""

_TYPES: dict[Kind, str] = {
    "text": "VARCHAR",
    "text?": "VARCHAR",
    "whole": "BIGINT",
    "whole?": "BIGINT",
    "number": "DOUBLE",
    "numbers": "DOUBLE[]",
    "flag": "BOOLEAN",
    "time": "TIMESTAMP",
}
_SHOWN_IN = {
    keys.RUNS: ("runs", "measurements"),
    keys.TESTS: ("test_runs", "test_highlights"),
    keys.CASES: ("test_cases",),
}
_OPTIONS = "FORMAT parquet, COMPRESSION zstd"
_PIECE = 1 << 20
# DuckDB refuses half a surrogate pair. Pairs and escaped backslashes match first, and stay.
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


def columns_of(kind: str) -> dict[str, str]:
    """The SQL type of each column of a pack of this kind."""
    shown = {name: _TYPES[own] for table in _SHOWN_IN[kind] for name, own in TABLES[table].items()}
    return {"row": "VARCHAR", **shown}


def empty(kind: str) -> str:
    """A query with the columns of this kind, and no rows."""
    cells = (f'NULL::{sql_type} AS "{name}"' for name, sql_type in columns_of(kind).items())
    return f"SELECT {', '.join(cells)} WHERE false"


def write(connection: "DuckDBPyConnection", select: str, path: Path) -> None:
    connection.execute(f"COPY ({select}) TO {duck.quoted(path)} ({_OPTIONS})")


def converted(
    connection: "DuckDBPyConnection", backend: Backend, wanted: Sequence[str], scratch: Path
) -> Iterator[tuple[Path, list[str]]]:
    """Files in `scratch`, each with the keys that it holds. The keys are of one kind."""
    names: list[str] = []
    starts = [0]  # the row at which each object begins, and at last the count of all rows
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for count, (key, stream) in enumerate(backend.get(wanted), 1):
        try:
            starts.append(starts[-1] + _stage(stream, folder / f"{len(names):08}.jsonl.gz"))
        except (RunFileError, gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise unreadable(key, backend.address, error) from None
        names.append(key)
        if starts[-1] >= FULL or count == len(wanted):
            path = folder.with_suffix(".parquet")
            with duck.failing_to(f"read {backend.address}; try `benchyard verify`"):
                write(connection, _select(folder, names, starts), path)
            shutil.rmtree(folder)
            yield path, names
            names = []
            starts = [0]
            folder = Path(tempfile.mkdtemp(dir=scratch))


def _stage(stream: IO[bytes], path: Path) -> int:
    """Copies an object and counts its rows, since DuckDB would take one that is cut off."""
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    with gzip.open(path) as file:
        first = file.readline()
        count = 1
        needs_mending = b"\\ud" in first
        while piece := file.read(_PIECE) + file.readline():
            count += piece.count(b"\n")
            if not piece.endswith(b"\n"):
                count += 1
            if not needs_mending and b"\\ud" in piece:
                needs_mending = any(_ESCAPE.findall(piece))
    stated = parse_row(first.decode(errors="replace"), 1).get("rows")
    if stated != count:
        raise RunFileError(f"its header counts {stated} rows but it has {count}")
    if needs_mending:
        _replace_half_pairs(path)
    return count


def _replace_half_pairs(path: Path) -> None:
    draft = path.with_name("draft")
    with gzip.open(path) as file, gzip.open(draft, "wb", compresslevel=1) as mended:
        for line in file:
            mended.write(_ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], line))
    draft.replace(path)


def _select(folder: Path, names: list[str], starts: list[int]) -> str:
    """The query that reads the staged objects in `folder` as the rows of a pack."""
    kind, _, _ = names[0].partition("/")
    columns = columns_of(f"{kind}/")
    of_this_file = "[file_index::BIGINT + 1]"
    expressions = {name: f'"{name}"' for name in columns} | {
        "key": f"{duck.listed(names)}{of_this_file}",
        "position": f"row_number() OVER () - 1 - {duck.listed(starts, 'BIGINT')}{of_this_file}",
        "group_name": '"group"',
        "disturbed": "coalesce(disturbed, false)",
    }
    cells = ", ".join(f'{expressions[name]} AS "{name}"' for name in columns)
    stored = {
        "group" if name == "group_name" else name: sql_type
        for name, sql_type in columns.items()
        if name not in ("key", "position")
    }
    types = ", ".join(f"'{name}': '{sql_type}'" for name, sql_type in stored.items())
    return (
        f"SELECT {cells} FROM read_json({duck.quoted(folder / '*.jsonl.gz')}, "
        f"columns = {{{types}}}, format = 'newline_delimited', hive_partitioning = false)"
    )
