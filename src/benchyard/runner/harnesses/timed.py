"""The time and memory of a plain command."""

import json
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from benchyard.model.measurement import Measurement, Results
from benchyard.runner.pacing import INJECTED
from benchyard.runner.process import problem_of_exit
from benchyard.runner.shell import Script
from benchyard.runner.workspace import Workspace

_UNITS = {"time": "s", "cpu_time": "s", "peak_memory": "B"}
_NEEDS_NO_SHELL = re.compile(r"[\w./+-]+( +[\w./+=:,@%-]+)*")


class Repeats(NamedTuple):
    """How often a command runs: `least` times, and on until `seconds` are up or it is `most`."""

    least: int
    most: int
    seconds: float


_USUAL = Repeats(least=5, most=200, seconds=1.0)
_BRIEF = Repeats(least=1, most=20, seconds=0.03)


@dataclass(frozen=True)
class Timed:
    """A command that is itself the benchmark called `name`."""

    name: str
    command: str
    repetitions: int | None = None
    can_pause = False
    _warm: set[Path] = field(default_factory=set)
    """The folders in which it has run, and needs no more warm-up."""

    def share(self, names: Collection[str]) -> set[str]:
        return {self.name}.intersection(names)

    @contextmanager
    def argv(self, workspace: Workspace) -> Iterator[list[str]]:
        """Its command line. A program with plain arguments starts with no shell to add its time."""
        script = workspace.moved(Script(self.command))
        assert isinstance(script, Script)
        if _NEEDS_NO_SHELL.fullmatch(script.text):
            program, *arguments = script.text.split()
            if "/" in program:
                program = str(workspace.folder / program)
            if found := shutil.which(program, path=workspace.environment.get("PATH")):
                yield [found, *arguments]
                return
        with script.argv(workspace.environment) as argv:
            yield argv

    def measure(self, workspace: Workspace, only: Collection[str] | None = None) -> Results:
        repeats = _BRIEF if workspace.is_brief else _USUAL
        if self.repetitions:
            repeats = Repeats(self.repetitions, self.repetitions, seconds=0.0)
        warm_ups = 0 if workspace.folder in self._warm else 1
        with tempfile.TemporaryDirectory(prefix="benchyard-") as scratch:
            out = Path(scratch, "runs.json")
            with self.argv(workspace) as argv:
                watched = stopwatch(out, warm_ups, repeats, argv)
                # `argv` is made for this workspace already.
                problem = replace(workspace, move=None).run(watched, self.name).problem
            if problem:
                return Results(problems=(problem,))
            said = json.loads(out.read_text(encoding="utf-8"))
        if problem := problem_of_exit(self.name, said["code"]):
            workspace.log.info(said["errors"].rstrip() or f"{self.name} printed no error")
            return Results(problems=(problem,))
        self._warm.add(workspace.folder)
        return Results(
            tuple(
                Measurement.of(self.name, metric, unit, "lower", samples)
                for metric, unit in _UNITS.items()
                if (samples := [float(run[metric]) for run in said["runs"] if metric in run])
            )
        )


def stopwatch(out: Path, warm_ups: int, repeats: Repeats, argv: list[str]) -> list[str]:
    """The command line that repeats `argv`, and writes what each run used to `out`."""
    numbers = map(str, (warm_ups, *repeats))
    return [sys.executable, "-I", "-S", str(INJECTED / "stopwatch.py"), str(out), *numbers, *argv]
