"""Bring the history of github-action-benchmark, asv or LNT into the store. It can be repeated."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from benchyard.analysis.renames import successors
from benchyard.errors import InputError
from benchyard.flows.benchmarks.importing import Histories, PastRun
from benchyard.flows.benchmarks.options import ReadOptions, max_samples_option
from benchyard.flows.benchmarks.reading import read_files, results_of
from benchyard.flows.options import lines, option, optional, size
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import open_store, store_option
from benchyard.formats.reader import FormatError
from benchyard.git.repository import full_id
from benchyard.model.measurement import Results, combined
from benchyard.model.run import IMPORTED_JOB, Run, outcome_of
from benchyard.render.words import plural
from benchyard.store import Store

_MOST_SHOWN = 30


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()
    max_samples: int = max_samples_option()
    sources: tuple[str, ...] = option(
        lines,
        "",
        "A data.js or JSON history; git:gh-pages, or git:[URL#]BRANCH[:PATH]; a folder of asv's "
        "results or LNT's reports; or the URL of a machine on an LNT server.",
        metavar="SOURCE",
        positional=True,
    )
    machine: str | None = optional(
        str, "The machine to store the runs under. By default the source's, or `linux-x64`."
    )
    suite: str | None = optional(
        str, "Of several suites, import this one. If there is only one, give it this name."
    )
    like: tuple[str, ...] = option(
        lines,
        "",
        "Today's results. Old names become theirs, and those with no match are listed.",
        metavar="FILE",
    )
    commit_field: str | None = optional(
        str, "The field of LNT's runs that holds the commit, if not `git_sha`.", metavar="NAME"
    )
    max_file_size: int = option(size, "256MiB", "The largest history to read.", metavar="SIZE")


@dataclass
class Imported(Outcome):
    IS_JSON_FOR_PROGRAMS = True

    runs: int = 0
    """Those of the source that the store now has."""
    new: int = 0
    """Those that it lacked."""
    by_suite_and_machine: Counter[tuple[str, str]] = field(default_factory=Counter)
    unmatched: dict[str, None] = field(default_factory=dict)
    """What was left out or has no name among today's: sentences in order, each once."""

    def note(self, sentence: str) -> None:
        self.unmatched[sentence] = None

    def json_lines(self) -> Iterator[dict[str, Any]]:
        suites = [
            {"suite": suite, "machine": machine, "runs": count}
            for (suite, machine), count in self.by_suite_and_machine.items()
        ]
        yield {"runs": self.runs, "new": self.new, "suites": suites, "unmatched": [*self.unmatched]}

    def text(self) -> str:
        return f"{plural(self.new, 'run')} imported, {self.runs - self.new:,} already there"


def execute(options: Options, session: Session) -> Imported:
    if not options.sources:
        raise InputError("name a history, as in `benchyard import git:gh-pages`")
    store = open_store(options.store, session)
    current = _current_names(options.like)
    histories = Histories(session, options.max_file_size, options.commit_field)
    with session.bars.task("Reading the history"):
        past = [run for source in options.sources for run in histories.at(source)]

    done = Imported()
    runs = _new_runs(_named(past, options.suite, options.machine), store, done, session)
    if current:
        runs = (_continued(run, current, done) for run in runs)
    store.add_all(run.thinned(options.max_samples) for run in runs)

    unmatched = list(done.unmatched)
    for line in unmatched[:_MOST_SHOWN]:
        session.log.warning(line)
    if len(unmatched) > _MOST_SHOWN:
        session.log.warning(f"and {len(unmatched) - _MOST_SHOWN} more, in the field `unmatched`")
    if not done.runs:
        raise InputError(f"{', '.join(options.sources)}: no run could be imported")
    for (suite, machine), count in done.by_suite_and_machine.items():
        session.log.info(
            f"{store.address} has {plural(count, 'run')} of suite {suite} on {machine}"
        )
    return done


def _current_names(like: tuple[str, ...]) -> set[str]:
    parts = read_files(like, ReadOptions()) if like else []
    return {item.name for item in combined([results_of(part) for part in parts]).measurements}


def _named(past: list[PastRun], suite: str | None, machine: str | None) -> list[PastRun]:
    """Chooses or renames the suite, and renames the machine."""
    if len({run.variant for run in past if run.variant}) > 1:
        past = [replace(run, suite=run.variant or run.suite) for run in past]
    suites = sorted({run.suite for run in past})
    if suite and len(suites) > 1:
        if suite not in suites:
            raise InputError(f"--suite {suite} is none of these: {', '.join(suites)}")
        past = [run for run in past if run.suite == suite]
    machines = sorted({run.machine for run in past})
    if machine and len(machines) > 1:
        raise InputError(
            f"these runs are from several machines ({', '.join(machines)}), which must not share a "
            "history. Leave out --machine, or import one machine's folder."
        )
    return [replace(run, suite=suite or run.suite, machine=machine or run.machine) for run in past]


def _new_runs(past: list[PastRun], store: Store, done: Imported, session: Session) -> Iterator[Run]:
    """Yields the runs that the store lacks, and counts all in `done`."""
    stored = {
        (run.suite, run.machine, run.commit, run.id)
        for suite, machine in {(run.suite, run.machine) for run in past}
        for run in store.listing(suite, machine)
    }
    seen = set()
    for old in past:
        if not old.commit:
            why = "it names no git commit; for LNT, see --commit-field"
            done.note(f"{old.label} was left out: {why}")
            continue
        commit = full_id(old.commit) or session.repository.resolve(old.commit)
        time = old.commit_time
        if commit and time is None and (found := session.repository.commit(commit)):
            time = found.time
        if not commit or time is None:
            why = f"no clone here knows its commit {old.commit}; import in a full clone"
            done.note(f"{old.label} was left out: {why}")
            continue
        run_id = f"import-{old.id}"
        identity = (old.suite, old.machine, commit, run_id)
        if identity in seen:
            continue
        seen.add(identity)
        if identity not in stored:
            results = _results(old, done)
            if not (results.measurements or results.problems):
                continue
            done.new += 1
            yield Run(
                id=run_id,
                suite=old.suite,
                machine=old.machine,
                outcome=outcome_of(results),
                measurements=results.measurements,
                commit=commit,
                commit_time=time,
                ref=old.ref,
                job=IMPORTED_JOB,
                problems=results.problems,
            )
        done.runs += 1
        done.by_suite_and_machine[old.suite, old.machine] += 1


def _results(old: PastRun, done: Imported) -> Results:
    try:
        results = old.results()
    except FormatError as error:
        done.note(f"{old.label} was left out: {error}")
        return Results()
    for why in results.warnings:
        done.note(f"{old.suite}: left out {why}")
    return results


def _continued(run: Run, current: set[str], done: Imported) -> Run:
    """Gives a run's benchmarks the names that they have today."""
    old = dict.fromkeys(item.name for item in run.measurements)
    names = successors(old, current)
    for name in old:
        if name not in current and name not in names:
            done.note(f"{run.suite}: {name} is kept, but is not just one of today's")
    renamed = run.results.renamed(lambda name: names.get(name, name))
    return replace(run, measurements=renamed.measurements, problems=renamed.problems)
