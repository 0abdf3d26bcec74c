"""Read test reports, keep them, and say which failures are new and which are flaky."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from benchyard.analysis.tests.causes import by_cause
from benchyard.analysis.tests.merging import Piece, disabled_reruns, group_times, merged, summed
from benchyard.analysis.tests.side_by_side import SideBySide, side_by_side
from benchyard.analysis.tests.triage import MOST_COMPARED, Triage, differences, triage
from benchyard.commands import options as kinds
from benchyard.commands import test_tables
from benchyard.commands.fetch import Archives
from benchyard.commands.naming import DEFAULT_SUITE, Naming
from benchyard.commands.options import option, optional
from benchyard.commands.querying import OnClickHouse
from benchyard.commands.report_files import Found, find_reports
from benchyard.commands.report_spool import spool
from benchyard.commands.session import Outcome, Session
from benchyard.commands.storing import Configured, Storing, config_of, store_of
from benchyard.commands.test_history import Statistics, listed_runs, named, read_runs, up_to
from benchyard.commands.test_origin import Origin, origin_of
from benchyard.commands.test_publishing import Publisher
from benchyard.commands.wanted import tip_of
from benchyard.errors import BAD_NEWS, OK, SERVICE_FAILED, WRONG_INPUT, InputError, ServiceError
from benchyard.formats.reports import TRIED
from benchyard.model.cases import FAILED, STATUSES, TestRun
from benchyard.model.measurement import Problem
from benchyard.render import markdown
from benchyard.render import tests as render
from benchyard.store.test_runs import TestStore

OUTPUTS = {
    "passed": "How many tests passed at once.",
    "failed": "How many failed.",
    "flaky": "How many passed on a retry.",
    "skipped": "How many were skipped.",
    "new-failures": "How many of the failures are new against the base.",
    "key": "The run's key in the store, if it was recorded.",
    "comment-url": "The comment, if one was written.",
}
_MOST_CASES_IN_GIT = 20_000
_MOST_IN_JSON = 1000


@dataclass(frozen=True, kw_only=True)
class Reporting(Archives, Configured, Naming, Storing):
    store: str | None = optional(
        str,
        "Where test runs are kept, as for benchmarks. Without it the CLI keeps none.",
        action_default="git:benchyard-data",
    )
    record: str = option(
        kinds.when,
        "auto",
        "`auto` stores every run, but in a git store only those that make history. Or "
        "`always`, or `never`.",
    )
    keep: str = option(
        kinds.one_of("auto", "all", "summary"),
        "auto",
        "Store `all` cases, or only a `summary`. `auto` is all, but in git only up to "
        f"{_MOST_CASES_IN_GIT:,}.",
    )
    base: str | None = optional(
        str,
        "Compare with this commit. By default the pull request's base, or the parent.",
        metavar="SHA",
    )
    last: int = option(
        kinds.at_least(1), "30", "How many stored runs make the history.", metavar="N"
    )
    merge_repeats: bool = option(
        kinds.boolean,
        "false",
        "Entries with one name in a suite are attempts, as Gradle and gotestsum write them.",
    )
    comment: str = option(
        kinds.when,
        "auto",
        "`auto` comments once a test fails. Or `always`, or `never`.",
        metavar="WHEN",
        only="action",
    )
    check_run: bool = option(
        kinds.boolean, "true", "Create a check run, with annotations.", only="action"
    )
    max_report_size: int = option(kinds.size, "4GiB", "The largest report to read.", metavar="SIZE")


@dataclass(frozen=True, kw_only=True)
class Options(OnClickHouse, Reporting):
    LEFT_OUT = ("machine",)

    paths: tuple[str, ...] = option(
        kinds.lines,
        "",
        "Reports, folders, globs or zip archives, split by lines or commas.",
        metavar="PATH",
        positional=True,
    )
    history: bool = option(
        kinds.boolean,
        "false",
        "Instead of reading reports, list the failing, flakiest and slowest tests.",
    )
    baseline: str | None = optional(
        str, "With `candidate`: set two configurations side by side.", metavar="NAME"
    )
    candidate: str | None = optional(
        str, "A configuration of `fetch`, or a folder's name.", metavar="NAME"
    )
    fail_on_failure: bool = option(
        kinds.boolean, "true", "Fail when a test failed or a report is not whole."
    )
    fail_on_flaky: bool = option(
        kinds.boolean, "true", "Fail also for a test that history knows to be flaky."
    )
    allow_empty: bool = option(
        kinds.boolean, "false", "A report with no tests, or none at all, is no error."
    )


@dataclass(frozen=True)
class Tested(Outcome):
    found: Triage
    is_red: bool
    code: int
    sides: SideBySide | None = None
    key: str | None = None

    @property
    def exit_code(self) -> int:
        return self.code

    def json_lines(self) -> Iterator[dict[str, Any]]:
        found, counts, changes = self.found, self.found.run.counts, self.found.differences
        kinds = (("new", found.new), ("already failing", found.old), ("known flaky", found.known))
        failures = [(kind, case) for kind, cases in kinds for case in cases][:_MOST_IN_JSON]
        line = {
            **vars(counts),
            "tests": counts.tests,
            "problems": list(map(str, found.run.problems)),
            "failures": [
                {**named(case.key), "kind": kind, "message": case.message}
                for kind, case in failures
            ],
            "base": found.base,
            "added": len(changes.added),
            "removed": len(changes.removed),
            "slower": len(changes.slower),
            "rerun_disabled": found.disabled is not None,
            "now_passing": list(map(named, found.mended)),
            "key": self.key,
        }
        if sides := self.sides:
            line["side_by_side"] = {
                "pass_rate": sides.pass_rate,
                "baseline_passed": sides.passing,
                "lost": [
                    {**named(c.key), "status": STATUSES[c.status], "message": c.message}
                    for c in sides.lost
                ],
                "gained": [named(case.key) for case in sides.gained],
                "causes": [
                    {"cause": cause, "tests": len(cases)} for cause, cases in by_cause(sides.lost)
                ],
            }
        yield line

    def text(self) -> str:
        return render.side_by_side_text(self.sides) if self.sides else render.text(self.found)

    def summary(self) -> str:
        if self.sides:
            return render.side_by_side_summary(self.sides)
        return render.report(self.found, markdown.SUMMARY_LIMIT, is_red=self.is_red)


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


def report(files: Found, options: Reporting, session: Session) -> Tested:
    """For a caller that found the reports, and knows which are missing."""
    shared = {each.name: getattr(options, each.name) for each in fields(Reporting)}
    tested = _report(files, [], Options(**shared, allow_empty=True), session)
    return replace(tested, code=BAD_NEWS) if tested.is_red else tested


def _report(files: Found, configs: list[str], options: Options, session: Session) -> Tested:
    with tempfile.TemporaryDirectory(prefix="benchyard-") as scratch:
        pieces, run, is_junit = _read(files, Path(scratch), options)
        disabled = disabled_reruns(merged(pieces)) if is_junit else None
        origin = origin_of(
            replace(run, outcome="rerun") if disabled else run, files.run, options, session
        )
        found, key, failure = triage(origin.run, ()), None, None
        if (options.store or session.is_action) and (run.counts.tests or files.run):
            try:
                key = _keep(origin.run, pieces, options, session)
            except ServiceError as error:
                failure = error  # the report must still get out
            found = _compared(origin, pieces, options, session)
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


def _read(files: Found, scratch: Path, options: Options) -> tuple[list[Piece], TestRun, bool]:
    repeats = "attempts" if options.merge_repeats else None
    spooled = spool(files.reports, scratch, options.max_report_size, repeats)  # type: ignore[arg-type]
    reports, problems = [each for each in spooled if each.read.format], list(files.problems)
    newest = {
        each.report.slot: each.report.attempt
        for each in sorted(spooled, key=lambda e: e.report.attempt)
    }
    for each in spooled:
        report, read = each.report, each.read
        # A folder's other files are not our business, but an empty XML file is a lost report.
        is_due = (
            read.format
            or report.is_named
            or report.label.lower().endswith((".xml", ".trx", ".tap", ".gz"))
        )
        if (
            is_due and report.attempt == newest[report.slot]
        ):  # a re-run mends what went wrong before
            problems += read.problems
        if report.is_named and not read.format and not read.problems:
            problems.append(
                Problem("unreadable", report.label, f"it is no test report. Tried: {TRIED}")
            )
    if not reports and not problems:
        problems.append(
            Problem("nothing", ", ".join(options.paths), f"there is no test report. Tried: {TRIED}")
        )
    if options.allow_empty:
        problems = [problem for problem in problems if problem.kind != "nothing"]

    pieces = [
        Piece(e.report.config, e.report.slot, e.report.attempt, e.report.label, e.batches)
        for e in reports
    ]
    counts, notable = summed(merged(pieces))
    counts = replace(counts, cases=sum(each.read.entries for each in reports), files=len(reports))
    run = TestRun(
        "", DEFAULT_SUITE, "partial" if problems else "ok", counts, notable, (), tuple(problems)
    )
    return pieces, run, all(each.read.format == "junit" for each in reports)


def _keep(run: TestRun, pieces: list[Piece], options: Options, session: Session) -> str | None:
    store = store_of(options, session)
    is_git = store.address.startswith("git:")
    is_unwanted = (
        options.record == "auto"
        and is_git
        and not config_of(options, session).makes_history(run.ref)
    )
    if options.record == "never" or is_unwanted:
        return None
    if run.commit is None or run.commit_time is None:
        raise InputError("no clone here has the commit, so give --commit and --commit-time")
    is_too_many = options.keep == "auto" and is_git and run.counts.tests > _MOST_CASES_IN_GIT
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
        f"{'Recorded' if is_new else 'Already recorded:'} {run.counts.tests:,} tests in "
        f"{store.address}"
    )
    session.set_output("key", key)
    return key


def _compared(origin: Origin, pieces: list[Piece], options: Options, session: Session) -> Triage:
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
