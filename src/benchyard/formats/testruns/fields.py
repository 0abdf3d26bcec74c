"""A case's time and detail, from whatever a report holds in their place."""

import re
from contextlib import suppress
from typing import Any

from benchyard.formats.reader import FormatError, number
from benchyard.log import strip_colours
from benchyard.model.cases import ESCAPED_COLOUR, Detail

LONGEST_MESSAGE = 500
MOST_SECONDS = 1e9  # thirty years; more is a time stamp or a sentinel

_LONGEST_TEXT = 4000
_MOST_TRIES = 10_000
_MOST_COLLECTED = 8 * _LONGEST_TEXT
_COUNT = re.compile(r"\s*([0-9]{1,9})(?:\.0*)?\s*")
_CLOCK = re.compile(
    r"(?:(?P<days>\d{1,4})\.)?(?P<hours>\d\d?):(?P<minutes>\d\d):(?P<seconds>\d\d(?:[.,]\d{1,12})?)"
)


def _plain(value: Any) -> str:
    if not isinstance(value, str):
        return ""
    if "#x1B" in value:
        value = ESCAPED_COLOUR.sub("", value)
    return (strip_colours(value) if "\x1b" in value else value).strip()


def detail(message: Any, text: Any = "", file: Any = "", line: Any = 0) -> Detail:
    """A detail of bounded size. Without a message, the text's first line is the message."""
    text = _plain(text)
    if len(text) > _LONGEST_TEXT:
        half = _LONGEST_TEXT // 2
        text = f"{text[:half]}\n…\n{text[-half:]}"
    message = _plain(message) or text.partition("\n")[0]
    return (
        message[:LONGEST_MESSAGE],
        text,
        _plain(file)[:LONGEST_MESSAGE],
        count_in(line),
    )


def place(file: Any, line: Any = 0) -> Detail | None:
    """The detail of a case that passed: where it is, if the report says so."""
    return detail("", "", file, line) if _plain(file) else None


def count_in(value: Any) -> int:
    """A count or a line's number, or 0 where the value is neither."""
    found = _COUNT.fullmatch(str(value)) if type(value) in (int, float, str) else None
    return int(found[1]) if found else 0


def tries_in(value: Any) -> int:
    """A number of tries or retries, or 0."""
    return min(count_in(value), _MOST_TRIES)


def seconds_in(value: Any) -> float:
    """A duration in seconds, or 0 where it is missing, negative or no time.

    `1,5` is 1.5, and `1,234.5` is 1234.5.
    """
    if isinstance(value, str):
        with suppress(ValueError):
            return _plausible(float(value))
        value = value.strip().removesuffix("s")
        if clock := _CLOCK.fullmatch(value):
            hours = int(clock["days"] or 0) * 24 + int(clock["hours"])
            minutes = hours * 60 + int(clock["minutes"])
            return minutes * 60 + seconds_in(clock["seconds"])
        # Even `1,234` has a decimal comma, since few tests take twenty minutes.
        if value.count(",") == 1 and "." not in value:
            value = value.replace(",", ".")
    try:
        return _plausible(number(value, "a time") or 0.0)
    except FormatError:
        return 0.0


def _plausible(seconds: float) -> float:
    return seconds if 0 <= seconds < MOST_SECONDS else 0.0


class Tail:
    """Collects text of any length in little memory: its start and its end."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._size = 0

    def add(self, text: str) -> None:
        self._parts.append(text)
        self._size += len(text)
        if self._size > _MOST_COLLECTED:
            whole = "".join(self._parts)
            self._parts = [whole[:_LONGEST_TEXT], whole[-_LONGEST_TEXT:]]
            self._size = 2 * _LONGEST_TEXT

    def __str__(self) -> str:
        return "".join(self._parts)
