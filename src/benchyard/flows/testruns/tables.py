"""Reads test runs from the tables, by SQL that DuckDB and ClickHouse both take."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from benchyard.model.cases import STATUSES, Counts, Group, TestCase, TestOutcome, TestRun
from benchyard.model.run import StoredRun
from benchyard.model.tables import COUNTS, Engine
from benchyard.store.testruns import newest_attempts

_AT_ONCE = 200  # keys, since ClickHouse takes 256 KiB of SQL


class _Header(NamedTuple):
    url: str | None
    seconds: float
    counts: Counts


def listing(engine: Engine, address: str) -> list[StoredRun]:
    keys = (key for (key,) in engine.ask("SELECT key FROM test_runs").rows)
    return newest_attempts(keys, address)


def read(engine: Engine, entries: Sequence[StoredRun]) -> list[TestRun]:
    """Reads what history needs of each run: no texts or problems, and one group for the whole."""
    runs = []
    for start in range(0, len(entries), _AT_ONCE):
        some = entries[start : start + _AT_ONCE]
        clause = _where(some)
        headers = _headers(engine, clause)
        cases = _notable_cases(engine, clause)
        for entry in some:
            if entry.key in headers:
                runs.append(_run(entry, headers[entry.key], cases.get(entry.key, [])))
    return runs


def _where(entries: Sequence[StoredRun]) -> str:
    # A key that has been parsed as a run's may still hold a quote or a backslash.
    keys = [entry.key for entry in entries if not set(entry.key) & set("'\\")]
    return "WHERE key IN ('" + "', '".join(keys) + "')"


def _headers(engine: Engine, clause: str) -> dict[str, _Header]:
    rows = engine.ask(f"SELECT key, url, seconds, {', '.join(COUNTS)} FROM test_runs {clause}").rows
    return {key: _Header(url, float(time), Counts(*counts)) for key, url, time, *counts in rows}


def _notable_cases(engine: Engine, clause: str) -> dict[str, list[TestCase]]:
    rows = engine.ask(
        "SELECT key, config, group_name, name, status, seconds, attempts, message "
        f"FROM test_highlights {clause} ORDER BY key, position"
    ).rows
    cases: dict[str, list[TestCase]] = {}
    for key, config, group, name, status_name, seconds, attempts, message in rows:
        status = STATUSES.index(status_name)
        case = TestCase(config, group, name, status, float(seconds), attempts, message or "")
        cases.setdefault(key, []).append(case)
    return cases


def _run(entry: StoredRun, header: _Header, notable: Sequence[TestCase]) -> TestRun:
    return TestRun(
        id=entry.id,
        suite=entry.suite,
        outcome=cast(TestOutcome, entry.outcome),
        counts=header.counts,
        notable=tuple(notable),
        groups=(Group("", "", header.counts.tests, header.seconds),),
        commit=entry.commit,
        commit_time=entry.commit_time,
        ref=entry.ref,
        url=header.url,
    )
