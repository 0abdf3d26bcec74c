"""Puts stored runs in commit order, from a listing alone.

A `line` is a branch's first parents, newest first, as git lists them. Runs come out oldest first,
and those of one commit in the order of their ids.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from benchyard.model.run import StoredRun


def is_usable(run: StoredRun) -> bool:
    """Whether a run's measurements may count as history."""
    return run.outcome in ("ok", "partial")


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
