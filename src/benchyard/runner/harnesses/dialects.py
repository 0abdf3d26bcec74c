"""The command lines of Google Benchmark, NVBench and primbench executables."""

import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchyard.errors import InputError
from benchyard.files import marks_in
from benchyard.model.measurement import without_number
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

    def unfiltered(self) -> list[str]:
        """Arguments that run the benchmarks when there is no filter."""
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


class _Choice(NamedTuple):
    """A `--benchmark` of NVBench, with the options after it, which apply to it alone."""

    benchmark: str
    """A name or an index."""
    options: list[str]

    def words(self) -> list[str]:
        return ["--benchmark", self.benchmark, *self.options]


def _split_at_choices(arguments: Sequence[str]) -> tuple[list[str], list[_Choice]]:
    """NVBench's options for all benchmarks, which come first, and the choices that follow."""
    common: list[str] = []
    choices: list[_Choice] = []
    rest = list(arguments)
    while rest:
        word = rest.pop(0)
        if word in ("-b", "--benchmark") and rest:
            choices.append(_Choice(rest.pop(0), []))
        elif choices:
            choices[-1].options.append(word)
        else:
            common.append(word)
    return common, choices


def _name_of(choice: _Choice, listed: Sequence[str]) -> str:
    """The name of the chosen benchmark. To NVBench, whatever begins with a number is an index."""
    number = re.match(r"\d+", choice.benchmark)
    if number and int(number[0]) < len(listed):
        return listed[int(number[0])]
    return choice.benchmark


class NVBench(Dialect):
    """NVBench has no filter, but runs each benchmark that is chosen, with all of its states.

    We choose by index. A name finds only the first benchmark that has it, and one such as
    `2d_copy` is taken for the index 2.
    """

    name = "nvbench"
    title = "NVBench"
    marks = (b"7nvbench", b"libnvbench")
    _names: list[str] | None = None

    def __init__(self, program: Path, arguments: Sequence[str]) -> None:
        common, self._users_choices = _split_at_choices(arguments)
        super().__init__(program, common)

    def writing(self, out: Path) -> list[str]:
        return ["--json", str(out)]

    def unfiltered(self) -> list[str]:
        return [word for choice in self._users_choices for word in choice.words()]

    def matching(self, pattern: str, workspace: Workspace) -> list[str] | None:
        try:
            regex = re.compile(pattern)
        except re.error as error:
            raise InputError(
                f"filter {pattern} is not a regular expression: {error}. "
                "Put a backslash before a character that should stand for itself."
            ) from None
        listed = self._listed(workspace)
        if not listed:
            return self.unfiltered()  # the run itself will show what is wrong
        return self._choosing(listed, set(filter(regex.search, listed)))

    def naming(self, names: Collection[str], workspace: Workspace) -> list[str] | None:
        if self._users_choices:  # an option after one of them could be the program's own
            return None
        listed = self._listed(workspace)
        paths = [f"{without_number(name)}/" for name in names]
        wanted = {name for name in listed if any(path.startswith(f"{name}/") for path in paths)}
        return self._choosing(listed, wanted)

    def _choosing(self, listed: Sequence[str], wanted: Collection[str]) -> list[str] | None:
        """Arguments that run the wanted ones among the user's choices, or else among all."""
        choices = self._users_choices or [_Choice(str(index), []) for index in range(len(listed))]
        words = []
        for choice in choices:
            name = _name_of(choice, listed)
            if name in wanted or name not in listed:  # NVBench reports one that it lacks
                words += choice.words()
        return words or None

    def _listed(self, workspace: Workspace) -> list[str]:
        """The names of its benchmarks, in the order of their indices."""
        if self._names is None:
            with tempfile.TemporaryFile() as out:
                replace(workspace, echo=False).run(
                    [str(self.program), "--list"], self.program.name, out
                )
                out.seek(0)
                text = out.read().decode(errors="replace")
            self._names = re.findall(r"^## \[\d+\] `(.*)` \(\d+ configurations?\)", text, re.M)
        return self._names


DIALECTS = {kind.name: kind for kind in (GoogleBenchmark, NVBench, Primbench)}


def dialect_of(program: Path) -> type[Dialect] | None:
    """The harness that an executable's bytes show. Even `--help` could start its benchmarks."""
    found = marks_in(program, [mark for kind in DIALECTS.values() for mark in kind.marks])
    return next((kind for kind in DIALECTS.values() if found.intersection(kind.marks)), None)
