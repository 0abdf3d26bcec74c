"""Reads one track for the dashboard: its timeline, and what a timeline leaves out."""

import math
from array import array
from collections.abc import Sequence
from typing import Any

from benchyard.analysis.changes.detecting import Change, find_changes
from benchyard.analysis.order import is_usable
from benchyard.flows.changes.timeline import read_timeline, setup_of
from benchyard.model.config import Config
from benchyard.model.measurement import Measurement, SeriesName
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
    track: MachineHistory, line: Sequence[str], tables: Tables, config: Config
) -> tuple[list[Series], list[Change]]:
    """The newest run's series come first, each benchmark's main one before its others."""
    blank = array("d", [math.nan]) * len(track.runs)
    usable = [number for number, run in enumerate(track.runs) if is_usable(run)]
    timeline = read_timeline(tables, track.runs, line, None)
    found: dict[SeriesName, Series] = {}
    for column in timeline.columns if timeline else ():
        values = column.values
        if len(usable) < len(blank):
            values = widened = blank[:]
            for number, value in zip(usable, column.values, strict=True):
                widened[number] = value
        found[column.latest.series] = Series(column.latest, values)
    changes = find_changes(timeline, config)[0] if timeline else []
    for change in changes:
        for shift in change.shifts:
            found[shift.item.series].shifts.append((change, shift))

    spreads = _SPREADS.format(numbered([run.key for run in track.runs]))
    for name, metric, unit, better, *cells in tables.narrow(track.runs).raw(spreads, batch=1):
        kind = Measurement(name, metric, unit, better, 0, ())
        series = found.setdefault(kind.series, Series(kind, blank))
        factor = conversion(unit, series.kind.unit) or math.nan
        lows, highs = (array("d", old or blank) for old in (series.low, series.high))
        for number, is_disturbed, value, low, high in zip(*cells, strict=True):
            if is_disturbed or track.runs[number].outcome == "disturbed":
                series.disturbed[number] = value * factor
            elif not math.isnan(series.values[number]):
                lows[number], highs[number] = low * factor, high * factor
                series.low, series.high = lows, highs
    return list(found.values()), changes


def described(track: MachineHistory, tables: Tables) -> dict[str, Any]:
    """Each run's commit, outcome, hardware and address."""
    headers = tables.headers(track.runs)
    setups = {name: n for n, name in enumerate(dict.fromkeys(map(setup_of, headers)))}
    return {
        "machine": track.machine,
        "setups": list(setups),
        "places": [track.places[run.commit] for run in track.runs],
        "outcomes": "".join(run.outcome[0] for run in track.runs),
        "setupOf": [setups[setup_of(run)] for run in headers],
        "urls": [run.url for run in headers],
    }
