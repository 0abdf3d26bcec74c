"""Downloads an artifact's archive, which PyGithub has no call for.

Import this module where it is used, since `requests` is slow to load.
"""

import hashlib
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urljoin

from requests import Response
from urllib3.exceptions import ProtocolError

from benchyard.errors import ServiceError, Unanswered
from benchyard.services import transport
from benchyard.services.github.api import Expired, Forbidden, TooLarge
from benchyard.services.github.connection import FIRST_PAUSE, RETRY, limit_wait
from benchyard.services.retrying import Exhausted, RateLimited, until_answered

_TIMEOUT = 60
_CHUNK = 1 << 20
_MOST_REDIRECTS = 10
_AS_STORED = {"Accept-Encoding": "identity"}


def download(
    url: str, token: str, path: Path, digest: str | None, most: int, advance: Callable[[int], None]
) -> None:
    """Saves at most `most` bytes at `path`, and checks them against GitHub's digest.

    Each try starts at the API, since the address that it gives lasts only a minute.
    """

    def attempt() -> None:
        try:
            with _followed(_ask_api(url, token)) as response:
                saved = _save(response, path, most, advance)
        except ProtocolError:
            raise Unanswered("the connection was dropped") from None
        except transport.ERRORS as error:
            raise Unanswered(type(error).__name__) from None  # its text has the signed address
        if digest and digest.startswith("sha256:") and digest != saved:
            raise Unanswered("its digest is wrong")

    try:
        until_answered(attempt, FIRST_PAUSE)
    except (Exhausted, Unanswered) as cause:
        raise ServiceError(f"it could not be downloaded ({cause}); fetch it again later") from None


def _ask_api(url: str, token: str) -> Response:
    """The API's reply, which is a redirect to the archive."""
    headers = {
        **_AS_STORED,
        "Authorization": f"Bearer {token}",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    try:
        response = transport.session(RETRY).get(url, headers=headers, timeout=_TIMEOUT)
        if moved := _new_address(response):
            response.close()
            response = transport.session(RETRY).get(moved, headers=headers, timeout=_TIMEOUT)
    except transport.ERRORS as error:
        raise Exhausted(type(error).__name__) from None
    if response.ok:
        return response
    with response:
        status = response.status_code
        if (seconds := limit_wait(response)) is not None:
            raise RateLimited("the rate limit is reached", seconds)
        if status == HTTPStatus.GONE:
            raise Expired("it has expired")
        if status in transport.SERVER_ERRORS:
            raise Exhausted(f"it answered {status}")
        raise Forbidden(f"GitHub answered {status}; the job needs `actions: read`")


def _new_address(response: Response) -> str | None:
    """Where the same API now has what was asked for, as after a repository was renamed."""
    if response.status_code != HTTPStatus.MOVED_PERMANENTLY or not response.is_redirect:
        return None
    target = urljoin(response.url, response.headers["Location"])
    is_same_server = target.startswith(urljoin(response.url, "/"))
    return target if is_same_server else None


def _followed(response: Response) -> Response:
    """The reply at the end of the redirects, which are followed without the token."""
    storage = transport.session(None, takes_common_name=True)
    for _ in range(_MOST_REDIRECTS):
        if not response.is_redirect:
            break
        response.close()
        target = urljoin(response.url, response.headers["Location"])
        response = storage.get(target, headers=_AS_STORED, timeout=_TIMEOUT)
    return response


def _save(response: Response, path: Path, most: int, advance: Callable[[int], None]) -> str:
    """Writes the reply's body to `path`, and returns its digest as GitHub writes one."""
    if response.status_code == HTTPStatus.GONE:
        raise Expired("it has expired")
    if response.status_code != HTTPStatus.OK:
        raise Unanswered(f"it answered {response.status_code}")
    sha = hashlib.sha256()
    with path.open("wb") as file:
        for chunk in response.raw.stream(_CHUNK, decode_content=False):
            file.write(chunk)
            if file.tell() > most:
                raise TooLarge
            sha.update(chunk)
            advance(len(chunk))
    return f"sha256:{sha.hexdigest()}"
