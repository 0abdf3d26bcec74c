"""Decides how many shards a task gets, and what its tests weigh."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

from benchyard.analysis.shards.balancing import key_of
from benchyard.model.shards import MOST_SHARDS, Task

USUAL_SHARDS = 4

_MICROSECONDS = 1e6  # in a second; a weight is a whole number of them
_LIGHTEST = 200  # the least weight, since reports round a quick test to 0
_MOST_WEIGHTS = 100_000  # that a task keeps: the heaviest


@dataclass(frozen=True)
class Times:
    """How long one task's tests took in one stored run."""

    tests: Mapping[tuple[str, str], float]
    """Seconds, by a test's group and name."""
    groups: Mapping[str, tuple[float, int]]
    """Each group's seconds and number of tests, which stand in for tests that are not listed."""

    @property
    def seconds(self) -> float:
        return sum(seconds for seconds, _ in self.groups.values())

    @property
    def count(self) -> int:
        return sum(count for _, count in self.groups.values())


def _microseconds(seconds: float) -> int:
    return max(round(seconds * _MICROSECONDS), _LIGHTEST)


def _dotted(name: str) -> tuple[str, ...]:
    """The parts of a path or a dotted name, so that `a/b` and `a.b` are alike."""
    return tuple(part for part in re.split(r"[/\\.:]", name) if part)


def _item_times(items: Sequence[str], run: Times) -> dict[str, float]:
    """The seconds of each item that the run knows.

    An item is a test's name, or the file, class or package that a group is named after.
    """
    forms = {_dotted(re.sub(r"\.\w{1,4}$", "", item)): item for item in items}
    forms.update({_dotted(item): item for item in items})
    found: dict[str, float] = {}
    for group, (seconds, _) in run.groups.items():
        parts = _dotted(group)
        stretches = (
            parts[start : start + size]
            for size in range(len(parts), 0, -1)
            for start in range(len(parts) - size + 1)
        )
        if item := next((forms[part] for part in stretches if part in forms), None):
            found[item] = found.get(item, 0.0) + seconds
    wanted = set(items)
    return found | {name: seconds for (_, name), seconds in run.tests.items() if name in wanted}


def _medians(runs: Iterable[Mapping[str, float]]) -> dict[str, int]:
    """Each key's weight: its median time over the runs that have it."""
    seen: dict[str, list[float]] = {}
    for run in runs:
        for key, seconds in run.items():
            seen.setdefault(key, []).append(seconds)
    return {key: _microseconds(median(each)) for key, each in seen.items()}


def weighed(task: Task, runs: Sequence[Times]) -> Task:
    """The task with its tests' weights, and the seconds that all of it should take.

    `runs` are newest first.
    """
    runs = [run for run in runs if run.groups]
    if not runs:
        return task
    if task.split in ("list", "each"):
        found = _medians(_item_times(task.items, run) for run in runs)
        if not found:
            return task
        usual = sum(found.values()) // len(found)
        weights = {key_of("", item): weight for item, weight in found.items()}
        total = sum(found.get(item, usual) for item in task.items) / _MICROSECONDS
    else:
        weights = _medians(
            {key_of(group, ""): seconds / count for group, (seconds, count) in run.groups.items()}
            | {key_of(*test): seconds for test, seconds in run.tests.items()}
            for run in runs
        )
        weights = dict(Counter(weights).most_common(_MOST_WEIGHTS))
        # A run that lost a shard is shorter than the task.
        fullest = max(runs, key=lambda run: run.count)
        total = fullest.seconds
        usual = _microseconds(total / fullest.count)
    return replace(task, weights=weights, usual=usual, expected_seconds=total)


def sized(task: Task, shards: int | None, target: float | None) -> Task:
    """The task with its number of shards, and the seconds that each should take.

    With a `target` of seconds for a shard, `shards` is the most that it gets, and the number that
    it gets until there are durations.
    """
    count = shards or USUAL_SHARDS
    if target and task.expected_seconds:
        # More shards cannot beat one long test.
        longest = max(task.weights.values()) / _MICROSECONDS
        needed = math.ceil(task.expected_seconds / max(target, longest))
        count = min(max(needed, 1), shards or MOST_SHARDS)
    if task.split in ("list", "each"):
        count = min(count, len(task.items))
    seconds = task.expected_seconds and task.expected_seconds / count
    return replace(task, count=count, expected_seconds=seconds)
