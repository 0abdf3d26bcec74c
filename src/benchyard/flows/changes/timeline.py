"""Reads a suite's stored runs into a timeline."""

import math
from array import array
from collections.abc import Sequence

from benchyard.analysis.changes.timeline import Column, Timeline
from benchyard.analysis.order import is_usable, place
from benchyard.analysis.renames import successors
from benchyard.model.measurement import Measurement, SeriesName
from benchyard.model.run import IMPORTED_JOB, Run, StoredRun
from benchyard.model.units import conversion
from benchyard.render import words
from benchyard.store import Store
from benchyard.store.tables import Tables


def read_timeline(
    store: Store | Tables, runs: Sequence[StoredRun], line: Sequence[str], last: int | None
) -> Timeline | None:
    """Reads the `last` usable runs on a branch's `line`. Returns None if there are none."""
    placed = place([run for run in runs if is_usable(run)], line)
    runs = placed.runs[-last:] if last else placed.runs
    if not runs:
        return None

    # Newest first, so that a series has today's name, unit and direction.
    blank = array("d", [math.nan]) * len(runs)
    columns: dict[SeriesName, Column] = {}
    arrays: dict[SeriesName, array[float]] = {}
    setups = [""] * len(runs)
    known: tuple[Measurement, ...] = ()
    targets: list[tuple[array[float], float]] = []
    for index, (header, kinds, values) in zip(
        reversed(range(len(runs))), store.read_values(runs[::-1]), strict=True
    ):
        setups[index] = setup_of(header)
        if kinds is not known:
            is_old = header.job == IMPORTED_JOB
            names = successors({m.name for m in kinds}, {n for n, _ in columns}) if is_old else {}
            known, targets = kinds, []
            for kind in kinds:
                series = names.get(kind.name, kind.name), kind.metric
                if series not in columns:
                    arrays[series] = blank[:]
                    columns[series] = Column(kind, arrays[series])
                targets.append(
                    (arrays[series], conversion(kind.unit, columns[series].latest.unit) or math.nan)
                )
        for (target, factor), value in zip(targets, values, strict=True):
            target[index] = value * factor
    return Timeline(
        runs[0].suite,
        runs[0].machine,
        list(placed.places),
        placed.is_whole,
        [placed.places[run.commit] for run in runs],
        setups,
        list(columns.values()),
        is_cut=len(runs) < len(placed.runs),
    )


def setup_of(run: Run) -> str:
    hardware = run.hardware
    if hardware.gpu:
        return ", ".join(filter(None, (hardware.gpu, words.device(hardware))))
    if hardware.cpu:
        return f"{hardware.cpu} with {words.plural(hardware.cores or 1, 'core')}"
    return "that of the imported runs" if run.job == IMPORTED_JOB else "unknown hardware"
