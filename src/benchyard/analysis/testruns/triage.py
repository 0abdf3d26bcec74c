"""Sorts a run's failures by what its base and its history say of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from benchyard.analysis.testruns.flakiness import flakiness, streaks
from benchyard.analysis.testruns.merging import Batch
from benchyard.model.cases import FAILED, PASSED, TestCase, TestKey, TestRun

MOST_COMPARED = 1_000_000

_SLOWER_FACTOR, _SLOWER_SECONDS = 3.0, 1.0


@dataclass(frozen=True)
class Differences:
    added: Sequence[TestKey] = ()
    removed: Sequence[TestKey] = ()
    slower: Sequence[tuple[TestKey, float, float]] = ()


@dataclass(frozen=True)
class Triage:
    """Without a `base`, all failures are `new`. `known` failed here, and are flaky in history."""

    run: TestRun
    base: str | None
    new: Sequence[TestCase]
    old: Sequence[TestCase]
    known: Sequence[TestCase]
    since: Mapping[TestKey, str] = field(default_factory=dict)
    differences: Differences = field(default_factory=Differences)
    disabled: Mapping[TestKey, tuple[int, int]] | None = None
    notes: Sequence[str] = ()

    @property
    def mended(self) -> list[TestKey]:
        """Disabled tests that passed every time."""
        return [key for key, (_, red) in (self.disabled or {}).items() if not red]

    def is_red(self, *, fail_on_flaky: bool) -> bool:
        excused = 0 if fail_on_flaky else len(self.known)
        return bool(self.run.problems) or self.run.counts.failed > excused


def triage(run: TestRun, history: Sequence[TestRun]) -> Triage:
    """`history` ends with the base."""
    flaky, failing = flakiness(history), {streak.key: streak for streak in streaks(history)}
    new, old, known = list[TestCase](), list[TestCase](), list[TestCase]()
    for case in run.having(FAILED):
        streak = failing.get(case.key)
        # A flaky test that has failed several runs in a row is broken.
        is_flaky = case.key in flaky and (not streak or streak.runs < 3)
        (known if is_flaky else old if streak else new).append(case)
    since = {key: streak.since for key, streak in failing.items() if streak.last_good}
    return Triage(run, history[-1].commit if history else None, new, old, known, since)


def differences(batches: Iterable[Batch], base: Iterable[TestCase]) -> Differences:
    before: dict[TestKey, float] = {}
    for case in base:
        before[case.key] = max(
            before.get(case.key, 0.0), case.seconds if case.status == PASSED else float("inf")
        )
    added, slower, seen = dict[TestKey, None](), [], set()
    for piece, rows in batches:
        for group, name, status, seconds, _, _ in rows:
            key = piece.config, group, name
            was = before.pop(key, None)
            if was is None and hash(key) not in seen:
                added[key] = None
            elif (
                was is not None
                and status == PASSED
                and seconds > max(was * _SLOWER_FACTOR, was + _SLOWER_SECONDS)
            ):
                slower.append((key, was, seconds))
            seen.add(hash(key))
    return Differences(list(added), list(before), sorted(slower, key=lambda row: row[1] - row[2]))
