"""Turns stored objects into Parquet files of their rows, each with its key and position."""

import gzip
import re
import uuid
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from benchyard.model.runfile import RunFileError, parse_row
from benchyard.model.tables import TABLES, Kind
from benchyard.store import duck, keys
from benchyard.store.backend import Backend
from benchyard.store.runs import unreadable

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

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
_CHUNK = 1 << 20
_TEXT_AT_ONCE = 8 << 20
"""A file takes no further object after so many bytes of JSON. DuckDB needs ten times as many."""
# DuckDB refuses half a surrogate pair. Pairs and escaped backslashes match first, and stay.
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


class Piece(NamedTuple):
    """A Parquet file, and the keys of the objects in it."""

    path: Path
    keys: list[str]
    rows: int


class _Staged(NamedTuple):
    """A file with the text of several objects, and the number of rows of each, by its key."""

    path: Path
    counts: dict[str, int]


def columns_of(kind: str) -> dict[str, str]:
    """The SQL type of each column of a pack of this kind."""
    shown = {name: _TYPES[own] for table in _SHOWN_IN[kind] for name, own in TABLES[table].items()}
    return {"row": "VARCHAR", **shown}


def empty(kind: str) -> str:
    """A query with the columns of this kind, and no rows."""
    cells = (f'NULL::{sql_type} AS "{name}"' for name, sql_type in columns_of(kind).items())
    return f"SELECT {', '.join(cells)} WHERE false"


def write(connection: "DuckDBPyConnection", select: str, path: Path) -> int:
    """Writes a query's rows to a file, and returns their number."""
    copy = f"COPY ({select}) TO {duck.quoted(path)} ({_OPTIONS})"
    [(rows,)] = connection.execute(copy).fetchall()
    return int(rows)


def converted(
    connection: "DuckDBPyConnection", backend: Backend, wanted: Sequence[str], scratch: Path
) -> Iterator[Piece]:
    """Files in `scratch` that hold these objects of one kind.

    DuckDB converts one file's worth while the next is fetched and unzipped.
    """

    def convert(staged: _Staged) -> Piece:
        path = staged.path.with_suffix(".parquet")
        purpose = f"read {backend.address}; try `benchyard verify`"
        with duck.failing_to(purpose), connection.cursor() as cursor:
            rows = write(cursor, _select(staged), path)
        staged.path.unlink()
        return Piece(path, list(staged.counts), rows)

    with ThreadPoolExecutor(1) as pool:
        under_way: Future[Piece] | None = None
        for staged in _staged(backend, wanted, scratch):
            before = under_way
            under_way = pool.submit(convert, staged)
            if before:
                yield before.result()
        if under_way:
            yield under_way.result()


def _staged(backend: Backend, wanted: Sequence[str], scratch: Path) -> Iterator[_Staged]:
    """Joins the objects' text into a few files, as DuckDB takes large buffers for each file."""
    objects = backend.get(wanted) if wanted else iter(())
    while True:
        staged = _Staged(scratch / f"{uuid.uuid4().hex}.jsonl", {})
        with staged.path.open("wb") as text:
            for key, stream in objects:
                try:
                    staged.counts[key] = _append(stream, text)
                except (RunFileError, gzip.BadGzipFile, EOFError, zlib.error) as error:
                    raise unreadable(key, backend.address, error) from None
                if text.tell() >= _TEXT_AT_ONCE:
                    break
        if not staged.counts:
            staged.path.unlink()
            return
        yield staged


def _append(stream: IO[bytes], text: IO[bytes]) -> int:
    """Unzips an object and counts its rows, since DuckDB would take one that is cut off."""
    first = b""
    count = 0
    with gzip.GzipFile(fileobj=stream, mode="rb") as file:
        while lines := file.read(_CHUNK) + file.readline():
            if not lines.endswith(b"\n"):
                lines += b"\n"
            first = first or lines[: lines.index(b"\n") + 1]
            count += lines.count(b"\n")
            text.write(_without_half_pairs(lines))
    stated = parse_row(first.decode(errors="replace"), 1).get("rows")
    if stated != count:
        raise RunFileError(f"its header counts {stated} rows but it has {count}")
    return count


def _without_half_pairs(lines: bytes) -> bytes:
    if b"\\" not in lines:
        return lines
    return _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], lines)


def _select(staged: _Staged) -> str:
    """The query that reads staged objects as the rows of a pack."""
    kind, _, _ = next(iter(staged.counts)).partition("/")
    columns = columns_of(f"{kind}/")
    expressions = {name: f'"{name}"' for name in columns} | {
        # DuckDB skips an empty line, which would give later rows to the wrong object.
        "row": "coalesce(row, error('a line is empty, or is no row'))",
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
    objects = (
        f"SELECT unnest({duck.listed(staged.counts)}) AS key, "
        f"unnest({duck.listed(staged.counts.values(), 'BIGINT')}) AS rows"
    )
    return (
        f"SELECT {cells} FROM read_json({duck.quoted(staged.path)}, "
        f"columns = {{{types}}}, format = 'newline_delimited', hive_partitioning = false) "
        f"POSITIONAL JOIN (SELECT key, unnest(range(rows)) AS position FROM ({objects}))"
    )
