"""What a reader of test reports gets to work with: a stream of text, and a place for its cases."""

import gzip
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO

from benchyard.formats.encoding import decode_chunks
from benchyard.formats.reader import FormatError
from benchyard.formats.testruns.attempts import Repeats, has_a_name_twice, merge_attempts
from benchyard.formats.testruns.fields import LONGEST_MESSAGE
from benchyard.formats.text import GZIP_MARK, plain_lines
from benchyard.log import strip_colours
from benchyard.model.cases import Case
from benchyard.model.measurement import Problem, ProblemKind

BATCH = 10_000
_HELD_BACK = 1000  # with several workers, a test's attempts lie a little apart
_CHUNK = 1 << 20
_LONGEST_LINE = 1 << 20
_END_OF_LONG_LINE = 1000
_MOST_PROBLEMS = 100


class OtherFormat(Exception):
    """A reader found nothing of its format, though the file's start looked like it."""


@dataclass(frozen=True)
class Stream:
    """A report's text, which can be read more than once."""

    open: Callable[[], AbstractContextManager[IO[bytes]]]
    max_bytes: int
    stated_size: int = 0
    """The size that its folder or archive gives, by which a large one is refused unread."""
    checkout: str = ""
    """The root of the repository on this machine, which a report's paths may begin with."""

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
        """The lines, without colours and a log's time stamps. A huge one loses its middle."""
        rest = ""
        for chunk in self.chunks():
            whole, _, rest = (rest + chunk).rpartition("\n")
            yield from plain_lines(whole.replace("\r\n", "\n").removesuffix("\r")).split("\n")
            if len(rest) > _LONGEST_LINE:
                rest = rest[: _LONGEST_LINE // 2] + rest[-_END_OF_LONG_LINE:]
        yield plain_lines(rest)


class Sink:
    """A reader appends its entries to `rows`, and calls `flush` after each chunk."""

    def __init__(
        self, label: str, emit: Callable[[list[Case]], None], repeats: Repeats | None
    ) -> None:
        self.rows: list[Case] = []
        self.problems: list[Problem] = []
        self.repeats: Repeats = "apart"
        self.label = label
        self._emit = emit
        self._forced_repeats = repeats
        self._emitted = 0
        self.merged_away = 0
        """How many entries became part of another."""

    @property
    def entries(self) -> int:
        """How many have been read, counting each attempt."""
        return self._emitted + self.merged_away + len(self.rows)

    def add(self, case: Case) -> None:
        self.rows.append(case)
        self.flush()

    def check_total(self, subject: str, counted: int, shown: int) -> None:
        """Makes a problem of the failures that a total counts beyond those that the cases show."""
        if counted > shown:
            failures = "1 failure" if counted == 1 else f"{counted} failures"
            self.problem(
                "error",
                f"{subject} counts {failures}, and its cases show {shown or 'none'}; "
                "look in the log for a hook or a set-up that failed",
            )

    def problem(self, kind: ProblemKind, message: str) -> None:
        if len(self.problems) < _MOST_PROBLEMS:
            line = " ".join(strip_colours(message).split())
            self.problems.append(Problem(kind, self.label, line[:LONGEST_MESSAGE]))

    def flush(self, *, is_end: bool = False) -> None:
        """Merges attempts and passes the rows on, once there is a batch of them or at an end.

        Entries on two sides of an end, as of a suite, are never one test.
        """
        rows = self.rows
        if not rows or not (is_end or len(rows) >= BATCH):
            return
        repeats = self._forced_repeats or self.repeats
        if repeats != "apart" and has_a_name_twice(rows):
            merged = merge_attempts(rows, repeats)
            self.merged_away += len(rows) - len(merged)
            rows[:] = merged
        count = len(rows) if is_end else max(len(rows) - _HELD_BACK, 0)
        self._emit(rows[:count])
        self._emitted += count
        del rows[:count]
