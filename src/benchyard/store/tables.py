"""A store as tables in DuckDB, from its packs where it has them."""

import re
import tempfile
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from benchyard.model.measurement import Measurement
from benchyard.model.run import Hardware, Run, StoredRun
from benchyard.model.tables import TABLES, Answer
from benchyard.store import duck, keys, parquet
from benchyard.store.packs import Packs, Part
from benchyard.store.runs import Store
from benchyard.store.testruns import TestStore

_BATCH = 20_000


def _rows(parts: Sequence[Part], kind: str) -> str:
    return f"({' UNION ALL '.join(part.select for part in parts) or parquet.empty(kind)})"


def _names(table: str) -> str:
    return ", ".join(f'"{name}"' for name in TABLES[table])


class Tables:
    """A view is filled when a query first names it, with the runs that were stored by then."""

    def __init__(self, store: Store, memory: int = duck.USUAL_MEMORY) -> None:
        self._store = store
        self._scratch = tempfile.TemporaryDirectory(prefix="benchyard-", ignore_cleanup_errors=True)
        self.connection = duck.connect(Path(self._scratch.name), memory)
        self.packs = Packs(self.connection, store.backend, Path(self._scratch.name))
        self._filled: set[str] = set()
        self._listed: dict[bool, Sequence[StoredRun]] = {}
        for table in TABLES:
            self._define(table, ())

    def close(self) -> None:
        self.connection.close()
        self._scratch.cleanup()

    def narrow(
        self, runs: Sequence[StoredRun] = (), test_runs: Sequence[StoredRun] = ()
    ) -> "Tables":
        """From now on the views show only these."""
        self._listed, self._filled = {False: runs, True: test_runs}, set()
        return self

    def fill(self, sql: str) -> None:
        for table in TABLES.keys() & set(re.findall(r"\w+", sql.lower())) - self._filled:
            is_tests = table.startswith("test_")
            if is_tests not in self._listed:
                source = TestStore(self._store.backend) if is_tests else self._store
                self._listed[is_tests] = source.listing()
            self._define(table, [entry.key for entry in self._listed[is_tests]])
            self._filled.add(table)

    def _define(self, table: str, wanted: Sequence[str]) -> None:
        def rows(kind: str, some: Sequence[str], *names: str) -> str:
            chosen = ", ".join(map(duck.quoted, names))
            return f"{_rows(self.packs.parts(some), kind)} WHERE row IN ({chosen})"

        if table == "test_cases":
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
        """For our own queries, with DuckDB's own values."""
        self.fill(sql)
        with duck.failing_to(f"read {self._store.address}"), self.connection.cursor() as cursor:
            cursor.execute(sql)
            while rows := cursor.fetchmany(batch):
                yield from rows

    def headers(self, entries: Sequence[StoredRun]) -> list[Run]:
        """The runs without their measurements."""
        columns = ", ".join(vars(Hardware()))
        found = {
            key: (Hardware(*fields), job, url)
            for key, job, url, *fields in self.narrow(entries).raw(
                f"SELECT key, job, url, {columns} FROM runs"
            )
        }
        return [
            Run(
                e.id,
                e.suite,
                e.machine,
                e.outcome,
                (),
                e.commit,
                e.commit_time,
                e.ref,
                *found[e.key],
            )
            for e in entries
        ]

    def read_values(
        self, entries: Sequence[StoredRun]
    ) -> Iterator[tuple[Run, tuple[Measurement, ...], Sequence[float]]]:
        """As `Store.read_values`."""
        headers = self.headers(entries)
        shapes = "SELECT key, count(*), bit_xor(hash(position, name, metric, unit, better))"
        layouts = {row[0]: row[1:] for row in self.raw(f"{shapes} FROM measurements GROUP BY key")}
        examples = {layout: key for key, layout in layouts.items()}
        kinds: dict[object, list[Measurement]] = {}
        for key, name, metric, unit, better in self.raw(
            "SELECT key, name, metric, unit, better FROM measurements "
            f"WHERE key IN (SELECT unnest({duck.listed(examples.values())})) ORDER BY position"
        ):
            kinds.setdefault(layouts[key], []).append(
                Measurement(name, metric, unit, better, 0, ())
            )
        shared = {layout: tuple(own) for layout, own in kinds.items()}
        values = array(
            "d",
            chain.from_iterable(
                self.raw(
                    "SELECT if(disturbed, 'nan'::DOUBLE, value) FROM measurements "
                    f"JOIN {numbered([entry.key for entry in entries])} USING (key) ORDER BY "
                    "number, position"
                )
            ),
        )
        start = 0
        for entry, run in zip(entries, headers, strict=True):
            own = shared.get(layouts.get(entry.key), ())
            yield run, own, values[start : (start := start + len(own))]


def numbered(names: Sequence[str]) -> str:
    """A table of `key` and its `number`, from 0."""
    return f"(SELECT unnest({duck.listed(names)}) AS key, unnest(range({len(names)})) AS number)"
