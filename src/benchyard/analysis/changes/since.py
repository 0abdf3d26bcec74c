"""Compares two commits of a timeline, such as a release and today's, as docs/history.md says."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, get_args

from benchyard.analysis.changes.detecting import Change
from benchyard.analysis.changes.ends import FEWEST_RUNS, End, Ends, margin
from benchyard.analysis.changes.locating import Range
from benchyard.analysis.changes.releases import Release
from benchyard.analysis.changes.scale import Scale
from benchyard.analysis.changes.shifts import Shift, relative
from benchyard.analysis.changes.timeline import Column, Timeline
from benchyard.analysis.stats import TAIL
from benchyard.model.config import Config, Policy
from benchyard.model.measurement import Measurement, SeriesName

Verdict = Literal["regressed", "improved", "inconclusive", "unchanged", "new", "missing"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""In the order in which they are shown."""

_FAILING = "the newest run lacks it, and some benchmarks failed there"
_ODD_SIGMAS = 4  # a newest run this far above the others may be a step that is too new to find


@dataclass(frozen=True)
class Difference:
    """One series at both ends. `change` is head / base - 1, and `low` to `high` its interval."""

    item: Measurement
    verdict: Verdict
    reason: str
    base: float | None = None
    head: float | None = None
    low: float | None = None
    high: float | None = None
    base_runs: int = 0
    head_runs: int = 0
    size: float = 0.0
    """Relative, and positive is worse."""

    @property
    def change(self) -> float | None:
        if self.base is None or self.head is None:
            return None
        return 0.0 if self.base == self.head else relative(self.base, self.head)


class _Bounds(NamedTuple):
    """An interval of head - base, on the scale where higher is worse."""

    best: float
    worst: float


def differences(
    timeline: Timeline, changes: Sequence[Change], config: Config, bases: Sequence[int], head: int
) -> list[list[Difference]]:
    """Compares the commit `head` with each of `bases`. Each list has the worst news first."""
    shifts: dict[SeriesName, list[tuple[Change, Shift]]] = {}
    for change in changes:
        if not change.setups:
            for shift in change.shifts:
                shifts.setdefault(shift.item.series, []).append((change, shift))
    policies = ((column, config.policy(column.latest)) for column in timeline.columns)
    judged = [(column, own) for column, own in policies if own.better and not own.ignore]
    tail = TAIL / max(len(judged), 1)  # so that chance alone seldom gives any series a verdict

    found: list[list[Difference]] = [[] for _ in bases]
    for column, policy in judged:
        series = _Series(timeline, column, policy, shifts.get(column.latest.series, ()))
        for rows, base in zip(found, bases, strict=True):
            if difference := series.difference(base, head, tail):
                rows.append(difference)
    for rows in found:
        rows.sort(key=lambda row: (VERDICTS.index(row.verdict), -abs(row.size), row.item.series))
    return found


class _Series:
    """One series of a timeline, with the shifts that were found in it."""

    def __init__(
        self,
        timeline: Timeline,
        column: Column,
        policy: Policy,
        shifts: Sequence[tuple[Change, Shift]],
    ) -> None:
        self._timeline = timeline
        self._column = column
        self._shifts = shifts
        self._is_exact = bool(policy.exact)
        self._threshold = math.log1p(policy.threshold)
        self._scale = Scale(column.values, policy.better)
        raw = self._scale.levels(column.values)
        self._ends = Ends(
            timeline,
            raw if self._is_exact else timeline.levelled(raw),
            steps=[Range(change.good, change.bad) for change, shift in shifts if not shift.drift],
            drifts=[(shift.drift, shift.size) for _, shift in shifts if shift.drift],
            is_exact=self._is_exact,
        )

    def difference(self, base: int, head: int, tail: float) -> Difference | None:
        """Compares two commits. Returns None if neither has the series."""
        item, ends = self._column.latest, self._ends
        was_measured = not self._timeline.is_gone(self._column, at=base)
        newest, shared = ends.family_at(head), ends.shared_family(base, head)
        heads = ends.at(shared or newest, head, range(base + 1, len(self._timeline.commits)))
        is_failing = self._timeline.is_failing(self._column, at=head)
        if not heads or self._timeline.is_gone(self._column, at=head):
            reason = _FAILING if is_failing else "it is no longer measured"
            return Difference(item, "missing", reason) if was_measured else None

        family = shared or ends.family_at(base)
        bases = ends.at(family, base, usable=range(self._timeline.places[heads[0].runs[0]]))
        after = self._scale.value_of(heads[0].level)
        if not (bases and was_measured):
            return Difference(item, "new", "it was not measured then", head=after)

        unjudged = Difference(
            item,
            "inconclusive",
            "the hardware or the driver changed in between",
            base=self._scale.value_of(bases[0].level),
            head=after,
            base_runs=len(bases[0].runs),
            head_runs=len(heads[0].runs),
            size=heads[0].level - bases[0].level,
        )
        if not shared:
            return unjudged
        # The search for changes has its own guard against chance, so one that it found needs less.
        is_found = any(
            base < change.bad and change.good < head and shift.is_worse == (unjudged.size > 0)
            for change, shift in self._shifts
        )
        judged = self._judged(unjudged, bases, heads, TAIL if is_found else tail)
        if is_failing and judged.verdict != "regressed":
            return replace(judged, verdict="inconclusive", reason=_FAILING)
        if shared is not newest and judged.verdict == "unchanged":
            reason = "the newest runs are left out, as their hardware or driver is another"
            return replace(judged, verdict="inconclusive", reason=reason)
        return judged

    def _judged(
        self, unjudged: Difference, bases: list[End], heads: list[End], tail: float
    ) -> Difference:
        """Adds the verdict and the interval."""
        base, head = bases[0], heads[0]
        shown, sure = self._bounds(bases, heads, TAIL), self._bounds(bases, heads, tail)
        if not (shown and sure):
            return replace(unjudged, reason="there are too few runs to know the noise")

        verdict: Verdict = "inconclusive"
        is_clear = abs(unjudged.size) > self._threshold and (sure.best > 0 or sure.worst < 0)
        is_thin = not self._is_exact and min(len(base.runs), len(head.runs)) < FEWEST_RUNS
        if is_clear and is_thin:
            reason = f"an end has fewer than {FEWEST_RUNS} runs, which may be spikes"
        elif is_clear:
            verdict = "regressed" if unjudged.size > 0 else "improved"
            reason = "it is beyond the noise and the threshold"
        elif len(bases) > 1 or len(heads) > 1:
            reason = "a step came so near an end that its side is not known"
        elif self._ends_oddly(head):
            reason = "the newest run is much worse than the rest, and may be a spike"
            shown = _Bounds(shown.best, max(shown.worst, head.newest - base.level))
        elif shown.best > 0 and unjudged.size > self._threshold:
            reason = "it looks worse, but among so many benchmarks that may be chance"
        elif shown.worst > self._threshold:
            reason = "a slowdown could hide in the noise"
        else:
            verdict = "unchanged"
            reason = "no slowdown beyond the threshold is within its interval"

        before = self._scale.value_of(base.level)
        ends = [relative(before, self._scale.value_of(base.level + bound)) for bound in shown]
        known = [end for end in ends if end is not None]
        low, high = min(known, default=None), max(known, default=None)
        return replace(unjudged, verdict=verdict, reason=reason, low=low, high=high)

    def _ends_oddly(self, head: End) -> bool:
        """Whether the newest run is far worse than those before it."""
        noise = head.noise.sigma if head.noise else 0.0
        return head.newest - head.level > max(_ODD_SIGMAS * noise, self._threshold)

    def _bounds(self, bases: list[End], heads: list[End], tail: float) -> _Bounds | None:
        """An interval that is wide enough for each level that an end may have."""
        bounds = []
        for base in bases:
            for head in heads:
                error = 0.0 if self._is_exact else margin(base, head, tail)
                if error is None:
                    return None
                bounds += [head.level - base.level - error, head.level - base.level + error]
        return _Bounds(min(bounds), max(bounds))


@dataclass(frozen=True)
class Comparison:
    """One suite on one machine, from a release to a later commit."""

    timeline: Timeline = field(repr=False)
    base: Release
    head: Release
    rows: list[Difference]

    @property
    def unmeasured_before_base(self) -> int:
        """How many commits before the base its nearest run is."""
        return self._unmeasured_before(self.base.place)

    @property
    def unmeasured_before_head(self) -> int:
        return self._unmeasured_before(self.head.place)

    def _unmeasured_before(self, place: int) -> int:
        places = self.timeline.places
        return place - places[bisect_right(places, place) - 1]
