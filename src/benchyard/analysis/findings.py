"""The verdict on one series."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from benchyard.model.config import Policy
from benchyard.model.measurement import Better, Measurement

Verdict = Literal["regressed", "improved", "unchanged", "inconclusive", "new", "missing"]
Basis = Literal["history", "short-history", "paired", "two-files", "disturbed", "none"]


@dataclass(frozen=True)
class Finding:
    """`noise` is one standard deviation, relative. `basis` says what the verdict rests on.

    `low` and `high` bound `change` with 95% confidence, where paired `rounds` allow that.
    """

    name: str
    metric: str
    unit: str
    better: Better | None
    verdict: Verdict
    reason: str
    basis: Basis
    base: float | None = None
    head: float | None = None
    noise: float | None = None
    trend: tuple[float, ...] = ()
    low: float | None = None
    high: float | None = None
    rounds: int = 0

    @property
    def change(self) -> float | None:
        """head / base - 1; None where that has no value."""
        if self.base is None or self.head is None:
            return None
        if self.base == 0:
            return 0.0 if self.head == 0 else None
        ratio = self.head / self.base
        return ratio - 1 if math.isfinite(ratio) else None

    @property
    def size(self) -> float:
        """For sorting: twice as slow and half the throughput are the same size."""
        if self.base is None or self.head is None or self.base == self.head:
            return 0.0
        return abs(self.head - self.base) / max(abs(self.head), abs(self.base))

    def as_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "trend"}
        return {**fields, "change": self.change}


def finding(
    head: Measurement,
    policy: Policy,
    verdict: Verdict,
    reason: str,
    basis: Basis,
    base: float | None = None,
    noise: float | None = None,
) -> Finding:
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
    )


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
