"""What the pages show, from timelines, changes and test runs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import Any

from benchyard.analysis.changes.detecting import Change, Shift
from benchyard.analysis.testruns.flakiness import flakiness, slowest, streaks
from benchyard.model.cases import FAILED, TestRun, title_of
from benchyard.model.measurement import Measurement
from benchyard.model.run import StoredRun, digest
from benchyard.render import changes as render
from benchyard.render.dashboard.links import page_of

RUNS_TO_A_FILE = 50

_TREND, _MOST_NAMED, _MOST_TESTS = 40, 5, 100


@dataclass
class Series:
    """A value for each run of a track, or NaN. `low` and `high` bound half of a run's samples."""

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
    """As one text, which is several times quicker to write than a list of JSON."""
    return "%.6g " * len(values) % tuple(values)


def _number(value: float | None) -> float | None:
    return float(f"{value:.6g}") if value is not None and math.isfinite(value) else None


def _kind(change: Change, shift: Shift) -> str:
    worse = "recovered" if shift.has_recovered else "regressed"
    return "setup" if change.setups else worse if shift.size > 0 else "improved"


def _where(change: Change) -> dict[str, Any]:
    commits = change.timeline.commits
    return {
        "good": commits[change.good],
        "bad": commits[change.bad],
        "culprit": change.culprit,
        "commits": change.bad - change.good if change.timeline.is_whole else None,
        "setups": change.setups,
    }


def page(track: MachineHistory, series: Series) -> dict[str, Any]:
    kind = series.kind
    return {
        "suite": track.suite,
        "suiteId": suite_id(track.suite),
        "track": track.id,
        "machine": track.machine,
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


def _known(values: Sequence[float], most: int) -> list[float]:
    """The newest."""
    found = []
    for value in reversed(values):
        if math.isfinite(value):
            found.append(value)
            if len(found) == most:
                break
    return found[::-1]


def overview(track: MachineHistory, series: Series, last_whole: int) -> dict[str, Any]:
    """The trend is a letter for each point. Its scale spans at least 25%, so noise looks flat."""
    recent = _known(series.values, _TREND) or [0.0]
    low, high = min(recent), max(recent)
    span = max(high - low, abs(low) / 4) or 1.0
    floor = (low + high - span) / 2
    last = series.shifts[-1] if series.shifts else None
    return {
        "id": page_of(track.suite, series.kind.name),
        "name": series.kind.name,
        "track": track.id,
        "unit": series.kind.unit,
        "value": _number(recent[-1]),
        "trend": "".join(chr(97 + round((x - floor) / span * 25)) for x in recent),
        "kind": last and _kind(*last),
        "change": last and _number(last[1].change),
        "gone": not _known(series.values[last_whole:], 1),
    }


def finding(track: MachineHistory, change: Change, times: Mapping[str, int]) -> dict[str, Any]:
    shifts, where = render.benchmarks(change), _where(change)
    return {
        **where,
        "track": track.id,
        "time": times.get(where["bad"], 0),
        "kind": "regressed" if change.is_regression else _kind(change, shifts[0]),
        "size": _number(abs(shifts[0].size)) or 0,
        "count": len(shifts),
        "benchmarks": [
            {
                "id": page_of(track.suite, shift.item.name),
                **{name: getattr(shift.item, name) for name in ("name", "metric", "unit")},
                **{name: _number(getattr(shift, name)) for name in ("before", "after", "change")},
            }
            for shift in shifts[:_MOST_NAMED]
        ],
    }


def columns(track: MachineHistory, mains: Sequence[Series]) -> list[dict[str, Any]]:
    """`noise` is the usual relative gap between two runs of like code."""

    def noise(values: Sequence[float]) -> float | None:
        gaps = [abs(b / a - 1) for a, b in pairwise(_known(values, 100)) if a]
        return _number(1.4826 * median(gaps)) if len(gaps) >= 4 else None

    return [
        {
            "id": page_of(track.suite, series.kind.name),
            **{name: getattr(series.kind, name) for name in ("name", "unit", "better")},
            "noise": noise(series.values),
        }
        for series in mains
    ]


def by_run(mains: Sequence[Series]) -> Iterator[list[str]]:
    """The same values the other way round, so that comparing two commits loads two small files."""
    for start in range(0, len(mains[0].values) if mains else 0, RUNS_TO_A_FILE):
        some = (series.values[start : start + RUNS_TO_A_FILE] for series in mains)
        yield [numbers(row) for row in zip(*some, strict=True)]


def test_page(runs: Sequence[TestRun]) -> dict[str, Any]:
    messages = {case.key: case.message for case in runs[-1].having(FAILED)}
    failing, flaky = streaks(runs), flakiness(runs)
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
        "failingCount": len(failing),
        "flakyCount": len(flaky),
        "failing": [
            (title_of(s.key), messages.get(s.key, "")[:300], s.since, s.last_good, s.runs)
            for s in failing[:_MOST_TESTS]
        ],
        "flakiest": [(title_of(key), count) for key, count in flaky.most_common(_MOST_TESTS)],
        "slowest": [(title_of(key), _number(time)) for key, time in slowest(runs)[:_MOST_TESTS]],
    }
