"""Lists and starts the runs of one workflow."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from benchyard.services.github.job import Job
from benchyard.services.github.job_times import JobTimesApi

if TYPE_CHECKING:
    from github.WorkflowRun import WorkflowRun

_MONTH = 30 * 24 * 3600
_MOST_PAGES = 30
_PAGES_TO_SEARCH = 3


@dataclass(frozen=True)
class ListedRun:
    id: int
    title: str
    event: str
    is_over: bool
    conclusion: str | None
    url: str


class WorkflowApi(JobTimesApi):
    def __init__(self, job: Job, workflow: str, token: str) -> None:
        super().__init__(job, token)
        self._name = workflow.rpartition("/")[2]

    def runs(self, after: int = 0) -> dict[int, ListedRun]:
        """The runs of the last month, or those since the run `after`, by id."""
        oldest = time.time() - _MONTH

        def request() -> dict[int, ListedRun]:
            found = {}
            for page in self._pages(_MOST_PAGES):
                found.update({run.id: _listed(run) for run in page if run.id > after})
                if page and (page[-1].id <= after or page[-1].created_at.timestamp() < oldest):
                    break
            return found

        return self.call(f"list the runs of {self._name}", request)

    def newest_titled(self, mark: str) -> ListedRun | None:
        """The newest run with `mark` in its title, among the last few hundred."""

        def request() -> ListedRun | None:
            for page in self._pages(_PAGES_TO_SEARCH):
                for run in page:
                    if mark in run.display_title:
                        return _listed(run)
            return None

        return self.call(f"list the runs of {self._name}", request)

    def _pages(self, most: int) -> "Iterator[Sequence[WorkflowRun]]":
        """Pages of runs, newest first. There is no filter, since any ends the list at 1,000."""
        return islice(self._repository.get_workflow(self._name).get_runs().pages(), most)

    def start(self, ref: str, inputs: Mapping[str, str]) -> None:
        """Starts a run. Raises `Unanswered` where it is not known whether one has started."""

        def request() -> None:
            self._repository.get_workflow(self._name).create_dispatch(ref, dict(inputs), throw=True)

        self.call(f"start {self._name}", request, repeatable=False)


def _listed(run: "WorkflowRun") -> ListedRun:
    return ListedRun(
        id=run.id,
        title=run.display_title or "",
        event=run.event,
        is_over=run.status == "completed",
        conclusion=run.conclusion,
        url=run.html_url,
    )
