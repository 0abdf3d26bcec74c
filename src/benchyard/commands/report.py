"""Give a fork's pull request its verdict, comment and check run."""

import tempfile
import zipfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchyard.analysis.verdict.report import Report
from benchyard.archives import DAMAGE, ArchiveError, Limits, entries_of
from benchyard.errors import InputError, ServiceError
from benchyard.flows.benchmarks import publishing
from benchyard.flows.benchmarks.evidence import gather
from benchyard.flows.benchmarks.options import CommentOptions, FailOptions
from benchyard.flows.benchmarks.outcome import JudgedLegs
from benchyard.flows.benchmarks.publishing import Publisher, annotations_of, with_advice
from benchyard.flows.commits import base_of_pull_request
from benchyard.flows.github import GitHub, pull_request_of
from benchyard.flows.options import group, option, size
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import SettingsOptions, load_settings, open_store, store_option
from benchyard.log import printable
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

OUTPUTS = publishing.OUTPUTS

_MOST_LEGS = 256  # the jobs of one matrix
_MOST_PROBLEMS_LOGGED = 50
_MOST_ENTRIES = 1000  # in an artifact, before it is refused unread
_LONGEST_NAME = 100  # of the workflow, in the check's name
_LONGEST_PATH = 500  # of an annotation
_LONGEST_MESSAGE = 2000
_NOT_RUN_FILES = ("benchyard-plan-", "benchyard-shard-")
_PERMISSIONS = (
    "Give the job\n  permissions:\n    actions: read\n    checks: write\n    contents: read\n"
    "    pull-requests: write"
)


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()
    settings: SettingsOptions = group(SettingsOptions)
    failing: FailOptions = group(FailOptions)
    commenting: CommentOptions = group(CommentOptions)
    prefix: str = option(str, "benchyard-", "How the names of the run files' artifacts start.")
    max_fork_size: int = option(
        size, "16MiB", "The most that one artifact may unpack to.", metavar="SIZE"
    )


@dataclass(frozen=True)
class Nothing(Outcome):
    reason: str

    def text(self) -> str:
        return self.reason


def execute(options: Options, session: Session) -> JudgedLegs | Nothing:
    job = session.job
    token = session.token
    if not (job and job.started_by and token):
        raise InputError(
            "report needs a github-token, in a workflow that begins\n"
            "  on:\n    workflow_run: {workflows: [Benchmarks], types: [completed]}"
        )
    source = job.started_by
    if source.event != "pull_request" or not (source.commit and source.branch):
        return Nothing("That run was not a pull request's.")
    github = GitHub(job, token)
    try:
        # Whose results these are comes from GitHub alone, never from the artifacts.
        pull = pull_request_of(source, github)
        if not pull:
            return Nothing("No open pull request has that commit as its head any more.")
        runs = _runs(RunsApi(*github), source, options.prefix, options.max_fork_size)
        problems = [problem for run in runs for problem in run.problems]
        for problem in problems[:_MOST_PROBLEMS_LOGGED]:
            session.log.error(str(problem))
        session.job = _as_if_in(source, pull, job)
        config = load_settings(options.settings, session)
        reports = [_judged(run, pull, options.store, config, session) for run in runs]
        publisher = Publisher(options.failing, options.commenting, session)
        done = JudgedLegs(publisher.publish_together(reports, source.name, is_gate=True))
        _publish_check(ChecksApi(*github), done, source)
    except Forbidden as error:
        raise ServiceError(f"{error}. {_PERMISSIONS}") from None
    return done


def _as_if_in(source: WorkflowRun, pull: PullRequest, job: Job) -> Job:
    """Our job as if it were part of the pull request's own workflow run."""
    ref = Ref("pull", str(pull.number))
    return replace(job, run_id=source.id, attempt=source.attempt, pull=pull, ref=ref, commit=None)


def _refused(name: str, why: str) -> Run:
    """A broken run that stands for an artifact which cannot be used."""
    return Run(
        id=name,
        suite=name,
        machine="unknown",
        outcome="broken",
        measurements=(),
        problems=(Problem("unreadable", name, why),),
    )


def _runs(api: RunsApi, source: WorkflowRun, prefix: str, most_bytes: int) -> list[Run]:
    """Downloads the runs, and keeps the newest of each suite and machine, as after a re-run."""
    artifacts = sorted(
        (
            row
            for row in api.artifacts(source.id)
            if row.name.startswith(prefix) and not row.name.startswith(_NOT_RUN_FILES)
        ),
        key=lambda row: row.id,
    )
    if not 0 < len(artifacts) <= _MOST_LEGS:
        why = (
            f"it has {len(artifacts)} artifacts called {prefix}*, and needs 1 to "
            f"{_MOST_LEGS}. It must upload each `run-file` under its `artifact-name`."
        )
        return [_refused("the run", why)]
    runs = map(partial(_run_in, api, most_bytes), artifacts)
    return list({(run.suite, run.machine): run for run in runs}.values())


def _run_in(api: RunsApi, most: int, artifact: ListedArtifact) -> Run:
    """Reads an artifact's run in memory, and holds it to the schema. Nothing is unpacked."""
    name = artifact.name
    try:
        if artifact.is_expired:
            raise Expired("it has expired")
        with tempfile.TemporaryDirectory(prefix="benchyard-") as scratch:
            path = Path(scratch, "zip")
            api.download(artifact.id, path, artifact.digest, most, lambda _: None)
            with zipfile.ZipFile(path) as archive:
                entries = entries_of(archive, Limits(most, _MOST_ENTRIES, "max-fork-size"))
                if len(entries) != 1:
                    raise ArchiveError(f"it has {len(entries)} files, and must have one run file")
                _, entry = entries[0]
                with archive.open(entry) as file:
                    return runfile.decode(file.read(most).decode(), strict=True)
    except TooLarge:
        return _refused(name, f"it is past the limit of {most / 2**20:g} MiB; raise max-fork-size")
    except (Expired, *DAMAGE, ValueError) as error:
        return _refused(name, f"it is no usable run file: {error}")


def _judged(
    run: Run, pull: PullRequest, address: str | None, config: Config, session: Session
) -> Report:
    """Judges a run as the pull request's head, whatever the run says of itself."""
    base = base_of_pull_request(run.commit, pull, session.repository)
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
    evidence = gather(head, open_store(address, session), config, session, base_name=base)
    return with_advice(replace(evidence.report(head, config), measured_commit=run.commit), config)


def _publish_check(checks: ChecksApi, done: JudgedLegs, source: WorkflowRun) -> None:
    worst = done.reports[0]
    title = words.headline(worst)
    conclusion = "failure" if done.is_red else "success"
    is_explained = done.is_red or worst.verdict in ("regressed", "broken", "accepted")
    if source.conclusion != "success" and not is_explained:
        title += ", but a job failed, so results may be missing"
        conclusion = "neutral"
    checks.publish(
        f"Benchmark verdict ({(source.name or '')[:_LONGEST_NAME]})",
        source.commit or "",
        conclusion=conclusion,
        title=title,
        summary=markdown.reports(done.reports, markdown.COMMENT_LIMIT),
        annotations=[
            {
                "path": each.file[:_LONGEST_PATH],
                "start_line": each.line or 1,
                "end_line": each.line or 1,
                "annotation_level": "failure" if leg.is_red else "warning",
                "message": printable(each.text)[:_LONGEST_MESSAGE],
            }
            for leg in done.legs
            for each in annotations_of(leg.report)
            if each.file
        ],
    )
