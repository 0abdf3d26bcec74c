"""Makes a plan: packs the files, and sizes each task by its stored durations."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchyard.analysis.order import by_time
from benchyard.analysis.shards.sizing import Times, sized, weighed
from benchyard.errors import InputError, ServiceError
from benchyard.files import split_patterns
from benchyard.flows import options as kinds
from benchyard.flows.archives import ArchiveOptions
from benchyard.flows.options import option, optional
from benchyard.flows.session import Session
from benchyard.flows.shards.tasks import TaskOptions, task_of, tasks_in
from benchyard.model.cases import SKIPPED
from benchyard.model.run import digest
from benchyard.model.shards import MOST_SHARDS, Task
from benchyard.render.words import plural, size
from benchyard.runner import machine
from benchyard.runner.shards.bundle import pack
from benchyard.store.shards import ShardStore
from benchyard.store.testruns import TestStore

_RUNS, _MOST_CASES = 3, 500_000


@dataclass(frozen=True, kw_only=True)
class PlanOptions(ArchiveOptions, TaskOptions):
    tasks: str | None = optional(
        str,
        "Several tasks as TOML or JSON, or a file of it: a table for each, with the options of "
        "one task as its keys.",
        metavar="FILE",
    )
    files: tuple[str, ...] = option(
        kinds.lines,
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
        kinds.boolean, "false", "Do not run a task that has passed with the same files and options."
    )
    reuse_key: str | None = optional(
        str, "Anything else that a pass depends on, such as the runner's set-up.", metavar="TEXT"
    )


def packed(options: PlanOptions, store: ShardStore, skip: Sequence[Path], session: Session) -> str:
    if options.bundle:
        if options.files:
            raise InputError("give either files or bundle")
        if store.lacking([bundle := options.bundle.lower()]):
            raise InputError(f"{store.address} has no bundle {bundle}; check `bundles`")
        store.mark_used(bundle)
        return bundle
    here, started = Path.cwd(), time.monotonic()
    found = pack(split_patterns(options.files, here) or ["."], here, options.limits, skip)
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


def planned(
    options: PlanOptions, address: str | None, suite: str, session: Session
) -> tuple[Task, ...]:
    """`address` is the store with the durations."""
    wishes = tasks_in(options.tasks, options)
    bare = [task_of(name, wish) for name, wish in wishes.items()]
    try:
        runs = (
            list(_times(TestStore(session.open_store(address).backend), suite)) if address else []
        )
    except ServiceError as error:  # every test runs all the same
        session.log.warning(f"{error}\nThe shards are split without durations.")
        runs = []
    tasks = [weighed(task, [run[task.name] for run in runs if task.name in run]) for task in bare]
    tasks = [sized(task, wishes[task.name].shards, wishes[task.name].duration) for task in tasks]
    fixed = sum(task.count for task in tasks if not wishes[task.name].duration)
    if (total := sum(task.count for task in tasks)) > MOST_SHARDS > fixed:
        share = (MOST_SHARDS - fixed) / (total - fixed)
        session.log.warning(f"A matrix has {MOST_SHARDS} jobs at most, so shards last longer.")
        tasks = [
            _with_count(task, int(task.count * share)) if wishes[task.name].duration else task
            for task in tasks
        ]
    if (total := sum(task.count for task in tasks)) > MOST_SHARDS:
        raise InputError(f"that is {total} shards, and a matrix takes {MOST_SHARDS}; use fewer")
    return tuple(tasks)


def _with_count(task: Task, count: int) -> Task:
    whole = task.expected_seconds and task.expected_seconds * task.count
    return sized(replace(task, expected_seconds=whole), max(count, 1), None)


def _times(store: TestStore, suite: str) -> Iterator[Mapping[str, Times]]:
    """Of the newest runs, by task."""
    listed = store.listing(suite, "default") or store.listing(suite, "branch")
    for run in store.read(sorted(listed, key=by_time)[: -_RUNS - 1 : -1]):
        tests: dict[str, dict[tuple[str, str], float]] = {group.config: {} for group in run.groups}
        is_whole = run.counts.tests <= _MOST_CASES and store.has_cases(run)
        for case in store.cases(run) if is_whole else run.notable:
            seconds = 0.0 if case.status == SKIPPED else case.seconds
            tests.setdefault(case.config, {})[case.group, case.name] = seconds
        yield {
            name: Times(
                own, {g.group: (g.seconds, g.tests) for g in run.groups if g.config == name}
            )
            for name, own in tests.items()
        }


def reusing(task: Task, bundle: str, salt: str | None, store: ShardStore, *, local: bool) -> Task:
    """How it is split, ordered or limited does not change whether its tests pass."""
    if task.split == "benchmarks":
        return task
    place = machine.default_machine() if local else sorted(task.dimensions)
    same = (task.name, task.command, task.split, task.items, task.filter, task.directory)
    key = digest(bundle, same, sorted(task.env.items()), task.reports, place, salt, length=64)
    return replace(task, key=key, reused=store.newest_pass(key))
