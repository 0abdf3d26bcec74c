"""The repository on GitHub that a command acts on, inside a job or from a laptop."""

import os
from dataclasses import dataclass

from benchyard.errors import InputError
from benchyard.flows.options import optional
from benchyard.flows.session import Session
from benchyard.services.github.job import Job, current_job


@dataclass(frozen=True, kw_only=True)
class GitHubOptions:
    repository: str | None = optional(
        str, "The repository on GitHub, outside a workflow.", metavar="OWNER/NAME", only="cli"
    )


def job_of(options: GitHubOptions) -> Job:
    env = {"GITHUB_SERVER_URL": "https://github.com", "GITHUB_API_URL": "https://api.github.com"}
    env.update(os.environ)
    if options.repository:
        env.update(GITHUB_REPOSITORY=options.repository, GITHUB_EVENT_PATH="")
    job = current_job(env)
    if not job or job.repository.count("/") != 1:
        raise InputError("outside a workflow, name the repository with --repository OWNER/NAME")
    return job


def github_of(options: GitHubOptions, session: Session) -> tuple[Job, str]:
    job = job_of(options)
    if not session.token:
        raise InputError("this needs GitHub's API; set GITHUB_TOKEN, or the input github-token")
    return job, session.token
