"""Chooses the stored runs that a head is judged against, from a listing alone.

The limits were chosen, and not fitted. benchmarks/verdicts.py measures a history of `WINDOW` runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from benchyard.analysis.order import is_usable
from benchyard.analysis.verdict.history_limits import FEWEST_RUNS
from benchyard.model.measurement import Values
from benchyard.model.run import UNKNOWN_HARDWARE, StoredRun

WINDOW = 40
"""The most runs that a baseline has."""

_ENOUGH_ALIKE = 2 * FEWEST_RUNS  # with fewer runs of the head's hardware, all hardware is pooled
_WINDOWS_SEARCHED = 5  # like hardware from longer ago says little about today's code
_EARLIER_ELSEWHERE = 5  # runs that show what is usual on the newest run's other hardware


@dataclass(frozen=True)
class Baseline:
    """The stored runs that a head is judged against."""

    runs: tuple[StoredRun, ...] = ()
    """Oldest first."""
    elsewhere: tuple[StoredRun, ...] = ()
    """If the newest run is of other hardware than the head: some earlier ones of that, and it."""
    commit: str | None = None
    """The base, or its nearest measured ancestor."""
    is_pooled: bool = False
    """Not all of `runs` are known to be of the head's hardware."""
    is_new_hardware: bool = False
    """All of `runs` are known to be of other hardware than the head's."""


def choose_baseline(
    ancestors: Sequence[StoredRun], hardware_class: str, *, is_gpu: bool = False, parts: int = 1
) -> Baseline:
    """Picks the newest runs of the head's hardware, or of all hardware if those are too few.

    `ancestors` are the runs of the base and before it, oldest first. `parts` is how many stored
    runs one measuring of the suite is spread over.
    """
    usable = [run for run in ancestors if is_usable(run)]
    if is_gpu:  # another GPU, or another clock, is no noise that pooling could absorb
        usable = [r for r in usable if r.hardware_class in (hardware_class, UNKNOWN_HARDWARE)]
    if not usable:
        return Baseline()
    newest = usable[-1]
    window = WINDOW * parts
    recent = usable[-_WINDOWS_SEARCHED * window :]
    is_known = hardware_class != UNKNOWN_HARDWARE
    alike = [run for run in recent if run.hardware_class == hardware_class][-window:]

    elsewhere: tuple[StoredRun, ...] = ()
    if is_known and alike and alike[-1].commit != newest.commit:
        earlier = recent[: recent.index(alike[-1])]
        like_newest = [run for run in earlier if run.hardware_class == newest.hardware_class]
        newest_parts = [run for run in usable[-parts:] if run.commit == newest.commit]
        elsewhere = (*like_newest[-_EARLIER_ELSEWHERE * parts :], *newest_parts)
    if is_known and len(alike) >= _ENOUGH_ALIKE * parts:
        return Baseline(tuple(alike), elsewhere, newest.commit)

    runs = tuple(usable[-window:])
    classes = {run.hardware_class for run in runs}
    return Baseline(
        runs,
        elsewhere,
        newest.commit,
        is_pooled=classes != {hardware_class},
        is_new_hardware=is_known and classes.isdisjoint({hardware_class, UNKNOWN_HARDWARE}),
    )


class WholeRuns(NamedTuple):
    values: list[Values]
    parts: int
    """The most stored runs that one of them was joined from."""


def whole_runs(stored: Sequence[tuple[str, Values]]) -> WholeRuns:
    """Joins the runs of a commit that share no series. `stored` has each run's commit and values.

    A suite that is recorded file by file would otherwise have a history full of holes.
    """
    by_commit: dict[str, list[list[Values]]] = {}
    for commit, values in stored:
        groups = by_commit.setdefault(commit, [])
        for group in groups:
            if all(part.keys().isdisjoint(values) for part in group):
                group.append(values)
                break
        else:
            groups.append([values])
    groups = [group for own in by_commit.values() for group in own]
    return WholeRuns(list(map(_joined, groups)), parts=max(map(len, groups), default=1))


def _joined(parts: Sequence[Values]) -> Values:
    if len(parts) == 1:
        return parts[0]
    return {key: value for part in parts for key, value in part.items()}
