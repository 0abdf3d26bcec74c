"""What all splits decide after a try: passed, failed, or worth another."""

from collections.abc import Collection

from benchyard.flows.shards.worker import ShardOver, Tests, Worker, did_not_run

NO_REPORT = (
    "it left no report, so only its exit code counts; name one in `reports`, or write it to "
    "$BENCHYARD_REPORTS"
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
    raise ShardOver("failed", "")  # the reports say why


def not_run(keys: Collection[str]) -> ShardOver:
    """The end of a shard whose command left out some of its tests."""
    return ShardOver("failed", did_not_run(keys))


def require_reports(worker: Worker, failure: str, tests: Tests) -> None:
    """Fails the shard if its task names reports and the command wrote none."""
    declared = worker.shard.task.reports
    if declared and not tests.reports:
        raise ShardOver("failed", failure or f"it wrote no {', '.join(declared)}")
