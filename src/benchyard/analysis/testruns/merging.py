"""Merges a test's attempts across a run's attempts, and sums a run up, in one pass each."""

import heapq
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

from benchyard.model.cases import (
    FAILED,
    FLAKY,
    PASSED,
    SKIPPED,
    Case,
    Counts,
    Detail,
    Group,
    TestCase,
    TestKey,
    failed_tries,
)

# These bound the memory for a run of millions of tests, and the size of its record.
_MOST_NOTABLE = 100_000  # failed and flaky tests that are kept
_MOST_TEXTS = 1000  # of those, that keep their long text
_SLOWEST = 100  # passing tests that are kept
_MOST_SKIPPED = 5000  # that a summary names, where the cases are not stored
_MOST_GROUPS = 200_000  # that are timed
_KEPT_GROUPS = 5000  # the slowest of those
_MOST_DISABLED = 20_000  # a run of more tests is not taken for a repeat of disabled ones

_USUAL_MOST_RUNS = 9  # PyTorch tries a test three times in each of three runs of its file
_NO_DETAIL: Detail = ("", "", "", 0)

_group_of = itemgetter(0)  # of a `Case`


@dataclass(frozen=True)
class Piece:
    """One report. Only those of the same `slot` and different attempts can hold one test."""

    config: str
    slot: str
    attempt: int
    label: str
    batches: Callable[[], Iterable[list[Case]]]


Batch = tuple[Piece, list[Case]]
"""Some cases, with the report that they are from."""


def merged(pieces: Sequence[Piece]) -> Iterator[Batch]:
    """Yields each test once, with its attempts merged.

    One name in two reports of an attempt is two tests, as in two legs of a matrix.
    """

    def slot_of(piece: Piece) -> tuple[str, str]:
        return piece.config, piece.slot

    for _, group in groupby(sorted(pieces, key=slot_of), slot_of):
        own = list(group)
        attempts = sorted({piece.attempt for piece in own}, reverse=True)
        if len(attempts) == 1:
            yield from ((piece, rows) for piece in own for rows in piece.batches())
        else:
            yield from _over_attempts([[p for p in own if p.attempt == n] for n in attempts])


def _numbered(pieces: list[Piece]) -> Iterator[tuple[Piece, list[tuple[int, Case]]]]:
    """Gives each case a number that is the same in each attempt, also where names repeat."""
    seen: Counter[int] = Counter()

    def number(row: Case) -> int:
        group, name, _, _, _, _ = row
        test = hash((group, name))
        seen[test] += 1
        return hash((test, seen[test]))

    for piece in pieces:
        for rows in piece.batches():
            yield piece, [(number(row), row) for row in rows]


class _Failure(NamedTuple):
    age: int
    """How many attempts came after it."""
    tries: int
    detail: Detail | None


def _older_failures(newest_first: list[list[Piece]]) -> dict[int, list[_Failure]]:
    """The failures in all attempts but the newest, by their test's number."""
    failures: dict[int, list[_Failure]] = {}
    for age, pieces in enumerate(newest_first[1:], 1):
        for _, rows in _numbered(pieces):
            for number, (_, _, status, _, attempts, detail) in rows:
                if status >= FLAKY:
                    own = failures.setdefault(number, [])
                    kept = detail if len(failures) < _MOST_TEXTS else None
                    own.append(_Failure(age, failed_tries(status, attempts), kept))
    return failures


def _over_attempts(newest_first: list[list[Piece]]) -> Iterator[Batch]:
    """Yields each test from its newest attempt. One that passed after it had failed is flaky."""
    failures = _older_failures(newest_first)
    done: set[int] = set()
    for age, pieces in enumerate(newest_first):
        for piece, rows in _numbered(pieces):
            kept = []
            for number, row in rows:
                if number in done:
                    continue
                if earlier := [each for each in failures.get(number, ()) if each.age > age]:
                    group, name, status, seconds, attempts, detail = row
                    if status == SKIPPED:  # a skip mends no failure
                        continue
                    if status == PASSED:
                        status = FLAKY
                        detail = earlier[0].detail or detail
                    attempts += sum(each.tries for each in earlier)
                    row = (group, name, status, seconds, attempts, detail)
                done.add(number)
                kept.append(row)
            yield piece, kept


def case_of(piece: Piece, row: Case, *, with_text: bool = True) -> TestCase:
    """Makes a `TestCase` of one of a report's rows."""
    group, name, status, seconds, attempts, detail = row
    message, text, file, line = detail or _NO_DETAIL
    if not with_text:
        text = ""
    source = piece.slot or piece.label
    return TestCase(
        piece.config, group, name, status, seconds, attempts, message, text, file, line, source
    )


def summed(batches: Iterable[Batch]) -> tuple[Counts, tuple[TestCase, ...]]:
    """The counts of tests, and the failed, flaky and slowest ones."""
    tests = 0
    not_passed: Counter[int] = Counter()
    notable: list[TestCase] = []
    slowest: list[TestCase] = []
    slow_from = 0.0
    for piece, rows in batches:
        tests += len(rows)
        for row in rows:
            _, _, status, seconds, _, _ = row
            if status != PASSED:
                not_passed[status] += 1
                if status >= FLAKY and len(notable) < _MOST_NOTABLE:
                    notable.append(case_of(piece, row, with_text=len(notable) < _MOST_TEXTS))
            elif seconds > slow_from:
                slowest.append(case_of(piece, row))
        if len(slowest) > _SLOWEST:
            slowest = heapq.nlargest(_SLOWEST, slowest, key=lambda case: case.seconds)
            slow_from = slowest[-1].seconds
    counts = Counts(
        passed=tests - not_passed.total(),
        skipped=not_passed[SKIPPED],
        flaky=not_passed[FLAKY],
        failed=not_passed[FAILED],
    )
    return counts, (*notable, *slowest)


def skipped_cases(batches: Iterable[Batch]) -> tuple[TestCase, ...]:
    """The first of the skipped tests, with nothing but their names."""
    found = (
        TestCase(piece.config, group, name, SKIPPED, source=piece.slot or piece.label)
        for piece, rows in batches
        for group, name, status, _, _, _ in rows
        if status == SKIPPED
    )
    return tuple(islice(found, _MOST_SKIPPED))


def group_times(batches: Iterable[Batch]) -> tuple[Group, ...]:
    """The total times of the slowest classes, files or packages, for balancing shards."""
    counts: dict[tuple[str, str], int] = {}
    totals: dict[tuple[str, str], float] = {}
    for piece, rows in batches:
        for group, own in groupby(rows, key=_group_of):
            key = piece.config, group
            if key in totals or len(totals) < _MOST_GROUPS:
                times = [seconds for _, _, _, seconds, _, _ in own]
                counts[key] = counts.get(key, 0) + len(times)
                totals[key] = totals.get(key, 0.0) + sum(times)
    slowest = heapq.nlargest(_KEPT_GROUPS, totals, key=lambda key: totals[key])
    return tuple(Group(*key, counts[key], round(totals[key], 6)) for key in slowest)


class Tally(NamedTuple):
    """How a test that was repeated did."""

    passes: int = 0
    failures: int = 0


def disabled_reruns(batches: Iterable[Batch]) -> dict[TestKey, Tally] | None:
    """Each test's tally, if this is PyTorch's mode that repeats disabled tests; otherwise None."""
    tallies: dict[TestKey, Tally] = {}
    for piece, rows in batches:
        for group, name, status, _, attempts, detail in rows:
            if tally := _tally_of(status, attempts, detail):
                key = piece.config, group, name
                if before := tallies.get(key):
                    tally = Tally(before.passes + tally.passes, before.failures + tally.failures)
                tallies[key] = tally
        if len(tallies) > _MOST_DISABLED:
            return None
    all_repeated = all(each.passes + each.failures > _USUAL_MOST_RUNS for each in tallies.values())
    return tallies if tallies and all_repeated else None


def _tally_of(status: int, attempts: int, detail: Detail | None) -> Tally | None:
    message, _, _, _ = detail or _NO_DETAIL
    if status == SKIPPED:
        return _tally_in(message)
    if status == FAILED:
        return Tally(passes=attempts - 1, failures=1)
    if status == FLAKY and message:  # with none, they are entries that all passed
        return Tally(passes=1, failures=attempts - 1)
    return Tally(passes=attempts)


def _tally_in(message: str) -> Tally | None:
    """The tally that PyTorch writes as JSON in a skipped test's message."""
    if "num_" not in message:
        return None
    try:
        found = json.loads(message)
        return Tally(max(int(found.get("num_green", 0)), 0), max(int(found.get("num_red", 0)), 0))
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        return None
