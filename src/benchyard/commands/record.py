"""Store one run."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchyard.errors import BAD_NEWS, OK
from benchyard.flows.benchmarks.options import RESULTS_HELP, ReadOptions, max_samples_option
from benchyard.flows.benchmarks.reading import gets_default_id, log_problems, read_files, run_of
from benchyard.flows.benchmarks.recording import Stored, record
from benchyard.flows.identity import IdentityOptions, new_run, renamed
from benchyard.flows.options import boolean, group, lines, option
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import open_store, store_option
from benchyard.flows.testruns.keeping import is_test_run, read_test_run
from benchyard.flows.testruns.recording import Keeping, store_test_run
from benchyard.model.measurement import Problem, Results
from benchyard.model.run import Hardware, Run

OUTPUTS = {
    "key": "The run's key in the store.",
    "measurements": "How many measurements the run has.",
    "run-file": "If the store failed or refused it, the file in which the run was left.",
}


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()
    max_samples: int = max_samples_option()
    identity: IdentityOptions = group(IdentityOptions)
    reading: ReadOptions = group(ReadOptions)
    results: tuple[str, ...] = option(lines, "", RESULTS_HELP, metavar="FILE", positional=True)
    aborted: bool = option(
        boolean,
        "false",
        "Instead of results, store that the job failed before it measured. "
        "`plan` gives up after three.",
    )


@dataclass(frozen=True)
class Recorded(Outcome):
    IS_JSON_FOR_PROGRAMS = True

    stored: Stored
    found_failure: bool = False

    @property
    def exit_code(self) -> int:
        return BAD_NEWS if self.found_failure else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        stored = self.stored
        yield {"key": stored.key, "measurements": stored.measurements, "new": stored.is_new}

    def text(self) -> str:
        return self.stored.key or ""  # the log has said the rest


def execute(options: Options, session: Session) -> Recorded:
    if options.aborted:
        lost = Results(problems=(Problem("exit", "the job", "it ended before it had results"),))
        run = new_run(lost, Hardware(), options.identity, session, salt=time.time_ns())
        run = replace(run, outcome="aborted")
        return Recorded(record(run, options.store, options.max_samples, session))

    if len(options.results) == 1 and is_test_run(options.results[0]):
        return Recorded(_record_test_run(Path(options.results[0]), options, session))

    parts = read_files(options.results, options.reading)
    run = run_of(parts, options.identity, session)
    # A run file's failures were red where it was written. A harness's are first seen here.
    fresh = [part for part in parts if not isinstance(part, Run)]
    for part in fresh:
        log_problems(part, session)
    if fresh and not (options.identity.commit or session.job) and session.repository.is_dirty():
        session.log.warning("The checkout has uncommitted changes; these results count as HEAD's.")
    has_default_id = gets_default_id(parts, options.identity)
    stored = record(run, options.store, options.max_samples, session, has_default_id=has_default_id)
    return Recorded(stored, found_failure=any(part.problems for part in fresh))


def _record_test_run(path: Path, options: Options, session: Session) -> Stored:
    """Stores the test run that `tests` or `collect` left in a file."""
    run, batches = read_test_run(path)
    kept = Run(run.id, run.suite, "", "ok", (), run.commit, run.commit_time, run.ref)
    own = renamed(kept, options.identity, session)
    run = replace(
        run, id=own.id, suite=own.suite, commit=own.commit, commit_time=own.commit_time, ref=own.ref
    )
    store = open_store(options.store, session)
    added = store_test_run(run, batches, store, Keeping(has_default_id=False), session)
    return Stored(added.key, measurements=0, is_new=added.is_new)
