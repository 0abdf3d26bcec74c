"""Splits a short history where its level shifted, so that a shift is not taken for noise."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import median

SHORTEST = 3
"""A level is believed once this many runs have shown it."""

_STEP_SIGMAS = 3.0
_STEP_Z = 6.0
_FRESH_SIGMAS = 6.0


def level_starts(points: Sequence[float], smallest: float) -> list[int]:
    """Where each level begins. The last may be too short to believe: a fresh shift or a spike."""
    count = len(points)
    steps = sorted(abs(b - a) for a, b in pairwise(points))
    # From a high quantile of neighbour differences: blind to shifts, but not to two-mode noise.
    sigma = steps[max(len(steps) - 1 - max(2, count // 10), len(steps) // 2)] / 2.0
    if max(points) - min(points) <= max(smallest, _STEP_SIGMAS * sigma):
        return [0]
    edges = (min(max(index - 2, 0), count - 5) for index in range(count))
    smooth = [sorted(points[edge : edge + 5])[2] for edge in edges] if count >= 5 else points
    sums = [0.0, *accumulate(smooth)]

    def split(start: int, end: int) -> list[int]:
        best, best_z = 0, 0.0
        for cut in range(start + SHORTEST, end - SHORTEST + 1):
            left, right = cut - start, end - cut
            gap = abs((sums[end] - sums[cut]) / right - (sums[cut] - sums[start]) / left)
            if (z := gap * math.sqrt(left * right / (end - start))) > best_z:
                best, best_z = cut, z
        if best_z <= _STEP_Z * sigma:
            return [start]
        return split(start, best) + split(best, end)

    # A short bump is found in two cuts, so weak cuts are dropped only once all are made.
    starts, spans = [0], list(pairwise([*split(0, count), count]))
    for start, end in spans[1:]:
        gap = abs(median(points[start:end]) - median(points[starts[-1] : start]))
        if gap > max(smallest, _STEP_SIGMAS * sigma):
            starts.append(start)

    for fresh in range(SHORTEST - 1, 0, -1):
        before = points[starts[-1] : -fresh]
        if len(before) >= SHORTEST:
            gaps = [point - median(before) for point in points[-fresh:]]
            if max(min(gaps), -max(gaps)) > max(smallest, _FRESH_SIGMAS * sigma):
                return [*starts, count - fresh]
    return starts
