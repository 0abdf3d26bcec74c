"""The command lines of Google Benchmark, NVBench and primbench executables."""

import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from benchyard.files import marks_in
from benchyard.runner.pacing import any_of
from benchyard.runner.workspace import Workspace


class Dialect(ABC):
    """Gives the arguments for one executable of a harness."""

    name: str
    title: str
    marks: tuple[bytes, ...] = ()
    """Bytes that its executables hold, also when they are stripped."""
    no_match = ""
    """What it says when a filter leaves nothing to run."""

    def __init__(self, program: Path, arguments: Sequence[str]) -> None:
        self.program = program
        self.arguments = arguments

    @abstractmethod
    def writing(self, out: Path) -> list[str]:
        """Arguments that write the results to `out`."""

    def repeating(self, count: int) -> list[str]:
        """Arguments that repeat each benchmark. There are none if it cannot do that itself."""
        return []

    @abstractmethod
    def matching(self, pattern: str, workspace: Workspace) -> list[str] | None:
        """Arguments that run what matches `pattern`, or None if it is known that nothing does."""

    @abstractmethod
    def naming(self, names: Collection[str], workspace: Workspace) -> list[str] | None:
        """Arguments that run these benchmarks and few others, or None if there are none."""


class GoogleBenchmark(Dialect):
    name = "google-benchmark"
    title = "Google Benchmark"
    marks = (b"benchmark_out_format", b"libbenchmark.", b"benchmark.dll")
    no_match = "Failed to match any"

    def writing(self, out: Path) -> list[str]:
        return [f"--benchmark_out={out}", "--benchmark_out_format=json"]

    def repeating(self, count: int) -> list[str]:
        return [f"--benchmark_repetitions={count}"]

    def matching(self, pattern: str, workspace: Workspace) -> list[str]:
        return [f"--benchmark_filter={pattern}"]

    def naming(self, names: Collection[str], workspace: Workspace) -> list[str] | None:
        pattern = any_of(names, is_posix=True)
        return self.matching(pattern, workspace) if pattern else None


class Primbench(Dialect):
    name = title = "primbench"
    marks = (b"kernel_calls_per_batch",)
    no_match = "At least one benchmark must be queued"

    def writing(self, out: Path) -> list[str]:
        return ["--json-out", str(out)]

    def matching(self, pattern: str, workspace: Workspace) -> list[str]:
        return ["--filter", pattern]

    def naming(self, names: Collection[str], workspace: Workspace) -> list[str] | None:
        pattern = any_of({name.partition("/")[2] for name in names}, is_posix=False)
        return self.matching(pattern, workspace) if pattern else None


class NVBench(Dialect):
    """NVBench has no filter, but takes benchmarks by name. Each runs all of its states."""

    name = "nvbench"
    title = "NVBench"
    marks = (b"7nvbench", b"libnvbench")
    _names: list[str] | None = None

    def writing(self, out: Path) -> list[str]:
        return ["--json", str(out)]

    def matching(self, pattern: str, workspace: Workspace) -> list[str] | None:
        listed = self._listed(workspace)
        if not listed:
            return []  # the run itself will show what is wrong
        return self._choosing([name for name in listed if re.search(pattern, name)])

    def naming(self, names: Collection[str], workspace: Workspace) -> list[str] | None:
        if {"-b", "--benchmark"} & set(self.arguments):  # more of them would add, not narrow
            return None
        wanted = [
            benchmark
            for benchmark in self._listed(workspace)
            if any(f"{name}/".startswith(f"{benchmark}/") for name in names)
        ]
        return self._choosing(wanted)

    def _choosing(self, names: list[str]) -> list[str] | None:
        return [word for name in names for word in ("--benchmark", name)] or None

    def _listed(self, workspace: Workspace) -> list[str]:
        if self._names is None:
            with tempfile.TemporaryFile() as out:
                replace(workspace, echo=False).run(
                    [str(self.program), "--list"], self.program.name, out
                )
                out.seek(0)
                text = out.read().decode(errors="replace")
            self._names = re.findall(r"^## \[\d+\] `(.+)` \(\d+ configurations?\)", text, re.M)
        return self._names


DIALECTS = {kind.name: kind for kind in (GoogleBenchmark, NVBench, Primbench)}


def dialect_of(program: Path) -> type[Dialect] | None:
    """The harness that an executable's bytes show. Even `--help` could start its benchmarks."""
    found = marks_in(program, [mark for kind in DIALECTS.values() for mark in kind.marks])
    return next((kind for kind in DIALECTS.values() if found.intersection(kind.marks)), None)
