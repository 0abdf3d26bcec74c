"""What the stored runs say of a suite's tests: the answer of `tests --history`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from benchyard.analysis.testruns.flakiness import (
    TrackRecord,
    failing,
    flakiest,
    slowest,
    track_records,
)
from benchyard.analysis.testruns.issues import Test
from benchyard.flows.session import Outcome
from benchyard.flows.testruns.outcome import key_as_json
from benchyard.log import inert
from benchyard.model.cases import TestRun, title_of
from benchyard.render import markdown, terminal, words

_MOST_SHOWN = 20


class _Table(NamedTuple):
    columns: tuple[str, str]
    rows: list[tuple[str, str]]


@dataclass(frozen=True)
class SuiteHistory:
    """A suite's newest runs, oldest first, in which its troubled tests are watched."""

    suite: str
    runs: Sequence[TestRun]

    @cached_property
    def _records(self) -> list[TrackRecord]:
        return list(track_records(self.runs).values())

    def as_json(self, issues: Mapping[Test, str]) -> dict[str, Any]:
        def about(record: TrackRecord) -> dict[str, Any]:
            _, group, name = record.key
            issue = {"issue": issues[group, name]} if (group, name) in issues else {}
            return {**key_as_json(record.key), **issue}

        return {
            "suite": self.suite,
            "runs": len(self.runs),
            "flakiest": [
                {**about(each), "runs": len(each.flakes), "of": len(each.outings)}
                for each in flakiest(self._records)
            ],
            "slowest": [
                {**key_as_json(key), "seconds": seconds} for key, seconds in slowest(self.runs)
            ],
            "failing": [
                {
                    **about(each),
                    "since": each.streak[0].commit,
                    "last_good": each.last_good,
                    "runs": len(each.streak),
                }
                for each in failing(self._records, self.runs)
            ],
        }

    def tables(self) -> Iterator[_Table]:
        """The tables that have rows, each cut to the first few."""
        broken = [
            (
                title_of(each.key),
                each.streak[0].commit[:12] + ("" if each.last_good else " or earlier"),
            )
            for each in failing(self._records, self.runs)
        ]
        flaky = [
            (title_of(each.key), f"{len(each.flakes)} of {len(each.outings)}")
            for each in flakiest(self._records)
        ]
        slow = [(title_of(key), words.amount(seconds, "s")) for key, seconds in slowest(self.runs)]
        for columns, rows in (
            _Table(("failing", "since"), broken),
            _Table(("flakiest", "runs"), flaky),
            _Table(("slowest", "time"), slow),
        ):
            shown = rows[:_MOST_SHOWN]
            if len(rows) > _MOST_SHOWN:
                shown.append((f"and {len(rows) - _MOST_SHOWN} more", ""))
            if shown:
                yield _Table(columns, shown)

    @property
    def source(self) -> str:
        return f"From the last {words.plural(len(self.runs), 'run')} of suite {self.suite}"


@dataclass(frozen=True)
class Statistics(Outcome):
    suites: Sequence[SuiteHistory]
    issues: Mapping[Test, str] = field(default_factory=dict)
    """The address of each test's issue."""

    def json_lines(self) -> Iterator[dict[str, Any]]:
        return (suite.as_json(self.issues) for suite in self.suites)

    def text(self) -> str:
        parts = []
        for suite in self.suites:
            parts += [*(terminal.table(*table) for table in suite.tables()), inert(suite.source)]
        return "\n\n".join(parts)

    def summary(self) -> str:
        parts = []
        for suite in self.suites:
            parts.append(f"### {markdown.text(suite.source)}\n\n")
            parts += [f"{markdown.table(*table)}\n" for table in suite.tables()]
        return markdown.fitted("", parts, "", markdown.SUMMARY_LIMIT)
