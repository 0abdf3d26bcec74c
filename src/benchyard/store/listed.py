"""Answers a query about `runs` from their keys alone, so that no object is fetched."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from benchyard.model.run import StoredRun, iso
from benchyard.model.tables import TABLES, Answer
from benchyard.store import duck, keys, parquet

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MOST_ROWS = 100_000
"""The answer is held whole, since its last row may be the one that needs an object."""


def from_the_listing(
    connection: "DuckDBPyConnection", sql: str, runs: Sequence[StoredRun]
) -> Answer | None:
    """The answer, or None if the query needs more than keys say, or fails.

    It leaves `runs` as a view in which each other column is an error. DuckDB computes only the
    columns that a query uses, so trying it tells more than its text could.
    """
    import duckdb

    with duck.failing_to("run the query"), connection.cursor() as cursor:
        try:
            statements = cursor.extract_statements(sql)
            # Any other kind of statement may do something that must not be done twice.
            if [each.type for each in statements] != [duckdb.StatementType.SELECT]:
                return None
            cursor.execute(f"CREATE OR REPLACE VIEW runs AS {_view(runs)}")
            rows = cursor.execute(sql).fetchmany(_MOST_ROWS)
        except duckdb.InterruptException:
            raise
        except duckdb.Error:
            return None
        names = [column[0] for column in cursor.description or ()]
    if len(rows) == _MOST_ROWS:
        return None
    return Answer(names, (list(map(duck.plain, row)) for row in rows))


def _view(runs: Sequence[StoredRun]) -> str:
    known: dict[str, Sequence[str]] = {
        "key": [run.key for run in runs],
        "run_id": [run.id for run in runs],
        "suite": [run.suite for run in runs],
        "machine": [run.machine for run in runs],
        "commit": [run.commit for run in runs],
        "commit_time": [iso(run.commit_time) for run in runs],
        "ref_kind": [run.ref.kind for run in runs],
        "hardware_class": [run.hardware_class for run in runs],
        "outcome": [run.outcome for run in runs],
    }
    types = parquet.columns_of(keys.RUNS)
    listing = ", ".join(f'unnest({duck.listed(own)}) AS "{name}"' for name, own in known.items())
    cells = []
    for name in TABLES["runs"]:
        value = f'"{name}"' if name in known else "error('not in a key')"
        cells.append(f'{value}::{types[name]} AS "{name}"')
    return f"SELECT {', '.join(cells)} FROM (SELECT {listing})"
