"""The ways of running one shard's part of a task, a module for each kind of test runner.

Each is a function that takes the shard's `Worker`. It returns if that part passed, and otherwise
raises `ShardOver`.
"""

from collections.abc import Callable

from benchyard.flows.shards.splits import (
    benchmarks,
    ctest,
    go,
    gtest,
    items,
    javascript,
    nextest,
    pytest,
    variables,
)
from benchyard.flows.shards.worker import Worker
from benchyard.model.shards import Split
from benchyard.runner.shards.recognising import split_of

_SPLITS: dict[Split, Callable[[Worker], None]] = {
    "variables": variables.run,
    "gtest": gtest.run,
    "pytest": pytest.run,
    "ctest": ctest.run,
    "go": go.run,
    "jest": javascript.run_jest,
    "vitest": javascript.run_vitest,
    "nextest": nextest.run,
    "list": items.run_as_list,
    "each": items.run_each,
    "benchmarks": benchmarks.run,
}


def run_part(worker: Worker) -> None:
    """Runs the shard's part in the way that its task names, or that fits its command."""
    task = worker.shard.task
    split = split_of(task.command, worker.folder) if task.split == "auto" else task.split
    worker.split = split
    _SPLITS[split](worker)
