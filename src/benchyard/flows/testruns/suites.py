"""Looks in the store for the suite of a test run, where the user has named none."""

import json
import math
import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from benchyard.analysis.order import by_time
from benchyard.analysis.testruns.suites import Roster, SuiteNames, is_taken, keeps_former_name
from benchyard.files import write_whole
from benchyard.flows.session import Session
from benchyard.model.cases import TestRun
from benchyard.model.run import StoredRun, digest
from benchyard.store.testruns import TestStore

_NEWEST = 6  # of a suite's runs, which show who uses it
_MOST_SUITES = 20  # that are looked into for the same tests
_VARIANT = " #"


def choose_suite(
    names: SuiteNames,
    run: TestRun,
    roster: Roster,
    store: TestStore,
    paths: Sequence[str],
    session: Session,
) -> str:
    """The suite for a job's tests. `paths` tell this call from another in the same job."""
    claims = _Claims(names, paths, roster, session)
    suite = _first_that_fits(names, run, roster, store, claims.of_others)
    claims.add(suite)
    return suite


def _first_that_fits(
    names: SuiteNames, run: TestRun, roster: Roster, store: TestStore, claimed: set[str]
) -> str:
    """Prefers a suite that has these tests, then one that no others use, and then a new one."""

    @cache
    def newest(suite: str) -> list[TestRun]:
        return list(store.read(sorted(store.listing(suite, "default"), key=by_time)[-_NEWEST:]))

    usual = [names.own]
    if names.former != names.own and keeps_former_name(names, newest(names.former), roster):
        usual.insert(0, names.former)
    free = [
        suite
        for suite in usual
        if suite not in claimed and not is_taken(newest(suite), run, roster)
    ]
    for suite in free:
        if roster.related(newest(suite)[-1:]):
            return suite
    if claimed or newest(names.own):
        variants = (each for each in store.listing() if each.suite.startswith(names.own + _VARIANT))
        for other in roster.related(_newest_of_each(variants, store)):
            if other.suite not in claimed:
                return other.suite
    if free:
        return free[0]
    first_test = min(roster.tests(), default=None)
    return names.own + _VARIANT + digest(first_test, *sorted(claimed), length=4)


def lender_for(
    names: SuiteNames, own_runs: Sequence[StoredRun], roster: Roster, store: TestStore
) -> str | None:
    """Another job's suite of the same tests, whose runs all came before those of this one.

    That serves a job that was renamed, a workflow for pull requests alone, and a laptop.
    """
    listed = [each for each in store.listing() if names.is_same_leg(each.suite)]
    begun = min((each.commit_time for each in own_runs), default=math.inf)
    in_use = {each.suite for each in listed if each.commit_time >= begun}
    listed = [each for each in listed if each.suite not in in_use]
    owned = [run for run in _newest_of_each(listed, store) if run.owner]
    return next((run.suite for run in roster.related(owned)), None)


def _newest_of_each(listed: Iterable[StoredRun], store: TestStore) -> list[TestRun]:
    """Each suite's newest run of the default branch, the newest first."""
    newest: dict[str, StoredRun] = {}
    for each in sorted(listed, key=by_time, reverse=True):
        if each.ref.kind == "default":
            newest.setdefault(each.suite, each)
    return list(store.read(list(newest.values())[:_MOST_SUITES]))


class _Claims:
    """The suites that this job's steps have reported to, kept in a file that ends with the job.

    A step is known by its paths and one of its tests, since two steps may use one path in turn.
    """

    def __init__(
        self, names: SuiteNames, paths: Sequence[str], roster: Roster, session: Session
    ) -> None:
        self._paths = list(paths)
        self._roster = roster
        self._file = None
        self._steps: dict[str, dict[str, list[str]]] = {}
        folder = os.environ.get("RUNNER_TEMP", "")
        if session.job and os.access(folder, os.W_OK):
            mark = digest(session.job.run_id, session.job.attempt, names.own)
            self._file = Path(folder, f"benchyard-suites-{mark}.json")
            if self._file.exists():
                self._steps = json.loads(self._file.read_bytes())

    @property
    def of_others(self) -> set[str]:
        return {
            suite
            for suite, step in self._steps.items()
            if step["paths"] != self._paths or step["test"] not in map(list, self._roster.tests())
        }

    def add(self, suite: str) -> None:
        if self._file:
            step = {"paths": self._paths, "test": next(self._roster.tests(), ())}
            write_whole(self._file, json.dumps({**self._steps, suite: step}).encode())
