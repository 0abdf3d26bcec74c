"""What to measure next: what narrows a change, and what is missing from the history."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Literal

from benchyard.analysis.changes.detecting import Change
from benchyard.analysis.changes.timeline import Timeline
from benchyard.analysis.order import is_usable
from benchyard.model.run import StoredRun
from benchyard.model.work import WorkItem

Period = Literal["day", "week", "month"]

MOST_FAILURES = 3
_MOST_OF_A_COMMIT, _MOST_FOR_A_DOUBT = 8, 3
_MOST_IN_A_RANGE = 40  # a gradual change has no commit to find


@dataclass(frozen=True)
class Holding:
    """The runs that a machine has of one commit. `spoilt` ones were disturbed or aborted."""

    good: int = 0
    broken: int = 0
    spoilt: int = 0

    @property
    def tries(self) -> int:
        return self.good + self.broken + self.spoilt

    @property
    def is_hopeless(self) -> bool:
        return bool(self.broken and not self.good) or self.broken + self.spoilt >= MOST_FAILURES


def holdings(runs: Iterable[StoredRun]) -> dict[str, Holding]:
    counts: dict[str, Counter[str]] = {}
    for run in runs:
        kind = "good" if is_usable(run) else "broken" if run.outcome == "broken" else "spoilt"
        counts.setdefault(run.commit, Counter())[kind] += 1
    return {commit: Holding(**count) for commit, count in counts.items()}


@dataclass(frozen=True)
class Line:
    """One commit on one machine, and what is to be done about it."""

    commit: str
    machine: str
    holding: Holding
    want: int
    reason: str | None = None

    @property
    def item(self) -> WorkItem | None:
        have = self.holding.good
        if have >= self.want or self.holding.is_hopeless:
            return None
        return WorkItem(
            self.commit, self.machine, self.reason or f"{have}/{self.want} runs", have, self.want
        )


def plan(
    first: Sequence[WorkItem],
    commits: Sequence[str],
    samples: int,
    machines: Mapping[str, Mapping[str, Holding]],
) -> list[Line]:
    """In order of priority. A commit that is asked for twice keeps its first place."""
    wishes = [(item.commit, item.machine, item.samples_want, item.reason) for item in first]
    lines: dict[tuple[str, str], Line] = {}
    for commit, machine, want, reason in (
        *wishes,
        *((c, m, samples, None) for c in commits for m in machines),
    ):
        known = lines.get((commit, machine))
        want, reason = (max(want, known.want), known.reason) if known else (want, reason)
        lines[commit, machine] = Line(
            commit, machine, machines[machine].get(commit, Holding()), want, reason
        )
    return list(lines.values())


def period_start(time: int, period: Period) -> int:
    """In UTC. A week begins on Monday."""
    day = datetime.fromtimestamp(time - time % 86400, timezone.utc)
    back = {"day": 0, "week": day.weekday(), "month": day.day - 1}[period]
    return int((day - timedelta(days=back)).timestamp())


def anchors(times: Mapping[str, int], period: Period) -> set[str]:
    """The oldest commit of each period, which later commits cannot displace."""
    oldest: dict[int, tuple[int, str]] = {}
    for commit, time in times.items():
        start = period_start(time, period)
        oldest[start] = min(oldest.get(start, (time, commit)), (time, commit))
    return {commit for _, commit in oldest.values()}


def narrowing(change: Change, held: Mapping[str, Holding], width: int) -> list[WorkItem]:
    """Nothing once the commit is known, or nothing more can be learnt."""
    timeline, location = change.timeline, change.location
    if not (location and timeline.is_whole) or change.culprit:
        return []

    marks = set(location.marks)

    def holding(place: int) -> Holding:
        return held.get(timeline.commits[place], Holding())

    def can_use(place: int) -> bool:
        lacks_it = holding(place).good and place not in marks and not change.needs_bridge
        return not (
            lacks_it or holding(place).is_hopeless or holding(place).good >= _MOST_OF_A_COMMIT
        )

    def item(place: int, why: str) -> WorkItem:
        what = "regression" if change.direction == "regressed" else "improvement"
        return _one_more(timeline, place, held, f"{why} {what} of {change.shifts[0].item.name}")

    if (
        sum(holding(place).tries for place in range(change.good + 1, change.bad))
        >= _MOST_IN_A_RANGE
    ):
        return []
    if change.needs_bridge:
        ends = filter(can_use, (change.good, change.bad))
        return [item(place, "on today's hardware and driver, an end of the") for place in ends]
    return [
        item(place, "to be sure of its side of the" if holding(place).good else "to narrow the")
        for place in location.probes(can_use, width)
    ]


def confirming(
    timeline: Timeline, odd: Iterable[int], held: Mapping[str, Holding]
) -> Iterator[WorkItem]:
    for place in sorted(odd, reverse=True):
        holding = held.get(timeline.commits[place], Holding())
        if timeline.is_whole and not holding.is_hopeless and holding.good < _MOST_FOR_A_DOUBT:
            yield _one_more(timeline, place, held, "to tell a spike from a change")


def _one_more(timeline: Timeline, place: int, held: Mapping[str, Holding], reason: str) -> WorkItem:
    commit = timeline.commits[place]
    have = held.get(commit, Holding()).good
    return WorkItem(commit, timeline.machine, reason, have, have + 1, timeline.suite)
