"""Run benchmarks and write a run file; with --against, base and head in turns."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

from benchyard.analysis.verdict.judge import judge_run
from benchyard.analysis.verdict.report import Report
from benchyard.errors import BAD_NEWS, OK, ServiceError
from benchyard.flows.benchmarks.evidence import gather
from benchyard.flows.benchmarks.measuring import MeasureOptions, Measurer
from benchyard.flows.benchmarks.options import GpuOptions, gpu_bench, refuse_gpu_options
from benchyard.flows.benchmarks.publishing import (
    VERDICT_OUTPUTS,
    Judged,
    VerdictOptions,
    announce,
    load_config,
    with_advice,
)
from benchyard.flows.benchmarks.settling import SettleOptions, settle
from benchyard.flows.options import boolean, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.model.run import Run
from benchyard.render import markdown, terminal, words
from benchyard.runner.bench import Bench

OUTPUTS = {
    "run-file": "The run file, for `record` and `compare`.",
    "artifact-name": "A name for uploading it that no other job or matrix leg has.",
    "outcome": "`ok`, `partial`, `disturbed`, `broken` or `aborted`.",
    "raw-dir": "With `raw-dir`: that folder's full path.",
    "verdict": f"With `against`: {VERDICT_OUTPUTS['verdict']}",
}


@dataclass(frozen=True, kw_only=True)
class RunOptions(SettleOptions, VerdictOptions, MeasureOptions):
    store: str | None = optional(
        str,
        "A store to read, never to write. What its history does not clear is run in turns "
        "with the base, so that a later `compare` can decide.",
    )


@dataclass(frozen=True, kw_only=True)
class Options(GpuOptions, RunOptions):
    NOT_IN_THE_ACTION = tuple(each.name for each in fields(GpuOptions))  # run-gpu has them

    gpu: bool = option(
        boolean, "false", "Choose, hold and watch a GPU for the benchmarks.", only="cli"
    )


@dataclass(frozen=True)
class Measured(Outcome):
    run: Run

    @property
    def exit_code(self) -> int:
        return BAD_NEWS if self.run.failed else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        return (item.as_json() for item in self.run.measurements)

    def text(self) -> str:
        return terminal.measurements(self.run.measurements)

    def summary(self) -> str:
        return markdown.results(self.run, markdown.SUMMARY_LIMIT)


def execute(options: Options, session: Session) -> Measured | Judged:
    if options.gpu:
        return run_on(gpu_bench(options, session), options, session)
    refuse_gpu_options(options)
    return run_on(Bench(), options, session)


def run_on(bench: Bench, options: RunOptions, session: Session) -> Measured | Judged:
    config = load_config(options, session)
    store = session.open_store(options.store) if options.store else None
    measurer = Measurer(options, bench, session)
    run = measurer.measure(config)
    if base := run.against:
        findings = judge_run(run, config)
        basis = f"Compared with {base[:7]} in {words.paired_rounds(findings)}."
        if not run.rounds:
            basis = f"It could not be compared with {base[:7]}."
        report = with_advice(Report(run, tuple(findings), basis, base), config)
        return announce(report, options, session, gate=True)
    if store and not config.makes_history(run.ref):
        try:
            evidence = gather(run, None, None, store, config, session)
        except ServiceError as error:
            raise ServiceError(f"{error}\nThe run is not lost: it is in {measurer.path}.") from None
        run = settle(run, evidence, measurer, options, config, session)
    return Measured(run)
