"""What `run` and `run-gpu` do, on whichever bench."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchyard.analysis.verdict.judge import judge_run, past_their_limits, unused_limits
from benchyard.analysis.verdict.report import Report
from benchyard.errors import BAD_NEWS, OK, ServiceError
from benchyard.flows.benchmarks import publishing
from benchyard.flows.benchmarks.evidence import gather
from benchyard.flows.benchmarks.examining import FLAME_GRAPH_OUTPUTS
from benchyard.flows.benchmarks.measuring import Measurer
from benchyard.flows.benchmarks.options import (
    ExamineOptions,
    FailOptions,
    MeasureOptions,
    ReadOptions,
    settle_option,
)
from benchyard.flows.benchmarks.outcome import Judged
from benchyard.flows.benchmarks.recording import ARTIFACT_OUTPUTS
from benchyard.flows.benchmarks.settling import settle
from benchyard.flows.identity import IdentityOptions
from benchyard.flows.options import group, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import SettingsOptions, load_settings
from benchyard.model.config import Config
from benchyard.model.run import Run
from benchyard.render import markdown, terminal, words
from benchyard.runner.bench import Bench

OUTPUTS = {
    "run-file": "The run file, for `record` and `compare`.",
    **ARTIFACT_OUTPUTS,
    **FLAME_GRAPH_OUTPUTS,
    "outcome": "`ok`, `partial`, `disturbed`, `broken` or `aborted`.",
    "raw-dir": "With `raw-dir`: that folder's full path.",
    "verdict": f"With `against`: {publishing.OUTPUTS['verdict']}",
}


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    identity: IdentityOptions = group(IdentityOptions)
    reading: ReadOptions = group(ReadOptions)
    measuring: MeasureOptions = group(MeasureOptions)
    examining: ExamineOptions = group(ExamineOptions)
    settings: SettingsOptions = group(SettingsOptions)
    failing: FailOptions = group(FailOptions)
    settle: str = settle_option()
    store: str | None = optional(
        str,
        "A store to read, never to write. What its history does not clear is run in turns "
        "with the base, so that a later `compare` can decide.",
    )


@dataclass(frozen=True)
class Measured(Outcome):
    run: Run
    is_past_a_limit: bool = False

    @property
    def exit_code(self) -> int:
        return BAD_NEWS if self.run.failed or self.is_past_a_limit else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        return (item.as_json() for item in self.run.measurements)

    def text(self) -> str:
        return terminal.measurements(self.run.measurements)

    def summary(self) -> str:
        return markdown.results(self.run, markdown.SUMMARY_LIMIT)


def run_on(bench: Bench, options: RunOptions, session: Session) -> Measured | Judged:
    """Measures the checkout. With `against` it also judges it."""
    config = load_settings(options.settings, session)
    store = session.open_store(options.store) if options.store else None
    measurer = Measurer(
        options.measuring,
        options.examining,
        options.reading,
        options.identity,
        options.settings,
        bench,
        session,
    )
    run = measurer.measure(config)
    if run.against:
        report = publishing.with_advice(_by_its_rounds(run, run.against, config), config)
        return publishing.announce(report, options.failing, session, is_gate=True)
    if store and not config.makes_history(run.ref):
        try:
            evidence = gather(run, store, config, session)
        except ServiceError as error:
            raise ServiceError(f"{error}\nThe run is not lost: it is in {measurer.path}.") from None
        run = settle(run, evidence, measurer, options.settle, config, session)
    if options.examining.count == "always" and not (run.rounds or run.doubt or session.is_action):
        session.log.warning("Instructions are counted only against a base; add --against.")
    for rule in unused_limits(config, run.measurements):
        session.log.warning(publishing.about_an_unused_limit(rule))
    # In a workflow the verdict comes from a later step, which must still get its turn.
    is_gate = options.failing.fail_on_regression and not session.is_action
    past = past_their_limits(run, config)
    tell = session.log.error if is_gate else session.log.warning
    for item in past:
        tell(f"{words.title(item)} is {words.amount(item.head, item.unit)}: {item.reason}")
    return Measured(run, is_past_a_limit=is_gate and bool(past))


def _by_its_rounds(run: Run, base: str, config: Config) -> Report:
    findings = judge_run(run, config)
    if run.rounds:
        basis = f"Compared with {base[:7]} in {words.paired_rounds(findings)}."
    else:
        basis = f"It could not be compared with {base[:7]}."
    return Report(run, tuple(findings), basis, baseline_commit=base)
