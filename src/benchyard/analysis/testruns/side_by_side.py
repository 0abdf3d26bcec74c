"""Two configurations of one commit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from benchyard.analysis.testruns.merging import Batch, case_of
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, TestCase

_WORST_LAST = (SKIPPED, PASSED, FLAKY, FAILED)  # a shard may list the others' tests as skipped


@dataclass(frozen=True)
class SideBySide:
    """Of the `passing` tests of the baseline, `lost` do not pass in the candidate."""

    baseline: str
    candidate: str
    passing: int
    lost: Sequence[TestCase]
    gained: Sequence[TestCase]

    @property
    def pass_rate(self) -> float | None:
        return 1 - len(self.lost) / self.passing if self.passing else None


def side_by_side(batches: Iterable[Batch], baseline: str, candidate: str) -> SideBySide:
    sides: dict[str, dict[tuple[str, str], int]] = {baseline: {}, candidate: {}}
    reasons: dict[tuple[str, str], TestCase] = {}
    for piece, rows in batches:
        for row in rows if (side := sides.get(piece.config)) is not None else ():
            assert side is not None
            known = side.get(row[:2])
            if known is None or _WORST_LAST.index(row[2]) > _WORST_LAST.index(known):
                side[row[:2]] = row[2]
                if piece.config == candidate and row[2] in (SKIPPED, FAILED):
                    reasons[row[:2]] = case_of(piece, row, with_text=False)._replace(config="")
    passing, also = (
        {k for k, status in sides[n].items() if status in (PASSED, FLAKY)}
        for n in (baseline, candidate)
    )
    lost = [
        reasons.get(key) or TestCase("", *key, SKIPPED, message="it was not run")
        for key in sorted(passing - also)
    ]
    gained = [TestCase("", *key, PASSED) for key in sorted(also - passing)]
    return SideBySide(baseline, candidate, len(passing), lost, gained)
