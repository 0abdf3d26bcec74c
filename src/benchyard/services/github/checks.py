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
        """Creates a check run, unless the newest of this name says the same.

        So a try whose reply was lost is not doubled by the next.
        """
        output = {"title": title, "summary": summary, "annotations": annotations[:MOST_ANNOTATIONS]}
        fields: dict[str, Any] = {
            "name": name,
            "head_sha": commit,
            "conclusion": conclusion,
            "output": output,
        }
        mark = digest(fields)

        def request() -> None:
            checks = self._repository.get_commit(commit).get_check_runs(check_name=name).get_page(0)
            newest = max(checks, key=lambda check: check.id, default=None)
            if newest is None or newest.external_id != mark:
                self._repository.create_check_run(**fields, external_id=mark)

        self.call("create the check run", request)

    def pull_at(self, source: str, branch: str, commit: str) -> PullRequest | None:
        """The open pull request from a branch of the repository `source`, if `commit` is its head.

        A fork's run does not name its pull request, and its artifacts cannot be believed.
        """
        owner = source.partition("/")[0]

        def request() -> PullRequest | None:
            for pull in self._repository.get_pulls(state="open", head=f"{owner}:{branch}"):
                if pull.head.sha == commit:
                    return PullRequest(pull.number, commit, pull.base.sha, pull.base.ref, ())
            return None

        return self.call("find the pull request", request)
