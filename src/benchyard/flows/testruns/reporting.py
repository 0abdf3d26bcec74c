"""Turns report files into an answer: reads, stores, judges and publishes them."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchyard.analysis.testruns.differences import MOST_COMPARED
from benchyard.analysis.testruns.gate import decide
from benchyard.analysis.testruns.jobs import with_jobs, with_reporters, with_step
from benchyard.analysis.testruns.merging import Piece, disabled_reruns, merged
from benchyard.analysis.testruns.side_by_side import SideBySide, side_by_side
from benchyard.analysis.testruns.stopping import Signs, signs_of_stopping
from benchyard.analysis.testruns.suites import Roster, SuiteNames
from benchyard.analysis.testruns.triage import Triage
from benchyard.errors import WRONG_INPUT, InputError, ServiceError
from benchyard.flows.github import COMMENT_OUTPUTS
from benchyard.flows.session import Session, exit_code_of
from benchyard.flows.stores import closed_to_this_job, load_config, open_store
from benchyard.flows.testruns.finding import ReportFiles
from benchyard.flows.testruns.history import History, history_before
from benchyard.flows.testruns.identity import Origin, origin_of
from benchyard.flows.testruns.judging import Faults, judge
from benchyard.flows.testruns.options import FailOptions, ReportOptions
from benchyard.flows.testruns.outcome import Tested
from benchyard.flows.testruns.publishing import publish
from benchyard.flows.testruns.quarantine import quarantine_of
from benchyard.flows.testruns.reading import read_all
from benchyard.flows.testruns.recording import Keeping, record
from benchyard.flows.testruns.suites import choose_suite
from benchyard.model.cases import STATUSES, Span, TestCase, TestRun
from benchyard.model.config import Config
from benchyard.model.measurement import Problem
from benchyard.store import Store
from benchyard.store.runs import TakenId
from benchyard.store.testruns import TestStore

OUTPUTS = {
    "passed": "How many tests passed at once.",
    "failed": "How many failed.",
    "flaky": "How many passed on a retry.",
    "skipped": "How many were skipped.",
    "new-failures": "How many of the failures are new against the base.",
    "quarantined": "How many of the failures are quarantined.",
    "suite": "The suite, which the check run has in its name.",
    "key": "The run's key in the store, if it was recorded.",
    **COMMENT_OUTPUTS,
}
REFUSED_RUN_HELP = "If other results had taken `run-id`, the file in which the test run was left."
_MOST_PROBLEMS_LOGGED = 50


class Sides(NamedTuple):
    """Two configurations to set side by side."""

    baseline: str
    candidate: str


class _Past(NamedTuple):
    """What could be learnt from the settings and the store."""

    origin: Origin
    """With its suite settled."""
    config: Config
    store: Store | None
    history: History | None
    """None if it could not be read."""


def report(
    files: ReportFiles,
    options: ReportOptions,
    failing: FailOptions,
    session: Session,
    *,
    sides: Sides | None = None,
    names: SuiteNames | None = None,
    doubts: Sequence[Problem] = (),
    spans: tuple[Span, ...] = (),
    file_output: str = "run-file",
) -> Tested:
    """Reports on these files as one test run. The report gets out whatever becomes of the store.

    `names` replace the job's as the suite's default. `doubts` are as for `decide`. `spans` are
    stored with the run. `file_output` is the output that names the file of a refused run.
    """
    faults = Faults()
    with tempfile.TemporaryDirectory(prefix="benchyard-") as scratch:
        read = read_all(
            files,
            Path(scratch),
            max_bytes=options.max_report_size,
            merge_repeats=options.merge_repeats,
            allow_empty=failing.allow_empty,
        )
        pieces = read.pieces
        disabled = disabled_reruns(merged(pieces)) if read.is_all_junit else None
        run = replace(read.run, outcome="rerun") if disabled else read.run
        origin = origin_of(run, files.run, options.identity, names, session)
        origin, config, store, history = _look_back(
            run, origin, files, pieces, options, faults, session
        )
        earlier = history.runs if history else ()
        run = with_step(origin.naming(run), failing.outcome)
        run, unseen = with_jobs(run, files.jobs, origin.conclusion, earlier)
        if files.run:
            run = with_reporters(run, files.jobs)
        key = None
        if store and (run.counts.tests or files.run):
            keeping = Keeping(has_default_id=not options.identity.run_id, output=file_output)
            key = _record(
                replace(run, spans=spans), origin, pieces, store, options, keeping, faults, session
            )

        quarantined = quarantine_of(origin, config, options.config, session)
        found = judge(run, pieces, history, quarantined, store, faults)
        found = replace(found, disabled=disabled, unseen=unseen)
        decision = decide(found, failing.gate)
        if found.failures and not decision.is_red:  # only then are they worth another pass
            signs = _signs(run, earlier, pieces, store, faults)
            if not doubts:  # which say more
                found = replace(found, notes=[*found.notes, *signs.notes])
            decision = decide(found, failing.gate, [*doubts, *signs.doubts])
        compared_sides = _side_by_side(pieces, sides) if sides else None
    found = replace(found, run=replace(run, problems=(*run.problems, *decision.doubts)))

    _tell(found, faults, session)
    has_published = publish(
        found, decision, origin, options.publishing, session, has_news=bool(quarantined.news)
    )
    has_no_report = run.problems and not run.counts.files and not files.run
    if has_no_report or any(error.exit_code == WRONG_INPUT for error in faults.errors):
        code = WRONG_INPUT
    else:
        fails = decision.is_red and failing.fail_on_failure
        code = exit_code_of(is_red=fails, service_failed=bool(faults.errors) or not has_published)
    is_refused = any(isinstance(error, TakenId) for error in faults.errors)
    return Tested(found, decision, code, compared_sides, key, is_refused)


def _look_back(
    run: TestRun,
    origin: Origin,
    files: ReportFiles,
    pieces: list[Piece],
    options: ReportOptions,
    faults: Faults,
    session: Session,
) -> _Past:
    """Reads the settings and the history, as far as they can be read."""
    config = Config()
    with faults.noted():
        config = load_config(options.config, session)
    if not (options.store or session.is_action):
        return _Past(origin, config, None, History())
    store = history = None
    roster = Roster(run, partial(merged, pieces))
    with faults.noted():
        store = open_store(options.store, session)
        if note := closed_to_this_job(store, session):
            session.log.warning(note)
            return _Past(origin, config, None, None)
        if origin.names and origin.names.is_of_a_job:
            tests = TestStore(store.backend)
            named = origin.naming(run)
            suite = choose_suite(origin.names, named, roster, tests, files.patterns, session)
            origin = origin.in_suite(suite)
        history = history_before(origin, roster, store, options.history, config, session)
    return _Past(origin, config, store, history)


def _record(
    run: TestRun,
    origin: Origin,
    pieces: list[Piece],
    store: Store,
    options: ReportOptions,
    keeping: Keeping,
    faults: Faults,
    session: Session,
) -> str | None:
    """Stores the run if that is wanted and can be done, and returns its key."""
    with faults.noted():
        try:
            return record(run, pieces, store, options.recording, options.config, keeping, session)
        except ServiceError as error:
            message = f"{error}\nKeep the reports, and record them later."
            if not origin.pull:
                raise ServiceError(message) from None
            session.log.warning(message)  # a fork's token cannot write
    return None


def _signs(
    run: TestRun,
    history: Sequence[TestRun],
    pieces: list[Piece],
    store: Store | None,
    faults: Faults,
) -> Signs:
    """Looks for signs that a failure has stopped the run."""

    def cases_of(earlier: TestRun) -> Iterator[TestCase]:
        if store and earlier.counts.tests <= MOST_COMPARED:
            with faults.noted():
                yield from TestStore(store.backend).cases_if_stored(earlier)

    return signs_of_stopping(run, history, partial(merged, pieces), cases_of)


def _tell(found: Triage, faults: Faults, session: Session) -> None:
    """Writes what is wrong to the log, and sets the outputs."""
    run = found.run
    for wrong in (*run.problems[:_MOST_PROBLEMS_LOGGED], *faults.errors):
        session.log.error(str(wrong))
    for name in STATUSES:
        session.set_output(name, str(getattr(run.counts, name)))
    session.set_output("new-failures", str(found.new_count))
    session.set_output("quarantined", str(len(found.of_kind("quarantined"))))
    session.set_output("suite", run.suite)


def _side_by_side(pieces: list[Piece], sides: Sides) -> SideBySide:
    known = {piece.config for piece in pieces if piece.config}
    if unknown := [name for name in sides if name not in known]:
        raise InputError(
            f"no report is of the configuration {unknown[0]}; there are: "
            f"{', '.join(sorted(known)) or 'none'}. "
            "Name it in fetch's --configs, or put its reports in a folder of that name."
        )
    return side_by_side(merged(pieces), sides.baseline, sides.candidate)
