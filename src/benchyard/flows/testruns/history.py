"""Reads the stored test runs before a commit, and compares a run with them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from benchyard.analysis.testruns.differences import MOST_COMPARED, differences
from benchyard.analysis.testruns.merging import Piece, merged
from benchyard.analysis.testruns.suites import Roster, inherited, without_strangers
from benchyard.analysis.testruns.triage import Triage
from benchyard.flows.commits import base_of, base_of_pull_request, named_base, runs_up_to
from benchyard.flows.session import Session
from benchyard.flows.stores import is_packed, open_tables, testrun_history
from benchyard.flows.testruns import tables
from benchyard.flows.testruns.identity import Origin
from benchyard.flows.testruns.options import HistoryOptions
from benchyard.flows.testruns.suites import lender_for
from benchyard.model.cases import TestKey, TestRun
from benchyard.model.config import Config
from benchyard.model.run import StoredRun
from benchyard.store import Store
from benchyard.store.testruns import TestStore, key_of, newest_attempts

_JOBS_OF_A_SHARED_SUITE = 3  # so many times the runs are read there, since only some are ours


@dataclass(frozen=True)
class History:
    """The newest stored runs of a run's base and before it, oldest first."""

    runs: Sequence[TestRun] = ()
    base: str | None = None
    """The base, which need not have a run."""
    lent_by: str | None = None
    """The suite whose runs these are, if the run's own has none."""


def read_runs(store: Store, runs: Sequence[StoredRun], session: Session) -> list[TestRun]:
    """Reads the summaries of test runs, from packs where that is quicker."""
    if is_packed(store, runs):
        return tables.read(open_tables(store, session).narrow((), runs), runs)
    return list(TestStore(store.backend).read(runs))


def watching(runs: Sequence[TestRun], keys: Collection[TestKey], store: Store) -> list[TestRun]:
    """The runs with their cases of these tests, which show in which of them each has run."""
    watched = TestStore(store.backend).watching(runs, {name for _, _, name in keys})
    return _with_groups(watched, store) if keys else watched


def _with_groups(runs: Sequence[TestRun], store: Store) -> list[TestRun]:
    """The runs, with the groups that the tables leave out where only they tell which tests ran."""
    wanted = [
        key_of(run)
        for run in runs
        if run.watched is None and not run.names_all_that_ran and tables.lacks_groups(run)
    ]
    summaries = TestStore(store.backend).read(newest_attempts(wanted, store.address))
    groups = {key_of(summary): summary.groups for summary in summaries}
    return [replace(run, groups=groups.get(key_of(run), run.groups)) for run in runs]


def _base_for(
    origin: Origin,
    options: HistoryOptions,
    listed: Sequence[StoredRun],
    config: Config,
    session: Session,
) -> str | None:
    """The commit that a run is compared with. A short id may be that of a `listed` run."""
    if options.base:
        return named_base(options.base, listed, session.repository)
    if origin.pull and not (session.job and session.job.pull):
        return base_of_pull_request(origin.identity.commit, origin.pull, session.repository)
    return base_of(origin.identity, config, session)


def history_before(
    origin: Origin,
    roster: Roster,
    store: Store,
    options: HistoryOptions,
    config: Config,
    session: Session,
) -> History:
    """Reads a run's history. That of a suite with a default name may begin under another name."""
    head = origin.identity
    names = origin.names
    tests = TestStore(store.backend)
    listed = testrun_history(store, head.suite, config)
    shared: list[StoredRun] = []
    if names and len(listed) < options.last:
        for suite in sorted({names.own, names.former} - {head.suite}):
            shared += testrun_history(store, suite, config)
    base = _base_for(origin, options, [*listed, *shared], config, session)

    def ancestors(runs: Sequence[StoredRun]) -> list[StoredRun]:
        before = runs_up_to(base, runs, session.repository) if base else []
        return [run for run in before if (run.commit, run.id) != (head.commit, head.id)]

    def read(runs: Sequence[StoredRun]) -> list[TestRun]:
        # The newest is not taken from packs, which leave out what comparing its cases needs.
        return [*read_runs(store, runs[-options.last : -1], session), *tests.read(runs[-1:])]

    if not names:
        return History(read(ancestors(listed)), base)
    if shared:
        mixed = ancestors([*listed, *shared])[-options.last * _JOBS_OF_A_SHARED_SUITE :]
        runs = inherited(names, head.suite, list(tests.read(mixed)), roster)[-options.last :]
    else:
        runs = without_strangers(read(ancestors(listed)), roster)
    ids = {run.id for run in runs}
    own_runs = [*listed, *(each for each in shared if each.id in ids)]
    is_short = base and len(own_runs) < options.last
    if is_short and (lender := lender_for(names, own_runs, roster, tests)):
        lent = read(ancestors(testrun_history(store, lender, config)))
        return History([*lent, *runs][-options.last :], base, None if runs else lender)
    return History(runs, base)


def with_differences(found: Triage, pieces: list[Piece], before: TestRun, store: Store) -> Triage:
    """Adds the tests that came, went or slowed since the run `before`."""
    run = found.run
    tests = TestStore(store.backend)
    are_too_many = max(before.counts.tests, run.counts.tests) > MOST_COMPARED
    if run.outcome == "rerun" or not tests.has_cases(before) or are_too_many:
        change = run.counts.tests - before.counts.tests
        if change and run.outcome == "ok":
            note = f"The number of tests changed by {change:+,}."
            return replace(found, notes=[*found.notes, note])
        return found

    changes = differences(merged(pieces), tests.cases(before))
    # What a missing report held was neither added nor removed.
    if before.outcome != "ok":
        changes = replace(changes, added=())
    if run.outcome != "ok":
        changes = replace(changes, removed=())
    return replace(found, differences=changes)
