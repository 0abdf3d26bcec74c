"""A store as tables in DuckDB, from its packs where it has them."""

import re
import tempfile
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchyard.model.measurement import Measurement
from benchyard.model.run import Hardware, Run, StoredRun
from benchyard.model.tables import TABLES, Answer
from benchyard.store import duck, keys, parquet
from benchyard.store.cache import Cache
from benchyard.store.listed import from_the_listing
from benchyard.store.packs import Packs
from benchyard.store.parts import Part, select
from benchyard.store.runs import Store
from benchyard.store.testruns import TestStore

_BATCH = 20_000
_RUNS_AT_ONCE = 100


def _rows(parts: Sequence[Part], kind: str) -> str:
    """A subquery for all rows of these parts."""
    return f"({select(parts) if parts else parquet.empty(kind)})"


def _names(table: str) -> str:
    return ", ".join(f'"{name}"' for name in TABLES[table])


def _named(sql: str) -> set[str]:
    """The views that a query may use."""
    return TABLES.keys() & set(re.findall(r"\w+", sql.lower()))


class Tables:
    """A store's views. Each is filled when a query first names it, with the runs stored by then."""

    def __init__(
        self, store: Store, memory: int = duck.USUAL_MEMORY, cache: Cache | None = None
    ) -> None:
        self._store = store
        self.cache = cache
        self._scratch = tempfile.TemporaryDirectory(prefix="benchyard-", ignore_cleanup_errors=True)
        self.connection = duck.connect(Path(self._scratch.name), memory)
        self.packs = Packs(self.connection, store.backend, Path(self._scratch.name), cache)
        self._filled: set[str] = set()
        self._shown: dict[str, set[str]] = {}
        """The keys of the runs that each view was last defined with."""
        self._headers: dict[str, Run] = {}
        self._listed: dict[str, Sequence[StoredRun]] = {}
        """The runs that the views show, by the kind of their keys."""
        for table in TABLES:
            self._define(table, ())

    def close(self) -> None:
        self.connection.close()
        self._scratch.cleanup()

    def narrow(
        self, runs: Sequence[StoredRun] = (), test_runs: Sequence[StoredRun] = ()
    ) -> "Tables":
        """Makes the views show only these runs from now on."""
        self._listed = {keys.RUNS: runs, keys.TESTS: test_runs}
        self._filled = set()
        return self

    def fill(self, sql: str) -> None:
        """Fills the views that a query names."""
        for table in _named(sql) - self._filled:
            kind = keys.TESTS if table.startswith("test_") else keys.RUNS
            wanted = [entry.key for entry in self._listing(kind)]
            if set(wanted) != self._shown.get(table):
                self._define(table, wanted)
                self._shown[table] = set(wanted)
            self._filled.add(table)

    def _listing(self, kind: str) -> Sequence[StoredRun]:
        if kind not in self._listed:
            source = TestStore(self._store.backend) if kind == keys.TESTS else self._store
            self._listed[kind] = source.listing()
        return self._listed[kind]

    def _define(self, table: str, wanted: Sequence[str]) -> None:
        """Makes a view show the objects with the keys `wanted`."""

        def rows(kind: str, some: Sequence[str], *row_kinds: str) -> str:
            chosen = ", ".join(map(duck.quoted, row_kinds))
            return f"{_rows(self.packs.parts(some), kind)} WHERE row IN ({chosen})"

        if table == "test_cases":
            # A run whose cases were pruned, or never stored, shows its notable ones.
            stored = set(self._store.backend.keys(keys.CASES)) if wanted else set()
            twins = {key: keys.CASES + key.removeprefix(keys.TESTS) for key in wanted}
            whole = rows(keys.CASES, [twin for twin in twins.values() if twin in stored], "case")
            brief = rows(
                keys.TESTS, [k for k, twin in twins.items() if twin not in stored], "notable"
            )
            body = (
                f"SELECT * REPLACE ('{keys.TESTS}' || key[{len(keys.CASES) + 1}:] AS key) "
                f"FROM {whole} "
                f"UNION ALL BY NAME SELECT * FROM {brief}"
            )
        elif table == "test_runs":
            body = (
                "SELECT * REPLACE (round(coalesce(sum(seconds) OVER (PARTITION BY key), 0), 6) "
                f"AS seconds) FROM {rows(keys.TESTS, wanted, 'tests', 'group')} QUALIFY "
                "row = 'tests'"
            )
        elif table == "test_highlights":
            body = f"SELECT * FROM {rows(keys.TESTS, wanted, 'notable')}"
        else:
            body = f"SELECT * FROM {rows(keys.RUNS, wanted, table.removesuffix('s'))}"
        with duck.failing_to(f"read {self._store.address}"):
            self.connection.execute(
                f"CREATE OR REPLACE VIEW {table} AS SELECT {_names(table)} FROM ({body})"
            )

    def ask(self, sql: str) -> Answer:
        """Runs a user's query. Its values are as JSON can hold them."""
        if _named(sql) == {"runs"} and "runs" not in self._filled:
            self._shown.pop("runs", None)
            answer = from_the_listing(self.connection, sql, self._listing(keys.RUNS))
            if answer:
                return answer
        self.fill(sql)
        with duck.failing_to("run the query", is_users=True):
            found = self.connection.cursor().execute(sql)
            names = [column[0] for column in found.description or ()]

        def rows() -> Iterator[list[Any]]:
            with duck.failing_to("run the query", is_users=True), found:
                while batch := found.fetchmany(_BATCH):
                    yield from (list(map(duck.plain, row)) for row in batch)

        return Answer(names, rows())

    def raw(self, sql: str, batch: int = _BATCH) -> Iterator[tuple[Any, ...]]:
        """Runs a query of ours, and gives its rows with DuckDB's own values."""
        self.fill(sql)
        with duck.failing_to(f"read {self._store.address}"), self.connection.cursor() as cursor:
            cursor.execute(sql)
            while rows := cursor.fetchmany(batch):
                yield from rows

    def headers(self, entries: Sequence[StoredRun]) -> list[Run]:
        """The runs without their measurements."""
        self.narrow(entries)
        if unread := {entry.key: entry for entry in entries if entry.key not in self._headers}:
            columns = ", ".join(vars(Hardware()))
            shared: dict[tuple[Any, ...], Hardware] = {}
            for row in self.raw(f"SELECT key, job, url, {columns} FROM runs"):
                key, job, url = row[:3]
                cells = row[3:]
                if cells not in shared:
                    shared[cells] = Hardware(*cells)
                if key in unread:
                    self._headers[key] = _header(unread[key], shared[cells], job, url)
        return [self._headers[entry.key] for entry in entries]

    def read_values(
        self, entries: Sequence[StoredRun]
    ) -> Iterator[tuple[Run, tuple[Measurement, ...], Sequence[float]]]:
        """The runs with their values alone, as `Store.read_values` gives them."""
        headers = self.headers(entries)
        series = self._series_by_key()
        rows = self.raw(
            "SELECT key, list(position), list(if(disturbed, 'nan'::DOUBLE, value)) "
            "FROM measurements GROUP BY key",
            batch=_RUNS_AT_ONCE,
        )
        values = {key: _in_order(positions, own) for key, positions, own in rows}
        for entry, run in zip(entries, headers, strict=True):
            yield run, series.get(entry.key, ()), values.pop(entry.key, ())

    def _series_by_key(self) -> dict[str, tuple[Measurement, ...]]:
        """Each run's measurements, without values.

        Most runs have the same ones in the same order. That layout is read from one of them, and
        they all share the result.
        """
        shapes = self.raw(
            "SELECT key, count(*), bit_xor(hash(position, name, metric, unit, better)) "
            "FROM measurements GROUP BY key"
        )
        layouts = {key: (count, checksum) for key, count, checksum in shapes}
        examples = {layout: key for key, layout in layouts.items()}
        found: dict[object, list[Measurement]] = {}
        for key, name, metric, unit, better in self.raw(
            "SELECT key, name, metric, unit, better FROM measurements "
            f"WHERE key IN (SELECT unnest({duck.listed(examples.values())})) ORDER BY position"
        ):
            blank = Measurement(name, metric, unit, better, 0, ())
            found.setdefault(layouts[key], []).append(blank)
        shared = {layout: tuple(own) for layout, own in found.items()}
        return {key: shared[layout] for key, layout in layouts.items()}


def _header(entry: StoredRun, hardware: Hardware, job: str | None, url: str | None) -> Run:
    return Run(
        id=entry.id,
        suite=entry.suite,
        machine=entry.machine,
        outcome=entry.outcome,
        measurements=(),
        commit=entry.commit,
        commit_time=entry.commit_time,
        ref=entry.ref,
        hardware=hardware,
        job=job,
        url=url,
    )


def _in_order(positions: list[int], values: list[float]) -> Sequence[float]:
    """Orders a run's values. They mostly come in order, and DuckDB is slow to make sure of it."""
    if positions != sorted(positions):
        values = [value for _, value in sorted(zip(positions, values, strict=True))]
    return array("d", values)


def numbered(names: Sequence[str]) -> str:
    """A table of `key` and its `number`, from 0."""
    return f"(SELECT unnest({duck.listed(names)}) AS key, unnest(range({len(names)})) AS number)"
