"""Judges one run against one other, which says nothing of the noise between runs.

The limits were chosen, and not fitted.
"""

import math

from benchyard.analysis.stats import badness, robust_sigma
from benchyard.analysis.verdict.exact import judge_exact
from benchyard.analysis.verdict.findings import Finding, Ruling, finding, unjudged, within_threshold
from benchyard.model.config import Policy
from benchyard.model.measurement import Measurement

_FEWEST_SAMPLES = 3  # on each side; fewer show no spread
_OVERLAP_SIGMAS = 2  # a change within this much of the samples' spread is never red
_APART_SIGMAS = 3.0  # beyond this, the samples of the two sides are well apart
_RED_IF_APART = math.log(1.25)  # the least change that is red when they are
_RED = math.log(1.5)  # the least that is red otherwise
_SLACK = 1e-9  # so that floating point does not put a change of exactly 50% below 50%


def judge_pair(base: Measurement, head: Measurement, policy: Policy, *, is_main: bool) -> Finding:
    """The finding for one series, from its value and samples in each of the two runs."""
    if result := unjudged(head, policy, base.value, is_main=is_main):
        return result
    if policy.exact:
        return judge_exact(head, policy, base.value, "two-files")
    scale = badness([base.value, head.value, *base.samples, *head.samples], policy.better)
    sigma = None
    if min(len(base.samples), len(head.samples)) >= _FEWEST_SAMPLES:
        sigma = max(robust_sigma([scale(x) for x in side.samples]) for side in (base, head))
    verdict, reason = _judge(scale(head.value) - scale(base.value), sigma, policy)
    return finding(head, policy, verdict, reason, "two-files", base.value, sigma)


def _judge(gap: float, sigma: float | None, policy: Policy) -> Ruling:
    """Rules on a gap between head and base. `sigma` is the spread of the samples, if known."""
    if abs(gap) <= math.log1p(policy.threshold):
        return Ruling("unchanged", within_threshold(policy))
    size = abs(gap) + _SLACK
    overlaps = sigma is not None and size <= _OVERLAP_SIGMAS * sigma
    is_apart = sigma is not None and size > _APART_SIGMAS * sigma
    if overlaps and size < _RED_IF_APART:
        return Ruling("unchanged", "within the spread of its samples")
    if not overlaps and size >= (_RED_IF_APART if is_apart else _RED):
        reason = "too large a change for noise between two runs"
        return Ruling("regressed" if gap > 0 else "improved", reason)
    if gap > 0:
        return Ruling("inconclusive", "worse, but two runs can differ this much by chance")
    if is_apart:
        return Ruling("improved", "better, beyond the spread of its samples")
    return Ruling("unchanged", "better, but two runs can differ this much by chance")
