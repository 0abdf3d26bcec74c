"""A store's tables into ClickHouse. A run's own row goes last, and says that the rest is there."""

from collections.abc import Iterable, Sequence
from itertools import islice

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

_DETAILS = {"runs": ("measurements",), "test_runs": ("test_cases", "test_highlights")}
_AT_ONCE = {"runs": 500, "test_runs": 5}


def send(
    server: ClickHouse,
    selection: Selection,
    batch_size: int,
    progress: ExportProgress,
    session: Session,
) -> None:
    store = selection.store
    store.require()
    listed = {
        "runs": selection.benchmark_runs(),
        "test_runs": [] if selection.machine else TestStore(store.backend).listing(selection.suite),
    }
    if not any(listed.values()):
        raise InputError(f"{store.address} has no such runs")
    progress.due = [run.key for runs in listed.values() for run in runs]
    server.create_tables()
    present = {row[0] for head in listed for row in server.ask(f"SELECT key FROM {head}").rows}
    progress.present = len(present.intersection(progress.due))
    progress.due = [key for key in progress.due if key not in present]
    tables = open_tables(store, session)
    for head, runs in listed.items():
        if runs := [run for run in runs if run.key not in present]:
            _send_runs(head, runs, tables, server, batch_size, progress)


def _send_runs(
    head: str,
    runs: Sequence[StoredRun],
    tables: Tables,
    server: ClickHouse,
    size: int,
    progress: ExportProgress,
) -> None:
    """Rows go in order, so an export that was cut off goes on after each run's last."""
    unfinished = f"WHERE key NOT IN (SELECT key FROM {head}) GROUP BY key"
    begun = {
        table: {
            row[0]: row[1]
            for row in server.ask(f"SELECT key, max(position) FROM {table} {unfinished}").rows
        }
        for table in _DETAILS[head]
    }
    for start in range(0, len(runs), _AT_ONCE[head]):
        some = runs[start : start + _AT_ONCE[head]]
        tables.narrow(*((some, ()) if head == "runs" else ((), some)))
        for table, last in begun.items():
            done = [(run.key, last[run.key]) for run in some if run.key in last]
            rest = "".join(
                f" AND (key != {duck.quoted(k)} OR position > {int(n)})" for k, n in done
            )
            _insert(table, f"WHERE true{rest} ORDER BY key, position", tables, server, size)
        _insert(head, "", tables, server, max(size, len(some)))
        progress.sent += [run.key for run in some]


def _insert(table: str, clauses: str, tables: Tables, server: ClickHouse, size: int) -> None:
    cells = ", ".join(f"'{name}', \"{name}\"" for name in TABLES[table])
    lines: Iterable[str] = (
        row[0] for row in tables.raw(f"SELECT json_object({cells}) FROM {table} {clauses}")
    )
    while batch := list(islice(lines, size)):
        server.insert(table, batch)
