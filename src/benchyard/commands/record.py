"""Store one run."""

import shlex
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from benchyard.errors import BAD_NEWS, OK, InputError, ServiceError
from benchyard.flows.benchmarks.reading import (
    RESULTS_HELP,
    ReadOptions,
    log_problems,
    read_files,
    run_of,
    write_run,
)
from benchyard.flows.identity import IdentityOptions, new_run
from benchyard.flows.options import at_least, boolean, lines, option
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import StoreOptions, store_of
from benchyard.model.measurement import Problem, Results
from benchyard.model.run import Hardware, Run, digest
from benchyard.render.words import plural

OUTPUTS = {
    "key": "The run's key in the store.",
    "measurements": "How many measurements the run has.",
    "run-file": "If the store failed, the file in which the run was left.",
}


@dataclass(frozen=True, kw_only=True)
class RecordOptions(StoreOptions):
    max_samples: int = option(
        at_least(0),
        "256",
        "Where there are more samples, store this many evenly spaced quantiles; 0 stores all.",
        metavar="N",
    )


@dataclass(frozen=True, kw_only=True)
class Options(ReadOptions, IdentityOptions, RecordOptions):
    results: tuple[str, ...] = option(lines, "", RESULTS_HELP, metavar="FILE", positional=True)
    aborted: bool = option(
        boolean,
        "false",
        "Instead of results, store that the job failed before it measured. "
        "`plan` gives up after three.",
    )


@dataclass(frozen=True)
class Recorded(Outcome):
    key: str | None
    measurements: int
    is_new: bool
    found_failure: bool = False

    @property
    def exit_code(self) -> int:
        return BAD_NEWS if self.found_failure else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        yield {"key": self.key, "measurements": self.measurements, "new": self.is_new}


def execute(options: Options, session: Session) -> Recorded:
    if options.aborted:
        lost = Results(problems=(Problem("exit", "the job", "it ended before it had results"),))
        run = new_run(lost, Hardware(), options, session, salt=time.time_ns())
        return keep(replace(run, outcome="aborted"), options, session)
    parts = read_files(options.results, options)
    run = run_of(parts, options, session)
    # A run file's failures were red where it was written. A harness's are first seen here.
    fresh = [part for part in parts if not isinstance(part, Run)]
    for part in fresh:
        log_problems(part, session)
    if fresh and not (options.commit or session.job) and session.repository.is_dirty():
        session.log.warning("The checkout has uncommitted changes; these results count as HEAD's.")
    recorded = keep(run, options, session)
    return replace(recorded, found_failure=any(part.problems for part in fresh))


def keep(run: Run, options: RecordOptions, session: Session) -> Recorded:
    if not run.measurements and not run.failed:
        session.log.info("There is nothing to record.")
        return Recorded(None, 0, False)
    if run.commit is None:
        cause = (
            "this checkout has no commit yet" if session.repository.top else "this is no checkout"
        )
        raise InputError(f"{cause}, so give --commit and --commit-time")
    if run.dirty:
        raise InputError(
            f"this run measured uncommitted changes, so it is not the history of {run.commit[:7]}. "
            "Commit them, and then name that commit with --commit."
        )
    if run.commit_time is None:
        raise InputError(f"no clone here has commit {run.commit[:12]}, so give --commit-time")
    thinned = tuple(item.thinned(options.max_samples) for item in run.measurements)
    store = store_of(options, session)
    try:
        key, is_new = store.add(replace(run, measurements=thinned))
    except ServiceError as error:
        raise ServiceError(f"{error}\n{_rescue(run, store.address, session)}") from None
    what = f"{plural(len(thinned), 'measurement')} of {run.commit[:12]}"
    session.log.info(
        f"Recorded {what} in {store.address}" if is_new else f"{store.address} already has {what}"
    )
    if run.ref.kind == "branch":
        session.log.info(
            f"{run.ref.name} is not the default branch: its runs are history only if "
            "benchyard.toml lists it under `branches`."
        )
    session.set_output("key", key)
    session.set_output("measurements", str(len(thinned)))
    return Recorded(key, len(thinned), is_new)


def _rescue(run: Run, address: str, session: Session) -> str:
    try:
        path = session.place_for(
            f"benchyard-run-{digest(run.id, run.commit, run.suite, run.machine)}.jsonl"
        )
        write_run(run, path)
    except OSError as error:
        return f"The run could not be saved to a file either ({error}); keep the result files."
    session.set_output("run-file", str(path))
    advice = (
        f"The run is not lost: it is in {path}. Record it later with\n"
        f"  {shlex.join(['benchyard', 'record', str(path), '--store', address])}"
    )
    if session.is_action:
        advice += "\nTo keep that file past this job, upload the `run-file` output as an artifact."
    return advice
