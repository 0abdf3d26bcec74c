"""Turns a report into an exit code, annotations and outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.judge import unused_rules
from benchyard.analysis.verdict.report import Report, worst_first
from benchyard.errors import BAD_NEWS, OK, SERVICE_FAILED
from benchyard.flows.options import boolean, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import ConfigOptions, config_of
from benchyard.model.config import DEFAULT_THRESHOLD, Config, percent
from benchyard.render import markdown, terminal, words

VERDICT_OUTPUTS = {
    "verdict": "`regressed`, `broken`, `accepted`, `inconclusive`, `improved` or `unchanged`.",
    "regressions": "How many benchmarks regressed.",
    "improvements": "How many benchmarks improved.",
    "baseline": "The commit that the run was compared with.",
}
_MOST_ANNOTATIONS = 8  # GitHub shows ten of a level


@dataclass(frozen=True, kw_only=True)
class ThresholdOptions(ConfigOptions):
    threshold: float | None = optional(
        percent,
        "The smallest change that matters, where no rule in the settings file says otherwise. "
        f"By default `{DEFAULT_THRESHOLD:.0%}`.",
        metavar="PERCENT",
    )


@dataclass(frozen=True, kw_only=True)
class VerdictOptions(ThresholdOptions):
    fail_on_regression: bool = option(
        boolean, "true", "Fail when a benchmark regressed. A push to the default branch never does."
    )
    fail_on_inconclusive: bool = option(
        boolean, "false", "Also fail when a benchmark may have regressed, or cannot be judged yet."
    )


def load_config(options: ThresholdOptions, session: Session) -> Config:
    config = config_of(options, session)
    return config if options.threshold is None else replace(config, threshold=options.threshold)


@dataclass(frozen=True)
class Judged(Outcome):
    report: Report
    is_red: bool
    service_failed: bool = False
    has_summary: bool = True

    @property
    def exit_code(self) -> int:
        return BAD_NEWS if self.is_red else SERVICE_FAILED if self.service_failed else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        return (item.as_json() for item in self.report.findings)

    def text(self) -> str:
        return terminal.report(self.report)

    def summary(self) -> str:
        return markdown.report(self.report, markdown.SUMMARY_LIMIT) if self.has_summary else ""


def with_advice(report: Report, config: Config) -> Report:
    """Adds what would settle an open verdict, and which rules match nothing."""
    notes = list(report.notes)
    bases = {row.basis for row in report.suspects}
    if bases & {"history", "two-files"} and not (report.head.rounds or report.head.doubt):
        notes.append(
            "To settle what is inconclusive, run base and head in turns on one machine: give the "
            "action a command (and build), or use benchyard run --against. A second run from "
            "another job, given as rerun, also counts against a history."
        )
    if bases and report.head.rounds and not report.head.doubt:
        notes.append("A larger budget, or a quieter machine, would settle what is inconclusive.")
    if report.head.measurements and (unused := unused_rules(config, report.head.measurements)):
        notes.append(f"No benchmark matches these patterns in the settings: {', '.join(unused)}")
    return replace(report, notes=tuple(notes), dashboard=config.dashboard)


def announce(report: Report, options: VerdictOptions, session: Session, *, gate: bool) -> Judged:
    """Without `gate` a regression is only reported. A broken benchmark is red in any case."""
    fails = gate and options.fail_on_regression and report.verdict == "regressed"
    is_open = report.verdict == "inconclusive" or report.count("inconclusive") > 0
    doubts = gate and options.fail_on_inconclusive and is_open and not report.accepted_by

    if session.is_action:  # a terminal has the table
        regressed = [row for row in report.rows if row.verdict == "regressed"]
        for row in regressed[:_MOST_ANNOTATIONS]:
            (session.log.error if fails else session.log.warning)(_sentence(row))
        missing = [row for row in report.rows if row.verdict == "missing"]
        for row in (report.suspects + missing)[: _MOST_ANNOTATIONS // 2]:
            session.log.warning(_sentence(row))
    if report.verdict == "inconclusive" or doubts:
        say = session.log.error if doubts else session.log.warning if gate else session.log.info
        say(words.headline(report))
    if report.head.doubt:
        session.log.warning(report.head.doubt)
    for note in report.notes:
        (session.log.warning if gate else session.log.info)(note)

    set_outputs([report], session)
    return Judged(report, is_red=fails or doubts or report.head.failed)


def set_outputs(reports: Sequence[Report], session: Session) -> None:
    worst = worst_first(reports)[0]
    session.set_output("verdict", worst.verdict)
    session.set_output("regressions", str(sum(each.count("regressed") for each in reports)))
    session.set_output("improvements", str(sum(each.count("improved") for each in reports)))
    session.set_output("baseline", worst.baseline_commit or "")


def _sentence(row: Finding) -> str:
    if row.verdict == "missing":
        return f"{words.title(row)} is missing: {row.reason}"
    before, after = (words.amount(value, row.unit) for value in (row.base, row.head))
    verb = "regressed" if row.verdict == "regressed" else "may have regressed"
    return f"{words.title(row)} {verb}, {before} to {after} ({words.change(row)}): {row.reason}"
