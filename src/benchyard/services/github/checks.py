"""Check runs, and the pull request that a commit is the head of."""

from collections.abc import Sequence
from typing import Any

from benchyard.model.run import digest
from benchyard.services.github.api import Api
from benchyard.services.github.job import PullRequest

MOST_ANNOTATIONS = 50


class ChecksApi(Api):
    def publish(
        self,
        name: str,
        commit: str,
        *,
        conclusion: str,
        title: str,
        summary: str,
        annotations: Sequence[dict[str, Any]] = (),
    ) -> None:
        """Unless the newest of this name says the same, as it does after a lost reply."""
        output = {"title": title, "summary": summary, "annotations": annotations[:MOST_ANNOTATIONS]}
        body = {"name": name, "head_sha": commit, "conclusion": conclusion, "output": output}
        body["external_id"] = mark = digest(body)

        def request() -> None:
            found = self.send("GET", f"commits/{commit}/check-runs", query={"check_name": name})
            marks = {check["id"]: check["external_id"] for check in found["check_runs"]}
            if not marks or marks[max(marks)] != mark:
                self.send("POST", "check-runs", body)

        self.call("create the check run", request)

    def pull_at(self, source: str, branch: str, commit: str) -> PullRequest | None:
        """A fork's run does not name its pull request, and its artifacts cannot be believed."""
        query = {"head": f"{source.partition('/')[0]}:{branch}", "state": "open"}
        for page in self.pages("find the pull request", "pulls", query):
            for pull in (pull for pull in page if pull["head"]["sha"] == commit):
                return PullRequest(
                    pull["number"], commit, pull["base"]["sha"], pull["base"]["ref"], ()
                )
        return None
