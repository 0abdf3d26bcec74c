"""Finds a run's base, and reads as much of its history as a verdict needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from benchyard.analysis.order import by_time, in_commit_order, is_usable
from benchyard.analysis.renames import continued
from benchyard.analysis.verdict.against_history import FEWEST_RUNS
from benchyard.analysis.verdict.baseline import WINDOW, Baseline, choose_baseline, whole_runs
from benchyard.analysis.verdict.judge import judge_run, values_of
from benchyard.analysis.verdict.report import Report
from benchyard.errors import InputError
from benchyard.flows.session import Session
from benchyard.git.repository import EVERYTHING, Repository, full_id
from benchyard.model.config import Config
from benchyard.model.measurement import Better, SeriesName, Values
from benchyard.model.run import IMPORTED_JOB, LOCAL_JOB, Run, StoredRun
from benchyard.render.words import paired_rounds, plural
from benchyard.store import Store

_FIRST_DEPTH = 2000


@dataclass(frozen=True)
class Evidence:
    base: str | None
    baseline: Baseline
    past: list[Values]
    elsewhere: list[Values]
    rerun: Values | None
    notes: tuple[str, ...]
    directions: dict[SeriesName, Better]
    """As the newest runs of the baseline have them."""

    @property
    def unmeasured_base(self) -> str | None:
        """The base, if the history ends before it."""
        return self.base if self.baseline.commit not in (None, self.base) else None

    def _directed(self, head: Run, config: Config) -> tuple[Run, list[str]]:
        """A direction that was stated for the history holds where the head has none."""
        items = [
            replace(m, better=m.better or self.directions.get(m.series)) for m in head.measurements
        ]
        odd = [
            m for m in items if self.directions.get(m.series) not in (None, config.policy(m).better)
        ]
        notes = [
            f"{m.name} is judged as better when {config.policy(m).better}, but its history says "
            f"{self.directions[m.series]}. If the history is right, set `better`."
            for m in odd[:1]
        ]
        return replace(head, measurements=tuple(items)), notes

    def report(self, head: Run, config: Config) -> Report:
        nearest, (head, doubts) = self.baseline.commit, self._directed(head, config)
        findings = judge_run(
            head,
            config,
            self.past,
            elsewhere=self.elsewhere,
            rerun=self.rerun,
            base_is_measured=not self.unmeasured_base,
            is_new_hardware=self.baseline.is_new_hardware,
        )
        clauses = []
        if head.against and any(item.rounds for item in findings):
            clauses.append(f"the base {head.against[:7]} in {paired_rounds(findings)}")
        if nearest:
            which = "the base" if nearest == self.base else "the nearest measured ancestor"
            clauses.append(
                f"{plural(len(self.past), 'run')} of history up to {nearest[:7]}, {which}"
            )
            if self.base and nearest != self.base:
                clauses[-1] += f" of the base {self.base[:7]}"
        basis = (
            f"Compared with {', and with '.join(clauses)}."
            if clauses
            else "There is no history yet."
        )
        if self.baseline.is_pooled:
            basis += " Too few runs are known to be from this hardware, so all hardware is pooled."
        if self.rerun is not None:
            basis += " The head was measured in two jobs."
        missing = 0 if head.rounds else max(FEWEST_RUNS - len(self.past), 0)
        return Report(
            head,
            tuple(findings),
            basis,
            head.against or nearest,
            (*self.notes, *doubts),
            missing,
            unmeasured_base=self.unmeasured_base,
        )


def history_runs(
    store: Store, suite: str, machine: str, config: Config, branch: str | None = None
) -> list[StoredRun]:
    """With those of `branch`, whether or not it makes history."""
    runs = store.listing(suite, machine, "default")
    if config.branches or branch:
        others = store.listing(suite, machine, "branch")
        runs += [run for run in others if config.makes_history(run.ref) or run.ref.name == branch]
    return runs


def describe_contents(store: Store) -> str:
    """For a mistyped name: what the store does have."""
    have = sorted({f"suite {run.suite} on {run.machine} ({_kind(run)})" for run in store.listing()})
    more = f", and {len(have) - 8} more" if len(have) > 8 else ""
    return f"It has runs of: {', '.join(have[:8])}{more}." if have else "It holds no runs."


def _kind(run: StoredRun) -> str:
    return {"default": "default branch", "branch": f"branch {run.ref.name}"}.get(
        run.ref.kind, "no history"
    )


def gather(
    head: Run,
    base_name: str | None,
    rerun: Run | None,
    store: Store,
    config: Config,
    session: Session,
) -> Evidence:
    notes = []
    runs = [
        run
        for run in history_runs(store, head.suite, head.machine, config)
        if (run.commit, run.id) != (head.commit, head.id)
    ]
    base = (
        _named_base(base_name, runs, session.repository)
        if base_name
        else base_of(head, config, session)
    )
    if not runs and not store.backend.exists() and not head.rounds:
        notes.append(f"The store {store.address} does not exist yet; the first record creates it.")
    elif not runs and not head.rounds and not (session.job and head.ref.kind == "default"):
        notes.append(
            f"No run of this suite and machine is in {store.address}. {describe_contents(store)}"
        )

    is_first_commit = base is None and head.commit and session.repository.commit(head.commit)
    ancestors = [] if is_first_commit else ancestors_of(base, runs, session.repository)
    if runs and not ancestors:
        notes.append(f"None of the {plural(len(runs), 'stored run')} is of the base or before it.")
    history = _History(head, store)
    baseline, past, elsewhere = history.baseline(ancestors)

    if rerun and not _is_independent(head, rerun):
        notes.append(
            "The rerun is not counted: only a second run from another job confirms anything."
        )
        rerun = None
    elif rerun is None and head.commit != base:
        rerun = _stored_rerun(head, store)
    again = values_of(rerun) if rerun else None
    return Evidence(base, baseline, past, elsewhere, again, tuple(notes), history.directions)


class _History:
    """Reads the stored runs that the head is judged against, each at most once."""

    def __init__(self, head: Run, store: Store) -> None:
        self._hardware, self._store = head.hardware, store
        self._names = {item.name for item in head.measurements}
        self._values: dict[str, Values] = {}
        self.directions: dict[SeriesName, Better] = {}

    def baseline(self, ancestors: list[StoredRun]) -> tuple[Baseline, list[Values], list[Values]]:
        """The baseline, with the values of its runs and of those on other hardware."""
        kind, is_gpu = self._hardware.hardware_class, bool(self._hardware.gpu)
        chosen = choose_baseline(ancestors, kind, is_gpu=is_gpu)
        past, parts = self._read(chosen.runs)
        if parts > 1:
            chosen = choose_baseline(ancestors, kind, is_gpu=is_gpu, parts=parts)
            past, _ = self._read(chosen.runs)
        return chosen, past[-WINDOW:], self._read(chosen.elsewhere)[0]

    def _read(self, runs: Sequence[StoredRun]) -> tuple[list[Values], int]:
        unread = [run for run in runs if run.key not in self._values]
        directions: dict[SeriesName, Better] = {}
        for stored, run in zip(unread, self._store.read(unread), strict=True):
            own = values_of(run)
            is_imported = run.job == IMPORTED_JOB
            self._values[stored.key] = continued(own, self._names) if is_imported else own
            directions |= {item.series: item.better for item in run.measurements if item.better}
        self.directions = {**directions, **self.directions}
        return whole_runs([(run.commit, self._values[run.key]) for run in runs])


def _is_independent(head: Run, other: Run) -> bool:
    if other.job is not None:
        for name in ("commit", "machine"):
            ours, theirs = getattr(head, name), getattr(other, name)
            if ours and theirs and ours != theirs:
                raise InputError(
                    f"the rerun's {name} is {theirs} and the head's is {ours}; "
                    "a rerun must measure the same commit on the same kind of machine"
                )
        return other.job != head.job
    # Of a harness's file we know only its numbers. The same file twice is one run.
    return other.measurements != head.measurements


def _stored_rerun(head: Run, store: Store) -> Run | None:
    """The same commit from another job, as a re-run of a workflow that records leaves it."""
    if head.job in (None, LOCAL_JOB) or head.commit_time is None:
        return None
    same_day = store.listing(head.suite, head.machine, head.ref.kind, head.commit_time)
    twins = [r for r in same_day if r.commit == head.commit and r.id != head.id and is_usable(r)]
    twins.sort(key=lambda run: (len(run.id), run.id), reverse=True)
    others = (run for run in store.read(twins[:3]) if run.job not in (None, LOCAL_JOB, head.job))
    return next(others, None)


def _named_base(name: str, runs: list[StoredRun], repository: Repository) -> str:
    stored = {run.commit for run in runs if len(name) >= 4 and run.commit.startswith(name.lower())}
    found = full_id(name) or repository.resolve(name)
    if not found and len(stored) > 1:
        raise InputError(f"base {name} begins several stored commits; give more digits")
    if found := found or next(iter(stored), None) or repository.find(name):
        return found
    raise InputError(f"base {name} is no commit here or in the store; give its full id")


def base_of(head: Run, config: Config, session: Session) -> str | None:
    """The commit whose code the head would have, had it changed nothing."""
    repository, job = session.repository, session.job
    if head.against:
        return head.against
    if job and job.queued and job.queued.base:  # the parent may be the same pull request's
        return job.queued.base
    commit = repository.commit(head.commit) if head.commit else None
    if job and job.pull:
        pull = job.pull
        if commit is None:
            return pull.base
        # GitHub's merge commit. Its first parent is the true base; the event's goes stale.
        is_merge = len(commit.parents) == 2 and commit.id != pull.head
        if is_merge and (commit.id == job.commit or commit.parents[1] == pull.head):
            return commit.parents[0]
        tip = pull.base_branch and repository.find(f"origin/{pull.base_branch}")
        tip = tip or pull.base
        return (tip and repository.merge_base(commit.id, tip)) or pull.base
    if commit is None:
        return None
    if head.ref.kind == "branch" and not config.makes_history(head.ref):
        name = session.default_branch
        if name and (fork := _fork_point(commit.id, name, repository)):
            return fork
    if head.dirty or (head.job is None and not job and repository.is_dirty()):
        return commit.id
    return next(iter(commit.parents), None)


def _fork_point(commit: str, branch: str, repository: Repository) -> str | None:
    """The later one, since either the local branch or the remote's may lag behind."""
    tips = dict.fromkeys((repository.find(branch), repository.resolve(f"origin/{branch}")))
    forks = [fork for tip in tips if tip and (fork := repository.merge_base(commit, tip))]
    if len(set(forks)) > 1 and repository.merge_base(*forks) == forks[0]:
        return forks[1]
    return next(iter(forks), None)


def ancestors_of(
    base: str | None, runs: list[StoredRun], repository: Repository
) -> list[StoredRun]:
    """The runs of `base` and before it, oldest first."""
    if base is None or not runs:
        return sorted(runs, key=by_time)
    own = [run for run in runs if run.commit == base]
    is_foreign = repository.top and not repository.is_shallow and not repository.resolve(base)
    line = None if own and is_foreign else repository.first_parents(base, _FIRST_DEPTH)
    if line is None:
        if not own:
            raise InputError(
                f"base {base[:12]} has no stored run, and no repository here knows its ancestors. "
                "Run in a clone, or name a measured commit as the base."
            )
        before = (r for r in runs if r.commit_time < own[0].commit_time or r.commit == base)
        return sorted(
            (r for r in before if r.ref.kind == "default" or r.ref == own[0].ref), key=by_time
        )

    def along(commits: list[str]) -> list[StoredRun]:
        members = set(commits)
        return in_commit_order([run for run in runs if run.commit in members], commits)

    found = along(line)
    if len(line) == _FIRST_DEPTH and len(found) < min(WINDOW, len(runs)):
        oldest = repository.commit(line[-1])
        if oldest and any(run.commit_time <= oldest.time for run in runs):
            found = along(repository.first_parents(base, EVERYTHING) or line)
    return found
