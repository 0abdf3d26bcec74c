"""The repository on GitHub that a command acts on, and the one way to keep a comment there."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from benchyard.errors import InputError, ServiceError
from benchyard.flows.options import optional
from benchyard.flows.session import Session
from benchyard.model.fetched import WorkflowRun
from benchyard.services.github.api import Forbidden
from benchyard.services.github.checks import ChecksApi
from benchyard.services.github.comments import Comment, CommitApi, PullRequestApi
from benchyard.services.github.job import Job, PullRequest, current_job
from benchyard.services.github.login import host_of, token_from_gh

COMMENT_OUTPUTS = {"comment-url": "The comment, if one was written."}

_NO_TOKEN = "this needs GitHub's API; set GITHUB_TOKEN, or the input github-token"
_WRITTEN_BY = re.compile(r"<!-- run (\d+) attempt (\d+) -->")


class GitHub(NamedTuple):
    """What a call of GitHub's API needs."""

    job: Job
    token: str


def repository_option() -> str | None:
    return optional(
        str, "The repository on GitHub, outside a workflow.", metavar="OWNER/NAME", only="cli"
    )


def job_of(repository: str | None) -> Job:
    """The job that we run in or, on a laptop, one that stands for the named repository."""
    env = {"GITHUB_SERVER_URL": "https://github.com", "GITHUB_API_URL": "https://api.github.com"}
    env.update(os.environ)
    if repository:
        env.update(GITHUB_REPOSITORY=repository, GITHUB_EVENT_PATH="")
    job = current_job(env)
    if not job or job.repository.count("/") != 1:
        raise InputError("outside a workflow, name the repository with --repository OWNER/NAME")
    return job


def github_of(repository: str | None, session: Session) -> GitHub:
    """Access to GitHub for a command that cannot do without it.

    On a laptop, the login of `gh` stands in for a missing token. In a job it never does, since on
    a self-hosted runner it would be that of the machine's owner.
    """
    job = job_of(repository)
    if session.token:
        return GitHub(job, session.token)
    if session.is_action or "GITHUB_ACTIONS" in os.environ:
        raise InputError(_NO_TOKEN)
    host = host_of(job.api_url)
    if not host:
        raise InputError(
            f"GITHUB_API_URL is {job.api_url!r}; write https://HOST/api/v3, or unset it"
        )
    token = token_from_gh(host)
    if not token:
        raise InputError(f"{_NO_TOKEN}, or log in with `gh auth login --hostname {host}`")
    return GitHub(job, token)


def github_if_any(session: Session) -> GitHub | None:
    """Access to GitHub if we run in a job and have a token."""
    if session.job and session.job.api_url and session.token:
        return GitHub(session.job, session.token)
    return None


def pull_request_of(run: WorkflowRun, github: GitHub) -> PullRequest | None:
    """The open pull request whose head a workflow run was for, as GitHub tells it."""
    if not (run.branch and run.commit):
        return None
    return ChecksApi(*github).pull_at(run.fork or github.job.repository, run.branch, run.commit)


class Attempt(NamedTuple):
    """One attempt of a workflow run. A later one compares as greater."""

    run_id: int
    attempt: int


@dataclass(frozen=True)
class StickyComment:
    """A report that replaces the earlier one of the same name."""

    name: str
    text: str
    written_by: Attempt
    is_wanted: bool
    """Whether to add it if there is none yet. One that is there is updated in any case."""
    head: str | None = None
    """The pull request's commit that it is about."""

    @property
    def marker(self) -> str:
        return f"<!-- benchyard {self.name} -->"

    def body_after(self, existing: Comment | None) -> str | None:
        """What to write in place of the existing comment, or None to leave things as they are."""
        if existing is None and not self.is_wanted:
            return None
        found = _WRITTEN_BY.search(existing.body) if existing else None
        if found and Attempt(*map(int, found.groups())) > self.written_by:
            return None
        run_id, attempt = self.written_by
        return f"{self.marker}\n<!-- run {run_id} attempt {attempt} -->\n{self.text}"


def keep_comment(
    thread: PullRequestApi | CommitApi,
    comment: StickyComment,
    session: Session,
    *,
    advice: str,
    head_now: Callable[[], str] | None = None,
) -> bool:
    """Adds or updates a comment, unless it is out of date. Returns False if GitHub failed.

    `head_now` gives the pull request's present head. `advice` is as for `try_writing`.
    """

    def write() -> None:
        if comment.head and head_now and head_now() != comment.head:
            session.log.info(
                "The pull request has a newer commit, so this run leaves the comment alone."
            )
        elif url := thread.keep_comment(comment.marker, comment.body_after):
            session.log.info(f"The report is at {url}")
            session.set_output("comment-url", url)

    return try_writing(write, session, advice=advice)


def try_writing(write: Callable[[], object], session: Session, *, advice: str) -> bool:
    """Writes a report to GitHub, and returns False if GitHub failed.

    A token that may not write is only a warning with `advice`, since the summary has the report.
    """
    try:
        write()
    except Forbidden as error:
        session.log.warning(f"{error}. {advice}")
    except ServiceError as error:
        session.log.error(str(error))
        return False
    return True
