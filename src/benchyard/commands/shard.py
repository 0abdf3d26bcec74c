"""Split a test command over runners, or over this machine's cores."""

import json
import shlex
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from benchyard.analysis.testruns.gate import Gate
from benchyard.errors import InputError, ServiceError
from benchyard.files import write_whole
from benchyard.flows.github import github_if_any, github_of
from benchyard.flows.identity import DEFAULT_SUITE
from benchyard.flows.options import at_least, boolean, group, names, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.shards.collecting import CollectOptions, collect, wait_and_collect
from benchyard.flows.shards.excusing import with_excuses
from benchyard.flows.shards.local import run_locally
from benchyard.flows.shards.naming import job_label, stored_suite
from benchyard.flows.shards.outcome import Collected
from benchyard.flows.shards.planning import PlanOptions, plan_tasks, store_bundle, with_reuse
from benchyard.flows.shards.priority import PriorityOptions, give_way, job_name
from benchyard.flows.shards.remote import RemoteOptions, trigger
from benchyard.flows.shards.results import open_shard_store
from benchyard.flows.shards.running import Setting
from benchyard.flows.shards.tasks import TaskOptions, tasks_in
from benchyard.flows.stores import ACTION_STORE, NO_SECRETS
from benchyard.flows.testruns.options import FAIL_ON_FLAKY_HELP, FAIL_ON_HELP
from benchyard.model.shards import PLAN_FILE, Plan, encode
from benchyard.render import markdown, terminal
from benchyard.render import shards as render
from benchyard.runner.shards.bundle import unpack
from benchyard.services.github.workflow_runs import WorkflowApi
from benchyard.store.shards import ShardStore

OUTPUTS = {
    "matrix": "For `strategy.matrix`. Each job has `shard`, `name` and `runs-on`.",
    "shards": "How many jobs the matrix has. GitHub refuses one with none, so check this.",
    "plan-dir": "The folder with the plan, to upload as an artifact.",
    "artifact-name": "A name for that artifact.",
    "results-pattern": "Matches the artifacts of this plan's shards.",
    "bundle": "The hash of the files.",
}


@dataclass(frozen=True, kw_only=True)
class Options:
    TRAILING = "command"  # the option that the words after `--` are

    task: TaskOptions = group(TaskOptions)
    collecting: CollectOptions = group(
        CollectOptions,
        in_the_action=(
            "store",
            "suite",
            "matrix",
            "config",
            "fail-on",
            "fail-on-flaky",
            "max-archive-size",
            "max-archive-entries",
        ),
        changes={
            "store": {
                "help": "Where test runs are kept, for their durations. "
                "Without it the CLI uses none."
            },
            "suite": {
                "help": "Name of this run's history and comment. By default it follows from the "
                f"workflow and the tasks; on a laptop it is `{DEFAULT_SUITE}`."
            },
            "fail-on": {"help": FAIL_ON_HELP, "default": "any"},
            "fail-on-flaky": {"help": FAIL_ON_FLAKY_HELP, "default": "true"},
        },
    )
    planning: PlanOptions = group(PlanOptions)
    queue: PriorityOptions = group(PriorityOptions)
    remote: RemoteOptions = group(RemoteOptions)
    output: str | None = optional(
        str, "The folder for the plan or, with `--local`, for the results.", metavar="DIR"
    )
    plan: str | None = optional(
        str, "Instead of planning, take the plan of this id that `--trigger` stored.", metavar="ID"
    )
    local: bool = option(boolean, "false", "Run all shards here and collect.", only="cli")
    jobs: int | None = optional(
        at_least(1),
        "With `--local`: how many shards at once. By default one to a core.",
        metavar="N",
        only="cli",
    )
    pass_env: tuple[str, ...] = option(
        names,
        "",
        "With `--local`: credentials that the tests may see.",
        metavar="NAMES",
        only="cli",
    )
    trigger: bool = option(
        boolean, "false", "Start the shards on the repository's runners.", only="cli"
    )
    ref: str | None = optional(
        str, "With `--trigger`: the branch whose workflow runs them.", only="cli"
    )
    wait: bool = option(boolean, "false", "Trigger, and collect for up to `--timeout`.", only="cli")


@dataclass(frozen=True)
class Planned(Outcome):
    plan: Plan
    advice: str = ""

    @property
    def matrix(self) -> dict[str, Any]:
        jobs = [
            {"shard": shard.id, "name": job_name(shard), "runs-on": shard.runs_on}
            for shard in self.plan.shards
        ]
        return {"include": jobs}

    def json_lines(self) -> Iterator[dict[str, Any]]:
        plan = self.plan
        reused = [task.name for task in plan.tasks if task.reused]
        yield {"plan": plan.id, "bundle": plan.bundle, "matrix": self.matrix, "reused": reused}

    def text(self) -> str:
        table = terminal.table(render.PLAN_COLUMNS, render.plan_rows(self.plan))
        return f"{table}\n\n{self.advice}".rstrip()

    def summary(self) -> str:
        return markdown.table(render.PLAN_COLUMNS, render.plan_rows(self.plan))


def execute(options: Options, session: Session) -> Planned | Collected:
    is_sent = options.trigger or options.wait
    if options.local and is_sent:
        raise InputError("give either --local or --trigger")
    shared = _shared_store(options, session)
    if options.plan and shared:  # it has given way already, before it was triggered
        plan = shared.plan(options.plan.lower())
        return _written(plan, _plan_folder(options.output, session), session)

    draft = _draft(options, session)
    if options.local:
        return _local(options, draft, shared, session)
    if is_sent and shared:
        return _sent(options, draft, shared, session)
    folder = _plan_folder(options.output, session)
    plan = _plan_for_jobs(options, draft, shared, session, folder)
    if github := github_if_any(session):
        give_way(plan, github, options.queue.priority_wait, session.log)
    return _written(plan, folder, session)


def _draft(options: Options, session: Session) -> Plan:
    """Makes the plan, as yet without its files."""
    reporting = options.collecting.reporting
    identity = reporting.identity
    address = reporting.store or (ACTION_STORE if session.is_action else None)
    wishes = tasks_in(options.planning.tasks, options.task)
    store = session.open_store(address) if address else None
    job = None
    if session.job and not identity.suite:
        job = job_label(wishes, options.planning.reuse_key, identity.matrix, session.job)
    suite = stored_suite(job, identity, store)
    nanoseconds = time.time_ns()
    plan = Plan(
        name=identity.suite_name,
        made=nanoseconds // 10**9,
        salt=str(nanoseconds),
        tasks=plan_tasks(wishes, store, suite, session),
        commit=session.repository.resolve("HEAD"),
        is_fork=bool(session.job and session.job.is_fork),
        job=job,
    )
    return with_excuses(plan, options.collecting.gate(Gate()), store, suite, reporting, session)


def _shared_store(options: Options, session: Session) -> ShardStore | None:
    """Opens the store that all runners reach, if there is one. A git store is none."""
    address = options.planning.bundles
    store = options.collecting.reporting.store
    if not address and store and not store.startswith("git:"):
        address = store
    if address:
        return open_shard_store(address, session)
    needing_one = {
        "bundle": options.planning.bundle,
        "reuse": options.planning.reuse,
        "plan": options.plan,
        "trigger": options.trigger,
        "wait": options.wait,
    }
    if given := [name for name, value in needing_one.items() if value]:
        raise InputError(
            f"{given[0]} needs an S3 store or a shared folder, in `store` or `bundles`"
        )
    return None


def _absolute(address: str) -> str:
    return address if "://" in address else str(Path(address).absolute())


def _plan_folder(output: str | None, session: Session) -> Path:
    folder = Path(output or session.place_for("benchyard-plan")).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _plan(
    options: Options,
    draft: Plan,
    store: ShardStore | None,
    session: Session,
    own_folder: Path | None = None,
) -> Plan:
    """Finishes the plan. With a store, the files are packed into it, except our own folders."""
    planning = options.planning
    reporting = options.collecting.reporting
    tasks = draft.tasks
    bundle = None
    if store:
        brought_back = options.collecting.files_to
        ours = (own_folder, options.output, brought_back, reporting.store, planning.bundles)
        skip = [Path(folder) for folder in ours if folder]
        bundle = store_bundle(planning, store, skip, reporting.archives.limits, session)
    if planning.reuse:
        if not (bundle and store):
            raise InputError("reuse needs --files, since a pass holds only for the same files")
        tasks = tuple(
            with_reuse(task, bundle, planning.reuse_key, store, local=options.local)
            for task in tasks
        )
    return replace(draft, tasks=tasks, bundle=bundle)


def _plan_for_jobs(
    options: Options, draft: Plan, shared: ShardStore | None, session: Session, folder: Path
) -> Plan:
    """Finishes the plan, with its files in the shared store or else beside it in `folder`."""
    if shared:
        try:
            plan = _plan(options, draft, shared, session, folder)
            return replace(plan, bundles=_absolute(shared.address))
        except ServiceError as error:
            if options.planning.bundle or not (session.job and session.job.lacks_secrets):
                raise
            session.log.warning(f"{NO_SECRETS}, so the files travel with the plan: {error}")
    return _plan(options, draft, open_shard_store(str(folder), session), session, folder)


def _written(plan: Plan, folder: Path, session: Session) -> Planned:
    write_whole(folder / PLAN_FILE, encode(plan))
    done = Planned(plan, "" if session.is_action else f"The plan is in {folder}, for `run-shard`.")
    session.set_output("matrix", json.dumps(done.matrix))
    session.set_output("shards", str(len(plan.shards)))
    session.set_output("plan-dir", str(folder))
    session.set_output("artifact-name", f"benchyard-plan-{plan.id[:12]}")
    session.set_output("results-pattern", f"benchyard-shard-{plan.id[:12]}-*")
    session.set_output("bundle", plan.bundle or "")
    return done


def _local(options: Options, draft: Plan, store: ShardStore | None, session: Session) -> Collected:
    """Runs all shards on this machine, and collects them."""
    has_files = options.planning.files or options.planning.bundle
    if not has_files and any(task.reports for task in draft.tasks) and options.jobs != 1:
        raise InputError(
            "shards in one folder would take each other's reports. Give --files, so that each "
            "has its own folder, or write the reports to $BENCHYARD_REPORTS."
        )
    if not has_files and any(task.bring_back for task in draft.tasks) and options.jobs != 1:
        raise InputError(
            "shards in one folder would write over each other's files. Give --files, so that each "
            "has its own folder, or write the files to $BENCHYARD_FILES."
        )
    with tempfile.TemporaryDirectory(prefix="benchyard-") as name:
        scratch = Path(name)
        if has_files and not store:
            store = open_shard_store(str(scratch / "bundles"), session)
        plan = _plan(options, draft, store if has_files else None, session, scratch)
        fill = None
        if plan.bundle and store:
            limits = options.collecting.reporting.archives.limits
            fill = partial(unpack, plan.bundle, fetch=store.blobs, limits=limits)
        folder = Path(options.output, plan.id[:12]) if options.output else scratch / "results"
        setting = Setting(fill, pass_env=options.pass_env)
        arrived = run_locally(plan, folder, setting, options.jobs, session.log)
        return collect(plan, arrived, store, scratch, options.collecting, session)


def _sent(
    options: Options, draft: Plan, store: ShardStore, session: Session
) -> Planned | Collected:
    """Starts the shards on the repository's runners, and collects them if `--wait` is given."""
    if not (options.planning.files or options.planning.bundle):
        raise InputError("name what to send with --files; `--files .` sends this whole folder")
    github = github_of(options.remote.repository, session)
    api = WorkflowApi(github.job, options.remote.workflow, github.token)
    plan = _plan(options, draft, store, session)
    plan = replace(plan, bundles=_absolute(store.address), is_remote=True)
    if plan.shards:
        give_way(plan, github, options.queue.priority_wait, session.log)
        trigger(plan, store, api, options.ref)
    else:  # every task reuses a pass
        store.add_plan(plan)
    later = shlex.join(["benchyard", "collect", plan.name, "--store", store.address])
    done = Planned(plan, f"Plan {plan.id} is on its way. For its results:\n  {later}")
    if not options.wait:
        return done
    session.log.info(done.text())
    return wait_and_collect(plan, store, api, options.task.timeout, options.collecting, session)
