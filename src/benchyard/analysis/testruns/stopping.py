"""Looks for signs that a failure has kept other tests from running, as under `pytest -x`.

Letting such a failure pass would let pass whatever those tests would have found.
"""

from collections import Counter, deque
from collections.abc import Iterable, Sequence

from benchyard.analysis.testruns.merging import Batch
from benchyard.model.cases import FAILED, SKIPPED, TestKey, TestRun, title_of
from benchyard.model.measurement import Problem

# These were chosen, and not fitted.
_LARGE_SHARE = 0.1
_LARGE_COUNT = 20
_STRAGGLERS = 100  # tests that parallel workers may still finish after a failure has stopped them

_NOT_COLLECTED = "collection failure"  # pytest's message
_REMEDY = "Let the tests go on after a failure, or mend this one."


def signs_of_stopping(
    run: TestRun, history: Sequence[TestRun], batches: Iterable[Batch]
) -> list[Problem]:
    """The failures with which a loss of tests came. `batches` are read only if there is a loss."""
    failed = run.having(FAILED)
    if run.counts.ran == len(failed) and {case.message for case in failed} == {_NOT_COLLECTED}:
        why = f"pytest could not collect it, so no test ran. {_REMEDY}"
        return [Problem("cut-off", title_of(failed[0].key), why)]

    whole_runs = [earlier for earlier in history if earlier.outcome == "ok"]
    keys = {case.key for case in failed}
    fuller: dict[TestKey, TestRun] = {}
    lost_a_report = set()
    for key, (before, after) in _onsets(keys, run, whole_runs).items():
        if max(after.counts.ran, run.counts.ran) < before.counts.ran:
            fuller[key] = before
            if max(after.counts.files, run.counts.files) < before.counts.files:
                lost_a_report.add(key)
    # The default branch may go on after a failure where a pull request stops.
    if whole_runs and run.counts.ran < whole_runs[-1].counts.ran:
        fuller = {**dict.fromkeys(keys, whole_runs[-1]), **fuller}
    if not fuller:
        return []

    ends = _Ends(keys, batches)
    return [
        Problem(
            "cut-off",
            title_of(key),
            f"it may have stopped the run: {run.counts.ran:,} tests ran, and "
            f"{before.counts.ran:,} did at {(before.commit or '')[:7]}. {_REMEDY}",
        )
        for key, before in sorted(fuller.items())
        if key in lost_a_report or ends.is_at_a_cut(key, before, run)
    ]


def _onsets(
    keys: set[TestKey], run: TestRun, history: Sequence[TestRun]
) -> dict[TestKey, tuple[TestRun, TestRun]]:
    """The runs right before and right after each failure began, if history has both."""
    onsets = {}
    after = run
    for before in reversed(history):
        still = keys & {case.key for case in before.having(FAILED)}
        onsets.update(dict.fromkeys(keys - still, (before, after)))
        keys = still
        after = before
    return onsets


class _Ends:
    """The tests that ran last in each report, and in the groups of some tests."""

    def __init__(self, keys: set[TestKey], batches: Iterable[Batch]) -> None:
        groups = {group for _, group, _ in keys}
        tails: dict[str, deque[TestKey]] = {}
        last_of_group: dict[tuple[str, str], TestKey] = {}
        self._sizes: Counter[tuple[str, str]] = Counter()
        for piece, rows in batches:
            tail = tails.setdefault(piece.label, deque(maxlen=_STRAGGLERS))
            for group, name, status, _, _, _ in rows:
                if status != SKIPPED:
                    tail.append((piece.config, group, name))
                if group in groups:
                    self._sizes[piece.config, group] += 1
                    if status != SKIPPED:
                        last_of_group[piece.label, group] = piece.config, group, name
        self._last_of_a_report = {tail[-1] for tail in tails.values() if tail}
        self._near_an_end = {key for tail in tails.values() for key in tail if key in keys}
        self._last_of_a_group = set(last_of_group.values())

    def is_at_a_cut(self, key: TestKey, before: TestRun, run: TestRun) -> bool:
        """Whether a test stands where `run` would end, had it stopped short of the run `before`."""
        if key in self._last_of_a_report:
            return True
        lost = before.counts.ran - run.counts.ran
        if key in self._near_an_end and lost >= max(_LARGE_COUNT, _LARGE_SHARE * before.counts.ran):
            return True
        config, group, _ = key
        had = sum(g.tests for g in before.groups if (g.config, g.group) == (config, group))
        return key in self._last_of_a_group and self._sizes[config, group] < had
