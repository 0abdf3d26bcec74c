"""The names of the tests in a report that has no reader."""

from dataclasses import dataclass, field
from typing import NamedTuple

PASSING = ("pass", "passed", "passing", "success", "successful", "succeeded", "ok", "true")
FAILING = (
    *("fail", "failed", "failing", "failure", "false"),
    *("error", "errored", "broken", "aborted", "crashed", "timeout", "timedout"),
)

_MOST_LISTED = 500_000


class Listed(NamedTuple):
    name: str
    """It is empty for a failure that belongs to no test, or to one whose name is not known."""
    has_failed: bool


@dataclass
class Listing:
    passed: set[str] = field(default_factory=set)
    """Skipped tests are among them."""
    failed: set[str] = field(default_factory=set)
    is_whole: bool = True

    def add(self, test: Listed) -> None:
        if len(self.passed) + len(self.failed) >= _MOST_LISTED:
            self.is_whole = False
        elif test.has_failed:
            self.failed.add(test.name)
        elif test.name:
            self.passed.add(test.name)
