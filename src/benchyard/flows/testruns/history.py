"""The stored test runs before a commit, and what they say of each test."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from benchyard.analysis.testruns.flakiness import flakiness, slowest, streaks
from benchyard.flows.benchmarks.evidence import ancestors_of
from benchyard.flows.querying import is_packed, tables_of
from benchyard.flows.session import Outcome, Session
from benchyard.flows.testruns import tables as test_tables
from benchyard.model.cases import TestKey, TestRun, title_of
from benchyard.model.config import Config
from benchyard.model.run import RefKind, StoredRun
from benchyard.render import markdown, terminal, words
from benchyard.store import Store
from benchyard.store.testruns import TestStore

_MOST_SHOWN = 20


def listed_runs(store: Store, suite: str, config: Config) -> list[StoredRun]:
    tests = TestStore(store.backend)
    kinds: tuple[RefKind, ...] = ("default", "branch") if config.branches else ("default",)
    return [run for kind in kinds for run in tests.listing(suite, kind)]


def up_to(
    base: str | None, listed: Iterable[StoredRun], config: Config, session: Session
) -> list[StoredRun]:
    """Those that make history, oldest first. With no base, all of them."""
    runs = [run for run in listed if config.makes_history(run.ref) and str(run.outcome) != "rerun"]
    return ancestors_of(base, runs, session.repository)


def read_runs(store: Store, runs: Sequence[StoredRun], session: Session) -> list[TestRun]:
    if is_packed(store, runs):
        return test_tables.read(tables_of(store, session).narrow((), runs), runs)
    return list(TestStore(store.backend).read(runs))


def named(key: TestKey) -> dict[str, Any]:
    return dict(zip(("config", "group", "name"), key, strict=True))


@dataclass(frozen=True)
class Statistics(Outcome):
    runs: Sequence[TestRun]

    def json_lines(self) -> Iterator[dict[str, Any]]:
        yield {
            "runs": len(self.runs),
            "flakiest": [
                {**named(key), "runs": count} for key, count in flakiness(self.runs).most_common()
            ],
            "slowest": [{**named(key), "seconds": seconds} for key, seconds in slowest(self.runs)],
            "failing": [
                {**named(s.key), "since": s.since, "last_good": s.last_good, "runs": s.runs}
                for s in streaks(self.runs)
            ],
        }

    def _tables(self) -> Iterator[tuple[tuple[str, str], list[tuple[str, str]]]]:
        failing = [
            (title_of(s.key), s.since[:12] + ("" if s.last_good else " or earlier"))
            for s in streaks(self.runs)
        ]
        flaky = [
            (title_of(key), f"{count} of {len(self.runs)}")
            for key, count in flakiness(self.runs).most_common()
        ]
        slow = [(title_of(key), words.amount(seconds, "s")) for key, seconds in slowest(self.runs)]
        for columns, rows in (
            (("failing", "since"), failing),
            (("flakiest", "runs"), flaky),
            (("slowest", "time"), slow),
        ):
            more = [(f"and {len(rows) - _MOST_SHOWN} more", "")] * (len(rows) > _MOST_SHOWN)
            yield from [(columns, [*rows[:_MOST_SHOWN], *more])] * bool(rows)

    def text(self) -> str:
        tables = (terminal.table(*table) for table in self._tables())
        return "\n\n".join((*tables, f"From the last {words.plural(len(self.runs), 'run')}"))

    def summary(self) -> str:
        return "\n".join(markdown.table(*table) for table in self._tables())
