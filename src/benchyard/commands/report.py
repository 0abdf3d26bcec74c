"""Give a fork's or Dependabot's pull request its verdict, comment and check run."""

import tempfile
import zipfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchyard.analysis.verdict.report import Report, worst_first
from benchyard.archives import DAMAGE, ArchiveError, Limits, entries_of
from benchyard.commands import compare
from benchyard.errors import InputError, ServiceError
from benchyard.flows.benchmarks.commenting import CommentOptions, publish_all
from benchyard.flows.benchmarks.evidence import gather
from benchyard.flows.benchmarks.legs import Together
from benchyard.flows.benchmarks.publishing import load_config, with_advice
from benchyard.flows.options import option, size
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import StoreOptions, store_of
from benchyard.model import runfile
from benchyard.model.config import Config
from benchyard.model.fetched import WorkflowRun
from benchyard.model.measurement import Problem
from benchyard.model.run import Ref, Run
from benchyard.render import markdown, words
from benchyard.services.github.api import Expired, Forbidden, TooLarge
from benchyard.services.github.artifacts import ListedArtifact, RunsApi
from benchyard.services.github.checks import ChecksApi
from benchyard.services.github.job import Job, PullRequest

OUTPUTS = compare.OUTPUTS

_MOST_LEGS = 256
_NOT_RUN_FILES = ("benchyard-plan-", "benchyard-shard-")
_PERMISSIONS = (
    "Give the job\n  permissions:\n    actions: read\n    checks: write\n    contents: read\n"
    "    pull-requests: write"
)


@dataclass(frozen=True, kw_only=True)
class Options(CommentOptions, StoreOptions):
    LEFT_OUT = ("suite", "machine", "commit", "commit_time", "branch", "run_id", "matrix")

    prefix: str = option(str, "benchyard-", "The run files' artifacts have names that start so.")
    max_fork_size: int = option(
        size, "16MiB", "The most that one of them may unpack to.", metavar="SIZE"
    )


@dataclass(frozen=True)
class Nothing(Outcome):
    reason: str

    def text(self) -> str:
        return self.reason


def execute(options: Options, session: Session) -> Together | Nothing:
    job, token = session.job, session.token
    if not (job and job.started_by and token):
        raise InputError(
            "report needs a github-token, in a workflow that begins\n"
            "  on:\n    workflow_run: {workflows: [Benchmarks], types: [completed]}"
        )
    source = job.started_by
    if source.event != "pull_request" or not (source.commit and source.branch):
        return Nothing("That run was not a pull request's.")
    checks = ChecksApi(job, token)
    try:
        # Whose results these are comes from GitHub alone, never from the artifacts.
        pull = checks.pull_at(source.fork or job.repository, source.branch, source.commit)
        if not pull:
            return Nothing("No open pull request has that commit as its head any more.")
        runs = _runs(RunsApi(job, token), source, options)
        for problem in [problem for run in runs for problem in run.problems][:50]:
            session.log.error(str(problem))
        session.job = _as_if_in(source, pull, job)
        config = load_config(options, session)
        reports = [_judged(run, pull, options, config, session) for run in runs]
        done = Together(publish_all(reports, options, session, gate=True, thread=source.name))
        _check(checks, done, source)
    except Forbidden as error:
        raise ServiceError(f"{error}. {_PERMISSIONS}") from None
    return done


def _as_if_in(source: WorkflowRun, pull: PullRequest, job: Job) -> Job:
    ref = Ref("pull", str(pull.number))
    return replace(job, run_id=source.id, attempt=source.attempt, pull=pull, ref=ref, commit=None)


def _refused(name: str, why: str) -> Run:
    return Run(name, name, "unknown", "broken", (), problems=(Problem("unreadable", name, why),))


def _runs(api: RunsApi, source: WorkflowRun, options: Options) -> list[Run]:
    """The newest of each suite and machine, as a re-run leaves the older ones in place."""
    artifacts = sorted(
        (
            row
            for row in api.artifacts(source.id)
            if row.name.startswith(options.prefix) and not row.name.startswith(_NOT_RUN_FILES)
        ),
        key=lambda row: row.id,
    )
    if not 0 < len(artifacts) <= _MOST_LEGS:
        why = (
            f"it has {len(artifacts)} artifacts called {options.prefix}*, and needs 1 to "
            f"{_MOST_LEGS}. It must upload each `run-file` under its `artifact-name`."
        )
        return [_refused("the run", why)]
    runs = map(partial(_run_in, api, options.max_fork_size), artifacts)
    return list({(run.suite, run.machine): run for run in runs}.values())


def _run_in(api: RunsApi, most: int, artifact: ListedArtifact) -> Run:
    """It is read in memory and held to the schema. Nothing of it is unpacked or stored."""
    name = artifact.name
    try:
        if artifact.is_expired:
            raise Expired("it has expired")
        with tempfile.TemporaryDirectory(prefix="benchyard-") as scratch:
            path = Path(scratch, "zip")
            api.download(artifact.id, path, artifact.digest, most, lambda _: None)
            with zipfile.ZipFile(path) as archive:
                entries = entries_of(archive, Limits(most, 1000, "max-fork-size"))
                if len(entries) != 1:
                    raise ArchiveError(f"it has {len(entries)} files, and must have one run file")
                with archive.open(entries[0][1]) as file:
                    return runfile.decode(file.read(most).decode(), strict=True)
    except TooLarge:
        return _refused(name, f"it is past the limit of {most / 2**20:g} MiB; raise max-fork-size")
    except (Expired, *DAMAGE, ValueError) as error:
        return _refused(name, f"it is no usable run file: {error}")


def _judged(
    run: Run, pull: PullRequest, options: Options, config: Config, session: Session
) -> Report:
    """A file's commit is believed only as GitHub's merge of this head, for the sake of its base."""
    merge = session.repository.commit(run.commit) if run.commit else None
    is_merge = merge and len(merge.parents) == 2 and merge.parents[1] == pull.head
    base = merge.parents[0] if merge and is_merge else pull.base
    head = replace(
        run,
        commit=pull.head,
        commit_time=None,
        ref=Ref("pull", str(pull.number)),
        job=None,
        url=None,
        against=base if run.rounds else None,
    )
    if not head.measurements:
        return Report(head, (), "")
    evidence = gather(head, base, None, store_of(options, session), config, session)
    return with_advice(evidence.report(head, config), config)


def _check(checks: ChecksApi, done: Together, source: WorkflowRun) -> None:
    reports = worst_first(leg.report for leg in done.legs)
    title, conclusion = words.headline(reports[0]), "failure" if done.is_red else "success"
    is_explained = reports[0].verdict in ("regressed", "broken", "accepted")
    if source.conclusion != "success" and not (done.is_red or is_explained):
        title, conclusion = f"{title}, but a job failed, so results may be missing", "neutral"
    checks.publish(
        f"Benchmark verdict ({(source.name or '')[:100]})",
        source.commit or "",
        conclusion=conclusion,
        title=title,
        summary=markdown.reports(reports, markdown.COMMENT_LIMIT),
    )
