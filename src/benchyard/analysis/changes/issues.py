"""Pairs regressions with the issues that were opened for them, and says what each needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from benchyard.analysis.changes.detecting import Change
from benchyard.analysis.changes.timeline import Timeline
from benchyard.model.run import digest

State = Literal["open", "closed", "kept"]
"""What we last did: `closed` it ourselves, or saw that a person reopened that (`kept`)."""

_MOST_MARKS = 300


@dataclass(frozen=True)
class Record:
    """What an issue says of itself in a hidden comment, in hex digits alone."""

    timeline: str
    good: str
    bad: str
    benchmarks: frozenset[str]
    state: State = "open"


@dataclass(frozen=True)
class Tracked:
    number: int
    is_open: bool
    record: Record


@dataclass(frozen=True)
class Duty:
    action: Literal["open", "update", "reopen", "close", "leave"]
    issue: Tracked | None
    change: Change | None


def mark_of(timeline: Timeline) -> str:
    return digest(timeline.suite, timeline.machine)


def record_of(change: Change, state: State = "open") -> Record:
    commits = change.timeline.commits
    names = sorted({digest(shift.item.name, length=6) for shift in change.shifts})[:_MOST_MARKS]
    return Record(
        mark_of(change.timeline), commits[change.good], commits[change.bad], frozenset(names), state
    )


def duties(
    timeline: Timeline, changes: Sequence[Change], issues: Sequence[Tracked]
) -> Iterator[Duty]:
    places = {commit: place for place, commit in enumerate(timeline.commits)}
    ours = [issue for issue in issues if issue.record.timeline == mark_of(timeline)]
    worse = [change for change in changes if change.direction == "regressed" and not change.setups]
    records = list(map(record_of, worse))

    def distance(issue: Tracked, index: int) -> int | None:
        """How many runs lie between their ranges, if they share a benchmark; -1 if they overlap."""
        change, good, bad = (
            worse[index],
            places.get(issue.record.good),
            places.get(issue.record.bad),
        )
        if good is None or bad is None or not issue.record.benchmarks & records[index].benchmarks:
            return None
        if good < change.bad and change.good < bad:
            return -1
        low, high = min(bad, change.bad), max(good, change.good)
        return len({place for place in timeline.places if low <= place <= high})

    # More runs can move a range a little, but two steps of one series are at least three apart.
    fits = sorted(
        (gap, -len(issue.record.benchmarks & records[index].benchmarks), issue.number, index)
        for issue in ours
        for index in range(len(worse))
        if (gap := distance(issue, index)) is not None and gap < 3
    )
    free, paired = {issue.number: issue for issue in ours}, {}
    dismissed = {i.number: i for i in ours if not i.is_open and i.record.state != "closed"}
    for *_, number, index in fits:
        if index not in paired and (issue := free.pop(number, None) or dismissed.get(number)):
            paired[index] = issue

    for index, change in enumerate(worse):
        if issue := paired.get(index):
            yield Duty(_action(issue, stands=not change.has_recovered), issue, change)
        elif not change.has_recovered:
            yield Duty("open", None, change)
    seen_from = timeline.places[min(20, len(timeline.places) // 4)] if timeline.is_cut else 0
    for issue in free.values():
        # Where its range is out of sight, not finding it says nothing.
        is_in_sight = places.get(issue.record.good, -1) >= seen_from and issue.record.bad in places
        if is_in_sight and _action(issue, stands=False) == "close":
            yield Duty("close", issue, None)


def _action(issue: Tracked, *, stands: bool) -> Literal["update", "reopen", "close", "leave"]:
    if not issue.is_open:
        return "reopen" if stands and issue.record.state == "closed" else "leave"
    return "update" if stands or issue.record.state != "open" else "close"
