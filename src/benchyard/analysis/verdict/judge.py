"""Judges a whole run, by weighing its history against its paired rounds.

The limits were chosen, and not fitted. benchmarks/default_workflow.py measures the whole rule.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat

from benchyard.analysis.verdict.against_history import judge_history
from benchyard.analysis.verdict.changed_units import all_in_units, in_units, with_changed_units
from benchyard.analysis.verdict.counts import measurement_of, with_counts
from benchyard.analysis.verdict.exact import held_to_limit
from benchyard.analysis.verdict.findings import Finding, finding
from benchyard.analysis.verdict.paired import FEWEST_ROUNDS, judge_rounds
from benchyard.analysis.verdict.series import SeriesEvidence
from benchyard.analysis.verdict.two_files import judge_pair
from benchyard.model.config import Config, Rule
from benchyard.model.measurement import (
    KnownSeries,
    Measurement,
    SeriesKey,
    Values,
    main_series,
    pooled,
)
from benchyard.model.run import Run

_TREND_RUNS = 12  # the newest runs of history that a finding carries, for a report to draw
_ROUNDS_TO_REFUTE = 6  # so many rounds say more than the one run that made a suspect
_REFUTING_SHARE = 1 / 2  # they refute it if they show less than this share of its slowdown


def values_of(run: Run) -> Values:
    """Cuts a run down to a value per series and unit, which is all that a baseline needs."""
    return {(m.series, m.unit): m.value for m in run.measurements if not m.disturbed}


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

    `past` and `elsewhere` are the values of a `Baseline`, and `rerun` the head's from another job.
    Without `base_is_measured`, the history ends at an ancestor of the base.
    """
    mains = main_series(head.measurements)
    units = KnownSeries(head.measurements)
    past = all_in_units(past, units)
    elsewhere = all_in_units(elsewhere, units)
    rerun = in_units(rerun or {}, units)

    keys = [(item.series, item.unit) for item in head.measurements]
    columns = zip(head.measurements, keys, _by_series(past, keys), strict=True)
    suite = []
    for item, key, own in columns:
        other: list[float] = []
        if elsewhere and key in elsewhere[-1]:
            other = [run[key] for run in elsewhere if key in run]
        is_only_elsewhere = bool(other) and not own  # so far it has run only on other hardware
        series = SeriesEvidence(
            item,
            config.policy(item),
            past={len(past): other[-1]} if is_only_elsewhere else own,
            is_main=item.series in mains,
            rerun=rerun.get(key),
            elsewhere=() if is_only_elsewhere else other,
            is_new_hardware=is_only_elsewhere or is_new_hardware,
        )
        suite.append(series)

    paired = judge_rounds(head.measurements, head.rounds, config)
    found = []
    for series, by_history in zip(suite, judge_history(suite), strict=True):
        by_rounds = paired.get(series.head.series)
        if series.policy.exact and by_rounds and not head.doubt:
            result = by_rounds  # both sides were built here, and with one toolchain
        else:
            result = _combined(head, by_history, by_rounds, base_is_measured)
        if series.head.disturbed or head.outcome == "disturbed":
            result = _distrusted(result)
        else:
            result = held_to_limit(result, series.head, series.policy)
        found.append(replace(result, trend=tuple(series.past.values())[-_TREND_RUNS:]))

    found = _with_causes(with_counts(found, head.counts, config), head)
    newest_stored = (elsewhere or past)[-1] if past else {}
    base = _values_of_the_base(head, newest_stored, base_is_measured)
    return with_changed_units(found, _missing(base, head, config))


def _by_series(runs: Sequence[Values], keys: Sequence[SeriesKey]) -> Iterator[dict[int, float]]:
    """For each key, its value in each run that has it, by the run's position."""
    rows = [map(run.get, keys) for run in runs]
    for column in zip(*rows, strict=True) if rows else repeat((), len(keys)):
        yield {position: value for position, value in enumerate(column) if value is not None}


def _with_causes(found: list[Finding], head: Run) -> list[Finding]:
    causes = {each.name: each.causes for each in head.explanations}
    return [
        replace(item, causes=causes[item.name])
        if item.name in causes and item.verdict == "regressed" and item.is_work
        else item
        for item in found
    ]


def _values_of_the_base(head: Run, newest_stored: Values, base_is_measured: bool) -> Values:
    """The series that the base has, by its newest stored run and by its side of the rounds."""
    if not head.rounds:
        return newest_stored
    bases = pooled(item for turn in head.rounds for item in turn.base)
    values = {(item.series, item.unit): item.value for item in bases}
    in_turns = in_units(values, KnownSeries(head.measurements))
    # What main removed since it was last measured is not the head's doing. Only rounds of
    # everything can tell, and those are run when the base has no stored run.
    names_in_turns = {item.name for turn in head.rounds for item in turn.head}
    all_took_turns = all(item.name in names_in_turns for item in head.measurements)
    if all_took_turns and not base_is_measured:
        return in_turns
    return newest_stored | in_turns


def _combined(
    head: Run, by_history: Finding, by_rounds: Finding | None, base_is_measured: bool
) -> Finding:
    """Makes one finding of a series' two."""
    if head.doubt:
        return _despite_doubt(by_history, by_rounds, base_is_measured)
    if not by_rounds:
        return by_history
    result = _weigh(by_history, by_rounds, base_is_measured)
    if head.same_program and by_history.verdict != "regressed":
        return _without_suspicion(result, by_rounds)
    return result


def _distrusted(result: Finding) -> Finding:
    """Makes a disturbed finding inconclusive. A disturbance can make a slowdown or hide one."""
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
    """Chooses between a series' two findings. Rounds decide, unless history shows more."""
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

    if not _is_refuted(by_history, by_rounds):
        is_history_surer = by_history.verdict == "regressed" or not by_rounds.is_suspect
        return by_history if is_history_surer else in_turns
    is_overruled = by_history.verdict == "regressed" and by_rounds.verdict == "unchanged"
    if is_overruled and base_is_measured and _base_ran_as_badly(by_history, by_rounds):
        reason = (
            "far worse than the base's stored runs, yet the base ran just as badly here: "
            "a slow runner, or a command that does not use the code in its working folder"
        )
        return replace(by_history, verdict="inconclusive", reason=reason)
    return in_turns


def _is_refuted(by_history: Finding, by_rounds: Finding) -> bool:
    """Whether the rounds rule out the slowdown that history saw."""
    if by_rounds.cleared:
        return True
    if by_rounds.could_hide is not None and by_rounds.could_hide < by_history.slowdown:
        return True
    return (
        by_history.is_suspect
        and by_rounds.rounds >= _ROUNDS_TO_REFUTE
        and by_rounds.slowdown < by_history.slowdown * _REFUTING_SHARE
    )


def _base_ran_as_badly(by_history: Finding, by_rounds: Finding) -> bool:
    """Whether the base's value in the rounds is nearer to the head's than to its stored one."""
    stored, again, head = by_history.base, by_rounds.base, by_history.head
    if not (stored and again and head):
        return False
    return abs(again - head) < abs(again - stored)


def judge_files(base: Run, head: Run, config: Config) -> list[Finding]:
    """A finding for each series, from one run of each side and no history."""
    units = KnownSeries(head.measurements)
    bases = {(item.series, item.unit): item for item in map(units.aligned, base.measurements)}
    mains = main_series(head.measurements)
    found = []
    for item in head.measurements:
        policy = config.policy(item)
        if before := bases.get((item.series, item.unit)):
            result = judge_pair(before, item, policy, is_main=item.series in mains)
            if before.disturbed or item.disturbed:
                result = _distrusted(result)
        else:
            result = finding(item, policy, "new", "the base has no such benchmark", "none")
        found.append(held_to_limit(result, item, policy))
    missing = _missing(in_units(values_of(base), units), head, config)
    return with_changed_units(found, missing)


def _missing(base: Values, head: Run, config: Config) -> list[Finding]:
    """A finding for each series that the base has and the head lacks."""
    present = {(item.series, item.unit) for item in head.measurements}
    failures = {problem.subject: problem.message for problem in head.problems}
    found = []
    for ((name, metric), unit), value in base.items():
        if ((name, metric), unit) in present:
            continue
        item = Measurement(name, metric, unit, better=None, value=value, samples=())
        if not config.policy(item).ignore:
            reason = "the base has it and this run does not"
            if failure := failures.get(name) or failures.get(name.partition("/")[0]):
                reason = f"it failed: {failure}"
            found.append(Finding(name, metric, unit, None, "missing", reason, "none", value))
    return found


def unused_rules(config: Config, measurements: Iterable[Measurement]) -> list[str]:
    """The rules in benchyard.toml that match no measurement: each one's pattern, and its metric."""
    if not config.rules:
        return []
    items = list(measurements)
    # Instructions are counted only against a base, and a rule for them is of use even so.
    items += [measurement_of(item.name) for item in items if item.unit == "s"]
    return [
        rule.pattern if rule.metric == "*" else f"{rule.pattern} (metric {rule.metric})"
        for rule in config.rules
        if not any(map(rule.covers, items))
    ]


def unused_limits(config: Config, measurements: Sequence[Measurement]) -> list[Rule]:
    """The rules whose limit holds no series, as they match none that has its unit."""
    found = []
    for rule in config.rules:
        units = {item.unit for item in measurements if rule.covers(item)}
        limit = rule.limit
        if limit and measurements and all(limit.in_unit(unit) is None for unit in units):
            found.append(rule)
    return found


def past_their_limits(head: Run, config: Config) -> list[Finding]:
    """The findings that are red with no base at all."""
    if not any(rule.limit for rule in config.rules):
        return []
    return [item for item in judge_run(head, config) if item.basis == "limit"]


def varying_exact(head: Run, config: Config) -> list[Measurement]:
    """The series that are declared exact, and yet gave several values in one run."""
    return [
        item
        for item in head.measurements
        if len(set(item.samples)) > 1 and config.policy(item).exact
    ]
