"""Splits a list of items, such as files or packages, that the user gives to a command."""

import shlex
import tempfile
import time
from collections.abc import Callable, Collection

from benchyard.analysis.shards.balancing import key_of
from benchyard.flows.shards.endings import ShardOver, crash_of
from benchyard.flows.shards.splits.cases import failed_case
from benchyard.flows.shards.splits.tries import NO_REPORT, has_passed, never_ran, require_reports
from benchyard.flows.shards.worker import Worker
from benchyard.model.cases import PASSED, Case
from benchyard.runner.shards.scripts import is_simple, names_pytest
from benchyard.runner.shards.watching import TestWatcher

_NOTHING_COLLECTED = 5  # pytest's exit code


def own_items(worker: Worker, items: Collection[str]) -> list[str]:
    """The items that fall to this shard."""
    share = worker.take_share([key_of("", item) for item in items])
    urgent_first = sorted(share.keys, key=lambda key: key not in share.urgent)
    return [key.removeprefix("::") for key in urgent_first]


def run_as_list(worker: Worker) -> None:
    """Runs the command once with all of the shard's items.

    A retry is of the whole list, as only the command knows which item a test belongs to.
    """
    task = worker.shard.task
    items = own_items(worker, task.items)
    is_pytest = names_pytest(worker.script)
    if not is_pytest:  # other commands need not count their tests
        worker.listing = None
    if not items:
        return
    if task.test_timeout:
        worker.warnings.append("the split `list` knows no single test, so test-timeout is not held")
    list_file = worker.scratch / "items"
    list_file.write_bytes("".join(f"{item}\n" for item in items).encode())
    arguments = [] if "SHARD_LIST" in task.command else items
    while True:
        worker.begin_try()
        variables = {"BENCHYARD_SHARD_LIST": str(list_file)}
        if is_pytest:
            report = shlex.quote(f"--junitxml={worker.reports.folder / 'pytest.xml'}")
            variables["PYTEST_ADDOPTS"] = f"{worker.environment.get('PYTEST_ADDOPTS', '')} {report}"
        failure = worker.run(arguments, variables)
        tests = worker.read()
        if is_pytest and is_simple(worker.script) and worker.exit_code == _NOTHING_COLLECTED:
            failure = ""
        require_reports(worker, failure, tests)
        if not tests.reports:
            worker.listing = None
            worker.warnings.append(f"{NO_REPORT}. If it takes one item, set split to `each`")
        if has_passed(worker, failure, tests.failed, can_retry=True):
            return


class _OneTest(TestWatcher):
    """Takes a whole program for one test."""

    def running(self, pid: int) -> dict[str, float]:
        return {"": self.began}


def run_each(worker: Worker) -> None:
    """Runs the command once for each of the shard's items."""

    def run_item(item: str) -> str:
        own = tempfile.mkdtemp(
            dir=worker.reports.folder
        )  # or each would replace the last one's report
        limit = _OneTest(worker.shard.task.test_timeout)
        ended = worker.watch([item], {"BENCHYARD_REPORTS": own}, limit)
        worker.reports.keep_declared()
        if worker.is_out_of_time:
            raise worker.out_of_time([item])
        if not ended.problem:
            return ""
        return crash_of(ended) or ended.problem.message

    run_one_by_one(worker, own_items(worker, worker.shard.task.items), run_item)


def run_one_by_one(worker: Worker, items: list[str], run_item: Callable[[str], str]) -> None:
    """Runs each item, and retries those that fail. `run_item` returns why one failed, if it did.

    Each item is reported as a test of its own, which is how its duration reaches the next plan.
    """
    while items:
        worker.begin_try()
        cases: list[Case] = []
        failed = []
        try:
            for item in items:
                worker.log.info(f"Running {item}")
                started = time.monotonic()
                failure = run_item(item)
                seconds = time.monotonic() - started
                if failure:
                    failed.append(item)
                    cases.append(failed_case("", item, failure, worker.last_output, seconds))
                else:
                    cases.append(("", item, PASSED, seconds, 1, None))
        except ShardOver as ending:
            left = [key_of("", item) for item in items[len(cases) + 1 :]]
            raise never_ran(worker, ending, left) from None
        finally:
            worker.reports.add(cases)
        if has_passed(worker, "", worker.read().failed, can_retry=bool(failed)):
            return
        items = failed
