"""Reads the stored test runs before a commit, and compares a run with them."""

from collections.abc import Sequence
from dataclasses import replace

from benchyard.analysis.testruns.merging import Piece, merged
from benchyard.analysis.testruns.triage import MOST_COMPARED, Triage, differences, triage
from benchyard.flows.commits import base_of, base_of_pull_request, named_base, runs_up_to
from benchyard.flows.session import Session
from benchyard.flows.stores import is_packed, open_tables, testrun_history
from benchyard.flows.testruns import tables
from benchyard.flows.testruns.identity import Origin
from benchyard.flows.testruns.options import HistoryOptions
from benchyard.model.cases import FAILED, TestRun
from benchyard.model.config import Config
from benchyard.model.run import StoredRun
from benchyard.store import Store
from benchyard.store.testruns import TestStore

_NO_HISTORY = (
    "No run of the base or before it is stored, so no failure is known to be old or flaky."
)


def read_runs(store: Store, runs: Sequence[StoredRun], session: Session) -> list[TestRun]:
    """Reads the summaries of test runs, from packs where that is quicker."""
    if is_packed(store, runs):
        return tables.read(open_tables(store, session).narrow((), runs), runs)
    return list(TestStore(store.backend).read(runs))


def history_before(
    origin: Origin, store: Store, options: HistoryOptions, config: Config, session: Session
) -> list[TestRun]:
    """The newest stored runs of a run's base and before it, oldest first."""
    head = origin.identity
    listed = testrun_history(store, head.suite, config)
    if options.base:
        base: str | None = named_base(options.base, listed, session.repository)
    elif origin.pull and not (session.job and session.job.pull):
        base = base_of_pull_request(head.commit, origin.pull, session.repository)
    else:
        base = base_of(head, config, session)
    ancestors = runs_up_to(base, listed, session.repository) if base else []
    runs = [run for run in ancestors if (run.commit, run.id) != (head.commit, head.id)]
    older = runs[-options.last : -1]
    newest = runs[-1:]
    # The newest is not taken from packs, which leave out what comparing its cases needs.
    return [*read_runs(store, older, session), *TestStore(store.backend).read(newest)]


def compare(run: TestRun, pieces: list[Piece], history: Sequence[TestRun], store: Store) -> Triage:
    """Sorts a run's failures by its history, and finds the tests that came, went or slowed."""
    found = triage(run, history)
    if not history:
        return replace(found, notes=[_NO_HISTORY] if run.having(FAILED) else [])
    before = history[-1]
    tests = TestStore(store.backend)
    are_too_many = max(before.counts.tests, run.counts.tests) > MOST_COMPARED
    if run.outcome == "rerun" or not tests.has_cases(before) or are_too_many:
        notes = []
        change = run.counts.tests - before.counts.tests
        if change and run.outcome == "ok":
            notes.append(f"The number of tests changed by {change:+,}.")
        return replace(found, notes=notes)

    changes = differences(merged(pieces), tests.cases(before))
    # What a missing report held was neither added nor removed.
    if before.outcome != "ok":
        changes = replace(changes, added=())
    if run.outcome != "ok":
        changes = replace(changes, removed=())
    return replace(found, differences=changes)
