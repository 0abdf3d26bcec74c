"""What all splits decide after a try: passed, failed, or worth another."""

import re
from collections.abc import Collection

from benchyard.flows.shards.endings import ShardOver, shown
from benchyard.flows.shards.reports import Tests
from benchyard.flows.shards.worker import Worker
from benchyard.render.words import plural
from benchyard.runner.shards.scripts import may_stop_before_its_end

NO_REPORT = (
    "it left no report, so only its exit code counts; name one in `reports`, or write it to "
    "$BENCHYARD_REPORTS"
)

CUT_SHORT = "a test ended its process, so what that process checks at its end was not checked"

_TESTS_FAILED = 1  # the exit code of most runners
# What runners and sanitizers print when more is wrong than that tests failed.
_OTHER_FAULT = re.compile(
    r"stopping after \d+ failures?|Required test coverage.* not reached|Coverage failure"
    r"|coverage threshold.* not met|does not meet.* threshold|\w+Sanitizer"
)


def has_passed(worker: Worker, failure: str, failed: Collection[str], *, can_retry: bool) -> bool:
    """Returns True if the try passed, and False if another is due. Otherwise the shard has failed.

    `failure` says why the command failed, if it did, and `failed` are the tests that did.
    """
    if not failed:
        if failure:
            raise ShardOver("failed", failure)
        return True
    if can_retry and worker.may_retry:
        return False
    if fault := other_fault(worker):
        worker.doubt = worker.doubt or fault
    elif failure and may_stop_before_its_end(worker.script):
        worker.doubt = worker.doubt or (
            "a failure may have ended its script early. Give each command of tests a task of its "
            "own, and build before that."
        )
    raise ShardOver("failed", "")  # the reports say why


def other_fault(worker: Worker) -> str:
    """Says so if the last output shows that more is wrong than failed tests."""
    found = _OTHER_FAULT.search(worker.last_output)
    return f"its output says: {found[0]}" if found else ""


def doubt_about_exit(worker: Worker, tests_failed: int = _TESTS_FAILED) -> str:
    """Says so if the last exit code is not the one with which the runner reports failed tests."""
    if worker.exit_code in (0, tests_failed):
        return ""
    return f"it exited with code {worker.exit_code}, and may have failed in other ways"


def never_ran(worker: Worker, ending: ShardOver, keys: Collection[str]) -> ShardOver:
    """Adds to a shard's end what it did not get to."""
    if not keys:
        return ending
    return ShardOver(ending.status, f"{ending.message}; {worker.tell_unrun(keys)}")


def not_run(keys: Collection[str]) -> ShardOver:
    """The end of a shard whose command left out some of its tests."""
    return ShardOver(
        "failed", f"{plural(len(keys), 'test')} did not run, such as {shown(min(keys))}"
    )


def require_reports(worker: Worker, failure: str, tests: Tests) -> None:
    """Fails the shard if its task names reports and the command wrote none."""
    declared = worker.shard.task.reports
    if declared and not tests.reports:
        raise ShardOver("failed", failure or f"it wrote no {', '.join(declared)}")
