"""Makes one case of the several entries that a test may have.

A failed case's `attempts` are the tries that failed, and a flaky one's are those and one more.
"""

from collections.abc import Callable
from operator import itemgetter
from typing import Literal

from benchyard.model import cases
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, Case, Detail

Repeats = Literal["apart", "pytest", "before a failure", "attempts"]
"""What entries with one name are.

- `apart`: different tests.
- `pytest`: a passed entry that another follows was a failed attempt, as pytest writes those.
- `before a failure`: the same, but only where one of the entries failed.
- `attempts`: attempts at one test, each with its true status.
"""

_MOST_HELD = 50_000  # tests in a `Ledger`

_name_of = itemgetter(1)  # of a `Case`


def failed_tries(case: Case) -> int:
    _, _, status, _, attempts, _ = case
    return cases.failed_tries(status, attempts)


def retried(earlier: Case, later: Case) -> Case:
    """A try and its retry as one case. A pass after a failure is flaky; a skip mends nothing."""
    _, _, earlier_status, _, _, earlier_detail = earlier
    group, name, status, seconds, _, detail = later
    if earlier_status == FAILED and status in (PASSED, FLAKY):
        attempts = failed_tries(earlier) + failed_tries(later) + 1
        return group, name, FLAKY, seconds, attempts, _telling(earlier_detail, detail)
    return repeated(earlier, later)


def repeated(earlier: Case, later: Case) -> Case:
    """Two runs of a test as one case, where both had to pass. The worse one counts."""
    _, _, earlier_status, _, earlier_attempts, earlier_detail = earlier
    group, name, later_status, seconds, later_attempts, later_detail = later
    if later_status == SKIPPED:
        return earlier
    if earlier_status == SKIPPED:
        return later
    status = max(earlier_status, later_status)
    if status == PASSED:
        return group, name, PASSED, seconds, earlier_attempts + later_attempts, later_detail
    attempts = failed_tries(earlier) + failed_tries(later)
    if status == FLAKY:
        attempts += 1
    if later_status == status:
        return group, name, status, seconds, attempts, _telling(later_detail, earlier_detail)
    return group, name, status, seconds, attempts, _telling(earlier_detail, later_detail)


def _telling(first: Detail | None, second: Detail | None) -> Detail | None:
    """The first detail that has a message, or else the first that there is."""
    for each in (first, second):
        message, _, _, _ = each or ("", "", "", 0)
        if message:
            return each
    return first or second


class Ledger:
    """Holds cases back, to join each with the later entries of its name.

    When it is full it passes on those that did not fail, so a retry still finds its failure.
    """

    def __init__(self, join: Callable[[Case, Case], Case], pass_on: Callable[[Case], None]) -> None:
        self._join = join
        self._pass_on = pass_on
        self._held: dict[tuple[str, str], Case] = {}
        self.joined = 0
        """How many entries became part of another."""

    def add(self, case: Case) -> None:
        group, name, _, _, _, _ = case
        if earlier := self._held.get((group, name)):
            case = self._join(earlier, case)
            self.joined += 1
        elif len(self._held) >= _MOST_HELD:
            self._make_room()
        self._held[group, name] = case

    def _make_room(self) -> None:
        failing = [test for test, case in self._held.items() if failed_tries(case)]
        kept = {test: self._held.pop(test) for test in failing[: _MOST_HELD // 2]}
        self.close()
        self._held = kept

    def close(self) -> None:
        """Passes on all that is held."""
        for case in self._held.values():
            self._pass_on(case)
        self._held = {}


def has_a_name_twice(rows: list[Case]) -> bool:
    return len(set(map(_name_of, rows))) < len(rows)


def merge_attempts(rows: list[Case], repeats: Repeats) -> list[Case]:
    """One row for each test, in the place of its last attempt."""
    failing = {(group, name) for group, name, status, _, _, _ in rows if status == FAILED}
    kept: dict[int, Case] = {}
    last_place: dict[tuple[str, str], int] = {}
    for place, row in enumerate(rows):
        group, name, _, _, _, _ = row
        test = group, name
        if test in last_place:
            _, _, earlier_status, _, _, _ = kept[last_place[test]]
            hides_failures = repeats == "pytest" or test in failing
            if repeats == "attempts":
                row = retried(kept.pop(last_place[test]), row)
            elif hides_failures and earlier_status in (PASSED, FLAKY):
                row = _after_hidden_failures(kept.pop(last_place[test]), row)
        last_place[test] = place
        kept[place] = row
    return list(kept.values())


def _after_hidden_failures(earlier: Case, later: Case) -> Case:
    """Two entries as one case, where each try of the earlier one failed though it looks passed."""
    _, _, _, _, earlier_attempts, earlier_detail = earlier
    group, name, status, seconds, attempts, detail = later
    if status == PASSED:
        status = FLAKY
        detail = _telling(earlier_detail, detail)
    return group, name, status, seconds, earlier_attempts + attempts, detail
