"""Where programs run, and what every way of getting results has in common."""

import re
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Protocol

from benchyard.errors import InputError
from benchyard.log import Log
from benchyard.model.measurement import Problem, Results
from benchyard.runner.pacing import Pacer
from benchyard.runner.process import Ended, run_process
from benchyard.runner.shell import Script
from benchyard.runner.trees.moving import Move

_SETS_PYTHONPATH = re.compile(r"(?<![\w{])PYTHONPATH=")

Parse = Callable[[Path, str], Results]
"""Reads a file, given a name for it. Raises `InputError` if it holds no results."""


@dataclass(frozen=True)
class Workspace:
    """Where and how programs run. `keep` is given each raw result file.

    Only a work tree has `move` and `pacer`. `is_brief` asks the harness for a short round.
    """

    folder: Path
    environment: Mapping[str, str]
    parse: Parse
    log: Log
    timeout: float | None = None
    echo: bool = True
    is_brief: bool = False
    samples: int = 1
    """How often a short round repeats a benchmark whose harness times it only once."""
    on_one_core: bool = False
    """Whether a short round of Go may do without its other cores."""
    move: Move | None = None
    pacer: Pacer | None = None
    keep: Callable[[Path, str], None] | None = None
    stop: threading.Event | None = None

    def run(
        self, program: Sequence[str] | Script, subject: str, stdout: IO[bytes] | None = None
    ) -> Ended:
        return run_process(
            self.moved(program),
            subject=subject,
            folder=self.folder,
            environment=self.environment,
            timeout=self.timeout,
            log=self.log,
            echo=self.echo,
            stdout_copy=stdout,
            stop=self.stop,
        )

    def moved(self, program: Sequence[str] | Script) -> Sequence[str] | Script:
        """The program as it must read in a work tree, though it was written for the checkout."""
        if not self.move:
            return program
        if not isinstance(program, Script):
            return [self.move.text(word) for word in program]
        # A script that sets PYTHONPATH would drop what makes Python use this tree.
        text = _SETS_PYTHONPATH.sub(r"\g<0>${BENCHYARD_PYTHONPATH}:", self.move.text(program.text))
        return replace(program, text=text)

    def build(self, script: str, *, echo: bool = True) -> Problem | None:
        """Runs a build, with no time limit. Returns its failure, if any."""
        problem = replace(self, timeout=None, echo=echo).run(Script(script), "the build").problem
        return replace(problem, kind="build") if problem else None

    def read(self, path: Path, label: str, name: str) -> Results:
        """Reads a result file. Messages call it `label`, and a kept copy is called `name`."""
        if self.keep:
            self.keep(path, name)
        try:
            return self.parse(path, label).outside(str(self.folder))
        except InputError as error:
            message = str(error).removeprefix(f"{label}: ")
            return Results(problems=(Problem("unreadable", label, message),))


class Program(Protocol):
    """One program, which gives the results of some benchmarks."""

    @property
    def name(self) -> str: ...

    @property
    def can_pause(self) -> bool:
        """Whether it may wait between benchmarks while the other side's is running too."""

    def share(self, names: Collection[str]) -> set[str]:
        """Those of these benchmarks that can be its own."""

    def measure(self, workspace: Workspace, only: Collection[str] | None = None) -> Results:
        """Runs its benchmarks, or those in `only` and as few others as its harness allows."""


class Harness(Protocol):
    """A way to find the programs that give results."""

    def programs(self, workspace: Workspace) -> Sequence[Program]:
        """The programs in a workspace, which must have been built."""


@dataclass(frozen=True)
class Failed:
    """Stands for a program that cannot be run, so that the others still are."""

    problem: Problem
    can_pause = False

    @property
    def name(self) -> str:
        return self.problem.subject

    def share(self, names: Collection[str]) -> set[str]:
        return set()

    def measure(self, workspace: Workspace, only: Collection[str] | None = None) -> Results:
        return Results(problems=(self.problem,))


def with_failure(problem: Problem | None, results: Results) -> Results:
    """The results with a program's failure, which replaces problems with the file it left."""
    if problem is None:
        return results
    own = (p for p in results.problems if p.kind == "error")
    return replace(results, problems=(problem, *own))
