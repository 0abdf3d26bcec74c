"""Makes a plan: packs the files, and sizes each task by its stored durations."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchyard.analysis.order import by_time
from benchyard.analysis.shards.sizing import Times, sized, start_seconds, weighed
from benchyard.archives import Limits
from benchyard.errors import InputError, ServiceError
from benchyard.files import split_patterns
from benchyard.flows.options import boolean, lines, option, optional
from benchyard.flows.session import Session
from benchyard.flows.shards.tasks import TaskOptions, task_of
from benchyard.model.cases import FLAKY, SKIPPED, TestRun
from benchyard.model.run import digest
from benchyard.model.shards import MOST_SHARDS, Task
from benchyard.render.words import plural, size
from benchyard.runner import machine
from benchyard.runner.shards.bundle import pack
from benchyard.store import Store
from benchyard.store.shards import ShardStore
from benchyard.store.testruns import TestStore

_RUNS = 3  # the newest stored ones, whose durations count
_MOST_CASES = 500_000  # of a larger run, only the slowest tests and the groups' totals are read


@dataclass(frozen=True, kw_only=True)
class PlanOptions:
    """Which tasks there are, which files they need, and whether an earlier pass counts."""

    tasks: str | None = optional(
        str,
        "Several tasks as TOML or JSON, or a file of it: a table for each, with the options of "
        "one task as its keys.",
        metavar="FILE",
    )
    files: tuple[str, ...] = option(
        lines,
        "",
        "The files, folders and globs that the commands need; `!` in front leaves out. `--local` "
        "runs in place without them, and the action takes the whole working folder.",
        metavar="PATH",
    )
    bundle: str | None = optional(
        str, "A bundle that is already stored, in place of `files`.", metavar="HASH"
    )
    bundles: str | None = optional(
        str,
        "An S3 store or a shared folder for the files. By default `store`, unless that is in git; "
        "then they travel with the plan.",
        metavar="STORE",
    )
    reuse: bool = option(
        boolean, "false", "Do not run a task that has passed with the same files and options."
    )
    reuse_key: str | None = optional(
        str, "Anything else that a pass depends on, such as the runner's set-up.", metavar="TEXT"
    )


def store_bundle(
    options: PlanOptions, store: ShardStore, skip: Sequence[Path], limits: Limits, session: Session
) -> str:
    """Packs the files, except those in `skip`, into the store. Returns the bundle's hash."""
    if options.bundle:
        if options.files:
            raise InputError("give either files or bundle")
        bundle = options.bundle.lower()
        if store.lacking([bundle]):
            raise InputError(f"{store.address} has no bundle {bundle}; check `bundles`")
        store.mark_used(bundle)
        return bundle
    here = Path.cwd()
    started = time.monotonic()
    found = pack(split_patterns(options.files, here) or ["."], here, limits, skip)
    if found.loose_links:
        session.log.warning(
            f"{plural(len(found.loose_links), 'link')} will point outside the bundle, such as "
            f"{found.loose_links[0]}. Add what the tests need of them to `files`."
        )
    store.mark_used(found.id)
    sent = store.add_blobs(found.blobs, found.read)
    session.log.info(
        f"Bundle {found.id}: {plural(found.files, 'file')}, {size(found.size)}; "
        f"{size(sent)} uploaded in {time.monotonic() - started:.1f} s"
    )
    return found.id


def plan_tasks(
    wishes: Mapping[str, TaskOptions], store: Store | None, suite: str, session: Session
) -> tuple[Task, ...]:
    """Gives each task its durations from the store, and its number of shards."""
    bare = [task_of(name, wish) for name, wish in wishes.items()]
    runs = _stored_times(TestStore(store.backend), suite, session) if store else []
    tasks = []
    for task in bare:
        wish = wishes[task.name]
        times = [run[task.name] for run in runs if task.name in run]
        tasks.append(sized(weighed(task, times), wish.shards, wish.duration))

    # Only a task that asked for a duration can do with fewer shards.
    fixed = sum(task.count for task in tasks if not wishes[task.name].duration)
    total = sum(task.count for task in tasks)
    if fixed < MOST_SHARDS < total:
        share = (MOST_SHARDS - fixed) / (total - fixed)
        session.log.warning(f"A matrix has {MOST_SHARDS} jobs at most, so shards last longer.")
        tasks = [
            _with_count(task, int(task.count * share)) if wishes[task.name].duration else task
            for task in tasks
        ]
        total = sum(task.count for task in tasks)
    if total > MOST_SHARDS:
        raise InputError(f"that is {total} shards, and a matrix takes {MOST_SHARDS}; use fewer")
    return tuple(tasks)


def _with_count(task: Task, count: int) -> Task:
    if task.expected_seconds:  # `sized` takes the time of the whole task
        whole = (task.expected_seconds - start_seconds(task)) * task.count
        task = replace(task, expected_seconds=whole)
    return sized(task, max(count, 1), None)


def _stored_times(store: TestStore, suite: str, session: Session) -> list[Mapping[str, Times]]:
    """The durations in the newest runs, newest first and by task."""
    try:
        listed = store.listing(suite, "default") or store.listing(suite, "branch")
        newest = sorted(listed, key=by_time, reverse=True)[:_RUNS]
        return [_times_in(run, store) for run in store.read(newest)]
    except ServiceError as error:  # every test runs all the same
        session.log.warning(f"{error}\nThe shards are split without durations.")
        return []


def _times_in(run: TestRun, store: TestStore) -> dict[str, Times]:
    tests: dict[str, dict[tuple[str, str], float]] = {group.config: {} for group in run.groups}
    is_whole = run.counts.tests <= _MOST_CASES and store.has_cases(run)
    for case in store.cases(run) if is_whole else run.notable:
        seconds = 0.0 if case.status == SKIPPED else case.seconds
        tests.setdefault(case.config, {})[case.group, case.name] = seconds
    failed = [case for case in run.notable if case.status >= FLAKY]
    return {
        task: Times(
            own,
            {each.group: (each.seconds, each.tests) for each in run.groups if each.config == task},
            [(case.group, case.name) for case in failed if case.config == task],
            [span for span in run.spans if span.config == task],
            lists_all=is_whole,
        )
        for task, own in tests.items()
    }


def with_reuse(
    task: Task, bundle: str, salt: str | None, store: ShardStore, *, local: bool
) -> Task:
    """Gives a task the key of its passes, and the stored pass that stands for it, if any.

    The number of shards, their order and their limits are no part of the key, since they do not
    change whether the tests pass.
    """
    if task.split == "benchmarks":
        return task
    place = machine.default_machine() if local else sorted(task.dimensions)
    same = (task.name, task.command, task.split, task.items, task.filter, task.directory)
    env = sorted(task.env.items())
    key = digest(bundle, same, env, task.reports, place, salt, *task.bring_back, length=64)
    return replace(task, key=key, reused=store.newest_pass(key))
