"""Judges one or two runs of the head against the history of its base."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from benchyard.analysis.stats import TAIL, badness, mean, resolution, t_quantile, weighted_median
from benchyard.analysis.verdict.exact import judge_count
from benchyard.analysis.verdict.findings import Finding, Verdict, bounded, finding, unjudged
from benchyard.analysis.verdict.noise import NoiseModel, Standing
from benchyard.model.config import Policy
from benchyard.model.measurement import Measurement

FEWEST_RUNS = 5

_SUSPECT_Z = 2.5
_OUTLIER_Z = 4.0
_CLEAR_Z = 5.0
_BLATANT_Z = 8.0
_BLATANT = math.log(1.2)
_GLARING = math.log(1.8)  # more than hosted runners differ from each other
_ENORMOUS = math.log(4)
_LARGE_SUITE = 8
_OTHER_HARDWARE = math.log(1.3)  # how far a CPU model that the history lacks may be from it
_YOUNG_NOISE = 0.025  # the least that is assumed of a series with too few runs to show its own

# A single run is red when it beats the suite's tallest spike by these factors. Chance alone sets
# a record once in 41 pull requests; the margins keep that true of noise that changes its habits.
# They were fitted with benchmarks/verdicts.py.
_RECORD_MARGIN = 1.25
_SIZE_RECORD_MARGIN = 1.5
_OUTLIER_SHARE = 0.6
_SPIKE_FLOOR = 0.015  # added to a series' noise, so that a tiny step of a quiet one is no record


@dataclass(frozen=True)
class SeriesEvidence:
    """`past` maps the position of a baseline run, oldest first, to the series' value in it."""

    head: Measurement
    policy: Policy
    past: Mapping[int, float]
    is_main: bool = True
    rerun: float | None = None
    """The head's value in another job."""
    elsewhere: Sequence[float] = field(default=())
    """The newest base run, last, after earlier ones of its hardware, if that is not the head's."""
    is_new_hardware: bool = False
    """The history is of other hardware than the head's."""


@dataclass(frozen=True)
class _Records:
    """The tallest spikes in the history of a whole suite."""

    spikiness: float
    """In units of the series' own noise."""
    size: float
    outlier: float
    """The size of the tallest that was no ordinary noise. What hit one series can hit another."""


def judge_history(cases: Sequence[SeriesEvidence]) -> list[Finding]:
    """A finding per case, in order. False alarms are limited over all of them together."""
    found = {index: result for index, case in enumerate(cases) if (result := _without_track(case))}
    tracks = {index: _track(case) for index, case in enumerate(cases) if index not in found}
    suite = _remove_shared(
        [t for i, t in tracks.items() if cases[i].is_main], list(tracks.values())
    )
    _carry_over(cases, tracks)
    suite_verdict = _judge_suite(suite) if suite else None

    sides = {index: track.standings() for index, track in tracks.items()}
    limit = _limit(
        [
            worse.z / _short_history(tracks[index])
            for index, (worse, _) in sides.items()
            if len(tracks[index].heads) > 1 and worse.size > _threshold(cases[index])
        ],
        len(tracks),
    )
    spikes = [track.tallest_spike() for track in tracks.values()]
    record = _Records(
        max((_spikiness(*spike) for spike in spikes), default=0.0),
        max((size for size, _ in spikes), default=0.0),
        max((size for size, sigma in spikes if _spikiness(size, sigma) > _OUTLIER_Z), default=0.0),
    )
    for index, track in tracks.items():
        case = cases[index]
        verdict, reason = _judge(case, track, *sides[index], limit, record)
        is_open = verdict not in ("regressed", "improved") and not track.is_exact
        if is_open and suite and suite_verdict and verdict != suite_verdict[0]:
            sign = -1 if suite_verdict[0] == "improved" else 1
            moved, shared = (min(sign * x for x in each.raw_heads) for each in (track, suite))
            moved -= max(0.0, sign * median(track.fresh or [0.0]))  # what main has done lately
            if shared > _threshold(case) and moved > max(_threshold(case), 2 * track.raw_sigma):
                verdict, reason = suite_verdict
        found[index] = _with_interval(case, track, verdict, reason)
    return [found[index] for index in range(len(cases))]


def _threshold(case: SeriesEvidence) -> float:
    return math.log1p(case.policy.threshold)


def _without_track(case: SeriesEvidence) -> Finding | None:
    if not case.past:
        return finding(case.head, case.policy, "new", "the base has no such benchmark", "none")
    base = median(list(case.past.values())[-FEWEST_RUNS:])
    if result := unjudged(case.head, case.policy, base, is_main=case.is_main):
        return result
    if len(case.past) < FEWEST_RUNS:
        return _judge_young(case, base)
    past = [*case.past.values(), *case.elsewhere[-1:]]
    return judge_count(case.head, case.policy, past, case.rerun)


def _judge_young(case: SeriesEvidence, base: float) -> Finding:
    """The finding for a series with too few runs: never red or cleared, but perhaps a suspect."""
    values, lacking = [*case.past.values(), case.head.value], FEWEST_RUNS - len(case.past)
    scale = badness(values, case.policy.better)
    *past, head = (scale(value) - scale(base) for value in values)
    reason = f"too little history: {lacking} more run{'s' * (lacking > 1)} needed"
    result = finding(case.head, case.policy, "inconclusive", reason, "short-history", base)
    if head - past[-1] > max(_BLATANT, _threshold(case)):
        result = replace(result, reason=f"worse than the base, with {reason}", basis="history")
    freedom = max(len(past) - 1, 1)
    variance = sum(error * error for error in past) / freedom + _YOUNG_NOISE**2
    reach = t_quantile(TAIL, freedom) * math.sqrt(variance * (1 + 1 / len(past)))
    return bounded(result, values, head - reach, head + reach)


def _values(case: SeriesEvidence) -> list[float]:
    """All that sets the series' scale."""
    rerun = () if case.rerun is None else (case.rerun,)
    return [*case.past.values(), case.head.value, *rerun]


def _track(case: SeriesEvidence) -> NoiseModel:
    values, count = _values(case), len(case.past)
    points = list(map(badness(values, case.policy.better), values))
    past = dict(zip(case.past, points, strict=False))
    return NoiseModel(past, points[count:], _threshold(case) / 3, resolution(values[:count]))


def _remove_shared(mains: list[NoiseModel], tracks: list[NoiseModel]) -> NoiseModel | None:
    """Takes what a slow or fast runner did to all benchmarks out of each, and returns it."""
    noisy = [track for track in mains if not track.is_exact]
    if len(noisy) < 2:
        return None
    quiet = sorted(track.raw_sigma for track in noisy)[len(noisy) // 4]
    columns: dict[int, list[tuple[float, float]]] = {p: [] for t in tracks for p in t.positions}
    heads: tuple[list[tuple[float, float]], ...] = ([], [])
    for track in noisy:
        weight = 1 / max(track.raw_sigma, quiet, 1e-9)
        for position, value in zip(track.positions, track.past, strict=True):
            columns[position].append((value, weight))
        for column, value in zip(heads, track.heads, strict=False):
            column.append((value, weight))

    shared = {position: _shared(columns[position]) for position in sorted(columns)}
    shared_heads = [_shared(column) for column in heads]
    for track in tracks:
        track.remove(shared, shared_heads[: len(track.heads)])
    return NoiseModel(shared, shared_heads[: 2 if heads[1] else 1], 0.01)


def _shared(column: list[tuple[float, float]]) -> float:
    """In a small suite the median may be the one that regressed, so all must have moved."""
    if len(column) >= _LARGE_SUITE:
        return weighted_median(column)
    values = [value for value, _ in column]
    return max(min(values), 0.0) + min(max(values), 0.0) if len(values) > 1 else 0.0


def _carry_over(cases: Sequence[SeriesEvidence], tracks: Mapping[int, NoiseModel]) -> None:
    """Shows each track what main did in a newest run that was on other hardware."""
    offsets: dict[int, float] = {}
    for index, track in tracks.items():
        case = cases[index]
        if case.elsewhere:
            *earlier, newest = case.elsewhere
            before = median(earlier or list(case.past.values())[track.since : track.settled])
            scale = badness([before, newest], case.policy.better)
            track.carried = scale(newest) - scale(before)
            if not earlier and not track.is_exact:
                offsets[index] = track.carried
    hardware = _shared([(offset, 1.0) for offset in offsets.values()])
    for index, offset in offsets.items():
        tracks[index].carried = offset - hardware


def _short_history(track: NoiseModel) -> float:
    """How much stricter a limit must be, since a few runs seldom show a series' rare moods."""
    return 1 + 9 * max(1 / track.settled - 1 / 38, 0)


def _limit(scores: list[float], count: int) -> float:
    """The z that two runs must both pass.

    It grows with the number of series, to hold false alarms per pull request. Each series that
    passes eases it for the next, which a pull request that changed nothing cannot profit from.
    """

    def limit(rank: int) -> float:
        return max(1.45 + 0.36 * math.log(max(count, 1)) - 0.5 * math.log(rank), _SUSPECT_Z)

    passed = 0
    for score in sorted(scores, reverse=True):
        if score <= limit(passed + 1):
            break
        passed += 1
    return limit(max(passed, 1))


def _spikiness(size: float, sigma: float) -> float:
    return size / math.hypot(sigma, _SPIKE_FLOOR)


def _is_enormous(track: NoiseModel, side: Standing) -> bool:
    """Certain however short or noisy the history: several times off, and twice its whole range."""
    settled = track.past[: track.settled]
    least = side.size - (max(track.heads) - min(track.heads)) / 2
    return side.z > _SUSPECT_Z and least > max(_ENORMOUS, 2 * (max(settled) - min(settled)))


def _one_run_convicts(track: NoiseModel, worse: Standing, record: _Records) -> str | None:
    """Why this one run is enough for red, if it is."""
    strictness = _short_history(track)
    if track.is_exact and worse.z > _BLATANT_Z * strictness:
        return "it does not vary from run to run, and now it has moved"
    is_largest = worse.size > _SIZE_RECORD_MARGIN * record.size
    if is_largest and _is_enormous(track, worse):
        return "far beyond anything in its history"
    if worse.z <= _CLEAR_Z * strictness or track.is_exact:
        return None
    spikiness = _spikiness(worse.size, worse.size / worse.z)
    is_record = spikiness > max(_RECORD_MARGIN * record.spikiness, _CLEAR_Z) * strictness
    if is_record and worse.size > min(_OUTLIER_SHARE * record.outlier, _GLARING):
        return "further out than any spike in the suite's history"
    if is_largest and worse.size > _GLARING and worse.z > _BLATANT_Z * strictness:
        return "larger than any spike in the suite's history"
    return None


def _recent_gain(case: SeriesEvidence, track: NoiseModel) -> float | None:
    """Where main's newest run stands, if it is better than the level by more than noise."""
    deepest = min(track.raw_past[: track.settled])
    if track.fresh and track.fresh[-1] < min(2 * deepest, -_threshold(case)):
        return track.fresh[-1]
    if track.carried is None:
        return None
    # A pooled history is as wide as its hardware differs, so the other hardware's own runs count.
    noise, earlier = track.raw_sigma, case.elsewhere[:-1]
    if len(earlier) > 1:
        points = list(map(badness(earlier, case.policy.better), earlier))
        noise = min(noise, max(points) - min(points))
    is_gain = -track.carried > max(_threshold(case), _CLEAR_Z * noise)
    return track.carried if is_gain else None


def _undone_gain(case: SeriesEvidence, track: NoiseModel) -> float | None:
    """Where main's newest run stands, if the head gives up some of what that run gained."""
    gain = _recent_gain(case, track)
    if gain is None:
        return None
    noise = min(_SUSPECT_Z * math.sqrt(2) * track.raw_sigma, -gain / 2)
    return gain if min(track.raw_heads) - gain > max(_threshold(case), noise) else None


def _judge(
    case: SeriesEvidence,
    track: NoiseModel,
    worse: Standing,
    better: Standing,
    limit: float,
    record: _Records,
) -> tuple[Verdict, str]:
    threshold, strictness = _threshold(case), _short_history(track)
    is_twice = len(track.heads) > 1
    raw = mean(track.raw_heads)
    if worse.size > threshold and raw > threshold:
        if is_twice and (worse.z > limit * strictness or _is_enormous(track, worse)):
            return "regressed", "beyond the usual noise in two separate jobs"
        if not is_twice and (reason := _one_run_convicts(track, worse, record)):
            return "regressed", reason
        if worse.z > limit or worse.is_unusual or _is_enormous(track, worse):
            if is_twice:
                return "inconclusive", "worse in two jobs, but noise can still do that"
            return "inconclusive", "beyond the usual noise, but in one run only"
    if _undone_gain(case, track) is not None:
        return "inconclusive", "worse than the newest base run, which gained by luck or by a change"
    is_clear = better.z > (limit if is_twice else max(limit, _CLEAR_Z)) * strictness
    if better.size > threshold and raw < -threshold and (is_clear or _is_enormous(track, better)):
        return "improved", "better, beyond the usual noise"
    if worse.is_inherited or better.is_inherited:
        return "unchanged", "the newest base run has already moved this way"
    if abs(raw) <= threshold:
        return "unchanged", f"within the threshold of {case.policy.threshold * 100:g}%"
    if abs(mean(track.heads)) <= threshold:
        return "unchanged", "it moved with the rest of the suite, as on a slower or faster runner"
    return "unchanged", "within the usual noise"


def _judge_suite(suite: NoiseModel) -> tuple[Verdict, str] | None:
    """What the shift that all benchmarks share means for those that took part in it."""
    worse, better = suite.standings()
    is_twice = len(suite.heads) > 1

    def is_certain(side: Standing) -> bool:
        return side.z > _CLEAR_Z * _short_history(suite) and (is_twice or side.size > _GLARING)

    if is_certain(worse) and (is_twice or worse.size > _SIZE_RECORD_MARGIN * max(suite.past)):
        where = "in two separate jobs" if is_twice else "by more than a slow runner explains"
        return "regressed", f"the whole suite is worse, {where}"
    if is_certain(better):
        return "improved", "the whole suite is better"
    if worse.z > _SUSPECT_Z or worse.is_unusual:
        return "inconclusive", "the whole suite is worse: a slow runner, or a change to all of it"
    return None


def _with_interval(
    case: SeriesEvidence, track: NoiseModel, verdict: Verdict, reason: str
) -> Finding:
    """The finding, with an interval that holds wherever the newest runs leave the base in doubt."""
    head, reach = track.raw_heads[0], track.reach()
    if case.is_new_hardware and not track.is_exact:
        reach = math.hypot(reach, _OTHER_HARDWARE)
    newest = (track.raw_past[-1], track.carried or 0.0)
    levels = [0.0, *track.fresh, *(level for level in newest if level < -reach)]
    if (gain := _recent_gain(case, track)) is not None:
        levels.append(gain)
    base = _base_value(case, track, verdict)
    result = finding(case.head, case.policy, verdict, reason, "history", base, track.raw_sigma)
    return bounded(result, _values(case), head - max(levels) - reach, head - min(levels) + reach)


def _base_value(case: SeriesEvidence, track: NoiseModel, verdict: Verdict) -> float:
    """The settled level, or the newest runs where the verdict rests on those."""
    values = list(case.past.values())
    level = median(values[track.since : track.settled])
    gain = _undone_gain(case, track)
    if verdict == "inconclusive" and gain is not None:
        if gain != track.carried:
            return values[-1]
        if min(values) > 0:
            return level * math.exp(-gain if case.policy.better == "higher" else gain)
    levels = [level, median(values[track.settled :])] if track.fresh else [level]
    return min(levels, key=lambda level: abs(level - case.head.value))
