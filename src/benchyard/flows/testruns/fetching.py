"""Finds the workflow run that is meant, and lists and downloads its artifacts."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchyard.analysis.testruns.artifacts import Artifact, JobRun
from benchyard.errors import InputError
from benchyard.flows import options as kinds
from benchyard.flows.github import GitHubOptions, github_of, job_of
from benchyard.flows.options import option, optional
from benchyard.flows.session import Session
from benchyard.git.repository import full_id
from benchyard.model.fetched import WorkflowRun
from benchyard.services.github.api import Forbidden, Refused
from benchyard.services.github.artifacts import RunsApi, TooLarge
from benchyard.services.github.job import workflow_run_in
from benchyard.store.s3 import S3Backend


@dataclass(frozen=True, kw_only=True)
class SourceOptions(GitHubOptions):
    run_id: int | None = optional(
        kinds.at_least(1),
        "The run. By default the one that started this workflow, or this one.",
        metavar="ID",
    )
    attempt: int | None = optional(
        kinds.at_least(1), "Its attempt. By default the newest.", metavar="N"
    )
    commit: str | None = optional(str, "Take this commit's newest run instead.", metavar="SHA")
    workflow: str | None = optional(
        str, "With `commit`: the workflow's name or file.", metavar="NAME"
    )
    s3: str | None = optional(
        str,
        "Also look under `<owner>/<repo>/<run>/<attempt>/artifact/` here.",
        metavar="s3://BUCKET",
    )
    github_artifacts: bool = option(kinds.boolean, "true", "Look among GitHub's artifacts.")
    allow_unfinished: bool = option(kinds.boolean, "false", "Take what a run has so far.")


class Sources:
    def __init__(self, options: SourceOptions, session: Session) -> None:
        self._options, self._session, self._job = options, session, job_of(options)
        self._api = self._s3 = None
        if options.s3:
            self._s3 = S3Backend(options.s3 if "://" in options.s3 else f"s3://{options.s3}")
        elif not options.github_artifacts:
            raise InputError("without GitHub's artifacts, name a bucket with --s3")
        if session.token or options.github_artifacts or options.commit:
            self._api = RunsApi(*github_of(options, session))

    def close(self) -> None:
        if self._s3:
            self._s3.close()

    def listed(self) -> tuple[WorkflowRun, list[Artifact], list[JobRun]]:
        options, job = self._options, self._job
        if options.run_id and options.commit:
            raise InputError("give either run-id or commit")
        cause = job.started_by
        run_id = options.run_id or (
            cause.id if cause else job.run_id if self._session.job else None
        )
        attempt = options.attempt or (
            cause.attempt if cause and cause.id == run_id and not options.commit else None
        )
        if not (run_id or options.commit):
            raise InputError("name the run with --run-id, or with --commit and --workflow")
        if not self._api:
            artifacts = self._in_s3(run_id or 0)
            newest = max((artifact.attempt or 1 for artifact in artifacts), default=1)
            return WorkflowRun(run_id or 0, attempt or newest), artifacts, []
        try:
            run_id = self._run_of(self._api, options.commit) if options.commit else run_id or 0
            run = self._run(self._api.run(run_id, attempt))
            jobs = list(map(_job_run, self._api.jobs(run_id)))
            rows = self._api.artifacts(run_id) if options.github_artifacts else []
        except (Forbidden, Refused) as error:
            raise InputError(
                f"{error}. Check the run, and that the job has\n  permissions:\n    actions: read"
            ) from None
        return run, [*map(_artifact, rows), *self._in_s3(run_id)], jobs

    def _run_of(self, api: RunsApi, name: str) -> int:
        commit = full_id(name) or self._session.repository.resolve(name) or api.full_commit(name)
        runs, wanted = api.runs_of(commit), self._options.workflow
        files = {
            run["id"]: run.get("path", "").partition("@")[0].rpartition("/")[2] for run in runs
        }
        chosen = [
            r
            for r in runs
            if wanted
            in (
                None,
                r.get("name"),
                r.get("path"),
                files[r["id"]],
                files[r["id"]].rpartition(".")[0],
            )
        ]
        if len({files[run["id"]] for run in chosen}) != 1:
            have = (
                f"Name one of {', '.join(sorted(set(files.values())))} with --workflow."
                if runs
                else ""
            )
            raise InputError(
                f"commit {commit[:12]} has "
                f"{'several workflows' if chosen else 'no such run'}. {have}"
            )
        return int(max(run["id"] for run in chosen))

    def _run(self, row: dict[str, Any]) -> WorkflowRun:
        is_own = self._session.job and row["id"] == self._job.run_id
        if row.get("status") != "completed" and not (is_own or self._options.allow_unfinished):
            raise InputError(
                f"run {row['id']} is still {row.get('status')}; wait, or set allow-unfinished"
            )
        return workflow_run_in(row, self._job.repository) or WorkflowRun(row["id"], 1)

    def _in_s3(self, run_id: int) -> list[Artifact]:
        prefix = f"{self._job.repository}/{run_id}/"
        parts = (
            (key, key.removeprefix(prefix).split("/", 2))
            for key in (self._s3.keys(prefix) if self._s3 else ())
        )
        return [
            Artifact(key, p[2], int(p[0]))
            for key, p in parts
            if p[0].isdecimal() and p[1:2] == ["artifact"] and p[2:]
        ]

    def download(
        self, artifact: Artifact, path: Path, most: int, advance: Callable[[int], None]
    ) -> None:
        if isinstance(artifact.id, int) and self._api:
            if artifact.size > most:
                raise TooLarge
            self._api.download(artifact.id, path, artifact.digest, most, advance)
        elif self._s3:
            for _, stream in self._s3.get([str(artifact.id)]):
                with path.open("wb") as file:
                    while chunk := stream.read(1 << 20):
                        advance(file.write(chunk))
                        if file.tell() > most:
                            raise TooLarge


def _artifact(row: dict[str, Any]) -> Artifact:
    details = (
        row.get("created_at") or "",
        bool(row.get("expired")),
        row.get("size_in_bytes") or 0,
        row.get("digest"),
    )
    return Artifact(row["id"], row["name"], None, *details)


def _job_run(row: dict[str, Any]) -> JobRun:
    is_left_out = row.get("conclusion") == "skipped" or row.get("status") != "completed"
    return JobRun(
        row["id"],
        row["name"],
        row.get("run_attempt") or 1,
        row.get("started_at") or "",
        is_left_out,
    )
