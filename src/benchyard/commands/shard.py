"""Split a test command over runners, or over this machine's cores."""

import json
import shlex
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from benchyard.commands import collect as collect_command
from benchyard.errors import InputError
from benchyard.files import write_whole
from benchyard.flows import options as kinds
from benchyard.flows.identity import DEFAULT_SUITE
from benchyard.flows.options import option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.shards import remote
from benchyard.flows.shards.collecting import Collected, CollectOptions, collect
from benchyard.flows.shards.local import run_locally
from benchyard.flows.shards.planning import PlanOptions, packed, planned, reusing
from benchyard.flows.shards.running import Setting
from benchyard.flows.stores import ACTION_STORE
from benchyard.model.shards import PLAN_FILE, Plan, Task, encode
from benchyard.render import markdown, terminal
from benchyard.render import shards as render
from benchyard.runner.shards.bundle import unpack
from benchyard.store.shards import ShardStore

OUTPUTS = {
    "matrix": "For `strategy.matrix`. Each job has `shard`, `name` and `runs-on`.",
    "shards": "How many jobs the matrix has. GitHub refuses one with none, so check this.",
    "plan-dir": "The folder with the plan, to upload as an artifact.",
    "artifact-name": "A name for that artifact.",
    "results-pattern": "Matches the artifacts of this plan's shards.",
    "bundle": "The hash of the files.",
}
_IN_THE_ACTION = ("store", "suite", "matrix", "max_archive_size", "max_archive_entries")


@dataclass(frozen=True, kw_only=True)
class Options(remote.RemoteOptions, CollectOptions, PlanOptions):
    TRAILING = "command"
    NOT_IN_THE_ACTION = tuple(
        f.name for f in fields(CollectOptions) if f.name not in _IN_THE_ACTION
    )

    store: str | None = optional(
        str,
        "Where test runs are kept, for their durations. Without it the CLI uses none.",
        action_default=ACTION_STORE,
    )
    suite: str | None = optional(
        str, f"Name of this run's history and comment. By default `{DEFAULT_SUITE}`."
    )
    output: str | None = optional(
        str, "The folder for the plan or, with `--local`, for the results.", metavar="DIR"
    )
    plan: str | None = optional(
        str, "Instead of planning, take the plan of this id that `--trigger` stored.", metavar="ID"
    )
    local: bool = option(kinds.boolean, "false", "Run all shards here and collect.", only="cli")
    jobs: int | None = optional(
        kinds.at_least(1), "How many at once. By default one to a core.", metavar="N", only="cli"
    )
    pass_env: tuple[str, ...] = option(
        kinds.names, "", "Credentials to let through to them.", metavar="NAMES", only="cli"
    )
    trigger: bool = option(
        kinds.boolean, "false", "Start them on the repository's runners.", only="cli"
    )
    ref: str | None = optional(str, "The branch whose workflow does that.", only="cli")
    wait: bool = option(
        kinds.boolean, "false", "Trigger, and collect for up to `--timeout`.", only="cli"
    )


@dataclass(frozen=True)
class Planned(Outcome):
    plan: Plan
    advice: str = ""

    @property
    def matrix(self) -> dict[str, Any]:
        jobs = [
            {"shard": shard.id, "name": shard.title, "runs-on": shard.runs_on}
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
    is_git = (options.store or "").startswith("git:")  # which may not open outside a checkout
    shared = options.bundles or (None if is_git else options.store)
    is_sent = options.trigger or options.wait
    if options.local and is_sent:
        raise InputError("give either --local or --trigger")
    for flag in ("bundle", "reuse", "plan", "trigger", "wait"):
        if getattr(options, flag) and not shared:
            raise InputError(
                f"{flag} needs an S3 store or a shared folder, in `store` or `bundles`"
            )
    store = ShardStore(session.open_store(shared).backend) if shared else None
    if options.plan and store:
        plan = store.plan(options.plan.lower())
        return _written(plan, _plan_folder(options, session), session)

    suite = options.suite or options.matrix or DEFAULT_SUITE
    address = options.store or (ACTION_STORE if session.is_action else None)
    tasks = planned(options, address, suite, session)
    if options.local:
        return _local(options, tasks, suite, store, session)
    if is_sent and store:
        return _sent(options, tasks, suite, store, session)
    folder = _plan_folder(options, session)
    own = store or ShardStore(session.open_store(str(folder)).backend)
    plan = _plan(options, tasks, suite, own, session, folder)
    plan = replace(plan, bundles=_absolute(store.address) if store else None)
    return _written(plan, folder, session)


def _absolute(address: str) -> str:
    return address if "://" in address else str(Path(address).absolute())


def _plan_folder(options: Options, session: Session) -> Path:
    folder = Path(options.output or session.place_for("benchyard-plan")).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _plan(
    options: Options,
    tasks: tuple[Task, ...],
    suite: str,
    store: ShardStore | None,
    session: Session,
    *skip: Path,
) -> Plan:
    ours = (options.output, options.store, options.bundles)
    skip += tuple(map(Path, filter(None, ours)))
    bundle = packed(options, store, skip, session) if store else None
    if options.reuse:
        if not (bundle and store):
            raise InputError("reuse needs --files, since a pass holds only for the same files")
        key = options.reuse_key
        tasks = tuple(reusing(task, bundle, key, store, local=options.local) for task in tasks)
    job, now = session.job, time.time_ns()
    commit = session.repository.resolve("HEAD")
    return Plan(
        suite, now // 10**9, str(now), tasks, bundle, None, commit, bool(job and job.is_fork)
    )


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


def _local(
    options: Options,
    tasks: tuple[Task, ...],
    suite: str,
    store: ShardStore | None,
    session: Session,
) -> Collected:
    has_files = options.files or options.bundle
    if not has_files and any(task.reports for task in tasks) and options.jobs != 1:
        raise InputError(
            "shards in one folder would take each other's reports. Give --files, so that each "
            "has its own folder, or write the reports to $BENCHYARD_REPORTS."
        )
    with tempfile.TemporaryDirectory(prefix="benchyard-") as name:
        scratch = Path(name)
        if has_files and not store:
            store = ShardStore(session.open_store(str(scratch / "bundles")).backend)
        plan = _plan(options, tasks, suite, store if has_files else None, session, scratch)
        fill = None
        if plan.bundle and store:
            fill = partial(unpack, plan.bundle, fetch=store.blobs, limits=options.limits)
        folder = Path(options.output, plan.id[:12]) if options.output else scratch / "results"
        setting = Setting(fill, pass_env=options.pass_env)
        arrived = run_locally(plan, folder, setting, options.jobs, session.log)
        return collect(plan, arrived, store, scratch, options, session)


def _sent(
    options: Options, tasks: tuple[Task, ...], suite: str, store: ShardStore, session: Session
) -> Planned | Collected:
    if not (options.files or options.bundle):
        raise InputError("name what to send with --files; `--files .` sends this whole folder")
    api = remote.api_of(options, session)
    plan = _plan(options, tasks, suite, store, session)
    plan = replace(plan, bundles=_absolute(store.address), is_remote=True)
    if plan.shards:
        remote.trigger(plan, store, api, options.ref)
    else:
        store.add_plan(plan)
    later = shlex.join(["benchyard", "collect", suite, "--store", store.address])
    done = Planned(plan, f"Plan {plan.id} is on its way. For its results:\n  {later}")
    if not options.wait:
        return done
    session.log.info(done.text())
    return collect_command.waited(plan, store, api, options.timeout, options, session)
