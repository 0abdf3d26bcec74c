"""Stores a test run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchyard.analysis.testruns.merging import Piece, group_times, merged, skipped_cases
from benchyard.errors import InputError
from benchyard.flows.session import Session
from benchyard.flows.stores import load_config
from benchyard.flows.testruns.keeping import write_test_run
from benchyard.flows.testruns.options import MOST_CASES_IN_GIT, RecordOptions
from benchyard.flows.unstored import about_a_rival, how_to_record
from benchyard.model.cases import Case, TestRun
from benchyard.model.run import digest
from benchyard.model.sameness import MARK_LENGTH, cases_in, cases_mark, spare_id, summary_mark
from benchyard.render.words import plural
from benchyard.store import Store
from benchyard.store.runs import Added, TakenId
from benchyard.store.testruns import Batches, TestStore


@dataclass(frozen=True)
class Keeping:
    """What becomes of a run whose id is taken by other results."""

    has_default_id: bool
    """Then it is stored under a longer id. Otherwise it is refused, and left in a file."""
    output: str = "run-file"
    """The action's output that names that file."""


@dataclass(frozen=True)
class _Merged:
    """The cases of some reports, which can be gone through more than once."""

    pieces: list[Piece]

    def __iter__(self) -> Iterator[tuple[str, str, list[Case]]]:
        for piece, rows in merged(self.pieces):
            yield piece.config, piece.slot or piece.label, rows


def record(
    run: TestRun,
    pieces: list[Piece],
    store: Store,
    options: RecordOptions,
    config_file: str | None,
    keeping: Keeping,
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
    return store_test_run(run, _Merged(pieces), store, keeping, session).key


def store_test_run(
    run: TestRun, batches: Batches, store: Store, keeping: Keeping, session: Session
) -> Added:
    """Adds a run to the store. If it is refused, the error says in which file the run is."""
    tests = TestStore(store.backend)
    try:
        added = tests.add(run, batches)
    except TakenId as error:
        mark = digest(summary_mark(run), cases_mark(cases_in(batches)), length=MARK_LENGTH)
        new_id = spare_id(run.id, mark)
        if not keeping.has_default_id:
            advice = _rescue(run, batches, new_id, store.address, keeping.output, session)
            raise TakenId(f"test {error}\n{advice}") from None
        added = tests.add(replace(run, id=new_id), batches)
    verb = "Recorded" if added.is_new else "Already recorded:"
    session.log.info(f"{verb} {plural(run.counts.tests, 'test')} in {store.address}")
    if added.rival:
        session.log.warning(about_a_rival(run.id, added.rival))
    session.set_output("key", added.key)
    return added


def _rescue(
    run: TestRun, batches: Batches, new_id: str, address: str, output: str, session: Session
) -> str:
    """Saves a run that the store refused, and says how to record it under `new_id`."""
    try:
        path = session.place_for(f"benchyard-run-{digest(new_id, run.commit, run.suite)}.jsonl")
        write_test_run(run, batches, path)
    except OSError as error:
        return f"The run could not be saved to a file either ({error}); keep the reports."
    return how_to_record(path, address, new_id, output, session)
