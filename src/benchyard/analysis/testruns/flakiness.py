"""What the stored runs of the default branch say about each test. Runs are oldest first.

Only the runs in which a test ran say anything about it.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from statistics import median
from typing import NamedTuple

from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, TestCase, TestKey, TestRun

USUAL_RUNS = 30
"""How many of the newest runs make the history, unless the user names another number."""
BROKEN_STREAK = 3
"""A test that has failed so many runs in a row is broken, whether or not it is flaky too."""
STEADY_RUNS = 20
"""A test that has passed so many runs in a row, each at its first try, is steady."""

_FEWEST_LONE_FAILURES = 2  # a single one may be a real failure that was soon mended


class Outing(NamedTuple):
    """A run in which a test ran."""

    run: int
    """Its number among the runs that were given."""
    commit: str
    status: int
    """The worst that it had in any of the run's reports."""
    troubles: Sequence[TestCase] = ()
    """Its failed and flaky cases."""


@dataclass(frozen=True)
class TrackRecord:
    """How one test did in the runs in which it ran."""

    key: TestKey
    outings: Sequence[Outing]

    @cached_property
    def streak(self) -> list[Outing]:
        """The failures with which its record ends."""
        newest_first = takewhile(lambda outing: outing.status == FAILED, reversed(self.outings))
        return list(newest_first)[::-1]

    @property
    def last_good(self) -> str | None:
        """The newest commit at which it did not fail."""
        before = len(self.outings) - len(self.streak)
        return self.outings[before - 1].commit if before else None

    @property
    def passes_in_a_row(self) -> int:
        """How many of its newest runs it passed at the first try."""
        return len(list(takewhile(lambda outing: outing.status == PASSED, reversed(self.outings))))

    @property
    def is_steady(self) -> bool:
        return self.passes_in_a_row >= STEADY_RUNS

    @cached_property
    def flakes(self) -> list[Outing]:
        """The runs in which it was flaky.

        It passed on a retry, or in another run of the commit. A lone failure, between two runs
        that passed, counts only if the test has been flaky in some other run too.
        """
        outings = self.outings
        passed_at = {outing.commit for outing in outings if outing.status != FAILED}
        sure = set()
        lone = set()
        for index, outing in enumerate(outings):
            if outing.status == FLAKY or (outing.status == FAILED and outing.commit in passed_at):
                sure.add(index)
            elif outing.status == FAILED and 0 < index < len(outings) - 1:
                neighbours = outings[index - 1].status, outings[index + 1].status
                if FAILED not in neighbours:
                    lone.add(index)
        if sure or len(lone) >= _FEWEST_LONE_FAILURES:
            return [outings[index] for index in sorted(sure | lone)]
        return []


class Timed(NamedTuple):
    key: TestKey
    seconds: float


def troubled(runs: Iterable[TestRun]) -> set[TestKey]:
    """The tests that failed or were flaky in any of these runs."""
    return {case.key for run in runs for case in run.notable if case.status >= FLAKY}


def track_records(
    runs: Sequence[TestRun], keys: Collection[TestKey] | None = None
) -> dict[TestKey, TrackRecord]:
    """The records of these tests, or of all troubled ones. A run's `watched` must cover them."""
    wanted = troubled(runs) if keys is None else set(keys)
    indexed = [_Indexed(run, wanted) for run in runs]
    return {key: TrackRecord(key, _outings(key, indexed)) for key in sorted(wanted)}


class _Indexed:
    """A run, with the cases that it is known to have of some tests."""

    def __init__(self, run: TestRun, keys: set[TestKey]) -> None:
        self.run = run
        self.cases: dict[TestKey, list[TestCase]] = {}
        for case in run.notable if run.watched is None else run.watched:
            if case.key in keys:
                self.cases.setdefault(case.key, []).append(case)
        self._knows_all = run.watched is not None or run.names_all_that_ran
        self._groups = run.all_groups

    def has_passed(self, key: TestKey, other_legs: Collection[str]) -> bool:
        """Whether a test that did not fail here ran, and not only in `other_legs`.

        Where only a whole run's summary was read, a test whose group ran is taken to have run.
        """
        if cases := self.cases.get(key):
            return any(case.status == PASSED and case.source not in other_legs for case in cases)
        if self._knows_all or self.run.outcome != "ok":
            return False
        config, group, _ = key
        return self._groups is None or (config, group) in self._groups


def _outings(key: TestKey, runs: Sequence[_Indexed]) -> list[Outing]:
    other_legs = _other_legs([run.cases.get(key, ()) for run in runs])
    outings = []
    for number, each in enumerate(runs):
        commit = each.run.commit or ""
        cases = each.cases.get(key, ())
        if troubles := [case for case in cases if case.status >= FLAKY]:
            worst = max(case.status for case in troubles)
            outings.append(Outing(number, commit, worst, troubles))
        elif each.has_passed(key, other_legs):
            outings.append(Outing(number, commit, PASSED))
    return outings


def _other_legs(cases_by_run: Iterable[Sequence[TestCase]]) -> set[str]:
    """The jobs or reports in which a test only ever passed, also while it failed in another.

    Those are other legs of a matrix. A pass there says nothing about the leg in which it fails.
    """
    passing = set()
    failing = set()
    for cases in cases_by_run:
        if sources := {case.source for case in cases if case.status >= FLAKY}:
            failing |= sources
            passing |= {case.source for case in cases}
    return passing - failing


def flakiest(records: Iterable[TrackRecord]) -> list[TrackRecord]:
    """The tests that have been flaky, the most often first."""
    return sorted((each for each in records if each.flakes), key=lambda each: -len(each.flakes))


def failing(records: Iterable[TrackRecord], runs: Sequence[TestRun]) -> list[TrackRecord]:
    """The tests that still fail, the longest streak first."""
    still = still_failing(runs)
    found = (each for each in records if each.streak and each.key in still)
    return sorted(found, key=lambda each: -len(each.streak))


def still_failing(runs: Sequence[TestRun]) -> set[TestKey]:
    """The tests that failed in the newest whole run or after it.

    One that a whole run has skipped or left out since is not failing any more.
    """
    keys: set[TestKey] = set()
    for run in reversed(runs):
        keys.update(case.key for case in run.having(FAILED))
        if run.outcome == "ok":
            break
    return keys


def slowest(runs: Sequence[TestRun]) -> list[Timed]:
    """The newest run's notable tests, each with its median time over the runs, slowest first."""
    if not runs:
        return []
    times: dict[TestKey, list[float]] = {
        case.key: [] for case in runs[-1].notable if case.status != SKIPPED
    }
    for run in runs:
        for case in run.notable:
            if case.key in times and case.status != SKIPPED:
                times[case.key].append(case.seconds)
    medians = [Timed(key, median(seconds)) for key, seconds in times.items()]
    return sorted(medians, key=lambda timed: -timed.seconds)
