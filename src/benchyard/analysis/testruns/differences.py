"""Finds the tests that came, went or slowed since a run's base."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from benchyard.analysis.testruns.merging import Batch
from benchyard.model.cases import PASSED, TestCase, TestKey

MOST_COMPARED = 1_000_000
"""Larger runs are not compared test by test, since the base's tests are held in memory."""

# A test is much slower when it takes over three times as long and over one second longer.
_SLOWER_FACTOR = 3.0
_SLOWER_SECONDS = 1.0


class Slower(NamedTuple):
    """A test that is much slower, with its seconds at the base and now."""

    key: TestKey
    before: float
    after: float


@dataclass(frozen=True)
class Differences:
    """How a run's tests differ from its base's."""

    added: Sequence[TestKey] = ()
    removed: Sequence[TestKey] = ()
    slower: Sequence[Slower] = ()


def _is_much_slower(before: float, after: float) -> bool:
    return after > before * _SLOWER_FACTOR and after > before + _SLOWER_SECONDS


def differences(batches: Iterable[Batch], base: Iterable[TestCase]) -> Differences:
    """Finds the tests that were added, removed or made much slower since the base."""
    unmatched: dict[TestKey, float] = {}
    for case in base:
        seconds = case.seconds if case.status == PASSED else math.inf  # nothing is slower than that
        unmatched[case.key] = max(unmatched.get(case.key, 0.0), seconds)
    added, slower = [], []
    seen: set[int] = set()  # hashes, which take less memory than keys
    for piece, rows in batches:
        for group, name, status, seconds, _, _ in rows:
            key = piece.config, group, name
            before = unmatched.pop(key, None)
            if before is None:
                if hash(key) not in seen:
                    added.append(key)
            elif status == PASSED and _is_much_slower(before, seconds):
                slower.append(Slower(key, before, seconds))
            seen.add(hash(key))
    slower.sort(key=lambda test: test.before - test.after)
    return Differences(added, removed=list(unmatched), slower=slower)
