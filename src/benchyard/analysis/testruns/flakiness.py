"""What the stored runs of the default branch say about each test. Runs are oldest first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from benchyard.model.cases import FAILED, FLAKY, TestKey, TestRun

_FEWEST_LONE_FAILURES = 2  # a single one may be a real failure that was soon mended


@dataclass(frozen=True)
class Streak:
    """A test that fails in the newest run. `last_good` is None if it failed in every run seen."""

    key: TestKey
    since: str
    last_good: str | None
    runs: int


class Timed(NamedTuple):
    key: TestKey
    seconds: float


def _failed(runs: Sequence[TestRun]) -> list[set[TestKey]]:
    return [{case.key for case in run.having(FAILED)} for run in runs]


def flakiness(runs: Sequence[TestRun]) -> Counter[TestKey]:
    """Counts the runs in which each test was flaky.

    It passed on a retry, or another whole run of the commit did not fail it. A lone failure,
    between two runs that passed, counts only if the test has several.
    """
    failed = _failed(runs)
    counts: Counter[TestKey] = Counter()
    lone: Counter[TestKey] = Counter()
    for index, run in enumerate(runs):
        passed_by_a_twin: set[TestKey] = set()
        for other, failed_there in zip(runs, failed, strict=True):
            if other.commit == run.commit and other.outcome == "ok":
                passed_by_a_twin |= failed[index] - failed_there
        counts.update({case.key for case in run.having(FLAKY)} | passed_by_a_twin)
        if 0 < index < len(runs) - 1 and runs[index - 1].outcome == runs[index + 1].outcome == "ok":
            lone.update(failed[index] - failed[index - 1] - failed[index + 1] - passed_by_a_twin)
    counts.update({key: count for key, count in lone.items() if count >= _FEWEST_LONE_FAILURES})
    return counts


def streaks(runs: Sequence[TestRun]) -> list[Streak]:
    """For each test that fails in the newest run, since when. The longest streak is first.

    A run that lacks reports does not end a streak.
    """
    if not runs:
        return []
    failed = _failed(runs)
    found = []
    for key in sorted(failed[-1]):
        first = len(runs) - 1
        last_good = None
        for index in reversed(range(len(runs))):
            if key in failed[index]:
                first = index
            elif runs[index].outcome == "ok":
                last_good = runs[index].commit
                break
        found.append(Streak(key, runs[first].commit or "", last_good, len(runs) - first))
    return sorted(found, key=lambda streak: -streak.runs)


def slowest(runs: Sequence[TestRun]) -> list[Timed]:
    """The newest run's notable tests, each with its median time over the runs, slowest first."""
    if not runs:
        return []
    times: dict[TestKey, list[float]] = {case.key: [] for case in runs[-1].notable}
    for run in runs:
        for case in run.notable:
            if case.key in times:
                times[case.key].append(case.seconds)
    medians = [Timed(key, median(seconds)) for key, seconds in times.items()]
    return sorted(medians, key=lambda timed: -timed.seconds)
