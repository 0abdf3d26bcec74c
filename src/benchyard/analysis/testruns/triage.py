"""Sorts a run's failures by what its base and its history say of them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from benchyard.analysis.testruns.flakiness import flakiness, streaks
from benchyard.analysis.testruns.merging import Batch, Tally
from benchyard.model.cases import FAILED, PASSED, TestCase, TestKey, TestRun

MOST_COMPARED = 1_000_000
"""Larger runs are not compared test by test, since the base's tests are held in memory."""

# A test is much slower when it takes over three times as long and over one second longer.
_SLOWER_FACTOR = 3.0
_SLOWER_SECONDS = 1.0
_BROKEN_STREAK = 3  # a flaky test that has failed so many runs in a row is broken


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


@dataclass(frozen=True)
class Triage:
    """A run with its failures sorted. Without a `base`, all failures are `new`."""

    run: TestRun
    base: str | None
    new: Sequence[TestCase]
    old: Sequence[TestCase]
    """These fail at the base too."""
    known: Sequence[TestCase]
    """These are flaky in history."""
    since: Mapping[TestKey, str] = field(default_factory=dict)
    """The commit at which each of the base's failures began, where history shows that."""
    differences: Differences = field(default_factory=Differences)
    disabled: Mapping[TestKey, Tally] | None = None
    """Each test's tally, if the run repeats disabled tests."""
    notes: Sequence[str] = ()

    @property
    def mended(self) -> list[TestKey]:
        """Disabled tests that passed every time."""
        return [key for key, tally in (self.disabled or {}).items() if not tally.failures]

    def is_red(self, *, fail_on_flaky: bool) -> bool:
        excused = 0 if fail_on_flaky else len(self.known)
        return bool(self.run.problems) or self.run.counts.failed > excused


def triage(run: TestRun, history: Sequence[TestRun]) -> Triage:
    """Sorts a run's failures into new, old and known to be flaky. `history` ends with the base."""
    flaky = flakiness(history)
    failing = {streak.key: streak for streak in streaks(history)}
    new, old, known = [], [], []
    for case in run.having(FAILED):
        streak = failing.get(case.key)
        is_broken = streak is not None and streak.runs >= _BROKEN_STREAK
        if case.key in flaky and not is_broken:
            known.append(case)
        elif streak:
            old.append(case)
        else:
            new.append(case)
    since = {key: streak.since for key, streak in failing.items() if streak.last_good}
    base = history[-1].commit if history else None
    return Triage(run, base, new, old, known, since)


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
