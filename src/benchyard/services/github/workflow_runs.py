"""Lists and starts the runs of one workflow."""

import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from benchyard.model.run import from_iso
from benchyard.services.github.api import Api
from benchyard.services.github.job import Job

_DAYS = 30
_MOST_PAGES = 30


class WorkflowApi(Api):
    def __init__(self, job: Job, workflow: str, token: str, pause: float = 1.0) -> None:
        super().__init__(job, token, pause)
        self._name = workflow.rpartition("/")[2]
        self._route = f"actions/workflows/{quote(self._name, safe='')}"

    def runs(self, after: int = 0) -> dict[int, dict[str, Any]]:
        """By id: those of the last month, or those since the run `after`."""
        found: dict[int, dict[str, Any]] = {}
        oldest = time.time() - _DAYS * 86400
        # With no filter, since any filter ends the list at 1,000 runs.
        purpose = f"list the runs of {self._name}"
        for page in self.pages(purpose, f"{self._route}/runs", {}, "workflow_runs", _MOST_PAGES):
            found.update({run["id"]: run for run in page if run["id"] > after})
            if page and (page[-1]["id"] <= after or from_iso(page[-1]["created_at"]) < oldest):
                break
        return found

    def newest_titled(self, mark: str) -> dict[str, Any] | None:
        """Among the last few hundred."""
        pages = self.pages(
            f"list the runs of {self._name}", f"{self._route}/runs", {}, "workflow_runs", 3
        )
        return next((run for page in pages for run in page if mark in run["display_title"]), None)

    def start(self, ref: str, inputs: Mapping[str, str]) -> None:
        """Raises `Unanswered` where it may have started all the same."""
        body = {"ref": ref, "inputs": dict(inputs)}
        route = f"{self._route}/dispatches"
        self.call(f"start {self._name}", lambda: self.send("POST", route, body), repeatable=False)
