"""What all splits decide after a try: passed, failed, or worth another."""

import re
from collections.abc import Collection

from benchyard.flows.shards.worker import ShardOver, Tests, Worker
from benchyard.render.words import plural
from benchyard.runner.shards.scripts import may_stop_before_its_end

NO_REPORT = (
    "it left no report, so only its exit code counts; name one in `reports`, or write it to "
    "$BENCHYARD_REPORTS"
)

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
    if can_retry and worker.tries <= worker.shard.task.retries:
        return False
    if found := _OTHER_FAULT.search(worker.last_output):
        worker.doubt = worker.doubt or f"its output says: {found[0]}"
    elif failure and may_stop_before_its_end(worker.script):
        worker.doubt = worker.doubt or (
            "a failure may have ended its script early. Give each command of tests a task of its "
            "own, and build before that."
        )
    raise ShardOver("failed", "")  # the reports say why


def note_doubt(worker: Worker, left_out: Collection[str]) -> None:
    """Notes whether a try of pytest or GoogleTest had more wrong than its failed tests."""
    if left_out:
        worker.doubt = not_run(left_out).message
    elif worker.exit_code and not worker.only_tests_failed:
        worker.doubt = f"it exited with code {worker.exit_code}, and may have failed in other ways"
    else:
        worker.doubt = ""


def not_run(keys: Collection[str]) -> ShardOver:
    """The end of a shard whose command left out some of its tests."""
    return ShardOver("failed", f"{plural(len(keys), 'test')} did not run, such as {min(keys)}")


def require_reports(worker: Worker, failure: str, tests: Tests) -> None:
    """Fails the shard if its task names reports and the command wrote none."""
    declared = worker.shard.task.reports
    if declared and not tests.reports:
        raise ShardOver("failed", failure or f"it wrote no {', '.join(declared)}")
