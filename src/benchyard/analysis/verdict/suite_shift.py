"""Finds the shift that all benchmarks of a run share, as on a slow runner, and judges it.

It is taken out of each series, so that a slow runner blames none. It is also judged by itself, so
that a change that slows everything is not hidden.
"""

from array import array
from collections.abc import Sequence
from statistics import median

from benchyard.analysis.stats import weighted_median
from benchyard.analysis.verdict import history_limits as limits
from benchyard.analysis.verdict.findings import Ruling
from benchyard.analysis.verdict.noise import NoiseModel, Standing

_TINY_SIGMA = 1e-9  # keeps a weight finite

Moves = list[tuple[float, float]]
"""For each series in one run: how far it moved, and its weight."""


def remove_suite_shift(
    mains: Sequence[NoiseModel], models: Sequence[NoiseModel]
) -> NoiseModel | None:
    """Measures each run's shift on `mains`, takes it out of all `models`, and returns its model.

    Returns None if fewer than two series vary, since they share nothing.
    """
    noisy = [model for model in mains if not model.is_exact]
    if len(noisy) < 2:
        return None
    sigmas = sorted(model.raw_sigma for model in noisy)
    quiet_sigma = sigmas[int(len(sigmas) * limits.QUIETEST_SHARE)]

    weights = [1 / max(model.raw_sigma, quiet_sigma, _TINY_SIGMA) for model in noisy]
    in_past = _shifts_by_run(noisy, weights, models)
    first_job: Moves = []
    second_job: Moves = []
    for model, weight in zip(noisy, weights, strict=True):
        first_job.append((model.heads[0], weight))
        if model.has_two_jobs:
            second_job.append((model.heads[1], weight))

    in_heads = [shared_move(first_job), shared_move(second_job)]
    for model in models:
        model.remove_shift(in_past, in_heads[: len(model.heads)])
    if not second_job:
        in_heads.pop()
    return NoiseModel(in_past, in_heads, limits.LEAST_SUITE_LEVEL_SHIFT)


def _shifts_by_run(
    noisy: Sequence[NoiseModel], weights: Sequence[float], models: Sequence[NoiseModel]
) -> dict[int, float]:
    """How far the `noisy` series moved together, in each run that one of `models` is in."""
    positions = sorted(set().union(*(model.positions for model in models)))
    # Arrays, as a pair for each value of a large suite would take many times the memory.
    sizes = {position: array("d") for position in positions}
    own_weights = {position: array("d") for position in positions}
    for model, weight in zip(noisy, weights, strict=True):
        for position, value in zip(model.positions, model.past, strict=True):
            sizes[position].append(value)
            own_weights[position].append(weight)
    return {
        position: shared_move(list(zip(sizes[position], own_weights[position], strict=True)))
        for position in positions
    }


def shared_move(moves: Moves) -> float:
    """How far these series moved together.

    In a small suite the median may be the one that regressed, so all must have moved.
    """
    if len(moves) >= limits.LARGE_SUITE:
        return weighted_median(moves)
    if len(moves) < 2:
        return 0.0
    sizes = [size for size, _ in moves]
    if min(sizes) > 0:
        return min(sizes)
    if max(sizes) < 0:
        return max(sizes)
    return 0.0


def judge_suite(shift: NoiseModel) -> Ruling | None:
    """The ruling for the series that took part in the shift; None if it is ordinary."""
    worse, better = shift.standings()
    if _is_certain(shift, worse):
        if shift.has_two_jobs:
            return Ruling("regressed", "the whole suite is worse, in two separate jobs")
        if worse.size > limits.SIZE_MARGIN * max(shift.past):
            reason = "the whole suite is worse, by more than a slow runner explains"
            return Ruling("regressed", reason)
    if _is_certain(shift, better):
        return Ruling("improved", "the whole suite is better")
    if worse.z > limits.SUSPECT_Z or worse.is_unusual:
        reason = "the whole suite is worse: a slow runner, or a change to all of it"
        return Ruling("inconclusive", reason)
    return None


def _is_certain(shift: NoiseModel, side: Standing) -> bool:
    is_beyond_a_runner = shift.has_two_jobs or side.size > limits.GLARING_SIZE
    return is_beyond_a_runner and side.z > limits.CLEAR_Z * shift.strictness


def took_part(model: NoiseModel, shift: NoiseModel, ruling: Ruling, threshold: float) -> bool:
    """Whether a series moved as the suite's ruling says, and both by more than its threshold."""
    sign = -1 if ruling.verdict == "improved" else 1
    shared = min(sign * head for head in shift.raw_heads)
    moved = min(sign * head for head in model.raw_heads)
    if model.fresh:  # what main has done lately is not the head's doing
        moved -= max(0.0, sign * median(model.fresh))
    return shared > threshold and moved > max(threshold, limits.TAKES_PART_Z * model.raw_sigma)
