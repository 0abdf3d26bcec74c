"""One suite's history on one machine, in the form in which changes are looked for."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

from benchyard.model.measurement import Measurement

_NEIGHBOURS, _TWINS = 6, 2  # pairs of runs that tell how two setups differ


@dataclass(frozen=True)
class Column:
    """A series' value in each run, or NaN. `latest` gives its name, unit and direction."""

    latest: Measurement
    values: Sequence[float]


@dataclass(frozen=True)
class Timeline:
    """`commits` are oldest first. If `is_whole`, they are all of the branch, measured or not.

    Runs are in that order too: `places` has each one's commit and `setups` its hardware and driver.
    """

    suite: str
    machine: str
    commits: Sequence[str]
    is_whole: bool
    places: Sequence[int]
    setups: Sequence[str]
    columns: Sequence[Column]
    is_cut: bool = False
    """Older runs were left out."""

    @cached_property
    def runs_of(self) -> Mapping[str, list[int]]:
        found: dict[str, list[int]] = {}
        for run, setup in enumerate(self.setups):
            found.setdefault(setup, []).append(run)
        return found

    @cached_property
    def _bridges(self) -> list[tuple[str, str, list[tuple[int, int]]]]:
        """Setups that took turns, or measured the same commits, with those pairs of runs."""
        pairs: dict[tuple[str, str], list[tuple[int, int]]] = {}
        for one, other in pairwise(range(len(self.setups))):
            if self.setups[one] != self.setups[other]:
                one, other = sorted((one, other), key=self.setups.__getitem__)
                pairs.setdefault((self.setups[one], self.setups[other]), []).append((one, other))
        found = []
        for (first, second), runs in sorted(pairs.items(), key=lambda item: -len(item[1])):
            twins = [(a, b) for a, b in runs if self.places[a] == self.places[b]]
            if len(runs) >= _NEIGHBOURS or len(twins) >= _TWINS:
                found.append((first, second, runs if len(runs) >= _NEIGHBOURS else twins))
        return found

    @cached_property
    def _tree(self) -> list[tuple[str, str | None, list[tuple[int, int]]]]:
        """Each setup, after the one that it is compared with, whose run comes first in a pair."""
        tree: list[tuple[str, str | None, list[tuple[int, int]]]] = []
        reached: set[str] = set()
        for root, _ in Counter(self.setups).most_common():
            waiting = [] if root in reached else [root]
            tree += [(root, None, [])] * len(waiting)
            reached.add(root)
            for known in waiting:
                for first, second, pairs in self._bridges:
                    new = second if first == known else first if second == known else known
                    if new not in reached:
                        reached.add(new)
                        waiting.append(new)
                        tree.append(
                            (new, known, [(a, b) if first == known else (b, a) for a, b in pairs])
                        )
        return tree

    @cached_property
    def families(self) -> list[list[int]]:
        """Sets of runs that can be compared with each other."""
        found: list[list[int]] = []
        for setup, parent, _ in self._tree:
            found += [] if parent is not None else [[]]
            found[-1] += self.runs_of[setup]
        return list(map(sorted, found))

    def levelled(self, values: list[float]) -> list[float]:
        """With each setup's own offset from the most common one of its family taken out."""
        if len(self.runs_of) == len(self.families):
            return values
        values = list(values)
        for setup, _, pairs in self._tree:
            gaps = [gap for old, new in pairs if not math.isnan(gap := values[new] - values[old])]
            offset = median(gaps) if gaps else math.nan if pairs else 0.0
            for run in self.runs_of[setup]:
                values[run] -= offset
        return values

    @cached_property
    def successions(self) -> list[tuple[list[int], list[int]]]:
        """The last runs of a setup and the first of the one that took its place."""
        eras = sorted((runs for runs in self.runs_of.values() if len(runs) > 1), key=median)
        found = []
        for old, new in pairwise(eras):
            start = new[len(new) // 5]
            if old[(len(old) - 1) * 4 // 5] < start:
                first = next(run for run in new if run > old[(len(old) - 1) * 4 // 5])
                found.append(
                    (
                        [run for run in old if run < first][-10:],
                        [run for run in new if run >= first][:10],
                    )
                )
        return found
