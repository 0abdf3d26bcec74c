"""Sends a store's tables to ClickHouse.

A run's own row goes last, and says that the rest is there.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from benchyard.errors import InputError
from benchyard.flows.exports.common import ExportProgress, Selection
from benchyard.flows.session import Session
from benchyard.flows.stores import open_tables
from benchyard.model.run import StoredRun
from benchyard.model.tables import TABLES
from benchyard.services.clickhouse import ClickHouse
from benchyard.store import duck
from benchyard.store.tables import Tables
from benchyard.store.testruns import TestStore


class _Kind(NamedTuple):
    """Where one kind of run goes."""

    table: str
    """It has a row for each run."""
    details: tuple[str, ...]
    """These tables have many."""
    at_once: int
    """How many runs are read at a time."""


_BENCHMARKS = _Kind("runs", ("measurements",), at_once=500)
_TESTS = _Kind("test_runs", ("test_cases", "test_highlights"), at_once=5)


def send(
    server: ClickHouse,
    selection: Selection,
    batch_size: int,
    progress: ExportProgress,
    session: Session,
) -> None:
    """Sends the selected runs that the server does not have."""
    store = selection.store
    store.require()
    listed = {
        _BENCHMARKS: selection.benchmark_runs(),
        _TESTS: [] if selection.machine else TestStore(store.backend).listing(selection.suite),
    }
    if not any(listed.values()):
        raise InputError(f"{store.address} has no such runs")
    progress.due = [run.key for runs in listed.values() for run in runs]
    server.create_tables()
    present: set[str] = set()
    for kind in listed:
        present.update(key for (key,) in server.ask(f"SELECT key FROM {kind.table}").rows)
    progress.present = len(present.intersection(progress.due))
    progress.due = [key for key in progress.due if key not in present]
    tables = open_tables(store, session)
    for kind, runs in listed.items():
        if missing := [run for run in runs if run.key not in present]:
            with session.bars.task("Sending runs", len(missing)) as advance:
                for sent in _send_runs(kind, missing, tables, server, batch_size):
                    progress.sent += [run.key for run in sent]
                    advance(len(sent))


def _send_runs(
    kind: _Kind,
    runs: Sequence[StoredRun],
    tables: Tables,
    server: ClickHouse,
    size: int,
) -> Iterator[Sequence[StoredRun]]:
    """Sends the runs' rows, and yields each batch of runs when it is there.

    The rows go in order, so that an export that was cut off can go on.
    """
    begun = {table: _last_positions(table, kind, server) for table in kind.details}
    for start in range(0, len(runs), kind.at_once):
        some = runs[start : start + kind.at_once]
        if kind is _BENCHMARKS:
            tables.narrow(some, ())
        else:
            tables.narrow((), some)
        for table, last in begun.items():
            not_sent = "".join(
                f" AND (key != {duck.quoted(run.key)} OR position > {last[run.key]})"
                for run in some
                if run.key in last
            )
            _insert(table, f"WHERE true{not_sent} ORDER BY key, position", tables, server, size)
        _insert(kind.table, "", tables, server, max(size, len(some)))
        yield some


def _last_positions(table: str, kind: _Kind, server: ClickHouse) -> dict[str, int]:
    """The last row in a table of details for each run that was begun and not finished."""
    unfinished = f"WHERE key NOT IN (SELECT key FROM {kind.table})"
    rows = server.ask(f"SELECT key, max(position) FROM {table} {unfinished} GROUP BY key").rows
    return {key: int(position) for key, position in rows}


def _insert(table: str, clauses: str, tables: Tables, server: ClickHouse, size: int) -> None:
    cells = ", ".join(f"'{name}', \"{name}\"" for name in TABLES[table])
    rows = tables.raw(f"SELECT json_object({cells}) FROM {table} {clauses}")
    lines = (line for (line,) in rows)
    while batch := list(islice(lines, size)):
        server.insert(table, batch)
