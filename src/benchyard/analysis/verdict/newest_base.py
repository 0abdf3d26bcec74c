"""Reads what main's newest run says, before it counts as a level or when it is of other hardware.

A head that gives up what main has just gained looks ordinary beside the older runs.
"""

import math
from collections.abc import Iterable
from statistics import median

from benchyard.analysis.stats import badness
from benchyard.analysis.verdict import history_limits as limits
from benchyard.analysis.verdict.noise import NoiseModel
from benchyard.analysis.verdict.series import SeriesEvidence
from benchyard.analysis.verdict.suite_shift import shared_move


def set_newest_elsewhere(suite: Iterable[tuple[SeriesEvidence, NoiseModel]]) -> None:
    """Tells each model how far main moved in a newest run that was on other hardware.

    Where that hardware has no earlier run, the run is compared with the baseline. What all series
    share is then the hardware's doing, and is taken out.
    """
    across_hardware = []
    for series, model in suite:
        if not series.elsewhere:
            continue
        *earlier, newest = series.elsewhere
        before = median(earlier or list(series.past.values())[model.level_start : model.settled])
        scale = badness([before, newest], series.policy.better)
        move = scale(newest) - scale(before)
        if earlier or model.is_exact:
            model.newest_elsewhere = move
        else:
            across_hardware.append((model, move))
    by_hardware = shared_move([(move, 1.0) for _, move in across_hardware])
    for model, move in across_hardware:
        model.newest_elsewhere = move - by_hardware


def recent_gain(series: SeriesEvidence, model: NoiseModel) -> float | None:
    """Where main's newest run stands, if it is better than the level by more than noise."""
    deepest_dip = min(model.raw_past[: model.settled])
    if model.fresh and model.fresh[-1] < min(limits.GAIN_OVER_DIP * deepest_dip, -series.threshold):
        return model.fresh[-1]
    if model.newest_elsewhere is None:
        return None
    # A pooled history is as wide as its hardware differs, so the other hardware's own runs count.
    noise = model.raw_sigma
    earlier = series.elsewhere[:-1]
    if len(earlier) > 1:
        points = list(map(badness(earlier, series.policy.better), earlier))
        noise = min(noise, max(points) - min(points))
    is_gain = -model.newest_elsewhere > max(series.threshold, limits.CLEAR_Z * noise)
    return model.newest_elsewhere if is_gain else None


def undone_gain(series: SeriesEvidence, model: NoiseModel) -> float | None:
    """Where main's newest run stands, if the head gives up some of what that run gained."""
    gain = recent_gain(series, model)
    if gain is None:
        return None
    noise_of_two_runs = limits.SUSPECT_Z * math.sqrt(2) * model.raw_sigma
    allowed = max(series.threshold, min(noise_of_two_runs, -gain * limits.UNDONE_SHARE))
    given_up = min(model.raw_heads) - gain
    return gain if given_up > allowed else None
