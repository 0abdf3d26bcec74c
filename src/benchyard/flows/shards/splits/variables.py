"""Runs any command with GoogleTest's variables, from which it chooses its own part."""

import os

from benchyard.analysis.shards.balancing import listing_of
from benchyard.flows.shards.endings import ShardOver
from benchyard.flows.shards.splits.gtest_process import run_binary
from benchyard.flows.shards.splits.tries import NO_REPORT, has_passed, require_reports
from benchyard.flows.shards.worker import Worker
from benchyard.runner.shards.recognising import runner_calls
from benchyard.runner.shards.scripts import heeds_variables


def run(worker: Worker) -> None:
    """Runs the command once."""
    task = worker.shard.task
    worker.split = "variables"
    worker.begin_try()
    status_file = worker.scratch / "status"  # made by a program that heeds the variables
    variables = {
        "GTEST_SHARD_INDEX": str(worker.shard.index),
        "GTEST_TOTAL_SHARDS": str(task.count),
        "GTEST_SHARD_STATUS_FILE": str(status_file),
    }
    # CTest's own report has each binary as a test already.
    if "--output-junit" not in task.command:
        variables["GTEST_OUTPUT"] = f"xml:{worker.reports.folder}{os.sep}"
    elif not heeds_variables(task.command):
        variables = {}
    if task.filter:
        variables["GTEST_FILTER"] = _both(task.filter, worker.environment.get("GTEST_FILTER"))
    ran = run_binary(worker, [], variables)
    worker.reports.add(ran.cases)
    if ran.fault:
        raise ran.fault
    if ran.is_cut:
        why = "a test ended its process, and the rest never ran; the split gtest would run them"
        raise ShardOver("crashed", why)

    tests = worker.read()
    if not (status_file.exists() or heeds_variables(task.command)):
        worker.ignored_split = True
        worker.listing = listing_of(tests.all) if tests.all else None
        _suggest_a_split(worker)
    elif tests.reports:
        worker.listing = "by variables"
    require_reports(worker, ran.failure, tests)
    if tests.failed and task.retries:
        worker.warnings.append("the split `variables` cannot retry a test")
    if not (tests.reports or worker.ignored_split):
        worker.warnings.append(NO_REPORT)
    has_passed(worker, ran.failure, tests.failed, can_retry=False)


def _both(option: str, variable: str | None) -> str:
    """One GoogleTest filter for the task's and the user's variable."""
    wanted, _, unwanted = option.partition("-")
    also_wanted, _, also_unwanted = (variable or "").partition("-")
    if len({wanted, also_wanted} - {"", "*"}) > 1:
        why = "`filter` and GTEST_FILTER both choose tests; keep one, or set split to `gtest`"
        raise ShardOver("not run", why)
    patterns = wanted if wanted not in ("", "*") else also_wanted or "*"
    excluded = ":".join(filter(None, (unwanted, also_unwanted)))
    return f"{patterns}-{excluded}" if excluded else patterns


def _suggest_a_split(worker: Worker) -> None:
    task = worker.shard.task
    calls = runner_calls(task.command, worker.folder)
    if calls and task.split == "auto" and task.count > 1:
        worker.warnings.append(
            f"its script does more than run {calls[0].split} once. Move the rest to `setup`, "
            f"`build` or another task, or set split to `{calls[0].split}` if all may be repeated."
        )
