"""Finds the workflow run that is meant, and lists and downloads its artifacts."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchyard.analysis.testruns.artifacts import Artifact, JobRun
from benchyard.errors import InputError
from benchyard.flows.github import github_of, job_of, repository_option
from benchyard.flows.options import at_least, boolean, option, optional
from benchyard.flows.session import Session
from benchyard.git.repository import full_id
from benchyard.model.fetched import WorkflowRun
from benchyard.services.github.api import Forbidden, Refused, TooLarge
from benchyard.services.github.artifacts import CommitRun, ListedArtifact, ListedJob, RunsApi
from benchyard.store.s3 import S3Backend

_CHUNK = 1 << 20


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    repository: str | None = repository_option()
    run_id: int | None = optional(
        at_least(1),
        "The workflow run. By default the one that started this workflow, or else this one.",
        metavar="ID",
    )
    attempt: int | None = optional(
        at_least(1), "The workflow run's attempt. By default the newest.", metavar="N"
    )
    commit: str | None = optional(
        str, "Instead of `run-id`, take this commit's newest workflow run.", metavar="SHA"
    )
    workflow: str | None = optional(
        str, "With `commit`: the workflow's name or file.", metavar="NAME"
    )
    s3: str | None = optional(
        str,
        "Also look under `<owner>/<repo>/<run>/<attempt>/artifact/` here. A public bucket needs "
        "no credentials.",
        metavar="s3://BUCKET",
    )
    github_artifacts: bool = option(boolean, "true", "Look among GitHub's artifacts.")
    allow_unfinished: bool = option(
        boolean, "false", "If the workflow run is not over, take what it has so far."
    )


class Listing(NamedTuple):
    run: WorkflowRun
    artifacts: list[Artifact]
    jobs: list[JobRun]


class Sources:
    """The places where a run's artifacts lie: GitHub, a bucket, or both."""

    def __init__(self, options: SourceOptions, session: Session) -> None:
        self._options = options
        self._session = session
        self._job = job_of(options.repository)
        self._api: RunsApi | None = None
        self._s3: S3Backend | None = None
        if options.s3:
            address = options.s3 if "://" in options.s3 else f"s3://{options.s3}"
            self._s3 = S3Backend(address, may_be_public=True)
        elif not options.github_artifacts:
            raise InputError("without GitHub's artifacts, name a bucket with --s3")
        if session.token or options.github_artifacts or options.commit:
            self._api = _api_of(options, session)

    def close(self) -> None:
        if self._s3:
            self._s3.close()

    def listed(self) -> Listing:
        """The run that the options mean, with its artifacts and jobs."""
        options = self._options
        if options.run_id and options.commit:
            raise InputError("give either run-id or commit")
        if not self._api:
            return self._listed_in_s3()
        try:
            return self._listed_on_github(self._api)
        except (Forbidden, Refused) as error:
            raise InputError(
                f"{error}. Check the run, and that the job has\n  permissions:\n    actions: read"
            ) from None

    def _listed_in_s3(self) -> Listing:
        run_id = self._run_id()
        artifacts = self._in_s3(run_id)
        newest = max((artifact.attempt or 1 for artifact in artifacts), default=1)
        return Listing(WorkflowRun(run_id, self._attempt(run_id) or newest), artifacts, [])

    def _listed_on_github(self, api: RunsApi) -> Listing:
        options = self._options
        run_id = self._run_of(api, options.commit) if options.commit else self._run_id()
        state = api.run(run_id, self._attempt(run_id))
        is_own = self._session.job is not None and run_id == self._job.run_id
        if state.status != "completed" and not (is_own or options.allow_unfinished):
            raise InputError(f"run {run_id} is still {state.status}; wait, or set allow-unfinished")
        jobs = [_job_run(job) for job in api.jobs(run_id)]
        on_github = api.artifacts(run_id) if options.github_artifacts else []
        return Listing(state.run, [*map(_artifact, on_github), *self._in_s3(run_id)], jobs)

    def _run_id(self) -> int:
        """The run that is named, or else the one that started this workflow, or else this one."""
        if self._options.run_id:
            return self._options.run_id
        if self._job.started_by:
            return self._job.started_by.id
        if self._session.job:
            return self._job.run_id
        raise InputError("name the run with --run-id, or with --commit and --workflow")

    def _attempt(self, run_id: int) -> int | None:
        """The attempt that is named, or that started this workflow. None stands for the newest."""
        if self._options.attempt:
            return self._options.attempt
        cause = self._job.started_by
        if cause and cause.id == run_id and not self._options.commit:
            return cause.attempt
        return None

    def _run_of(self, api: RunsApi, name: str) -> int:
        """The id of a commit's newest run. It must be clear which workflow is meant."""
        commit = full_id(name) or self._session.repository.resolve(name) or _commit_of(name, api)
        runs = api.runs_of(commit)
        chosen = [run for run in runs if _is_of_workflow(run, self._options.workflow)]
        if len({run.file for run in chosen}) == 1:
            return max(run.id for run in chosen)
        fault = "several workflows" if chosen else "no such run"
        files = ", ".join(sorted({run.file for run in runs}))
        remedy = f"Name one of {files} with --workflow." if runs else ""
        raise InputError(f"commit {commit[:12]} has {fault}. {remedy}")

    def _in_s3(self, run_id: int) -> list[Artifact]:
        if not self._s3:
            return []
        prefix = f"{self._job.repository}/{run_id}/"
        artifacts = []
        for key in self._s3.keys(prefix):
            attempt, is_artifact, name = key.removeprefix(prefix).partition("/artifact/")
            if is_artifact and attempt.isdecimal():
                artifacts.append(Artifact(key, name, int(attempt)))
        return artifacts

    def download(
        self, artifact: Artifact, path: Path, most: int, advance: Callable[[int], None]
    ) -> None:
        """Saves an artifact of at most `most` bytes. `advance` hears the size of each piece."""
        if isinstance(artifact.id, int) and self._api:
            if artifact.size > most:
                raise TooLarge
            self._api.download(artifact.id, path, artifact.digest, most, advance)
        elif self._s3:
            for _, stream in self._s3.get([str(artifact.id)]):
                with path.open("wb") as file:
                    while chunk := stream.read(_CHUNK):
                        advance(file.write(chunk))
                        if file.tell() > most:
                            raise TooLarge


def _api_of(options: SourceOptions, session: Session) -> RunsApi:
    try:
        return RunsApi(*github_of(options.repository, session))
    except InputError as error:
        if options.s3 and not options.commit:
            raise InputError(f"{error}. To read only S3, give --no-github-artifacts") from None
        raise


def _commit_of(name: str, api: RunsApi) -> str:
    try:
        return api.full_commit(name)
    except (Forbidden, Refused) as error:
        raise InputError(
            f"{error}. Check the name, and that the job has\n  permissions:\n    contents: read"
        ) from None


def _is_of_workflow(run: CommitRun, wanted: str | None) -> bool:
    stem = run.file.rpartition(".")[0]
    return wanted is None or wanted in (run.name, run.path, run.file, stem)


def _artifact(listed: ListedArtifact) -> Artifact:
    return Artifact(
        id=listed.id,
        name=listed.name,
        created=listed.created,
        is_expired=listed.is_expired,
        size=listed.size,
        digest=listed.digest,
    )


def _job_run(job: ListedJob) -> JobRun:
    return JobRun(
        id=job.id,
        name=job.name,
        attempt=job.attempt,
        started=job.started,
        ended=job.ended,
        conclusion=(job.conclusion or "success") if job.status == "completed" else None,
        steps=job.steps,
    )
