"""Finds all of one series' moves: its steps and its drifts.

Values are on a scale where differences are relative. A long series is searched in overlapping
windows, counted from its start, so that a new point changes the answer for the last window alone.
"""

import hashlib
import json
import struct
from collections.abc import MutableMapping, Sequence
from dataclasses import astuple, replace
from operator import sub
from statistics import median

from benchyard.analysis.changes.drifts import (
    LEAST_SIGMAS,
    Drift,
    Moves,
    added_up,
    with_drifts,
    without_drifts,
)
from benchyard.analysis.changes.smoothed import SmoothedSeries
from benchyard.analysis.changes.steps import CERTAIN_Z, FEWEST_POINTS, Step, find_steps
from benchyard.analysis.stats import sigma_of_neighbours

Memo = MutableMapping[str, str]
"""What was found in each window, by a digest of its input, for one version of this code."""

LEVEL_POINTS = 20
"""So many points on each side of a step show its size."""

_WINDOW = 1000  # points
_OVERLAP = 150  # points that a window has of each of its neighbours
_SEAM_REACH = 50  # how far from their border one window's answer may give way to the next one's
_BLOCK = 40  # points that make one, in the search for drifts that are too slow for a window
_LONG_DRIFT = 10  # blocks
_LONGEST_PAUSE = 10  # points between two drifts that are still one


def find_moves(
    values: Sequence[float], places: Sequence[int], threshold: float, memo: Memo | None = None
) -> Moves:
    """Finds the steps of any size, and the drifts beyond the threshold.

    `places` has the number of each point's commit.
    """
    moves = Moves([], [])
    for border in range(0, max(len(values) - _OVERLAP, 1), _WINDOW):
        start, end = max(border - _OVERLAP, 0), border + _WINDOW + _OVERLAP
        found = _recalled(values[start:end], places[start:end], threshold, memo)
        steps = [replace(step, index=step.index + start) for step in found.steps]
        drifts = [replace(d, start=d.start + start, end=d.end + start) for d in found.drifts]
        moves = _sewn(moves, Moves(steps, drifts), border) if border else Moves(steps, drifts)
    if len(values) > _WINDOW + _OVERLAP:
        moves = _with_long_drifts(moves, values, places, threshold, memo)
    return _with_small_steps_added_up(moves, values, places, threshold)


def exact_moves(values: Sequence[float], threshold: float) -> Moves:
    """Finds the moves of a series with no noise. Each leap beyond the threshold is a step."""
    leaps = {index: leap for index, leap in enumerate(map(sub, values[1:], values), 1) if leap}
    steps = [Step(index, CERTAIN_Z) for index, leap in leaps.items() if abs(leap) > threshold]
    for step in steps:
        del leaps[step.index]
    return Moves(steps, list(added_up(list(leaps), list(leaps.values()), threshold, CERTAIN_Z)))


def _size_of_step(
    values: Sequence[float], places: Sequence[int], drifts: Sequence[Drift], span: range, cut: int
) -> float:
    """The gap between the points of `span` before a cut and after it, that no drift explains."""
    points = without_drifts(values, places, drifts, span.start, span.stop)
    return median(points[cut - span.start :]) - median(points[: cut - span.start])


def _recalled(
    values: Sequence[float], places: Sequence[int], threshold: float, memo: Memo | None
) -> Moves:
    """The moves in one window, from the memo if it has them."""
    if memo is None:
        return _in_a_window(values, places, threshold)
    numbers = struct.pack(f"{1 + len(values)}d{len(places)}q", threshold, *values, *places)
    key = hashlib.sha256(numbers).hexdigest()
    if (text := memo.get(key)) is None:
        found = _in_a_window(values, places, threshold)
        memo[key] = json.dumps([list(map(astuple, part)) for part in found])
        return found
    steps, drifts = json.loads(text)
    return Moves([Step(*step) for step in steps], [Drift(*drift) for drift in drifts])


def _in_a_window(values: Sequence[float], places: Sequence[int], threshold: float) -> Moves:
    if len(values) < FEWEST_POINTS or min(values) == max(values):
        return Moves([], [])
    series = SmoothedSeries(values)
    return with_drifts(series, places, find_steps(series), threshold)


def _sewn(earlier: Moves, later: Moves, border: int) -> Moves:
    """Joins the answers of two windows, as far as possible from the steps that either found."""
    near = [s.index for s in (*earlier.steps, *later.steps) if abs(s.index - border) < _OVERLAP]
    seam = border
    if near:
        seams = range(border - _SEAM_REACH, border + _SEAM_REACH + 1)
        seam = max(seams, key=lambda seam: min(abs(index - seam) for index in near))
    old = [drift for drift in earlier.drifts if drift.start < seam]
    new = [drift for drift in later.drifts if drift.end > seam]
    if old and new and new[0].start < old[-1].end:  # both saw it, so each keeps its own part
        turn = min(max(seam, new[0].start), old[-1].end)
        old[-1] = old[-1].part(old[-1].start, turn)
        new[0] = new[0].part(turn, new[0].end)

    # A window that saw only the end of a drift may have taken that for a step.
    steps = [s for s in earlier.steps if s.index < seam and not _is_stair(s, new, later)]
    steps += [s for s in later.steps if s.index >= seam and not _is_stair(s, old, earlier)]
    return Moves(steps, old + new)


def _is_stair(step: Step, drifts: Sequence[Drift], of_their_window: Moves) -> bool:
    """Whether another window found one of these drifts where this step is, and no such step."""
    is_covered = any(drift.covers(step) for drift in drifts)
    return is_covered and all(step.index != other.index for other in of_their_window.steps)


def _with_long_drifts(
    moves: Moves,
    values: Sequence[float],
    places: Sequence[int],
    threshold: float,
    memo: Memo | None,
) -> Moves:
    """Adds the drifts that only the medians of blocks show. They replace their own parts."""
    starts = range(0, len(values) - _BLOCK + 1, _BLOCK)
    medians = [median(values[start : start + _BLOCK]) for start in starts]
    middles = [start + _BLOCK // 2 for start in starts]
    coarse = _recalled(medians, [places[middle] for middle in middles], threshold, memo)
    middles[0], middles[-1] = 0, len(values) - 1
    drifts = moves.drifts
    for found in coarse.drifts:
        long = replace(found, start=middles[found.start], end=middles[found.end])
        sigma = sigma_of_neighbours(values[long.start : long.end])
        if found.end - found.start < _LONG_DRIFT or abs(long.size) < LEAST_SIGMAS * sigma:
            continue
        parts = [drift for drift in drifts if drift.start < long.end and long.start < drift.end]
        is_new = abs(long.size) - abs(sum(part.size for part in parts)) > max(sigma, threshold)
        if is_new and all(part.size * long.size > 0 for part in parts):
            drifts = [drift for drift in drifts if drift not in parts] + [long]
    return Moves(moves.steps, drifts)


def _with_small_steps_added_up(
    moves: Moves, values: Sequence[float], places: Sequence[int], threshold: float
) -> Moves:
    """Makes a drift of steps that are each within the threshold, and together beyond it."""
    steps, drifts = moves
    edges = [0, *(step.index for step in steps), len(values)]
    small: list[Step] = []
    sizes = []
    for step, start, end in zip(steps, edges, edges[2:], strict=False):
        near = range(max(start, step.index - LEVEL_POINTS), min(end, step.index + LEVEL_POINTS))
        if abs(_size_of_step(values, places, drifts, near, step.index)) <= threshold:
            small.append(step)
            # Of whole levels, so that their sum is the gap between the first and the last.
            sizes.append(_size_of_step(values, places, drifts, range(start, end), step.index))
    if small:
        surest = max(step.z for step in small)
        sums = list(added_up([step.index for step in small], sizes, threshold, surest))
        stairs = {step for step in small if any(drift.covers(step) for drift in sums)}
        steps = [step for step in steps if step not in stairs]
        drifts = drifts + sums
    return Moves(steps, _joined(drifts))


def _joined(drifts: Sequence[Drift]) -> list[Drift]:
    """Makes one of the drifts that go the same way with hardly a pause."""
    ordered = sorted(drifts, key=lambda drift: drift.start)
    joined = ordered[:1]
    for drift in ordered[1:]:
        last = joined[-1]
        if drift.start - last.end <= _LONGEST_PAUSE and drift.size * last.size > 0:
            end = max(last.end, drift.end)
            joined[-1] = Drift(last.start, end, last.size + drift.size, max(last.z, drift.z))
        else:
            joined.append(drift)
    return joined
