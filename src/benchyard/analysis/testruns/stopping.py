"""Looks for signs that a failure has kept other tests from running, as under `pytest -x`.

Letting such a failure pass would let pass whatever those tests would have found. A pull request may
also remove tests on purpose, so a small loss counts only if it lies right behind the failure.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from benchyard.analysis.testruns.merging import Batch
from benchyard.model.cases import FAILED, SKIPPED, TestCase, TestKey, TestRun, title_of
from benchyard.model.measurement import Problem

# These were chosen, and not fitted.
_LARGE_SHARE = 0.1
_LARGE_COUNT = 20
_FEW_REPORTS = 10  # up to here a report is taken for a step; with more, it may be a class

_NOT_COLLECTED = "collection failure"  # pytest's message
_REMEDY = "Let the tests go on after a failure, or mend this one."


@dataclass
class Signs:
    doubts: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """On failures of which history cannot tell."""


def signs_of_stopping(
    run: TestRun,
    history: Sequence[TestRun],
    batches: Callable[[], Iterable[Batch]],
    cases_of: Callable[[TestRun], Iterable[TestCase]],
) -> Signs:
    """Finds the failures with which a loss of tests came.

    Each is held against the base, which may go on where a pull request stops, and against the last
    run before it began. `cases_of` gives an earlier run's cases, or none if they are not stored.
    """
    failed = run.having(FAILED)
    if run.counts.ran == len(failed) and {case.message for case in failed} == {_NOT_COLLECTED}:
        why = f"pytest could not collect it, so no test ran. {_REMEDY}"
        return Signs([Problem("cut-off", title_of(failed[0].key), why)])

    keys = {case.key for case in failed}
    ends = _Ends(keys, batches())
    whole_runs = [earlier for earlier in history if earlier.outcome == "ok"]
    doubts: dict[TestKey, str] = {}
    still = keys
    after = run
    for before in reversed(whole_runs):
        failed_before = {case.key for case in before.having(FAILED)}
        suspects = keys if after is run else still - failed_before
        if suspects and (loss := _loss(before, after, run)):
            doubts.setdefault(min(suspects), loss)
        doubts |= ends.cut_off(suspects - doubts.keys(), before, cases_of, batches)
        still = still & failed_before
        after = before

    signs = Signs()
    for key, loss in sorted(doubts.items()):
        why = f"it may have stopped the run: {loss}. {_REMEDY}"
        signs.doubts.append(Problem("cut-off", title_of(key), why))
    if not doubts and run.counts.failed == 1 and (unknown := still & ends.of_reports):
        signs.notes.append(
            f"{title_of(min(unknown))} is the last test that ran, and no run without its failure "
            "is stored. If the tests stop at a failure, as with pytest -x, the rest are unchecked."
        )
    return signs


def _loss(before: TestRun, after: TestRun, run: TestRun) -> str | None:
    """Says how much went missing between two runs and still is in `run`, if that is a lot."""
    # A fetched run lacks a whole job, which is judged by how it ended.
    if 0 < run.uploads < before.uploads:
        return None
    lost = before.counts.ran - max(after.counts.ran, run.counts.ran)
    is_large = lost >= max(_LARGE_COUNT, _LARGE_SHARE * before.counts.ran)
    lacks_a_step = max(after.counts.files, run.counts.files) < before.counts.files <= _FEW_REPORTS
    if is_large or (lost > 0 and lacks_a_step):
        return f"{run.counts.ran:,} tests ran, and {before.counts.ran:,} did at {_short(before)}"
    return None


def _short(run: TestRun) -> str:
    return (run.commit or "")[:7]


class _Ends:
    """Which of some tests ran last in their report, or in their class, file or package."""

    def __init__(self, keys: set[TestKey], batches: Iterable[Batch]) -> None:
        groups = {group for _, group, _ in keys}
        of_reports: dict[str, TestKey] = {}
        of_groups: dict[tuple[str, str], TestKey] = {}
        self._sizes: Counter[tuple[str, str]] = Counter()
        for piece, rows in batches:
            for group, name, status, _, _, _ in rows:
                if status != SKIPPED:
                    of_reports[piece.label] = piece.config, group, name
                if group in groups:
                    self._sizes[piece.config, group] += 1
                    if status != SKIPPED:
                        of_groups[piece.label, group] = piece.config, group, name
        self.of_reports = keys.intersection(of_reports.values())
        self._of_groups = keys.intersection(of_groups.values())

    def cut_off(
        self,
        suspects: set[TestKey],
        before: TestRun,
        cases_of: Callable[[TestRun], Iterable[TestCase]],
        batches: Callable[[], Iterable[Batch]],
    ) -> dict[TestKey, str]:
        """Those of the suspects behind which the run `before` had more, each with what that was."""
        last = suspects & self._of_groups
        if not last:
            return {}
        if followers := _followers(last, cases_of(before)):
            gone = _not_run(followers.values(), batches())
            return {
                key: f"{title_of(follower)} came next at {_short(before)}, and did not run"
                for key, follower in followers.items()
                if follower in gone
            }
        had = {(each.config, each.group): each.tests for each in before.groups}
        return {
            (config, group, name): f"its group had {had[config, group]:,} tests at {_short(before)}"
            for config, group, name in last
            if self._sizes[config, group] < had.get((config, group), 0)
        }


def _followers(keys: set[TestKey], cases: Iterable[TestCase]) -> dict[TestKey, TestKey]:
    """The test that ran next after each of these, in the same job or report."""
    followers = {}
    waiting: dict[str, TestKey] = {}
    for case in cases:
        if case.status != SKIPPED:
            if leader := waiting.pop(case.source, None):
                followers[leader] = case.key
            if case.key in keys:
                waiting[case.source] = case.key
    return followers


def _not_run(keys: Collection[TestKey], batches: Iterable[Batch]) -> set[TestKey]:
    left = set(keys)
    for piece, rows in batches:
        ran = ((piece.config, group, name) for group, name, status, *_ in rows if status != SKIPPED)
        left.difference_update(ran)
    return left
