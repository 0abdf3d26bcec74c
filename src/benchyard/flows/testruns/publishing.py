"""A test report as a pull request's comment and as a check run."""

from typing import Any

from benchyard.analysis.testruns.causes import place_of
from benchyard.analysis.testruns.triage import Triage
from benchyard.errors import ServiceError
from benchyard.flows.benchmarks.commenting import sticky
from benchyard.flows.session import Session
from benchyard.git.command import git_text
from benchyard.log import inert
from benchyard.model.cases import title_of
from benchyard.model.run import digest
from benchyard.render import markdown
from benchyard.render import testruns as render
from benchyard.services.github.api import Forbidden
from benchyard.services.github.checks import MOST_ANNOTATIONS, ChecksApi
from benchyard.services.github.comments import PullRequestApi
from benchyard.services.github.job import Job, PullRequest


class Publisher:
    """A missing permission is a warning, since the summary has the report."""

    def __init__(self, job: Job, token: str, found: Triage, is_red: bool, session: Session) -> None:
        self._job, self._token, self._found, self._is_red, self._session = (
            job,
            token,
            found,
            is_red,
            session,
        )
        self.has_failed = False

    def _failed(self, error: ServiceError, permission: str) -> None:
        if isinstance(error, Forbidden):
            self._session.log.warning(
                f"{error}. A fork needs test-stats.yml. For others, give the job\n"
                f"  permissions:\n    {permission}: write"
            )
        else:
            self.has_failed = True
            self._session.log.error(str(error))

    def comment(self, pull: PullRequest, order: tuple[int, int], *, is_wanted: bool) -> None:
        run, api = self._found.run, PullRequestApi(self._job, pull.number, self._token)
        footer = (
            f"<sub>For {(pull.head or '')[:7]}, from [this "
            f"run]({run.url or self._job.url}).</sub>\n"
        )
        text = render.report(
            self._found, markdown.COMMENT_LIMIT, is_red=self._is_red, footer=footer
        )
        marker = f"<!-- benchyard tests {digest(run.suite)} -->"
        try:
            if pull.head and api.state().head != pull.head:
                self._session.log.info("The pull request has a newer commit, so the comment stays.")
            elif url := sticky(api.keep_comment, marker, order, text, is_wanted):
                self._session.log.info(f"The report is at {url}")
                self._session.set_output("comment-url", url)
        except ServiceError as error:
            self._failed(error, "pull-requests")

    def check(self, commit: str) -> None:
        found = self._found
        try:
            ChecksApi(self._job, self._token).publish(
                f"Tests ({found.run.suite[:100]})",
                commit,
                conclusion="failure" if self._is_red else "success",
                title=render.headline(found),
                summary=render.report(found, markdown.COMMENT_LIMIT, is_red=self._is_red),
                annotations=self._annotations(),
            )
        except ServiceError as error:
            self._failed(error, "checks")

    def _annotations(self) -> list[dict[str, Any]]:
        found, top = self._found, self._session.repository.top
        files: dict[str, list[str]] = {}
        for path in (
            git_text(top, "ls-files", "-z").split("\0") if top and found.run.counts.failed else ()
        ):
            files.setdefault(path.rpartition("/")[2], []).append(path)
        cases = [
            (c, level)
            for some, level in (
                (found.new, "failure"),
                (found.old, "warning"),
                (found.known, "notice"),
            )
            for c in some
        ]
        return [
            {
                "path": place[0],
                "start_line": place[1],
                "end_line": place[1],
                "annotation_level": level,
                "title": inert(title_of(case.key))[-250:],
                "message": inert(case.text or case.message or "It failed."),
            }
            for case, level in cases[: 4 * MOST_ANNOTATIONS]
            if (place := place_of(case, files))
        ]
