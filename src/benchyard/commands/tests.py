"""Read test reports, keep them, and say which failures are new and which are flaky."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchyard.analysis.testruns.issues import Tracked, keys_to_watch
from benchyard.errors import InputError
from benchyard.flows.commits import named_base, runs_up_to, tip_of
from benchyard.flows.github import github_of, repository_option
from benchyard.flows.identity import DEFAULT_SUITE
from benchyard.flows.options import boolean, group, lines, option, optional
from benchyard.flows.session import Session
from benchyard.flows.stores import ClickHouseOptions, existing_store, is_history, load_config
from benchyard.flows.testruns import reporting, tables
from benchyard.flows.testruns.finding import find_reports
from benchyard.flows.testruns.history import read_runs, watching
from benchyard.flows.testruns.issues import IssueKeeper
from benchyard.flows.testruns.options import FailOptions, ReportOptions
from benchyard.flows.testruns.outcome import Tested
from benchyard.flows.testruns.reporting import Sides, report
from benchyard.flows.testruns.statistics import Statistics, SuiteHistory
from benchyard.model.run import StoredRun
from benchyard.services.github.api import Forbidden
from benchyard.store.testruns import TestStore

OUTPUTS = {**reporting.OUTPUTS, "run-file": reporting.REFUSED_RUN_HELP}

_OUT_OF_USE = 30 * 24 * 3600  # seconds by which a suite's newest run lags behind another's


@dataclass(frozen=True, kw_only=True)
class Options:
    reporting: ReportOptions = group(ReportOptions, without=("machine",))
    clickhouse: ClickHouseOptions = group(ClickHouseOptions)
    paths: tuple[str, ...] = option(
        lines,
        "",
        "Reports, folders, globs or zip archives, split by lines or commas.",
        metavar="PATH",
        positional=True,
    )
    history: bool = option(
        boolean,
        "false",
        "Instead of reading reports, list the failing, flakiest and slowest tests.",
    )
    issues: bool = option(
        boolean,
        "false",
        "As `history`, and keep a GitHub issue for each flaky or long-failing test.",
    )
    label: str = option(str, "benchyard", "The label of those issues.")
    repository: str | None = repository_option()
    baseline: str | None = optional(
        str, "With `candidate`: set two configurations side by side.", metavar="NAME"
    )
    candidate: str | None = optional(
        str, "A configuration of `fetch`, or a folder's name.", metavar="NAME"
    )
    failing: FailOptions = group(FailOptions)


def execute(options: Options, session: Session) -> Tested | Statistics:
    if options.issues and options.paths:
        raise InputError("issues are kept from history, in a job of their own; name no reports")
    if options.issues:
        return _with_issues(options, session)
    if options.history:
        suites, _ = _histories(options, (), session)
        return Statistics(suites)
    if not options.paths:
        raise InputError("name the reports: files, folders, globs or zip archives")
    sides = _sides(options.baseline, options.candidate)
    files = find_reports(options.paths, options.reporting.archives.limits, sides or ())
    return report(files, options.reporting, options.failing, session, sides=sides)


def _sides(baseline: str | None, candidate: str | None) -> Sides | None:
    if not baseline and not candidate:
        return None
    if not baseline or not candidate or baseline == candidate:
        raise InputError("give both baseline and candidate, as two different configurations")
    return Sides(baseline, candidate)


def _with_issues(options: Options, session: Session) -> Statistics:
    github = github_of(options.repository, session)
    try:
        keeper = IssueKeeper(github, options.label, options.reporting.identity.suite, session)
        suites, has_others = _histories(options, keeper.tracked, session)
        urls = keeper.keep({each.suite: each.runs for each in suites}, has_others=has_others)
    except Forbidden as error:
        raise InputError(f"{error}. Give the job\n  permissions:\n    issues: write") from None
    return Statistics(suites, urls)


def _histories(
    options: Options, tracked: Sequence[Tracked], session: Session
) -> tuple[list[SuiteHistory], bool]:
    """Reads the suites that are asked for. Also says whether the store has more than one."""
    reading = options.reporting
    config = load_config(reading.config, session)
    if server := options.clickhouse.server:
        address = server.url
        listed = tables.listing(server, address)
    else:
        store = existing_store(reading.store, session)
        address = store.address
        listed = TestStore(store.backend).listing()
    by_suite: dict[str, list[StoredRun]] = {}
    for run in listed:
        if is_history(run, config):
            by_suite.setdefault(run.suite, []).append(run)

    wanted = _wanted(options, by_suite)
    if not wanted:
        suites = ", ".join(sorted({run.suite for run in listed})) or "none"
        suite = reading.identity.suite_name
        raise InputError(f"{address} has no test history of suite {suite}. Its suites: {suites}.")
    found = []
    for suite in wanted:
        entries = _newest(by_suite[suite], reading, session)
        if server:
            runs = tables.read(server, entries)
            runs = tables.watching(server, entries, runs)
        else:
            runs = read_runs(store, entries, session)
            runs = watching(runs, keys_to_watch(runs, tracked), store)
        found.append(SuiteHistory(suite, runs))
    return found, len(by_suite) > 1


def _wanted(options: Options, by_suite: dict[str, list[StoredRun]]) -> list[str]:
    """The suite that is named; else, for `history`, the default one; else all that are in use."""
    identity = options.reporting.identity
    if identity.suite:
        return [identity.suite] if identity.suite in by_suite else []
    times = {suite: max(run.commit_time for run in runs) for suite, runs in by_suite.items()}
    in_use = [suite for suite in sorted(times) if times[suite] > max(times.values()) - _OUT_OF_USE]
    usual = identity.matrix or DEFAULT_SUITE
    return [usual] if usual in in_use and not options.issues else in_use


def _newest(runs: Sequence[StoredRun], options: ReportOptions, session: Session) -> list[StoredRun]:
    repository = session.repository
    if options.history.base:
        tip: str | None = named_base(options.history.base, runs, repository)
    else:
        tip = tip_of(options.identity.branch, repository)
    ordered = runs_up_to(tip, runs, repository) or runs_up_to(None, runs, repository)
    return ordered[-options.history.last :]
