"""Which planned runs to start now, given those that GitHub has already seen."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Literal

from benchyard.model.work import WorkItem

RUN_NAME = "Measure {commit}, run {sample} of {suite} on {machine}"
"""The API does not show a run's inputs, so the worker puts them in its name."""

_RUN_NAME = re.compile(r"Measure ([0-9a-f]{40,64}), run \d+ of (.+ on .+)", re.DOTALL)
_FREE_CANCELLATIONS = 2  # more may be a job's time limit, which GitHub also calls that


@dataclass(frozen=True)
class Started:
    """A run of the worker. `conclusion` is None while it is queued or running."""

    title: str
    conclusion: str | None


@dataclass(frozen=True)
class Decision:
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
    """One for each run that an item lacks, in the plan's order."""
    flying = [run for run in runs if run.conclusion is None]
    load = {m: sum(run.title.endswith(f" on {m}") for run in flying) for m in capacity}
    taken = {run.title: run for run in runs if run.conclusion in (None, "success")}
    failed = {run.title for run in runs} - taken.keys()
    ends: Counter[tuple[str, str, bool]] = Counter()
    for run in runs:
        if (parts := _RUN_NAME.fullmatch(run.title)) and run.conclusion not in (None, "success"):
            ends[parts[1], parts[2], run.conclusion == "cancelled"] += 1
    unknown = next((run for run in flying if not _RUN_NAME.fullmatch(run.title)), None)

    for item in items:
        where = f"{item.suite or suite} on {item.machine}"
        cancelled = max(ends[item.commit, where, True] - _FREE_CANCELLATIONS, 0)
        failures = ends[item.commit, where, False] + cancelled
        titles = {
            n: RUN_NAME.format(
                commit=item.commit, sample=n, suite=item.suite or suite, machine=item.machine
            )
            for n in range(1, item.samples_want + 1)
        }
        for sample in _numbers(item, titles, taken, failed):
            title = titles[sample]
            action: Literal["dispatch", "skip", "defer"] = "skip"
            if known := taken.get(title):
                reason = "it is already queued or running"
                if known.conclusion:
                    reason = "it has already run; if the plan is fresh, the worker stores elsewhere"
            elif failures >= attempts:
                reason = f"the commit has failed {failures} times on this machine"
            elif unknown:
                action = "defer"
                reason = (
                    f"a run called {unknown.title!r} may be this one; check the worker's run-name"
                )
            elif load[item.machine] >= capacity[item.machine]:
                action, reason = (
                    "defer",
                    f"the machine already has {load[item.machine]} queued or running",
                )
            else:
                action, reason = "dispatch", item.reason
                load[item.machine] += 1
                taken[title] = Started(title, None)
            yield Decision(item, sample, title, action, reason)


def _numbers(
    item: WorkItem, titles: Mapping[int, str], taken: Mapping[str, Started], failed: Set[str]
) -> list[int]:
    """Those after the ones that it has, unless a later run is among those and an earlier is not."""
    early = (n for n in titles if n <= item.samples_have)
    holes = [
        n
        for n in early
        if titles[n] in failed or (titles[n] in taken and not taken[titles[n]].conclusion)
    ]
    counted = [n for n in item.samples if titles[n] in taken and taken[titles[n]].conclusion][
        : len(holes)
    ]
    return [*holes[: len(counted)], *(n for n in item.samples if n not in counted)]
