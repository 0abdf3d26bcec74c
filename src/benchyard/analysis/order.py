"""Puts stored runs in commit order, from a listing alone."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from benchyard.model.run import StoredRun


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
