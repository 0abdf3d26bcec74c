"""Looks for signs that a failure has kept other tests from running, as under `pytest -x`.

Letting such a failure pass would let pass whatever those tests would have found.
"""

from collections.abc import Collection, Iterable, Sequence

from benchyard.analysis.testruns.merging import Batch
from benchyard.model.cases import FAILED, SKIPPED, TestKey, TestRun, title_of
from benchyard.model.measurement import Problem

# A loss of so many tests is a sign by itself. These were chosen, and not fitted.
_LARGE_SHARE = 0.1
_LARGE_COUNT = 20

_NOT_COLLECTED = "collection failure"  # pytest's message
_REMEDY = "Let the tests go on after a failure, or mend this one."


def signs_of_stopping(
    run: TestRun, history: Sequence[TestRun], batches: Iterable[Batch]
) -> list[Problem]:
    """The failures that came together with a loss of tests. `batches` are read only if need be."""
    failed = run.having(FAILED)
    if run.counts.ran == len(failed) and {case.message for case in failed} == {_NOT_COLLECTED}:
        why = f"pytest could not collect it, so no test ran. {_REMEDY}"
        return [Problem("cut-off", title_of(failed[0].key), why)]

    keys = {case.key for case in failed}
    sure = {}
    likely = {}
    for key, (before, after) in _onsets(keys, run, history).items():
        lost = before.counts.ran - after.counts.ran
        if lost <= 0 or run.counts.ran >= before.counts.ran:
            continue
        is_large = lost >= max(_LARGE_COUNT, _LARGE_SHARE * before.counts.ran)
        if is_large or after.counts.files < before.counts.files:
            sure[key] = before
        else:
            likely[key] = before
    if likely:
        sure.update({key: likely[key] for key in _last_of_their_groups(likely, batches)})
    return [
        Problem(
            "cut-off",
            title_of(key),
            f"only {run.counts.ran:,} tests ran, and {before.counts.ran:,} did at "
            f"{(before.commit or '')[:7]}, before this one failed. {_REMEDY}",
        )
        for key, before in sorted(sure.items())
    ]


def _onsets(
    keys: set[TestKey], run: TestRun, history: Sequence[TestRun]
) -> dict[TestKey, tuple[TestRun, TestRun]]:
    """The whole runs right before and right after each failure began, if history has both."""
    onsets = {}
    after = run
    for before in reversed(history):
        if before.outcome == "ok":
            still = keys & {case.key for case in before.having(FAILED)}
            onsets.update(dict.fromkeys(keys - still, (before, after)))
            keys = still
            after = before
    return onsets


def _last_of_their_groups(keys: Collection[TestKey], batches: Iterable[Batch]) -> set[TestKey]:
    """Those of the tests after which no other of their class, file or package ran."""
    groups = {group for _, group, _ in keys}
    last: dict[tuple[str, str], TestKey] = {}
    for piece, rows in batches:
        for group, name, status, _, _, _ in rows:
            if group in groups and status != SKIPPED:
                last[piece.label, group] = piece.config, group, name
    return {key for key in last.values() if key in keys}
