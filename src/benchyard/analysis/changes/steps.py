"""Finds where one series moved to a new level. docs/history.md gives the method and its reasons.

It starts from many candidate cuts, and drops the weakest until all that are left are strong.
The detector was tuned as a whole on the series of `benchmarks/changes.py accuracy`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from benchyard.analysis.changes.scoring import Scorer, sure_z
from benchyard.analysis.changes.smoothed import SHORTEST, SHORTEST_AT_THE_END, SmoothedSeries

FEWEST_POINTS = SHORTEST + SHORTEST_AT_THE_END
"""A shorter series has no room for two levels."""
CERTAIN_Z = 1000.0
"""Stands for a step with no error, as JSON has no infinity."""

_PLAUSIBLE_Z = 3.6  # the score that a cut needs to get through the first two passes
_MOST_FINAL_PASSES = 3  # each estimates the noise anew, as each cut that goes shows more of it

Score = Callable[[int, int, int], float]
"""Scores a cut, given the cut before it, itself and the cut after it."""


@dataclass(frozen=True)
class Step:
    """A move to a new level."""

    index: int
    """The first point at the new level."""
    z: float
    """The step in standard errors."""


def find_steps(series: SmoothedSeries) -> list[Step]:
    """Finds the steps, oldest first, in a series of at least `FEWEST_POINTS`."""
    cuts = series.candidates()
    cuts = _pruned(series, cuts, Scorer(series, cuts, is_plain=True).z, _PLAUSIBLE_Z)
    if cuts:
        cuts = _pruned(series, cuts, Scorer(series, cuts).z, _PLAUSIBLE_Z)
    for _ in range(_MOST_FINAL_PASSES):
        if not cuts:
            return []
        scorer = Scorer(series, cuts)
        kept = _pruned(series, cuts, scorer.cautious_z, sure_z(series.count))
        if kept == cuts:
            break
        cuts = kept

    edges = [0, *cuts, series.count]
    scores = list(map(scorer.cautious_z, edges, cuts, edges[2:]))
    steps = []
    start = 0
    for cut, end, score in zip(cuts, edges[2:], scores, strict=True):
        start = series.exact_place(start, cut, end)
        steps.append(Step(start, score))
    return steps


def _pruned(series: SmoothedSeries, cuts: list[int], score: Score, limit: float) -> list[int]:
    """Drops the weakest cut and moves its neighbours to fit, until all score at least `limit`."""
    edges = [0, *cuts, series.count]
    # `scores[n]` is that of the cut `edges[n + 1]`, which lies between its neighbours in `edges`.
    scores = list(map(score, edges, cuts, edges[2:]))
    while scores and (weakest := min(scores)) < limit:
        gone = scores.index(weakest)
        del scores[gone]
        del edges[gone + 1]
        # One cut on each side moves, which changes the scores of two on each side.
        for index in range(max(gone - 1, 0), min(gone + 1, len(scores))):
            edges[index + 1] = series.moved(*edges[index : index + 3])
        for index in range(max(gone - 2, 0), min(gone + 2, len(scores))):
            scores[index] = score(*edges[index : index + 3])
    return edges[1:-1]
