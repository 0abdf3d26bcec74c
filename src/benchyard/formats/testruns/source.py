"""What a reader of test reports gets to work with: a stream of text, and a place for its cases."""

import gzip
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import IO, Any, Literal

from benchyard.formats.encoding import decode_chunks
from benchyard.formats.reader import FormatError, number
from benchyard.formats.text import GZIP_MARK, plain_lines
from benchyard.log import strip_colours
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, Case, Detail
from benchyard.model.measurement import Problem, ProblemKind

Repeats = Literal["apart", "pytest", "before a failure", "attempts"]
"""What entries with one name are. pytest writes an attempt that failed as a passed entry."""

BATCH = 10_000
_HELD_BACK = 1000  # with several workers, a test's attempts lie a little apart
_CHUNK = 1 << 20
_LONGEST_LINE = 1 << 20
_MESSAGE, _TEXT = 500, 4000
_MOST_PROBLEMS = 100


@dataclass(frozen=True)
class Stream:
    """It can be read more than once."""

    open: Callable[[], AbstractContextManager[IO[bytes]]]
    max_bytes: int
    stated_size: int = 0
    """With it, one that is too large is refused without being read."""

    def chunks(self, size: int = _CHUNK) -> Generator[str, None, None]:
        """The text, from about `size` bytes at a time."""
        with self.open() as raw:
            is_zipped = raw.read(len(GZIP_MARK)) == GZIP_MARK
            raw.seek(0)
            read = gzip.GzipFile(fileobj=raw).read if is_zipped else raw.read
            yield from decode_chunks(self._within_limit(read, size))

    def _within_limit(self, read: Callable[[int], bytes], size: int) -> Iterator[bytes]:
        total = 0
        while data := read(size):
            total += len(data)
            if max(total, self.stated_size) > self.max_bytes:
                raise FormatError(
                    f"it is larger than {self.max_bytes >> 20} MiB; raise max-report-size"
                )
            yield data

    def lines(self) -> Iterator[str]:
        """Without colours and a log's time stamps."""
        rest = ""
        for chunk in self.chunks():
            whole, _, rest = (rest + chunk).rpartition("\n")
            yield from plain_lines(whole.replace("\r\n", "\n").removesuffix("\r")).split("\n")
            if len(rest) > _LONGEST_LINE:
                rest = rest[: _LONGEST_LINE // 2] + rest[-1000:]
        yield plain_lines(rest)


class Sink:
    """A reader appends its entries to `rows`, and calls `flush` after each chunk."""

    def __init__(
        self, label: str, emit: Callable[[list[Case]], None], repeats: Repeats | None
    ) -> None:
        self.rows: list[Case] = []
        self.problems: list[Problem] = []
        self.repeats: Repeats = "apart"
        self.label, self._emit, self._forced = label, emit, repeats
        self._gone = self._merged = 0

    @property
    def entries(self) -> int:
        return self._gone + self._merged + len(self.rows)

    def problem(self, kind: ProblemKind, message: str) -> None:
        if len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(
                Problem(kind, self.label, " ".join(strip_colours(message).split())[:_MESSAGE])
            )

    def flush(self, *, is_end: bool = False) -> None:
        """Entries on two sides of an end, as of a suite, are never one test."""
        rows, repeats = self.rows, self._forced or self.repeats
        if not rows or not (is_end or len(rows) >= BATCH):
            return
        if repeats != "apart" and len({row[1] for row in rows}) < len(rows):
            self._merged += len(rows)
            rows[:] = _merged(rows, repeats)
            self._merged -= len(rows)
        count = len(rows) if is_end else max(len(rows) - _HELD_BACK, 0)
        self._emit(rows[:count])
        self._gone += count
        del rows[:count]


def _merged(rows: list[Case], repeats: Repeats) -> list[Case]:
    found: list[Case | None] = []
    places: dict[tuple[str, str], int] = {}
    failing = {row[:2] for row in rows if row[2] == FAILED}
    for row in rows:
        group, name, status, seconds, attempts, detail = row
        place = places.get((group, name))
        if place is not None and (before := found[place]):
            was_hidden = before[2] in (PASSED, FLAKY) and repeats != "attempts"
            is_retry = repeats == "attempts" or (
                was_hidden and (repeats == "pytest" or (group, name) in failing)
            )
            if is_retry:
                if status == PASSED and (was_hidden or before[2] >= FLAKY):
                    status, detail = FLAKY, before[5]
                elif status == SKIPPED and repeats == "attempts":
                    status, detail = before[2], before[5]
                found[place], row = (
                    None,
                    (group, name, status, seconds, attempts + before[4], detail),
                )
        places[group, name] = len(found)
        found.append(row)
    return list(filter(None, found))


def _plain(value: Any) -> str:
    if not isinstance(value, str):
        return ""
    return (strip_colours(value) if "\x1b" in value else value).strip()


def detail(message: Any, text: Any = "", file: Any = "", line: Any = 0) -> Detail:
    """Of any values. The message is the text's first line if there is no other."""
    message, text, file = _plain(message), _plain(text), _plain(file)
    if len(text) > _TEXT:
        text = f"{text[: _TEXT // 2]}\n…\n{text[-_TEXT // 2 :]}"
    digits = str(line) if type(line) in (int, str) else ""
    is_line = digits.isascii() and digits.isdecimal() and len(digits) < 10
    return (
        (message or text.partition("\n")[0])[:_MESSAGE],
        text,
        file[:_MESSAGE],
        int(digits) if is_line else 0,
    )


def seconds_in(value: Any) -> float:
    """0 where it is missing, negative or no time. `1,5` is 1.5, and `1,234.5` is 1234.5."""
    if isinstance(value, str):
        with suppress(ValueError):
            return plain if 0 <= (plain := float(value)) < 1e9 else 0.0
        value = value.strip().removesuffix("s")
        if clock := re.fullmatch(r"(?:(\d{1,4})\.)?(\d\d?):(\d\d):(\d\d(?:[.,]\d{1,12})?)", value):
            days, hours, minutes = (int(part or 0) for part in clock.groups()[:3])
            return ((days * 24 + hours) * 60 + minutes) * 60 + seconds_in(clock[4])
        if (
            value.count(",") == 1 and "." not in value
        ):  # as `1,234`, which few tests take long to be
            value = value.replace(",", ".")
    try:
        found = number(value, "a time") or 0.0
    except FormatError:
        return 0.0
    return found if 0 <= found < 1e9 else 0.0


class Tail:
    """Collects text of any length in little memory: its start and its end."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._size = 0

    def add(self, text: str) -> None:
        self._parts.append(text)
        self._size += len(text)
        if self._size > 8 * _TEXT:
            whole = "".join(self._parts)
            self._parts, self._size = [whole[:_TEXT], whole[-_TEXT:]], 2 * _TEXT

    def __str__(self) -> str:
        return "".join(self._parts)
