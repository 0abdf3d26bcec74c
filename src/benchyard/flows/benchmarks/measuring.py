"""Makes a run by measuring: the head alone, or base and head in turns."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from benchyard.analysis.verdict.paired import FEWEST_ROUNDS, PairedRounds
from benchyard.environment import child_environment
from benchyard.errors import DeviceError, InputError
from benchyard.flows import options as kinds
from benchyard.flows.benchmarks.evidence import base_of
from benchyard.flows.benchmarks.pairing import Pairing, extras_for
from benchyard.flows.benchmarks.reading import (
    ReadOptions,
    log_problems,
    read_file,
    results_of,
    write_run,
)
from benchyard.flows.benchmarks.repeating import repeating
from benchyard.flows.identity import IdentityOptions, new_run
from benchyard.flows.options import option, optional
from benchyard.flows.session import Session
from benchyard.model.config import Config
from benchyard.model.measurement import Problem, Results, combined
from benchyard.model.run import LOCAL_JOB, Run, digest, outcome_of
from benchyard.runner.bench import Bench, measure_all
from benchyard.runner.harnesses.command import Command
from benchyard.runner.harnesses.dialects import DIALECTS
from benchyard.runner.harnesses.executables import Executables
from benchyard.runner.raw import keep_device_listings, keep_file
from benchyard.runner.turns import USUAL_ROUNDS, USUAL_SECONDS, Budget, Turns
from benchyard.runner.workspace import Harness, Workspace

RUN_FILE = "benchyard-run.jsonl"


@dataclass(frozen=True, kw_only=True)
class MeasureOptions(ReadOptions, IdentityOptions):
    directory: str | None = optional(
        str,
        "A folder of Google Benchmark, NVBench or primbench executables to run.",
        metavar="DIR",
        positional=True,
    )
    command: str | None = optional(
        str, "A bash script that runs the benchmarks, instead of `directory`.", metavar="CMD"
    )
    results: tuple[str, ...] = option(
        kinds.lines,
        "",
        "The result files: names or globs, split by lines or commas. "
        "Without it, what `command` prints is read.",
        metavar="GLOB",
    )
    build: str | None = optional(
        str, "A bash script that builds the benchmarks in a fresh checkout.", metavar="CMD"
    )
    pattern: re.Pattern[str] = option(
        kinds.regex,
        "^benchmark",
        "Run the executables whose name starts with a match.",
        metavar="REGEX",
    )
    discover: bool = option(
        kinds.boolean,
        "false",
        "Instead, run every executable in or below `directory` that links one of those libraries.",
    )
    harness: str | None = optional(
        kinds.one_of(*DIALECTS),
        f"Their kind: {', '.join(f'`{name}`' for name in DIALECTS)}. "
        "By default it is recognised from their content.",
        metavar="NAME",
    )
    filter: str | None = optional(str, "Run only their benchmarks that match.", metavar="REGEX")
    repetitions: int | None = optional(
        kinds.at_least(1), "How often to run each of those.", metavar="N"
    )
    arguments: tuple[str, ...] = option(
        kinds.words, "", "More arguments for them, quoted as in a shell.", metavar="ARGS"
    )
    timeout: float | None = optional(
        kinds.duration,
        "A time limit for each executable or command, such as `10m`.",
        metavar="TIME",
    )
    against: str | None = optional(
        str,
        "Build this commit and the head in separate work trees, run them in turns, and judge. "
        "`auto` is the base of a pull request or branch, and nothing on the default branch.",
        metavar="REF",
    )
    overlay: tuple[str, ...] = option(
        kinds.lines,
        "",
        "Files or folders to copy from this checkout into the other commit's, "
        "so that it can run a benchmark that it lacks.",
        metavar="PATH",
    )
    budget: float | None = optional(
        kinds.duration,
        "The most time for running base and head in turns, such as `5m`; builds do not count. "
        f"By default {USUAL_SECONDS:g} seconds, or as long as {USUAL_ROUNDS} rounds take.",
        metavar="TIME",
    )
    rounds: int | None = optional(
        kinds.at_least(FEWEST_ROUNDS),
        "Run this many rounds of everything, instead of stopping when a benchmark is decided.",
        metavar="N",
    )
    pass_env: tuple[str, ...] = option(
        kinds.names,
        "",
        "GitHub and AWS credentials are hidden from the benchmarks; name any that they need.",
        metavar="NAMES",
    )
    raw_dir: str | None = optional(
        str,
        "Keep the harness's own files here, as `<executable>_<version>_<machine>.json`, "
        "with the output of `rocminfo`, `deviceQuery` and `nvidia-smi`, where they are installed.",
        metavar="DIR",
    )
    raw_version: str | None = optional(
        str, "The version in those names. By default the commit.", metavar="TEXT"
    )
    output: str | None = optional(
        str, f"Where to write the run file. By default `{RUN_FILE}`.", metavar="FILE"
    )


def output_path(options: MeasureOptions, session: Session) -> Path:
    path = Path(options.output) if options.output else session.place_for(RUN_FILE)
    if path.is_dir():
        raise InputError(f"--output {path} is a folder; name a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def save(run: Run, path: Path, session: Session) -> None:
    write_run(run, path)
    session.log.info(f"Wrote {path}")
    label = re.sub(r"[^\w.=,+-]", "-", f"{run.suite}-{run.machine}")[:150]
    session.set_output("run-file", str(path))
    session.set_output(
        "artifact-name", f"benchyard-{label}-{digest(run.id, run.suite, run.machine)}"
    )
    session.set_output("outcome", run.outcome)


class Measurer:
    """Checks the call when it is made, so that a wrong option costs no benchmark time."""

    def __init__(self, options: MeasureOptions, bench: Bench, session: Session) -> None:
        self._options, self._bench, self._session = options, bench, session
        self._harness = _harness(options)
        self._blank = _blank_run(options, bench, session)
        self.path = output_path(options, session)
        self.has_overlay = bool(options.overlay)
        workspace = self._workspace = Workspace(
            folder=Path.cwd(),
            environment=child_environment(options.pass_env),
            parse=lambda path, label: results_of(read_file(path, label, options)),
            log=session.log,
            timeout=options.timeout,
        )
        # Now, before the build adds what each side must make for itself.
        self._extras = extras_for(
            options.overlay, options.results, options.build, workspace, session
        )

    def measure(self, config: Config) -> Run:
        """Writes the run file too, even when cancelled."""
        base = self._base(config)
        workspace = replace(self._workspace, keep=self._keeper())
        if self.path.is_file():
            self.path.unlink()  # a later step must not take the last run for this one
        run = self._against(base, workspace, config) if base else self._alone(workspace)
        log_problems(run, self._session)
        save(run, self.path, self._session)
        return run

    def plan(self) -> Budget:
        """The turns that the options ask for."""
        return Budget(self._options.budget, self._options.rounds)

    def pairing(self, workspace: Workspace | None = None) -> Pairing:
        """What builds and runs other commits as this call does the checkout. Its rounds are short.

        A GPU's are not, since it needs time to reach its clock.
        """
        options = _within_tree(self._options, self._session.repository.top or Path.cwd())
        return Pairing(
            _harness(options),
            options.build,
            options.command,
            self._extras,
            replace(workspace or self._workspace, is_brief=not self._bench.is_gpu),
            self._bench,
            self._session,
        )

    def repeat(self, base: str) -> str:
        """The command line that compares the head with this base on another machine."""
        options, session = self._options, self._session
        with suppress(InputError):  # a folder outside the checkout stays as it was given
            options = _within_tree(options, session.repository.top or Path.cwd())
        return repeating(options, base, session, is_gpu=self._bench.is_gpu)

    def _base(self, config: Config) -> str | None:
        name, repository = self._options.against, self._session.repository
        if not name:
            return None
        if not repository.top:
            raise InputError(f"--against needs a git checkout, and {Path.cwd()} is not in one")
        if name == "auto":
            run = self._blank
            is_main = config.makes_history(run.ref) or run.ref.kind == "tag"
            return None if is_main and not run.dirty else base_of(run, config, self._session)
        if base := repository.find(name):
            return base
        raise InputError(f"--against {name}: there is no such branch, tag or commit")

    def _alone(self, workspace: Workspace) -> Run:
        done: dict[int, Results] = {}

        def run() -> Run:
            return self._filled(combined([done[number] for number in sorted(done)]))

        with self._saved_if_cut_short(run):
            if self._options.build:
                workspace.log.info("Building")
            if self._options.build and (problem := workspace.build(self._options.build)):
                done[0] = Results(problems=(problem,))
            else:
                measure_all(self._harness.tasks(workspace), workspace, self._bench, done)
        return run()

    def _against(self, base: str, workspace: Workspace, config: Config) -> Run:
        turns, repeat = Turns(PairedRounds(config), self.plan(), self._bench), self.repeat(base)

        def run() -> Run:
            return replace(
                self._filled(turns.head),
                against=base,
                rounds=tuple(turns.rounds),
                turn_seconds=turns.seconds,
                repeat=repeat,
            )

        pairing = self.pairing(workspace)
        with self._saved_if_cut_short(run), pairing.trees(base) as trees:
            seen = pairing.take(turns, trees)
        if turns.head.problems and not turns.rounds:
            return run()
        return replace(run(), doubt=seen.doubt, same_program=seen.same_program)

    @contextmanager
    def _saved_if_cut_short(self, so_far: Callable[[], Run]) -> Iterator[None]:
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
        return self._options.machine or self._bench.machine

    def _keeper(self) -> Callable[[Path, str], None] | None:
        if not self._options.raw_dir:
            return None
        folder = Path(self._options.raw_dir).absolute()
        if folder.exists() and not folder.is_dir():
            raise InputError(f"--raw-dir {self._options.raw_dir} is a file; name a folder")
        folder.mkdir(parents=True, exist_ok=True)
        self._session.set_output("raw-dir", str(folder))
        keep_device_listings(self._workspace, folder)
        version = self._options.raw_version or (self._blank.commit or "unknown")[:12]
        return lambda path, name: keep_file(folder, path, name, version, self._machine)

    def _filled(self, results: Results) -> Run:
        options, problems = self._options, results.problems
        if options.allow_empty:
            problems = tuple(problem for problem in problems if problem.kind != "nothing")
        elif not results.measurements and not problems:
            why = (
                f"none matches the filter {options.filter}"
                if options.filter
                else "none has a result"
            )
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


def _within_tree(options: MeasureOptions, top: Path) -> MeasureOptions:
    """A path into the checkout means the same place in each work tree."""
    here = Path.cwd()

    def relative(name: str) -> str:
        is_inside = Path(name).is_absolute() and Path(name).is_relative_to(top)
        return os.path.relpath(name, here) if is_inside else name

    if options.directory and not (here / options.directory).resolve().is_relative_to(top.resolve()):
        raise InputError(
            f"{options.directory} is outside the checkout, so base and head would run the same "
            "programs; build into a folder inside it"
        )
    return replace(
        options,
        directory=options.directory and relative(options.directory),
        results=tuple(map(relative, options.results)),
        overlay=tuple(map(relative, options.overlay)),
    )


def _harness(options: MeasureOptions) -> Harness:
    if bool(options.command) == bool(options.directory):
        raise InputError("give either a directory of benchmark executables or a command")
    if options.command:
        if options.filter or options.repetitions or options.arguments:
            raise InputError(
                "filter, repetitions and arguments are for a directory of executables; "
                "with a command, put them in the command"
            )
        return Command(options.command, options.results)
    if options.results:
        raise InputError("results names the files of a command; a directory needs none")
    return Executables(
        str(options.directory),
        options.pattern,
        options.filter,
        options.repetitions,
        options.arguments,
        options.harness,
        options.discover,
    )


def _blank_run(options: MeasureOptions, bench: Bench, session: Session) -> Run:
    run = new_run(Results(), bench.hardware, options, session, salt=time.time_ns())
    if session.job:  # whatever its earlier steps changed is part of building the commit
        return run
    dirty = not options.commit and session.repository.is_dirty()
    if dirty:
        session.log.info("Measuring the checkout with its uncommitted changes")
    # Runs of one commit are ordered by id.
    name = options.run_id or f"{time.strftime('%Y%m%d%H%M%S', time.gmtime())}-{run.id}"
    return replace(run, id=name, job=LOCAL_JOB, dirty=dirty)
