"""Finds twins: stored runs of one id, whose keys differ in hardware, outcome or commit time.

One file that was recorded from two machines makes twins, and so do two runs that were given one id.
Only their contents tell which.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from benchyard.model.run import StoredRun
from benchyard.store import keys
from benchyard.store.backend import Backend

T = TypeVar("T")


def entry_of(key: str) -> StoredRun | None:
    """What the key of a benchmark run, a summary or cases says; None if it is not one of ours."""
    _, _, rest = key.partition("/")
    entry = keys.parse_key(keys.RUNS + rest)
    if entry is None or entry.key == key:
        return entry
    return replace(entry, key=key)


def _identity(entry: StoredRun) -> tuple[object, ...]:
    return entry.suite, entry.machine, entry.ref, entry.commit, entry.id


def stored_twins(backend: Backend, key: str) -> list[StoredRun]:
    """The stored runs with the id of this key, and perhaps with this very key.

    It lists only the key's own folder, so that the cost does not grow with the store. That has all
    twins but those whose commit was dated to another day.
    """
    own = entry_of(key)
    if own is None:
        return []
    start, _, _ = key.partition(f"_{own.commit}_")
    folder, _, _ = start.rpartition("/")
    near = (each for each in sorted(backend.keys(f"{folder}/")) if own.commit in each)
    entries = filter(None, map(entry_of, filter(keys.is_object, near)))
    return [entry for entry in entries if _identity(entry) == _identity(own)]


def groups_of(entries: Iterable[StoredRun]) -> list[list[StoredRun]]:
    """The twins among these runs, in a group for each id that more than one has."""
    groups: dict[object, list[StoredRun]] = {}
    for entry in entries:
        groups.setdefault(_identity(entry), []).append(entry)
    return [group for group in groups.values() if len(group) > 1]


def without_repeats(
    entries: Sequence[StoredRun],
    read: Callable[[list[str]], Iterator[T | None]],
    repeats: Callable[[T, T], bool],
) -> list[StoredRun]:
    """The runs, less each that `repeats` an earlier twin. Whole runs come first.

    Only twins are read. `read` gives None for one that it cannot read. That one stays, so that
    whoever needs it meets the error.
    """
    groups = [sorted(group, key=_whole_first) for group in groups_of(entries)]
    if not groups:
        return list(entries)
    contents = read([entry.key for group in groups for entry in group])
    repeated = set()
    for group in groups:
        kept: list[T] = []
        for entry in group:
            run = next(contents)
            if run is None:
                continue
            if any(repeats(run, earlier) for earlier in kept):
                repeated.add(entry.key)
            else:
                kept.append(run)
    return [entry for entry in entries if entry.key not in repeated]


def _whole_first(entry: StoredRun) -> tuple[bool, str]:
    return entry.outcome != "ok", entry.key
