"""What the pages say of changes: the first page's rows, and the marks on a chart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import ascii_lowercase
from typing import Any

from benchyard.analysis.changes.detecting import Change
from benchyard.analysis.changes.shifts import Shift
from benchyard.render import changes as render
from benchyard.render.dashboard.data import MachineHistory, Series, newest_known, rounded
from benchyard.render.dashboard.links import page_of

_TREND_RUNS = 40
MOST_NAMED = 5
"""Benchmarks of one change. A file of their own has the whole list."""


def _sizes(change: Change, shift: Shift) -> dict[str, Any]:
    """What a series did in a change, and what has become of that."""
    return {
        "kind": change.state_of(shift),
        "before": rounded(shift.before),
        "after": rounded(shift.after),
        "change": rounded(shift.change),
        "now": rounded(shift.today.now),
        "standing": rounded(shift.standing),
    }


def _where(change: Change) -> dict[str, Any]:
    commits = change.timeline.commits
    return {
        "good": commits[change.good],
        "bad": commits[change.bad],
        "culprit": change.culprit,
        "commits": change.bad - change.good if change.timeline.is_whole else None,
        "setups": change.setups,
        "gradual": change.is_gradual,
    }


def marks(series: Series) -> list[dict[str, Any]]:
    """The changes of one series, for its page. A drift has the range of this series alone."""
    found = []
    for change, shift in series.shifts:
        own = change
        if shift.drift:
            own = replace(change, good=shift.drift.good, bad=shift.drift.bad)
        found.append({**_where(own), **_sizes(change, shift)})
    return found


def overview(history: MachineHistory, series: Series, last_whole: int) -> dict[str, Any]:
    """A benchmark's row on the first page."""
    recent = newest_known(series.values, _TREND_RUNS) or [0.0]
    last_kind = last_change = None
    if series.shifts:
        change, shift = series.shifts[-1]
        last_kind = change.state_of(shift)
        last_change = rounded(shift.standing if last_kind == "regressed" else shift.change)
    return {
        "id": page_of(history.suite, series.kind.name),
        "name": series.kind.name,
        "track": history.id,
        "unit": series.kind.unit,
        "value": rounded(recent[-1]),
        "trend": _trend(recent),
        "kind": last_kind,
        "change": last_change,
        "gone": history.is_retired or not newest_known(series.values[last_whole:], 1),
    }


def _trend(values: Sequence[float]) -> str:
    """A letter from a to z for each value. They span at least 25%, so that noise looks flat."""
    low = min(values)
    high = max(values)
    span = max(high - low, abs(low) / 4) or 1.0
    floor = (low + high - span) / 2
    steps = len(ascii_lowercase) - 1
    return "".join(chr(ord("a") + round((value - floor) / span * steps)) for value in values)


def benchmarks(history: MachineHistory, change: Change) -> list[dict[str, Any]]:
    """All benchmarks of a change's row, the largest change first."""
    return [
        {
            "id": page_of(history.suite, shift.item.name),
            **{name: getattr(shift.item, name) for name in ("name", "metric", "unit")},
            **_sizes(change, shift),
        }
        for shift in render.affected(change)
    ]


def finding(
    history: MachineHistory, change: Change, rows: list[dict[str, Any]], times: Mapping[str, int]
) -> dict[str, Any]:
    """A change's row on the first page. `rows` are its `benchmarks`, of which it names a few."""
    where = _where(change)
    return {
        **where,
        "id": change.id,
        "track": history.id,
        "time": times.get(where["bad"], 0),
        "kind": change.state,
        "size": rounded(render.affected(change)[0].weight) or 0,
        "count": len(rows),
        "benchmarks": rows[:MOST_NAMED],
    }
