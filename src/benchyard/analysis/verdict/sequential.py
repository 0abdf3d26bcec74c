"""Bounds on a median that hold however often they are looked at, and whenever one stops.

If m is the median, each new value lies above it as a fair coin falls. Someone who bets on "above"
at fair odds then multiplies their stake by 1/chance with at most that chance, ever (Ville's
inequality). So every m at which they would have done so is ruled out. Only signs are used, so
the noise may have any shape and may change from round to round.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

# The stake is split evenly over these chances of "above". They were chosen, and not fitted: any
# would give valid bounds, and they only set how soon the bounds narrow.
_BETS = (0.55, 0.6, 0.65, 0.7, 0.8, 0.9, 1.0)


class Bounds(NamedTuple):
    low: float
    high: float


def bounds(ordered: Sequence[float], chance: float) -> Bounds:
    """Bounds the median of sorted values. The bounds are infinite while the values are few.

    Each bound is ever on the wrong side of the median with at most `chance`.
    """
    outside = _fewest_losses_in_doubt(len(ordered), chance) - 1
    if outside < 0:
        return Bounds(-math.inf, math.inf)
    return Bounds(ordered[outside], ordered[-1 - outside])


@cache
def _fewest_losses_in_doubt(count: int, chance: float) -> int:
    """The fewest of `count` bets that, if lost, leave too little wealth to rule a median out."""

    def is_in_doubt(lost: int) -> bool:
        return _log_wealth(count - lost, lost) < -math.log(chance)

    return bisect_left(range(count // 2), True, key=is_in_doubt)


def _log_wealth(won: int, lost: int) -> float:
    """The logarithm of what a stake of 1 has become."""
    parts = []
    for bet in _BETS:
        if not lost:
            parts.append(won * math.log(2 * bet))
        elif bet < 1:  # a part that bets everything is gone after one loss
            parts.append(won * math.log(2 * bet) + lost * math.log(2 - 2 * bet))
    top = max(parts)
    return top + math.log(sum(math.exp(part - top) for part in parts) / len(_BETS))
