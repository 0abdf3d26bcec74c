"""Merges a test's attempts across a run's attempts, and sums a run up, in one pass each."""

import heapq
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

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
)

_MOST_NOTABLE, _MOST_TEXTS, _SLOWEST = 100_000, 1000, 100
_MOST_GROUPS, _KEPT_GROUPS = 200_000, 5000
_MOST_DISABLED = 20_000
_USUAL_MOST_RUNS = 9  # PyTorch tries a test three times in each of three runs of its file


@dataclass(frozen=True)
class Piece:
    """One report. Only those of the same `slot` and different attempts can hold one test."""

    config: str
    slot: str
    attempt: int
    label: str
    batches: Callable[[], Iterable[list[Case]]]


Batch = tuple[Piece, list[Case]]


def merged(pieces: Sequence[Piece]) -> Iterator[Batch]:
    """One name in two reports of an attempt is two tests, as in two legs of a matrix."""
    for _, group in groupby(
        sorted(pieces, key=lambda p: (p.config, p.slot)), lambda p: (p.config, p.slot)
    ):
        own = list(group)
        attempts = sorted({piece.attempt for piece in own}, reverse=True)
        if len(attempts) == 1:
            yield from ((piece, rows) for piece in own for rows in piece.batches())
        else:
            yield from _over_attempts([[p for p in own if p.attempt == n] for n in attempts])


def _numbered(pieces: list[Piece]) -> Iterator[tuple[Piece, list[tuple[int, Case]]]]:
    """With a number for each test that is the same in each attempt, also where names repeat."""
    seen: Counter[int] = Counter()

    def number(row: Case) -> int:
        seen[name := hash(row[:2])] += 1
        return hash((name, seen[name]))

    return ((p, [(number(row), row) for row in rows]) for p in pieces for rows in p.batches())


def _over_attempts(newest_first: list[list[Piece]]) -> Iterator[Batch]:
    failures: dict[int, list[tuple[int, Detail | None]]] = {}
    for age, pieces in enumerate(newest_first[1:], 1):
        for _, rows in _numbered(pieces):
            for number, row in rows:
                if row[2] >= FLAKY:
                    failures.setdefault(number, []).append(
                        (age, row[5] if len(failures) < _MOST_TEXTS else None)
                    )
    done: set[int] = set()
    for age, pieces in enumerate(newest_first):
        for piece, rows in _numbered(pieces):
            kept = []
            for number, row in rows:
                earlier = [detail for when, detail in failures.get(number, ()) if when > age]
                if number in done or (earlier and row[2] == SKIPPED):  # a skip mends no failure
                    continue
                done.add(number)
                if earlier:
                    status, detail = (FLAKY, earlier[0]) if row[2] == PASSED else (row[2], row[5])
                    row = (row[0], row[1], status, row[3], row[4] + len(earlier), detail)
                kept.append(row)
            yield piece, kept


def case_of(piece: Piece, row: Case, *, with_text: bool = True) -> TestCase:
    message, text, file, line = row[5] or ("", "", "", 0)
    source = piece.slot or piece.label
    return TestCase(piece.config, *row[:5], message, text * with_text, file, line, source)


def summed(batches: Iterable[Batch]) -> tuple[Counts, tuple[TestCase, ...]]:
    """The counts of tests, and the failed, flaky and slowest ones."""
    counts, notable, floor = [0, 0, 0, 0], list[TestCase](), 0.0
    slowest: list[TestCase] = []
    for piece, rows in batches:
        counts[PASSED] += len(rows)
        for row in [row for row in rows if row[2] or row[3] > floor]:
            counts[PASSED] -= 1
            counts[row[2]] += 1
            if row[2] == PASSED:
                slowest.append(case_of(piece, row))
            elif row[2] >= FLAKY and len(notable) < _MOST_NOTABLE:
                notable.append(case_of(piece, row, with_text=len(notable) < _MOST_TEXTS))
        if len(slowest) > _SLOWEST:
            slowest = heapq.nlargest(_SLOWEST, slowest, key=lambda case: case.seconds)
            floor = slowest[-1].seconds
    return Counts(0, *counts), (*notable, *slowest)


def group_times(batches: Iterable[Batch]) -> tuple[Group, ...]:
    """Of the slowest classes, files or packages, which is what balancing shards needs."""
    totals: dict[tuple[str, str], tuple[int, float]] = {}
    for piece, rows in batches:
        for name, same in groupby(rows, key=lambda row: row[0]):
            times = [row[3] for row in same]
            if (key := (piece.config, name)) in totals or len(totals) < _MOST_GROUPS:
                count, seconds = totals.get(key, (0, 0.0))
                totals[key] = count + len(times), seconds + sum(times)
    slowest = heapq.nlargest(_KEPT_GROUPS, totals.items(), key=lambda item: item[1][1])
    return tuple(Group(*key, count, round(seconds, 6)) for key, (count, seconds) in slowest)


def disabled_reruns(batches: Iterable[Batch]) -> dict[TestKey, tuple[int, int]] | None:
    """Each test's passes and failures, if this is PyTorch's mode that repeats disabled tests."""
    tallies: dict[TestKey, tuple[int, int]] = {}
    for piece, rows in batches:
        for group, name, status, _, attempts, detail in rows:
            green, red = (attempts - 1, 1) if status == FAILED else (attempts, 0)
            if status == SKIPPED and not (counted := _tally_in(detail)):
                continue
            if status == SKIPPED and counted:
                green, red = counted
            elif status == FLAKY and detail:  # with no detail, they are entries that all passed
                green, red = 1, attempts - 1
            before = tallies.get((piece.config, group, name), (0, 0))
            tallies[piece.config, group, name] = before[0] + green, before[1] + red
        if len(tallies) > _MOST_DISABLED:
            return None
    return tallies if tallies and all(sum(t) > _USUAL_MOST_RUNS for t in tallies.values()) else None


def _tally_in(detail: Detail | None) -> tuple[int, int] | None:
    if not detail or "num_" not in detail[0]:
        return None
    try:
        found = json.loads(detail[0])
        return max(int(found.get("num_green", 0)), 0), max(int(found.get("num_red", 0)), 0)
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        return None
