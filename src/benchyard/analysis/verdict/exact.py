"""Judges numbers that move only when the code does, so that one run decides; and hard limits.

A size is exact, and so is what a rule declares to be. For a series of which nobody has said, its
history may show it. The limits of that guess were chosen, and not fitted.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from benchyard.analysis.stats import badness
from benchyard.analysis.verdict.findings import (
    Basis,
    Finding,
    Verdict,
    bounded,
    finding,
    within_threshold,
)
from benchyard.model.config import Policy
from benchyard.model.measurement import Measurement
from benchyard.model.units import is_timing

_RUNS_PER_STEP = 5  # a series that steps more than once in so many runs may just be noisy
_BEYOND_ROUNDING = 0.1  # a number with no unit may be a rounded time, which flickers by less


def judge_exact(head: Measurement, policy: Policy, base: float, basis: Basis) -> Finding:
    """The finding for an exact series, from one value of each side."""
    scale = badness([base, head.value], policy.better)
    gap = scale(head.value) - scale(base)
    has_left_zero = base == 0 and gap != 0
    verdict: Verdict = "unchanged"
    reason = within_threshold(policy)
    if abs(gap) > math.log1p(policy.threshold) or has_left_zero:
        verdict = "regressed" if gap > 0 else "improved"
        reason = "it does not vary from run to run, and now it has moved"
    result = finding(head, policy, verdict, reason, basis, base, noise=0.0)
    return bounded(result, [base, head.value], gap, gap)


def held_to_limit(result: Finding, head: Measurement, policy: Policy) -> Finding:
    """Makes a finding red if the head is past its hard limit, whatever the base was."""
    if policy.limit is None or head.disturbed:
        return result
    is_past = head.value < policy.limit if policy.better == "higher" else head.value > policy.limit
    if not is_past:
        return result
    side = "below" if policy.better == "higher" else "above"
    limit = f"{policy.limit:,.15g} {head.unit}".rstrip()
    reason = f"{side} its limit of {limit}"
    return replace(result, verdict="regressed", reason=reason, basis="limit")


def judge_if_it_looks_exact(
    head: Measurement, policy: Policy, past: Sequence[float], rerun: float | None
) -> Finding | None:
    """The finding against the newest value of `past`; None if the series seems to have noise."""
    if policy.exact is False or is_timing(head.unit) or rerun not in (None, head.value):
        return None
    return judge_exact(head, policy, past[-1], "history") if _looks_exact(head, past) else None


def _looks_exact(head: Measurement, past: Sequence[float]) -> bool:
    """Guesses from its history whether a series has no noise."""
    levels = [level for level, _ in groupby(past)]
    if levels[-1] == 0 and levels.count(0) == 1 and min(levels) == 0:
        return True  # it came down to nothing and stayed there
    if not all(float(level).is_integer() for level in levels):
        return False
    steps = len(levels) - 1
    if not head.unit:
        may_be_rounding = 0 < abs(head.value - past[-1]) <= _BEYOND_ROUNDING * abs(past[-1])
        return steps == 0 and not may_be_rounding
    has_returned = len(set(levels)) < len(levels)
    may_flicker = steps > 0 and abs(past[-1] - past[-2]) == 1
    return steps <= len(past) // _RUNS_PER_STEP and not (has_returned or may_flicker)
