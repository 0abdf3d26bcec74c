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

_BETS = (0.55, 0.6, 0.65, 0.7, 0.8, 0.9, 1.0)  # the stake is split over these chances of "above"


def bounds(ordered: Sequence[float], chance: float) -> tuple[float, float]:
    """Each is ever on the wrong side of the median with at most `chance`. Infinite at first."""
    spare = _convincing(len(ordered), chance) - 1
    return (ordered[spare], ordered[-1 - spare]) if spare >= 0 else (-math.inf, math.inf)


@cache
def _convincing(count: int, chance: float) -> int:
    """Of `count` bets, fewer than this many may be lost."""
    return bisect_left(
        range(count // 2),
        True,
        key=lambda lost: _log_wealth(count - lost, lost) < -math.log(chance),
    )


def _log_wealth(won: int, lost: int) -> float:
    parts = [
        won * math.log(2 * bet) + (lost and lost * math.log(2 - 2 * bet))
        for bet in _BETS
        if bet < 1 or not lost
    ]
    top = max(parts)
    return top + math.log(sum(math.exp(part - top) for part in parts) / len(_BETS))
