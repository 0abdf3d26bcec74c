"""Requests to a service that a user names: retried where that is safe, and never redirected."""

import http.client
import json
import re
import shutil
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from typing import IO, Any

from benchyard.errors import InputError, ServiceError, Unanswered

TRIES, _LONGEST_WAIT, _TIMEOUT = 4, 120, 300


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    body: IO[bytes]

    def text(self) -> str:
        """Its start, for a message."""
        self.body.seek(0)
        return " ".join(self.body.read(2000).decode(errors="replace").split())[:600]

    def json(self) -> Any:
        """None if it is not JSON."""
        self.body.seek(0)
        try:
            return json.load(self.body)
        except ValueError:
            return None


class _Unredirected(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the token to another host, and turn a POST into a GET."""

    def redirect_request(self, *_: Any) -> None:
        return None


def checked(url: str, service: str) -> str:
    if not re.fullmatch(r"https?://[^@?#\s]+", url):
        raise InputError(
            f"{service}'s address must look like https://HOST, with no password or query in it"
        )
    return url.rstrip("/")


def pause(attempt: int, reply: Reply | None = None) -> None:
    asked = reply.headers.get("Retry-After", "") if reply else ""
    time.sleep(min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else 0.5 * 2**attempt)


def request(
    url: str,
    headers: Mapping[str, str],
    body: bytes | None = None,
    *,
    repeatable: bool = True,
    is_final: str | None = None,
) -> Reply:
    """Any reply but 429 and 5xx. With the header `is_final`, a 5xx is an answer too."""
    opener, place = urllib.request.build_opener(_Unredirected), url.partition("?")[0]
    if not all(value.isprintable() and value.isascii() for value in headers.values()):
        raise InputError(f"the credentials for {place} have a line break or an odd character")
    for attempt in range(TRIES):
        reply = None
        try:
            try:
                answer = opener.open(
                    urllib.request.Request(url, body, dict(headers)), None, _TIMEOUT
                )
            except urllib.error.HTTPError as error:
                answer = error
            with answer:
                copy = tempfile.SpooledTemporaryFile(4 << 20)  # noqa: SIM115 - the reply owns it
                shutil.copyfileobj(answer, copy)
                if int(answer.headers.get("Content-Length") or 0) > copy.tell():
                    raise ConnectionError("the reply was cut off")
                copy.seek(0)
                reply = Reply(answer.status, answer.headers, copy)
            cause = f"it answered {reply.status}"
            if reply.status != 429 and (
                reply.status < 500 or (is_final and is_final in reply.headers)
            ):
                return reply
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = str(getattr(error, "reason", error)) or type(error).__name__
        if not repeatable and not (reply and reply.status == 429):
            raise Unanswered(f"{place} gave no clear answer ({cause})")
        if attempt < TRIES - 1:
            pause(attempt, reply)
    raise ServiceError(f"cannot reach {place} ({cause}). Check the address, or try again later.")
