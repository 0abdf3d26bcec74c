"""Instruction counts, profiles, and the causes that two profiles show."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

INSTRUCTIONS = "instructions"
"""The metric of a count, and its unit."""

Measure = Literal["instructions", "cycles", "lines", "time"]
"""What a profile counts: instructions, a model's cycles, an interpreter's lines, or samples."""

_LEAST_TO_STAND_OUT = 1 / 3  # a cause's share
_LEAD_TO_STAND_OUT = 1.5  # times the share of the next


@dataclass(frozen=True)
class Count:
    """The instructions of one iteration of a benchmark. Each number is from its own process."""

    name: str
    base: tuple[float, ...]
    head: tuple[float, ...]
    least_threshold: float
    """How far two counts of the same work can lie apart, with this harness."""


class Frame(NamedTuple):
    """A function on a stack, at the line that it has reached. What is unknown is empty."""

    function: str
    file: str = ""
    line: int = 0
    is_own: bool = False
    """It is the project's code. Its file is then named from the top of the repository."""


Stack = tuple[Frame, ...]
"""Outermost first."""


@dataclass(frozen=True)
class Profile:
    """Where one side spends its cost in one benchmark."""

    measure: Measure
    costs: Mapping[Stack, float]
    """For each iteration, or else in samples."""
    calls: Mapping[str, float] = field(default_factory=dict)
    """How often an iteration calls each function. A sampler cannot tell."""

    @property
    def total(self) -> float:
        return sum(self.costs.values())


@dataclass(frozen=True)
class Cause:
    """A function that has `share` of what a benchmark lost. The line is the head's."""

    function: str
    file: str | None
    line: int | None
    share: float


@dataclass(frozen=True)
class Explanation:
    """What the profiles of a benchmark show. It has no causes if they show nothing."""

    name: str
    measure: Measure
    causes: tuple[Cause, ...]
    """The likeliest first."""

    @property
    def first(self) -> Cause | None:
        """The cause that stands out, if one does."""
        first, second, *_ = [*(cause.share for cause in self.causes), 0.0, 0.0]
        stands_out = first >= _LEAST_TO_STAND_OUT and first >= _LEAD_TO_STAND_OUT * second
        return self.causes[0] if stands_out else None


@dataclass(frozen=True)
class Compared:
    """A benchmark's profiles, what they show, and how much slower the head was judged to be."""

    explanation: Explanation
    base: Profile
    head: Profile
    slowdown: float
