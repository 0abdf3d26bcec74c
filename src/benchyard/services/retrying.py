"""How often and how long we try, and the one loop for what the session cannot repeat by itself."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from benchyard.errors import ServiceError, Unanswered

T = TypeVar("T")

TRIES = 4
LONGEST_WAIT = 120
"""Seconds that a server may ask us to wait."""
FIRST_PAUSE = 0.5
"""Seconds before the second try. Each further pause is twice as long."""
_POLLING_GROWTH = 1.5


class Exhausted(ServiceError):
    """The session has used up its tries. The text is only the cause, for a caller's message."""


class RateLimited(Exhausted):
    """The request had no effect, and may be sent again after `seconds`."""

    def __init__(self, cause: str, seconds: float) -> None:
        super().__init__(cause)
        self.seconds = seconds


def pause(seconds: float) -> None:
    """Waits between two tries. Every such wait is here, so that a test can leave them out."""
    time.sleep(seconds)


def growing_pauses(*, first: float, longest: float) -> Iterator[float]:
    """Yields the seconds to wait between looks at something that is not yet there, without end."""
    seconds = first
    while True:
        yield seconds
        seconds = min(seconds * _POLLING_GROWTH, longest)


def until_answered(
    attempt: Callable[[], T], first_pause: float = FIRST_PAUSE, *, repeatable: bool = True
) -> T:
    """Calls `attempt` again after `RateLimited` and, if it is `repeatable`, after `Unanswered`.

    urllib3 repeats a single request, and only until its reply begins. This is for the rest: a
    reply that breaks off, and a write that must look again at what is there before it is sent.
    """
    for failures in range(TRIES - 1):
        try:
            return attempt()
        except RateLimited as limit:
            if limit.seconds > LONGEST_WAIT:
                raise
            pause(limit.seconds)
        except Unanswered:
            if not repeatable:
                raise
            pause(first_pause * 2**failures)
    return attempt()


def write_once(write: Callable[[], T], find: Callable[[], T | None]) -> T:
    """Returns what `write` made. After a lost reply, it writes again only if `find` finds nothing.

    Raises `Unanswered` if the last try, too, left nothing to find.
    """
    pauses = (FIRST_PAUSE * 2**failures for failures in range(TRIES))

    def attempt() -> T:
        try:
            return write()
        except Unanswered:
            pause(next(pauses))  # the server may still be at work on it
            found = find()
            if found is None:
                raise
            return found

    return until_answered(attempt, first_pause=0)
