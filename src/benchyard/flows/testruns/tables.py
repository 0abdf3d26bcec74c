"""Reads test runs from the tables, by SQL that DuckDB and ClickHouse both take."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from benchyard.model.cases import STATUSES, Counts, Group, TestCase, TestOutcome, TestRun
from benchyard.model.run import StoredRun
from benchyard.model.tables import COUNTS, Engine
from benchyard.store.testruns import newest_attempts

_AT_ONCE = 200  # keys, since ClickHouse takes 256 KiB of SQL
_MOST_WATCHED = _AT_ONCE // 2  # runs, as that query names each twice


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
        cases = _cases(engine, "test_highlights", clause)
        for entry in some:
            if entry.key in headers:
                runs.append(_run(entry, headers[entry.key], cases.get(entry.key, [])))
    return runs


def lacks_groups(run: TestRun) -> bool:
    """Whether a run has one nameless group for the whole, as those of `read` do."""
    return [(each.config, each.group) for each in run.groups] == [("", "")]


def watching(
    engine: Engine, entries: Sequence[StoredRun], runs: Sequence[TestRun]
) -> list[TestRun]:
    """The runs of these entries. Each that has all its cases watches the troubled tests."""
    entries = entries[-_MOST_WATCHED:]
    clause = _where(entries)
    sizes = engine.ask(f"SELECT key, count(*) FROM test_cases {clause} GROUP BY key").rows
    counts = {key: int(count) for key, count in sizes}
    troubled = f"SELECT name FROM test_highlights {clause} AND status IN ('failed', 'flaky')"
    cases = _cases(engine, "test_cases", f"{clause} AND name IN ({troubled})")
    keys = {(entry.commit, entry.id): entry.key for entry in entries}
    found = []
    for run in runs:
        key = keys.get((run.commit or "", run.id), "")
        is_whole = counts.get(key) == run.counts.tests
        found.append(replace(run, watched=tuple(cases.get(key, ()))) if is_whole else run)
    return found


def _where(entries: Sequence[StoredRun]) -> str:
    # A key that has been parsed as a run's may still hold a quote or a backslash.
    keys = [entry.key for entry in entries if not set(entry.key) & set("'\\")]
    return "WHERE key IN ('" + "', '".join(keys) + "')"


def _headers(engine: Engine, clause: str) -> dict[str, _Header]:
    rows = engine.ask(f"SELECT key, url, seconds, {', '.join(COUNTS)} FROM test_runs {clause}").rows
    return {key: _Header(url, float(time), Counts(*counts)) for key, url, time, *counts in rows}


def _cases(engine: Engine, table: str, clause: str) -> dict[str, list[TestCase]]:
    rows = engine.ask(
        "SELECT key, config, group_name, name, status, seconds, attempts, message, file, line, "
        f"source FROM {table} {clause} ORDER BY key, position"
    ).rows
    cases: dict[str, list[TestCase]] = {}
    for key, config, group, name, status, seconds, attempts, message, file, line, source in rows:
        case = TestCase(
            config,
            group,
            name,
            STATUSES.index(status),
            float(seconds),
            attempts,
            message or "",
            file=file or "",
            line=line or 0,
            source=source or "",
        )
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
