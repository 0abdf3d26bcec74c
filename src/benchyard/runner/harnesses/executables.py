"""Results from the benchmark executables in a folder."""

import os
import re
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchyard.errors import InputError
from benchyard.files import is_binary_program
from benchyard.model.measurement import Problem, Results, combined
from benchyard.runner.harnesses.dialects import DIALECTS, GoogleBenchmark, dialect_of
from benchyard.runner.pacing import briefly
from benchyard.runner.workspace import Failed, Program, Workspace, with_failure

_NOT_OURS = re.compile(r"\..*|CMakeFiles|_deps|third.?party|extern(al)?|node_modules|vcpkg.*")


@dataclass(frozen=True)
class Executables:
    """The executables in `directory` whose names match or, with `discover`, all below it."""

    directory: str
    pattern: re.Pattern[str]
    filter: str | None = None
    repetitions: int | None = None
    arguments: tuple[str, ...] = ()
    dialect: str | None = None
    discover: bool = False

    def programs(self, workspace: Workspace) -> Sequence[Program]:
        folder = workspace.folder / self.directory
        try:
            named = sorted(self._candidates(folder))
        except OSError as error:
            raise InputError(
                f"cannot list {self.directory}: {error.strerror}. "
                "Name the folder that holds the built benchmarks, or build them with --build."
            ) from None
        programs: list[Program] = []
        for path in named:
            if _is_executable(path):
                is_twin = any(other.name == path.name and other != path for other in named)
                name = "-".join(path.relative_to(folder).parts) if is_twin else path.name
                programs.append(Executable(path.absolute(), name, self))
            elif not path.suffix and is_binary_program(path):
                why = (
                    "it may not be executed; run `chmod +x` on it (artifacts lose that permission)"
                )
                programs.append(Failed(Problem("exit", path.name, why)))
        if programs:
            return programs
        if self.discover:
            why = "no executable in or below it links Google Benchmark, NVBench or primbench"
        else:
            why = (
                f"no executable in it has a name that matches {self.pattern.pattern}; see --pattern"
            )
        return [Failed(Problem("nothing", self.directory, why))]

    def _candidates(self, folder: Path) -> Iterator[Path]:
        if self.discover:
            return discovered(folder)
        return (
            path for path in folder.iterdir() if self.pattern.match(path.name) and path.is_file()
        )


class Executable:
    """One executable. Its name goes before its benchmarks', whatever else is run with it."""

    can_pause = False

    def __init__(self, program: Path, name: str, settings: Executables) -> None:
        self.name = name.removesuffix(".exe")
        self._settings = settings
        kind = DIALECTS[settings.dialect] if settings.dialect else dialect_of(program)
        self.is_recognised = kind is not None
        self.dialect = (kind or GoogleBenchmark)(program, settings.arguments)

    def share(self, names: Collection[str]) -> set[str]:
        return {name for name in names if name.startswith(f"{self.name}/")}

    def measure(self, workspace: Workspace, only: Collection[str] | None = None) -> Results:
        if workspace.is_brief:
            workspace = replace(workspace, environment=briefly(workspace.environment))
        if only:
            own = [name.removeprefix(f"{self.name}/") for name in only]
            if choice := self.dialect.naming(own, workspace):
                return self._repeated(workspace, choice)
        pattern = self._settings.filter
        choice = self.dialect.matching(pattern, workspace) if pattern else self.dialect.unfiltered()
        return Results() if choice is None else self._repeated(workspace, choice)

    def _repeated(self, workspace: Workspace, choice: list[str]) -> Results:
        """Runs the chosen benchmarks, and repeats them here if the harness cannot."""
        count = self._settings.repetitions or 1
        repeating = self.dialect.repeating(count) if self._settings.repetitions else []
        if repeating:
            return self._once(workspace, [*choice, *repeating])
        parts = [self._once(workspace, choice)]
        while len(parts) < count and parts[-1].measurements:
            parts.append(self._once(workspace, choice))
        return combined(parts)

    def _once(self, workspace: Workspace, more: list[str]) -> Results:
        dialect = self.dialect
        name = self.name
        # A fresh folder, so that no file of an earlier run can be taken for this one's.
        with tempfile.TemporaryDirectory(prefix="benchyard-") as scratch:
            out = Path(scratch, "results.json")
            argv = [str(dialect.program), *dialect.arguments, *dialect.writing(out), *more]
            ended = workspace.run(argv, name)
            said = "\n".join(ended.last_lines)
            if more and dialect.no_match and dialect.no_match in said:
                return Results()  # the filter may be meant for another
            if "Could not compile benchmark re" in said:
                raise InputError(
                    f"filter {self._settings.filter} is not a regular expression that {name} reads"
                )
            results = Results()
            if out.exists() and out.stat().st_size:
                results = workspace.read(out, name, name)
        if not (results.measurements or results.problems or results.warnings):
            why = (
                f"it gave no results; is it a {dialect.title} program (see --harness), "
                "and has it any benchmarks?"
            )
            results = Results(problems=(Problem("nothing", name, why),))
        return with_failure(ended.problem, replace(results.under(name), origin=None))


def _is_executable(path: Path) -> bool:
    if sys.platform == "win32":
        return path.suffix.lower() in (".exe", ".bat", ".cmd")
    is_by_product = re.search(
        r"\.(so(\.\d+)*|dylib|a|o|json|txt|log|cc?|cpp|cu|hp{0,2})$", path.name
    )
    return os.access(path, os.X_OK) and not is_by_product


def discovered(folder: Path) -> Iterator[Path]:
    """The benchmark executables below a folder, except those of its dependencies."""
    os.scandir(folder).close()  # os.walk would pass over a folder that cannot be read
    for place, below, names in os.walk(folder):
        below[:] = sorted(name for name in below if not _NOT_OURS.fullmatch(name))
        for path in (Path(place, name) for name in sorted(names)):
            is_program = not path.is_symlink() and _is_executable(path) and is_binary_program(path)
            if is_program and dialect_of(path):
                yield path
