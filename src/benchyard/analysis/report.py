"""The verdict on a whole run."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from benchyard.analysis.findings import Finding, Verdict
from benchyard.model.run import Run

Overall = Literal["regressed", "broken", "accepted", "inconclusive", "improved", "unchanged"]

_WORST_FIRST: tuple[Verdict, ...] = (
    "regressed",
    "inconclusive",
    "missing",
    "improved",
    "new",
    "unchanged",
)


@dataclass(frozen=True)
class Report:
    head: Run
    findings: tuple[Finding, ...]
    basis: str
    """A sentence on what the head was compared with."""
    baseline_commit: str | None = None
    notes: tuple[str, ...] = ()
    runs_missing: int = 0
    accepted_by: str | None = None
    """The label that accepts this pull request's regressions."""
    mentions: tuple[str, ...] = ()
    """Whom a comment about a regression should notify, each as `@name`."""
    dashboard: str | None = None

    @cached_property
    def rows(self) -> tuple[Finding, ...]:
        """One finding per benchmark, worst news first: its main metric unless another is worse."""
        chosen: dict[str, Finding] = {}
        for item in self.findings:
            first = chosen.setdefault(item.name, item)
            if item.verdict in ("regressed", "inconclusive") and _rank(item) < _rank(first):
                chosen[item.name] = item
        return tuple(sorted(chosen.values(), key=lambda item: (_rank(item), -item.size)))

    def count(self, verdict: Verdict) -> int:
        return sum(row.verdict == verdict for row in self.rows)

    @property
    def suspects(self) -> list[Finding]:
        """What measuring again could settle. A benchmark that is only young is not suspect."""
        doubts = (row for row in self.rows if row.verdict == "inconclusive")
        return [row for row in doubts if row.basis not in ("short-history", "disturbed")]

    @property
    def disturbed(self) -> int:
        return sum(row.basis == "disturbed" for row in self.rows)

    @cached_property
    def verdict(self) -> Overall:
        regressed = self.count("regressed")
        if regressed and not self.accepted_by:
            return "regressed"
        if self.head.failed:
            return "broken"
        if regressed:
            return "accepted"
        nothing_judged = all(item.basis == "none" for item in self.findings)
        if self.count("inconclusive") or nothing_judged:
            return "inconclusive"
        return "improved" if self.count("improved") else "unchanged"


def worst_first(reports: Iterable[Report]) -> list[Report]:
    order = ("regressed", "broken", "accepted", "inconclusive", "improved", "unchanged")
    return sorted(reports, key=lambda report: order.index(report.verdict))


def _rank(item: Finding) -> int:
    return _WORST_FIRST.index(item.verdict)
