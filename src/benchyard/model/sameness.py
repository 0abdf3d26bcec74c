"""Says whether two runs hold the same results, wherever and whenever each was recorded.

Hardware, job, commit time and the paths of report files are no results.
"""

import hashlib
from collections.abc import Iterable

from benchyard.model.cases import FLAKY, PASSED, Case, TestCase, TestRun
from benchyard.model.measurement import Measurement
from benchyard.model.run import Run, digest

MARK_LENGTH = 8
"""The hex digits of the mark that a spare id ends with."""

_CASE_HASH_BYTES = 8


def have_same_results(one: Run, other: Run) -> bool:
    """Whether two runs have one outcome, and the same measurements and problems in any order.

    Rounds and counts are left out: they are added to a run file after its run was recorded.
    """
    if one.outcome != other.outcome or set(one.problems) != set(other.problems):
        return False
    ours, theirs = _in_order(one), _in_order(other)
    return len(ours) == len(theirs) and all(map(_is_same_measurement, ours, theirs))


def _in_order(run: Run) -> list[Measurement]:
    return sorted(run.measurements, key=lambda item: item.series)


def _is_same_measurement(one: Measurement, other: Measurement) -> bool:
    """Whether two measurements are equal, but for their direction and for thinned samples."""
    if _without_samples(one) != _without_samples(other):
        return False
    fewest = min(len(one.samples), len(other.samples))
    return sorted(one.thinned(fewest).samples) == sorted(other.thinned(fewest).samples)


def _without_samples(item: Measurement) -> tuple[object, ...]:
    return item.series, item.unit, float(item.value), item.disturbed


def mark_of(run: Run) -> str:
    """A short digest of a run's results."""
    numbers = [(*_without_samples(item), sorted(item.samples)) for item in _in_order(run)]
    return digest(run.outcome, numbers, sorted(map(str, run.problems)), length=MARK_LENGTH)


def spare_id(run_id: str, mark: str) -> str:
    """An id for results whose own is taken. The same results always get the same one."""
    return f"{run_id}.{mark}"


def summary_mark(run: TestRun) -> str:
    """A digest of the results in a test run's summary."""
    counts = run.counts
    troubled = sorted(
        (*case.key, case.status, float(case.seconds), case.attempts, case.message)
        for case in run.notable
        if case.status >= FLAKY
    )
    # Which of several equally slow tests is among the slowest depends on the order of the files.
    slowest = sorted(float(case.seconds) for case in run.notable if case.status == PASSED)
    problems = sorted(
        (each.kind, each.subject.rpartition("/")[2], each.message) for each in run.problems
    )
    totals = (counts.passed, counts.skipped, counts.flaky, counts.failed)
    return digest(run.outcome, totals, troubled, slowest, problems)


def cases_mark(cases: Iterable[TestCase]) -> int:
    """A digest of the names, statuses and times of cases, in any order and in little memory."""
    total = 0
    for case in cases:
        text = ascii((*case.key, case.status, float(case.seconds), case.attempts))
        hashed = hashlib.blake2b(text.encode(), digest_size=_CASE_HASH_BYTES)
        total += int.from_bytes(hashed.digest(), "big")
    return total


def cases_in(batches: Iterable[tuple[str, str, list[Case]]]) -> Iterable[TestCase]:
    """The cases of these batches, without their details."""
    for config, _, rows in batches:
        for group, name, status, seconds, attempts, _ in rows:
            yield TestCase(config, group, name, status, seconds, attempts)


def is_part_of(part: TestRun, whole: TestRun) -> bool:
    """Whether a test run that lacks reports shows no trouble that a whole run does not show too."""
    if (part.outcome, whole.outcome) != ("partial", "ok") or part.counts.tests > whole.counts.tests:
        return False
    return _troubles(part) <= _troubles(whole)


def _troubles(run: TestRun) -> set[tuple[object, ...]]:
    return {case.key for case in run.notable if case.status >= FLAKY}
