"""Which commit made a change, and which to measure next to find out.

Commits are numbered along their branch. A run's score is 0 at the old level and 1 at the new one.
Each run makes a side more likely without proving it, so a misleading one is outvoted later.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

_SHOWN, _SEARCHED = 0.025, 0.005  # the chance that is left on each side of a range
_MOST_PROOF = math.log(100)  # of one run, since any run may be a spike


@dataclass(frozen=True)
class Location:
    """`before[n]` is the chance that the change came with commit `marks[n]` or an earlier one."""

    marks: tuple[int, ...]
    before: tuple[float, ...]

    def chance_by(self, commit: int) -> float:
        after = min(max(bisect_left(self.marks, commit), 1), len(self.marks) - 1)
        (start, end), (low, high) = (
            self.marks[after - 1 : after + 1],
            self.before[after - 1 : after + 1],
        )
        return low + (high - low) * min(max((commit - start) / (end - start), 0), 1)

    def _ends(self, doubt: float) -> tuple[int, int]:
        pairs = list(zip(self.marks, self.before, strict=True))
        good = max(mark for mark, chance in pairs if chance <= doubt)
        return good, min(mark for mark, chance in pairs if chance >= 1 - doubt)

    @property
    def good(self) -> int:
        """The newest measured commit at the old level. With `bad`, it bounds 95% of the chance."""
        return self._ends(_SHOWN)[0]

    @property
    def bad(self) -> int:
        return self._ends(_SHOWN)[1]

    @property
    def is_sure(self) -> bool:
        """Of one commit, at 99%."""
        good, bad = self._ends(_SEARCHED)
        return bad - good == 1

    @property
    def likeliest(self) -> tuple[int, float]:
        """A commit, and the chance that it is the one."""
        gaps = zip(pairwise(self.marks), pairwise(self.before), strict=True)
        chance, commit = max(
            ((high - low) / (end - start), end) for (start, end), (low, high) in gaps
        )
        return commit, chance

    def probes(self, is_usable: Callable[[int], bool], count: int = 1) -> list[int]:
        """Those that part the remaining chance most evenly. None once nothing more can be told."""
        good, bad = self._ends(_SEARCHED)
        chances = {c: self.chance_by(c) for c in range(good + 1, bad) if is_usable(c)}
        chosen = []
        for part in range(1, min(count, len(chances)) + 1):
            chosen.append(min(chances, key=lambda c: abs(chances[c] - part / (count + 1))))
            del chances[chosen[-1]]
        return chosen


def locate(scores: Mapping[int, Sequence[float]], noise: float) -> Location:
    """The change lies between the first and the last commit. `noise` is that of one score."""
    marks = sorted(scores)
    proof, logs = 0.0, []
    for start, end in pairwise(marks):
        for score in scores[start]:  # a change in this gap means that `start` is still good
            proof -= max(min((score - 0.5) / (noise * noise + 1e-12), _MOST_PROOF), -_MOST_PROOF)
        logs.append(proof + math.log(end - start))
    top = max(logs)
    totals = list(accumulate(math.exp(log - top) for log in logs))
    return Location(tuple(marks), (0.0, *(total / totals[-1] for total in totals)))
