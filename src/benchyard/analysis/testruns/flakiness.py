"""What the stored runs of the default branch say about each test. Runs are oldest first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from benchyard.model.cases import FAILED, FLAKY, TestKey, TestRun


@dataclass(frozen=True)
class Streak:
    """A test that fails in the newest run. `last_good` is None if it failed in every run seen."""

    key: TestKey
    since: str
    last_good: str | None
    runs: int


def _failed(runs: Sequence[TestRun]) -> list[set[TestKey]]:
    return [{case.key for case in run.having(FAILED)} for run in runs]


def flakiness(runs: Sequence[TestRun]) -> Counter[TestKey]:
    """In how many runs each test was flaky.

    It passed on a retry, or another whole run of the commit did not fail it. A failure between two
    other commits that passed may be a real one that was soon mended, so it takes two of those.
    """
    failed, counts, lone = _failed(runs), Counter[TestKey](), Counter[TestKey]()
    for index, run in enumerate(runs):
        whole = [
            n
            for n, other in enumerate(runs)
            if other.commit == run.commit and other.outcome == "ok"
        ]
        by_twin = {key for n in whole for key in failed[index] - failed[n]}
        counts.update({case.key for case in run.having(FLAKY)} | by_twin)
        if 0 < index < len(runs) - 1 and runs[index - 1].outcome == runs[index + 1].outcome == "ok":
            lone.update(failed[index] - failed[index - 1] - failed[index + 1] - by_twin)
    return counts + Counter({key: count for key, count in lone.items() if count > 1})


def streaks(runs: Sequence[TestRun]) -> list[Streak]:
    """The longest first. A run that lacks reports does not end one."""
    failed, found = _failed(runs), []
    for key in sorted(failed[-1]) if runs else ():
        first, good = len(runs) - 1, None
        for index in reversed(range(len(runs))):
            if key in failed[index]:
                first = index
            elif runs[index].outcome == "ok":
                good = runs[index].commit
                break
        found.append(Streak(key, runs[first].commit or "", good, len(runs) - first))
    return sorted(found, key=lambda streak: -streak.runs)


def slowest(runs: Sequence[TestRun]) -> list[tuple[TestKey, float]]:
    """By their median, of those that the newest run counts among its slowest."""
    times: dict[TestKey, list[float]] = {case.key: [] for run in runs[-1:] for case in run.notable}
    for case in (case for run in runs for case in run.notable if case.key in times):
        times[case.key].append(case.seconds)
    return sorted(((key, median(each)) for key, each in times.items()), key=lambda pair: -pair[1])
