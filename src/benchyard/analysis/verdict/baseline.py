"""Chooses the stored runs that a head is judged against, from a listing alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchyard.analysis.order import is_usable
from benchyard.analysis.verdict.against_history import FEWEST_RUNS
from benchyard.model.measurement import Values
from benchyard.model.run import UNKNOWN_HARDWARE, StoredRun

WINDOW = 40

_ENOUGH_ALIKE = 2 * FEWEST_RUNS
_ELSEWHERE = 5


@dataclass(frozen=True)
class Baseline:
    """`runs` are oldest first. `commit` is the nearest measured ancestor of the base."""

    runs: tuple[StoredRun, ...] = ()
    elsewhere: tuple[StoredRun, ...] = ()
    """The newest run, last, after earlier ones of its hardware, if that is not the head's."""
    commit: str | None = None
    is_pooled: bool = False
    is_new_hardware: bool = False
    """All of `runs` are known to be of other hardware than the head's."""


def choose_baseline(
    ancestors: Sequence[StoredRun], hardware_class: str, *, is_gpu: bool = False, parts: int = 1
) -> Baseline:
    """`ancestors` are the runs of the base and before it, oldest first.

    `parts` is how many stored runs one measuring of the suite is spread over.
    """
    usable = [run for run in ancestors if is_usable(run)]
    if is_gpu:  # another GPU, or another clock, is no noise that pooling could absorb
        usable = [r for r in usable if r.hardware_class in (hardware_class, UNKNOWN_HARDWARE)]
    if not usable:
        return Baseline()
    newest, window = usable[-1], WINDOW * parts
    # Like hardware from long ago says little about today's code.
    recent = usable[-5 * window :]
    alike = [run for run in recent if run.hardware_class == hardware_class][-window:]
    elsewhere: tuple[StoredRun, ...] = ()
    if alike and alike[-1].commit != newest.commit and hardware_class != UNKNOWN_HARDWARE:
        earlier = recent[: recent.index(alike[-1])]
        same = [run for run in earlier if run.hardware_class == newest.hardware_class]
        last = [run for run in usable[-parts:] if run.commit == newest.commit]
        elsewhere = (*same[-_ELSEWHERE * parts :], *last)
    if hardware_class != UNKNOWN_HARDWARE and len(alike) >= _ENOUGH_ALIKE * parts:
        return Baseline(tuple(alike), elsewhere, newest.commit)
    runs = tuple(usable[-window:])
    classes = {run.hardware_class for run in runs}
    is_new = hardware_class not in classes and UNKNOWN_HARDWARE not in {hardware_class, *classes}
    return Baseline(runs, elsewhere, newest.commit, classes != {hardware_class}, is_new)


def whole_runs(stored: Sequence[tuple[str, Values]]) -> tuple[list[Values], int]:
    """Joins the runs of a commit that share no series, and says the most parts that one had.

    A suite that is recorded file by file would otherwise have a history full of holes.
    """
    by_commit: dict[str, list[list[Values]]] = {}
    for commit, values in stored:
        groups = by_commit.setdefault(commit, [])
        lacking = (g for g in groups if all(part.keys().isdisjoint(values) for part in g))
        if (group := next(lacking, None)) is None:
            groups.append([values])
        else:
            group.append(values)
    groups = [group for own in by_commit.values() for group in own]
    joined = [{key: value for part in group for key, value in part.items()} for group in groups]
    return joined, max(map(len, groups), default=1)
