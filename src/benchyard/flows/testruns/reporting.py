"""Turns report files into an answer: reads, stores, compares and publishes them."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchyard.analysis.testruns.merging import Piece, disabled_reruns, merged
from benchyard.analysis.testruns.side_by_side import SideBySide, side_by_side
from benchyard.analysis.testruns.triage import triage
from benchyard.errors import WRONG_INPUT, InputError, ServiceError
from benchyard.flows.github import COMMENT_OUTPUTS
from benchyard.flows.session import Session, exit_code_of
from benchyard.flows.stores import load_config, open_store
from benchyard.flows.testruns.finding import ReportFiles
from benchyard.flows.testruns.history import compare, history_before
from benchyard.flows.testruns.identity import origin_of
from benchyard.flows.testruns.options import FailOptions, ReportOptions
from benchyard.flows.testruns.outcome import Tested
from benchyard.flows.testruns.publishing import publish
from benchyard.flows.testruns.reading import read_all
from benchyard.flows.testruns.recording import record
from benchyard.model.cases import STATUSES

OUTPUTS = {
    "passed": "How many tests passed at once.",
    "failed": "How many failed.",
    "flaky": "How many passed on a retry.",
    "skipped": "How many were skipped.",
    "new-failures": "How many of the failures are new against the base.",
    "key": "The run's key in the store, if it was recorded.",
    **COMMENT_OUTPUTS,
}
_MOST_PROBLEMS_LOGGED = 50


class Sides(NamedTuple):
    """Two configurations to set side by side."""

    baseline: str
    candidate: str


def report(
    files: ReportFiles,
    options: ReportOptions,
    failing: FailOptions,
    session: Session,
    sides: Sides | None = None,
) -> Tested:
    """Reports on these files as one test run. The report gets out even if it cannot be stored."""
    key = None
    store_failure = None
    with tempfile.TemporaryDirectory(prefix="benchyard-") as scratch:
        read = read_all(
            files,
            Path(scratch),
            max_bytes=options.max_report_size,
            merge_repeats=options.merge_repeats,
            allow_empty=failing.allow_empty,
        )
        disabled = disabled_reruns(merged(read.pieces)) if read.is_all_junit else None
        run = replace(read.run, outcome="rerun") if disabled else read.run
        origin = origin_of(run, files.run, options.identity, session)
        run = origin.naming(run)
        if (options.store or session.is_action) and (run.counts.tests or files.run):
            store = open_store(options.store, session)
            try:
                key = record(run, read.pieces, store, options.recording, options.config, session)
            except ServiceError as error:
                store_failure = f"{error}\nKeep the reports, and record them later."
            config = load_config(options.config, session)
            history = history_before(origin, store, options.history, config, session)
            found = compare(run, read.pieces, history, store)
        else:
            found = triage(run, ())
        compared_sides = _side_by_side(read.pieces, sides) if sides else None
    found = replace(found, disabled=disabled)

    for problem in run.problems[:_MOST_PROBLEMS_LOGGED]:
        session.log.error(str(problem))
    service_failed = False
    if store_failure and origin.pull:  # a fork's token cannot write
        session.log.warning(store_failure)
    elif store_failure:
        session.log.error(store_failure)
        service_failed = True
    for name in STATUSES:
        session.set_output(name, str(getattr(run.counts, name)))
    session.set_output("new-failures", str(run.counts.failed - len(found.old) - len(found.known)))

    is_red = found.is_red(fail_on_flaky=failing.fail_on_flaky)
    if not publish(found, origin, options.publishing, session, is_red=is_red):
        service_failed = True
    if run.problems and not run.counts.files and not files.run:  # nothing named was a report
        code = WRONG_INPUT
    else:
        fails = is_red and failing.fail_on_failure
        code = exit_code_of(is_red=fails, service_failed=service_failed)
    return Tested(found, is_red, code, compared_sides, key)


def _side_by_side(pieces: list[Piece], sides: Sides) -> SideBySide:
    known = {piece.config for piece in pieces if piece.config}
    if unknown := [name for name in sides if name not in known]:
        raise InputError(
            f"no report is of the configuration {unknown[0]}; there are: "
            f"{', '.join(sorted(known)) or 'none'}. "
            "Name it in fetch's --configs, or put its reports in a folder of that name."
        )
    return side_by_side(merged(pieces), sides.baseline, sides.candidate)
