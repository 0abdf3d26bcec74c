"""Makes a run by measuring: the head alone, or base and head in turns."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchyard.analysis.verdict.judge import judge_run
from benchyard.analysis.verdict.paired import PairedRounds
from benchyard.errors import DeviceError, InputError
from benchyard.flows.benchmarks.examining import Examiner, require_valgrind
from benchyard.flows.benchmarks.options import ExamineOptions, MeasureOptions, ReadOptions
from benchyard.flows.benchmarks.pairing import Pairing
from benchyard.flows.benchmarks.programs import Programs, within_tree
from benchyard.flows.benchmarks.reading import log_problems
from benchyard.flows.benchmarks.recording import flame_graph_path, run_file_path, save
from benchyard.flows.benchmarks.repeating import repeat_command
from benchyard.flows.commits import base_of
from benchyard.flows.identity import Identity, IdentityOptions, is_unmerged, new_run
from benchyard.flows.session import Session
from benchyard.flows.stores import SettingsOptions
from benchyard.git.remote import holds_a_token
from benchyard.model.config import Config
from benchyard.model.measurement import Problem, Results, combined
from benchyard.model.run import LOCAL_JOB, Run, outcome_of
from benchyard.runner.bench import Bench, measure_all
from benchyard.runner.raw import keep_device_listings, keep_file
from benchyard.runner.turns import Budget, Turns
from benchyard.runner.workspace import Workspace


class Measurer:
    """Measures the checkout into a run file.

    The options are checked when it is made, so that a wrong one costs no benchmark time.
    """

    def __init__(
        self,
        options: MeasureOptions,
        examining: ExamineOptions,
        reading: ReadOptions,
        identity: IdentityOptions,
        settings: SettingsOptions,
        bench: Bench,
        session: Session,
    ) -> None:
        self._options = options
        self.examining = examining
        self._reading = reading
        self._settings = settings
        self._named_machine = identity.machine
        self._bench = bench
        self._session = session
        self.programs = Programs(options, reading, bench, session)
        self._blank = _blank_run(identity, bench, session)
        self.path = run_file_path(options.output, session)
        self._flame_graph = flame_graph_path(self.path, session)
        self.budget = Budget(options.budget, options.rounds)
        self.has_overlay = bool(options.overlay)

    def measure(self, config: Config) -> Run:
        """Builds and runs the benchmarks, and writes the run file even when cancelled."""
        _warn_of_a_token_on_disk(self._session)
        base = self._base(config)
        workspace = replace(self.programs.workspace, keep=self._raw_keeper())
        if base or is_unmerged(self._blank.ref):
            require_valgrind(self.examining, workspace.environment)
        for path in (self.path, self._flame_graph):
            if path.is_file():
                path.unlink()  # a later step must not take the last run's for this one's
        run = self._against(base, workspace, config) if base else self._alone(workspace)
        log_problems(run, self._session)
        save(run, self.path, self._session)
        return run

    def repeat(self, base: str) -> str:
        """The command line that compares the head with this base on another machine."""
        options = self._options
        with suppress(InputError):  # a folder outside the checkout stays as it was given
            options = within_tree(options, self._session)
        return repeat_command(
            base, options, self._reading, self._settings, self._session, is_gpu=self._bench.is_gpu
        )

    def examiner(self, pairing: Pairing, config: Config) -> Examiner:
        return Examiner(self.examining, pairing, self.budget, config, self._flame_graph)

    def _base(self, config: Config) -> str | None:
        """The commit that `against` names, or None if the head is measured alone."""
        name = self._options.against
        repository = self._session.repository
        if not name:
            return None
        if not repository.top:
            raise InputError(f"--against needs a git checkout, and {Path.cwd()} is not in one")
        if name == "auto":
            head = Identity.of(self._blank)
            is_merged = config.makes_history(head.ref) or head.ref.kind == "tag"
            return None if is_merged and not head.dirty else base_of(head, config, self._session)
        if base := repository.find(name):
            return base
        raise InputError(f"--against {name}: there is no such branch, tag or commit")

    def _alone(self, workspace: Workspace) -> Run:
        done: dict[int, Results] = {}

        def so_far() -> Run:
            return self._filled(combined([done[number] for number in sorted(done)]))

        with self._saved_if_cut_short(so_far):
            if self._options.build:
                workspace.log.info("Building")
                if problem := workspace.build(self._options.build):
                    return self._filled(Results(problems=(problem,)))
            measure_all(self.programs.harness.programs(workspace), workspace, self._bench, done)
        return so_far()

    def _against(self, base: str, workspace: Workspace, config: Config) -> Run:
        turns = Turns(PairedRounds(config), self.budget, self._bench)
        repeat = self.repeat(base)

        def so_far() -> Run:
            return replace(
                self._filled(turns.head),
                against=base,
                rounds=tuple(turns.rounds),
                turn_seconds=turns.seconds,
                repeat=repeat,
            )

        pairing = self.programs.pairing(workspace)
        with self._saved_if_cut_short(so_far), pairing.trees(base) as trees:
            seen = pairing.take(turns, trees)
            if turns.head.problems and not turns.rounds:  # the head is broken, which says it all
                return so_far()
            run = replace(so_far(), doubt=seen.doubt, same_program=seen.same_program)
            judge = partial(judge_run, config=config)
            return self.examiner(pairing, config).examine(run, trees, seen.changed, judge)

    @contextmanager
    def _saved_if_cut_short(self, so_far: Callable[[], Run]) -> Iterator[None]:
        """Saves what was measured as an aborted run, if we are cancelled or the GPU fails."""
        try:
            yield
        except (KeyboardInterrupt, DeviceError) as error:
            run = so_far()
            problems = tuple(problem for problem in run.problems if problem.kind != "nothing")
            if isinstance(error, DeviceError):
                problems = (Problem("device", "the GPU", str(error)), *problems)
            save(replace(run, outcome="aborted", problems=problems), self.path, self._session)
            raise

    @property
    def _machine(self) -> str:
        """The machine's name. A GPU's is known only once one is held."""
        return self._named_machine or self._bench.machine

    def _raw_keeper(self) -> Callable[[Path, str], None] | None:
        """Prepares `raw-dir`, and returns what copies a harness's file into it."""
        if not self._options.raw_dir:
            return None
        folder = Path(self._options.raw_dir).absolute()
        if folder.exists() and not folder.is_dir():
            raise InputError(f"--raw-dir {self._options.raw_dir} is a file; name a folder")
        folder.mkdir(parents=True, exist_ok=True)
        self._session.set_output("raw-dir", str(folder))
        keep_device_listings(self.programs.workspace, folder)
        version = self._options.raw_version or (self._blank.commit or "unknown")[:12]
        return lambda path, name: keep_file(folder, path, name, version, self._machine)

    def _filled(self, results: Results) -> Run:
        """The run that has these results. Having none is a problem, unless that is allowed."""
        problems = results.problems
        if self._reading.allow_empty:
            problems = tuple(problem for problem in problems if problem.kind != "nothing")
        elif not results.measurements and not problems:
            why = "none has a result"
            if self._options.filter:
                why = f"none matches the filter {self._options.filter}"
            problems = (Problem("nothing", "the benchmarks", why),)
        return replace(
            self._blank,
            machine=self._machine,
            hardware=self._bench.hardware,
            outcome=outcome_of(replace(results, problems=problems)),
            measurements=results.measurements,
            problems=problems,
            warnings=results.warnings,
            watches=results.watches,
        )


def _blank_run(identity: IdentityOptions, bench: Bench, session: Session) -> Run:
    """A run that has its identity, and no results yet."""
    run = new_run(Results(), bench.hardware, identity, session, salt=time.time_ns())
    if session.job:  # whatever its earlier steps changed is part of building the commit
        return run
    is_dirty = not identity.commit and session.repository.is_dirty()
    if is_dirty:
        session.log.info("Measuring the checkout with its uncommitted changes")
    # Runs of one commit are ordered by id.
    run_id = identity.run_id or f"{time.strftime('%Y%m%d%H%M%S', time.gmtime())}-{run.id}"
    return replace(run, id=run_id, job=LOCAL_JOB, dirty=is_dirty)


def _warn_of_a_token_on_disk(session: Session) -> None:
    """Warns if a dependency that nobody has reviewed yet is about to run beside a token."""
    top = session.repository.top
    if session.job and session.job.is_dependabot and top and holds_a_token(top):
        session.log.warning(
            "The checkout has left the job's token on disk, where the updated dependency can "
            "read it. Dependabot's token has all that `permissions:` gives. Write\n"
            "  - uses: actions/checkout@v7\n    with: {persist-credentials: false}"
        )
