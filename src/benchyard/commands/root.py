"""Run benchmarks, keep their history, and fail a pull request that makes one slower."""

from dataclasses import dataclass, replace

from benchyard.errors import InputError, ServiceError
from benchyard.flows.benchmarks import publishing
from benchyard.flows.benchmarks.evidence import evidence_for
from benchyard.flows.benchmarks.examining import FLAME_GRAPH_OUTPUTS
from benchyard.flows.benchmarks.legacy_inputs import LegacyInputs, publish_legacy
from benchyard.flows.benchmarks.measuring import Measurer
from benchyard.flows.benchmarks.options import (
    CommentOptions,
    EvidenceOptions,
    ExamineOptions,
    FailOptions,
    MeasureOptions,
    ReadOptions,
    max_samples_option,
    settle_option,
)
from benchyard.flows.benchmarks.outcome import Judged
from benchyard.flows.benchmarks.reading import gets_default_id, log_problems, read_files, run_of
from benchyard.flows.benchmarks.recording import ARTIFACT_OUTPUTS, record, run_file_path, save
from benchyard.flows.benchmarks.repeating import repeat_command
from benchyard.flows.benchmarks.settling import settle
from benchyard.flows.identity import IdentityOptions, is_unmerged
from benchyard.flows.options import group, option, when
from benchyard.flows.session import Session
from benchyard.flows.stores import SettingsOptions, load_settings, store_option
from benchyard.model.config import Config
from benchyard.model.run import Run
from benchyard.runner.bench import Bench

OUTPUTS = {
    **publishing.OUTPUTS,
    "key": "The run's key in the store, if it was recorded.",
    "run-file": "The run file. Upload it on failure, and a failed store loses nothing.",
    **ARTIFACT_OUTPUTS,
    **FLAME_GRAPH_OUTPUTS,
}


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()
    identity: IdentityOptions = group(IdentityOptions)
    settings: SettingsOptions = group(SettingsOptions)
    failing: FailOptions = group(FailOptions)
    commenting: CommentOptions = group(CommentOptions)
    reading: ReadOptions = group(ReadOptions)
    measuring: MeasureOptions = group(MeasureOptions)
    examining: ExamineOptions = group(ExamineOptions)
    evidence: EvidenceOptions = group(EvidenceOptions)
    legacy: LegacyInputs = group(LegacyInputs)
    max_samples: int = max_samples_option()
    settle: str = settle_option()
    record: str = option(
        when,
        "auto",
        "`auto` stores runs of the default branch and of those that the settings file lists. "
        "`always` stores pull requests' runs too, apart from the history. Or `never`.",
    )


def execute(options: Options, session: Session) -> Judged:
    config = load_settings(options.settings, session)
    options.legacy.warn_of_unused(session.log)
    config = options.legacy.config(config, options.settings.threshold, session.log)
    options = _with_legacy_inputs(options)
    measuring = options.measuring
    reading = options.reading
    settings = options.settings

    measurer = None
    if measuring.has_programs:
        measurer = Measurer(
            measuring, options.examining, reading, options.identity, settings, Bench(), session
        )
        head = measurer.measure(config)
        has_default_id = not options.identity.run_id
    else:
        head, has_default_id = _read(measuring, reading, options.identity, session)
    _record(head, has_default_id, options, config, session)

    is_pull = is_unmerged(head.ref)
    evidence = evidence_for(head, options.store, options.evidence, reading, config, session)
    if is_pull and measurer:
        head = settle(head, evidence, measurer, options.settle, config, session)
    report = evidence.report(head, config)
    if is_pull and not measurer and evidence.base and report.count("regressed"):
        repeat = head.repeat or repeat_command(evidence.base, measuring, reading, settings, session)
        report = replace(report, head=replace(report.head, repeat=repeat))

    publisher = publishing.Publisher(
        options.failing, options.commenting, session, options.identity.matrix
    )
    return publish_legacy(report, options.legacy, publisher, config)


def _with_legacy_inputs(options: Options) -> Options:
    legacy = options.legacy
    return replace(
        options,
        identity=legacy.identity(options.identity),
        failing=legacy.failing(options.failing),
        commenting=legacy.commenting(options.commenting),
        reading=legacy.reading(options.reading),
        measuring=legacy.measuring(options.measuring),
        record=legacy.record(options.record),
    )


def _read(
    measuring: MeasureOptions, reading: ReadOptions, identity: IdentityOptions, session: Session
) -> tuple[Run, bool]:
    """Makes a run file of what an earlier step wrote. Also says whether its id is a default."""
    if measuring.against:
        raise InputError("`against` runs base and head, so it needs `command` or `directory`")
    if not measuring.results:
        raise InputError(
            "there is nothing to measure or read. Give `command` (or `directory`) to run "
            "benchmarks, `time` or `size` to measure plain commands or files, or `results` to read "
            "what an earlier step wrote."
        )
    parts = read_files(measuring.results, reading)
    head = run_of(parts, identity, session)
    log_problems(head, session)
    save(head, run_file_path(measuring.output, session), session)
    return head, gets_default_id(parts, identity)


def _record(
    head: Run, has_default_id: bool, options: Options, config: Config, session: Session
) -> None:
    is_history = config.makes_history(head.ref)
    if options.record == "never" or (options.record == "auto" and not is_history):
        return
    try:
        record(head, options.store, options.max_samples, session, has_default_id=has_default_id)
    except ServiceError as error:
        if not is_unmerged(head.ref):
            raise
        session.log.warning(str(error))  # a fork's token cannot write, and needs its verdict
