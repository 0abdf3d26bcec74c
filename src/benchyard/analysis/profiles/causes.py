"""Finds the functions that made a benchmark slower, from a profile of each side and the diff.

The cost of each stack goes to one of the project's functions on it, by the same rule on both
sides. The causes are those whose cost rose most. The limits were chosen, and not fitted;
benchmarks/counts.py measures them together.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from benchyard.analysis.profiles.edits import Edit, Hunk, Side
from benchyard.analysis.profiles.names import last_part
from benchyard.model.profile import Cause, Frame, Profile, Stack

_MOST_CAUSES = 5
_LEAST_SHARE = 0.05
# Profiles have missed the cause if their whole rose by less than this, or by less than this share
# of the slowdown. That is taken as a logarithm, as a miss costs far more than any model says.
_LEAST_RISE = 0.002
_LEAST_SEEN = 1 / 10
_PER_CALL_SHARE = 1 / 2  # of a function's rise must be in its cost per call, or its caller has it
_LINE_SHARE = 1 / 4  # of a function's rise must be in a hunk, or the hunk only led to the rise
# The standard errors by which samples must differ: less where the diff points to the function.
_SURE_IF_EDITED = 2.5
_SURE = 4.0


class Function(NamedTuple):
    name: str
    file: str


def _function(frame: Frame) -> Function:
    return Function(frame.function, frame.file)


def _own(stack: Stack) -> list[Frame]:
    return [frame for frame in stack if frame.is_own]


def causes_of(
    base: Profile, head: Profile, edits: Mapping[str, Edit], slowdown: float
) -> tuple[Cause, ...]:
    """The causes, likeliest first. `edits` has the changed files, by their paths.

    Samples say only how a side's time is divided, so those of the head are scaled by `slowdown`.
    """
    if not (base.total and head.total):
        return ()
    return _Comparison(base, head, edits, slowdown).causes()


def scales_of(base: Profile, head: Profile, slowdown: float) -> dict[Side, float]:
    """For each side, what turns its costs into shares of the base's whole."""
    if head.measure == "time":
        return {"base": 1 / base.total, "head": (1 + slowdown) / head.total}
    return {"base": 1 / base.total, "head": 1 / base.total}


class _Comparison:
    def __init__(
        self, base: Profile, head: Profile, edits: Mapping[str, Edit], slowdown: float
    ) -> None:
        self._sides: dict[Side, Profile] = {"base": base, "head": head}
        self._edits = edits
        self._least_seen = math.log1p(max(slowdown, 0.0)) * _LEAST_SEEN
        self._scales = scales_of(base, head, slowdown)
        self._inclusive = {side: _inclusive(profile) for side, profile in self._sides.items()}
        self._hunks = self._hunks_by_function()
        self._passing = {
            function
            for costs in self._inclusive.values()
            for function in costs
            if self._is_its_callers(function)
        }
        # By function, side and line.
        self._blamed: dict[Function, dict[Side, dict[int, float]]] = defaultdict(
            lambda: {"base": defaultdict(float), "head": defaultdict(float)}
        )
        for side, profile in self._sides.items():
            for stack, cost in profile.costs.items():
                if frames := _own(stack):
                    frame = self._to_blame(frames)
                    self._blamed[_function(frame)][side][frame.line] += cost

    def _hunks_by_function(self) -> dict[Function, list[tuple[str, Hunk]]]:
        """The hunks that lie in each function, with their files."""
        lines: dict[Function, set[tuple[Side, int]]] = defaultdict(set)
        for side, profile in self._sides.items():
            for frame in {frame for stack in profile.costs for frame in _own(stack)}:
                lines[_function(frame)].add((side, frame.line))
        found = {}
        for function, seen in lines.items():
            # With no debug information, the function may be in any file.
            files = [function.file] if function.file else list(self._edits)
            hunks = [
                (file, hunk)
                for file in files
                if file in self._edits
                for hunk in self._edits[file].hunks
                if last_part(function.name) in hunk.functions
                or any(line in hunk.lines(side) for side, line in seen)
            ]
            if hunks:
                found[function] = hunks
        return found

    def _is_its_callers(self, function: Function) -> bool:
        """Whether a rise in this function's cost is the doing of whoever calls it.

        So it is if it is called more often and is no slower, or if only one side calls it. But an
        edited function that both sides have may just have been too quick to be seen.
        """
        before, after = (self._inclusive[side].get(function) for side in self._sides)
        if before is None or after is None:
            files = (file for file, _ in self._hunks.get(function, ()))
            return not any(last_part(function.name) in self._edits[f].lasting_words for f in files)
        old_calls, new_calls = (each.calls.get(function.name) for each in self._sides.values())
        if not (old_calls and new_calls) or old_calls == new_calls:
            return False
        by_cost_per_call = after - before / old_calls * new_calls
        return abs(by_cost_per_call) < _PER_CALL_SHARE * abs(after - before)

    def _to_blame(self, frames: Sequence[Frame]) -> Frame:
        """The innermost function that was edited, or else the innermost of all."""
        liable = [frame for frame in frames if _function(frame) not in self._passing]
        edited = [frame for frame in liable if _function(frame) in self._hunks]
        return (edited or liable or frames[:1])[-1]

    def causes(self) -> tuple[Cause, ...]:
        whole = self._rise({side: profile.total for side, profile in self._sides.items()})
        if whole <= max(_LEAST_RISE, self._least_seen):
            return ()
        rises = {function: self._sure_rise(function) for function in self._blamed}
        ranked = sorted(rises, key=lambda function: (-rises[function], function))
        return tuple(
            self._cause(function, rises[function], round(share, 3))
            for function in ranked[:_MOST_CAUSES]
            if (share := min(rises[function] / whole, 1.0)) >= _LEAST_SHARE
        )

    def _cause(self, function: Function, rise: float, share: float) -> Cause:
        file, line = self._place(function, rise)
        name = function.name
        # Callgrind gives a function that Go has inlined the name of its host, but its own lines.
        if file and file.endswith(".go") and line and file in self._edits:
            written_in = self._edits[file].functions_at(line)
            if written_in and last_part(name) not in written_in:
                name = written_in[-1]
        return Cause(name, file, line, share)

    def _rise(self, costs: Mapping[Side, float]) -> float:
        return costs["head"] * self._scales["head"] - costs["base"] * self._scales["base"]

    def _sure_rise(self, function: Function) -> float:
        """How much a function's cost rose. For samples it is 0, unless chance is ruled out."""
        lines = self._blamed[function]
        whole = {side: sum(costs.values()) for side, costs in lines.items()}
        if self._sides["head"].measure != "time":
            return self._rise(whole)
        # The edited lines alone have fewer samples, and so less noise.
        hunks = [hunk for _, hunk in self._hunks.get(function, ())]
        edited = {side: sum(_in_hunks(costs, hunks, side)) for side, costs in lines.items()}
        needed = _SURE_IF_EDITED if hunks else _SURE
        sure = [
            self._rise(samples)
            for samples in (whole, edited)
            if self._rise(samples) > needed * self._error(samples)
        ]
        return max(sure, default=0.0)

    def _error(self, samples: Mapping[Side, float]) -> float:
        """The standard error of a rise, if each sample falls where it does by chance."""
        variance = 0.0
        for side, profile in self._sides.items():
            share = (samples[side] + 1) / (profile.total + 2)  # never quite none or all
            variance += profile.total * share * (1 - share) * self._scales[side] ** 2
        return math.sqrt(variance)

    def _place(self, function: Function, rise: float) -> tuple[str | None, int | None]:
        """The file and the head's line to point at.

        A hunk's old lines are set against its new ones, or a reworded line would look guilty.
        """
        lines = self._blamed[function]
        edit = self._edits.get(function.file)
        costs: dict[Hunk | int, dict[Side, float]] = defaultdict(lambda: {"base": 0, "head": 0})
        for side, by_line in lines.items():
            for line, cost in by_line.items():
                costs[edit.place_of(side, line) if edit else line][side] += cost
        rises = {place: self._rise(each) for place, each in costs.items()}

        if hunks := self._hunks.get(function):
            file, hunk = max(hunks, key=lambda each: rises.get(each[1], 0.0))
            own = {line: cost for line, cost in lines["head"].items() if line in hunk.head}
            if own and rises[hunk] >= _LINE_SHARE * rise:
                return file, max(own, key=lambda line: own[line])
            # As when a loop's bound was raised: the nearest edit above the line that rose.
            top = max(rises, key=lambda place: rises[place])
            above = [each for each in hunks if isinstance(top, int) and each[1].line <= top]
            file, hunk = above[-1] if above else (file, hunk)
            return file, hunk.line
        line_rises = {place: each for place, each in rises.items() if isinstance(place, int)}
        line = max(line_rises, key=lambda line: line_rises[line], default=0)
        return function.file or None, line or None


def _inclusive(profile: Profile) -> dict[Function, float]:
    """The cost of each of the project's functions, with all that it calls."""
    costs: dict[Function, float] = defaultdict(float)
    for stack, cost in profile.costs.items():
        for function in set(map(_function, _own(stack))):
            costs[function] += cost
    return dict(costs)


def _in_hunks(costs: Mapping[int, float], hunks: Sequence[Hunk], side: Side) -> Iterator[float]:
    for line, cost in costs.items():
        if any(line in hunk.lines(side) for hunk in hunks):
            yield cost
