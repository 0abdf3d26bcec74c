"""Judges one or two runs of the head against the history of its base.

Each series gets a model of its noise, the shift that the whole suite shares is taken out of it, and
what is left is held against the limits in history_limits.py.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from benchyard.analysis.stats import TAIL, badness, mean, resolution, t_quantile
from benchyard.analysis.verdict import history_limits as limits
from benchyard.analysis.verdict.exact import judge_exact, judge_if_it_looks_exact
from benchyard.analysis.verdict.findings import (
    Finding,
    Ruling,
    Verdict,
    bounded,
    finding,
    unjudged,
    within_threshold,
)
from benchyard.analysis.verdict.newest_base import recent_gain, set_newest_elsewhere, undone_gain
from benchyard.analysis.verdict.noise import NoiseModel, Standings
from benchyard.analysis.verdict.one_run import Records, is_enormous, records_of, why_one_run_is_red
from benchyard.analysis.verdict.series import SeriesEvidence
from benchyard.analysis.verdict.suite_shift import judge_suite, remove_suite_shift, took_part


def judge_history(suite: Sequence[SeriesEvidence]) -> list[Finding]:
    """A finding for each series, in order. False alarms are limited over all of them together."""
    found: dict[int, Finding] = {}
    models: dict[int, NoiseModel] = {}
    for index, series in enumerate(suite):
        if result := _judge_without_a_model(series):
            found[index] = result
        else:
            models[index] = _model_of(series)

    mains = [model for index, model in models.items() if suite[index].is_main]
    shift = remove_suite_shift(mains, list(models.values()))
    of_the_suite = judge_suite(shift) if shift else None
    set_newest_elsewhere((suite[index], model) for index, model in models.items())

    standings = {index: model.standings() for index, model in models.items()}
    worse_in_two_jobs = [
        standings[index].worse.z / model.strictness
        for index, model in models.items()
        if model.has_two_jobs and standings[index].worse.size > suite[index].threshold
    ]
    z_limit = _z_limit(worse_in_two_jobs, series_count=len(models))
    records = records_of(models.values())

    for index, model in models.items():
        series = suite[index]
        ruling = _judge(series, model, standings[index], z_limit, records)
        if shift and of_the_suite:
            is_decided = model.is_exact or ruling.verdict in ("regressed", "improved")
            is_news = not is_decided and ruling.verdict != of_the_suite.verdict
            if is_news and took_part(model, shift, of_the_suite, series.threshold):
                ruling = of_the_suite
        found[index] = _with_interval(series, model, ruling)
    return [found[index] for index in range(len(suite))]


def _judge_without_a_model(series: SeriesEvidence) -> Finding | None:
    """The finding for a series that is new, not judged, young or exact; None for any other."""
    head, policy = series.head, series.policy
    past = list(series.past.values())
    if not past:
        return finding(head, policy, "new", "the base has no such benchmark", "none")
    base = median(past[-limits.FEWEST_RUNS :])
    if result := unjudged(head, policy, base, is_main=series.is_main):
        return result
    up_to_the_newest = [*past, *series.elsewhere[-1:]]
    if policy.exact:
        return judge_exact(head, policy, up_to_the_newest[-1], "history")
    if len(past) < limits.FEWEST_RUNS:
        return _judge_young(series, base)
    return judge_if_it_looks_exact(head, policy, up_to_the_newest, series.rerun)


def _judge_young(series: SeriesEvidence, base: float) -> Finding:
    """The finding for a series with too few runs: never red or cleared, but perhaps a suspect."""
    values = [*series.past.values(), series.head.value]
    scale = badness(values, series.policy.better)
    *past, head = (scale(value) - scale(base) for value in values)

    lacking = limits.FEWEST_RUNS - len(past)
    runs = "run" if lacking == 1 else "runs"
    reason = f"too little history: {lacking} more {runs} needed"
    result = finding(series.head, series.policy, "inconclusive", reason, "short-history", base)
    if head - past[-1] > max(limits.YOUNG_SUSPECT_SIZE, series.threshold):
        result = replace(result, reason=f"worse than the base, with {reason}", basis="history")

    freedom = max(len(past) - 1, 1)
    variance = sum(error * error for error in past) / freedom + limits.YOUNG_NOISE**2
    reach = t_quantile(TAIL, freedom) * math.sqrt(variance * (1 + 1 / len(past)))
    return bounded(result, values, head - reach, head + reach)


def _model_of(series: SeriesEvidence) -> NoiseModel:
    scale = badness(series.values, series.policy.better)
    past = list(series.past.values())
    return NoiseModel(
        past=dict(zip(series.past, map(scale, past), strict=True)),
        heads=[scale(value) for value in series.heads],
        least_shift=series.threshold * limits.LEAST_LEVEL_SHIFT,
        rounding_step=resolution(past),
    )


def _z_limit(scores: list[float], series_count: int) -> float:
    """The z beyond which one run is a suspect, and two runs are red.

    It grows with the number of series, to hold false alarms per pull request. Each of `scores` that
    passes eases it for the next, which a pull request that changed nothing cannot profit from.
    """
    first = limits.Z_OF_ONE_SERIES + limits.Z_PER_LOG_SERIES * math.log(max(series_count, 1))

    def limit_at(rank: int) -> float:
        return max(first - limits.Z_PER_LOG_RANK * math.log(rank), limits.SUSPECT_Z)

    passed = 0
    for score in sorted(scores, reverse=True):
        if score <= limit_at(passed + 1):
            break
        passed += 1
    return limit_at(max(passed, 1))


def _judge(
    series: SeriesEvidence,
    model: NoiseModel,
    standings: Standings,
    z_limit: float,
    records: Records,
) -> Ruling:
    """Rules on one series by itself. A change must show with the suite's shift and without."""
    worse, better = standings
    threshold = series.threshold
    as_measured = mean(model.raw_heads)

    if worse.size > threshold and as_measured > threshold:
        is_suspect = worse.z > z_limit or worse.is_unusual
        if model.has_two_jobs:
            if worse.z > z_limit * model.strictness or is_enormous(model, worse):
                return Ruling("regressed", "beyond the usual noise in two separate jobs")
            if is_suspect:
                return Ruling("inconclusive", "worse in two jobs, but noise can still do that")
        elif reason := why_one_run_is_red(model, worse, records):
            return Ruling("regressed", reason)
        elif is_suspect or is_enormous(model, worse):
            return Ruling("inconclusive", "beyond the usual noise, but in one run only")

    if undone_gain(series, model) is not None:
        reason = "worse than the newest base run, which gained by luck or by a change"
        return Ruling("inconclusive", reason)

    if better.size > threshold and as_measured < -threshold:
        needed = z_limit if model.has_two_jobs else max(z_limit, limits.CLEAR_Z)
        if better.z > needed * model.strictness or is_enormous(model, better):
            return Ruling("improved", "better, beyond the usual noise")

    if worse.is_inherited or better.is_inherited:
        reason = "the newest base run has already moved this way"
    elif abs(as_measured) <= threshold:
        reason = within_threshold(series.policy)
    elif abs(mean(model.heads)) <= threshold:
        reason = "it moved with the rest of the suite, as on a slower or faster runner"
    else:
        reason = "within the usual noise"
    return Ruling("unchanged", reason)


def _with_interval(series: SeriesEvidence, model: NoiseModel, ruling: Ruling) -> Finding:
    """The finding, with an interval that holds wherever the newest runs leave the base in doubt."""
    reach = model.reach()
    if series.is_new_hardware and not model.is_exact:
        reach = math.hypot(reach, limits.OTHER_HARDWARE_SIZE)

    # The base may stand at the level, or wherever one of main's newest runs stands apart from it.
    bases = [0.0, *model.fresh]
    for newest in (model.raw_past[-1], model.newest_elsewhere):
        if newest is not None and newest < -reach:
            bases.append(newest)
    if (gain := recent_gain(series, model)) is not None:
        bases.append(gain)

    base = _base_value(series, model, ruling.verdict)
    result = finding(
        series.head, series.policy, ruling.verdict, ruling.reason, "history", base, model.raw_sigma
    )
    head = model.raw_heads[0]
    return bounded(result, series.values, head - max(bases) - reach, head - min(bases) + reach)


def _base_value(series: SeriesEvidence, model: NoiseModel, verdict: Verdict) -> float:
    """The value that is shown for the base: its level, or its newest runs where they decided."""
    values = list(series.past.values())
    level = median(values[model.level_start : model.settled])
    if verdict == "inconclusive" and (gain := undone_gain(series, model)) is not None:
        if gain != model.newest_elsewhere:
            return values[-1]
        if min(values) > 0:
            return level * math.exp(-gain if series.policy.better == "higher" else gain)
    if not model.fresh:
        return level
    fresh_level = median(values[model.settled :])
    return min(level, fresh_level, key=lambda each: abs(each - series.head.value))
