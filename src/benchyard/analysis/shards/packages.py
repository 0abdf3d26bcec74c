"""Decides which Go packages are split by their tests, and what packages and tests weigh."""

from collections.abc import Mapping, Sequence

from benchyard.analysis.shards.balancing import key_of
from benchyard.model.shards import Task

_PIECES_TO_A_SHARD = 3  # a longer package would leave too little room to even the shards out
_LIGHTEST = 1  # microseconds, since a weight of 0 counts as unknown


def to_split(packages: Sequence[str], task: Task) -> list[str]:
    """The packages that are too long to stay whole, and that gain more than their start costs."""
    if task.count == 1:
        return []
    known = [package for package in packages if package in task.spans]
    if not known:
        return list(packages) if len(packages) < task.count else []
    total = sum(task.spans[package] + task.starts.get(package, 0) for package in known)
    longest_whole = total / task.count / _PIECES_TO_A_SHARD
    return [
        package
        for package in known
        if task.spans[package] > max(longest_whole, task.starts.get(package, 0))
    ]


def package_weights(task: Task, tests: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """The weight of each whole package, and of each test of those in `tests`.

    Tests that run side by side add up to more than their package's time, so they are scaled to it.
    """
    weights = {
        key_of(package, ""): span + task.starts.get(package, 0)
        for package, span in task.spans.items()
    }
    own_times = _with_subtests(task.weights)
    for package, names in tests.items():
        keys = (key_of(package, name) for name in names)
        known = {key: own_times[key] for key in keys if key in own_times}
        span = task.spans.get(package)
        if not span:
            continue
        usual = task.weights.get(key_of(package, ""), task.usual)
        scale = span / (sum(known.values()) + usual * (len(names) - len(known)))
        for key, weight in {**known, key_of(package, ""): usual}.items():
            weights[key] = max(round(weight * scale), _LIGHTEST)
    return weights


def _with_subtests(weights: Mapping[str, int]) -> dict[str, int]:
    """Each test's time or that of its subtests, which Go leaves out where they run in parallel."""
    times: dict[str, int] = {}
    of_subtests: dict[str, int] = {}
    for key in sorted(weights, key=len, reverse=True):  # a subtest before its test
        times[key] = max(weights[key], of_subtests.get(key, 0))
        package, _, name = key.partition("::")
        if parent := name.rpartition("/")[0]:
            above = key_of(package, parent)
            of_subtests[above] = of_subtests.get(above, 0) + times[key]
    return times
