"""Stores a test run."""

from dataclasses import replace

from benchyard.analysis.testruns.merging import Piece, group_times, merged, skipped_cases
from benchyard.errors import InputError
from benchyard.flows.session import Session
from benchyard.flows.stores import load_config
from benchyard.flows.testruns.options import MOST_CASES_IN_GIT, RecordOptions
from benchyard.model.cases import TestRun
from benchyard.render.words import plural
from benchyard.store import Store
from benchyard.store.testruns import TestStore


def record(
    run: TestRun,
    pieces: list[Piece],
    store: Store,
    options: RecordOptions,
    config_file: str | None,
    session: Session,
) -> str | None:
    """Stores the run if the options want it, and returns its key.

    The settings are read only where they decide that, so that a fault in them loses no other run.
    """
    is_git = store.backend.is_git
    if options.record == "never":
        return None
    is_only_history = options.record == "auto" and is_git
    if is_only_history and not load_config(config_file, session).makes_history(run.ref):
        return None
    if run.commit is None or run.commit_time is None:
        raise InputError("no clone here has the commit, so give --commit and --commit-time")
    has_cases = options.keep != "summary"
    if options.keep == "auto" and is_git and run.counts.tests > MOST_CASES_IN_GIT:
        has_cases = False
        session.log.info(
            f"A git branch is no place for {run.counts.tests:,} cases a run, so only a summary is "
            "kept. S3 keeps them all, which also shows the tests that were added, "
            "removed or slowed."
        )
    run = replace(run, groups=group_times(merged(pieces)), has_cases=has_cases)
    if run.counts.skipped and not has_cases:  # or history would take them for passes
        run = replace(run, notable=(*run.notable, *skipped_cases(merged(pieces))))
    batches = ((piece.config, piece.slot or piece.label, rows) for piece, rows in merged(pieces))
    key, is_new = TestStore(store.backend).add(run, batches)
    verb = "Recorded" if is_new else "Already recorded:"
    session.log.info(f"{verb} {plural(run.counts.tests, 'test')} in {store.address}")
    session.set_output("key", key)
    return key
