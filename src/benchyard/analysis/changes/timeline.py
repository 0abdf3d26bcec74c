"""One suite's history on one machine, in the form in which changes are looked for.

A setup is the hardware and driver of a run. Runs of two setups can be compared only if the setups
took turns or measured the same commits. The limits for that were chosen, and not fitted.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from benchyard.model.measurement import Measurement

_FEWEST_NEIGHBOURS = 6  # so many pairs of neighbouring runs tell how two setups differ
_FEWEST_TWINS = 2  # and so do so many pairs that are each of one commit
_STRAY_ONE_IN = 5  # when a setup replaces another, one in so many runs of each may be out of turn
_SUCCESSION_RUNS = 10  # of each of the two, that are compared
_PAIRS_FOR_AN_OFFSET = 200  # a longer history has a new offset after each so many pairs

# A benchmark is gone once the newest commits lack it: so many, and more than it used to skip.
_GONE_COMMITS = 5
_GONE_TIMES_ITS_GAPS = 2
_RECENT_VALUES = 20  # whose gaps count

RunPairs = list[tuple[int, int]]


@dataclass(frozen=True)
class Column:
    """A series' value in each run, or NaN. `latest` gives its name, unit and direction."""

    latest: Measurement
    values: Sequence[float]


class Succession(NamedTuple):
    """The last runs of a setup, and the first runs of the one that took its place."""

    old: tuple[int, ...]
    new: tuple[int, ...]


class _Bridge(NamedTuple):
    """Two setups that can be compared. Each pair has a run of `source`, then one of `target`."""

    source: str
    target: str
    pairs: RunPairs

    def turned(self) -> "_Bridge":
        return _Bridge(self.target, self.source, [(b, a) for a, b in self.pairs])


def _eras(bridge: _Bridge, runs: list[int]) -> Iterator[tuple[RunPairs, list[int]]]:
    """Splits a bridge's pairs, and the `runs` of its target, into eras that share no run."""
    pairs = bridge.pairs
    first = first_run = 0
    for end in range(_PAIRS_FOR_AN_OFFSET, len(pairs) - _PAIRS_FOR_AN_OFFSET, _PAIRS_FOR_AN_OFFSET):
        if pairs[end][1] == pairs[end - 1][1]:  # a run has a pair with each of its neighbours
            end += 1
        end_run = bisect_left(runs, pairs[end][1])
        yield pairs[first:end], runs[first_run:end_run]
        first, first_run = end, end_run
    yield pairs[first:], runs[first_run:]


class _Family(NamedTuple):
    """Setups that bridges join."""

    setups: list[str]
    """The most common one first."""
    bridges: list[_Bridge]
    """One to each of the other setups, from a setup that comes before it."""


@dataclass(frozen=True)
class Timeline:
    """Runs in commit order. A run is its index in `places`, `setups` and each column."""

    suite: str
    machine: str
    commits: Sequence[str]
    """Oldest first."""
    is_whole: bool
    """`commits` are all of the branch, measured or not."""
    places: Sequence[int]
    """Each run's commit, as an index in `commits`."""
    setups: Sequence[str]
    """Each run's hardware and driver."""
    columns: Sequence[Column]
    is_cut: bool = False
    """Older runs were left out."""
    partial: Container[int] = ()
    """The runs in which some benchmarks failed."""
    is_retired: bool = False
    """The suite has long not run on this machine, while others have."""

    @cached_property
    def runs_of(self) -> Mapping[str, list[int]]:
        """The runs of each setup."""
        found: dict[str, list[int]] = {}
        for run, setup in enumerate(self.setups):
            found.setdefault(setup, []).append(run)
        return found

    @cached_property
    def families(self) -> list[list[int]]:
        """The runs, in sets that can be compared with each other."""
        return [
            sorted(run for setup in family.setups for run in self.runs_of[setup])
            for family in self._families
        ]

    @cached_property
    def family_of(self) -> list[int]:
        """For each run, the index of its family in `families`."""
        numbers = {s: n for n, family in enumerate(self._families) for s in family.setups}
        return [numbers[setup] for setup in self.setups]

    @property
    def newest_family(self) -> int:
        """The index in `families` of the one that has the newest run."""
        return self.family_of[-1]

    def levelled(self, values: list[float]) -> list[float]:
        """Takes out of a series each setup's offset from the most common one of its family.

        A setup's values become NaN if the series has no pair of runs that shows its offset.
        """
        bridges = [bridge for family in self._families for bridge in family.bridges]
        if not bridges:
            return values
        values = list(values)
        for bridge in bridges:
            # Earlier eras keep their offsets as runs are added, so a memo of them stays of use.
            for pairs, runs in _eras(bridge, self.runs_of[bridge.target]):
                gaps = [values[target] - values[source] for source, target in pairs]
                known = [gap for gap in gaps if not math.isnan(gap)]
                offset = median(known) if known else math.nan
                for run in runs:
                    values[run] -= offset
        return values

    def is_gone(self, column: Column, at: int | None = None) -> bool:
        """Whether a series is no longer measured today, or was not by the commit `at`.

        A run in which benchmarks failed does not count, since this one may be among them.
        """
        if at is None and self.is_retired:
            return True
        runs = len(self.places) if at is None else bisect_right(self.places, at)
        ages: list[int] = []  # of its newest values, in measured commits
        age = 0
        for run in reversed(range(runs)):
            if not math.isnan(column.values[run]):
                ages.append(age)
                if age < _GONE_COMMITS or len(ages) == _RECENT_VALUES:
                    break
            if run and self.places[run - 1] != self.places[run] and run not in self.partial:
                age += 1
        if not ages:
            return True
        longest_gap = max((older - newer for newer, older in pairwise(ages)), default=0)
        return ages[0] >= max(_GONE_COMMITS, _GONE_TIMES_ITS_GAPS * longest_gap)

    def is_failing(self, column: Column, at: int) -> bool:
        """Whether the newest run up to a commit had failures, and lacks a series."""
        run = bisect_right(self.places, at) - 1
        return run in self.partial and math.isnan(column.values[run])

    @cached_property
    def successions(self) -> list[Succession]:
        """Each time that one setup took another's place."""
        eras = sorted((runs for runs in self.runs_of.values() if len(runs) > 1), key=median)
        found = []
        for old, new in pairwise(eras):
            old_ends = old[(len(old) - 1) * (_STRAY_ONE_IN - 1) // _STRAY_ONE_IN]
            new_begins = new[len(new) // _STRAY_ONE_IN]
            if old_ends < new_begins:
                turn = next(run for run in new if run > old_ends)
                before = tuple(run for run in old if run < turn)
                after = tuple(run for run in new if run >= turn)
                found.append(Succession(before[-_SUCCESSION_RUNS:], after[:_SUCCESSION_RUNS]))
        return found

    def _bridges(self) -> list[_Bridge]:
        """The bridges between setups, in both directions. Those with most neighbours come first."""
        neighbours: dict[tuple[str, str], RunPairs] = {}
        for pair in pairwise(range(len(self.setups))):
            one, other = sorted(pair, key=lambda run: self.setups[run])
            source, target = self.setups[one], self.setups[other]
            if source != target:
                neighbours.setdefault((source, target), []).append((one, other))
        found = []
        for source, target in sorted(neighbours, key=lambda setups: -len(neighbours[setups])):
            pairs = neighbours[source, target]
            if len(pairs) < _FEWEST_NEIGHBOURS:
                pairs = [(a, b) for a, b in pairs if self.places[a] == self.places[b]]
                if len(pairs) < _FEWEST_TWINS:
                    continue
            bridge = _Bridge(source, target, pairs)
            found += [bridge, bridge.turned()]
        return found

    @cached_property
    def _families(self) -> list[_Family]:
        """Grows each family from its most common setup, breadth first."""
        bridges = self._bridges()
        families = []
        reached: set[str] = set()
        for root, _ in Counter(self.setups).most_common():
            if root in reached:
                continue
            reached.add(root)
            family = _Family(setups=[root], bridges=[])
            for setup in family.setups:  # the list grows as it is walked
                for bridge in bridges:
                    if bridge.source == setup and bridge.target not in reached:
                        reached.add(bridge.target)
                        family.setups.append(bridge.target)
                        family.bridges.append(bridge)
            families.append(family)
        return families
