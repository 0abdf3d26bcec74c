"""Decides when a single run is enough for red: when it beats every spike in the suite's history."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from benchyard.analysis.verdict import history_limits as limits
from benchyard.analysis.verdict.noise import NoiseModel, Standing


@dataclass(frozen=True)
class Records:
    """The tallest spikes in the history of a whole suite."""

    sharpness: float
    """That of the sharpest, in units of its series' own noise."""
    size: float
    """That of the largest."""
    outlier_size: float
    """That of the largest that was no ordinary noise. What hit one series can hit another."""


def records_of(models: Iterable[NoiseModel]) -> Records:
    spikes = [model.tallest_spike() for model in models]
    outliers = [s for s in spikes if _sharpness(s.size, s.sigma) > limits.OUTLIER_SHARPNESS]
    return Records(
        sharpness=max((_sharpness(spike.size, spike.sigma) for spike in spikes), default=0.0),
        size=max((spike.size for spike in spikes), default=0.0),
        outlier_size=max((spike.size for spike in outliers), default=0.0),
    )


def _sharpness(size: float, sigma: float) -> float:
    return size / math.hypot(sigma, limits.SPIKE_NOISE_FLOOR)


def is_enormous(model: NoiseModel, side: Standing) -> bool:
    """Whether a change is so large that it is certain, however short or noisy the history."""
    settled = model.past[: model.settled]
    whole_range = max(settled) - min(settled)
    lesser_run = side.size - (max(model.heads) - min(model.heads)) / 2
    least_size = max(limits.ENORMOUS_SIZE, limits.ENORMOUS_RANGES * whole_range)
    return side.z > limits.SUSPECT_Z and lesser_run > least_size


def why_one_run_is_red(model: NoiseModel, worse: Standing, records: Records) -> str | None:
    """The reason why this one run is enough for red; None if it is not."""
    is_blatant = worse.z > limits.BLATANT_Z * model.strictness
    is_largest = worse.size > limits.SIZE_MARGIN * records.size
    if model.is_exact and is_blatant:
        return "it does not vary from run to run, and now it has moved"
    if is_largest and is_enormous(model, worse):
        return "far beyond anything in its history"
    if model.is_exact or worse.z <= limits.CLEAR_Z * model.strictness:
        return None

    sharpness = _sharpness(worse.size, sigma=worse.size / worse.z)
    least_sharpness = max(limits.SHARPNESS_MARGIN * records.sharpness, limits.CLEAR_Z)
    least_size = min(limits.OUTLIER_SHARE * records.outlier_size, limits.GLARING_SIZE)
    if sharpness > least_sharpness * model.strictness and worse.size > least_size:
        return "further out than any spike in the suite's history"
    if is_largest and is_blatant and worse.size > limits.GLARING_SIZE:
        return "larger than any spike in the suite's history"
    return None
