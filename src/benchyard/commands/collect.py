"""Account for every shard of a plan, and report on all their tests as one run."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchyard.commands import tests
from benchyard.errors import InputError
from benchyard.flows import options as kinds
from benchyard.flows.options import option, optional
from benchyard.flows.session import Session
from benchyard.flows.shards import remote
from benchyard.flows.shards.collecting import Collected, CollectOptions, collect, show_output
from benchyard.flows.shards.results import Arrived, read_plan, results_in
from benchyard.model.shards import Plan
from benchyard.render import shards as render
from benchyard.services.github.workflow_runs import WorkflowApi
from benchyard.store.shards import ShardStore

OUTPUTS = {
    "verdict": "`passed` or `failed`.",
    "failed-shards": "The shards that did not pass, split by spaces.",
    "run-file": "With benchmarks: their one run, for `record` and `compare`.",
    **tests.OUTPUTS,
}


@dataclass(frozen=True, kw_only=True)
class Options(remote.RemoteOptions, CollectOptions):
    LEFT_OUT = ("suite", "matrix")  # the plan has the name

    name: str | None = optional(
        str, "The suite or the plan's id that `shard --trigger` had.", positional=True, only="cli"
    )
    plan: str = option(str, "benchyard-plan", "The folder with the plan.", metavar="DIR")
    results: tuple[str, ...] = option(
        kinds.lines, "benchyard-shards", "Folders that hold the shards' results.", metavar="DIR"
    )
    jobs_result: str | None = optional(
        kinds.one_of("success", "failure", "cancelled", "skipped"),
        "The `needs.<job>.result` of the shards, which shows a re-run that left no result.",
        metavar="WORD",
    )
    bundles: str | None = optional(str, "As `shard` had it, if it did.", metavar="STORE")
    timeout: float = option(
        kinds.duration, "80m", "How long to wait for a name; 0 is forever.", only="cli"
    )


def execute(options: Options, session: Session) -> Collected:
    if options.name:
        if not (address := options.bundles or options.store):
            raise InputError("give the --store that `shard --trigger` had")
        shared = ShardStore(session.open_store(address).backend)
        api = remote.api_of(options, session) if options.repository else None
        return waited(shared.plan(options.name), shared, api, options.timeout, options, session)
    plan, _ = read_plan(options.plan)
    address = plan.bundles and (options.bundles or plan.bundles)
    store = ShardStore(session.open_store(address).backend) if address else None
    folders = {os.path.realpath(folder) for folder in options.results}
    arrived = [each for at in sorted(folders) for each in results_in(Path(at), session.log)]
    with tempfile.TemporaryDirectory(prefix="benchyard-") as scratch:
        jobs = options.jobs_result
        return collect(plan, arrived, store, Path(scratch), options, session, jobs=jobs)


def waited(
    plan: Plan,
    store: ShardStore,
    api: WorkflowApi | None,
    seconds: float,
    options: CollectOptions,
    session: Session,
) -> Collected:
    shards = {shard.id: shard for shard in plan.shards}

    def show(each: Arrived) -> None:
        if shard := shards.get(each.result.shard):
            if options.show == "all" or (
                options.show == "failed" and each.result.status != "passed"
            ):
                show_output(shard, each, options, session)
            else:
                session.log.info(render.line(shard, each.result))

    with tempfile.TemporaryDirectory(prefix="benchyard-") as name:
        scratch = Path(name)
        arrived = remote.wait(plan, store, api, seconds, scratch, options.limits, show, session)
        return collect(plan, arrived, store, scratch, options, session, is_shown=True)
