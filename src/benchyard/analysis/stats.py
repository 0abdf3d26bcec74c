"""The statistics that the verdicts and the detector of changes share.

The numbers here follow from mathematics or were chosen. None was fitted.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from operator import mul, sub
from statistics import median

from benchyard.model.measurement import Better

TAIL = 0.025
"""The chance left on each side of a 95% interval."""

_SIGMAS_PER_MAD = 1.4826  # turns normal noise's median absolute deviation into a standard one
_COARSEST_ROUNDING = 0.05  # round numbers are as likely to have been typed as rounded
_MOST_ROUNDED_DIGITS = 4  # a value with more significant digits is taken to be unrounded
_TINY_SQUARES = 1e-20  # errors this small are floating point's own
_BISECTIONS = 40  # these find a quantile's angle to about 1e-12


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def sum_of_products(xs: Iterable[float], ys: Iterable[float]) -> float:
    """The sum of x times y, as far as both go."""
    total: float = sum(map(mul, xs, ys))
    return total


def sum_of_squares(values: Sequence[float]) -> float:
    return sum_of_products(values, values)


def clamped(value: float, limit: float) -> float:
    """The value, or the nearer of `-limit` and `limit` if it lies beyond them."""
    return max(min(value, limit), -limit)


def robust_sigma(values: Sequence[float]) -> float:
    """A standard deviation that a few outliers do not move."""
    centre = median(values)
    return _SIGMAS_PER_MAD * median([abs(value - centre) for value in values])


def sigma_of_neighbours(values: Sequence[float]) -> float:
    """The same from the gaps between neighbours, which a slope or a few steps do not widen."""
    return robust_sigma(list(map(sub, values[1:], values))) / math.sqrt(2)


def inflation_of(errors: Sequence[float], most_memory: float) -> float:
    """How much more a sum of these errors varies than if they were independent.

    `most_memory` is the highest correlation between neighbours that is believed.
    """
    memory = sum_of_products(errors, errors[1:]) / max(sum_of_squares(errors), _TINY_SQUARES)
    memory = min(max(memory, 0.0), most_memory)
    return (1 + memory) / (1 - memory)


def winsorised(values: Sequence[float], each_end: int) -> list[float]:
    """The values, with the `each_end` lowest and highest moved to the nearest of the others."""
    ordered = sorted(values)
    low, high = ordered[each_end], ordered[-1 - each_end]
    return [low if value < low else high if value > high else value for value in values]


def weighted_median(pairs: list[tuple[float, float]]) -> float:
    """The value that has half of the weight on each side, among (value, weight) pairs."""
    weight_left = sum(weight for _, weight in pairs) / 2
    for value, weight in sorted(pairs):
        weight_left -= weight
        if weight_left <= 0:
            return value
    return max(value for value, _ in pairs)


def badness(values: Sequence[float], better: Better | None) -> Callable[[float], float]:
    """Makes a scale for these values on which higher is worse and differences are relative.

    It is the logarithm, or a share of the largest value where some are zero or negative.
    """
    sign = -1 if better == "higher" else 1
    if min(values) > 0:
        return math.log if sign == 1 else lambda value: -math.log(value)
    largest = max(map(abs, values)) or 1.0
    return lambda value: sign * value / largest


def resolution(values: Sequence[float]) -> float:
    """The relative size of one count or last digit: a step that rounding alone can make."""
    level = max(map(abs, values)) or 1.0
    if all((2 * value).is_integer() for value in values):  # a median can fall between two counts
        return min(1 / level, _COARSEST_ROUNDING)
    digits = 1
    for value in values:
        digits = max(digits, _significant_digits(value))
        if digits > _MOST_ROUNDED_DIGITS:
            return 0.0
    last_digit = 10.0 ** (math.floor(math.log10(level)) - digits + 1)
    return min(last_digit / level, _COARSEST_ROUNDING)


def _significant_digits(value: float) -> int:
    """Counts a value's digits without the zeros at either end, up to six."""
    mantissa, _, _ = f"{abs(value):.5e}".partition("e")
    return len(mantissa.replace(".", "").rstrip("0"))


@cache
def t_quantile(tail: float, freedom: int) -> float:
    """The `t` that Student's t exceeds with the chance `tail`."""
    low, high = 0.0, math.pi / 2  # the search is over the angle whose tangent is t
    for _ in range(_BISECTIONS):
        angle = (low + high) / 2
        if t_tail(math.tan(angle), freedom) > tail:
            low = angle
        else:
            high = angle
    return math.tan(high)


def t_tail(t: float, freedom: int) -> float:
    """The chance that Student's t exceeds `t`, by its finite series for whole degrees."""
    angle = math.atan(t / math.sqrt(freedom))
    is_odd = freedom % 2 == 1
    term = math.cos(angle) if is_odd else 1.0
    total = 0.0
    for power in range(freedom % 2, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    inside = math.sin(angle) * total
    if is_odd:
        inside = (angle + inside) * 2 / math.pi
    return (1 - inside) / 2


def flip_chance(scores: Sequence[int]) -> float:
    """The chance of a sum this large, if each score's sign were a coin's toss."""
    sizes = [abs(score) for score in scores if score]
    against = sum(-score for score in scores if score < 0)
    chances = [1.0] + [0.0] * against  # of each total of negative scores, up to the one seen
    for size in sizes:
        flipped = ([0.0] * size + chances)[: against + 1]
        chances = [(one + other) / 2 for one, other in zip(chances, flipped, strict=True)]
    return sum(chances)
