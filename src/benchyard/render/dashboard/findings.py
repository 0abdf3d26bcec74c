"""What the pages say of changes: the first page's rows, and the marks on a chart."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import Any

from benchyard.analysis.changes.detecting import Change
from benchyard.analysis.changes.shifts import Shift
from benchyard.render import changes as render
from benchyard.render.dashboard.data import MachineHistory, Series, newest_known, rounded
from benchyard.render.dashboard.links import page_of

_TREND_RUNS = 40
_MOST_NAMED = 5  # benchmarks of one change


def _kind(change: Change, shift: Shift) -> str:
    if change.setups:
        return "setup"
    if shift.size > 0:
        return "recovered" if shift.has_recovered else "regressed"
    return "improved"


def _where(change: Change) -> dict[str, Any]:
    commits = change.timeline.commits
    return {
        "good": commits[change.good],
        "bad": commits[change.bad],
        "culprit": change.culprit,
        "commits": change.bad - change.good if change.timeline.is_whole else None,
        "setups": change.setups,
    }


def marks(series: Series) -> list[dict[str, Any]]:
    """The changes of one series, for its page."""
    return [
        {
            **_where(change),
            "kind": _kind(change, shift),
            **{name: rounded(getattr(shift, name)) for name in ("before", "after", "change")},
        }
        for change, shift in series.shifts
    ]


def overview(history: MachineHistory, series: Series, last_whole: int) -> dict[str, Any]:
    """A benchmark's row on the first page."""
    recent = newest_known(series.values, _TREND_RUNS) or [0.0]
    last_kind = last_change = None
    if series.shifts:
        change, shift = series.shifts[-1]
        last_kind = _kind(change, shift)
        last_change = rounded(shift.change)
    return {
        "id": page_of(history.suite, series.kind.name),
        "name": series.kind.name,
        "track": history.id,
        "unit": series.kind.unit,
        "value": rounded(recent[-1]),
        "trend": _trend(recent),
        "kind": last_kind,
        "change": last_change,
        "gone": not newest_known(series.values[last_whole:], 1),
    }


def _trend(values: Sequence[float]) -> str:
    """A letter from a to z for each value. They span at least 25%, so that noise looks flat."""
    low = min(values)
    high = max(values)
    span = max(high - low, abs(low) / 4) or 1.0
    floor = (low + high - span) / 2
    steps = len(ascii_lowercase) - 1
    return "".join(chr(ord("a") + round((value - floor) / span * steps)) for value in values)


def finding(history: MachineHistory, change: Change, times: Mapping[str, int]) -> dict[str, Any]:
    """A change's row on the first page."""
    shifts = render.benchmarks(change)
    where = _where(change)
    return {
        **where,
        "track": history.id,
        "time": times.get(where["bad"], 0),
        "kind": "regressed" if change.is_regression else _kind(change, shifts[0]),
        "size": rounded(abs(shifts[0].size)) or 0,
        "count": len(shifts),
        "benchmarks": [
            {
                "id": page_of(history.suite, shift.item.name),
                **{name: getattr(shift.item, name) for name in ("name", "metric", "unit")},
                **{name: rounded(getattr(shift, name)) for name in ("before", "after", "change")},
            }
            for shift in shifts[:_MOST_NAMED]
        ],
    }
