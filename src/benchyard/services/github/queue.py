"""The repository's jobs that wait for a runner or have one."""

import time
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from benchyard.errors import ServiceError
from benchyard.services.github.api import Api

_MOST_PAGES = 3  # of a run's jobs, which is room for the largest matrix
_LONGEST_IN_QUEUE = 24 * 3600  # seconds; GitHub gives up on a job then, but may still list it
_RESERVE = 0.5  # the share of the token's requests that is left to the work that needs them


@dataclass(frozen=True)
class ActiveJob:
    run_id: int
    name: str
    labels: tuple[str, ...]
    """Those of its `runs-on`."""
    has_runner: bool


class QueueApi(Api):
    """Each call raises `ServiceError` once half of the token's rate limit is spent."""

    def run_ids(self, status: Literal["queued", "in_progress"]) -> list[int]:
        """The newest runs of all workflows that have this status."""

        def request() -> list[int]:
            first_page = next(self._repository.get_workflow_runs(status=status).pages())
            return [run.id for run in first_page]

        found = self.call("list the repository's runs", request)
        self._keep_reserve()
        return found

    def jobs(self, run_id: int) -> list[ActiveJob]:
        """The jobs of a run that wait for a runner or have one."""
        from github.PaginatedList import PaginatedList
        from github.WorkflowJob import WorkflowJob

        def request() -> list[ActiveJob]:
            # The run's own method would first fetch the run, only to learn this address.
            url = f"{self._repository.url}/actions/runs/{run_id}/jobs"
            listed = PaginatedList(WorkflowJob, self._github.requester, url, {}, list_item="jobs")
            oldest = time.time() - _LONGEST_IN_QUEUE
            found = []
            for page in islice(listed.pages(), _MOST_PAGES):
                for job in page:
                    is_running = job.status == "in_progress"
                    is_queued = job.status == "queued" and job.created_at.timestamp() > oldest
                    if is_running or is_queued:
                        # For a moment, a job that has started is still listed as queued.
                        has_runner = is_running or bool(job.runner_name)
                        found.append(ActiveJob(run_id, job.name, tuple(job.labels), has_runner))
            return found

        found = self.call(f"list the jobs of run {run_id}", request)
        self._keep_reserve()
        return found

    def _keep_reserve(self) -> None:
        left, limit = self._github.requester.rate_limiting  # both -1 if the server has no limit
        if 0 <= left < limit * _RESERVE:
            raise ServiceError(f"the token has only {left} of its {limit} requests left")
