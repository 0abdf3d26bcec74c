"""Read test reports, keep them, and say which failures are new and which are flaky."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from benchyard.analysis.testruns.flakiness import flakiness, slowest, streaks
from benchyard.errors import InputError
from benchyard.flows.commits import named_base, runs_up_to, tip_of
from benchyard.flows.options import boolean, group, lines, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import ClickHouseOptions, existing_store, is_history, load_config
from benchyard.flows.testruns import reporting, tables
from benchyard.flows.testruns.finding import find_reports
from benchyard.flows.testruns.history import read_runs
from benchyard.flows.testruns.options import FailOptions, ReportOptions
from benchyard.flows.testruns.outcome import Tested, key_as_json
from benchyard.flows.testruns.reporting import Sides, report
from benchyard.model.cases import TestRun, title_of
from benchyard.render import markdown, terminal, words
from benchyard.store.testruns import TestStore

OUTPUTS = reporting.OUTPUTS

_MOST_SHOWN = 20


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
    baseline: str | None = optional(
        str, "With `candidate`: set two configurations side by side.", metavar="NAME"
    )
    candidate: str | None = optional(
        str, "A configuration of `fetch`, or a folder's name.", metavar="NAME"
    )
    failing: FailOptions = group(FailOptions)


class _Table(NamedTuple):
    columns: tuple[str, str]
    rows: list[tuple[str, str]]


@dataclass(frozen=True)
class Statistics(Outcome):
    """What `--history` answers."""

    runs: Sequence[TestRun]

    def json_lines(self) -> Iterator[dict[str, Any]]:
        flaky = flakiness(self.runs).most_common()
        yield {
            "runs": len(self.runs),
            "flakiest": [{**key_as_json(key), "runs": count} for key, count in flaky],
            "slowest": [
                {**key_as_json(key), "seconds": seconds} for key, seconds in slowest(self.runs)
            ],
            "failing": [
                {**key_as_json(s.key), "since": s.since, "last_good": s.last_good, "runs": s.runs}
                for s in streaks(self.runs)
            ],
        }

    def _tables(self) -> Iterator[_Table]:
        """The tables that have rows, each cut to the first few."""
        failing = [
            (title_of(streak.key), streak.since[:12] + ("" if streak.last_good else " or earlier"))
            for streak in streaks(self.runs)
        ]
        flaky = [
            (title_of(key), f"{count} of {len(self.runs)}")
            for key, count in flakiness(self.runs).most_common()
        ]
        slow = [(title_of(key), words.amount(seconds, "s")) for key, seconds in slowest(self.runs)]
        for columns, rows in (
            _Table(("failing", "since"), failing),
            _Table(("flakiest", "runs"), flaky),
            _Table(("slowest", "time"), slow),
        ):
            shown = rows[:_MOST_SHOWN]
            if len(rows) > _MOST_SHOWN:
                shown.append((f"and {len(rows) - _MOST_SHOWN} more", ""))
            if shown:
                yield _Table(columns, shown)

    def text(self) -> str:
        parts = [terminal.table(*table) for table in self._tables()]
        return "\n\n".join((*parts, f"From the last {words.plural(len(self.runs), 'run')}"))

    def summary(self) -> str:
        return "\n".join(markdown.table(*table) for table in self._tables())


def execute(options: Options, session: Session) -> Tested | Statistics:
    if options.history:
        return _statistics(options.reporting, options.clickhouse, session)
    if not options.paths:
        raise InputError("name the reports: files, folders, globs or zip archives")
    sides = _sides(options.baseline, options.candidate)
    files = find_reports(options.paths, options.reporting.archives.limits, sides or ())
    return report(files, options.reporting, options.failing, session, sides)


def _sides(baseline: str | None, candidate: str | None) -> Sides | None:
    if not baseline and not candidate:
        return None
    if not baseline or not candidate or baseline == candidate:
        raise InputError("give both baseline and candidate, as two different configurations")
    return Sides(baseline, candidate)


def _statistics(
    options: ReportOptions, clickhouse: ClickHouseOptions, session: Session
) -> Statistics:
    config = load_config(options.config, session)
    if server := clickhouse.server:
        address = server.url
        listed = tables.listing(server, address)
    else:
        store = existing_store(options.store, session)
        address = store.address
        listed = TestStore(store.backend).listing()

    suite = options.identity.suite_name
    repository = session.repository
    history = [run for run in listed if run.suite == suite and is_history(run, config)]
    if options.history.base:
        tip: str | None = named_base(options.history.base, history, repository)
    else:
        tip = tip_of(options.identity.branch, repository)
    runs = runs_up_to(tip, history, repository) or runs_up_to(None, history, repository)
    if not runs:
        suites = ", ".join(sorted({run.suite for run in listed})) or "none"
        raise InputError(f"{address} has no test history of suite {suite}. Its suites: {suites}.")
    runs = runs[-options.history.last :]
    return Statistics(tables.read(server, runs) if server else read_runs(store, runs, session))
