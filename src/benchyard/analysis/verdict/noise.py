"""One series' history as a level and a noise, and how far the head stands from both."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import median

from benchyard.analysis.stats import TAIL, mean, robust_sigma, t_quantile, winsorised

_UNSEEN_NOISE = 0.025  # counted as one more run of history, so it fades as history grows
_RECENT = 12
_CLIP_FROM = 30
_DRIFT_SIGMAS = 3.0
_DISAGREEMENT = 0.05
_ROUNDING_SIGMAS = 0.35  # the error that rounding makes, as a share of one step


@dataclass(frozen=True)
class Standing:
    """How far the head is beyond the baseline, on one side of it."""

    size: float
    """The mean excess of the head's runs."""
    z: float
    """The lesser run's excess, in standard deviations."""
    is_unusual: bool
    """Far outside the bulk of history, though outliers there may keep `z` low."""
    is_inherited: bool
    """Beyond the long-run level, but no further than the newest base runs are."""


class NoiseModel:
    """All numbers are on the `badness` scale, and relative to the last settled level.

    `past` maps the position of a baseline run to the series' value in it.
    """

    def __init__(
        self, past: Mapping[int, float], heads: Sequence[float], smallest: float, step: float = 0.0
    ) -> None:
        self.positions = list(past)
        points = list(past.values())
        spans = list(pairwise([*level_starts(points, smallest), len(points)]))
        if spans[-1][1] - spans[-1][0] < SHORTEST:
            spans.pop()
        self.since, self.settled = spans[-1]
        self._levels = len(spans)
        self._step = step
        self.past: list[float] = []
        for start, end in spans:
            level = median(points[start:end])
            self.past += [point - level for point in points[start:end]]
        self.past += [point - level for point in points[self.settled :]]
        self.heads = [head - level for head in heads]
        self.raw_past, self.raw_heads = self.past, self.heads
        self.is_exact = not any(self.past[: self.settled])
        self.raw_sigma = math.sqrt(self._variance(self._centred()[1]))
        self.carried: float | None = None
        """What the newest base run shows, when it is of other hardware and so not in `past`."""
        self._doubt = 0.0
        self._shift = 0.0
        self._runner_variance = 0.0

    def remove(self, shared: Mapping[int, float], shared_heads: Sequence[float]) -> None:
        """Takes out this series' own share of what the whole suite did in each run."""
        if self.is_exact:
            return
        shifts = [shared[position] for position in self.positions]
        xs, ys = shifts[: self.settled], self.past[: self.settled]
        x_mean, y_mean = mean(xs), mean(ys)
        sxx = sum((x - x_mean) ** 2 for x in xs)
        share, trust = 1.0, 0.0
        if sxx > 1e-12:
            sxy = sum((x - x_mean) * (y - y_mean) for x, y in zip(xs, ys, strict=True))
            unexplained = max(sum((y - y_mean) ** 2 for y in ys) - sxy * sxy / sxx, 0)
            # The fit is drawn towards a share of 1, which is held with a variance of 1/4.
            trust = 0.25 / (0.25 + unexplained / max(len(xs) - 2, 1) / sxx)
            share += trust * (sxy / sxx - 1)
        self.past = [y - share * x for x, y in zip(shifts, self.past, strict=True)]
        self.heads = [y - share * x for x, y in zip(shared_heads, self.heads, strict=False)]
        # The share is not known exactly, which matters when the head's shift is a large one.
        self._doubt = (0.25 * (1 - trust) + 0.01) * min(x * x for x in shared_heads)
        self._shift = share * min(shared_heads, key=abs)
        self._runner_variance = share * share * sxx / max(len(xs) - 1, 1)

    def _centred(self) -> tuple[float, list[float]]:
        settled = self.past[: self.settled]
        if len(settled) >= _CLIP_FROM:
            settled = winsorised(settled, 1)
        overall = mean(settled)
        return mean(settled[self.since :]), [value - overall for value in settled]

    def _variance(self, errors: list[float]) -> float:
        """The greater of the long-run and the recent one, since noise can grow."""
        overall = sum(e * e for e in errors) / max(len(errors) - self._levels, 1)
        return max(overall, mean([e * e for e in errors[-_RECENT:]]))

    def _least_variance(self) -> float:
        """What rounding, and moods that the history is too short to have shown, can add."""
        rounding = (_ROUNDING_SIGMAS * self._step) ** 2 + 1e-12
        return rounding if self.is_exact else rounding + _UNSEEN_NOISE**2 / self.settled

    def reach(self) -> float:
        """How far from the level one more run of the same code falls, 19 times in 20.

        The suite's shift and the spikes stay in. A change that slows everything looks just like
        a slow runner, so taking that out would clear it.
        """
        variance = self._variance(self.raw_past[: self.settled])
        variance = variance * (1 + 1 / (self.settled - self.since)) + self._least_variance()
        return t_quantile(TAIL, max(self.settled - self._levels, 1)) * math.sqrt(variance)

    def standings(self) -> tuple[Standing, Standing]:
        """On the worse side, and on the better side."""
        centre, errors = self._centred()
        power = sum(e * e for e in errors)
        # Neighbouring runs that resemble each other make two head runs less of a confirmation.
        likeness = max(sum(a * b for a, b in pairwise(errors)) / power, 0) if power else 0
        floor = self._least_variance() + self._doubt
        variance = self._variance(errors) * (1 + likeness) * (1 + 1 / (self.settled - self.since))
        sigma = math.sqrt(variance + floor)
        bulk = math.sqrt(robust_sigma(errors) ** 2 + floor)
        worse, better = (self._standing(sign, centre, sigma, bulk) for sign in (1, -1))
        return worse, better

    def _standing(self, sign: int, centre: float, sigma: float, bulk: float) -> Standing:
        past = [sign * (value - centre) for value in self.past]
        heads = [sign * (value - centre) for value in self.heads]
        if (contrary := -sign * self._shift) > 0:
            # The suite moved the other way. That may be the change's doing and not the runner's,
            # and then it says nothing of the runner: what stayed behind has not moved.
            heads = [head - contrary for head in heads]
            sigma = math.sqrt(sigma**2 + min(contrary**2, self._runner_variance))
        # What main did lately is not the head's doing, even before it counts as a level.
        lately = [(mean(past[-count:]), count) for count in (1, 2, 4)]
        if self.carried is not None:
            lately.append((sign * self.carried, 1))
        reference = max(
            (level for level, count in lately if level * math.sqrt(count) > _DRIFT_SIGMAS * sigma),
            default=0.0,
        )
        least = min(heads)
        excess = least - reference if least > past[-1] else min(least - reference, 0.0)
        # Two runs that disagree look like two spikes; a real change moves both alike.
        widened = math.sqrt(sigma**2 + _DISAGREEMENT * (max(heads) - least) ** 2)
        if reference:
            widened *= math.sqrt(2)  # it rests on as little as one run
        high = sorted(past[: self.settled])[-2 - self.settled // 20]
        return Standing(
            size=mean(heads) - reference,
            z=excess / widened,
            is_unusual=excess > 0 and least > high and excess > 5 * bulk,
            is_inherited=reference > 0 and least > reference / 2,
        )

    @property
    def fresh(self) -> list[float]:
        """The newest runs as measured, if they stand apart and are too few to be a level yet."""
        return self.raw_past[self.settled :]

    def tallest_spike(self) -> tuple[float, float]:
        """The worst single run of the past, and the standard deviation of the others."""
        *others, top = sorted(self.past[: self.settled])
        centre = mean(others)
        return top - centre, math.sqrt(mean([(value - centre) ** 2 for value in others]))


SHORTEST = 3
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
