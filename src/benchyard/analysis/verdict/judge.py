"""Findings for a whole run, from whichever evidence there is."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from benchyard.analysis.verdict.against_history import SeriesEvidence, judge_history
from benchyard.analysis.verdict.findings import Finding, finding
from benchyard.analysis.verdict.paired import FEWEST_ROUNDS, judge_rounds
from benchyard.analysis.verdict.two_files import judge_pair
from benchyard.model.config import Config
from benchyard.model.measurement import Measurement, SeriesName, Values, main_series, pooled
from benchyard.model.run import Run
from benchyard.model.units import conversion

"""A run cut down to a value per series and unit, which is all that a baseline needs."""

_TREND = 12
_ROUNDS_OVER_A_SUSPECT = 6  # so many say more than the one run that made it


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
    is_new_hardware: bool = False,
) -> list[Finding]:
    """A finding for each series, from its history and from paired rounds where it has any.

    Without `base_is_measured`, the history ends at an ancestor of the base.
    """
    mains, units = main_series(head.measurements), _units(head)
    past, elsewhere = ([_in_units(run, units) for run in runs] for runs in (past, elsewhere))
    rerun = rerun and _in_units(rerun, units)
    cases = []
    for item in head.measurements:
        key = item.series, item.unit
        own = {position: run[key] for position, run in enumerate(past) if key in run}
        other = [run[key] for run in elsewhere if key in run and key in elsewhere[-1]]
        case = SeriesEvidence(
            item, config.policy(item), own, item.series in mains, (rerun or {}).get(key)
        )
        if other and not own:  # so far it has run only on other hardware
            cases.append(replace(case, past={len(past): other[-1]}, is_new_hardware=True))
        else:
            cases.append(replace(case, elsewhere=other, is_new_hardware=is_new_hardware))

    paired = judge_rounds(head.measurements, head.rounds, config)
    found = []
    for case, by_history in zip(cases, judge_history(cases), strict=True):
        result, by_rounds = by_history, paired.get(case.head.series)
        if head.doubt:
            result = _despite_doubt(by_history, by_rounds, base_is_measured)
        elif by_rounds:
            result = _weigh(by_history, by_rounds, base_is_measured)
            if head.same_program and by_history.verdict != "regressed":
                result = _without_suspicion(result, by_rounds)
        if case.head.disturbed or head.outcome == "disturbed":
            result = _distrusted(result)
        found.append(replace(result, trend=tuple(case.past.values())[-_TREND:]))

    newest = (*past, *elsewhere)[-1] if past else {}
    if head.rounds:
        bases = pooled(item for turn in head.rounds for item in turn.base)
        in_turns = _in_units({(item.series, item.unit): item.value for item in bases}, units)
        # What main removed since it was last measured is not the head's doing. Only rounds of
        # everything can tell, and those are run when the base has no stored run.
        is_whole = {case.head.name for case in cases} <= {
            m.name for r in head.rounds for m in r.head
        }
        newest = in_turns if is_whole and not base_is_measured else {**newest, **in_turns}
    return found + _missing(newest, head, config)


def _distrusted(result: Finding) -> Finding:
    """Neither red nor green: a disturbance can make a slowdown as easily as hide one."""
    if result.basis == "none":
        return result
    reason = "the machine was disturbed while it ran"
    return replace(result, verdict="inconclusive", reason=reason, basis="disturbed")


def _without_suspicion(result: Finding, by_rounds: Finding) -> Finding:
    """The finding when both sides ran one program, so that what looks slower is noise."""
    if result.verdict != "inconclusive" or by_rounds.basis != "paired":
        return result
    return replace(by_rounds, verdict="unchanged", reason="the change touches no file that it uses")


def _despite_doubt(
    by_history: Finding, by_rounds: Finding | None, base_is_measured: bool
) -> Finding:
    """The finding when the base could not be shown to have run its own code.

    Such rounds can still convict, since the sides did differ. They clear and overrule nothing.
    """
    if by_rounds and by_rounds.verdict == "regressed":
        return by_rounds
    if by_history.verdict == "regressed" or by_history.is_suspect:
        return by_history
    if by_history.cleared and base_is_measured:
        return by_history
    if (by_rounds or by_history).basis == "none":
        return by_rounds or by_history
    reason = "the base's own code could not be measured"
    return replace(by_history, verdict="inconclusive", reason=reason, basis="unproven")


def _weigh(by_history: Finding, by_rounds: Finding, base_is_measured: bool) -> Finding:
    """Rounds decide, unless they show less than the history does."""
    in_turns = replace(by_rounds, noise=by_history.noise or by_rounds.noise)
    if by_history.basis != "history" or by_rounds.verdict == "regressed":
        return in_turns
    if by_rounds.rounds < FEWEST_ROUNDS:
        return by_history
    looks_slower = by_rounds.is_suspect or by_rounds.slowdown > (by_rounds.threshold or 0.0)
    if by_history.cleared and base_is_measured and not (by_rounds.cleared or looks_slower):
        return by_history
    if by_history.verdict not in ("regressed", "inconclusive"):
        return in_turns

    hidden = by_rounds.could_hide
    is_refuted = by_rounds.cleared or (hidden is not None and hidden < by_history.slowdown)
    if by_history.is_suspect and by_rounds.rounds >= _ROUNDS_OVER_A_SUSPECT:
        is_refuted |= by_rounds.slowdown < by_history.slowdown / 2
    if not is_refuted:
        is_surer = by_history.verdict == "regressed" or not by_rounds.is_suspect
        return by_history if is_surer else in_turns
    if by_history.verdict == "regressed" and by_rounds.verdict == "unchanged" and base_is_measured:
        stored, again, head = by_history.base, by_rounds.base, by_history.head
        if stored and again and head and abs(again - head) < abs(again - stored):
            reason = (
                "far worse than the base's stored runs, yet the base ran just as badly here: "
                "a slow runner, or a command that does not use the code in its working folder"
            )
            return replace(by_history, verdict="inconclusive", reason=reason)
    return in_turns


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
