"""Runs one process of GoogleTest, and keeps the results that a crash would take with it."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from benchyard.flows.shards.endings import ShardOver, fault_of, how_it_died
from benchyard.flows.shards.splits.cases import failed_case
from benchyard.flows.shards.worker import Worker
from benchyard.formats.testruns.fields import detail
from benchyard.model.cases import PASSED, Case
from benchyard.runner.shards.gtest_output import Finished, GoogleTestOutput, first_failure_in


class Ran(NamedTuple):
    cases: list[Case]
    """The results that are in no report."""
    failure: str
    """Why the command failed, if it did."""
    is_cut: bool
    """The last of `cases` ended the process."""
    fault: ShardOver | None
    """It crashed or hung outside any test, or the shard's time is up."""
    has_failed_outside_tests: bool


def run_binary(worker: Worker, arguments: list[str], variables: Mapping[str, str]) -> Ran:
    running_file = worker.scratch / "running"  # removed by a binary that comes to its end
    running_file.unlink(missing_ok=True)
    variables = {**variables, "TEST_PREMATURE_EXIT_FILE": str(running_file), "GTEST_BRIEF": "0"}
    if arguments and "--gtest_brief" in worker.script:  # which hides each test's start
        arguments = [*arguments, "--gtest_brief=0"]
    output = GoogleTestOutput(worker.shard.task.test_timeout)
    ended = worker.watch(arguments, variables, output)
    failure = ended.problem.message if ended.problem else ""
    is_failed_outside = output.has_failed_outside_tests
    fault = fault_of(ended, has_failed_test=True)
    if worker.shard.task.test_timeout and not (arguments or output.first_test_began):
        worker.warnings.append("the split `variables` holds only GoogleTest to test-timeout")
    if not (running_file.exists() or fault):
        return Ran([], failure, False, None, is_failed_outside)

    # Without the file, what looked like GoogleTest's output may have been only quoted.
    is_its_own = running_file.exists() or bool(arguments)
    cases = list(map(_case_of, output.unreported)) if is_its_own else []
    test = output.current if is_its_own else None
    if test and worker.is_out_of_time:
        fault = worker.out_of_time([test])
    elif test:
        group, _, name = test.partition(".")
        seconds = time.monotonic() - output.since
        why = output.hung.get(test) or how_it_died(ended)
        cases.append(failed_case(group, name, why, output.output, seconds))
        return Ran(cases, failure, True, None, is_failed_outside)
    return Ran(
        cases,
        failure,
        False,
        fault or ShardOver("crashed", "it exited in the middle of its tests"),
        is_failed_outside,
    )


def _case_of(test: Finished) -> Case:
    group, _, name = test.name.partition(".")
    why = None if test.status == PASSED else detail(first_failure_in(test.output), test.output)
    return group, name, test.status, test.seconds, 1, why
