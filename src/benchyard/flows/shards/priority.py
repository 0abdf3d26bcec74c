"""Priority between plans. GitHub has none, so a plan holds back while more urgent jobs wait.

A job's name is all that another plan can see of it, so the name carries the priority.
"""

import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from benchyard.flows.github import GitHub
from benchyard.flows.options import duration, option
from benchyard.log import Log
from benchyard.model.shards import Plan, Shard, Task
from benchyard.render.words import plural
from benchyard.services.github.queue import ActiveJob, QueueApi

T = TypeVar("T")

_USUAL_PRIORITY = Task.priority
_PRIORITY_IN_NAME = re.compile(r"\(priority (\d{1,9})\)")
_NAME_OF_A_SHARD = re.compile(r"\S \d+/\d+( \(priority \d+\))?$")
_MOST_RUNS = 20  # whose jobs are listed in one look, at a request for each
_PATIENCE = 5.0  # seconds for GitHub to answer in one look
_BETWEEN_LOOKS = 20.0  # seconds


@dataclass(frozen=True, kw_only=True)
class PriorityOptions:
    priority_wait: float = option(
        duration,
        "10m",
        "The most time to hold the shards back while more urgent jobs wait for their runners. It "
        "needs `actions: read`. With 0, the queue is not looked at.",
        metavar="TIME",
    )


def job_name(shard: Shard) -> str:
    """The name of a shard's job, which shows any priority but the usual one."""
    if shard.task.priority == _USUAL_PRIORITY:
        return shard.title
    return f"{shard.title} (priority {shard.task.priority})"


def give_way(plan: Plan, github: GitHub, seconds: float, log: Log) -> None:
    """Waits, for at most `seconds`, while more urgent jobs wait for the runners of this plan.

    It never fails. If GitHub does not show the queue, and quickly, nothing is waiting.
    """
    tasks = [task for task in plan.tasks if not task.reused]
    if not seconds or not tasks or _most_urgent(tasks) == 0:
        return
    deadline = time.monotonic() + seconds
    ahead = _look(github, tasks)
    if not ahead.waiting:
        return
    first = min(ahead.waiting, key=_priority_of)
    log.info(
        f"Giving way to {plural(len(ahead.waiting), 'more urgent job')}, such as {first.name} in "
        f"run {first.run_id}, for up to {seconds:g} s (priority-wait)."
    )
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(_BETWEEN_LOOKS, left))
        # To save requests, the whole queue is read again only when the known jobs are on their way.
        ahead = _look(github, tasks, ahead.run_ids)
        if not ahead.waiting:
            ahead = _look(github, tasks)
        if not ahead.waiting:
            log.info("There is no more reason to hold back, so the shards start.")
            return
    log.info("More urgent jobs still wait, but the time is up, so the shards start.")


@dataclass(frozen=True)
class _Ahead:
    """The jobs to give way to, and the runs in which that can be seen."""

    waiting: list[ActiveJob]
    run_ids: set[int]


def _ahead_of(tasks: Sequence[Task], jobs: Sequence[ActiveJob]) -> _Ahead:
    """Finds the jobs that wait for a task's runners and are more urgent than every task.

    A plan's jobs start together, so to give way for one task would hold back the others too.
    """
    ahead = _Ahead([], set())
    priority = _most_urgent(tasks)
    wanted = [Shard(task, 0).runs_on for task in tasks]
    shards_at_work = [job for job in jobs if job.has_runner and _NAME_OF_A_SHARD.search(job.name)]
    for job in jobs:
        if job.has_runner or _priority_of(job) >= priority:
            continue
        if not any(_share_runners(job.labels, _labels_in(runs_on)) for runs_on in wanted):
            continue
        if _may_hold_a_runner_of(job):
            # Then it must be sure to get another. Only a shard's runner is sure to come free,
            # since any other job may be a planner that is waiting as we are.
            before = next((each for each in shards_at_work if _can_follow(job, each)), None)
            if not before:
                continue
            ahead.run_ids.add(before.run_id)
        ahead.waiting.append(job)
        ahead.run_ids.add(job.run_id)
    return ahead


def _most_urgent(tasks: Iterable[Task]) -> int:
    return min(task.priority for task in tasks)


def _priority_of(job: ActiveJob) -> int:
    found = _PRIORITY_IN_NAME.search(job.name)
    return int(found[1]) if found else _USUAL_PRIORITY


def _labels_in(runs_on: object) -> list[str]:
    """The labels of a `runs-on`. GitHub does not tell the group that a job waits for."""
    labels = runs_on.get("labels") if isinstance(runs_on, dict) else runs_on
    return labels if isinstance(labels, list) else []


def _folded(labels: Iterable[str]) -> set[str]:
    return {label.lower() for label in labels}


def _share_runners(some: Iterable[str], others: Iterable[str]) -> bool:
    """Whether every runner for one of these sets of labels would also do for the other."""
    fewer, more = sorted((_folded(some), _folded(others)), key=len)
    return bool(fewer) and fewer <= more


def _can_follow(waiting: ActiveJob, running: ActiveJob) -> bool:
    """Whether the runner of one job has all the labels that another waits for."""
    return _folded(waiting.labels) <= _folded(running.labels)


def _may_hold_a_runner_of(job: ActiveJob) -> bool:
    """Whether we may be running on a runner that this job could have. Its labels are not known."""
    if "GITHUB_ACTIONS" not in os.environ:
        return False
    is_hosted = os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted"
    return not (is_hosted and "self-hosted" in _folded(job.labels))


def _look(github: GitHub, tasks: Sequence[Task], run_ids: Iterable[int] | None = None) -> _Ahead:
    """Reads the jobs of these runs, or else of the newest ones that are under way."""
    deadline = time.monotonic() + _PATIENCE
    if run_ids is None:
        # A run with jobs in the queue may have either status.
        listings = [
            partial(QueueApi(*github).run_ids, "queued"),
            partial(QueueApi(*github).run_ids, "in_progress"),
        ]
        run_ids = dict.fromkeys(_all_by(deadline, listings))
    calls = [partial(QueueApi(*github).jobs, run_id) for run_id in list(run_ids)[:_MOST_RUNS]]
    return _ahead_of(tasks, _all_by(deadline, calls))


def _all_by(deadline: float, calls: Sequence[Callable[[], list[T]]]) -> list[T]:
    """Makes the calls at once, and joins the answers of those that succeed in time.

    A pool would wait at exit for a call that hangs, or that sits out a rate limit.
    """
    answers: list[list[T]] = [[] for _ in calls]

    def make(number: int) -> None:
        with suppress(Exception):  # no answer is worth a failed run
            answers[number] = calls[number]()

    threads = [threading.Thread(target=make, args=(n,), daemon=True) for n in range(len(calls))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return [item for answer in answers for item in answer]
