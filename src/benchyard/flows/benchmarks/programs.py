"""Turns the options into what is run: a harness, its workspace, and the bench that it runs on."""

import os
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

from benchyard.environment import child_environment
from benchyard.errors import InputError
from benchyard.flows.benchmarks.options import GpuOptions, MeasureOptions, ReadOptions
from benchyard.flows.benchmarks.pairing import Pairing, extras_for
from benchyard.flows.benchmarks.reading import read_results
from benchyard.flows.options import flag_of
from benchyard.flows.session import Session
from benchyard.runner.bench import Bench
from benchyard.runner.harnesses.command import Command
from benchyard.runner.harnesses.executables import Executables
from benchyard.runner.harnesses.several import Several
from benchyard.runner.harnesses.sizes import Sizes
from benchyard.runner.harnesses.timed import Timed
from benchyard.runner.workspace import Harness, Program, Workspace


class Programs:
    """The user's benchmarks, ready to run in the checkout or in work trees of other commits."""

    def __init__(
        self, options: MeasureOptions, reading: ReadOptions, bench: Bench, session: Session
    ) -> None:
        self._options = options
        self._bench = bench
        self._session = session
        self.harness = _harness(options)
        self.workspace = Workspace(
            folder=Path.cwd(),
            environment=child_environment(options.pass_env),
            parse=partial(read_results, options=reading),
            log=session.log,
            timeout=options.timeout,
        )
        # Taken now, before the build adds what each side must make for itself.
        self._extras = extras_for(
            options.overlay, options.results, options.build, self.workspace, session
        )

    def pairing(self, workspace: Workspace | None = None) -> Pairing:
        """What builds and runs two commits as the checkout is, but in short rounds.

        A GPU's rounds keep their length, since it needs time to reach its clock.
        """
        options = within_tree(self._options, self._session)
        return Pairing(
            harness=_harness(options),
            build=options.build,
            command="\n".join([options.command or "", *(line for _, line in options.time)]),
            extras=self._extras,
            workspace=replace(workspace or self.workspace, is_brief=not self._bench.is_gpu),
            bench=self._bench,
            session=self._session,
        )


def within_tree(options: MeasureOptions, session: Session) -> MeasureOptions:
    """Makes paths into the checkout relative, so that they mean the same in each work tree."""
    here = Path.cwd()
    top = session.repository.top or here

    def relative(name: str) -> str:
        is_inside = Path(name).is_absolute() and Path(name).is_relative_to(top)
        return os.path.relpath(name, here) if is_inside else name

    if options.directory and not (here / options.directory).resolve().is_relative_to(top.resolve()):
        raise InputError(
            f"{options.directory} is outside the checkout, so base and head would run the same "
            "programs; build into a folder inside it"
        )
    for pattern in options.size:
        if Path(os.path.expanduser(relative(pattern))).is_absolute():
            raise InputError(
                f"size {pattern} is outside the checkout, so base and head would have the same "
                "files; build into a folder inside it"
            )
    return replace(
        options,
        directory=relative(options.directory) if options.directory else None,
        results=tuple(map(relative, options.results)),
        size=tuple(map(relative, options.size)),
        overlay=tuple(map(relative, options.overlay)),
    )


def _harness(options: MeasureOptions) -> Harness:
    plain: list[Program] = [
        Timed(name, command, options.repetitions) for name, command in options.time
    ]
    if options.size:
        plain.append(Sizes(options.size))
    if not plain:
        return _own_harness(options)
    if options.command or options.directory:
        return Several(_own_harness(options), plain)
    if options.results or options.filter or options.arguments:
        raise InputError(
            "results, filter and arguments are for a command or a directory, and neither is "
            "given. time and size measure by themselves; to read an earlier step's results too, "
            "use a second step with a suite of its own."
        )
    return Several(None, plain)


def _own_harness(options: MeasureOptions) -> Harness:
    """The project's own benchmarks."""
    if options.command and not options.directory:
        if options.filter or options.arguments or (options.repetitions and not options.time):
            raise InputError(
                "filter, repetitions and arguments are for a directory of executables; "
                "with a command, put them in the command"
            )
        return Command(options.command, options.results)
    if options.directory and not options.command:
        if options.results:
            raise InputError("results names the files of a command; a directory needs none")
        return Executables(
            options.directory,
            options.pattern,
            options.filter,
            options.repetitions,
            options.arguments,
            options.harness,
            options.discover,
        )
    raise InputError(
        "give either a directory of benchmark executables or a command. Without benchmarks, "
        "time measures plain commands, and size files."
    )


def choose_bench(options: GpuOptions, session: Session, *, is_gpu: bool) -> Bench:
    """What the benchmarks run on: a GPU, or else the processor, for which no GPU option holds."""
    if not is_gpu:
        for each in fields(GpuOptions):
            if getattr(options, each.name) != each.default:
                raise InputError(f"--{flag_of(each.name)} is about a GPU; add --gpu")
        return Bench()

    from benchyard.runner.gpu.bench import GpuBench
    from benchyard.runner.gpu.station import Rules

    return GpuBench(
        options.device,
        Rules(options.wait, options.retries, options.max_temperature, options.ignore_processes),
        session.log,
        most=options.spread,
        mhz=options.lock_clocks,
        job=session.job.url if session.job else None,
    )
