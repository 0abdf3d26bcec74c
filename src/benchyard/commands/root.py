"""Run benchmarks, keep their history, and fail a pull request that makes one slower."""

from dataclasses import dataclass, replace

from benchyard.commands import compare, record, run
from benchyard.errors import InputError, ServiceError
from benchyard.flows.benchmarks.legacy_inputs import LegacyOptions, publish_legacy, translated
from benchyard.flows.benchmarks.measuring import Measurer, output_path, save
from benchyard.flows.benchmarks.publishing import Judged, load_config
from benchyard.flows.benchmarks.reading import log_problems, read_files, run_of
from benchyard.flows.benchmarks.repeating import repeating
from benchyard.flows.benchmarks.settling import SettleOptions, settle
from benchyard.flows.options import option, when
from benchyard.flows.session import Session
from benchyard.runner.bench import Bench

OUTPUTS = {
    **compare.OUTPUTS,
    "key": "The run's key in the store, if it was recorded.",
    "run-file": "The run file. Upload it on failure, and a failed store loses nothing.",
    "artifact-name": run.OUTPUTS["artifact-name"],
}


@dataclass(frozen=True, kw_only=True)
class Options(SettleOptions, record.RecordOptions, LegacyOptions):
    record: str = option(
        when,
        "auto",
        "`auto` stores runs of the default branch and of those that the settings file lists. "
        "`always` stores pull requests' runs too, apart from the history. Or `never`.",
    )


def execute(options: Options, session: Session) -> Judged:
    options, config = translated(options, load_config(options, session), session)
    measurer = None
    if options.command or options.directory:
        measurer = Measurer(options, Bench(), session)
        head = measurer.measure(config)
    elif options.against:
        raise InputError("`against` runs base and head, so it needs `command` or `directory`")
    elif options.results:
        head = run_of(read_files(options.results, options), options, session)
        log_problems(head, session)
        save(head, output_path(options, session), session)
    else:
        raise InputError(
            "there is nothing to measure or read. Give `command` (or `directory`) to run "
            "benchmarks, or `results` to read what an earlier step wrote."
        )

    is_pull = head.ref.kind in ("pull", "queue")
    if options.record == "always" or (options.record == "auto" and config.makes_history(head.ref)):
        try:
            record.keep(head, options, session)
        except ServiceError as error:
            if not is_pull:
                raise
            session.log.warning(str(error))  # a fork's token cannot write, and needs its verdict

    evidence = compare.evidence_for(head, options, config, session)
    if is_pull and measurer:
        head = settle(head, evidence, measurer, options, config, session)
    report = evidence.report(head, config)
    if is_pull and not measurer and evidence.base and report.count("regressed"):
        repeat = head.repeat or repeating(options, evidence.base, session)
        report = replace(report, head=replace(report.head, repeat=repeat))
    return publish_legacy(report, options, config, session)
