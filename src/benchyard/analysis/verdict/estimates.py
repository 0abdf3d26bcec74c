"""Estimates one series' change from rounds in which base and head ran in turns.

The two rates of false alarms are promises, from which the tests' limits follow. The other limits
were chosen, with no fit of their own. benchmarks/default_workflow.py measures them together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import NamedTuple

from benchyard.analysis.stats import (
    TAIL,
    badness,
    flip_chance,
    mean,
    robust_sigma,
    t_quantile,
    t_tail,
    winsorised,
)
from benchyard.analysis.verdict.sequential import bounds
from benchyard.model.config import Policy

ENOUGH_ROUNDS = 6
"""With fewer rounds, the noise is hardly known."""
LARGE_CHANGE = math.log(1.25)
"""With too few rounds, only a change of this size can be sure."""
TINY_SPREAD = 1e-12
"""Added to a divisor, for rounds that all agree."""

# False alarms per comparison, over all of its series, by each of the ways to be sure.
_FALSE_ALARMS_AT_ANY_LOOK = 0.02  # by the signs
_FALSE_ALARMS_AT_THE_END = 0.01  # by the trimmed mean, and as many again by the ranks

_MARGIN = 1 / 3  # of the threshold: two builds of the same code differ a little, in every round
_WILD = 0.15  # a pair whose gap is this far beyond the threshold is wild, and others are calm
_RANKS = 16  # ranks are rounded to so many steps, which keeps their exact test quick

# How many gaps are trimmed at each end, so that disturbed rounds spoil nothing.
_TRIM_ONE_FROM = 8  # rounds
_TRIM_A_SHARE_FROM = 13  # rounds
_TRIMMED_SHARE = 1 / 4


class Pair(NamedTuple):
    """A series' two values in one round."""

    base: float
    head: float


@dataclass(frozen=True)
class Estimate:
    """The change from base to head, with its 95% interval, on the `badness` scale."""

    size: float
    low: float
    high: float
    spread: float
    """The standard deviation of one round's gap."""
    is_sure: bool
    """Noise and the margin between two builds do not explain it."""
    is_settled: bool
    """More rounds would tell nothing that matters."""
    chance: float = 0.0
    """Roughly how often noise alone leans this far."""


@dataclass
class PairedSeries:
    """The pairs of one series. `series_count` is how many series share the false alarms."""

    policy: Policy
    unit: str
    pairs: list[Pair] = field(default_factory=list)
    round_numbers: list[int] = field(default_factory=list)
    """The round that each pair is from."""

    @property
    def is_judged(self) -> bool:
        return bool(self.policy.better and not self.policy.ignore)

    @property
    def varies(self) -> bool:
        return len(set(self.pairs)) > 1

    @property
    def threshold(self) -> float:
        """The policy's threshold on the `badness` scale."""
        return math.log1p(self.policy.threshold)

    @property
    def values(self) -> list[float]:
        return [value for pair in self.pairs for value in pair]

    def gaps(self) -> list[float]:
        """How much worse the head was in each round, in ascending order."""
        scale = badness(self.values, self.policy.better)
        return sorted(scale(pair.head) - scale(pair.base) for pair in self.pairs)

    def so_far(self, series_count: int) -> Estimate:
        """The estimate from the gaps' signs, which may be looked at after every round."""
        gaps = self.gaps()
        size = median(gaps)
        if len(gaps) >= ENOUGH_ROUNDS and not self.varies:  # a size or a count
            return Estimate(size, low=size, high=size, spread=0.0, is_sure=True, is_settled=True)

        # A wild pair is a coin toss that only dilutes the calm ones, so those are also looked at
        # alone. For identical code, either sign is as likely whatever the size.
        calm = [gap for gap in gaps if abs(gap) < self.threshold + _WILD]
        looks = (gaps, calm)
        chance = _FALSE_ALARMS_AT_ANY_LOOK / series_count / len(looks)
        margin = _MARGIN * self.threshold
        if size > 0:
            is_sure = any(bounds(look, chance).low > margin for look in looks)
        else:
            is_sure = any(bounds(look, chance).high < -margin for look in looks)

        low, high = bounds(gaps, TAIL)
        is_settled = is_sure if abs(size) > self.threshold else high <= self.threshold
        return Estimate(size, low, high, robust_sigma(gaps), is_sure, is_settled)

    def at_the_end(self, series_count: int) -> Estimate:
        """The final estimate, which also takes one look at the gaps' sizes.

        Signs need a dozen rounds. That look needs fewer, which matters for slow benchmarks.
        """
        by_signs = self.so_far(series_count)
        if by_signs.is_settled:
            return by_signs
        gaps = self.gaps()
        rounds = len(gaps)

        # A trimmed mean, with Tukey and McLaughlin's standard error.
        trim = _trimmed_at_each_end(rounds)
        kept = gaps[trim : rounds - trim]
        size = mean(kept)
        freedom = len(kept) - 1
        clipped = winsorised(gaps, trim)
        centre = mean(clipped)
        error = math.sqrt(sum((gap - centre) ** 2 for gap in clipped) / (len(kept) * freedom))
        chance = t_tail((abs(size) - _MARGIN * self.threshold) / (error + TINY_SPREAD), freedom)
        if abs(size) > self.threshold:
            chance = min(chance, self._chance_by_ranks(gaps, size))

        # That look proves nothing of a series that was dropped and picked up by its own results.
        has_breaks = self.round_numbers[-1] - self.round_numbers[0] >= rounds
        if has_breaks and math.isfinite(by_signs.low):
            return replace(by_signs, chance=chance)
        is_too_early = rounds < ENOUGH_ROUNDS and self.varies and abs(size) < LARGE_CHANGE
        is_rare = chance < _FALSE_ALARMS_AT_THE_END / series_count
        reach = error * t_quantile(TAIL, freedom)
        return Estimate(
            size,
            low=size - reach,
            high=size + reach,
            spread=by_signs.spread,
            is_sure=is_rare and not (has_breaks or is_too_early),
            is_settled=False,
            chance=chance,
        )

    def _chance_by_ranks(self, gaps: Sequence[float], size: float) -> float:
        """How often noise leans so far towards `size`, by Wilcoxon's ranks of the calm pairs."""
        leanings = [math.copysign(1, size) * gap - _MARGIN * self.threshold for gap in gaps]
        calm = [leaning for leaning in leanings if 0 < abs(leaning) < self.threshold + _WILD]
        scores = []
        for place, leaning in enumerate(sorted(calm, key=abs), 1):
            rank = math.ceil(_RANKS * place / len(calm))
            scores.append(rank if leaning > 0 else -rank)
        return flip_chance(scores)


def _trimmed_at_each_end(rounds: int) -> int:
    if rounds >= _TRIM_A_SHARE_FROM:
        return int(rounds * _TRIMMED_SHARE)
    return 1 if rounds >= _TRIM_ONE_FROM else 0
