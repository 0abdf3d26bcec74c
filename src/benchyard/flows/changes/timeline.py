"""Reads a suite's stored runs into a timeline."""

import math
from array import array
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from benchyard.analysis.changes.timeline import Column, Timeline
from benchyard.analysis.order import is_usable, place
from benchyard.analysis.renames import successors
from benchyard.model.measurement import KnownSeries, Measurement, SeriesName
from benchyard.model.run import IMPORTED_JOB, Run, StoredRun
from benchyard.model.units import conversion
from benchyard.render import words
from benchyard.store import Store
from benchyard.store.tables import Tables


class _Target(NamedTuple):
    """Where a run's value goes, and the factor to that column's unit."""

    cells: "array[float]"
    factor: float


class _Columns:
    """The columns of a timeline while they are filled."""

    def __init__(self, runs: int) -> None:
        self._blank = array("d", [math.nan]) * runs
        self._cells: dict[SeriesName, array[float]] = {}
        self._known = KnownSeries()
        self.by_series: dict[SeriesName, Column] = {}

    def targets(self, kinds: Sequence[Measurement], *, is_imported: bool) -> list[_Target]:
        """Finds or adds the column of each measurement. An imported one may have a newer name."""
        renamed: Mapping[str, str] = {}
        if is_imported:
            renamed = successors({kind.name for kind in kinds}, {name for name, _ in self._cells})
        found = []
        for kind in kinds:
            series = (renamed.get(kind.name, kind.name), kind.metric)
            series = self._known.continued_by(series, kind.unit)
            if series not in self._cells:
                self._known.add(series, kind.unit)
                self._cells[series] = self._blank[:]
                self.by_series[series] = Column(kind, self._cells[series])
            factor = conversion(kind.unit, self.by_series[series].latest.unit)
            found.append(_Target(self._cells[series], factor or math.nan))
        return found


def read_timeline(
    store: Store | Tables, runs: Sequence[StoredRun], line: Sequence[str], last: int | None
) -> Timeline | None:
    """Reads the `last` usable runs on a branch's `line`. Returns None if there are none."""
    placed = place([run for run in runs if is_usable(run)], line)
    runs = placed.runs[-last:] if last else placed.runs
    if not runs:
        return None

    columns = _Columns(len(runs))
    setups = [""] * len(runs)
    known: tuple[Measurement, ...] = ()
    targets: list[_Target] = []
    # Newest first, so that a series has today's name, unit and direction.
    indexes = reversed(range(len(runs)))
    for index, (header, kinds, values) in zip(indexes, store.read_values(runs[::-1]), strict=True):
        setups[index] = setup_of(header)
        if kinds is not known:  # runs with the same benchmarks share one tuple of them
            known = kinds
            targets = columns.targets(kinds, is_imported=header.job == IMPORTED_JOB)
        for (cells, factor), value in zip(targets, values, strict=True):
            cells[index] = value * factor
    return Timeline(
        runs[0].suite,
        runs[0].machine,
        list(placed.places),
        placed.is_whole,
        [placed.places[run.commit] for run in runs],
        setups,
        list(columns.by_series.values()),
        is_cut=len(runs) < len(placed.runs),
        partial={number for number, run in enumerate(runs) if run.outcome == "partial"},
    )


def setup_of(run: Run) -> str:
    """Names a run's hardware, so that a change of it can be told from a change of the code."""
    hardware = run.hardware
    if hardware.gpu:
        return ", ".join(filter(None, (hardware.gpu, words.device(hardware))))
    if hardware.cpu:
        return f"{hardware.cpu} with {words.plural(hardware.cores or 1, 'core')}"
    return "that of the imported runs" if run.job == IMPORTED_JOB else "unknown hardware"
