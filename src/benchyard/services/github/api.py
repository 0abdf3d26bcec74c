"""GitHub's REST API, with retries that obey its rate limits."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from benchyard.errors import ServiceError, Unanswered
from benchyard.services.github.job import Job

if TYPE_CHECKING:
    from github import Github

T = TypeVar("T")

TRIES = 4
LONGEST_WAIT = 120


class Forbidden(ServiceError):
    """The token may not do this, as a fork's or Dependabot's may not write."""


class Refused(ServiceError):
    """GitHub understood the request and found it wrong."""


class Api:
    def __init__(self, job: Job, token: str, pause: float = 1.0) -> None:
        self._job, self._token, self._pause = job, token, pause

    @cached_property
    def _github(self) -> "Github":
        from github import Auth, Github

        # PyGithub's own retry repeats a POST after a 502, which doubles comments.
        return Github(
            auth=Auth.Token(self._token),
            base_url=self._job.api_url,
            retry=None,
            per_page=100,
            lazy=True,
            timeout=30,
            seconds_between_requests=0,
            seconds_between_writes=0,
        )

    def call(self, purpose: str, request: Callable[[], T], *, repeatable: bool = True) -> T:
        """Without `repeatable`, it tries again only after a rate limit, which lets nothing pass."""
        from github import GithubException

        attempt = 0
        while True:
            attempt += 1
            wait, limited = self._pause * 2 ** (attempt - 1), None
            try:
                return request()
            except GithubException as error:
                said = error.data.get("message") if isinstance(error.data, dict) else None
                cause = f"{error.status} {str(said or '')[:200]}".strip()
                if (limited := rate_limit(error.status, error.headers or {}, cause)) is not None:
                    wait = limited
                elif error.status in (401, 403, 404):
                    raise Forbidden(f"cannot {purpose}: GitHub answered {cause}") from None
                elif error.status < 500:
                    raise Refused(f"cannot {purpose}: GitHub answered {cause}") from None
            except (OSError, ValueError) as error:  # those of requests, and a garbled reply
                cause = type(error).__name__
            if not repeatable and limited is None:
                raise Unanswered(f"GitHub gave no clear answer when asked to {purpose} ({cause})")
            if attempt >= TRIES or wait > LONGEST_WAIT:
                raise ServiceError(
                    f"cannot {purpose} at {self._job.api_url} ({cause}); run the job again later"
                )
            time.sleep(wait)

    @cached_property
    def login(self) -> str | None:
        """Whose personal token this is. A job's or an app's token is no user's."""
        try:
            return self.call("identify the token", lambda: self._github.get_user().login)
        except Forbidden:
            return None

    def send(self, method: str, route: str, body: Any = None, query: Any = None) -> Any:
        """One try at a route of the repository."""
        return self._exchange(method, route, body, query)[1]

    def _exchange(self, method: str, route: str, body: Any, query: Any) -> tuple[Any, Any]:
        url = f"/repos/{self._job.repository}/{route}".rstrip("/")
        return self._github.requester.requestJsonAndCheck(method, url, parameters=query, input=body)

    def pages(
        self,
        purpose: str,
        route: str,
        query: dict[str, str],
        key: str | None = None,
        most: int = 100,
    ) -> Iterator[list[dict[str, Any]]]:
        for number in range(1, most + 1):
            request = partial(
                self._exchange, "GET", route, None, {**query, "per_page": 100, "page": number}
            )
            headers, reply = self.call(purpose, request)
            yield (page := reply[key] if key else reply)
            # A page may be short and still not be the last.
            if len(page) < 100 and 'rel="next"' not in headers.get("link", ""):
                return

    def default_branch(self) -> str:
        return str(self.call("read the repository", lambda: self.send("GET", ""))["default_branch"])


def rate_limit(status: int, given: Mapping[str, str], cause: str) -> float | None:
    """How long to wait, if the error is a rate limit."""
    if status not in (403, 429):
        return None
    headers = {name.lower(): value for name, value in given.items()}
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0":
        reset = headers.get("x-ratelimit-reset", "")
        return max(int(reset) - time.time(), 0) + 1 if reset.isdecimal() else 60
    return 60 if status == 429 or "rate limit" in cause.lower() else None
