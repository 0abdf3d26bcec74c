"""Reads as much of a run's history as a verdict needs, and judges the run by it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple

from benchyard.analysis.order import is_usable
from benchyard.analysis.renames import continued
from benchyard.analysis.verdict.baseline import WINDOW, Baseline, choose_baseline, whole_runs
from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.history_limits import FEWEST_RUNS
from benchyard.analysis.verdict.judge import judge_run, values_of
from benchyard.analysis.verdict.report import Report
from benchyard.errors import InputError
from benchyard.flows.benchmarks.options import EvidenceOptions, ReadOptions
from benchyard.flows.benchmarks.reading import read_other_run
from benchyard.flows.commits import base_of, named_base, runs_up_to
from benchyard.flows.identity import Identity
from benchyard.flows.session import Session
from benchyard.flows.store_size import check_size_cheaply
from benchyard.flows.stores import (
    benchmark_history,
    closed_to_this_job,
    describe_contents,
    open_store,
)
from benchyard.model.config import Config
from benchyard.model.measurement import Better, Measurement, SeriesKey, SeriesName, Values
from benchyard.model.run import IMPORTED_JOB, LOCAL_JOB, Run, StoredRun
from benchyard.render.words import paired_rounds, plural
from benchyard.store import Store

_MOST_RERUNS_READ = 3  # stored runs of the head's commit, in search of one from another job


@dataclass(frozen=True)
class Evidence:
    """What is known about a head besides its own run."""

    base: str | None
    baseline: Baseline = Baseline()
    past: Sequence[Values] = ()
    """The values of `baseline.runs`."""
    elsewhere: Sequence[Values] = ()
    """The values of `baseline.elsewhere`."""
    rerun: Values | None = None
    """The head's values from another job."""
    notes: tuple[str, ...] = ()
    directions: dict[SeriesName, Better] = field(default_factory=dict)
    """Which way is better, as the newest runs of the baseline have it."""

    @property
    def unmeasured_base(self) -> str | None:
        """The base, if the history ends before it."""
        return self.base if self.baseline.commit not in (None, self.base) else None

    def report(self, head: Run, config: Config) -> Report:
        """Judges the head by this evidence, and by its own paired rounds if it has any."""
        head = self._directed(head)
        findings = judge_run(
            head,
            config,
            self.past,
            elsewhere=self.elsewhere,
            rerun=self.rerun,
            base_is_measured=not self.unmeasured_base,
            is_new_hardware=self.baseline.is_new_hardware,
        )
        notes = self.notes
        if note := self._about_directions(head, config):
            notes += (note,)
        return Report(
            head,
            tuple(findings),
            basis=self._basis(head, findings),
            baseline_commit=head.against or self.baseline.commit,
            notes=notes,
            runs_missing=0 if head.rounds else max(FEWEST_RUNS - len(self.past), 0),
            unmeasured_base=self.unmeasured_base,
        )

    def _directed(self, head: Run) -> Run:
        """Gives a measurement that has no direction the one that was stated for its history."""
        items = (
            item if item.better else replace(item, better=self.directions.get(item.series))
            for item in head.measurements
        )
        return replace(head, measurements=tuple(items))

    def _about_directions(self, head: Run, config: Config) -> str | None:
        """A note on the first measurement that is judged the other way round than its history."""
        for item in head.measurements:
            before = self.directions.get(item.series)
            if before and before != (now := config.policy(item).better):
                return (
                    f"{item.name} is judged as better when {now}, but its history says "
                    f"{before}. If the history is right, set `better`."
                )
        return None

    def _basis(self, head: Run, findings: Sequence[Finding]) -> str:
        """Says what the head was compared with."""
        clauses = []
        if head.against and any(item.rounds for item in findings):
            clauses.append(f"the base {head.against[:7]} in {paired_rounds(findings)}")
        if nearest := self.baseline.commit:
            which = "the base" if nearest == self.base else "the nearest measured ancestor"
            if self.unmeasured_base:
                which += f" of the base {self.unmeasured_base[:7]}"
            runs = plural(len(self.past), "run")
            clauses.append(f"{runs} of history up to {nearest[:7]}, {which}")
        basis = "There is no history yet."
        if clauses:
            basis = f"Compared with {', and with '.join(clauses)}."
        if self.baseline.is_pooled:
            basis += " Too few runs are known to be from this hardware, so all hardware is pooled."
        if self.rerun is not None:
            basis += " The head was measured in two jobs."
        return basis


def evidence_for(
    head: Run,
    address: str | None,
    options: EvidenceOptions,
    reading: ReadOptions,
    config: Config,
    session: Session,
) -> Evidence:
    """Gathers the evidence that the options name."""
    rerun = read_other_run(options.rerun, reading, session) if options.rerun else None
    store = open_store(address, session)
    return gather(head, store, config, session, base_name=options.base, rerun=rerun)


def gather(
    head: Run,
    store: Store,
    config: Config,
    session: Session,
    *,
    base_name: str | None = None,
    rerun: Run | None = None,
) -> Evidence:
    """Finds the head's base, and reads the history up to it. A job with no secrets may get none."""
    if note := closed_to_this_job(store, session):
        return Evidence(_own_base(head, config, session), notes=(note,))
    repository = session.repository
    listed = benchmark_history(store, head.suite, head.machine, config)
    runs = [run for run in listed if (run.commit, run.id) != (head.commit, head.id)]
    if base_name:
        base: str | None = named_base(base_name, runs, repository)
    else:
        base = _own_base(head, config, session)

    notes = []
    if not runs and (note := _about_no_history(head, store, session)):
        notes.append(note)
    is_first_commit = base is None and head.commit and repository.commit(head.commit)
    ancestors = [] if is_first_commit else runs_up_to(base, runs, repository)
    if runs and not ancestors:
        notes.append(f"None of the {plural(len(runs), 'stored run')} is of the base or before it.")
    evidence = _History(head, store).evidence(base, ancestors)
    if evidence.baseline.runs:
        check_size_cheaply(store, len(listed), evidence.baseline.runs[-1], session)

    if rerun and not _is_independent(head, rerun):
        notes.append(
            "The rerun is not counted: only a second run from another job confirms anything."
        )
        rerun = None
    elif rerun is None and head.commit != base:
        rerun = _stored_rerun(head, store)
    return replace(evidence, rerun=values_of(rerun) if rerun else None, notes=tuple(notes))


def _own_base(head: Run, config: Config, session: Session) -> str | None:
    return head.against or base_of(Identity.of(head), config, session)


def _about_no_history(head: Run, store: Store, session: Session) -> str | None:
    """Why the store has no run to compare with, unless the head needs none or is the first."""
    exists = store.backend.exists()
    if head.rounds:
        return None
    if not exists:
        return f"The store {store.address} does not exist yet; the first record creates it."
    if session.job and head.ref.kind == "default":
        return None
    return f"No run of this suite and machine is in {store.address}. {describe_contents(store)}"


class _Read(NamedTuple):
    values: list[Values]
    parts: int
    """The most stored runs that one measuring of the suite was spread over."""


class _History:
    """Reads the stored runs that the head is judged against, each at most once."""

    def __init__(self, head: Run, store: Store) -> None:
        self._hardware = head.hardware
        self._store = store
        self._names = {item.name for item in head.measurements}
        self._values: dict[str, Values] = {}
        self._directions: dict[SeriesName, Better] = {}
        self._keys: dict[SeriesKey, SeriesKey] = {}
        """One object for each key, which all runs share to save memory."""

    def evidence(self, base: str | None, ancestors: list[StoredRun]) -> Evidence:
        baseline = self._choose(ancestors, parts=1)
        past = self._read(baseline.runs)
        if past.parts > 1:  # so a whole window takes more runs
            baseline = self._choose(ancestors, past.parts)
            past = self._read(baseline.runs)
        elsewhere = self._read(baseline.elsewhere)
        return Evidence(
            base, baseline, past.values[-WINDOW:], elsewhere.values, directions=self._directions
        )

    def _choose(self, ancestors: list[StoredRun], parts: int) -> Baseline:
        hardware = self._hardware
        return choose_baseline(
            ancestors, hardware.hardware_class, is_gpu=bool(hardware.gpu), parts=parts
        )

    def _read(self, runs: Sequence[StoredRun]) -> _Read:
        unread = [run for run in runs if run.key not in self._values]
        directions: dict[SeriesName, Better] = {}
        layout: Sequence[Measurement] = ()
        keys: list[SeriesKey] = []
        read = self._store.read_values(unread)
        for stored, (run, series, numbers) in zip(unread, read, strict=True):
            if series is not layout:
                layout = series
                keys = self._shared([((item.name, item.metric), item.unit) for item in series])
                for (name, _), item in zip(keys, series, strict=True):
                    if item.better:
                        directions[name] = item.better
            is_undisturbed = map(math.isfinite, numbers)
            values = dict(compress(zip(keys, numbers, strict=True), is_undisturbed))
            if run.job == IMPORTED_JOB:
                renamed = continued(values, self._names)
                values = dict(zip(self._shared(list(renamed)), renamed.values(), strict=True))
            self._values[stored.key] = values
        self._directions = directions | self._directions  # what was read before is newer
        return _Read(*whole_runs([(run.commit, self._values[run.key]) for run in runs]))

    def _shared(self, keys: Sequence[SeriesKey]) -> list[SeriesKey]:
        """The same keys, as the objects that the runs read before have."""
        return list(map(self._keys.setdefault, keys, keys))


def _is_independent(head: Run, other: Run) -> bool:
    """Whether a rerun is a second witness. Raises if it measured something else."""
    if other.job is None:
        # Of a harness's file we know only its numbers. The same file twice is one run.
        return other.measurements != head.measurements
    for name in ("commit", "machine"):
        ours = getattr(head, name)
        theirs = getattr(other, name)
        if ours and theirs and ours != theirs:
            raise InputError(
                f"the rerun's {name} is {theirs} and the head's is {ours}; "
                "a rerun must measure the same commit on the same kind of machine"
            )
    return other.job != head.job


def _stored_rerun(head: Run, store: Store) -> Run | None:
    """A run of the same commit from another job, as re-running a workflow that records leaves."""
    if head.job in (None, LOCAL_JOB) or head.commit_time is None:
        return None
    same_day = store.listing(head.suite, head.machine, head.ref.kind, head.commit_time)
    twins = [r for r in same_day if r.commit == head.commit and r.id != head.id and is_usable(r)]
    twins.sort(key=lambda run: (len(run.id), run.id), reverse=True)  # the newest workflow run first
    for run in store.read(twins[:_MOST_RERUNS_READ]):
        if run.job not in (None, LOCAL_JOB, head.job):
            return run
    return None
