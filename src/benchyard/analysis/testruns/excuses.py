"""Weighs a test's failure against its track record: is it the base's, or a flake?"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from benchyard.analysis.testruns.flakiness import TrackRecord
from benchyard.analysis.testruns.likeness import is_like
from benchyard.model.cases import FAILED, TestCase, failed_tries

LEAST_CHANCE = 0.001
"""A flake that is less likely than this excuses nothing. benchmarks/gating.py shows its effect."""

# Some runners keep no message of a try that was followed by a pass. One such flake says too little.
_FEWEST_SILENT_FLAKES = 2


class Excuse(NamedTuple):
    holds: bool
    reason: str
    """Why it holds, or why not."""


def as_old(cases: Sequence[TestCase], record: TrackRecord) -> Excuse:
    """Whether the base, at which this test fails, accounts for all these failures of it."""
    at_the_base = [case for case in record.streak[-1].troubles if case.status == FAILED]
    earlier = [case for outing in record.streak for case in outing.troubles]
    if not all(is_like(case, at_the_base, earlier) for case in cases):
        return Excuse(False, "it fails on the base too, but with another message")
    if len(cases) > len(at_the_base):
        why = f"it fails in {len(cases)} places, and on the base in {len(at_the_base)}"
        return Excuse(False, why)
    since = f"failing since {record.streak[0].commit[:7]}" if record.last_good else ""
    return Excuse(True, since)


def as_flake(cases: Sequence[TestCase], record: TrackRecord) -> Excuse:
    """Whether the flakes of this test, which has some, make all these failures of it likely."""
    flakes = record.flakes
    rate = f"flaky in {len(flakes)} of {len(record.outings)} runs"
    seen = [case for outing in flakes for case in outing.troubles]
    told = [case for case in seen if case.message]
    if told and not all(is_like(case, told, told) for case in cases):
        return Excuse(False, f"{rate}, but with another message")
    can_compare = told or not any(case.message for case in cases)
    if not can_compare and len(flakes) < _FEWEST_SILENT_FLAKES:
        return Excuse(False, f"{rate}, with no message to compare")
    tries = sum(case.attempts for case in cases)
    failures = sum(failed_tries(case.status, case.attempts) for case in seen)
    passes = sum(outing.status != FAILED for outing in record.outings)
    if _chance_of(tries, failures, passes) < LEAST_CHANCE:
        return Excuse(False, f"{rate}, too seldom to fail {tries} tries in a row")
    return Excuse(True, rate)


def _chance_of(tries: int, failures: int, passes: int) -> float:
    """The chance of so many failed tries in a row, given the tries that were seen.

    The test's rate is uncertain, so this is the mean over a Beta(failures, passes + 1) rate.
    """
    seen = failures + passes + 1
    return math.exp(
        math.lgamma(failures + tries)
        - math.lgamma(failures)
        + math.lgamma(seen)
        - math.lgamma(seen + tries)
    )
