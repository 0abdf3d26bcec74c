"""Judges instruction counts, which are a second witness to time.

A count can convict. It never clears a benchmark and never overrules time, since a sleep or a cache
miss has the same count.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import median

from benchyard.analysis.verdict.estimates import ENOUGH_ROUNDS
from benchyard.analysis.verdict.findings import Finding, Ruling, finding, within_threshold
from benchyard.model.config import Config, Policy
from benchyard.model.measurement import Measurement
from benchyard.model.profile import INSTRUCTIONS, Count

RECOUNTS = 3
"""How often a count that rose is taken again. The recounts take its place."""

# Recounts repeat if those of each side lie within this share of the rise, by how many there was
# time for.
_SPREAD_SHARES = {2: 1 / 10, RECOUNTS: 1 / 2}
_ELSEWHERE = "its count did not rise, so look to allocation, caches, branches or waiting"


def measurement_of(name: str, value: float = 0.0) -> Measurement:
    return Measurement(name, INSTRUCTIONS, INSTRUCTIONS, "lower", value, (value,))


def policy_for(count: Count, config: Config) -> Policy:
    """The settings for a count, with a threshold no smaller than the count can show."""
    policy = config.policy(measurement_of(count.name))
    return replace(policy, threshold=max(policy.threshold, count.least_threshold))


def _rises(count: Count) -> list[float]:
    return [head / base - 1 for base, head in zip(count.base, count.head, strict=False)]


def _repeats(count: Count) -> bool:
    rises = _rises(count)
    spread = max(max(side) / min(side) - 1 for side in (count.base, count.head))
    return len(rises) > 1 and spread <= min(rises) * _SPREAD_SHARES[min(len(rises), RECOUNTS)]


def _is_up(count: Count, policy: Policy) -> bool:
    return not policy.ignore and min(_rises(count)) > policy.threshold


def is_up(count: Count, config: Config) -> bool:
    """Whether the head has had more instructions every time, by more than the threshold."""
    return _is_up(count, policy_for(count, config))


def times_by_name(findings: Iterable[Finding]) -> Mapping[str, list[Finding]]:
    """The findings on how long each benchmark takes."""
    times: dict[str, list[Finding]] = defaultdict(list)
    for item in findings:
        if item.unit == "s":
            times[item.name].append(item)
    return times


def with_counts(found: Sequence[Finding], counts: Sequence[Count], config: Config) -> list[Finding]:
    """The findings, with one more for each count."""
    not_up = {count.name for count in counts if max(_rises(count)) <= count.least_threshold}
    result = []
    for item in found:
        is_slower = item.verdict == "regressed" and item.unit == "s" and item.basis != "limit"
        if is_slower and item.name in not_up:
            item = replace(item, reason=f"{item.reason}; {_ELSEWHERE}")
        result.append(item)
    times = times_by_name(found)
    for count in counts:
        policy = policy_for(count, config)
        head = measurement_of(count.name, median(count.head))
        verdict, reason = _judge(count, policy, times[count.name])
        judged = finding(head, policy, verdict, reason, "count", median(count.base))
        result.append(replace(judged, low=min(_rises(count)), high=max(_rises(count))))
    return result


def _judge(count: Count, policy: Policy, times: Sequence[Finding]) -> Ruling:
    rises = _rises(count)
    if policy.ignore:
        return Ruling("unchanged", "not judged: ignored by a rule")
    if max(rises) < -policy.threshold:
        return Ruling("improved", "fewer instructions, which says nothing of time")
    if max(rises) <= policy.threshold:
        return Ruling("unchanged", f"{within_threshold(policy)}, which says nothing of time")
    if _is_up(count, policy) and any(item.verdict == "regressed" for item in times):
        return Ruling("regressed", "more instructions, and more time")
    if _is_up(count, policy) and len(rises) == 1:
        return Ruling("unchanged", "there was no time to count it again; raise count-budget")
    if not (_is_up(count, policy) and _repeats(count)):
        return Ruling("unchanged", "its count varies from run to run, as with random input")
    if any(is_surely_within(item, policy.threshold) for item in times):
        return Ruling("unchanged", f"its time is surely {within_threshold(policy)}")
    return Ruling("regressed", "more instructions, and its time does not rule out a slowdown")


def is_surely_within(time: Finding, threshold: float) -> bool:
    """Whether a time outweighs a count that rose. A few rounds can be narrow by luck."""
    if time.basis == "paired" and time.rounds < ENOUGH_ROUNDS:
        return False
    return time.cleared and time.could_hide is not None and time.could_hide <= threshold


def unheeded(findings: Iterable[Finding]) -> list[Finding]:
    """The counts that rose beyond their threshold, and convict no one."""
    return [
        item
        for item in findings
        if item.basis == "count"
        and item.verdict == "unchanged"
        and item.slowdown > (item.threshold or 0.0)
        and not item.reason.startswith("not judged")
    ]
