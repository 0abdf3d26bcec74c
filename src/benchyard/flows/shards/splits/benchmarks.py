"""Splits a folder of benchmark executables."""

import re
from dataclasses import replace

from benchyard.flows.benchmarks.reading import read_results
from benchyard.flows.benchmarks.recording import write_run
from benchyard.flows.shards.splits.items import own_items, run_one_by_one
from benchyard.flows.shards.worker import Worker
from benchyard.model.measurement import Results, combined
from benchyard.model.run import Run, outcome_of
from benchyard.model.shards import RUN_FILE
from benchyard.runner import machine
from benchyard.runner.harnesses.executables import Executables
from benchyard.runner.workspace import Workspace


def run(worker: Worker) -> None:
    """Measures the shard's executables, and writes its run file anew after each."""
    task = worker.shard.task
    workspace = Workspace(
        worker.folder,
        worker.environment,
        read_results,
        worker.log,
        stop=worker.stop,
    )
    found = Executables(task.command, re.compile(task.items[0]), task.filter).programs(workspace)
    programs = {program.name: program for program in found}
    done: dict[str, Results] = {}

    def measure(name: str) -> str:
        done[name] = programs[name].measure(replace(workspace, timeout=worker.time_left))
        results = combined(list(done.values()))
        whole = Run(
            worker.shard.id,
            task.name,
            machine.default_machine(),
            outcome_of(results),
            results.measurements,
            hardware=machine.describe(),
            problems=results.problems,
            warnings=results.warnings,
        )
        write_run(whole, worker.out / RUN_FILE)
        return "; ".join(map(str, done[name].problems))

    run_one_by_one(worker, own_items(worker, programs), measure)
