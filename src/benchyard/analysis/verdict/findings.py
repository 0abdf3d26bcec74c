"""The verdict on one series."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from benchyard.analysis.stats import clamped
from benchyard.model.config import Policy
from benchyard.model.measurement import Better, Measurement
from benchyard.model.profile import Cause
from benchyard.model.units import is_timing

Verdict = Literal["regressed", "improved", "unchanged", "inconclusive", "new", "missing"]
Basis = Literal[
    "history",
    "short-history",
    "paired",
    "two-files",
    "count",
    "limit",
    "disturbed",
    "unproven",
    "none",
]

FARTHEST = 300.0
"""A logarithm that stands for "unbounded", which JSON cannot hold. Any that large would do."""


class Ruling(NamedTuple):
    """A verdict and its reason, before they become a finding."""

    verdict: Verdict
    reason: str


@dataclass(frozen=True)
class Finding:
    """The verdict on one metric of one benchmark, with the figures behind it."""

    name: str
    metric: str
    unit: str
    better: Better | None
    verdict: Verdict
    reason: str
    basis: Basis
    """What the verdict rests on."""
    base: float | None = None
    head: float | None = None
    noise: float | None = None
    """One standard deviation, relative."""
    trend: tuple[float, ...] = ()
    """The newest values of its history, oldest first."""
    low: float | None = None
    """With `high`, it bounds `change` with 95% confidence."""
    high: float | None = None
    rounds: int = 0
    threshold: float | None = None
    could_hide: float | None = None
    """The bad end of that interval as a slowdown, whichever way is better: 0.09 is 9% worse."""
    causes: tuple[Cause, ...] = ()
    """Of a regression, the likeliest first."""

    @property
    def cleared(self) -> bool:
        """Whether a slowdown beyond the threshold is ruled out, and not merely unseen."""
        if self.could_hide is None or self.threshold is None:
            return False
        return self.verdict in ("unchanged", "improved") and self.could_hide <= self.threshold

    @property
    def is_exact(self) -> bool:
        """Whether its change is known with no error."""
        return self.low is not None and self.low == self.high

    @property
    def is_open(self) -> bool:
        """Whether more evidence is needed before it can be called green."""
        return self.basis not in ("none", "count") and not self.cleared

    @property
    def is_work(self) -> bool:
        """Whether it is of time or instructions, which a profile can explain."""
        return self.basis == "count" or is_timing(self.unit)

    @property
    def is_suspect(self) -> bool:
        """Whether it looks worse, unproven. A benchmark that is only young is not suspect."""
        without_a_sign = ("short-history", "disturbed", "unproven")
        return self.verdict == "inconclusive" and self.basis not in without_a_sign

    @property
    def slowdown(self) -> float:
        """The change, with 0.09 for 9% worse whichever way is better."""
        if not (self.base and self.head):
            return 0.0
        return (self.base / self.head if self.better == "higher" else self.head / self.base) - 1

    @property
    def change(self) -> float | None:
        """The relative change, head / base - 1; None where that has no value."""
        if self.base is None or self.head is None:
            return None
        if self.base == 0:
            return 0.0 if self.head == 0 else None
        ratio = self.head / self.base
        return ratio - 1 if math.isfinite(ratio) else None

    @property
    def size(self) -> float:
        """The change's size, for sorting. Twice as slow and half the throughput are the same."""
        if self.base is None or self.head is None or self.base == self.head:
            return 0.0
        return abs(self.head - self.base) / max(abs(self.head), abs(self.base))

    def as_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "trend"}
        del fields["causes"]
        if self.verdict == "regressed":
            fields["causes"] = [vars(cause) for cause in self.causes]
        return {**fields, "change": self.change, "cleared": self.cleared}


def finding(
    head: Measurement,
    policy: Policy,
    verdict: Verdict,
    reason: str,
    basis: Basis,
    base: float | None = None,
    noise: float | None = None,
) -> Finding:
    """Makes a finding about `head`, as yet with no interval."""
    return Finding(
        head.name,
        head.metric,
        head.unit,
        policy.better,
        verdict,
        reason,
        basis,
        base,
        head.value,
        noise,
        threshold=policy.threshold,
    )


def within_threshold(policy: Policy) -> str:
    """The reason for a change that is too small to matter."""
    return f"within the threshold of {policy.threshold * 100:g}%"


def bounded(result: Finding, values: Sequence[float], least: float, most: float) -> Finding:
    """The finding with an interval, whose ends are given on the `badness` scale of `values`."""
    sign = -1 if result.better == "higher" else 1
    if min(values) > 0:
        least = clamped(least, FARTHEST)
        most = clamped(most, FARTHEST)
        low, high = sorted(math.expm1(sign * end) for end in (least, most))
        return replace(result, low=low, high=high, could_hide=math.expm1(most))
    if not result.base:  # nothing is a ratio to zero
        return replace(result, low=0.0, high=0.0, could_hide=0.0) if least == most == 0 else result
    share = max(map(abs, values)) / result.base  # here the scale is of the largest value
    low, high = sorted(sign * end * share for end in (least, most))
    if not (math.isfinite(low) and math.isfinite(high)):
        return result
    return replace(result, low=low, high=high, could_hide=most * abs(share))


def unjudged(head: Measurement, policy: Policy, base: float, *, is_main: bool) -> Finding | None:
    """The finding for a series that is ignored or has no direction; None for any other."""
    if policy.ignore:
        return finding(head, policy, "unchanged", "not judged: ignored by a rule", "none", base)
    if policy.better:
        return None
    if is_main and abs(head.value - base) > policy.threshold * abs(base):
        reason = "it moved, but nothing says whether lower or higher is better; set `better`"
        return finding(head, policy, "inconclusive", reason, "none", base)
    return finding(head, policy, "unchanged", "not judged: it has no direction", "none", base)
