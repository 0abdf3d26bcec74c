"""What the pages show, from timelines, changes and test runs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from string import ascii_lowercase
from typing import Any

from benchyard.analysis.changes.detecting import Change
from benchyard.analysis.changes.shifts import Shift
from benchyard.analysis.testruns.flakiness import failing, flakiest, slowest, track_records
from benchyard.model.cases import TestRun, title_of
from benchyard.model.measurement import Measurement
from benchyard.model.run import StoredRun, digest
from benchyard.render import changes as render
from benchyard.render.dashboard.links import page_of

RUNS_TO_A_FILE = 50

_TREND_RUNS = 40
_MOST_NAMED = 5  # benchmarks of one change
_MOST_TESTS = 100
_LONGEST_MESSAGE = 300
_NOISE_RUNS = 100
_FEWEST_GAPS = 4  # between runs, for a figure of noise
_DEVIATIONS_PER_MEDIAN = 1.4826  # for the absolute values of a normal distribution


@dataclass
class Series:
    """A value for each run of a history, or NaN. `low` and `high` bound half of a run's samples."""

    kind: Measurement
    values: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    disturbed: dict[int, float] = field(default_factory=dict)
    shifts: list[tuple[Change, Shift]] = field(default_factory=list)


@dataclass(frozen=True)
class MachineHistory:
    """A suite on one machine. `places` has each commit's number among the suite's measured ones."""

    suite: str
    machine: str
    runs: Sequence[StoredRun]
    places: Mapping[str, int]

    @property
    def id(self) -> str:
        return digest(self.suite, self.machine, length=16)


def suite_id(suite: str) -> str:
    return digest(suite, length=16)


def numbers(values: Sequence[float]) -> str:
    """The values as one text, which is several times quicker to write than a list of JSON."""
    return "%.6g " * len(values) % tuple(values)


def _number(value: float | None) -> float | None:
    return float(f"{value:.6g}") if value is not None and math.isfinite(value) else None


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


def page(history: MachineHistory, series: Series) -> dict[str, Any]:
    """What a benchmark's page needs of one series."""
    kind = series.kind
    return {
        "suite": history.suite,
        "suiteId": suite_id(history.suite),
        "track": history.id,
        "machine": history.machine,
        **{name: getattr(kind, name) for name in ("name", "metric", "unit", "better")},
        "values": numbers(series.values),
        "low": numbers(series.low),
        "high": numbers(series.high),
        "disturbed": [(run, _number(value)) for run, value in sorted(series.disturbed.items())],
        "changes": [
            {
                **_where(change),
                "kind": _kind(change, shift),
                **{name: _number(getattr(shift, name)) for name in ("before", "after", "change")},
            }
            for change, shift in series.shifts
        ],
    }


def _newest_known(values: Sequence[float], most: int) -> list[float]:
    """The last `most` values that are not NaN, in order."""
    found = []
    for value in reversed(values):
        if math.isfinite(value):
            found.append(value)
            if len(found) == most:
                break
    return found[::-1]


def overview(history: MachineHistory, series: Series, last_whole: int) -> dict[str, Any]:
    """A benchmark's row on the first page."""
    recent = _newest_known(series.values, _TREND_RUNS) or [0.0]
    last_kind = last_change = None
    if series.shifts:
        change, shift = series.shifts[-1]
        last_kind = _kind(change, shift)
        last_change = _number(shift.change)
    return {
        "id": page_of(history.suite, series.kind.name),
        "name": series.kind.name,
        "track": history.id,
        "unit": series.kind.unit,
        "value": _number(recent[-1]),
        "trend": _trend(recent),
        "kind": last_kind,
        "change": last_change,
        "gone": not _newest_known(series.values[last_whole:], 1),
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
        "size": _number(abs(shifts[0].size)) or 0,
        "count": len(shifts),
        "benchmarks": [
            {
                "id": page_of(history.suite, shift.item.name),
                **{name: getattr(shift.item, name) for name in ("name", "metric", "unit")},
                **{name: _number(getattr(shift, name)) for name in ("before", "after", "change")},
            }
            for shift in shifts[:_MOST_NAMED]
        ],
    }


def columns(history: MachineHistory, mains: Sequence[Series]) -> list[dict[str, Any]]:
    """The benchmarks whose values `by_run` gives, in its order."""

    def noise(values: Sequence[float]) -> float | None:
        """The usual relative gap between two runs of like code."""
        gaps = [abs(b / a - 1) for a, b in pairwise(_newest_known(values, _NOISE_RUNS)) if a]
        if len(gaps) < _FEWEST_GAPS:
            return None
        return _number(_DEVIATIONS_PER_MEDIAN * median(gaps))

    return [
        {
            "id": page_of(history.suite, series.kind.name),
            **{name: getattr(series.kind, name) for name in ("name", "unit", "better")},
            "noise": noise(series.values),
        }
        for series in mains
    ]


def by_run(mains: Sequence[Series]) -> Iterator[list[str]]:
    """Each run's values, a file's worth at a time, so that comparing two commits loads little."""
    if not mains:
        return
    for start in range(0, len(mains[0].values), RUNS_TO_A_FILE):
        some = (series.values[start : start + RUNS_TO_A_FILE] for series in mains)
        yield [numbers(row) for row in zip(*some, strict=True)]


def test_page(runs: Sequence[TestRun]) -> dict[str, Any]:
    """What the page of one test suite shows, from its runs in order."""
    records = track_records(runs).values()
    broken = failing(records, runs)
    flaky = flakiest(records)
    return {
        "suite": runs[-1].suite,
        "runs": [
            {
                "commit": run.commit,
                "time": run.commit_time,
                "url": run.url,
                "partial": run.outcome != "ok",
                "seconds": _number(sum(group.seconds for group in run.groups)),
                "tests": run.counts.tests,
                "failed": run.counts.failed,
                "flaky": run.counts.flaky,
            }
            for run in runs
        ],
        "failingCount": len(broken),
        "flakyCount": len(flaky),
        "failing": [
            (
                title_of(each.key),
                each.streak[-1].troubles[0].message[:_LONGEST_MESSAGE],
                each.streak[0].commit,
                each.last_good,
                len(each.streak),
            )
            for each in broken[:_MOST_TESTS]
        ],
        "flakiest": [
            (title_of(each.key), len(each.flakes), len(each.outings))
            for each in flaky[:_MOST_TESTS]
        ],
        "slowest": [(title_of(key), _number(time)) for key, time in slowest(runs)[:_MOST_TESTS]],
    }
