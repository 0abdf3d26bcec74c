"""Chooses the suite of a test run for which the user named none, and the runs that are its past.

A job has a suite of its own. The exception is the sole user of a suite with a former default
name, such as `default`: it keeps that name, and with it its history, comment and check.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from benchyard.analysis.testruns.merging import Batch
from benchyard.model.cases import SKIPPED, TestRun

_LEAST_SHARED = 0.5  # of the smaller of two runs, for them to be of the same tests
_SMALL_PART = 0.1  # of another run; a smaller part may have none of that run's notable tests
_ATTEMPT = re.compile(r"\d+-\d+(?=-|$)")
_STARTED_TOGETHER = 100_000  # the most by which the ids of one push's workflow runs differ
_MOST_OF_A_SUITE = 2 / 3  # of its runs; the rest may have lost their reports


@dataclass(frozen=True)
class SuiteNames:
    """The names that a test run's suite may have by default."""

    job: str | None
    """Its workflow and job, or what stands for them. None on a laptop."""
    former: str
    """The name that it would have without `job`."""
    matrix: str = ""

    @property
    def is_of_a_job(self) -> bool:
        return self.job is not None

    @property
    def own(self) -> str:
        if self.job is None:
            return self.former
        return f"{self.job} ({self.matrix})" if self.matrix else self.job

    def is_same_leg(self, suite: str) -> bool:
        """Whether a suite has the same matrix values in its name. On a laptop, any will do."""
        if self.matrix:
            return suite == self.matrix or suite.endswith(f" ({self.matrix})")
        return not self.is_of_a_job or "=" not in suite


class Roster:
    """A run's tests, as far as it takes to tell them from those of some stored runs."""

    def __init__(self, run: TestRun, batches: Callable[[], Iterable[Batch]]) -> None:
        self._tests = run.counts.tests
        self._batches = batches
        self._asked: set[tuple[str, str]] = set()
        self._present: set[tuple[str, str]] = set()

    @cached_property
    def _groups(self) -> Counter[str]:
        return Counter(group for _, rows in self._batches() for group, _, _, _, _, _ in rows)

    def tests(self) -> Iterator[tuple[str, str]]:
        """The group and name of each."""
        return ((group, name) for _, rows in self._batches() for group, name, *_ in rows)

    def related(self, runs: Sequence[TestRun]) -> list[TestRun]:
        """Those of the runs that have mostly these tests, or are mostly made of them."""
        samples = [{(case.group, case.name) for case in run.notable} for run in runs]
        if unknown := set().union(*samples) - self._asked:
            names = {name for _, name in unknown}
            for _, rows in self._batches():
                tests = ((group, name) for group, name, _, _, _, _ in rows if name in names)
                self._present.update(tests)
            self._asked |= unknown
        pairs = zip(runs, samples, strict=True)
        return [run for run, sample in pairs if self._is_related(run, sample)]

    def _is_related(self, run: TestRun, sample: set[tuple[str, str]]) -> bool:
        theirs = run.counts.tests
        if not (theirs and self._tests):  # a run that lost all its reports may be of any tests
            return True
        is_telling = run.names_all_that_ran or self._tests >= _SMALL_PART * theirs
        if any(case.status != SKIPPED for case in run.notable) and is_telling:
            shared = theirs * len(sample & self._present) / len(sample)
        else:
            shared = sum(min(each.tests, self._groups[each.group]) for each in run.groups)
        return shared >= _LEAST_SHARED * min(theirs, self._tests)


def _attempt_of(run: TestRun) -> tuple[str | None, str]:
    """What all the runs of one attempt of a workflow run have in common."""
    found = _ATTEMPT.match(run.id)
    return run.commit, found[0] if found else run.id


def _are_of_several_workflows(runs: Sequence[TestRun]) -> bool:
    """Whether most commits have runs from two workflows that started together.

    GitHub numbers its runs in order, so a schedule's second run of a commit has a far higher id.
    """
    numbers: dict[str | None, set[int]] = {}
    for run in runs:
        if _ATTEMPT.match(run.id):
            numbers.setdefault(run.commit, set()).add(int(run.id.partition("-")[0]))
    shared = sum(
        any(later - earlier < _STARTED_TOGETHER for earlier, later in pairwise(sorted(own)))
        for own in numbers.values()
    )
    return shared > max(len(numbers) / 2, 1)


def keeps_former_name(names: SuiteNames, newest: Sequence[TestRun], roster: Roster) -> bool:
    """Whether this job alone has been using the former suite, whose newest runs these are."""
    if owners := {run.owner for run in newest if run.owner}:
        return owners == {names.own}
    is_one_job = len(set(map(_attempt_of, newest))) == len(newest)
    related = roster.related(newest)
    if _are_of_several_workflows(related):
        return False
    return is_one_job and len(related) > _MOST_OF_A_SUITE * len(newest)


def is_taken(newest: Sequence[TestRun], run: TestRun, roster: Roster) -> bool:
    """Whether other tests are seen to use a suite beside this run's, as two calls of a workflow do.

    Tests that merely differ from the suite's may have been rewritten, and so prove nothing.
    """
    attempts = Counter(map(_attempt_of, (*newest, run)))
    beside_another = [each for each in newest if attempts[_attempt_of(each)] > 1]
    return len(roster.related(beside_another)) < len(beside_another)


def inherited(
    names: SuiteNames, suite: str, runs: Sequence[TestRun], roster: Roster
) -> list[TestRun]:
    """The runs of `suite`, and those that its job made in the suites that it shared before.

    Where two jobs or workflows ran the same tests and no owner is stored, there is no telling,
    and both are left out.
    """
    others = [run for run in runs if run.suite != suite and run.owner in (None, names.own)]
    ours = roster.related(others)
    if _are_of_several_workflows([run for run in ours if not run.owner]):
        ours = [run for run in ours if run.owner]
    attempts = Counter(map(_attempt_of, [*ours, *(run for run in runs if run.suite == suite)]))
    kept = {id(run) for run in ours if attempts[_attempt_of(run)] == 1}
    return [run for run in runs if run.suite == suite or id(run) in kept]


def without_strangers(runs: Sequence[TestRun], roster: Roster) -> list[TestRun]:
    """The runs without those of other tests, if one commit has runs of both kinds."""
    if len({run.commit for run in runs}) == len(runs):
        return list(runs)
    ours = roster.related(runs)
    strangers = Counter(run.commit for run in runs) - Counter(run.commit for run in ours)
    return ours if any(run.commit in strangers for run in ours) else list(runs)
