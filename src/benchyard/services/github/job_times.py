"""When a run's jobs were queued, started and ended."""

from benchyard.model.shards import JobTimes
from benchyard.services.github.api import Api


class JobTimesApi(Api):
    def job_times(self, run_id: int) -> list[JobTimes]:
        """Those of the jobs that have started, in all of a run's attempts."""
        from github.PaginatedList import PaginatedList
        from github.WorkflowJob import WorkflowJob

        def request() -> list[JobTimes]:
            url = f"{self._repository.url}/actions/runs/{run_id}/jobs"
            requester = self._github.requester
            jobs = PaginatedList(WorkflowJob, requester, url, {"filter": "all"}, list_item="jobs")
            return [
                JobTimes(
                    job.name,
                    job.runner_name or "",
                    job.created_at.timestamp(),
                    job.started_at.timestamp(),
                    job.completed_at.timestamp() if job.completed_at else None,
                )
                for job in jobs
                if job.started_at
            ]

        return self.call("list the run's jobs", request)
