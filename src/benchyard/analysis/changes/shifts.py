"""What one series did in a change: its size then, and what stands of it today."""

import math
from dataclasses import dataclass
from typing import Literal

from benchyard.analysis.changes.locating import Location, Range
from benchyard.model.measurement import Measurement

State = Literal["regressed", "improved", "recovered", "gone"]
"""`gone` is a slowdown that stood when its benchmark was last measured, which is long ago."""


def relative(before: float, after: float) -> float | None:
    """The relative change, after / before - 1; None where that has no value."""
    ratio = after / before if before else math.inf
    return ratio - 1 if math.isfinite(ratio) else None


@dataclass(frozen=True)
class Today:
    """What has become of a shift."""

    size: float
    """How much stands of a slowdown, like `Shift.size`. It is 0 for any other shift."""
    value: float
    """What the series would be, had nothing but that part happened."""
    now: float
    """The level of its newest runs."""


@dataclass(frozen=True)
class Shift:
    """One series' step or drift, from the value `before` to the value `after`."""

    item: Measurement
    before: float
    after: float
    size: float
    """Relative, and positive is worse."""
    z: float
    """The size in standard errors."""
    today: Today
    number: int = 0
    """How many shifts the series made before."""
    is_gone: bool = False
    """The newest runs no longer have the series."""
    drift: Range | None = None
    """The commits that it is spread over, if it is no step."""

    @property
    def is_worse(self) -> bool:
        return self.size > 0

    @property
    def state(self) -> State:
        if not self.is_worse:
            return "improved"
        if not self.today.size:
            return "recovered"
        return "gone" if self.is_gone else "regressed"

    @property
    def stands(self) -> bool:
        return self.state == "regressed"

    @property
    def weight(self) -> float:
        """How much it matters: what stands of it, or else its size."""
        return self.today.size or abs(self.size)

    @property
    def change(self) -> float | None:
        """The relative change that it made; None where that has no value."""
        return relative(self.before, self.after)

    @property
    def standing(self) -> float | None:
        """The part of `change` that stands today."""
        return relative(self.before, self.today.value) if self.stands else 0.0


@dataclass(frozen=True)
class LocatedShift:
    """A shift, with the evidence on where it lies."""

    shift: Shift
    family: int
    """The index in `Timeline.families` of the runs that show it."""
    scores: dict[int, float]
    """For each run near it: 0 at the old level, and 1 at the new one."""
    noise: float
    """The standard deviation of a score."""
    location: Location
