"""Puts stored runs in commit order and chooses a baseline, from a listing alone."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from benchyard.analysis.history import FEWEST_RUNS
from benchyard.model.run import UNKNOWN_HARDWARE, StoredRun

WINDOW = 40

_ENOUGH_ALIKE = 2 * FEWEST_RUNS
_ELSEWHERE = 5


@dataclass(frozen=True)
class Baseline:
    """`runs` are oldest first. `commit` is the nearest measured ancestor of the base."""

    runs: tuple[StoredRun, ...] = ()
    elsewhere: tuple[StoredRun, ...] = ()
    """The newest run, last, after earlier ones of its hardware, if it is not among `runs`."""
    commit: str | None = None
    is_pooled: bool = False


def by_time(run: StoredRun) -> tuple[int, str, str]:
    return run.commit_time, run.commit, run.id


def in_commit_order(runs: Sequence[StoredRun], line: Sequence[str]) -> list[StoredRun]:
    """Oldest first along `line`, which is newest first. Other commits go where their time fits."""
    depth = {commit: index for index, commit in enumerate(line)}
    known = sorted((r for r in runs if r.commit in depth), key=lambda r: (-depth[r.commit], r.id))
    times = list(accumulate((run.commit_time for run in known), max))
    places = [(2 * index + 1, run) for index, run in enumerate(known)]
    places += [(2 * bisect_right(times, r.commit_time), r) for r in runs if r.commit not in depth]
    return [run for _, run in sorted(places, key=lambda pair: (pair[0], by_time(pair[1])))]


def is_usable(run: StoredRun) -> bool:
    return run.outcome in ("ok", "partial")


def choose_baseline(
    ancestors: Sequence[StoredRun], hardware_class: str, *, is_gpu: bool = False
) -> Baseline:
    """`ancestors` are the runs of the base and before it, oldest first."""
    usable = [run for run in ancestors if is_usable(run)]
    if is_gpu:  # another GPU, or another clock, is no noise that pooling could absorb
        usable = [r for r in usable if r.hardware_class in (hardware_class, UNKNOWN_HARDWARE)]
    if not usable:
        return Baseline()
    newest = usable[-1]
    # Like hardware from long ago says little about today's code.
    recent = usable[-5 * WINDOW :]
    alike = [run for run in recent if run.hardware_class == hardware_class][-WINDOW:]
    if hardware_class == UNKNOWN_HARDWARE or len(alike) < _ENOUGH_ALIKE:
        runs = tuple(usable[-WINDOW:])
        is_pooled = any(run.hardware_class != hardware_class for run in runs)
        return Baseline(runs, (), newest.commit, is_pooled)
    elsewhere: tuple[StoredRun, ...] = ()
    if alike[-1].commit != newest.commit:
        earlier = recent[: recent.index(alike[-1])]
        same = [run for run in earlier if run.hardware_class == newest.hardware_class]
        elsewhere = (*same[-_ELSEWHERE:], newest)
    return Baseline(tuple(alike), elsewhere, newest.commit)
