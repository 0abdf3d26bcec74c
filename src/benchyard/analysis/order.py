"""Puts stored runs in commit order, from a listing alone.

A `line` is a branch's commits, newest first, each a parent of the one before. Runs come out oldest
first, and those of one commit in the order of their ids.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from benchyard.model.run import StoredRun

# A suite is retired on a machine once others have gone on without it for so long...
_RETIRED_SECONDS = 90 * 24 * 60 * 60
_RETIRED_TIMES_ITS_GAPS = 2  # ...and for longer than it used to pause
_RECENT_RUNS = 20  # whose pauses count


def is_usable(run: StoredRun) -> bool:
    """Whether a run's measurements may count as history."""
    return run.outcome in ("ok", "partial")


def is_retired(runs: Iterable[StoredRun], newest_time: int) -> bool:
    """Whether these runs of a suite and machine ended long before another's newest commit."""
    times = sorted({run.commit_time for run in runs})[-_RECENT_RUNS:]
    longest_pause = max((later - earlier for earlier, later in pairwise(times)), default=0)
    return newest_time - times[-1] > max(_RETIRED_SECONDS, _RETIRED_TIMES_ITS_GAPS * longest_pause)


def by_time(run: StoredRun) -> tuple[int, str, str]:
    """The sort key for runs whose commits no clone knows."""
    return run.commit_time, run.commit, run.id


def along(runs: Iterable[StoredRun], line: Sequence[str]) -> list[StoredRun]:
    """Orders the runs of the commits on a line, and leaves out the others."""
    depths = {commit: depth for depth, commit in enumerate(line)}
    on_the_line = (run for run in runs if run.commit in depths)
    return sorted(on_the_line, key=lambda run: (-depths[run.commit], run.id))


def in_commit_order(runs: Sequence[StoredRun], line: Sequence[str]) -> list[StoredRun]:
    """Orders all runs. One whose commit is not on the line goes where its time fits."""
    known = along(runs, line)
    commits = {run.commit for run in known}
    # A commit may be dated before its parent, so each counts as no older than those before it.
    times = list(accumulate((run.commit_time for run in known), max))
    before: dict[int, list[StoredRun]] = {}
    for run in sorted(runs, key=by_time):
        if run.commit not in commits:
            before.setdefault(bisect_right(times, run.commit_time), []).append(run)
    ordered = []
    for index, run in enumerate(known):
        ordered += [*before.get(index, ()), run]
    return ordered + before.get(len(known), [])


@dataclass(frozen=True)
class Placed:
    """Runs in commit order, with the place of each commit."""

    runs: list[StoredRun]
    places: dict[str, int]
    is_whole: bool
    """Whether `places` has every commit of the branch, and not only the measured ones."""


def place(runs: Sequence[StoredRun], line: Sequence[str]) -> Placed:
    """Places runs on a line. If none is on it, their own commits in order of time are the line."""
    is_whole = not {run.commit for run in runs}.isdisjoint(line)
    if is_whole:
        commits = list(reversed(line))
    else:
        commits = list(dict.fromkeys(run.commit for run in sorted(runs, key=by_time)))
    places = {commit: number for number, commit in enumerate(commits)}
    return Placed(along(runs, commits[::-1]), places, is_whole)
