"""What the rule against history is told about one series."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchyard.model.config import Policy
from benchyard.model.measurement import Measurement


@dataclass(frozen=True)
class SeriesEvidence:
    """One metric of one benchmark: its value at the head, and its history."""

    head: Measurement
    policy: Policy
    past: Mapping[int, float]
    """Its value in each baseline run that has it, by the run's position, oldest first."""
    is_main: bool = True
    """It is its benchmark's main metric."""
    rerun: float | None = None
    """The head's value in another job."""
    elsewhere: Sequence[float] = ()
    """If the newest base run is of other hardware than the head: its values there, oldest first."""
    is_new_hardware: bool = False
    """The history is of other hardware than the head's."""

    @property
    def threshold(self) -> float:
        """The policy's threshold on the `badness` scale."""
        return math.log1p(self.policy.threshold)

    @property
    def heads(self) -> list[float]:
        """The head's value in each of its jobs."""
        return [self.head.value] if self.rerun is None else [self.head.value, self.rerun]

    @property
    def values(self) -> list[float]:
        """The history and then the head's values. Together they set the `badness` scale."""
        return [*self.past.values(), *self.heads]
