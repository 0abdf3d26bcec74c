"""Stores a test run, and compares it with those that are stored."""

from dataclasses import replace

from benchyard.analysis.testruns.merging import Piece, group_times, merged
from benchyard.analysis.testruns.triage import MOST_COMPARED, Triage, differences, triage
from benchyard.errors import InputError
from benchyard.flows.session import Session
from benchyard.flows.stores import config_of, store_of
from benchyard.flows.testruns.history import listed_runs, read_runs, up_to
from benchyard.flows.testruns.identity import Origin
from benchyard.flows.testruns.options import MOST_CASES_IN_GIT, Options
from benchyard.model.cases import FAILED, TestRun
from benchyard.render.words import plural
from benchyard.store.testruns import TestStore


def keep(run: TestRun, pieces: list[Piece], options: Options, session: Session) -> str | None:
    store = store_of(options, session)
    is_git = store.backend.is_git
    is_unwanted = (
        options.record == "auto"
        and is_git
        and not config_of(options, session).makes_history(run.ref)
    )
    if options.record == "never" or is_unwanted:
        return None
    if run.commit is None or run.commit_time is None:
        raise InputError("no clone here has the commit, so give --commit and --commit-time")
    is_too_many = options.keep == "auto" and is_git and run.counts.tests > MOST_CASES_IN_GIT
    if is_too_many:
        session.log.info(
            f"A git branch is no place for {run.counts.tests:,} cases a run, so only a summary is "
            "kept. S3 keeps them all, which also shows the tests that were added, "
            "removed or slowed."
        )
    run = replace(
        run,
        groups=group_times(merged(pieces)),
        has_cases=options.keep != "summary" and not is_too_many,
    )
    batches = ((piece.config, piece.slot or piece.label, rows) for piece, rows in merged(pieces))
    key, is_new = TestStore(store.backend).add(run, batches)
    session.log.info(
        f"{'Recorded' if is_new else 'Already recorded:'} {plural(run.counts.tests, 'test')} in "
        f"{store.address}"
    )
    session.set_output("key", key)
    return key


def compared(origin: Origin, pieces: list[Piece], options: Options, session: Session) -> Triage:
    run, whole = origin.run, store_of(options, session)
    base = origin.base(options.base, config := config_of(options, session), session)
    listed = up_to(base, listed_runs(whole, run.suite, config), config, session) if base else []
    listed = [old for old in listed if (old.commit, old.id) != (run.commit, run.id)]
    store = TestStore(whole.backend)
    # The newest is read whole, since its cases are compared.
    history = [*read_runs(whole, listed[-options.last : -1], session), *store.read(listed[-1:])]
    found = triage(run, history)
    if not history:
        note = (
            "No run of the base or before it is stored, so no failure is known to be old or flaky."
        )
        return replace(found, notes=[note] * bool(run.having(FAILED)))
    before = history[-1]
    if (
        run.outcome == "rerun"
        or not store.has_cases(before)
        or max(before.counts.tests, run.counts.tests) > MOST_COMPARED
    ):
        change = run.counts.tests - before.counts.tests
        return replace(
            found,
            notes=[f"The number of tests changed by {change:+,}."]
            * bool(change and run.outcome == "ok"),
        )
    changes = differences(merged(pieces), store.cases(before))
    # What a missing report held was neither added nor removed.
    added, removed = (
        changes.added if before.outcome == "ok" else (),
        changes.removed if run.outcome == "ok" else (),
    )
    return replace(found, differences=replace(changes, added=added, removed=removed))
