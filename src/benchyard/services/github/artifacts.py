"""A workflow run, its jobs and its artifacts."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from benchyard.model.fetched import WorkflowRun
from benchyard.model.run import iso
from benchyard.services.github.api import Api
from benchyard.services.github.job import workflow_run_in

if TYPE_CHECKING:
    from github.Artifact import Artifact
    from github.WorkflowJob import WorkflowJob

Part = TypeVar("Part", "Artifact", "WorkflowJob")


@dataclass(frozen=True)
class RunState:
    run: WorkflowRun
    status: str | None


@dataclass(frozen=True)
class CommitRun:
    """One of a commit's runs. `path` is its workflow's, and may end in `@REF`."""

    id: int
    name: str | None
    path: str

    @property
    def file(self) -> str:
        """The name of the workflow's file."""
        return self.path.partition("@")[0].rpartition("/")[2]


@dataclass(frozen=True)
class ListedJob:
    id: int
    name: str
    attempt: int
    started: str
    status: str
    conclusion: str | None
    ended: str
    steps: tuple[str, ...]


@dataclass(frozen=True)
class ListedArtifact:
    id: int
    name: str
    created: str
    is_expired: bool
    size: int
    digest: str | None


class RunsApi(Api):
    def run(self, run_id: int, attempt: int | None) -> RunState:
        """A run as it was in `attempt`, or else in its newest."""

        def request() -> RunState:
            run = self._repository.get_workflow_run(run_id)
            fields = (run.get_attempt(attempt) if attempt else run).raw_data
            found = workflow_run_in(fields, self._job.repository)
            return RunState(found or WorkflowRun(run_id, 1), fields.get("status"))

        return self.call(f"read run {run_id}", request)

    def runs_of(self, commit: str) -> list[CommitRun]:
        def request() -> list[CommitRun]:
            runs = self._repository.get_workflow_runs(head_sha=commit)
            return [CommitRun(run.id, run.name, run.path or "") for run in runs]

        return self.call("list the commit's runs", request)

    def full_commit(self, name: str) -> str:
        """The id of the commit that a short id, a branch or a tag names."""
        # Until it is completed, the object would give the name back as its id.
        return self.call(
            f"find commit {name}", lambda: self._repository.get_commit(name).complete().sha
        )

    def jobs(self, run_id: int) -> list[ListedJob]:
        """The jobs of all of a run's attempts."""
        from github.WorkflowJob import WorkflowJob

        def request() -> list[ListedJob]:
            return [
                ListedJob(
                    id=job.id,
                    name=job.name,
                    attempt=job.run_attempt or 1,
                    started=_as_text(job.started_at),
                    status=job.status,
                    conclusion=job.conclusion,
                    ended=_as_text(job.completed_at),
                    # `job.steps` would cost a request for each job that has none.
                    steps=tuple(step["name"] for step in job._rawData.get("steps") or ()),
                )
                for job in self._parts(run_id, "jobs", WorkflowJob, filter="all")
            ]

        return self.call("list the run's jobs", request)

    def artifacts(self, run_id: int) -> list[ListedArtifact]:
        from github.Artifact import Artifact

        def request() -> list[ListedArtifact]:
            return [
                ListedArtifact(
                    id=artifact.id,
                    name=artifact.name,
                    created=_as_text(artifact.created_at),
                    is_expired=bool(artifact.expired),
                    size=artifact.size_in_bytes or 0,
                    digest=artifact.digest,
                )
                for artifact in self._parts(run_id, "artifacts", Artifact)
            ]

        return self.call("list the run's artifacts", request)

    def _parts(self, run_id: int, name: str, kind: type[Part], **query: str) -> list[Part]:
        """A run's jobs or artifacts, each once, though pages shift while the run adds more.

        The run's own methods would first fetch the run, only to learn this address.
        """
        from github.PaginatedList import PaginatedList

        url = f"{self._repository.url}/actions/runs/{run_id}/{name}"
        parts = PaginatedList(kind, self._github.requester, url, query, list_item=name)
        return list({part.id: part for part in parts}.values())

    def download(
        self,
        artifact_id: int,
        path: Path,
        digest: str | None,
        most: int,
        advance: Callable[[int], None],
    ) -> None:
        """Saves an artifact of at most `most` bytes. `advance` hears the size of each piece."""
        from benchyard.services.github.download import download

        job = self._job
        url = f"{job.api_url}/repos/{job.repository}/actions/artifacts/{artifact_id}/zip"
        download(url, self._token, path, digest, most, advance)


def _as_text(time: datetime | None) -> str:
    return iso(int(time.timestamp())) if time else ""
