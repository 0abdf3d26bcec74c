"""What a reader of test reports gets to work with: a stream of text, and a place for its cases."""

import gzip
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO, Literal

from benchyard.formats.encoding import decode_chunks
from benchyard.formats.reader import FormatError
from benchyard.formats.testruns.fields import LONGEST_MESSAGE
from benchyard.formats.text import GZIP_MARK, plain_lines
from benchyard.log import strip_colours
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, Case
from benchyard.model.measurement import Problem, ProblemKind

Repeats = Literal["apart", "pytest", "before a failure", "attempts"]
"""What entries with one name are.

- `apart`: different tests.
- `pytest`: a passed entry that another follows was a failed attempt, as pytest writes those.
- `before a failure`: the same, but only where one of the entries failed.
- `attempts`: attempts at one test, each with its true status.
"""

BATCH = 10_000
_HELD_BACK = 1000  # with several workers, a test's attempts lie a little apart
_CHUNK = 1 << 20
_LONGEST_LINE = 1 << 20
_END_OF_LONG_LINE = 1000
_MOST_PROBLEMS = 100


@dataclass(frozen=True)
class Stream:
    """A report's text, which can be read more than once."""

    open: Callable[[], AbstractContextManager[IO[bytes]]]
    max_bytes: int
    stated_size: int = 0
    """The size that its folder or archive gives, by which a large one is refused unread."""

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
        self._merged_away = 0

    @property
    def entries(self) -> int:
        """How many have been read, counting each attempt."""
        return self._emitted + self._merged_away + len(self.rows)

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
        if repeats != "apart" and _has_a_name_twice(rows):
            merged = _merge_attempts(rows, repeats)
            self._merged_away += len(rows) - len(merged)
            rows[:] = merged
        count = len(rows) if is_end else max(len(rows) - _HELD_BACK, 0)
        self._emit(rows[:count])
        self._emitted += count
        del rows[:count]


def _has_a_name_twice(rows: list[Case]) -> bool:
    return len({name for _, name, _, _, _, _ in rows}) < len(rows)


def _merge_attempts(rows: list[Case], repeats: Repeats) -> list[Case]:
    """One row for each test, in the place of its last attempt."""
    failing = {(group, name) for group, name, status, _, _, _ in rows if status == FAILED}
    kept: dict[int, Case] = {}
    last_place: dict[tuple[str, str], int] = {}
    for place, row in enumerate(rows):
        group, name, _, _, _, _ = row
        test = group, name
        if test in last_place:
            earlier = kept[last_place[test]]
            if _was_retried(earlier, repeats, has_a_failure=test in failing):
                del kept[last_place[test]]
                row = _retry_of(earlier, row, repeats)
        last_place[test] = place
        kept[place] = row
    return list(kept.values())


def _was_retried(earlier: Case, repeats: Repeats, *, has_a_failure: bool) -> bool:
    """Whether the next entry of the same name is another attempt at this test."""
    if repeats == "attempts":
        return True
    _, _, status, _, _, _ = earlier
    return status in (PASSED, FLAKY) and (repeats == "pytest" or has_a_failure)


def _retry_of(earlier: Case, later: Case, repeats: Repeats) -> Case:
    """Two attempts as one case. A pass after a failure is flaky, and a skip mends nothing."""
    _, _, earlier_status, _, earlier_attempts, earlier_detail = earlier
    group, name, status, seconds, attempts, detail = later
    has_true_statuses = repeats == "attempts"
    had_failed = not has_true_statuses or earlier_status in (FLAKY, FAILED)
    if status == PASSED and had_failed:
        status = FLAKY
        detail = earlier_detail
    elif status == SKIPPED and has_true_statuses:
        status = earlier_status
        detail = earlier_detail
    return group, name, status, seconds, earlier_attempts + attempts, detail
