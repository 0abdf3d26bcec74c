"""A request to measure a commit."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class WorkItem:
    """A commit that needs more runs on a machine. `suite` is set only where a file mixes suites."""

    commit: str
    machine: str
    reason: str
    samples_have: int
    samples_want: int
    suite: str | None = None

    @property
    def samples(self) -> range:
        """The numbers of the runs that it lacks."""
        return range(self.samples_have + 1, self.samples_want + 1)

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in sorted(vars(self).items()) if value is not None}
