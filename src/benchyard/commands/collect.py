"""Account for every shard of a plan, and report on all their tests as one run."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchyard.errors import InputError
from benchyard.flows.options import duration, group, lines, one_of, option, optional
from benchyard.flows.session import Session
from benchyard.flows.shards.collecting import CollectOptions, collect, wait_and_collect
from benchyard.flows.shards.outcome import Collected
from benchyard.flows.shards.remote import RemoteOptions, api_of
from benchyard.flows.shards.results import open_shard_store, read_plan, results_in
from benchyard.flows.testruns import reporting

OUTPUTS = {
    "verdict": "`passed` or `failed`.",
    "failed-shards": "The shards that did not pass, split by spaces.",
    "files-dir": "The folder with the files that the shards brought back, if there are any.",
    "run-file": "With benchmarks: their one run, for `record` and `compare`.",
    **reporting.OUTPUTS,
    "test-run-file": reporting.REFUSED_RUN_HELP,
}


@dataclass(frozen=True, kw_only=True)
class Options:
    # The plan names the suite.
    collecting: CollectOptions = group(CollectOptions, without=("suite", "matrix"))
    remote: RemoteOptions = group(RemoteOptions)
    name: str | None = optional(
        str, "The suite or the plan's id that `shard --trigger` had.", positional=True, only="cli"
    )
    plan: str = option(str, "benchyard-plan", "The folder with the plan.", metavar="DIR")
    results: tuple[str, ...] = option(
        lines, "benchyard-shards", "Folders that hold the shards' results.", metavar="DIR"
    )
    jobs_result: str | None = optional(
        one_of("success", "failure", "cancelled", "skipped"),
        "The `needs.<job>.result` of the shards' job, so that a re-run with no result is red.",
        metavar="WORD",
    )
    bundles: str | None = optional(
        str, "The `bundles` that `shard` was given, if any.", metavar="STORE"
    )
    timeout: float = option(
        duration, "80m", "How long to wait for a name; 0 is forever.", only="cli"
    )


def execute(options: Options, session: Session) -> Collected:
    if options.name:
        return _of_a_trigger(options.name, options, session)
    plan, _ = read_plan(options.plan)
    store = open_shard_store(options.bundles or plan.bundles, session) if plan.bundles else None
    folders = sorted({os.path.realpath(folder) for folder in options.results})
    arrived = [each for folder in folders for each in results_in(Path(folder), session.log)]
    with tempfile.TemporaryDirectory(prefix="benchyard-") as name:
        scratch = Path(name)
        return collect(
            plan, arrived, store, scratch, options.collecting, session, jobs=options.jobs_result
        )


def _of_a_trigger(name: str, options: Options, session: Session) -> Collected:
    """Collects a plan that `shard --trigger` sent, whose shards report to the store."""
    address = options.bundles or options.collecting.reporting.store
    if not address:
        raise InputError("give the --store that `shard --trigger` had")
    store = open_shard_store(address, session)
    api = api_of(options.remote, session) if options.remote.repository else None
    plan = store.plan(name)
    return wait_and_collect(plan, store, api, options.timeout, options.collecting, session)
