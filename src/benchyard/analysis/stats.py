"""The little statistics that the verdicts need."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from statistics import median

from benchyard.model.measurement import Better

TAIL = 0.025
"""The chance left on each side of a 95% interval."""


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def robust_sigma(values: Sequence[float]) -> float:
    """A standard deviation that a few outliers do not move."""
    centre = median(values)
    return 1.4826 * median([abs(value - centre) for value in values])


def winsorised(values: Sequence[float], each_end: int) -> list[float]:
    ordered = sorted(values)
    low, high = ordered[each_end], ordered[-1 - each_end]
    return [low if value < low else high if value > high else value for value in values]


def weighted_median(pairs: list[tuple[float, float]]) -> float:
    """Of (value, weight) pairs."""
    ordered, left = sorted(pairs), sum(weight for _, weight in pairs) / 2
    for value, weight in ordered:
        left -= weight
        if left <= 0:
            return value
    return ordered[-1][0]


def badness(values: Sequence[float], better: Better | None) -> Callable[[float], float]:
    """A scale on which higher is worse and differences are relative.

    It is the logarithm, or a share of the largest value where some are zero or negative.
    """
    sign = -1 if better == "higher" else 1
    if min(values) > 0:
        return lambda value: sign * math.log(value)
    largest = max(map(abs, values)) or 1.0
    return lambda value: sign * value / largest


def resolution(values: Sequence[float]) -> float:
    """The relative size of one count or last digit: a step that rounding alone can make.

    It is capped, because round numbers are as likely to have been typed as rounded.
    """
    level = max(map(abs, values)) or 1.0
    if all((2 * value).is_integer() for value in values):  # a median can fall between two counts
        return min(1 / level, 0.05)
    digits = 0
    for value in values:
        digits = max(digits, len(f"{abs(value):.5e}".partition("e")[0].rstrip("0")) - 2)
        if digits >= 4:
            return 0.0
    return min(10.0 ** (math.floor(math.log10(level)) - digits) / level, 0.05)


@cache
def t_quantile(tail: float, freedom: int) -> float:
    """The `t` that Student's t exceeds with the chance `tail`."""
    low, high = 0.0, math.pi / 2
    for _ in range(40):
        angle = (low + high) / 2
        low, high = (angle, high) if t_tail(math.tan(angle), freedom) > tail else (low, angle)
    return math.tan(high)


def t_tail(t: float, freedom: int) -> float:
    """The chance that Student's t exceeds `t`, by its finite series for whole degrees."""
    angle = math.atan(t / math.sqrt(freedom))
    is_odd = freedom % 2
    term, total = math.cos(angle) if is_odd else 1.0, 0.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    inside = math.sin(angle) * total
    return (1 - ((angle + inside) * 2 / math.pi if is_odd else inside)) / 2


def flip_chance(scores: Sequence[int]) -> float:
    """The chance of a sum this large, if each score's sign were a coin's toss."""
    sizes = [abs(score) for score in scores]
    against = sum(-score for score in scores if score < 0)
    chances = [1.0] + [0.0] * against  # of each total of negative scores, up to the one seen
    for size in filter(None, sizes):
        flipped = ([0.0] * size + chances)[: against + 1]
        chances = [(one + other) / 2 for one, other in zip(chances, flipped, strict=True)]
    return sum(chances)
