"""Requests to a service that a user names: retried where that is safe, and never redirected."""

import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import IO, Any

from benchyard.errors import InputError, ServiceError, Unanswered
from benchyard.services.retrying import Exhausted, until_answered

_TIMEOUT = 300
"""Seconds of silence after which a try fails."""
_IN_MEMORY = 4 << 20
"""Bytes of a reply past which it is kept in a file."""
_CHUNK = 1 << 16
LONGEST_QUOTE = 600
"""Characters of a reply that a message may show."""
_QUOTED_BYTES = 2000


@dataclass(frozen=True)
class Reply:
    """A reply that has come in whole."""

    status: int
    headers: Mapping[str, str]
    body: IO[bytes]

    def text(self) -> str:
        """The start of the body on one line, for a message."""
        self.body.seek(0)
        start = self.body.read(_QUOTED_BYTES).decode(errors="replace")
        return " ".join(start.split())[:LONGEST_QUOTE]

    def json(self) -> Any:
        """The body as a JSON value, or None if it is not JSON."""
        self.body.seek(0)
        try:
            return json.load(self.body)
        except ValueError:
            return None


def checked(url: str, service: str) -> str:
    """Returns a service's address without a final slash. It must be safe to show in a message."""
    if not re.fullmatch(r"https?://[^@?#\s]+", url):
        raise InputError(
            f"{service}'s address must look like https://HOST, with no password or query in it"
        )
    return url.rstrip("/")


def request(
    url: str,
    headers: Mapping[str, str],
    body: bytes | None = None,
    *,
    repeatable: bool = True,
    final_header: str | None = None,
) -> Reply:
    """Sends a GET, or a POST of `body`, and returns any reply but a 429 or a 5xx.

    A 5xx with `final_header` is returned too. A POST that is not `repeatable` is sent again only
    after a 429, and raises `Unanswered` where it may have taken effect.
    """
    from benchyard.services import transport

    place = url.partition("?")[0]
    if not all(value.isprintable() and value.isascii() for value in headers.values()):
        raise InputError(f"the credentials for {place} have a line break or an odd character")
    method = "GET" if body is None else "POST"
    retry = transport.service_retry(method if repeatable else "GET", final_header)
    session = transport.session(retry, takes_common_name=True)
    failure = Exhausted if repeatable else Unanswered

    def attempt() -> Reply:
        try:
            response = session.request(method, url, data=body, headers=headers, timeout=_TIMEOUT)
        except (*transport.ERRORS, OSError, ValueError) as error:
            raise failure(transport.reason(error)) from None
        with response:
            status = response.status_code
            is_final = final_header is not None and final_header in response.headers
            if status == HTTPStatus.TOO_MANY_REQUESTS:
                raise Exhausted(f"it answered {status}")
            if status in transport.SERVER_ERRORS and not is_final:
                raise failure(f"it answered {status}")
            copy = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 - the reply owns it
            try:
                for chunk in response.iter_content(_CHUNK):
                    copy.write(chunk)
                copy.seek(0)
            except OSError as error:
                raise Unanswered(transport.reason(error)) from None
        return Reply(status, response.headers, copy)

    try:
        return until_answered(attempt, repeatable=repeatable)
    except (Exhausted, Unanswered) as cause:
        if isinstance(cause, Unanswered) and not repeatable:
            raise Unanswered(f"{place} gave no clear answer ({cause})") from None
        raise ServiceError(
            f"cannot reach {place} ({cause}). Check the address, or try again later."
        ) from None
