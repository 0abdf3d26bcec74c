"""Reads one suite on one machine for the dashboard: its timeline, and what that leaves out."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from benchyard.analysis.changes.detecting import Change, find_changes
from benchyard.analysis.changes.timeline import Timeline
from benchyard.analysis.order import is_usable
from benchyard.flows.changes.timeline import read_timeline, setup_of
from benchyard.model.config import Config
from benchyard.model.measurement import KnownSeries, Measurement, SeriesName
from benchyard.model.units import conversion
from benchyard.render.dashboard.data import MachineHistory, Series
from benchyard.store.tables import Tables, numbered

_SPREADS = """
SELECT name, metric, unit, any_value(better), list(number), list(disturbed), list(value),
  list(sorted[1 + len(sorted) // 4]), list(sorted[len(sorted) - len(sorted) // 4])
FROM (SELECT *, list_sort(samples) AS sorted FROM measurements WHERE disturbed OR len(samples) > 1)
JOIN {} USING (key) GROUP BY name, metric, unit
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
        changes, _ = find_changes(timeline, config)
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
    query = _SPREADS.format(numbered([run.key for run in history.runs]))
    for name, metric, unit, better, *cells in tables.narrow(history.runs).raw(query, batch=1):
        kind = Measurement(name, metric, unit, better, 0, ())
        series = found.setdefault(known.continued_by(kind.series, unit), Series(kind, blank))
        factor = conversion(unit, series.kind.unit) or math.nan
        lows = array("d", series.low or blank)
        highs = array("d", series.high or blank)
        for number, is_disturbed, value, low, high in zip(*cells, strict=True):
            if is_disturbed or history.runs[number].outcome == "disturbed":
                series.disturbed[number] = value * factor
            elif not math.isnan(series.values[number]):
                lows[number] = low * factor
                highs[number] = high * factor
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
