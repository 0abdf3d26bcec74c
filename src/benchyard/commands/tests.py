"""Read test reports, keep them, and say which failures are new and which are flaky."""

import tempfile
from dataclasses import fields, replace
from pathlib import Path

from benchyard.analysis.testruns.merging import Piece, disabled_reruns, merged
from benchyard.analysis.testruns.side_by_side import SideBySide, side_by_side
from benchyard.analysis.testruns.triage import Triage, triage
from benchyard.errors import BAD_NEWS, OK, SERVICE_FAILED, WRONG_INPUT, InputError, ServiceError
from benchyard.flows.changes.selection import tip_of
from benchyard.flows.identity import DEFAULT_SUITE
from benchyard.flows.session import Session
from benchyard.flows.stores import config_of, store_of
from benchyard.flows.testruns import tables as test_tables
from benchyard.flows.testruns.finding import ReportFiles, find_reports
from benchyard.flows.testruns.history import Statistics, read_runs, up_to
from benchyard.flows.testruns.identity import Origin, origin_of
from benchyard.flows.testruns.options import Options, ReportOptions
from benchyard.flows.testruns.outcome import Tested
from benchyard.flows.testruns.publishing import Publisher
from benchyard.flows.testruns.reading import read_all
from benchyard.flows.testruns.recording import compared, keep
from benchyard.model.cases import STATUSES
from benchyard.store.testruns import TestStore

OUTPUTS = {
    "passed": "How many tests passed at once.",
    "failed": "How many failed.",
    "flaky": "How many passed on a retry.",
    "skipped": "How many were skipped.",
    "new-failures": "How many of the failures are new against the base.",
    "key": "The run's key in the store, if it was recorded.",
    "comment-url": "The comment, if one was written.",
}


def execute(options: Options, session: Session) -> Tested | Statistics:
    if options.history:
        return _statistics(options, session)
    if not options.paths:
        raise InputError("name the reports: files, folders, globs or zip archives")
    if bool(options.baseline) != bool(options.candidate) or (
        options.baseline and options.baseline == options.candidate
    ):
        raise InputError("give both baseline and candidate, as two different configurations")
    configs = [name for name in (options.baseline, options.candidate) if name]
    return _report(find_reports(options.paths, options.limits, configs), configs, options, session)


def report(files: ReportFiles, options: ReportOptions, session: Session) -> Tested:
    """For a caller that found the reports, and knows which are missing."""
    shared = {each.name: getattr(options, each.name) for each in fields(ReportOptions)}
    tested = _report(files, [], Options(**shared, allow_empty=True), session)
    return replace(tested, code=BAD_NEWS) if tested.is_red else tested


def _report(files: ReportFiles, configs: list[str], options: Options, session: Session) -> Tested:
    with tempfile.TemporaryDirectory(prefix="benchyard-") as scratch:
        pieces, run, is_junit = read_all(files, Path(scratch), options)
        disabled = disabled_reruns(merged(pieces)) if is_junit else None
        origin = origin_of(
            replace(run, outcome="rerun") if disabled else run, files.run, options, session
        )
        found, key, failure = triage(origin.run, ()), None, None
        if (options.store or session.is_action) and (run.counts.tests or files.run):
            try:
                key = keep(origin.run, pieces, options, session)
            except ServiceError as error:
                failure = error  # the report must still get out
            found = compared(origin, pieces, options, session)
        sides = _sides(pieces, *configs) if configs else None
    found = replace(found, disabled=disabled)
    for problem in run.problems[:50]:
        session.log.error(str(problem))
    if failure:
        (session.log.warning if origin.pull else session.log.error)(
            f"{failure}\nKeep the reports, and record them later."
        )

    is_red = found.is_red(fail_on_flaky=options.fail_on_flaky)
    for name in STATUSES:
        session.set_output(name, str(getattr(run.counts, name)))
    session.set_output("new-failures", str(run.counts.failed - len(found.old) - len(found.known)))
    has_failed = _publish(found, origin, is_red, options, session) or (failure and not origin.pull)
    code = BAD_NEWS if is_red and options.fail_on_failure else SERVICE_FAILED if has_failed else OK
    is_wrong = run.problems and not run.counts.files and not files.run
    return Tested(found, is_red, WRONG_INPUT if is_wrong else code, sides, key)


def _sides(pieces: list[Piece], baseline: str, candidate: str) -> SideBySide:
    known = {piece.config for piece in pieces if piece.config}
    for name in {baseline, candidate} - known:
        raise InputError(
            f"no report is of the configuration {name}; there are: "
            f"{', '.join(sorted(known)) or 'none'}. "
            "Name it in fetch's --configs, or put its reports in a folder of that name."
        )
    return side_by_side(merged(pieces), baseline, candidate)


def _publish(
    found: Triage, origin: Origin, is_red: bool, options: Options, session: Session
) -> bool:
    """Whether GitHub failed."""
    job = session.job
    if not (session.is_action and job and job.api_url and session.token):
        return False
    publisher = Publisher(job, session.token, found, is_red, session)
    if origin.pull and options.comment != "never":
        is_news = is_red or found.run.counts.failed > 0
        publisher.comment(
            origin.pull, origin.order, is_wanted=is_news or options.comment == "always"
        )
    if options.check_run and (commit := (origin.pull and origin.pull.head) or found.run.commit):
        publisher.check(commit)
    return publisher.has_failed


def _statistics(options: Options, session: Session) -> Statistics:
    suite, config = options.suite or options.matrix or DEFAULT_SUITE, config_of(options, session)
    if server := options.server:
        address, every = server.url, test_tables.listing(server, server.url)
    else:
        store = store_of(options, session)
        store.require()
        address, every = store.address, TestStore(store.backend).listing()
    repository, listed = session.repository, [run for run in every if run.suite == suite]
    tip = repository.find(options.base) if options.base else tip_of(options.branch, repository)
    runs = (up_to(tip, listed, config, session) or up_to(None, listed, config, session))[
        -options.last :
    ]
    if not runs:
        suites = ", ".join(sorted({run.suite for run in every})) or "none"
        raise InputError(f"{address} has no test history of suite {suite}. Its suites: {suites}.")
    return Statistics(test_tables.read(server, runs) if server else read_runs(store, runs, session))
