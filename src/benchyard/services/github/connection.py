"""Puts PyGithub on our session, and tells GitHub's rate limits from its refusals.

Import this module where it is used, since PyGithub is slow to load.
"""

import time
from http import HTTPStatus

from github import Auth, Github
from github.Requester import (
    HTTPRequestsConnectionClass,
    HTTPSRequestsConnectionClass,
    Requester,
    RequestsResponse,
)
from requests import Response

from benchyard.errors import Unanswered
from benchyard.services import transport
from benchyard.services.retrying import TRIES, Exhausted, RateLimited

FIRST_PAUSE = 1.0
_TIMEOUT = 30
_PAGE_SIZE = 100
_UNSTATED_WAIT = 60
"""Seconds to wait at a rate limit that does not say how long it lasts."""
_LONGEST_MESSAGE = 200

# PyGithub's GithubRetry would repeat a POST after a 502, which doubles comments. And after a rate
# limit it would send a write as it was, though another job may have written in the meantime.
RETRY = transport.SafeRetry(
    total=TRIES - 1,
    allowed_methods={"GET"},
    status_forcelist=transport.SERVER_ERRORS,
    backoff_factor=FIRST_PAUSE,
    raise_on_status=False,
    respect_retry_after_header=False,
)


def limit_wait(response: Response) -> float | None:
    """Seconds until the rate limit ends, or None if the reply is no rate limit."""
    if response.status_code not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return None
    headers = response.headers
    if headers.get("Retry-After", "").isdecimal():
        return float(headers["Retry-After"])
    if headers.get("X-RateLimit-Remaining") == "0":
        reset = headers.get("X-RateLimit-Reset", "")
        return max(int(reset) - time.time(), 0) + 1 if reset.isdecimal() else _UNSTATED_WAIT
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        return _UNSTATED_WAIT
    return _UNSTATED_WAIT if "rate limit" in _cause_in(response).lower() else None


def cause_of(status: int, document: object) -> str:
    """A failed reply in a few words, as in `404 Not Found`."""
    message = document.get("message") if isinstance(document, dict) else None
    return f"{status} {str(message or '')[:_LONGEST_MESSAGE]}".strip()


def _cause_in(response: Response) -> str:
    try:
        return cause_of(response.status_code, response.json())
    except ValueError:
        return cause_of(response.status_code, None)


def _exchange(
    request: HTTPRequestsConnectionClass | HTTPSRequestsConnectionClass,
) -> RequestsResponse:
    """Sends what PyGithub has prepared. A rate limit, a 5xx and a lost reply are raised."""
    failure = Exhausted if RETRY.repeats(request.verb) else Unanswered
    url = f"{request.protocol}://{request.host}:{request.port}{request.url}"
    try:
        response = transport.session(RETRY).request(
            request.verb, url, data=request.input, headers=request.headers, timeout=_TIMEOUT
        )
    except (*transport.ERRORS, OSError) as error:
        raise failure(type(error).__name__) from None  # its text could hold the token
    if response.status_code in transport.SERVER_ERRORS:
        raise failure(_cause_in(response))
    if (seconds := limit_wait(response)) is not None:
        raise RateLimited(_cause_in(response), seconds)
    return RequestsResponse(response)


class _Http(HTTPRequestsConnectionClass):
    def getresponse(self) -> RequestsResponse:
        return _exchange(self)


class _Https(HTTPSRequestsConnectionClass):
    def getresponse(self) -> RequestsResponse:
        return _exchange(self)


def connect(api_url: str, token: str) -> Github:
    """A client whose objects ask GitHub only when a field that they lack is read."""
    # PyGithub takes no session, and its own would not trust the system's certificates.
    Requester.injectConnectionClasses(_Http, _Https)
    return Github(
        auth=Auth.Token(token),
        base_url=api_url,
        retry=None,
        per_page=_PAGE_SIZE,
        lazy=True,
        seconds_between_requests=0,
        seconds_between_writes=0,
    )
