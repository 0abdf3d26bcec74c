"""Reads one suite on one machine for the dashboard: its timeline, and what that leaves out."""

import math
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from benchyard.analysis.changes.detecting import Change, find_changes
from benchyard.analysis.changes.timeline import Timeline
from benchyard.analysis.order import is_usable
from benchyard.flows.caching import memo_of
from benchyard.flows.changes.timeline import read_timeline, setup_of
from benchyard.model.config import Config
from benchyard.model.measurement import KnownSeries, Measurement, SeriesName
from benchyard.model.units import conversion
from benchyard.render.dashboard.data import MachineHistory, Series
from benchyard.store.tables import Tables, numbered

_SPREADS = """
SELECT name, metric, unit, any_value(better), list(number),
  list(sorted[1 + len(sorted) // 4]), list(sorted[len(sorted) - len(sorted) // 4])
FROM (SELECT *, list_sort(samples) AS sorted FROM measurements WHERE len(samples) > 1)
JOIN {} USING (key) WHERE NOT disturbed AND outcome != 'disturbed' GROUP BY name, metric, unit
"""
_DISTURBED = """
SELECT name, metric, unit, any_value(better), list(number), list(value)
FROM measurements JOIN {} USING (key)
WHERE disturbed OR outcome = 'disturbed' AND len(samples) > 1 GROUP BY name, metric, unit
"""


def read_series(
    history: MachineHistory, line: Sequence[str], tables: Tables, config: Config
) -> tuple[list[Series], Timeline | None, list[Change]]:
    """Reads all series of a history, and finds their changes.

    The newest run's series come first, each benchmark's main one before its others.
    """
    found: dict[SeriesName, Series] = {}
    changes: list[Change] = []
    if timeline := read_timeline(tables, history.runs, line, None):
        timeline = replace(timeline, is_retired=history.is_retired)
        usable = [number for number, run in enumerate(history.runs) if is_usable(run)]
        for column in timeline.columns:
            values = _for_each_run(column.values, usable, history)
            found[column.latest.series] = Series(column.latest, values)
        with memo_of(tables.cache, history.suite, history.machine) as memo:
            changes, _ = find_changes(timeline, config, memo)
    for change in changes:
        for shift in change.shifts:
            found[shift.item.series].shifts.append((change, shift))
    _add_spreads(found, history, tables)
    return list(found.values()), timeline, changes


def _blank(history: MachineHistory) -> "array[float]":
    return array("d", [math.nan]) * len(history.runs)


def _for_each_run(
    values: Sequence[float], usable: Sequence[int], history: MachineHistory
) -> Sequence[float]:
    """Puts NaN among a timeline's values for the runs that it left out as not `usable`."""
    if len(usable) == len(history.runs):
        return values
    widened = _blank(history)
    for number, value in zip(usable, values, strict=True):
        widened[number] = value
    return widened


def _add_spreads(found: dict[SeriesName, Series], history: MachineHistory, tables: Tables) -> None:
    """Adds what a timeline lacks: the quartiles of each run's samples, and disturbed values."""
    blank = _blank(history)
    known = KnownSeries(series.kind for series in found.values())
    numbers = numbered([run.key for run in history.runs])
    tables.narrow(history.runs)

    def by_series(query: str) -> Iterator[tuple[Series, float, list[list[Any]]]]:
        """Each row's series, the factor to that series' unit, and the row's lists."""
        for name, metric, unit, better, *lists in tables.raw(query.format(numbers), batch=1):
            kind = Measurement(name, metric, unit, better, 0, ())
            series = found.setdefault(known.continued_by(kind.series, unit), Series(kind, blank))
            yield series, conversion(unit, series.kind.unit) or math.nan, lists

    for series, factor, lists in by_series(_DISTURBED):
        for number, value in zip(*lists, strict=True):
            series.disturbed[number] = value * factor
    for series, factor, lists in by_series(_SPREADS):
        values = series.values
        lows = array("d", series.low or blank)
        highs = array("d", series.high or blank)
        has_spread = False
        for number, low, high in zip(*lists, strict=True):
            if not math.isnan(values[number]):
                lows[number] = low * factor
                highs[number] = high * factor
                has_spread = True
        if has_spread:
            series.low = lows
            series.high = highs


def describe_runs(history: MachineHistory, tables: Tables) -> dict[str, Any]:
    """Each run's commit, outcome, hardware and address."""
    headers = tables.headers(history.runs)
    setups = {name: n for n, name in enumerate(dict.fromkeys(map(setup_of, headers)))}
    return {
        "machine": history.machine,
        "setups": list(setups),
        "places": [history.places[run.commit] for run in history.runs],
        "outcomes": "".join(run.outcome[0] for run in history.runs),
        "setupOf": [setups[setup_of(run)] for run in headers],
        "urls": [run.url for run in headers],
    }
