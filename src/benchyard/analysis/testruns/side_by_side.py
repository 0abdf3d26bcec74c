"""Compares the tests that pass in two configurations of one commit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from benchyard.analysis.testruns.merging import Batch, case_of
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, TestCase

_WORST_LAST = (SKIPPED, PASSED, FLAKY, FAILED)  # a shard may list the others' tests as skipped


@dataclass(frozen=True)
class SideBySide:
    """Two configurations compared. Of the baseline's `passing` tests, the candidate `lost` some."""

    baseline: str
    candidate: str
    passing: int
    lost: Sequence[TestCase]
    gained: Sequence[TestCase]

    @property
    def pass_rate(self) -> float | None:
        return 1 - len(self.lost) / self.passing if self.passing else None


def side_by_side(batches: Iterable[Batch], baseline: str, candidate: str) -> SideBySide:
    """Compares two configurations by name. A test that is listed twice has its worse status."""
    statuses: dict[str, dict[tuple[str, str], int]] = {baseline: {}, candidate: {}}
    reasons: dict[tuple[str, str], TestCase] = {}
    for piece, rows in batches:
        if piece.config not in statuses:
            continue
        side = statuses[piece.config]
        for row in rows:
            group, name, status, _, _, _ = row
            known = side.get((group, name))
            if known is None or _WORST_LAST.index(status) > _WORST_LAST.index(known):
                side[group, name] = status
                if piece.config == candidate and status in (SKIPPED, FAILED):
                    reasons[group, name] = case_of(piece, row, with_text=False)._replace(config="")

    def passing_in(config: str) -> set[tuple[str, str]]:
        return {test for test, status in statuses[config].items() if status in (PASSED, FLAKY)}

    before, after = passing_in(baseline), passing_in(candidate)
    lost = [
        reasons.get((group, name)) or TestCase("", group, name, SKIPPED, message="it was not run")
        for group, name in sorted(before - after)
    ]
    gained = [TestCase("", group, name, PASSED) for group, name in sorted(after - before)]
    return SideBySide(baseline, candidate, len(before), lost, gained)
