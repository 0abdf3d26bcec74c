"""Decides which planned runs to start now, given those that GitHub has already seen."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Literal

from benchyard.model.work import WorkItem

RUN_NAME = "Measure {commit}, run {sample} of {suite} on {machine}"
"""The API does not show a run's inputs, so the worker puts them in its name."""

_RUN_NAME = re.compile(
    r"Measure (?P<commit>[0-9a-f]{40,64}), run \d+ of (?P<where>.+ on .+)", re.DOTALL
)
_FREE_CANCELLATIONS = 2  # more may be a job's time limit, which GitHub also calls that


@dataclass(frozen=True)
class Started:
    """A run of the worker. `conclusion` is None while it is queued or running."""

    title: str
    conclusion: str | None

    @property
    def has_failed(self) -> bool:
        return self.conclusion not in (None, "success")


@dataclass(frozen=True)
class Decision:
    """What is done about one run of an item. `sample` is that run's number."""

    item: WorkItem
    sample: int
    title: str
    action: Literal["dispatch", "skip", "defer"]
    reason: str


def decide(
    items: Sequence[WorkItem],
    suite: str,
    runs: Sequence[Started],
    capacity: Mapping[str, int],
    attempts: int,
) -> Iterator[Decision]:
    """A decision for each run that an item lacks, in the plan's order.

    `suite` is for items that name none. A commit is given up after `attempts` failures.
    """
    flying = [run for run in runs if run.conclusion is None]
    load = {
        machine: len([run for run in flying if run.title.endswith(f" on {machine}")])
        for machine in capacity
    }
    taken = {run.title: run for run in runs if not run.has_failed}
    failed = {run.title for run in runs} - taken.keys()
    failures_of = _count_failures(runs)
    unknown = next((run for run in flying if not _RUN_NAME.fullmatch(run.title)), None)

    for item in items:
        own_suite, machine = item.suite or suite, item.machine
        failures = failures_of[item.commit, f"{own_suite} on {machine}"]
        titles = {
            n: RUN_NAME.format(commit=item.commit, sample=n, suite=own_suite, machine=machine)
            for n in range(1, item.samples_want + 1)
        }
        for sample in _missing_samples(item, titles, taken, failed):
            title = titles[sample]
            action: Literal["dispatch", "skip", "defer"]
            if title in taken and taken[title].conclusion:
                action = "skip"
                reason = "it has already run; if the plan is fresh, the worker stores elsewhere"
            elif title in taken:
                action = "skip"
                reason = "it is already queued or running"
            elif failures >= attempts:
                action = "skip"
                reason = f"the commit has failed {failures} times on this machine"
            elif unknown:
                action = "defer"
                reason = (
                    f"a run called {unknown.title!r} may be this one; check the worker's run-name"
                )
            elif load[machine] >= capacity[machine]:
                action = "defer"
                reason = f"the machine already has {load[machine]} queued or running"
            else:
                action = "dispatch"
                reason = item.reason
                load[machine] += 1
                taken[title] = Started(title, conclusion=None)
            yield Decision(item, sample, title, action, reason)


def _count_failures(runs: Sequence[Started]) -> Counter[tuple[str, str]]:
    """Counts failed runs by their commit and their "SUITE on MACHINE"."""
    failures: Counter[tuple[str, str]] = Counter()
    cancellations: Counter[tuple[str, str]] = Counter()
    for run in runs:
        if run.has_failed and (name := _RUN_NAME.fullmatch(run.title)):
            key = name["commit"], name["where"]
            if run.conclusion == "cancelled":
                cancellations[key] += 1
                if cancellations[key] <= _FREE_CANCELLATIONS:
                    continue
            failures[key] += 1
    return failures


def _missing_samples(
    item: WorkItem, titles: Mapping[int, str], taken: Mapping[str, Started], failed: Set[str]
) -> list[int]:
    """The numbers of the runs that an item lacks.

    An item that has two runs usually lacks those from 3 on. But if run 3 has succeeded while run 1
    failed or is still going, then 3 is one of the two, and 1 is lacking in its place.
    """
    running = {n for n, title in titles.items() if title in taken and not taken[title].conclusion}
    holes = [n for n in titles if n <= item.samples_have and (titles[n] in failed or n in running)]
    done_early = [n for n in item.samples if titles[n] in taken and n not in running]
    swaps = min(len(holes), len(done_early))
    return holes[:swaps] + [n for n in item.samples if n not in done_early[:swaps]]
