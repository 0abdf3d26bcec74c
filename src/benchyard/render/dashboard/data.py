"""The values of each series, as the pages of benchmarks and of comparisons load them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchyard.analysis.changes.detecting import Change
from benchyard.analysis.changes.shifts import Shift
from benchyard.model.measurement import Measurement
from benchyard.model.run import StoredRun, digest
from benchyard.render.dashboard.links import page_of

RUNS_TO_A_FILE = 50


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
    is_retired: bool = False
    """It has long had no run, while others have."""

    @property
    def id(self) -> str:
        return digest(self.suite, self.machine, length=16)


def suite_id(suite: str) -> str:
    return digest(suite, length=16)


def numbers(values: Sequence[float]) -> str:
    """The values as one text, which is several times quicker to write than a list of JSON."""
    return "%.6g " * len(values) % tuple(values)


def rounded(value: float | None) -> float | None:
    return float(f"{value:.6g}") if value is not None and math.isfinite(value) else None


def page(history: MachineHistory, series: Series, changes: list[dict[str, Any]]) -> dict[str, Any]:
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
        "disturbed": [(run, rounded(value)) for run, value in sorted(series.disturbed.items())],
        "changes": changes,
    }


def newest_known(values: Sequence[float], most: int) -> list[float]:
    """The last `most` values that are not NaN, in order."""
    found = []
    for value in reversed(values):
        if math.isfinite(value):
            found.append(value)
            if len(found) == most:
                break
    return found[::-1]


def columns(history: MachineHistory, mains: Sequence[Series]) -> list[dict[str, Any]]:
    """The benchmarks whose values `by_run` gives, in its order."""
    return [
        {
            "id": page_of(history.suite, series.kind.name),
            **{name: getattr(series.kind, name) for name in ("name", "unit", "better")},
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
