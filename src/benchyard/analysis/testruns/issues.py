"""Says which tests need an issue, and what the issues that were opened for tests need."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from benchyard.analysis.testruns.flakiness import (
    BROKEN_STREAK,
    TrackRecord,
    still_failing,
    track_records,
    troubled,
)
from benchyard.analysis.testruns.likeness import is_silent
from benchyard.model.cases import SKIPPED, TestCase, TestKey, TestRun, parents_of

Test = tuple[str, str]
"""A group and a name. A test has one issue for all its suites and configurations."""
Action = Literal["open", "update", "reopen", "close"]


class Showing(NamedTuple):
    """How a test does in one suite and configuration."""

    suite: str
    record: TrackRecord
    is_broken: bool

    @property
    def is_flaky(self) -> bool:
        return bool(self.record.flakes) and not self.record.is_steady

    @property
    def bad_runs(self) -> int:
        return sum(bool(outing.troubles) for outing in self.record.outings)


@dataclass(frozen=True)
class Trouble:
    """A test that is flaky or has long been failing, with the places where it is."""

    test: Test
    showings: Sequence[Showing]

    @property
    def is_broken(self) -> bool:
        return any(showing.is_broken for showing in self.showings)

    @property
    def cases(self) -> list[TestCase]:
        """Its failed and flaky cases, the newest of each place first."""
        outings = (each for showing in self.showings for each in reversed(showing.record.outings))
        return [case for outing in outings for case in outing.troubles]


@dataclass(frozen=True)
class Tracked:
    """An issue that was opened for a test."""

    number: int
    test: Test
    is_open: bool
    was_closed_by_us: bool
    """We closed it last. If it is open all the same, a person wants it so."""


class Duty(NamedTuple):
    action: Action
    issue: Tracked | None
    trouble: Trouble | None


def keys_to_watch(runs: Sequence[TestRun], issues: Iterable[Tracked]) -> set[TestKey]:
    """The tests of which `duties` has to know in which runs they ran."""
    return troubled(runs) | {("", *issue.test) for issue in issues if issue.is_open}


def troubles(suites: Mapping[str, Sequence[TestRun]]) -> list[Trouble]:
    """The tests that need an issue, those with the most bad runs first."""
    found: dict[Test, list[Showing]] = {}
    for suite, runs in suites.items():
        failing = still_failing(runs)
        for key, record in track_records(runs).items():
            is_broken = key in failing and len(record.streak) >= BROKEN_STREAK
            showing = Showing(suite, record, is_broken)
            if showing.is_broken or showing.is_flaky:
                _, group, name = key
                found.setdefault((group, name), []).append(showing)
    parents = {(group, name) for test in found for _, group, name in parents_of(("", *test))}
    everything = (Trouble(test, showings) for test, showings in found.items())
    own = (t for t in everything if t.test not in parents or not all(map(is_silent, t.cases)))
    return sorted(own, key=lambda trouble: -sum(one.bad_runs for one in trouble.showings))


def duties(suites: Mapping[str, Sequence[TestRun]], issues: Sequence[Tracked]) -> Iterator[Duty]:
    """Says what to do for each troubled test, and for the open issues of other tests.

    An issue that a person closed stays closed, and one that a person reopened stays open.
    """
    by_test = {issue.test: issue for issue in sorted(issues, key=lambda issue: issue.is_open)}
    for trouble in troubles(suites):
        issue = by_test.pop(trouble.test, None)
        if issue is None:
            yield Duty("open", None, trouble)
        elif issue.is_open:
            yield Duty("update", issue, trouble)
        elif issue.was_closed_by_us:
            yield Duty("reopen", issue, trouble)
    unproven = {test for runs in suites.values() for test in _unproven(runs)}
    for issue in by_test.values():
        if issue.is_open and not issue.was_closed_by_us and issue.test not in unproven:
            yield Duty("close", issue, None)


def _unproven(runs: Sequence[TestRun]) -> set[Test]:
    """The tests that cannot be called mended: they failed lately, or are being skipped."""
    newest = runs[-1]
    cases = newest.notable if newest.watched is None else newest.watched
    ran = {case.key for case in cases if case.status != SKIPPED}
    keys = {case.key for case in cases} - ran | troubled(runs[-BROKEN_STREAK:])
    return {(group, name) for _, group, name in keys}
