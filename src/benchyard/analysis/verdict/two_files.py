"""Judges one run against one other, which says nothing of the noise between runs."""

import math

from benchyard.analysis.stats import badness, robust_sigma
from benchyard.analysis.verdict.findings import Finding, Verdict, finding, unjudged
from benchyard.model.config import Policy
from benchyard.model.measurement import Measurement

_FEWEST_SAMPLES = 3
_BLATANT_WITH_SAMPLES = math.log(1.25)
_BLATANT = math.log(1.5)
_CLEAR_SIGMAS = 3.0


def judge_pair(base: Measurement, head: Measurement, policy: Policy, *, is_main: bool) -> Finding:
    if result := unjudged(head, policy, base.value, is_main=is_main):
        return result
    scale = badness([base.value, head.value, *base.samples, *head.samples], policy.better)
    gap = scale(head.value) - scale(base.value)
    size, sigma, blatant = abs(gap) + 1e-9, None, _BLATANT
    if min(len(base.samples), len(head.samples)) >= _FEWEST_SAMPLES:
        sigma = max(robust_sigma([scale(x) for x in side.samples]) for side in (base, head))
        blatant = _BLATANT if size < _CLEAR_SIGMAS * sigma else _BLATANT_WITH_SAMPLES

    verdict: Verdict = "unchanged"
    if abs(gap) <= math.log1p(policy.threshold):
        reason = f"within the threshold of {policy.threshold * 100:g}%"
    elif sigma and size < 2 * sigma and size < _BLATANT_WITH_SAMPLES:
        reason = "within the spread of its samples"
    elif size >= blatant and size > 2 * (sigma or 0):
        verdict = "regressed" if gap > 0 else "improved"
        reason = "too large a change for noise between two runs"
    elif gap > 0:
        verdict, reason = "inconclusive", "worse, but two runs can differ this much by chance"
    elif sigma is not None and size > _CLEAR_SIGMAS * sigma:
        verdict, reason = "improved", "better, beyond the spread of its samples"
    else:
        reason = "better, but two runs can differ this much by chance"
    return finding(head, policy, verdict, reason, "two-files", base.value, sigma)
