"""Judge a run against the history of its base, or one file against another."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchyard.analysis.verdict.judge import judge_files
from benchyard.analysis.verdict.report import Report
from benchyard.errors import InputError
from benchyard.flows.benchmarks import publishing
from benchyard.flows.benchmarks.evidence import evidence_for
from benchyard.flows.benchmarks.options import (
    RESULTS_HELP,
    CommentOptions,
    EvidenceOptions,
    FailOptions,
    ReadOptions,
)
from benchyard.flows.benchmarks.outcome import Judged, JudgedLegs
from benchyard.flows.benchmarks.publishing import Publisher, with_advice
from benchyard.flows.benchmarks.reading import (
    legs_of,
    log_problems,
    read_files,
    read_other_run,
    run_of,
)
from benchyard.flows.identity import IdentityOptions
from benchyard.flows.options import group, lines, option, optional
from benchyard.flows.session import Session
from benchyard.flows.stores import SettingsOptions, load_settings, store_option
from benchyard.flows.yardstick import Lines, judge_series
from benchyard.model.config import Config
from benchyard.model.measurement import Results
from benchyard.model.run import Run

OUTPUTS = publishing.OUTPUTS


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()
    identity: IdentityOptions = group(IdentityOptions)
    settings: SettingsOptions = group(SettingsOptions)
    failing: FailOptions = group(FailOptions)
    commenting: CommentOptions = group(CommentOptions)
    reading: ReadOptions = group(ReadOptions)
    evidence: EvidenceOptions = group(EvidenceOptions)
    results: tuple[str, ...] = option(
        lines,
        "",
        f"{RESULTS_HELP} On the command line, two files and no store mean BASE_FILE HEAD_FILE.",
        metavar="FILE",
        positional=True,
    )
    base_results: tuple[str, ...] = option(
        lines, "", "Judge against these files instead of a history.", metavar="FILE"
    )
    series: str | None = optional(
        str, "Judge each line of a pull request yardstick file.", metavar="FILE", only="cli"
    )


def execute(options: Options, session: Session) -> Judged | JudgedLegs | Lines:
    config = load_settings(options.settings, session)
    if options.series:
        return judge_series(Path(options.series), config)
    identity = options.identity
    publisher = Publisher(options.failing, options.commenting, session, identity.matrix)

    heads = options.results
    bases = options.base_results
    has_a_base = bases or options.store or options.evidence.base or session.is_action
    if len(heads) == 2 and not has_a_base:
        bases = heads[:1]  # as in `compare before.json after.json`
        heads = heads[1:]
    parts = read_files(heads, options.reading)
    legs = legs_of(parts)
    if len(legs) > 1 and not (bases or identity.suite or identity.machine):
        return _together(legs, options, publisher, config, session)

    head = run_of(parts, identity, session)
    log_problems(head, session)
    if len(heads) == len(parts) == 2 and not session.is_action and _share_a_name(*parts):
        session.log.warning(
            f"{' and '.join(heads)} are taken as repeats of one run. To judge one against the "
            "other, leave out --store and --base."
        )
    if bases:
        report = _against_files(head, bases, options.reading, config, session)
        return publisher.publish(report, is_gate=True)
    report = _against_history(head, options, config, session)
    return publisher.publish(report, is_gate=_is_gate(head, config, session))


def _against_history(head: Run, options: Options, config: Config, session: Session) -> Report:
    evidence = evidence_for(head, options.store, options.evidence, options.reading, config, session)
    return with_advice(evidence.report(head, config), config)


def _against_files(
    head: Run, bases: Sequence[str], reading: ReadOptions, config: Config, session: Session
) -> Report:
    base = read_other_run(bases, reading, session)
    if base.measurements and head.measurements and not _share_a_name(base, head):
        session.log.warning(
            f"{', '.join(bases)} is taken as the base, and shares no name with the head: it "
            f"has {base.measurements[0].name}, and the head has {head.measurements[0].name}. "
            "If both are parts of one run, give --store."
        )
    notes = tuple(f"In the base, {problem}" for problem in base.problems)
    basis = f"Compared with {', '.join(bases)}: one run, so only a large change is certain."
    report = Report(head, tuple(judge_files(base, head, config)), basis, notes=notes)
    return with_advice(report, config)


def _together(
    legs: list[list[Run]], options: Options, publisher: Publisher, config: Config, session: Session
) -> JudgedLegs:
    """Judges the runs of several suites or machines, for one comment."""
    heads = [run_of(leg, options.identity, session) for leg in legs]
    if options.evidence.rerun:
        raise InputError("rerun is for one suite and machine; compare those files alone")
    reports = []
    for head in heads:
        log_problems(head, session)
        reports.append(_against_history(head, options, config, session))
    thread = session.job.name if session.job else ""
    is_gate = _is_gate(heads[0], config, session)
    return JudgedLegs(publisher.publish_together(reports, thread, is_gate=is_gate))


def _is_gate(head: Run, config: Config, session: Session) -> bool:
    """Whether a regression may fail the call. An action only reports on what is merged already."""
    is_merged = config.makes_history(head.ref) or head.ref.kind == "tag"
    return not (session.is_action and is_merged)


def _share_a_name(one: Results | Run, other: Results | Run) -> bool:
    return not {m.name for m in one.measurements}.isdisjoint(m.name for m in other.measurements)
