"""Judges rounds in which base and head ran in turns, and says what to measure next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from heapq import nlargest
from statistics import median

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
from benchyard.analysis.verdict.findings import (
    FARTHEST,
    Finding,
    Verdict,
    bounded,
    finding,
    unjudged,
)
from benchyard.analysis.verdict.sequential import bounds
from benchyard.model.config import Config, Policy
from benchyard.model.measurement import Measurement, SeriesName, main_series
from benchyard.model.run import Round

FEWEST_ROUNDS = 3

# False alarms per comparison, over all of its series, by each of the ways to be sure.
_AT_ANY_LOOK = 0.02
_AT_THE_END = 0.01
_SUSPICIOUS = 0.1  # false suspects, likewise
_TOO_NOISY = "too noisy to tell"
_ENOUGH = 6  # rounds; with fewer, the noise is hardly known
_LARGE = math.log(1.25)
_TRIM_ONE_IN = 4  # at each end; of a dozen rounds or fewer, only one
# Suspects are ranked by their standard errors above the threshold, so that the noisiest do not take
# all the time. One may lie this many below it, as it may have begun with luck.
_FEARED_ERRORS = 2.5
_FEWEST_SUSPECTS, _SUSPECT_ONE_IN = 3, 6
_RANKS = 16  # ranks are rounded to so many steps, which keeps their exact test quick
_WILD = 0.15  # beyond the threshold
_MARGIN = 1 / 3  # of the threshold: two builds of the same code differ a little, in every round


@dataclass(frozen=True)
class _Estimate:
    """On the `badness` scale. `is_sure` says that noise and the margin do not explain it."""

    size: float
    low: float
    high: float
    spread: float
    is_sure: bool
    is_settled: bool
    """More rounds would tell nothing that matters."""
    chance: float = 0.0
    """Roughly how often noise alone leans this far."""


@dataclass
class _Series:
    policy: Policy
    unit: str
    pairs: list[tuple[float, float]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)

    @property
    def is_judged(self) -> bool:
        return bool(self.policy.better and not self.policy.ignore)

    @property
    def threshold(self) -> float:
        return math.log1p(self.policy.threshold)

    def gaps(self) -> list[float]:
        scale = badness([value for pair in self.pairs for value in pair], self.policy.better)
        return sorted(scale(head) - scale(base) for base, head in self.pairs)

    def so_far(self, count: int) -> _Estimate:
        """Valid after every round, among `count` series."""
        gaps, threshold = self.gaps(), self.threshold
        size = median(gaps)
        if len(gaps) >= _ENOUGH and len(set(self.pairs)) == 1:  # a size or a count
            return _Estimate(size, size, size, 0.0, True, True)
        low, high = bounds(gaps, TAIL)
        # A wild pair is a coin toss that only dilutes the calm ones, so those are also looked at
        # alone. For identical code, either sign is as likely whatever the size.
        calm = [gap for gap in gaps if abs(gap) < threshold + _WILD]
        is_sure = any(
            least > _MARGIN * threshold if size > 0 else most < -_MARGIN * threshold
            for least, most in (bounds(some, _AT_ANY_LOOK / count / 2) for some in (gaps, calm))
        )
        is_settled = is_sure if abs(size) > threshold else high <= threshold
        return _Estimate(size, low, high, robust_sigma(gaps), is_sure, is_settled)

    def at_the_end(self, count: int) -> _Estimate:
        """Signs need a dozen rounds. For slow benchmarks, one look at the sizes needs fewer."""
        signs, gaps = self.so_far(count), self.gaps()
        rounds = len(gaps)
        if signs.is_settled:
            return signs

        # A trimmed mean with Tukey and McLaughlin's error, so disturbed rounds spoil nothing.
        trim = rounds // _TRIM_ONE_IN if rounds > 2 * _ENOUGH else (rounds + 2) // 10
        kept, clipped = gaps[trim : rounds - trim], winsorised(gaps, trim)
        size, centre, freedom = mean(kept), mean(clipped), len(kept) - 1
        error = math.sqrt(sum((gap - centre) ** 2 for gap in clipped) / (len(kept) * freedom))
        chance = t_tail((abs(size) - _MARGIN * self.threshold) / (error + 1e-12), freedom)
        if abs(size) > self.threshold:
            chance = min(chance, self._flip_chance(gaps, size))
        # That look proves nothing of a series that was dropped and picked up by its own results.
        has_breaks = self.numbers[-1] - self.numbers[0] >= rounds
        if has_breaks and math.isfinite(signs.low):
            return replace(signs, chance=chance)
        is_sure = chance < _AT_THE_END / count and not has_breaks
        if rounds < _ENOUGH and len(set(self.pairs)) > 1 and abs(size) < _LARGE:
            is_sure = False
        reach = error * t_quantile(TAIL, freedom)
        return _Estimate(size, size - reach, size + reach, signs.spread, is_sure, False, chance)

    def _flip_chance(self, gaps: Sequence[float], size: float) -> float:
        """How often noise leans so far towards `size`, by Wilcoxon's ranks of the calm pairs."""
        leanings = (math.copysign(1, size) * gap - _MARGIN * self.threshold for gap in gaps)
        calm = sorted(
            (each for each in leanings if 0 < abs(each) < self.threshold + _WILD), key=abs
        )
        ranks = (math.ceil(_RANKS * place / len(calm)) for place in range(1, len(calm) + 1))
        return flip_chance([r if each > 0 else -r for r, each in zip(ranks, calm, strict=True)])


class PairedRounds:
    """The rounds so far, by series. A pair with a disturbed side does not count."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._series: dict[SeriesName, _Series] = {}
        self._estimates: dict[SeriesName, _Estimate] = {}
        self._estimated_among = self._rounds = 0

    def add(self, turn: Round) -> None:
        self._rounds += 1
        bases = {item.series: item for item in turn.base}
        for head in turn.head:
            series = self._series.get(head.series) or _Series(self._config.policy(head), head.unit)
            if not (base := bases.get(head.series)):
                continue
            base, head = base.in_unit(series.unit), head.in_unit(series.unit)
            if base.unit == head.unit == series.unit:
                self._series[head.series] = series
                if not (base.disturbed or head.disturbed):
                    series.pairs.append((base.value, head.value))
                    series.numbers.append(self._rounds)
                    self._estimates.pop(head.series, None)

    @property
    def _count(self) -> int:
        """How many series could raise a false alarm. One that never varies cannot."""
        varying = (s for s in self._series.values() if s.is_judged and len(set(s.pairs)) > 1)
        return max(sum(1 for _ in varying), 1)

    def wanted(self) -> tuple[set[str], set[str]]:
        """The benchmarks that are undecided, and those of them likeliest to be slower."""
        count, undecided, unknown = self._count, set(), set()
        feared: dict[str, float] = {}
        if count != self._estimated_among:  # among more series, it takes more to be sure
            self._estimates, self._estimated_among = {}, count
        for key, series in self._series.items():
            if not (series.is_judged and series.pairs):
                continue
            if key not in self._estimates:
                self._estimates[key] = series.so_far(count)
            now, name, rounds = self._estimates[key], key[0], len(series.pairs)
            if now.is_settled:
                continue
            undecided.add(name)
            errors = (now.size - series.threshold) * math.sqrt(rounds) / (now.spread + 1e-12)
            if rounds < _ENOUGH:
                unknown.add(name)
            elif errors > feared.get(name, -_FEARED_ERRORS):
                feared[name] = errors
        most = max(_FEWEST_SUSPECTS, len(undecided) // _SUSPECT_ONE_IN)
        return undecided, unknown | set(nlargest(most, feared, key=feared.__getitem__))

    def findings(self, heads: Sequence[Measurement]) -> dict[SeriesName, Finding]:
        """One for each of `heads` that both sides gave in at least one round."""
        mains, count, found = main_series(heads), self._count, {}
        for head in heads:
            series = self._series.get(head.series)
            if series and not series.pairs:
                reason = "the machine was disturbed in every round"
                found[head.series] = finding(
                    head, series.policy, "inconclusive", reason, "disturbed"
                )
            elif series:
                base, value = map(median, zip(*series.pairs, strict=True))
                head = replace(head, value=value, unit=series.unit)
                result = unjudged(head, series.policy, base, is_main=head.series in mains)
                result = result or _judge(head, base, series, count)
                found[head.series] = replace(result, rounds=len(series.pairs))
        return _with_few_noisy_ones_open(found)


def _with_few_noisy_ones_open(found: dict[SeriesName, Finding]) -> dict[SeriesName, Finding]:
    """Leaves a very noisy benchmark merely not cleared, unless most are such.

    Every large suite has some, and would else get a warning on every pull request.
    """
    noisy = [key for key, item in found.items() if item.reason.startswith(_TOO_NOISY)]
    if 2 * len({name for name, _ in noisy}) > len({name for name, _ in found}):
        return found
    return found | {key: replace(found[key], verdict="unchanged") for key in noisy}


def judge_rounds(
    heads: Sequence[Measurement], rounds: Sequence[Round], config: Config
) -> dict[SeriesName, Finding]:
    tally = PairedRounds(config)
    for turn in rounds:
        tally.add(turn)
    return tally.findings(heads)


def _judge(head: Measurement, base: float, series: _Series, count: int) -> Finding:
    policy, rounds, threshold = series.policy, len(series.pairs), series.threshold
    if rounds < FEWEST_ROUNDS:
        reason = f"only {rounds} paired round{'s' * (rounds > 1)}; a verdict needs {FEWEST_ROUNDS}"
        return finding(head, policy, "inconclusive", reason, "paired", base)
    now = series.at_the_end(count)
    agree = sum(gap * now.size > 0 for gap in series.gaps())
    tally = f"{'worse' if now.size > 0 else 'better'} in {agree} of {rounds} paired rounds"

    is_striking = now.chance < _SUSPICIOUS / count or now.size > _LARGE
    verdict: Verdict = "unchanged"
    if now.is_sure and abs(now.size) > threshold:
        verdict, reason = "regressed" if now.size > 0 else "improved", tally
    elif now.size > threshold and now.low > 0 and is_striking:
        verdict, reason = "inconclusive", f"{tally}, but noise can still do that"
    elif min(now.high, now.size + 3 * now.spread / math.sqrt(rounds)) > max(_LARGE, threshold):
        verdict, reason = "inconclusive", f"{_TOO_NOISY} in {rounds} paired rounds"
    elif now.high <= threshold and now.size >= -threshold:
        reason = f"within the threshold of {policy.threshold * 100:g}% over {rounds} paired rounds"
    else:
        reason = f"within the noise of {rounds} paired rounds"
    result = finding(head, policy, verdict, reason, "paired", base, now.spread / math.sqrt(2))
    values = [value for pair in series.pairs for value in pair]
    if min(values) > 0:
        # Drift moves each side's own median, so the head is shown as the base times the change.
        gap = -now.size if policy.better == "higher" else now.size
        result = replace(result, head=base * math.exp(max(min(gap, FARTHEST), -FARTHEST)))
    return bounded(result, values, now.low, now.high)
