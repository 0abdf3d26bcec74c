"""Sorts a run's failures by what its base, its history and the quarantine say of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from benchyard.analysis.testruns.differences import Differences
from benchyard.analysis.testruns.excuses import Excuse, as_flake, as_old
from benchyard.analysis.testruns.flakiness import (
    BROKEN_STREAK,
    TrackRecord,
    still_failing,
    track_records,
    troubled,
)
from benchyard.analysis.testruns.likeness import is_silent
from benchyard.analysis.testruns.merging import Tally
from benchyard.model.cases import FAILED, TestCase, TestKey, TestRun, parents_of
from benchyard.model.quarantine import Quarantine

Kind = Literal["new", "already failing", "known flaky", "quarantined"]

_NO_EXCUSE = Excuse(False, "")


@dataclass(frozen=True)
class Failure:
    """A failed test, with what may excuse it."""

    case: TestCase
    reason: str = ""
    """Why it is of its kind, where the kind alone does not say."""
    is_old: bool = False
    """It fails in the same way on the base."""
    is_flake: bool = False
    """Its flakes in history make this failure likely."""
    is_quarantined: bool = False

    @property
    def kind(self) -> Kind:
        if self.is_quarantined:
            return "quarantined"
        if self.is_flake:
            return "known flaky"
        return "already failing" if self.is_old else "new"


@dataclass(frozen=True)
class Triage:
    """A run with its failures sorted. Without a `base`, none of them is old or a flake."""

    run: TestRun
    base: str | None
    failures: Sequence[Failure]
    """Those that the run names. A huge number of failures is only counted."""
    differences: Differences = field(default_factory=Differences)
    disabled: Mapping[TestKey, Tally] | None = None
    """Each test's tally, if the run repeats disabled tests."""
    notes: Sequence[str] = ()
    unseen: Sequence[str] = ()
    """What failed in the workflow run and has no reports, so that we cannot say why."""

    def of_kind(self, kind: Kind) -> list[Failure]:
        return [failure for failure in self.failures if failure.kind == kind]

    @property
    def new_count(self) -> int:
        """How many failures are new, with those that are only counted."""
        return self.run.counts.failed - sum(failure.kind != "new" for failure in self.failures)

    @property
    def mended(self) -> list[TestKey]:
        """Disabled tests that passed every time."""
        return [key for key, tally in (self.disabled or {}).items() if not tally.failures]


def in_question(run: TestRun, history: Sequence[TestRun]) -> set[TestKey]:
    """The run's failed tests that have had trouble before. `triage` needs them to be watched."""
    return {case.key for case in run.having(FAILED)} & troubled(history)


def triage(
    run: TestRun, history: Sequence[TestRun], quarantine: Sequence[Quarantine] = ()
) -> Triage:
    """Sorts a run's failures. `history` ends with the base, and `quarantine` holds today."""
    records = track_records(history, in_question(run, history))
    on_the_base = still_failing(history)
    by_test: dict[TestKey, list[TestCase]] = {}
    for case in run.having(FAILED):
        by_test.setdefault(case.key, []).append(case)

    entries = {key: each for each in reversed(quarantine) for key in filter(each.covers, by_test)}
    for key, each in list(entries.items()):
        for parent in parents_of(key):
            if parent in by_test and all(map(is_silent, by_test[parent])):
                entries.setdefault(parent, each)

    failures = []
    for key, cases in by_test.items():
        if entry := entries.get(key):
            reason = f"until {entry.until}: {entry.reason}"
            failures += [Failure(case, reason, is_quarantined=True) for case in cases]
        elif record := records.get(key):
            failures += _weighed(cases, record, fails_on_the_base=key in on_the_base)
        else:
            failures += map(Failure, cases)
    return Triage(run, history[-1].commit if history else None, failures)


def _weighed(
    cases: Sequence[TestCase], record: TrackRecord, *, fails_on_the_base: bool
) -> list[Failure]:
    """One test's failures, weighed together, since each further one makes an excuse weaker."""
    old = as_old(cases, record) if fails_on_the_base and record.streak else _NO_EXCUSE
    is_broken = len(record.streak) >= BROKEN_STREAK
    flake = as_flake(cases, record) if record.flakes and not is_broken else _NO_EXCUSE
    if flake.holds:
        reason = flake.reason
    elif old.holds:
        reason = old.reason
    else:
        reason = old.reason or flake.reason
    return [Failure(case, reason, is_old=old.holds, is_flake=flake.holds) for case in cases]
