"""Finds where one series moved to a new level. docs/history.md gives the method and its reasons.

The loops over all points are written with `map` and `zip`, which keeps them quick without NumPy.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from operator import mul, sub

SHORTEST, SHORTEST_AT_THE_END = 3, 2

_SPIKE_SIGMAS, _CANDIDATE_SIGMAS, _LEAP_SIGMAS = 2.8, 4.0, 7.0
_CANDIDATE_Z, _PLAUSIBLE_Z, _SURE_Z = 3.0, 3.6, 4.1
_SCANS = (3, 8, 24)
_WINDOWS = (6, 14, 40)  # narrow ones see through wander, and wide ones through noise
_UNSEEN_WANDER = 0.0015  # a random walk's variance per point, in those of the noise
_BRIEF = 12
_RARITY, _RARITY_AT_THE_END = 8.0, 4.0  # minus the log of the chance that a brief level is spikes
_REACH = 8  # how far a cut moves at a time
_TINY = 1e-20


@dataclass(frozen=True)
class Step:
    """`index` is the first point at the new level, and `z` the step in standard errors."""

    index: int
    z: float


def find_steps(values: Sequence[float]) -> list[Step]:
    """`values` are on a scale where differences are relative."""
    if len(values) < SHORTEST + SHORTEST_AT_THE_END or min(values) == max(values):
        return []
    series = _Series(values)
    cuts = series.candidates()
    cuts = series.pruned(cuts, _Noise(series, cuts, is_plain=True).z, _PLAUSIBLE_Z)
    if cuts:
        cuts = series.pruned(cuts, _Noise(series, cuts).z, _PLAUSIBLE_Z)
    limit = _SURE_Z * (1 + 3 / len(values))  # a short series may have been calm by luck
    for _ in range(3):  # each cut that goes shows more of the noise
        if not cuts:
            return []
        noise = _Noise(series, cuts)
        before, cuts = cuts, series.pruned(cuts, noise.cautious_z, limit)
        if cuts == before:
            break
    edges = [0, *cuts, len(values)]
    scores = list(map(noise.cautious_z, edges, cuts, edges[2:]))
    for index in range(1, len(edges) - 1):
        edges[index] = series.exact_place(*edges[index - 1 : index + 2])
    return list(map(Step, edges[1:-1], scores))


def local_sigmas(values: Sequence[float]) -> list[float]:
    """Around each point, from the differences of neighbours, which steps and spikes hardly move."""
    gaps = list(map(sub, values[1:], values))

    def sigma(some: list[float]) -> float:
        ordered, count = sorted(some), len(some)
        sizes = sorted(map(abs, ordered))
        # Noise goes both ways, so a staircase, which goes one way, cannot pass for it.
        lesser_way = max(min(-ordered[count // 8], ordered[-1 - count // 8]), sizes[count // 2])
        return min(sizes[count * 3 // 4 - (count < 8)], 2.5 * lesser_way) / 1.627

    least, found = 0.7 * sigma(gaps), []
    for start in range(0, len(values), 20):
        nearby = gaps[max(min(start - 20, len(gaps) - 60), 0) : start + 40]
        found += [max(sigma(nearby), least)] * 20
    return found[: len(values)]


def _mean_square(values: list[float]) -> float:
    return float(sum(map(mul, values, values)) / max(len(values), 1))


class _Series:
    """A cut is the index of a level's first point. `start` and `end` are the cuts beside it."""

    def __init__(self, values: Sequence[float]) -> None:
        first = values[0]
        self.raw = raw = [value - first for value in values]
        self.count, self.sigmas = len(raw), local_sigmas(raw)
        middle = [
            sorted(five)[2] for five in zip(raw, raw[1:], raw[2:], raw[3:], raw[4:], strict=False)
        ]
        middle = [*middle[:1] * 2, *middle, *middle[-1:] * 2]
        self.calm = [
            value if abs(value - usual) <= _SPIKE_SIGMAS * sigma else usual
            for value, usual, sigma in zip(raw, middle, self.sigmas, strict=True)
        ]
        # The last two are no spikes if they agree with each other.
        one, other = raw[-2] - middle[-1], raw[-1] - middle[-1]
        if one * other > 0 and min(abs(one), abs(other)) > max(
            2 * self.sigmas[-1], abs(one - other)
        ):
            self.calm[-2:] = raw[-2:]
        self._sums = [0.0, *accumulate(self.calm)]

    def mean(self, start: int, end: int) -> float:
        return (self._sums[end] - self._sums[start]) / (end - start)

    def _best_cut(self, start: int, end: int, places: range) -> int:
        sums, level = self._sums, self.mean(start, end)
        return max(
            places,
            key=lambda cut: (
                (sums[cut] - sums[start] - level * (cut - start)) ** 2
                / ((cut - start) * (end - cut))
            ),
        )

    def candidates(self) -> list[int]:
        count = self.count
        near_the_end = range(max(count - 24, SHORTEST), count - SHORTEST_AT_THE_END + 1)
        found = {self._best_cut(max(count - 30, 0), count, near_the_end)}
        for width in _SCANS:
            totals = list(map(sub, self._sums[width:], self._sums))
            jumps = list(map(abs, map(sub, totals[width:], totals)))
            least, apart = _CANDIDATE_Z * math.sqrt(2 * width), width // 2 + 1
            found |= {
                index + width
                for index, (jump, sigma) in enumerate(zip(jumps, self.sigmas[width:], strict=False))
                if jump > least * sigma + 1e-9
                and jump >= max(jumps[max(index - apart, 0) : index + apart + 1])
            }
        leaps = zip(map(abs, map(sub, self.calm[1:], self.calm)), self.sigmas, strict=False)
        found |= {
            cut
            for cut, (leap, sigma) in enumerate(leaps, 1)
            if leap > _CANDIDATE_SIGMAS * sigma > 0 and cut in range(SHORTEST, count - 1)
        }
        cuts: list[int] = []
        for cut in sorted(found):
            if cuts and cut - cuts[-1] < SHORTEST:
                start = max(cuts[-2] if len(cuts) > 1 else 0, cut - _REACH)
                cuts[-1] = self._best_cut(start, min(cut + 4, count), range(cuts[-1], cut + 1))
            else:
                cuts.append(cut)
        return cuts

    def pruned(
        self, cuts: list[int], score: Callable[[int, int, int], float], limit: float
    ) -> list[int]:
        """Drops the weakest and moves its neighbours to fit, until all are strong."""
        edges = [0, *cuts, self.count]
        scores = list(map(score, edges, cuts, edges[2:]))
        while scores and (weakest := min(scores)) < limit:
            gone = scores.index(weakest)
            del scores[gone], edges[gone + 1]
            for index in range(max(gone - 1, 0), min(gone + 1, len(scores))):
                edges[index + 1] = self._moved(*edges[index : index + 3])
            for index in range(max(gone - 2, 0), min(gone + 2, len(scores))):
                scores[index] = score(*edges[index : index + 3])
        return edges[1:-1]

    def _moved(self, start: int, cut: int, end: int) -> int:
        start, end = max(start, cut - 30), min(end, cut + 30)
        last = end - (SHORTEST_AT_THE_END if end == self.count else SHORTEST)
        places = range(max(start + SHORTEST, cut - _REACH), min(last, cut + _REACH) + 1)
        return self._best_cut(start, end, places) if places else cut

    def exact_place(self, start: int, cut: int, end: int) -> int:
        """By the raw points, since taking out spikes can move a step by one."""
        start, end = max(start, cut - 20), min(end, cut + 20)
        old, new = self.mean(start, cut), self.mean(cut, end)
        most = max(3 * self.sigmas[cut], 0.7 * abs(new - old)) ** 2
        first, last = max(start + 2, cut - _REACH), min(end - 2, cut + _REACH)
        gains = (
            min((x - old) ** 2, most) - min((x - new) ** 2, most) for x in self.raw[first:last]
        )
        costs = [0.0, *accumulate(gains)]
        if first > last:
            return cut
        return min(range(first, last + 1), key=lambda at: (costs[at - first], abs(at - cut)))


class _Noise:
    """A series without its steps: noise with a short memory, and a random walk."""

    def __init__(self, series: _Series, cuts: list[int], *, is_plain: bool = False) -> None:
        self._series, edges = series, [0, *cuts, series.count]
        flat: list[float] = []
        errors: list[float] = []
        offset = 0.0
        for index, (start, end) in enumerate(pairwise(edges)):
            if index:  # only the jump goes, so that the wander within each level stays
                before = series.mean(max(start - 10, edges[index - 1]), start)
                offset += series.mean(start, min(start + 10, end)) - before
            level = series.mean(start, end)
            flat += [value - offset for value in series.calm[start:end]]
            errors += [value - level for value in series.raw[start:end]]

        # A leap that no cut accounts for yet is a step too, and must not pass for noise.
        gaps = [
            gap if abs(gap) <= _LEAP_SIGMAS * sigma or not sigma else 0.0
            for gap, sigma in zip(map(sub, flat[1:], flat), series.sigmas, strict=False)
        ]
        flat = [0.0, *accumulate(gaps)]

        def spread(*lags: int) -> float:
            return sum(_mean_square(list(map(sub, flat[n:], flat))) for n in lags) / 2 / len(lags)

        self._squares = [0.0, *accumulate(map(mul, gaps, gaps))]
        self._close = self._variance = max(self._squares[-1] / 2 / len(gaps), _TINY)
        memory = wander = 0.0
        if not is_plain:
            near = spread(4, 7)
            walk = max(spread(22, 36) - near, 0) / 11.75 if series.count > 60 else 0.0
            self._variance = max(near - 2.75 * walk, self._close)
            memory = min(1 - self._close / self._variance, 0.85)
            wander = walk / self._variance / 2 + _UNSEEN_WANDER  # half may be small real steps
        self._errors = errors = sorted(errors)
        self._least = max(
            0.08 * ((errors[len(errors) * 19 // 20] - errors[len(errors) // 20]) / 3.3) ** 2, _TINY
        )
        self._of_a_mean = [0.0] + [
            (1 + 2 * memory / (1 - memory) * (1 - (1 - memory**n) / (n * (1 - memory)))) / n
            + wander * n / 3
            for n in range(1, _WINDOWS[-1] + 1)
        ]

    def z(self, start: int, cut: int, end: int) -> float:
        series, best = self._series, 0.0
        low, high = max(cut - 20, 0), min(cut + 20, series.count - 1)
        nearby = (self._squares[high] - self._squares[low]) / (2 * (high - low)) / self._close
        variance = max(self._variance * (0.6 * nearby + 0.4), self._least)
        for width in _WINDOWS:
            left, right = min(width, cut - start), min(width, end - cut)
            jump = series.mean(cut, cut + right) - series.mean(cut - left, cut)
            share = self._of_a_mean[left] + self._of_a_mean[right]
            best = max(best, abs(jump) / math.sqrt(variance * share))
        return best

    def cautious_z(self, start: int, cut: int, end: int) -> float:
        """A brief level must also be unlikely as a few of this series' own spikes in a row."""
        series, z = self._series, self.z(start, cut, end)
        left, right = min(_WINDOWS[-1], cut - start), min(_WINDOWS[-1], end - cut)
        if min(left, right) > _BRIEF:
            return z
        old, new = series.mean(cut - left, cut), series.mean(cut, cut + right)
        is_first = left < right
        usual, brief = (new, old) if is_first else (old, new)
        beyond = series.calm[max(start - 2, 0) : start] if is_first else series.calm[end : end + 2]
        if beyond and all((value - brief) / (brief - usual or 1) > 0.3 for value in beyond):
            return z  # a stair, since spikes come back
        errors, rarity, size = self._errors, 0.0, abs(new - old)
        for value in series.raw[start:cut] if is_first else series.raw[cut:end]:
            far = 0.8 * min(value - usual if brief > usual else usual - value, size)
            as_far = (
                len(errors) - bisect_left(errors, far)
                if brief > usual
                else bisect_right(errors, -far)
            )
            rarity -= math.log((as_far + 0.5) / (len(errors) + 1)) + 0.5
        needed = _RARITY_AT_THE_END if end == series.count and not is_first else _RARITY
        # A short series cannot show anything to be that rare.
        needed = min(needed, 0.6 * min(left, right) * math.log(len(errors) + 1))
        return (
            min(z, _SURE_Z * (1 + 3 / len(errors)) * math.sqrt(max(rarity, 0) / needed))
            if rarity < needed
            else z
        )
