"""Turns what arrived into one answer: an account of the shards, their tests and their run."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchyard.analysis.shards.accounting import Account, account
from benchyard.commands import tests
from benchyard.errors import BAD_NEWS, OK, ServiceError
from benchyard.flows import options as kinds
from benchyard.flows.benchmarks.measuring import RUN_FILE as MERGED_FILE
from benchyard.flows.benchmarks.measuring import save
from benchyard.flows.benchmarks.reading import ReadOptions, read_file, results_of
from benchyard.flows.identity import new_run
from benchyard.flows.options import option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.shards.results import Arrived, downloaded, zipped
from benchyard.flows.testruns.finding import ReportFiles, find_reports
from benchyard.flows.testruns.options import ReportOptions
from benchyard.flows.testruns.outcome import Tested
from benchyard.model.measurement import Results, combined
from benchyard.model.run import Hardware, Run
from benchyard.model.shards import LOG_FILE, REPORTS, RUN_FILE, Plan, Shard, Task
from benchyard.render import markdown
from benchyard.render import shards as render
from benchyard.render import testruns as render_tests
from benchyard.store.shards import ShardStore

_MOST_TRIES = 1000


@dataclass(frozen=True, kw_only=True)
class CollectOptions(ReportOptions):
    machine: str | None = optional(str, "The machine's name for benchmarks. By default a shard's.")
    show: str = option(
        kinds.one_of("all", "failed", "none"),
        "all",
        "Print the output of `all` shards, the `failed` ones, or `none`.",
        metavar="WHICH",
    )
    decorate: bool = option(
        kinds.boolean,
        "false",
        "Put each shard's output between banners, or in a log group, instead of indenting it.",
        action_default="true",
    )


@dataclass(frozen=True)
class Collected(Outcome):
    found: Account
    tested: Tested | None
    reused: dict[str, str]
    """By task, where it passed."""
    run_file: Path | None

    @property
    def is_red(self) -> bool:
        return bool(
            self.found.failed or self.found.problems or (self.tested and self.tested.is_red)
        )

    @property
    def exit_code(self) -> int:
        return BAD_NEWS if self.is_red else self.tested.code if self.tested else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        plan = self.found.plan
        yield {
            "plan": plan.id,
            "bundle": plan.bundle,
            "verdict": "failed" if self.is_red else "passed",
            "shards": [render.as_json(e.shard, e.result) for e in self.found.entries],
            "reused": self.reused,
            "problems": list(map(str, self.found.problems)),
            "warnings": list(self.found.warnings),
            "tests": self.tested and next(self.tested.json_lines()),
            "run_file": self.run_file and str(self.run_file),
        }

    def text(self) -> str:
        parts = (render.table(self.found), self.tested.text() if self.tested else "")
        headline = render.headline(self.found, self.reused, is_red=self.is_red)
        return "\n\n".join(filter(None, (*parts, headline)))

    def summary(self) -> str:
        text = render.summary(self.found, self.reused, is_red=self.is_red)
        if self.tested:
            room = markdown.SUMMARY_LIMIT - len(text.encode())
            text += "\n" + render_tests.report(self.tested.found, room, is_red=self.tested.is_red)
        return text


def show_output(shard: Shard, each: Arrived, options: CollectOptions, session: Session) -> None:
    has_passed, title = each.result.status == "passed", render.line(shard, each.result)
    if options.show == "none" or (options.show == "failed" and has_passed):
        return
    path = each.folder / LOG_FILE
    text = path.read_bytes().decode(errors="replace").rstrip("\n") if path.is_file() else ""
    if options.decorate:
        session.log.section(title, text, is_folded=has_passed)
    else:
        session.log.info("\n  ".join((title, *text.splitlines())))


def collect(
    plan: Plan,
    arrived: Sequence[Arrived],
    store: ShardStore | None,
    scratch: Path,
    options: CollectOptions,
    session: Session,
    *,
    jobs: str | None = None,
    is_shown: bool = False,
) -> Collected:
    found = account(plan, [each.result for each in arrived], jobs)
    for entry in () if is_shown else found.entries:
        if entry.newest is not None:
            show_output(entry.shard, arrived[entry.newest], options, session)
    for warning in found.warnings:
        session.log.warning(warning)

    counted = [
        (e.shard.task, arrived[e.newest])
        for e in found.entries
        if e.newest is not None and not e.is_repeat
    ]
    reused = {}
    for task in plan.tasks:
        if task.reused and store:
            earlier = list(downloaded(store, [task.reused], scratch, options.limits, session.log))
            if not earlier or any(each.result.status != "passed" for each in earlier):
                raise ServiceError(f"{task.reused} in {store.address} is no pass; delete it")
            reused[task.name] = earlier[0].result.url or "an earlier run"
            counted += [(task, each) for each in earlier]

    files = ReportFiles(
        problems=[*filter(None, (e.problem for e in found.entries)), *found.problems]
    )
    for task, each in counted:
        _add_reports(files, task, each, options)
    tested = None
    if files.reports or files.problems:
        # A laptop's files are no commit's.
        is_kept = not plan.is_remote and (options.commit or session.job or plan.commit)
        if options.store and not (is_kept or plan.is_remote):
            session.log.warning("This is no checkout, so no durations are kept; see --commit.")
        mine = replace(options, suite=plan.name, record=options.record if is_kept else "never")
        tested = tests.report(files, mine, session)
    outcome = Collected(found, tested, reused, _merged_run(found, arrived, options, session))
    is_fork = plan.is_fork or bool(session.job and session.job.is_fork)
    if store and not is_fork:
        _keep_passes(outcome, counted, store, session)
    session.set_output("verdict", "failed" if outcome.is_red else "passed")
    session.set_output("failed-shards", " ".join(entry.shard.id for entry in found.failed))
    return outcome


def _add_reports(files: ReportFiles, task: Task, each: Arrived, options: CollectOptions) -> None:
    result = each.result
    for number in range(1, min(result.tries, _MOST_TRIES) + 1):
        if (folder := each.folder / REPORTS / str(number)).is_dir() and any(folder.iterdir()):
            some = find_reports([str(folder.absolute())], options.limits)
            files.problems += some.problems
            files.reports += [
                replace(
                    report,
                    label=f"{result.shard}/{report.label.rpartition('/')[2]}",
                    config=task.name,
                    slot=result.shard,
                    attempt=number,
                )
                for report in some.reports
            ]


def _merged_run(
    found: Account, arrived: Sequence[Arrived], options: CollectOptions, session: Session
) -> Path | None:
    entries = [entry for entry in found.entries if entry.shard.task.split == "benchmarks"]
    if not entries:
        return None
    paths = (arrived[e.newest].folder / RUN_FILE for e in entries if e.newest is not None)
    parts = [read_file(path, str(path), ReadOptions()) for path in paths if path.is_file()]
    runs = [part for part in parts if isinstance(part, Run)]
    lost = Results(problems=tuple(filter(None, (entry.problem for entry in entries))))
    is_alike = len({run.hardware.hardware_class for run in runs}) == 1
    name = options.machine or (runs[0].machine if runs else None)
    run = new_run(
        combined([*map(results_of, runs), lost]),
        runs[0].hardware if is_alike else Hardware(),
        replace(options, suite=found.plan.name, machine=name),
        session,
        salt=time.time_ns(),
    )
    is_dirty = found.plan.is_remote or (not session.job and session.repository.is_dirty())
    run = replace(run, dirty=is_dirty, outcome=run.outcome if runs else "aborted")
    save(run, path := session.place_for(MERGED_FILE), session)
    return path


def _keep_passes(
    outcome: Collected, counted: list[tuple[Task, Arrived]], store: ShardStore, session: Session
) -> None:
    found, tested = outcome.found, outcome.tested
    for task in found.plan.tasks:
        if not task.key or task.reused or not found.has_passed(task):
            continue
        own = {each.result.shard: each.folder for whose, each in counted if whose is task}
        if not (tested and tested.is_red and not found.failed):
            try:
                with zipped(own) as archive:
                    store.add_pass(task.key, archive)
            except ServiceError as error:
                session.log.warning(f"{error}\n{task.name} will run again next time.")
