"""Runs a shard's tests in as many processes as it takes, so that a crash costs one test.

A *unit* is what a runner can be told to run: a test, a file or a package. A *round* is one process
of the runner, and a *try* is all the rounds that give each due unit a result.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from benchyard.analysis.shards.shares import Share
from benchyard.flows.shards.endings import ShardOver
from benchyard.flows.shards.splits.tries import (
    CUT_SHORT,
    has_passed,
    never_ran,
    not_run,
    other_fault,
)
from benchyard.flows.shards.worker import Worker
from benchyard.model.cases import Case


@dataclass
class Round:
    """What came of one process."""

    cases: list[Case] = field(default_factory=list)
    """Its results, apart from those that it has left in the try's folder."""
    left: list[str] = field(default_factory=list)
    """The units that need another process."""
    left_out: Collection[str] = ()
    """Those that it passed over, as it does when told to stop at a failure."""
    is_cut: bool = False
    """A test ended the process, so `left` needs a restart."""
    fault: ShardOver | None = None
    """What went wrong outside the tests."""
    doubt: str = ""
    """Why its failed tests may not be all that is wrong."""


class Runner(Protocol):
    keeps_order: bool
    """It starts the units in the order in which it gets them."""

    def begin_try(self) -> None: ...

    def run(self, units: list[str]) -> Round: ...

    def to_retry(self, units: Sequence[str], failed: Collection[str]) -> Collection[str]:
        """The units that test again what the `failed` tests did."""


def run_in_rounds(worker: Worker, runner: Runner, share: Share, *, may_end_early: bool) -> None:
    """Runs the share, and retries what fails.

    `may_end_early` says that a failed test could keep a part of the script from running.
    """
    due = share.keys
    while due:
        worker.begin_try()
        runner.begin_try()
        rounds = _run_try(worker, runner, due, share.urgent)
        failed = worker.read().failed
        faults = [each.fault for each in rounds if each.fault]
        left_out = {unit for each in rounds for unit in each.left_out}
        if crashes := [fault for fault in faults if fault.status != "failed"]:
            raise crashes[0]
        if faults and not (failed and worker.may_retry):
            raise faults[0]
        if left_out and not failed:
            raise not_run(left_out)

        doubt = next((each.doubt for each in rounds if each.doubt), "")
        if any(each.is_cut for each in rounds):
            doubt = CUT_SHORT
        worker.doubt = not_run(left_out).message if left_out else doubt
        failure = "a test failed" if failed and may_end_early else ""
        has_failed_suite = any(key.endswith("::") for key in failed)  # no later pass would mend it
        if has_passed(worker, failure, failed, can_retry=not has_failed_suite):
            return
        if not (faults or doubt or may_end_early):
            again = share.with_companions({*runner.to_retry(due, failed), *left_out})
            due = [unit for unit in due if unit in again] or due


def _run_try(
    worker: Worker, runner: Runner, units: list[str], urgent: Collection[str]
) -> list[Round]:
    """Gives each unit a result, the urgent ones first."""
    first = [unit for unit in units if unit in urgent]
    rest = [unit for unit in units if unit not in urgent]
    queue = [first + rest] if runner.keeps_order else [batch for batch in (first, rest) if batch]
    rounds = []
    restarts = 0
    while queue:
        done = runner.run(queue.pop(0))
        done.doubt = done.doubt or other_fault(worker)
        worker.reports.add(done.cases)
        rounds.append(done)
        if done.left:
            queue.insert(0, done.left)
        waiting = [unit for batch in queue for unit in batch]
        if done.fault and done.fault.status != "failed" and not done.is_cut:
            raise never_ran(worker, done.fault, waiting)
        if done.is_cut and done.left:
            worker.restart(restarts, waiting)
            restarts += 1
    return rounds
