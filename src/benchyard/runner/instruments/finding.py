"""Finds the probes for the programs of a work tree, by what its rounds have shown."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from benchyard.runner.harnesses.command import Command
from benchyard.runner.harnesses.dialects import GoogleBenchmark, dialect_of
from benchyard.runner.harnesses.executables import Executable, discovered
from benchyard.runner.harnesses.timed import Timed
from benchyard.runner.instruments.criterion import CriterionProbe
from benchyard.runner.instruments.go import GoProbe
from benchyard.runner.instruments.google_benchmark import GoogleBenchmarkProbe
from benchyard.runner.instruments.hooked import Hooked
from benchyard.runner.instruments.plain import PlainProbe
from benchyard.runner.instruments.probe import Deadline, Probe
from benchyard.runner.instruments.pytest_benchmark import PytestProbe
from benchyard.runner.workspace import Program, Workspace

_LISTING_SECONDS = 30


def probes_for(
    programs: Sequence[Program], workspace: Workspace, names: Collection[str]
) -> dict[str, Probe]:
    """The probe for each of these benchmarks, where its harness is known."""
    found: dict[str, Probe] = {}
    for program in programs:
        left = program.share(names) - found.keys()
        if not left:
            continue
        for probe in _probes(program, workspace):
            found |= dict.fromkeys(probe.share(left), probe)
            left -= found.keys()
            if not left:
                break
    return found


def _probes(program: Program, workspace: Workspace) -> Iterator[Probe]:
    if isinstance(program, Timed):
        yield PlainProbe(program, workspace)
    elif isinstance(program, Executable):
        dialect = program.dialect
        if not (program.is_recognised and isinstance(dialect, GoogleBenchmark)):
            return
        yield GoogleBenchmarkProbe(
            workspace, dialect.program, dialect.arguments, f"{program.name}/"
        )
    elif isinstance(program, Command) and workspace.pacer:
        pacer = workspace.pacer
        command = Hooked(program.script, workspace, pacer)
        if pacer.has_run_go:
            yield GoProbe(command)
        if pacer.has_seen("pytest-benchmark"):
            yield PytestProbe(command)
        if pacer.has_seen("criterion"):
            yield CriterionProbe(command)
        yield from _google_benchmarks(program.script, workspace)


def _google_benchmarks(script: str, workspace: Workspace) -> Iterator[Probe]:
    """Probes for the executables that a script may have run. Those that it names come first."""
    built = [p for p in discovered(workspace.folder) if dialect_of(p) is GoogleBenchmark]

    def is_not_named(path: Path) -> tuple[bool, bool]:
        return path.relative_to(workspace.folder).as_posix() not in script, path.name not in script

    for program in sorted(built, key=is_not_named):
        listed = _listed(program, workspace)
        # Where two programs have a benchmark of one name, the program's name goes before it.
        for prefix in (f"{program.name}/", ""):
            yield GoogleBenchmarkProbe(workspace, program, prefix=prefix, listed=listed)


def _listed(program: Path, workspace: Workspace) -> set[str]:
    with tempfile.TemporaryFile() as out:
        argv = [str(program), "--benchmark_list_tests=true"]
        Deadline.after(_LISTING_SECONDS).run(workspace, argv, out)
        out.seek(0)
        return set(out.read().decode(errors="replace").splitlines())
