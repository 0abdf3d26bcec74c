"""Test runs from the tables, by SQL that DuckDB and ClickHouse both take."""

from collections.abc import Sequence

from benchyard.model.cases import STATUSES, Counts, Group, TestCase, TestRun
from benchyard.model.run import StoredRun
from benchyard.model.tables import COUNTS, Engine
from benchyard.store.testruns import newest_attempts

_AT_ONCE = 200  # keys, since ClickHouse takes 256 KiB of SQL


def listing(engine: Engine, address: str) -> list[StoredRun]:
    return newest_attempts(
        (row[0] for row in engine.ask("SELECT key FROM test_runs").rows), address
    )


def read(engine: Engine, entries: Sequence[StoredRun]) -> list[TestRun]:
    """With what history needs: no texts or problems, and one group for the whole."""
    headers, cases = {}, dict[str, list[TestCase]]()
    for start in range(0, len(entries), _AT_ONCE):
        # A key that has been parsed as a run's may still hold a quote or a backslash.
        keys = (e.key for e in entries[start : start + _AT_ONCE] if not set(e.key) & set("'\\"))
        which = "WHERE key IN ('" + "', '".join(keys) + "')"
        for key, *header in engine.ask(
            f"SELECT key, url, seconds, {', '.join(COUNTS)} FROM test_runs {which}"
        ).rows:
            headers[key] = header
        for key, config, group, name, status, seconds, attempts, message in engine.ask(
            "SELECT key, config, group_name, name, status, seconds, attempts, message "
            f"FROM test_highlights {which} ORDER BY key, position"
        ).rows:
            case = TestCase(
                config, group, name, STATUSES.index(status), float(seconds), attempts, message or ""
            )
            cases.setdefault(key, []).append(case)
    return [
        TestRun(
            entry.id,
            entry.suite,
            entry.outcome,  # type: ignore[arg-type]
            counts := Counts(*header[2:]),
            tuple(cases.get(entry.key, ())),
            (Group("", "", counts.tests, float(header[1])),),
            commit=entry.commit,
            commit_time=entry.commit_time,
            ref=entry.ref,
            url=header[0],
        )
        for entry in entries
        if (header := headers.get(entry.key, []))
    ]
