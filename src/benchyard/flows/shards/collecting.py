"""Turns what arrived into one answer: an account of the shards, their tests and their run."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, get_args

from benchyard.analysis.shards.accounting import Account, account
from benchyard.analysis.shards.sizing import spans_of
from benchyard.analysis.testruns.gate import Gate
from benchyard.analysis.testruns.suites import SuiteNames
from benchyard.archives import Limits
from benchyard.errors import ServiceError
from benchyard.flows.benchmarks.options import ReadOptions
from benchyard.flows.benchmarks.reading import read_file, results_of, shared_hardware
from benchyard.flows.benchmarks.recording import run_file_path, save
from benchyard.flows.identity import DEFAULT_SUITE, IdentityOptions, new_run
from benchyard.flows.options import boolean, group, one_of, option, optional
from benchyard.flows.session import Session
from benchyard.flows.shards import remote
from benchyard.flows.shards.bringing_back import gather
from benchyard.flows.shards.outcome import Collected
from benchyard.flows.shards.profiling import profiles_of
from benchyard.flows.shards.results import Arrived, downloaded, zipped
from benchyard.flows.testruns.finding import ReportFiles, find_reports
from benchyard.flows.testruns.options import (
    FAIL_ON_FLAKY_HELP,
    FAIL_ON_HELP,
    FailOptions,
    ReportOptions,
)
from benchyard.flows.testruns.outcome import Tested
from benchyard.flows.testruns.reporting import report
from benchyard.model.cases import FailOn
from benchyard.model.fetched import JobEnd
from benchyard.model.measurement import Problem, Results, combined
from benchyard.model.run import Run
from benchyard.model.shards import LOG_FILE, REPORTS, RUN_FILE, Plan, Shard, Task
from benchyard.render import shards as render
from benchyard.services.github.workflow_runs import WorkflowApi
from benchyard.store.shards import ShardStore

_MOST_TRIES = 1000


@dataclass(frozen=True, kw_only=True)
class CollectOptions:
    reporting: ReportOptions = group(
        ReportOptions,
        changes={"machine": {"help": "The machine's name for benchmarks. By default a shard's."}},
    )
    fail_on: FailOn | None = optional(
        one_of(*get_args(FailOn)),
        f"{FAIL_ON_HELP} By default as in the plan, or `any`.",
        metavar="WHICH",
    )
    fail_on_flaky: bool | None = optional(
        boolean, f"{FAIL_ON_FLAKY_HELP} By default as in the plan, or true."
    )
    show: str = option(
        one_of("all", "failed", "none"),
        "all",
        "Print the output of `all` shards, the `failed` ones, or `none`.",
        metavar="WHICH",
    )
    decorate: bool = option(
        boolean,
        "false",
        "Put each shard's output between banners, or in a log group, instead of indenting it.",
        action_default="true",
    )

    files_to: str = option(
        str, "benchyard-files", "The folder for the files that shards bring back.", metavar="DIR"
    )
    profile: bool = option(
        boolean,
        "false",
        "Show where each shard's time went. Queue, set-up and upload need `actions: read`.",
    )

    def gate(self, planned: Gate) -> Gate:
        """The gate that these options ask for. What they leave open is as `planned`."""
        fail_on_flaky = planned.fail_on_flaky if self.fail_on_flaky is None else self.fail_on_flaky
        return Gate(self.fail_on or planned.fail_on, fail_on_flaky)


class _Counted(NamedTuple):
    """A shard's result whose tests count for a task."""

    task: Task
    arrived: Arrived


def wait_and_collect(
    plan: Plan,
    store: ShardStore,
    api: WorkflowApi | None,
    seconds: float,
    options: CollectOptions,
    session: Session,
) -> Collected:
    """Waits for shards that report to a store, shows each as it comes, and collects them."""
    shards = {shard.id: shard for shard in plan.shards}

    def show(each: Arrived) -> None:
        shard = shards.get(each.result.shard)
        if shard and _is_shown(each, options):
            _show_output(shard, each, options, session)
        elif shard:
            session.log.info(render.line(shard, each.result))

    with tempfile.TemporaryDirectory(prefix="benchyard-") as name:
        scratch = Path(name)
        limits = options.reporting.archives.limits
        arrived = remote.wait(plan, store, api, seconds, scratch, limits, show, session)
        shown = replace(options, show="none")
        return collect(plan, arrived, store, scratch, shown, session, api=api)


def collect(
    plan: Plan,
    arrived: Sequence[Arrived],
    store: ShardStore | None,
    scratch: Path,
    options: CollectOptions,
    session: Session,
    *,
    jobs: str | None = None,
    api: WorkflowApi | None = None,
) -> Collected:
    """Accounts for every shard, and reports on their tests.

    `jobs` is the matrix's result, and `api` is of the workflow to which the plan was sent.
    """
    found = account(plan, [each.result for each in arrived], jobs)
    counted = []
    for entry in found.entries:
        if entry.newest is None:
            continue
        newest = arrived[entry.newest]
        if _is_shown(newest, options):
            _show_output(entry.shard, newest, options, session)
        if not entry.is_repeat:
            counted.append(_Counted(entry.shard.task, newest))
    for warning in found.warnings:
        session.log.warning(warning)

    reporting = options.reporting
    reused = {}
    for task in plan.tasks:
        if task.reused and store:
            earlier = _stored_pass(task.reused, store, scratch, reporting.archives.limits, session)
            reused[task.name] = earlier[0].result.url or "an earlier run"
            counted += [_Counted(task, each) for each in earlier]

    gate = options.gate(Gate(plan.fail_on, plan.fail_on_flaky))
    tested = _report_on_tests(found, counted, reporting, gate, session)
    run_file = _merged_run(found, arrived, reporting.identity, session)
    profiles = profiles_of(found, api, session) if options.profile else {}
    outcome = Collected(found, tested, reused, run_file, profiles)
    is_fork = plan.is_fork or bool(session.job and session.job.is_fork)
    if store and not is_fork:
        _keep_passes(outcome, counted, store, session)
    session.set_output("verdict", "failed" if outcome.is_red else "passed")
    session.set_output("failed-shards", " ".join(entry.shard.id for entry in found.failed))
    files = Path(options.files_to).absolute()
    if gather((each.arrived.folder for each in counted), files, reporting.archives.limits):
        session.log.info(f"The files that the shards brought back are in {options.files_to}")
        session.set_output("files-dir", str(files))
    return outcome


def _is_shown(each: Arrived, options: CollectOptions) -> bool:
    return options.show == "all" or (options.show == "failed" and each.result.status != "passed")


def _show_output(shard: Shard, each: Arrived, options: CollectOptions, session: Session) -> None:
    title = render.line(shard, each.result)
    path = each.folder / LOG_FILE
    text = path.read_bytes().decode(errors="replace").rstrip("\n") if path.is_file() else ""
    if options.decorate:
        session.log.section(title, text, is_folded=each.result.status == "passed")
    else:
        session.log.info("\n  ".join((title, *text.splitlines())))


def _stored_pass(
    key: str, store: ShardStore, scratch: Path, limits: Limits, session: Session
) -> list[Arrived]:
    """Downloads the results of the earlier pass that a task reuses."""
    earlier = list(downloaded(store, [key], scratch, limits, session.log))
    if not earlier or any(each.result.status != "passed" for each in earlier):
        raise ServiceError(f"{key} in {store.address} is no pass; delete it")
    return earlier


def _report_on_tests(
    found: Account,
    counted: Sequence[_Counted],
    options: ReportOptions,
    gate: Gate,
    session: Session,
) -> Tested | None:
    """Reports on all shards' tests as one run. Returns None if there is nothing to say."""
    plan = found.plan
    of_shards = [entry.problem for entry in found.entries if entry.problem]
    # A shard that failed without saying why has to have a failed test, as a job does.
    blaming_tests = {f"shard {e.shard.title}": e for e in found.failed if not e.problem}
    jobs = [JobEnd(name, "failure", [entry.shard.id]) for name, entry in blaming_tests.items()]
    doubts = [
        Problem("error", name, entry.result.doubt)
        for name, entry in blaming_tests.items()
        if entry.result.doubt
    ]
    files = ReportFiles(problems=[*of_shards, *found.problems], jobs=jobs)
    for task, each in counted:
        _add_reports(files, task, each, options.archives.limits)
    if not (files.reports or files.problems or jobs):
        return None

    has_commit = options.identity.commit or session.job or plan.commit
    if options.store and not has_commit and not plan.is_remote:
        session.log.warning("This is no checkout, so no durations are kept; see --commit.")
    if plan.is_remote or not has_commit:  # the files that a laptop sent are no commit's
        options = replace(options, recording=replace(options.recording, record="never"))
    names = SuiteNames(plan.job, plan.name)
    if not plan.job and plan.name != DEFAULT_SUITE:
        options = replace(options, identity=replace(options.identity, suite=plan.name))
    spans = spans_of((task.name, each.result) for task, each in counted)
    failing = FailOptions(**vars(gate), allow_empty=True)
    return report(
        files,
        options,
        failing,
        session,
        names=names,
        doubts=doubts,
        spans=spans,
        file_output="test-run-file",
    )


def _add_reports(files: ReportFiles, task: Task, each: Arrived, limits: Limits) -> None:
    """Adds the reports of each of a shard's tries, as attempts of its tests."""
    shard = each.result.shard
    for attempt in range(1, min(each.result.tries, _MOST_TRIES) + 1):
        folder = each.folder / REPORTS / str(attempt)
        if not (folder.is_dir() and any(folder.iterdir())):
            continue
        some = find_reports([str(folder.absolute())], limits)
        files.problems += some.problems
        for file in some.reports:
            label = f"{shard}/{file.label.rpartition('/')[2]}"
            files.reports.append(
                replace(file, label=label, config=task.name, slot=shard, attempt=attempt)
            )


def _merged_run(
    found: Account, arrived: Sequence[Arrived], identity: IdentityOptions, session: Session
) -> Path | None:
    """Writes the benchmarks of all shards as one run file, if the plan has benchmarks."""
    entries = [entry for entry in found.entries if entry.shard.task.split == "benchmarks"]
    if not entries:
        return None
    paths = (arrived[e.newest].folder / RUN_FILE for e in entries if e.newest is not None)
    parts = [read_file(path, str(path), ReadOptions()) for path in paths if path.is_file()]
    runs = [part for part in parts if isinstance(part, Run)]
    lost = Results(problems=tuple(entry.problem for entry in entries if entry.problem))
    if runs and not identity.machine:
        identity = replace(identity, machine=runs[0].machine)
    run = new_run(
        combined([*map(results_of, runs), lost]),
        shared_hardware(runs),
        replace(identity, suite=found.plan.name),
        session,
        salt=[run.id for run in runs] or time.time_ns(),  # so that collecting again counts once
    )
    is_dirty = found.plan.is_remote or (not session.job and session.repository.is_dirty())
    run = replace(run, dirty=is_dirty, outcome=run.outcome if runs else "aborted")
    path = run_file_path(None, session)
    save(run, path, session)
    return path


def _keep_passes(
    outcome: Collected, counted: Sequence[_Counted], store: ShardStore, session: Session
) -> None:
    """Stores the results of each task that passed and may be reused."""
    found = outcome.found
    tested = outcome.tested
    if tested and tested.decision.is_red and not found.failed:
        return  # the reports show a failure that no shard owns, so it may be any task's
    for task in found.plan.tasks:
        if not task.key or task.reused or not found.has_passed(task):
            continue
        folders = {each.result.shard: each.folder for whose, each in counted if whose is task}
        try:
            with zipped(folders) as archive:
                store.add_pass(task.key, archive)
        except ServiceError as error:
            session.log.warning(f"{error}\n{task.name} will run again next time.")
