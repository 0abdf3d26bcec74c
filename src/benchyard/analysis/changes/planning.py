"""Plans what to measure next: what narrows a change, and what is missing from the history.

The limits were chosen, and not fitted. benchmarks/loop.py counts the runs that a search takes.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from typing import Literal

from benchyard.analysis.changes.detecting import Change
from benchyard.analysis.changes.timeline import Timeline
from benchyard.analysis.order import is_usable
from benchyard.model.run import StoredRun
from benchyard.model.work import WorkItem

Period = Literal["day", "week", "month"]

_MOST_FAILURES = 3  # a commit is given up after so many runs that were of no use
_MOST_OF_A_COMMIT = 8  # good runs, to narrow a change
_MOST_FOR_A_DOUBT = 3  # good runs of a commit, to tell a spike from a change
_MOST_IN_A_RANGE = 40  # runs within a change's range, since a gradual change has no commit to find
_SECONDS_PER_DAY = 86400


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
        """Whether the commit is given up."""
        never_worked = self.broken > 0 and self.good == 0
        return never_worked or self.broken + self.spoilt >= _MOST_FAILURES


def holdings(runs: Iterable[StoredRun]) -> dict[str, Holding]:
    """Counts one machine's runs by commit."""
    counts: dict[str, Counter[str]] = {}
    for run in runs:
        count = counts.setdefault(run.commit, Counter())
        if is_usable(run):
            count["good"] += 1
        elif run.outcome == "broken":
            count["broken"] += 1
        else:
            count["spoilt"] += 1
    return {commit: Holding(**count) for commit, count in counts.items()}


@dataclass(frozen=True)
class Line:
    """A line of a plan: one commit on one machine, with the runs that it has and should have."""

    commit: str
    machine: str
    holding: Holding
    want: int
    reason: str | None = None

    @property
    def item(self) -> WorkItem | None:
        """The work that is left; None if there is none, or the commit is given up."""
        have = self.holding.good
        if have >= self.want or self.holding.is_hopeless:
            return None
        reason = self.reason or f"{have}/{self.want} runs"
        return WorkItem(self.commit, self.machine, reason, have, self.want)


def plan(
    first: Sequence[WorkItem],
    commits: Sequence[str],
    samples: int,
    machines: Mapping[str, Mapping[str, Holding]],
) -> list[Line]:
    """Plans the `first` items, and then `samples` runs of each commit on each machine.

    A commit that is asked for twice keeps its first place and reason, and gets the greater count.
    """
    lines: dict[tuple[str, str], Line] = {}

    def ask(commit: str, machine: str, want: int, reason: str | None = None) -> None:
        if known := lines.get((commit, machine)):
            lines[commit, machine] = replace(known, want=max(want, known.want))
        else:
            holding = machines[machine].get(commit, Holding())
            lines[commit, machine] = Line(commit, machine, holding, want, reason)

    for item in first:
        ask(item.commit, item.machine, item.samples_want, item.reason)
    for commit in commits:
        for machine in machines:
            ask(commit, machine, samples)
    return list(lines.values())


def period_start(time: int, period: Period) -> int:
    """The start of the day, week or month that holds `time`, in UTC. A week begins on Monday."""
    day = datetime.fromtimestamp(time - time % _SECONDS_PER_DAY, timezone.utc)
    days_back = {"day": 0, "week": day.weekday(), "month": day.day - 1}[period]
    return int((day - timedelta(days=days_back)).timestamp())


def anchors(times: Mapping[str, int], period: Period) -> set[str]:
    """The oldest commit of each period, which later commits cannot displace."""
    oldest: dict[int, str] = {}
    for commit in sorted(times, key=lambda commit: (times[commit], commit)):
        oldest.setdefault(period_start(times[commit], period), commit)
    return set(oldest.values())


def narrowing(change: Change, held: Mapping[str, Holding], width: int) -> list[WorkItem]:
    """The runs that would narrow a change's range, of up to `width` commits within it.

    The list is empty once the commit is known, or nothing more can be learnt.
    """
    timeline, location = change.timeline, change.location
    if not (location and timeline.is_whole) or change.culprit:
        return []
    marks = set(location.marks)

    def holding(place: int) -> Holding:
        return held.get(timeline.commits[place], Holding())

    def can_use(place: int) -> bool:
        runs = holding(place)
        lacks_the_series = runs.good > 0 and place not in marks and not change.needs_bridge
        return not (lacks_the_series or runs.is_hopeless or runs.good >= _MOST_OF_A_COMMIT)

    def item(place: int, why: str) -> WorkItem:
        what = "regression" if change.direction == "regressed" else "improvement"
        return _one_more(timeline, place, held, f"{why} {what} of {change.shifts[0].item.name}")

    tries = sum(holding(place).tries for place in range(change.good + 1, change.bad))
    if tries >= _MOST_IN_A_RANGE:
        return []
    if change.needs_bridge:
        ends = filter(can_use, (change.good, change.bad))
        return [item(place, "on today's hardware and driver, an end of the") for place in ends]
    return [
        item(place, "to be sure of its side of the" if holding(place).good else "to narrow the")
        for place in location.probes(can_use, width)
    ]


def confirming(
    timeline: Timeline, doubts: Iterable[int], held: Mapping[str, Holding]
) -> Iterator[WorkItem]:
    """One more run of each commit around what may be a change, newest first."""
    if not timeline.is_whole:
        return
    for place in sorted(doubts, reverse=True):
        holding = held.get(timeline.commits[place], Holding())
        if not holding.is_hopeless and holding.good < _MOST_FOR_A_DOUBT:
            yield _one_more(timeline, place, held, "to tell a spike from a change")


def _one_more(timeline: Timeline, place: int, held: Mapping[str, Holding], reason: str) -> WorkItem:
    commit = timeline.commits[place]
    have = held.get(commit, Holding()).good
    return WorkItem(commit, timeline.machine, reason, have, have + 1, timeline.suite)
