"""GitHub's REST API for one repository, with its failures turned into our errors."""

from collections.abc import Callable
from functools import cached_property, partial
from http import HTTPStatus
from typing import TYPE_CHECKING, TypeVar

from benchyard.errors import ServiceError, Unanswered
from benchyard.services.github.job import Job
from benchyard.services.retrying import Exhausted, until_answered

if TYPE_CHECKING:
    from github import Github
    from github.Repository import Repository

T = TypeVar("T")

# GitHub answers 404 for what a token may not see.
_DENIALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class Forbidden(ServiceError):
    """The token may not do this, as a fork's may not write."""


class Refused(ServiceError):
    """GitHub understood the request and found it wrong."""


class Expired(ServiceError):
    """GitHub no longer has the artifact."""


class TooLarge(ServiceError):
    """A download was stopped at its limit."""


class Api:
    """What the parts of the API share.

    PyGithub's objects and lists send requests as they are read, so they stay inside `call`, and
    only plain values come out.
    """

    def __init__(self, job: Job, token: str) -> None:
        self._job = job
        self._token = token

    @cached_property
    def _github(self) -> "Github":
        from benchyard.services.github.connection import connect

        return connect(self._job.api_url, self._token)

    @property
    def _repository(self) -> "Repository":
        return self._github.get_repo(self._job.repository)

    def call(self, purpose: str, request: Callable[[], T], *, repeatable: bool = True) -> T:
        """Returns what `request` does. `purpose` completes "cannot ..." in an error.

        After a rate limit or an unclear reply, `request` runs again from its start, so one that
        writes must look first. If it is not `repeatable`, an unclear reply raises `Unanswered`.
        """
        from benchyard.services.github.connection import FIRST_PAUSE

        attempt = partial(_attempt, purpose, request)
        try:
            return until_answered(attempt, FIRST_PAUSE, repeatable=repeatable)
        except (Exhausted, Unanswered) as cause:
            if isinstance(cause, Unanswered) and not repeatable:
                raise Unanswered(
                    f"GitHub gave no clear answer when asked to {purpose} ({cause})"
                ) from None
            raise ServiceError(
                f"cannot {purpose} at {self._job.api_url} ({cause}); run the job again later"
            ) from None

    @cached_property
    def login(self) -> str | None:
        """Whose personal token this is. A job's or an app's token is no user's."""
        try:
            return self.call("identify the token", lambda: self._github.get_user().login)
        except Forbidden:
            return None

    def default_branch(self) -> str:
        return self.call("read the repository", lambda: self._repository.default_branch)


def _attempt(purpose: str, request: Callable[[], T]) -> T:
    from github import GithubException

    from benchyard.services.github.connection import cause_of

    try:
        return request()
    except GithubException as error:
        cause = cause_of(error.status, error.data)
        kind = Forbidden if error.status in _DENIALS else Refused
        raise kind(f"cannot {purpose}: GitHub answered {cause}") from None
    except (OSError, ValueError) as error:  # a reply that breaks off, or is garbled
        raise Unanswered(type(error).__name__) from None
