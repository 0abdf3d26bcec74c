"""Splits GoogleTest binaries, and any command that heeds GoogleTest's variables."""

import json
import os
from collections.abc import Collection

from benchyard.analysis.shards.balancing import key_of, listing_of
from benchyard.flows.shards.splits.tries import (
    NO_REPORT,
    has_passed,
    not_run,
    note_doubt,
    require_reports,
)
from benchyard.flows.shards.worker import ShardOver, Tests, Worker
from benchyard.runner.shards.scripts import heeds_variables, split_of


def run_by_variables(worker: Worker) -> None:
    """Runs the command once, and lets it choose its own part from GoogleTest's variables."""
    worker.begin_try()
    failure, tests = _run_once(worker, [], by_variables=True)
    require_reports(worker, failure, tests)
    if tests.failed and worker.shard.task.retries:
        worker.warnings.append("only the splits gtest, pytest, list and each can retry a test")
    if not (tests.reports or worker.ignored_split):
        worker.warnings.append(NO_REPORT)
    has_passed(worker, failure, tests.failed, can_retry=False)


def run(worker: Worker) -> None:
    """Runs a GoogleTest binary's part.

    Until there are stored durations, GoogleTest's variables choose it. After that, and for a retry,
    a filter of exact names does.
    """
    due: set[str] | None = None
    if worker.shard.task.weights:
        due = set(worker.share(_list_tests(worker)))
        if not due:
            return
    while True:
        worker.begin_try()
        arguments = [f"--gtest_output=xml:{worker.reports}{os.sep}"]
        if due:
            arguments.append(_filter_flag(worker, due))
        failure, tests = _run_once(worker, arguments, by_variables=due is None)
        if not tests.reports:
            raise ShardOver("failed", failure or "it wrote no report")
        failed_suites = {key for key in tests.failed if key.endswith("::")}  # in their own set-up
        left_out = due - tests.all if due else set()
        note_doubt(worker, left_out)
        if due:
            if left_out and not tests.failed:
                raise not_run(left_out)
            if tests.all - failed_suites - due:
                worker.ignored_split = True
                worker.listing = listing_of(tests.all)
        if has_passed(worker, failure, tests.failed, can_retry=not failed_suites):
            return
        # A script may have stopped before another binary, so only a bare one is narrowed.
        if worker.only_tests_failed and split_of(worker.script, worker.folder) == "gtest":
            due = tests.failed | tests.skipped  # --gtest_fail_fast skips the rest


def _filter_flag(worker: Worker, keys: Collection[str]) -> str:
    """The flag that selects these tests. It names a file, as one argument holds only 128 KiB."""
    names = ":".join(key.replace("::", ".", 1) for key in sorted(keys))
    path = worker.scratch / "flags"
    path.write_bytes(f"--gtest_filter={names}\n".encode())
    return f"--gtest_flagfile={path}"


def _run_once(worker: Worker, arguments: list[str], *, by_variables: bool) -> tuple[str, Tests]:
    """Runs the command. Returns why it failed, if it did, and the tests in its reports."""
    shard = worker.shard
    status_file = worker.scratch / "status"  # made by a program that heeds the variables
    running_file = worker.scratch / "running"  # removed by one that comes to its end
    variables = {
        "GTEST_OUTPUT": f"xml:{worker.reports}{os.sep}",
        "TEST_PREMATURE_EXIT_FILE": str(running_file),
    }
    if shard.task.filter:
        variables["GTEST_FILTER"] = shard.task.filter
    if by_variables:
        variables["GTEST_SHARD_INDEX"] = str(shard.index)
        variables["GTEST_TOTAL_SHARDS"] = str(shard.task.count)
        variables["GTEST_SHARD_STATUS_FILE"] = str(status_file)
    failure = worker.run(arguments, variables)
    if running_file.exists():
        raise ShardOver("crashed", "it exited in the middle of its tests")
    tests = worker.read()
    if by_variables and not (status_file.exists() or heeds_variables(shard.task.command)):
        worker.ignored_split = True
        worker.listing = listing_of(tests.all) if tests.all else None
    elif by_variables and tests.reports:
        worker.listing = "by variables"
    return failure, tests


def _list_tests(worker: Worker) -> list[str]:
    """Asks the command for its tests' keys.

    The lists go into a folder, where each binary of a script leaves a file of its own.
    """
    folder = worker.scratch / "lists"
    arguments = ["--gtest_list_tests", f"--gtest_output=json:{folder}{os.sep}"]
    failure = worker.run(arguments, {"GTEST_FILTER": worker.shard.task.filter or "*"}, echo=False)
    keys = []
    try:
        for path in folder.iterdir():
            for suite in json.loads(path.read_bytes().decode(errors="replace"))["testsuites"]:
                keys += [key_of(suite["name"], test["name"]) for test in suite["testsuite"]]
    except (OSError, ValueError, KeyError, TypeError):
        why = failure or "it gave no list"
        raise ShardOver("failed", f"{why} when asked for its tests; see `split`") from None
    return keys
