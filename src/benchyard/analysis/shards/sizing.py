"""Decides how many shards a task gets, and what its tests weigh."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

from benchyard.analysis.shards.balancing import key_of
from benchyard.model.cases import Span
from benchyard.model.shards import MOST_SHARDS, ShardResult, Task

USUAL_SHARDS = 4

_MICROSECONDS = 1e6  # in a second; a weight is a whole number of them
_LIGHTEST = 200  # the least weight, since reports round a quick test to 0
_MOST_WEIGHTS = 100_000  # that a task keeps: the heaviest
_MOST_FAILED = 1000  # that a task names, to run them first


@dataclass(frozen=True)
class Times:
    """How long one task's tests took in one stored run."""

    tests: Mapping[tuple[str, str], float]
    """Seconds, by a test's group and name."""
    groups: Mapping[str, tuple[float, int]]
    """Each group's seconds and number of tests, which stand in for tests that are not listed."""
    failed: Collection[tuple[str, str]] = ()
    """The tests that failed, if only at first."""
    spans: Sequence[Span] = ()
    lists_all: bool = False

    @property
    def seconds(self) -> float:
        return sum(seconds for seconds, _ in self.groups.values())

    @property
    def count(self) -> int:
        return sum(count for _, count in self.groups.values())


def spans_of(results: Iterable[tuple[str, ShardResult]]) -> tuple[Span, ...]:
    """Joins the times that shards have measured, given with their tasks' names, for the store."""
    seconds: dict[tuple[str, str], float] = {}
    starts: dict[tuple[str, str], list[float]] = {}
    for task, result in results:
        for group in {*result.spans, *result.starts}:
            seconds[task, group] = seconds.get((task, group), 0.0) + result.spans.get(group, 0.0)
            starts.setdefault((task, group), []).append(result.starts.get(group, 0.0))
    return tuple(
        Span(task, group, round(total, 4), round(median(starts[task, group]), 4))
        for (task, group), total in sorted(seconds.items())
    )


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


def _failed(run: Times) -> Times:
    """The part of a run that failed."""
    return Times(dict.fromkeys(run.failed, 0.0), {group: (0.0, 1) for group, _ in run.failed})


def _unlisted_times(run: Times) -> dict[str, float]:
    """For each group, the mean seconds of the tests that are not listed, or else of all."""
    listed_seconds: dict[str, float] = {}
    listed: Counter[str] = Counter()
    for (group, _), seconds in run.tests.items():
        listed_seconds[group] = listed_seconds.get(group, 0.0) + seconds
        listed[group] += 1
    means = {}
    for group, (seconds, count) in run.groups.items():
        if count > listed[group]:
            means[group] = (seconds - listed_seconds.get(group, 0.0)) / (count - listed[group])
        else:
            means[group] = seconds / count
    return means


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
        failed = {
            key_of("", item) for run in runs for item in _item_times(task.items, _failed(run))
        }
        knows_all = True
    else:
        weights = _medians(
            {key_of(group, ""): seconds for group, seconds in _unlisted_times(run).items()}
            | {key_of(*test): seconds for test, seconds in run.tests.items()}
            for run in runs
        )
        is_listed = any(run.lists_all for run in runs)
        knows_all = is_listed and len(weights) <= _MOST_WEIGHTS
        failed = {key_of(*test) for run in runs for test in run.failed}
        weights = dict(Counter(weights).most_common(_MOST_WEIGHTS))
        # A run that lost a shard is shorter than the task.
        fullest = max(runs, key=lambda run: run.count)
        total = fullest.seconds
        usual = _microseconds(total / fullest.count)
    spans = _medians({s.group: s.seconds for s in run.spans if s.group} for run in runs)
    starts = _medians(
        {s.group: s.start_seconds for s in run.spans if s.start_seconds} for run in runs
    )
    if spans:
        groups = {span.group for span in max(runs, key=lambda run: len(run.spans)).spans} - {""}
        total = sum(spans[group] + starts.get(group, 0) for group in groups) / _MICROSECONDS
    return replace(
        task,
        weights=weights,
        usual=usual,
        expected_seconds=total,
        spans=spans,
        starts=starts,
        failed_lately=tuple(sorted(failed)[:_MOST_FAILED]),
        knows_all=knows_all,
    )


def start_seconds(task: Task) -> float:
    """How long each of a task's shards takes to list its tests and to reach the first."""
    return task.starts.get("", 0) / _MICROSECONDS


def sized(task: Task, shards: int | None, target: float | None) -> Task:
    """The task with its number of shards, and the seconds that each should take.

    With a `target` of seconds for a shard, `shards` is the most that it gets, and the number that
    it gets until there are durations.
    """
    count = shards or USUAL_SHARDS
    start = start_seconds(task)
    if target and task.expected_seconds:
        # More shards cannot beat one long test, and none should spend most of its time starting.
        files = [span for group, span in task.spans.items() if group not in task.starts]
        longest = max(files or task.weights.values()) / _MICROSECONDS
        needed = math.ceil(task.expected_seconds / max(target - start, longest, start))
        count = min(max(needed, 1), shards or MOST_SHARDS)
    if task.split in ("list", "each"):
        count = min(count, len(task.items))
    seconds = task.expected_seconds and start + task.expected_seconds / count
    return replace(task, count=count, expected_seconds=seconds)
