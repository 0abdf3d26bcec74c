"""Test results.

A `Case` is a plain tuple, since a run may have millions and `marshal` spools no other kind.
Unpack one into names to use it.
"""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from benchyard.model.measurement import Problem
from benchyard.model.run import Ref

PASSED, SKIPPED, FLAKY, FAILED = range(4)  # from best to worst
STATUSES = ("passed", "skipped", "flaky", "failed")
ESCAPED_COLOUR = re.compile(r"#x1B\[[\d;]*m")
"""A colour as pytest writes one into XML. Older stores have these in their messages."""

Detail = tuple[str, str, str, int]
"""A message, a longer text, a file and a line; empty or 0 where unknown."""
Case = tuple[str, str, int, float, int, Detail | None]
"""A group (a class, file or package), a name, a status, seconds, attempts, and a detail."""
TestKey = tuple[str, str, str]
"""A configuration, a group and a name."""

FailOn = Literal["any", "new"]
"""Which failed tests make a run red."""

TestOutcome = Literal["ok", "partial", "rerun"]
"""`partial` lacks some reports. `rerun` repeats disabled tests, and is in no statistics."""


class TestCase(NamedTuple):
    """One test, for the few that are looked at one by one. `source` is its job or report."""

    config: str
    group: str
    name: str
    status: int
    seconds: float = 0.0
    attempts: int = 1
    message: str = ""
    text: str = ""
    file: str = ""
    line: int = 0
    source: str = ""

    @property
    def key(self) -> TestKey:
        return self.config, self.group, self.name


def failed_tries(status: int, attempts: int) -> int:
    """How many of a case's attempts failed. Of a flaky case's, one passed."""
    if status == FLAKY:
        return max(attempts - 1, 1)
    return attempts if status == FAILED else 0


def title_of(key: TestKey) -> str:
    """A test's name as people see it: `group::name [configuration]`."""
    config, group, name = key
    title = name if not group or name.startswith(group) else f"{group}::{name}"
    return f"{title} [{config}]" if config else title


def parents_of(key: TestKey) -> list[TestKey]:
    """The tests of which this one would be a subtest in Go, where each of them fails with it."""
    config, group, name = key
    return [(config, group, name[:place]) for place, sign in enumerate(name) if sign == "/"]


@dataclass(frozen=True)
class Counts:
    """A run's totals. `cases` counts the entries read, and the statuses count whole tests."""

    cases: int = 0
    passed: int = 0
    skipped: int = 0
    flaky: int = 0
    failed: int = 0
    files: int = 0

    @property
    def tests(self) -> int:
        return self.ran + self.skipped

    @property
    def ran(self) -> int:
        return self.passed + self.flaky + self.failed


class Group(NamedTuple):
    config: str
    group: str
    tests: int
    seconds: float


class Span(NamedTuple):
    """What a package or a file cost the shards that ran it, by the clock.

    Its tests' own times leave out its build and set-up, and add up those that ran side by side.
    """

    config: str
    group: str
    """Empty for the start of the runner itself."""
    seconds: float
    """From its first test to its end, summed over the shards."""
    start_seconds: float
    """Before its first test, which each of those shards pays."""


@dataclass(frozen=True)
class TestRun:
    """All of a run but its ordinary cases.

    `notable` are the failed, flaky and slowest tests and, unless all are stored, the skipped ones.
    """

    id: str
    suite: str
    outcome: TestOutcome
    counts: Counts
    notable: tuple[TestCase, ...] = ()
    groups: tuple[Group, ...] = ()
    problems: tuple[Problem, ...] = ()
    commit: str | None = None
    commit_time: int | None = None
    ref: Ref = Ref()
    url: str | None = None
    has_cases: bool = False
    """Every case is stored too, in an object of its own."""
    owner: str | None = None
    """The workflow, job and matrix values that it is of, if the user named no suite."""
    reporters: tuple[str, ...] = ()
    """The jobs whose artifacts it was read from."""
    uploads: int = 0
    """How many artifacts those were."""
    spans: tuple[Span, ...] = ()
    """Only a sharded run has them."""
    watched: tuple[TestCase, ...] | None = None
    """All its cases of the tests that were looked up, if any were. This is not stored."""

    def having(self, status: int) -> list[TestCase]:
        return [case for case in self.notable if case.status == status]

    @property
    def names_all_that_ran(self) -> bool:
        """Whether it is so small that every test which ran is notable."""
        return sum(case.status != SKIPPED for case in self.notable) >= self.counts.ran

    @property
    def all_groups(self) -> set[tuple[str, str]] | None:
        """The configuration and name of each group, or None if it does not name them all."""
        named = {(each.config, each.group) for each in self.groups}
        is_whole = sum(each.tests for each in self.groups) == self.counts.tests
        return named if is_whole and named != {("", "")} else None
