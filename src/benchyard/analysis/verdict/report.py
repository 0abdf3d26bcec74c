"""The verdict on a whole run."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from benchyard.analysis.verdict.findings import Finding, Verdict
from benchyard.model.profile import Explanation
from benchyard.model.run import Run

Overall = Literal["regressed", "broken", "accepted", "inconclusive", "improved", "unchanged"]
"""The verdicts on a run, worst first."""

_WORST_FIRST: tuple[Verdict, ...] = (
    "regressed",
    "inconclusive",
    "missing",
    "improved",
    "new",
    "unchanged",
)

# For the budget that a report suggests. These were chosen, and not fitted.
_UNBOUNDED = 100.0  # a slowdown beyond this stands for "no bound yet"
_ROUNDS_FOR_A_BOUND = 12  # about what a series with no bound needs to get one
_LEAST_ROOM = 1 / 2  # of the threshold: a change that lies just at it is never settled
_LEAST_GROWTH = 2.0  # the suggestion is at least this many times what the turns took


@dataclass(frozen=True)
class Report:
    """A run's findings, with all that is said about them in a comment or on a terminal."""

    head: Run
    findings: tuple[Finding, ...]
    basis: str
    """A sentence on what the head was compared with."""
    baseline_commit: str | None = None
    notes: tuple[str, ...] = ()
    runs_missing: int = 0
    """How many more runs of history a verdict needs."""
    accepted_by: str | None = None
    """The label that accepts this pull request's regressions."""
    mentions: tuple[str, ...] = ()
    """Whom a comment about a regression should notify, each as `@name`."""
    dashboard: str | None = None
    unmeasured_base: str | None = None
    """The base, if its history ends at an ancestor, so that a change may be main's own."""
    measured_commit: str | None = None
    """The commit whose lines the causes name, if that is not the head's."""
    sources_url: str | None = None
    """Where that commit's files can be read, each under its path."""
    artifacts_url: str | None = None

    @cached_property
    def rows(self) -> tuple[Finding, ...]:
        """One finding per benchmark, worst news first: its main metric unless another is worse."""
        chosen: dict[str, Finding] = {}
        for item in self.findings:
            first = chosen.setdefault(item.name, item)
            is_news = item.verdict in ("regressed", "inconclusive", "missing")
            if is_news and _rank(item) < _rank(first):
                chosen[item.name] = item
        return tuple(sorted(chosen.values(), key=lambda item: (_rank(item), -item.size)))

    @cached_property
    def uncleared(self) -> dict[str, Finding]:
        """The benchmarks that did not regress and are not cleared, each with its widest metric."""
        regressed = {row.name for row in self.rows if row.verdict == "regressed"}
        still_open = (f for f in self.findings if f.is_open and f.name not in regressed)
        return {item.name: item for item in sorted(still_open, key=_hidden)}

    @cached_property
    def cleared(self) -> list[Finding]:
        """The rows of which every judged metric is cleared."""
        names = {item.name for item in self.findings if item.cleared} - self.uncleared.keys()
        good = ("unchanged", "improved")
        return [row for row in self.rows if row.name in names and row.verdict in good]

    @cached_property
    def explanations(self) -> list[Explanation]:
        """Those of the benchmarks that regressed in time or instructions, worst first."""
        red = {f.name for f in self.findings if f.verdict == "regressed" and f.is_work}
        known = {each.name: each for each in self.head.explanations if each.name in red}
        return [known[row.name] for row in self.rows if row.name in known]

    @property
    def budget_wanted(self) -> float | None:
        """About how many seconds of turns would settle what they left open.

        An interval narrows with the square root of the rounds.
        """
        factors = []
        for item in self.uncleared.values():
            if item.basis == "paired" and item.threshold and _hidden(item) < _UNBOUNDED:
                room = max(abs(item.threshold - item.slowdown), item.threshold * _LEAST_ROOM)
                factors.append(((_hidden(item) - item.slowdown) / room) ** 2)
            elif item.basis == "paired":
                factors.append(_ROUNDS_FOR_A_BOUND / max(item.rounds, 1))
        if not (factors and self.head.turn_seconds):
            return None
        return self.head.turn_seconds * max(*factors, _LEAST_GROWTH)

    @property
    def may_be_mains(self) -> bool:
        """Whether a regression may have come with commits of main that were not measured."""
        by_history = (r.verdict == "regressed" and r.basis == "history" for r in self.rows)
        return bool(self.unmeasured_base) and any(by_history)

    def count(self, verdict: Verdict) -> int:
        return len([row for row in self.rows if row.verdict == verdict])

    @property
    def suspects(self) -> list[Finding]:
        """The rows that look worse without proof, which measuring again could settle."""
        return [row for row in self.rows if row.is_suspect]

    @property
    def has_bad_news(self) -> bool:
        """Whether someone must look, even if nothing is red."""
        return bool(self.count("regressed") or self.count("missing") or self.head.doubt)

    @property
    def disturbed(self) -> int:
        """How many benchmarks ran on a disturbed machine."""
        return len([row for row in self.rows if row.basis == "disturbed"])

    @cached_property
    def verdict(self) -> Overall:
        regressed = self.count("regressed")
        if regressed and not self.accepted_by:
            return "regressed"
        if self.head.failed:
            return "broken"
        if regressed:
            return "accepted"
        nothing_judged = all(item.basis in ("none", "count") for item in self.findings)
        if self.count("inconclusive") or nothing_judged or self.head.doubt:
            return "inconclusive"
        return "improved" if self.count("improved") else "unchanged"


def worst_first(reports: Iterable[Report]) -> list[Report]:
    return sorted(reports, key=lambda report: get_args(Overall).index(report.verdict))


def _hidden(item: Finding) -> float:
    """The slowdown that could hide in a finding. With no interval, any could."""
    return math.inf if item.could_hide is None else item.could_hide


def _rank(item: Finding) -> int:
    return _WORST_FIRST.index(item.verdict)
