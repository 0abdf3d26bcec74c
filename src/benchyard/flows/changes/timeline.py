"""Puts a suite's runs on its branch's line of commits, and reads them into a timeline."""

import math
from array import array
from collections.abc import Sequence

from benchyard.analysis.changes.timeline import Column, Timeline
from benchyard.analysis.order import by_time, is_usable
from benchyard.analysis.renames import successors
from benchyard.git.repository import EVERYTHING, Repository
from benchyard.model.measurement import Measurement, SeriesName
from benchyard.model.run import IMPORTED_JOB, Run, StoredRun
from benchyard.model.units import conversion
from benchyard.render import words
from benchyard.store import Store
from benchyard.store.tables import Tables


def on_the_line(
    runs: Sequence[StoredRun], line: Sequence[str]
) -> tuple[dict[str, int], bool, list[StoredRun]]:
    """Each commit's place, whether those are all of the branch, and the runs in that order.

    `line` is the branch's first parents, newest first, if a clone knows them.
    """
    on_line = set(line)
    is_whole = any(run.commit in on_line for run in runs)
    commits = list(
        line[::-1] if is_whole else dict.fromkeys(r.commit for r in sorted(runs, key=by_time))
    )
    places = {commit: place for place, commit in enumerate(commits)}
    ordered = sorted(
        (r for r in runs if r.commit in places), key=lambda r: (places[r.commit], r.id)
    )
    return places, is_whole, ordered


def read_timeline(
    store: Store | Tables, runs: Sequence[StoredRun], line: Sequence[str], last: int | None
) -> Timeline | None:
    places, is_whole, ordered = on_the_line([run for run in runs if is_usable(run)], line)
    runs = ordered[-(last or len(ordered)) :]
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
        list(places),
        is_whole,
        [places[run.commit] for run in runs],
        setups,
        list(columns.values()),
        is_cut=len(runs) < len(ordered),
    )


def setup_of(run: Run) -> str:
    hardware = run.hardware
    if hardware.gpu:
        return ", ".join(filter(None, (hardware.gpu, words.device(hardware))))
    if hardware.cpu:
        return f"{hardware.cpu} with {words.plural(hardware.cores or 1, 'core')}"
    return "that of the imported runs" if run.job == IMPORTED_JOB else "unknown hardware"


def branch_line(repository: Repository, branch: str | None, runs: list[StoredRun]) -> list[str]:
    """Of the first-parent lines that the checkout knows, the one that orders the most runs."""
    if not repository.top:
        return []
    name = branch or repository.default_branch()
    names = (name, f"origin/{name}") if name else ()
    tips = {repository.find(branch)} if branch else {repository.resolve("HEAD")}
    tips |= set(map(repository.resolve, names))
    if repository.is_shallow and not branch:
        tips.add(repository.find(max(runs, key=lambda run: run.commit_time).commit))
    commits = {run.commit for run in runs}
    lines = [repository.first_parents(tip, EVERYTHING) or [] for tip in sorted(filter(None, tips))]
    return max(lines, key=lambda line: len(commits.intersection(line)), default=[])
