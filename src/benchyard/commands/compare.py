"""Judge a run against the history of its base, or one file against another."""

from dataclasses import dataclass, replace
from pathlib import Path

from benchyard.analysis.verdict.baseline import Baseline
from benchyard.analysis.verdict.judge import judge_files
from benchyard.analysis.verdict.report import Report
from benchyard.errors import InputError, ServiceError
from benchyard.flows.benchmarks.commenting import (
    COMMENT_OUTPUTS,
    CommentOptions,
    publish,
    publish_all,
)
from benchyard.flows.benchmarks.evidence import Evidence, base_of, gather
from benchyard.flows.benchmarks.legs import Together, legs_of
from benchyard.flows.benchmarks.publishing import VERDICT_OUTPUTS, Judged, load_config, with_advice
from benchyard.flows.benchmarks.reading import (
    RESULTS_HELP,
    ReadOptions,
    log_problems,
    read_files,
    run_of,
)
from benchyard.flows.identity import IdentityOptions
from benchyard.flows.options import lines, option, optional
from benchyard.flows.session import Session
from benchyard.flows.stores import StoreOptions, store_of
from benchyard.flows.yardstick import Lines, judge_series
from benchyard.model.config import Config
from benchyard.model.measurement import Results
from benchyard.model.run import Run

OUTPUTS = {**VERDICT_OUTPUTS, **COMMENT_OUTPUTS}


@dataclass(frozen=True, kw_only=True)
class CompareOptions(ReadOptions, CommentOptions, StoreOptions):
    base: str | None = optional(
        str,
        "Judge against the history up to this commit. "
        "By default the pull request's base, or else the measured commit's parent.",
        metavar="SHA",
    )
    rerun: tuple[str, ...] = option(
        lines,
        "",
        "Results of the same commit from another job, to settle suspects.",
        metavar="FILE",
    )


@dataclass(frozen=True, kw_only=True)
class Options(CompareOptions):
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


def execute(options: Options, session: Session) -> Judged | Together | Lines:
    config = load_config(options, session)
    if options.series:
        return judge_series(Path(options.series), config)
    heads, bases = options.results, options.base_results
    if len(heads) == 2 and not (bases or options.store or options.base or session.is_action):
        bases, heads = heads[:1], heads[1:]
    parts = read_files(heads, options)
    if not (bases or options.suite or options.machine) and len(legs := legs_of(parts)) > 1:
        return _together([run_of(leg, options, session) for leg in legs], options, config, session)
    head = run_of(parts, options, session)
    log_problems(head, session)
    if len(heads) == len(parts) == 2 and not session.is_action and _share_a_name(*parts):
        session.log.warning(
            f"{' and '.join(heads)} are taken as repeats of one run. To judge one against the "
            "other, leave out --store and --base."
        )

    gate = True
    if bases:
        base = _other_run(bases, options, session)
        if base.measurements and head.measurements and not _share_a_name(base, head):
            session.log.warning(
                f"{', '.join(bases)} is taken as the base, and shares no name with the head: it "
                f"has {base.measurements[0].name}, and the head has {head.measurements[0].name}. "
                "If both are parts of one run, give --store."
            )
        notes = tuple(f"In the base, {problem}" for problem in base.problems)
        basis = f"Compared with {', '.join(bases)}: one run, so only a large change is certain."
        report = Report(head, tuple(judge_files(base, head, config)), basis, notes=notes)
    else:
        report = evidence_for(head, options, config, session).report(head, config)
        gate = _is_gated(head, config, session)
    return publish(with_advice(report, config), options, session, gate=gate)


def _is_gated(head: Run, config: Config, session: Session) -> bool:
    """What is merged or released already is only reported on."""
    return not (session.is_action and (config.makes_history(head.ref) or head.ref.kind == "tag"))


def _together(heads: list[Run], options: Options, config: Config, session: Session) -> Together:
    if options.rerun:
        raise InputError("rerun is for one suite and machine; compare those files alone")
    reports = []
    for head in heads:
        log_problems(head, session)
        report = evidence_for(head, options, config, session).report(head, config)
        reports.append(with_advice(report, config))
    gate, thread = _is_gated(heads[0], config, session), session.job.name if session.job else ""
    return Together(publish_all(reports, options, session, gate=gate, thread=thread))


def _share_a_name(one: Results | Run, other: Results | Run) -> bool:
    return not {m.name for m in one.measurements}.isdisjoint(m.name for m in other.measurements)


def evidence_for(head: Run, options: CompareOptions, config: Config, session: Session) -> Evidence:
    rerun = _other_run(options.rerun, options, session) if options.rerun else None
    store, job = store_of(options, session), session.job
    if job and job.is_read_only:
        try:
            store.backend.exists()
        except ServiceError as error:
            note = f"A fork or Dependabot has no secrets, so this verdict has no history: {error}"
            return Evidence(base_of(head, config, session), Baseline(), [], [], None, (note,), {})
    return gather(head, options.base, rerun, store, config, session)


def _other_run(patterns: tuple[str, ...], options: ReadOptions, session: Session) -> Run:
    """One that was not measured by this job, and that the naming options are not about."""
    parts = read_files(patterns, options)
    run = run_of(parts, IdentityOptions(), session)
    return (
        run if any(isinstance(part, Run) for part in parts) else replace(run, job=None, commit=None)
    )
