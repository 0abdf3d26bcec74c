"""Findings for a whole run, from whichever evidence there is."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from benchyard.analysis.findings import Finding, finding
from benchyard.analysis.history import Case, judge_history
from benchyard.analysis.paired import FEWEST_ROUNDS, judge_rounds
from benchyard.analysis.two_files import judge_pair
from benchyard.model.config import Config
from benchyard.model.measurement import Measurement, SeriesName, main_series, pooled
from benchyard.model.run import Run
from benchyard.model.units import conversion

Values = dict[tuple[SeriesName, str], float]
"""A run cut down to a value per series and unit, which is all that a baseline needs."""

_TREND = 12


def values_of(run: Run) -> Values:
    return {(m.series, m.unit): m.value for m in run.measurements if not m.disturbed}


def _units(run: Run) -> dict[SeriesName, str]:
    return {item.series: item.unit for item in run.measurements}


def _in_units(values: Values, units: dict[SeriesName, str]) -> Values:
    """990 KiB/s and then 1.1 MiB/s are one series."""
    converted = {}
    for (series, unit), value in values.items():
        wanted = units.get(series, unit)
        if wanted != unit and (factor := conversion(unit, wanted)):
            unit, value = wanted, value * factor
        converted[series, unit] = value
    return converted


def judge_run(
    head: Run,
    config: Config,
    past: Sequence[Values] = (),
    *,
    elsewhere: Sequence[Values] = (),
    rerun: Values | None = None,
    base_is_measured: bool = False,
) -> list[Finding]:
    """Paired rounds decide wherever there are any, and history decides the rest."""
    mains, units = main_series(head.measurements), _units(head)
    past, elsewhere = ([_in_units(run, units) for run in runs] for runs in (past, elsewhere))
    rerun = rerun and _in_units(rerun, units)
    cases = []
    for item in head.measurements:
        key = item.series, item.unit
        newer = elsewhere if elsewhere and key in elsewhere[-1] else ()
        cases.append(
            Case(
                item,
                config.policy(item),
                {position: run[key] for position, run in enumerate(past) if key in run},
                item.series in mains,
                (rerun or {}).get(key),
                [run[key] for run in newer if key in run],
            )
        )
    paired = judge_rounds(head.measurements, head.rounds, config)
    found = []
    for case, by_history in zip(cases, judge_history(cases), strict=True):
        result = by_history
        if by_rounds := paired.get(case.head.series):
            result = _weigh(by_history, by_rounds, base_is_measured)
        if case.head.disturbed or head.outcome == "disturbed":
            result = _distrusted(result)
        found.append(replace(result, trend=tuple(case.past.values())[-_TREND:]))

    newest = (*past, *elsewhere)[-1] if past else {}
    if head.rounds:
        bases = pooled(item for turn in head.rounds for item in turn.base)
        in_turns = _in_units({(item.series, item.unit): item.value for item in bases}, units)
        # Rounds of the suspects alone do not say what else the base has.
        is_whole = {case.head.name for case in cases} <= {
            m.name for r in head.rounds for m in r.head
        }
        newest = in_turns if is_whole else {**newest, **in_turns}
    return found + _missing(newest, head, config)


def _distrusted(result: Finding) -> Finding:
    """Neither red nor green: a disturbance can make a slowdown as easily as hide one."""
    if result.basis == "none":
        return result
    reason = "the machine was disturbed while it ran"
    return replace(result, verdict="inconclusive", reason=reason, basis="disturbed")


def _weigh(by_history: Finding, by_rounds: Finding, base_is_measured: bool) -> Finding:
    if by_rounds.rounds < FEWEST_ROUNDS and by_history.basis == "history":
        return by_history
    if by_history.verdict == "regressed" and by_rounds.verdict == "unchanged" and base_is_measured:
        stored, again, head = by_history.base, by_rounds.base, by_history.head
        if stored and again and head and abs(again - head) < abs(again - stored):
            # Typically an editable install or an absolute path, through which both ran the head.
            reason = (
                "far worse than the base's stored runs, yet the base's work tree ran just as "
                "badly; check that the command uses the code in its working folder"
            )
            return replace(by_history, verdict="inconclusive", reason=reason)
    return replace(by_rounds, noise=by_history.noise or by_rounds.noise)


def judge_files(base: Run, head: Run, config: Config) -> list[Finding]:
    units = _units(head)
    alike = (item.in_unit(units.get(item.series, item.unit)) for item in base.measurements)
    bases = {(item.series, item.unit): item for item in alike}
    mains = main_series(head.measurements)
    found = []
    for item in head.measurements:
        policy = config.policy(item)
        if before := bases.get((item.series, item.unit)):
            result = judge_pair(before, item, policy, is_main=item.series in mains)
            found.append(_distrusted(result) if before.disturbed or item.disturbed else result)
        else:
            found.append(finding(item, policy, "new", "the base has no such benchmark", "none"))
    return found + _missing(_in_units(values_of(base), units), head, config)


def _missing(base: Values, head: Run, config: Config) -> list[Finding]:
    present = {(item.series, item.unit) for item in head.measurements}
    failures = {problem.subject: problem.message for problem in head.problems}
    found = []
    for ((name, metric), unit), value in base.items():
        item = Measurement(name, metric, unit, None, value, ())
        if (item.series, unit) not in present and not config.policy(item).ignore:
            reason = "the base has it and this run does not"
            if failure := failures.get(name) or failures.get(name.partition("/")[0]):
                reason = f"it failed: {failure}"
            found.append(Finding(name, metric, unit, None, "missing", reason, "none", value))
    return found


def unused_rules(config: Config, measurements: Iterable[Measurement]) -> list[str]:
    items = list(measurements)
    return [rule.pattern for rule in config.rules if not any(map(rule.covers, items))]
