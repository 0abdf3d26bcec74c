"""How many shards a task gets, and what its tests weigh."""

import heapq
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

from benchyard.analysis.shards.balancing import key_of
from benchyard.model.shards import MOST_SHARDS, Task

USUAL_SHARDS = 4

_LIGHTEST = 200  # microseconds; reports round a quick test to 0
_MOST_WEIGHTS = 100_000


@dataclass(frozen=True)
class Times:
    """Of one task in one stored run. `groups` are totals and counts, for tests not in `tests`."""

    tests: Mapping[tuple[str, str], float]
    groups: Mapping[str, tuple[float, int]]


def _microseconds(seconds: float) -> int:
    return max(round(seconds * 1e6), _LIGHTEST)


def _dotted(name: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[/\\.:]", name) if part)


def _item_times(items: Sequence[str], run: Times) -> dict[str, float]:
    """An item is a test's name, or the file, class or package that a group is named after."""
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
    seen: dict[str, list[float]] = {}
    for run in runs:
        for key, seconds in run.items():
            seen.setdefault(key, []).append(seconds)
    return {key: _microseconds(median(each)) for key, each in seen.items()}


def weighed(task: Task, runs: Sequence[Times]) -> Task:
    """`runs` are newest first. `expected_seconds` is then of the whole task."""
    if not (runs := [run for run in runs if run.groups]):
        return task
    if task.split in ("list", "each"):
        found = _medians(_item_times(task.items, run) for run in runs)
        if not found:
            return task
        usual = sum(found.values()) // len(found)
        weights = {key_of("", item): weight for item, weight in found.items()}
        total = sum(found.get(item, usual) for item in task.items) / 1e6
    else:
        weights = _medians(
            {key_of(group, ""): seconds / count for group, (seconds, count) in run.groups.items()}
            | {key_of(*test): seconds for test, seconds in run.tests.items()}
            for run in runs
        )
        weights = dict(heapq.nlargest(_MOST_WEIGHTS, weights.items(), key=lambda item: item[1]))
        # A run that lost a shard is shorter than the task.
        totals = [[sum(side) for side in zip(*run.groups.values(), strict=True)] for run in runs]
        total, tests = max(totals, key=lambda pair: pair[1])
        usual = _microseconds(total / tests)
    return replace(task, weights=weights, usual=usual, expected_seconds=total)


def sized(task: Task, shards: int | None, target: float | None) -> Task:
    """With a target, `shards` is the most, and the count until there are durations."""
    count = shards or USUAL_SHARDS
    if target and task.expected_seconds:
        longest = max(task.weights.values()) / 1e6  # more shards cannot beat one long test
        needed = math.ceil(task.expected_seconds / max(target, longest))
        count = min(max(needed, 1), shards or MOST_SHARDS)
    if task.split in ("list", "each"):
        count = min(count, len(task.items))
    seconds = task.expected_seconds and task.expected_seconds / count
    return replace(task, count=count, expected_seconds=seconds)
